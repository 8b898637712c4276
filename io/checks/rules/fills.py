"""Real values that are masked, and gaps that are not."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ... import dtypes
from ...attributes.value import number_text
from ...formats.markers import TIME_UNITS
from ...formats.netcdf import default_fill
from ..finding import Severity
from ..registry import Fault, Proof, Stage, rule
from ..subject import Subject
from ..tally import Tally, numbers_of, usual_sentinels
from ..values import as_stored, changing_v2_fill, masking, occurrences, same, understood


def _is_masked(subject: Subject, value: Any) -> bool:
    return bool(np.ma.getmaskarray(subject.array.meaning.decode(np.array([value]))).any())


def _where(subject: Subject, value: Any) -> str:
    tally = subject.scan.tally
    assert tally
    count = tally.count(value.view(tally.dtype))
    cells = f"{count:,} of {tally.total:,} values{'' if subject.scan.is_complete else ' sampled'}"
    absent = occurrences(subject, value.item()) > count
    return cells if not absent else f"{cells}, and every absent chunk," if count else "The absent chunks"


@rule("fill-masks-data", Stage.TYPES, Severity.WARNING, "xarray", blocks=True)
def fill_masks_data(subject: Subject) -> Iterator[Fault]:
    """In zarr v2 xarray masks the array's `fill_value`, and writers leave that at 0 or false, so real zeros open as
    NaN. It is no fault where the valid range, flags or a marker say that zero means "no data". The repair writes out
    absent chunks and sets the fill to null; it is certain for booleans.
    """
    array, fill = subject.array, subject.array.spec.fill
    if subject.format != "zarr2" or not subject.follows_cf or fill is None or array.dtype.kind not in "biuf":
        return
    is_bool = array.dtype.kind == "b" or array.meaning.is_bool
    if is_bool and (fill == 0 or array.dtype.kind == "b"):
        summary = "Set fill_value to null"
        yield Fault(
            f"xarray takes the fill value, {str(bool(fill)).lower()}, for “no data”, so the array no "
            "longer opens as true and false.",
            [changing_v2_fill(subject, "null", summary, None, Proof.CHUNKS)],
        )
        return
    if fill != 0 or not occurrences(subject, 0):
        return
    low, high = array.meaning.valid
    flags = numbers_of(subject.attrs.get("flag_values"))
    markers = [n for name in ("_FillValue", "missing_value") for n in numbers_of(understood(subject, name))]
    if (low is not None and low > 0) or (high is not None and high < 0) or (flags and 0 not in flags) or 0 in markers:
        return
    tally = subject.scan.tally
    assert tally
    others = np.abs(tally.some[tally.some != 0].astype("f8"))
    # Zeros far below all other values, as among temperatures in kelvin, are most likely meant as gaps.
    stands_apart = len(others) >= 4 and others.min() > 2 * (others.max() - others.min())
    instead = as_stored(subject, markers[0]) if markers else None
    summary = "Set fill_value to " + ("null" if instead is None else number_text(instead))
    yield Fault(
        f"{_where(subject, fill)} are zero, and xarray takes the fill value 0 for “no data”, so they open as NaN.",
        [changing_v2_fill(subject, "null" if instead is None else "marker", summary, instead)],
        Severity.NOTE if array.meaning.is_packed or stands_apart else None,
    )


@rule("fill-not-masked", Stage.VALUES, Severity.WARNING, "xarray")
def fill_not_masked(subject: Subject) -> Iterator[Fault]:
    """In zarr v3 xarray masks only the `_FillValue` attribute. The array's own `fill_value` looks like a marker and
    occurs, but no attribute repeats it.
    """
    if (fill := _unmasked_v3_fill(subject)) is not None:
        yield Fault(
            f"{_where(subject, fill)} hold the fill value {number_text(fill)}, which xarray does not mask in zarr v3 "
            "unless a _FillValue attribute repeats it.",
            masking(subject, fill),
        )


def _unmasked_v3_fill(subject: Subject) -> Any:
    fill, tally = subject.array.spec.fill, subject.scan.tally
    if subject.format != "zarr3" or not subject.follows_cf or tally is None or tally.dtype.kind == "b":
        return None
    if fill is None or fill == 0 or fill != fill or _is_masked(subject, fill) or not occurrences(subject, fill.item()):
        return None
    if fill.item() in usual_sentinels(tally.dtype):
        return fill if tally.low is None or tally.stands_apart(fill.item(), 0) else None
    rest = tally.some[tally.some != fill]
    if len(rest) < 2 or tally.low < fill < tally.high:
        return None
    is_top_byte = fill == 255 and subject.scan.absent
    return fill if fill < 0 <= rest.min() or is_top_byte else None


@rule("default-fill", Stage.VALUES, Severity.WARNING, "xarray shows it as data; netCDF4 masks it")
def default_fill_undeclared(subject: Subject) -> Iterator[Fault]:
    """Cells hold netCDF's built-in fill value, and no `_FillValue` declares it. Declaring it is certain unless the
    other values come close to it, when it may be real.
    """
    if (fill := _undeclared_default(subject)) is not None:
        tally = subject.scan.tally
        assert tally
        is_sure = fill.dtype.kind == "f" or tally.stands_apart(fill.view(tally.dtype).item(), 1)
        if is_sure or subject.is_netcdf:
            yield Fault(
                f"{_where(subject, fill)} hold netCDF's built-in fill value, {number_text(fill)}, and no "
                "attribute declares it.",
                masking(subject, fill, Proof.CHUNKS if is_sure else Proof.NONE),
                None if is_sure or tally.low is None else Severity.NOTE,
            )


def _undeclared_default(subject: Subject) -> Any:
    array = subject.array
    fill = default_fill(array.dtype)
    if not subject.follows_cf or fill is None or array.dtype.itemsize == 1 or dtypes.enum_of(array.dtype):
        return None
    if (not subject.is_netcdf and array.dtype.kind != "f") or same(_unmasked_v3_fill(subject), fill):
        return None
    is_declared = array.meaning.is_marker(np.array([fill])).any()
    return fill if not is_declared and occurrences(subject, fill.item()) else None


@rule("undeclared-sentinel", Stage.VALUES, Severity.WARNING, "every reader")
def undeclared_sentinel(subject: Subject) -> Iterator[Fault]:
    """A number that programs write for "no data", such as -9999 or 1e20, lies far outside the other values and is
    not masked. It can be declared, or replaced with the marker that is.
    """
    array, tally = subject.array, subject.scan.tally
    if tally is None or not subject.follows_cf or array.meaning.clock or tally.low is None or array.meaning.labels:
        return
    if "flag_masks" in subject.attrs or (subject.text("units") in TIME_UNITS.values() and array.dtype == np.int64):
        return
    for number in tally.sentinels:
        value = as_stored(subject, number)
        is_reported = any(same(value, other) for other in (_undeclared_default(subject), _unmasked_v3_fill(subject)))
        if not (is_reported or _is_masked(subject, value)) and _is_out_of_place(number, tally):
            yield Fault(
                f"{_where(subject, value)} are {number_text(value)}, while the others lie between {tally.low:g} and "
                f"{tally.high:g}. It seems to mean “no data”, but nothing declares it.",
                masking(subject, value),
                topic=number_text(value),
            )


def _is_out_of_place(number: Any, tally: Tally) -> bool:
    """Huge numbers and negative nines need less of a gap than 9999 or a type's limit, which real values reach."""
    if abs(number) >= 1e10 or str(number).startswith("-9"):
        return tally.stands_apart(number, 0 if number < 0 <= tally.low else 1)
    return tally.high > tally.low and tally.stands_apart(number, 10)
