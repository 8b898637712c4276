"""Stored types that have lost the marker of what they mean."""

import codecs
import re
from collections.abc import Iterator

import numpy as np

from ...engine.grid import slab_shape, whole
from ...formats.markers import TIME_UNITS, time_markers
from ...text import shortened
from ..finding import Severity
from ..registry import Fault, Proof, Stage, rule
from ..subject import Subject
from ..tally import numbers_of

_RANGE_NAMES = ("valid_range", "valid_min", "valid_max")
_NOT_A_MASK = {*_RANGE_NAMES, "units", "flag_values", "flag_masks", "scale_factor", "add_offset", "dtype", "_Unsigned"}
_CHARACTER_SETS = ("latin-1", "cp1252", "cp1250", "cp1251", "shift_jis", "gbk", "euc_kr")
_CHARS_READ = 2**18
# A char array may as well hold plain bytes.
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x1a\x7f]")
_WORD = re.compile(rb"[A-Za-z\xa0-\xff].|.[A-Za-z\xa0-\xff]")


@rule("unsigned-marker", Stage.TYPES, Severity.WARNING, "xarray, netCDF4", blocks=True)
def unsigned_marker(subject: Subject) -> Iterator[Fault]:
    """Signed integers are negative although their valid range or flags go past the signed limit, so they need
    `_Unsigned`. Or `_Unsigned` is there but not spelled `"true"`, which alone xarray accepts; that repair is certain.
    """
    dtype, tally = subject.array.dtype, subject.scan.tally
    if dtype.kind != "i" or tally is None:
        return
    if "_Unsigned" in subject.attrs:
        value = subject.attrs["_Unsigned"]
        if str(value).strip().lower() in ("true", "1", "yes") and not (isinstance(value, str) and value == "true"):
            offer = subject.setting("respell", 'Set _Unsigned to "true"', {"_Unsigned": "true"}, Proof.METADATA)
            yield Fault(
                f'_Unsigned is {str(value)!r}, and xarray reads the values as unsigned only for "true".', [offer]
            )
        return
    limit = np.iinfo(dtype).max
    is_unpacked = subject.array.meaning.is_packed and any(
        isinstance(n, float) for name in _RANGE_NAMES for n in numbers_of(subject.attrs.get(name))
    )
    low = numbers_of(subject.attrs.get("valid_range", subject.attrs.get("valid_min")))
    if is_unpacked or tally.low is None or tally.low >= 0 or (low and low[0] < 0):
        return
    for name in (
        "valid_range",
        "valid_max",
        "flag_values",
        "flag_masks",
        "actual_range",
        "_FillValue",
        "missing_value",
    ):
        numbers = numbers_of(subject.attrs.get(name))
        is_marker = name in ("_FillValue", "missing_value")
        is_wrapped = name == "valid_range" and len(numbers) == 2 and numbers[1] < 0 <= numbers[0]
        if name == "actual_range" and subject.array.meaning.is_packed:
            continue
        if is_wrapped or (numbers and min(numbers) >= 0 and limit + is_marker * limit < max(numbers) <= 2 * limit + 1):
            yield Fault(
                f"Values go down to {tally.low}, though {name} is {subject.record.attributes[name].text}, which makes "
                f"sense only for unsigned numbers. They seem to be u{dtype.name} stored as {dtype.name}.",
                [subject.setting("add", 'Add _Unsigned = "true"', {"_Unsigned": "true"})],
            )
            return


@rule("bool-marker", Stage.VALUES, Severity.WARNING, "xarray")
def bool_marker(subject: Subject) -> Iterator[Fault]:
    """An int8 variable holds both 0 and 1 and nothing else, and no units, range or flags make it a number. It seems
    to be a bool that has lost xarray's `dtype = "bool"`.
    """
    array, tally = subject.array, subject.scan.tally
    if (
        array.dtype != np.int8
        or not (tally and subject.follows_cf and any(array.dimension_names))
        or array.dtype.metadata
    ):
        return
    if (tally.low, tally.high) == (0, 1) and _NOT_A_MASK.isdisjoint(subject.attrs) and not array.meaning.markers:
        if array.name in array.dimension_names or tally.total < 3:
            return
        yield Fault(
            "It holds only 0 and 1 and has no units, so it may be a true/false mask whose marker was lost. It opens as "
            "int8, where inverting it gives -1 and -2.",
            [subject.setting("add", 'Add dtype = "bool"', {"dtype": "bool"})],
            None if subject.scan.is_complete else Severity.NOTE,
        )


@rule("duration-marker", Stage.VALUES, Severity.WARNING, "xarray")
def duration_marker(subject: Subject) -> Iterator[Fault]:
    """An int64 variable has time units just as xarray writes a duration, but lacks the `dtype` attribute that makes
    xarray read it as one. If other attributes describe it and it holds no NaT, it may be a plain count: a note.
    """
    unit = next((code for code, name in TIME_UNITS.items() if name == subject.text("units")), None)
    tally = subject.scan.tally
    if unit is None or tally is None or subject.array.dtype != np.int64 or "dtype" in subject.attrs:
        return
    marker = time_markers(np.dtype(f"m8[{unit}]"))["dtype"].value
    has_nat = tally.count(np.iinfo("i8").min)
    is_described = not {*_RANGE_NAMES, "long_name", "standard_name", "cell_methods"}.isdisjoint(subject.attrs)
    yield Fault(
        f"It holds whole {subject.text('units')}{', and NaT,' if has_nat else ''} but no dtype attribute, so it opens "
        "as plain integers. It may be a duration whose marker was lost.",
        [subject.setting("add", f'Add dtype = "{marker}"', {"dtype": marker})],
        Severity.NOTE if is_described and not has_nat else None,
    )


@rule("text-encoding", Stage.VALUES, Severity.WARNING, "netCDF4 fails; xarray gives raw bytes")
def text_encoding(subject: Subject) -> Iterator[Fault]:
    """A char array holds text that is not UTF-8, or not what `_Encoding` names. Each character set that fits is
    offered with a sample. UTF-8 beyond ASCII with no `_Encoding` is a note.
    """
    array = subject.array
    if not (array.meaning.joins_chars and subject.follows_cf and array.size):
        return
    chars = array.read(whole(slab_shape(array.shape, 1, _CHARS_READ)), tolerant=True).values
    rows = [row.tobytes().rstrip(b"\0") for row in chars.reshape(-1, chars.shape[-1])]
    special, declared = [row for row in rows if not row.isascii()], subject.text("_Encoding")
    is_binary = bool(special) and (any(map(_CONTROL.search, special)) or not any(map(_WORD.search, special)))
    if is_binary or chars.shape[-1] < array.shape[-1] or (not special and (not declared or _decoded([b"a"], declared))):
        return
    offers = []
    for name in ("utf-8", *_CHARACTER_SETS):
        if (texts := _decoded(special, name)) is not None and not any("\x80" <= c <= "\x9f" for t in texts for c in t):
            sample = shortened(", ".join(texts[:3]), 60)
            offers.append(
                subject.setting(name, f'Set _Encoding to "{name}"' + f": {sample}" * bool(sample), {"_Encoding": name})
            )
    if (offers or declared) and _decoded(special or [b"a"], declared or "utf-8") is None:
        problem = (
            f"is not in {declared!r}, as _Encoding says"
            if declared
            else "is not UTF-8, and no _Encoding says what it is"
        )
        yield Fault(
            f"The text {problem}" + (f": {shortened(repr(special[0]), 60)}." if special else "."),
            offers[: 5 if special else 1],
        )
    elif offers and not declared:
        yield Fault(
            "The text is UTF-8, but with no _Encoding it opens as raw bytes in xarray.", offers[:1], Severity.NOTE
        )


def _decoded(rows: list[bytes], encoding: str) -> list[str] | None:
    try:
        return [row.decode(codecs.lookup(encoding).name) for row in rows]
    except (LookupError, ValueError):
        return None
