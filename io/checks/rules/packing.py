"""Packing and valid ranges that give wrong numbers."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...attributes.parsing import PACKING_NAMES
from ...attributes.value import Attribute
from ...engine.grid import whole
from ..finding import Severity
from ..registry import Fault, Offer, Proof, Stage, rule
from ..subject import Subject
from ..tally import Tally, numbers_of
from ..values import as_stored, numbers_in_text, typed

_READ_WHOLE = 2**18
_RANGE_COUNTS = {"valid_range": 2, "valid_min": 1, "valid_max": 1}


@rule("packing-as-text", Stage.TYPES, Severity.ERROR, "xarray fails; netCDF4 leaves the values packed", blocks=True)
def packing_as_text(subject: Subject) -> Iterator[Fault]:
    """`scale_factor`, `add_offset` or a valid range is text. Storing the same numbers as numbers is certain."""
    if subject.array.dtype.kind not in "iuf":
        return
    for names in (PACKING_NAMES, tuple(_RANGE_COUNTS)):
        texts = {
            name: subject.attrs[name] for name in names if name in subject.attrs and not numbers_of(subject.attrs[name])
        }
        if texts:
            parsed = {name: _as_numbers(subject, name, value) for name, value in texts.items()}
            offer = subject.setting("retype", "Store the same numbers as numbers", parsed, Proof.METADATA)
            if None in parsed.values():
                offer = subject.setting(
                    "remove", f"Remove {' and '.join(n for n in parsed if parsed[n] is None)}", parsed
                )
            listed = " and ".join(f"{name} is {subject.record.attributes[name].text!r}" for name in texts)
            is_range = names != PACKING_NAMES
            yield Fault(
                f"{listed}: text where a number is needed.",
                [offer],
                Severity.WARNING if is_range else None,
                "range" * is_range,
            )


def _as_numbers(subject: Subject, name: str, value: Any) -> Attribute | None:
    numbers = numbers_in_text(value)
    if len(numbers) != _RANGE_COUNTS.get(name, 1) or not all(map(math.isfinite, numbers)):
        return None
    if name in PACKING_NAMES:
        is_single = any(getattr(subject.attrs.get(other), "dtype", None) == np.float32 for other in PACKING_NAMES)
        return typed([np.float32(numbers[0]) if is_single else float(numbers[0])])
    stored = [as_stored(subject, number) for number in numbers]
    is_unpacked = subject.array.meaning.is_packed and any(isinstance(number, float) for number in numbers)
    return typed([float(number) for number in numbers] if None in stored or is_unpacked else stored)


def _packing(subject: Subject) -> tuple[float, float] | None:
    meaning = subject.array.meaning
    scale, offset = float(1 if meaning.scale is None else meaning.scale), float(meaning.offset or 0)
    return (scale, offset) if (scale, offset) != (1, 0) and scale != 0 and math.isfinite(scale + offset) else None


@rule("packed-twice", Stage.VALUES, Severity.WARNING, "xarray, netCDF4")
def packed_twice(subject: Subject) -> Iterator[Fault]:
    """Floats that are unpacked already still carry `scale_factor` and `add_offset`, so readers apply them again. The
    evidence is that the stored values lie on the packing's steps, or in the declared range that they leave when
    unpacked.
    """
    packing, tally = _packing(subject), subject.scan.tally
    if packing is None or tally is None or tally.dtype.kind != "f" or tally.low is None:
        return
    (scale, offset), values = packing, tally.some.astype("f8")
    steps, has_fractions = (values - offset) / scale, bool((values != np.round(values)).any())
    slack = np.minimum(0.1, 4 * np.spacing(np.abs(tally.some)).astype("f8") / abs(scale) + 1e-6)
    ends = sorted(value * scale + offset for value in (tally.low, tally.high))
    actual = numbers_of(subject.attrs.get("actual_range"))
    margin = (actual[1] - actual[0]) / 100 if len(actual) == 2 else 0
    if (
        len(actual) == 2
        and actual[0] - margin <= tally.low
        and tally.high <= actual[1] + margin
        and not (actual[0] - margin <= ends[0] and ends[1] <= actual[1] + margin)
    ):
        evidence = "lie in actual_range, which they leave when unpacked"
    elif has_fractions and len(values) >= 3 and abs(scale) < 1 and (np.abs(steps - np.round(steps)) <= slack).all():
        evidence = "all lie on the packing's steps"
    elif has_fractions and np.abs(steps).max() <= 2**15 < abs(offset / scale):
        evidence = "are fractions close to add_offset"
    else:
        return
    names = [name for name in PACKING_NAMES if name in subject.attrs]
    yield Fault(
        f"The stored floats ({tally.low:g} to {tally.high:g}) {evidence}, so they seem to be unpacked already. Readers "
        f"unpack them again, to {ends[0]:g} to {ends[1]:g}.",
        [subject.setting("remove", f"Remove {' and '.join(names)}", dict.fromkeys(names))],
    )


@rule("packed-overflow", Stage.VALUES, Severity.WARNING, "every reader")
def packed_overflow(subject: Subject) -> Iterator[Fault]:
    """Packed values that otherwise change smoothly jump by nearly their type's whole range: they wrapped around.
    The file does not record which did, so there is no repair. Angles, which do wrap, are exempt.
    """
    packing, tally = _packing(subject), subject.scan.tally
    scan, array = subject.scan, subject.array
    if packing and tally and len(scan.stored) > 1 and array.size <= _READ_WHOLE and not (scan.absent or scan.damaged):
        tally = Tally(array)  # chunk by chunk, the steps across their borders are not seen
        tally.add(array.read(whole(array.shape), tolerant=True).values)
    if packing is None or tally is None or not tally.wraps or tally.long_steps or tally.short_steps < 2 * tally.wraps:
        return
    span = abs(packing[0]) * 2.0 ** (8 * tally.dtype.itemsize)
    units = subject.text("units")
    is_angle = units.lower().startswith(("deg", "rad")) and not units.lower().endswith(("c", "k", "f", "celsius"))
    if not is_angle and not any(math.isclose(span, turn, rel_tol=0.01) for turn in (360, math.tau, 24)):
        yield Fault(
            f"In {tally.wraps:,} place{'s' * (tally.wraps > 1)} otherwise smooth values jump by nearly {span:.4g}"
            f"{' ' * bool(units)}{units}, the whole range of the packing. Values beyond it seem to have "
            "wrapped around in "
            f"{tally.dtype.name}. Pack the source data again, with a wider range."
        )


@rule("valid-range", Stage.VALUES, Severity.WARNING, "netCDF4 applies it to the stored values; xarray ignores it")
def valid_range(subject: Subject) -> Iterator[Fault]:
    """The valid range of packed integers is given in unpacked units, or a range is reversed or excludes every value.
    Converting it is certain if it is a float range that holds all unpacked values and not the packed ones.
    """
    tally, packing = subject.scan.tally, _packing(subject)
    given = {
        name: numbers
        for name, count in _RANGE_COUNTS.items()
        if len(numbers := numbers_of(subject.attrs.get(name))) == count
    }
    if not given or tally is None or tally.low is None or tally.dtype.kind == "b":
        return
    low, high = (
        default if end is None else float(end)
        for end, default in zip(subject.array.meaning.valid, (-math.inf, math.inf), strict=True)
    )
    said = " and ".join(f"{name} is {subject.record.attributes[name].text}" for name in given)
    removal = subject.setting("remove", f"Remove {' and '.join(given)}", dict.fromkeys(given))
    if low <= tally.low and tally.high <= high:
        return
    if low > high:
        ends = [as_stored(subject, end) for end in (high, low)]
        swap = (
            subject.setting("swap", "Swap its ends", dict.fromkeys(given) | {"valid_range": typed(ends)})
            if None not in ends
            else None
        )
        yield Fault(f"{said}, which is reversed and so masks every value.", [swap, removal])
        return
    masks_all = tally.high < low or tally.low > high
    if packing and tally.dtype.kind in "iu":
        ends = sorted(value * packing[0] + packing[1] for value in (tally.low, tally.high))
        holds_unpacked = low - abs(packing[0]) <= ends[0] and ends[1] <= high + abs(packing[0])
        is_float = all(isinstance(number, float) for numbers in given.values() for number in numbers)
        overlaps = ends[0] <= high and low <= ends[1]
        if (holds_unpacked and (is_float or masks_all)) or (overlaps and is_float and masks_all):
            yield Fault(
                f"{said}, which suits the unpacked values ({ends[0]:g} to {ends[1]:g}), but it is compared with the "
                f"packed ones ({tally.low} to {tally.high}).",
                [
                    _converting(
                        subject, given, (low, high), Proof.CHUNKS if holds_unpacked and is_float else Proof.NONE
                    ),
                    removal,
                ],
            )
            return
    if masks_all and subject.scan.is_complete and tally.high > tally.low:
        yield Fault(f"{said}, which masks every value: they lie between {tally.low:g} and {tally.high:g}.", [removal])


def _converting(subject: Subject, given: dict[str, Any], ends: tuple[float, float], proof: Proof) -> Offer:
    (scale, offset), limits = _packing(subject) or (1, 0), np.iinfo(subject.array.meaning.view)
    low, high = sorted(min(max((end - offset) / scale, limits.min), limits.max) for end in ends)
    packed = [as_stored(subject, min(max(round(end), limits.min), limits.max)) for end in (low, high)]
    values: dict[str, Any] = dict.fromkeys(given)
    if "valid_range" in given or scale < 0:
        values["valid_range"] = typed(packed)
    else:
        values |= {
            name: typed([end]) for name, end in zip(("valid_min", "valid_max"), packed, strict=True) if name in given
        }
    return subject.setting("convert", f"Convert it to packed units, {round(low)} to {round(high)}", values, proof)
