"""`_FillValue` and `missing_value` that readers cannot use as they are."""

import base64
import binascii
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...attributes.value import number_text
from ...changes import RenameAttribute
from ..finding import Severity
from ..registry import Fault, Offer, Proof, Stage, rule
from ..subject import Subject
from ..tally import casts, held, is_marker_name, numbers_of, twins
from ..values import (
    as_stored,
    declaring,
    fill_marker,
    masking,
    numbers_in_text,
    occurrences,
    replacing,
    same,
    typed,
    understood,
)

_NAMES = ("_FillValue", "missing_value")


def _markers(subject: Subject) -> list[tuple[str, Any]]:
    is_number = subject.array.dtype.kind in "iuf" and subject.array.meaning.view.kind != "S"
    return [(name, understood(subject, name)) for name in _NAMES if name in subject.attrs and is_number]


@rule("marker-as-text", Stage.TYPES, Severity.ERROR, "netCDF4 ignores it; xarray ignores it or fails", blocks=True)
def marker_as_text(subject: Subject) -> Iterator[Fault]:
    """`_FillValue` or `missing_value` of a numeric array is text, such as `"-9999"`, `"NaN"` or, in zarr v3, base64
    of the wrong width. Storing the same number properly is certain.
    """
    for name, value in _markers(subject):
        if numbers_of(value) or value is None or (isinstance(value, np.ndarray) and not value.size):
            continue
        numbers = numbers_in_text(value) or _from_base64(subject, value)
        stored = [as_stored(subject, number) for number in numbers]
        text = subject.record.attributes[name].text
        removal = subject.setting("remove", f"Remove {name}", {name: None})
        is_plain_json = not subject.is_netcdf and (name, subject.format) != ("_FillValue", "zarr3")
        if is_plain_json and numbers and not all(map(np.isfinite, map(float, numbers))):
            yield Fault(
                f"{name} is the text {text!r}, since JSON has no such number. Readers ignore it.",
                [removal],
                Severity.NOTE,
                name,
            )
        elif stored and None not in stored:
            summary = f"Store {', '.join(map(number_text, stored))} as a number"
            offer = subject.setting("retype", summary, {name: typed(stored)}, Proof.METADATA)
            yield Fault(f"{name} is the text {text!r}, not a number.", [offer], topic=name)
        else:
            yield Fault(f"{name} is {text!r}, which is no {subject.array.dtype.name}.", [removal], topic=name)


def _from_base64(subject: Subject, value: Any) -> list[Any]:
    try:
        data = base64.b64decode(value, validate=True) if isinstance(value, str) and subject.format == "zarr3" else b""
    except (binascii.Error, ValueError):
        return []
    dtype = subject.array.dtype
    is_own_type = dtype.kind == "f" and len(data) == dtype.itemsize
    return (
        np.frombuffer(data, dtype.newbyteorder("<") if is_own_type else "<f8").tolist()
        if is_own_type or len(data) == 8
        else []
    )


@rule(
    "marker-out-of-range",
    Stage.TYPES,
    Severity.WARNING,
    "netCDF4 ignores it; xarray saves it as another number",
    blocks=True,
)
def marker_out_of_range(subject: Subject) -> Iterator[Fault]:
    """No value of the array's type equals its `_FillValue` or `missing_value`, as after packing floats. Removing it
    is certain if no cell holds anything that it could have been cast to; otherwise those values are offered.
    """
    array = subject.array
    for name, value in _markers(subject):
        numbers = numbers_of(value)
        if len(numbers) != 1 or as_stored(subject, numbers[0]) is not None:
            continue
        meaning, view = array.meaning, array.meaning.view
        found = [cast for cast in dict.fromkeys(casts(numbers[0], view)) if occurrences(subject, cast)]
        if meaning.is_packed and meaning.scale != 0 and np.isfinite(float(numbers[0])):
            packed = round((numbers[0] - float(meaning.offset or 0)) / float(meaning.scale or 1))
            tally = subject.scan.tally
            found += [packed] * bool(tally and packed in (tally.low, tally.high, *tally.sentinels))
        found.sort(key=lambda cast: cast == 0)
        offers = [
            subject.setting(
                f"use{cast}", f"Set {name} to {cast}, which occurs", {name: typed([as_stored(subject, cast)])}
            )
            for cast in found
        ]
        may_be_unsigned = view.kind == "i" and held(numbers[0], np.dtype(f"u{view.itemsize}")) is not None
        proof = Proof.NONE if found or may_be_unsigned else Proof.CHUNKS
        offers.append(subject.setting("remove", f"Remove {name}", {name: None}, proof))
        evidence = (
            f"Cells hold {found[0]}, which it may have been cast to."
            if found
            else "No cell that was read holds a cast of it."
        )
        yield Fault(
            f"{name} is {subject.record.attributes[name].text}, which no {view.name} can hold. {evidence}",
            offers,
            topic=name,
        )


@rule(
    "marker-type",
    Stage.TYPES,
    Severity.WARNING,
    "netCDF-C refuses to copy it; netCDF4 ignores one that rounds",
    blocks=True,
)
def marker_type(subject: Subject) -> Iterator[Fault]:
    """In netCDF, `_FillValue` or `missing_value` has another type or precision than its variable. Storing it in the
    variable's type is certain.
    """
    dtype = subject.array.dtype
    for name, value in _markers(subject) if subject.is_netcdf else ():
        numbers, kind = numbers_of(value), subject.record.attributes[name].type
        stored = [as_stored(subject, number) for number in numbers]
        if stored and None not in stored and kind != dtype.name and _twin(subject, value) is None:
            rounds = dtype.kind == "f" and not all(same(n, s.item()) for n, s in zip(numbers, stored, strict=True))
            effect = f", so the data's {stored[0].item()!r} does not equal it" if rounds else ""
            proof = Proof.CHUNKS if dtype == np.float64 and any(map(twins, numbers)) else Proof.METADATA
            offer = subject.setting("retype", f"Store it as {dtype.name}", {name: typed(stored)}, proof)
            message = f"{name} is {kind} {subject.record.attributes[name].text} on a {dtype.name} variable{effect}."
            yield Fault(message, [offer], topic=name)


def _twin(subject: Subject, value: Any) -> Any:
    """What float64 data holds in place of a marker, after one of the two has been through float32."""
    numbers = numbers_of(value) if subject.array.dtype == np.float64 else []
    found = [twin for number in numbers[:1] for twin in twins(number) if occurrences(subject, twin)]
    return np.float64(found[0]) if found and len(numbers) == 1 and not _is_declared(subject, found[0]) else None


def _is_declared(subject: Subject, number: float) -> bool:
    return bool(subject.array.meaning.is_marker(np.array([number])).any())


@rule("marker-precision", Stage.TYPES, Severity.WARNING, "xarray, netCDF4", blocks=True)
def marker_precision(subject: Subject) -> Iterator[Fault]:
    """float64 data holds its `_FillValue` or `missing_value` only to float32's precision, so the two are not equal
    and nothing is masked. Giving the marker the data's own digits is certain if no cell holds the marker as it is.
    """
    for name, value in _markers(subject):
        if (twin := _twin(subject, value)) is not None:
            marker = np.float64(numbers_of(value)[0])
            offer = subject.setting("round", f"Set {name} to {twin.item()!r}", {name: typed([twin])}, Proof.CHUNKS)
            yield Fault(
                f"{name} is {marker.item()!r}, but cells hold {twin.item()!r}, which is the same only as a float32.",
                [replacing(subject, twin, marker) if occurrences(subject, marker.item()) else offer],
                topic=name,
            )


@rule("marker-conflict", Stage.VALUES, Severity.WARNING, "xarray reads it but cannot save it")
def marker_conflict(subject: Subject) -> Iterator[Fault]:
    """`_FillValue` and `missing_value` differ, or a zarr v2 array's own fill value overrides its `_FillValue`. Only
    the repairs that leave every masked cell masked are offered.
    """
    if not _markers(subject) or not subject.follows_cf or (fill := fill_marker(subject)) is None:
        return
    for name, value in _markers(subject):
        stored = [as_stored(subject, number) for number in numbers_of(value)]
        rivals = [marker for marker in stored if marker is not None and not same(marker, fill)]
        if not rivals:
            continue
        offers: list[Offer | None] = []
        is_known = subject.scan.is_complete
        if len(stored) == 1 and (fill != fill or (is_known and not occurrences(subject, fill.item()))):
            offers.append(declaring(subject, rivals[0]))
        removal = subject.setting("remove", f"Remove {name}, whose value does not occur", {name: None})
        if all(r != r or (is_known and not occurrences(subject, r.item())) for r in rivals):
            offers.append(removal)
        else:
            steps = [replacing(subject, rival, fill) for rival in rivals]
            changes = [*(change for step in steps for change in step.changes), *removal.changes]
            offers.append(Offer("replace", f"{'; '.join(step.summary for step in steps)}, and remove {name}", changes))
        whose = (
            "the array's own fill value"
            if subject.format == "zarr2" and subject.array.spec.fill is not None
            else "_FillValue"
        )
        yield Fault(
            f"{name} is {', '.join(map(number_text, stored))} but {whose} is {number_text(fill)}.", offers, topic=name
        )


@rule("marker-misnamed", Stage.TYPES, Severity.WARNING, "xarray, netCDF4", blocks=True)
def marker_misnamed(subject: Subject) -> Iterator[Fault]:
    """An attribute such as `FillValue` or `missingValue` names a value that occurs, but under a name that no reader
    knows, so it is not masked.
    """
    array = subject.array
    for name, value in subject.attrs.items() if subject.follows_cf and array.dtype.kind in "iuf" else ():
        numbers = numbers_of(value) if is_marker_name(name) and name not in _NAMES else []
        stored = as_stored(subject, numbers[0]) if len(numbers) == 1 else None
        if stored is not None and stored == stored and occurrences(subject, numbers[0]):
            if array.meaning.decode(np.array([stored])).mask.any():
                continue
            right = "missing_value" if "miss" in name.lower() else "_FillValue"
            offers = masking(subject, stored)
            if not array.meaning.markers and subject.format != "zarr2":
                changes = [RenameAttribute(subject.path, name, right)]
                is_typed = not subject.is_netcdf or subject.record.attributes[name].type == array.dtype.name
                offers = [Offer("rename", f"Rename it to {right}", changes)] if is_typed else offers
            yield Fault(
                f"{name} is {number_text(stored)}, which occurs, but readers only mask {right}.", offers, topic=name
            )
