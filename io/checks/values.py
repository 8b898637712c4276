"""What the rules about values share: reading an attribute as numbers, and offers that declare or replace a marker."""

import re
from typing import Any

import numpy as np

from ..attributes.value import Attribute, number_text
from ..changes import Change
from ..changes.files import MoveChunks
from ..changes.rewriting import ReplaceValues
from ..engine.sink import encode_chunk
from ..formats.fills import spell_fill
from ..formats.netcdf import default_fill
from .registry import Offer, Proof
from .subject import Subject, as_title
from .tally import held, numbers_of

_MOST_CHUNKS_WRITTEN = 10**6


def numbers_in_text(value: Any) -> list[Any]:
    """Such as "-9999", "1e20f", "NaN" or "0, 100". Empty if the value is anything else."""
    words = (
        value
        if isinstance(value, list)
        else re.split(r"[,;\s]+", value.strip("[]() \0"))
        if isinstance(value, str)
        else []
    )
    if isinstance(value, str) and re.fullmatch(r"\s*[-+]?\d+,\d+\s*", value):
        return []  # a decimal comma, or two numbers
    try:
        texts = [re.sub(r"(?<=[\d.])[fFsSbBlL]$", "", str(word)) for word in words]
        return [int(text) if re.fullmatch(r"[-+]?\d{1,20}", text) else float(text) for text in texts]
    except ValueError:
        return []


def understood(subject: Subject, name: str) -> Any:
    return subject.node.factory.attributes.understood(subject.record, name).value if name in subject.attrs else None


def as_stored(subject: Subject, number: Any) -> Any:
    """A number in the array's stored type. Where that is read as unsigned, the same bits. None if it has none."""
    array = subject.array
    view = array.meaning.view if array.meaning.view.kind in "iuf" else array.dtype
    value = held(number, view)
    return held(number, array.dtype) if value is None else value.view(array.dtype)


def typed(values: list[Any]) -> Attribute:
    return Attribute.from_numbers(np.array(values))


def same(one: Any, other: Any) -> bool:
    return bool(one == other or (one != one and other != other))


def gap_value(subject: Subject) -> Any:
    """What a chunk that was never written reads as."""
    array = subject.array
    fill = array.spec.fill
    return (
        fill if fill is not None else default_fill(array.dtype) if subject.format == "netcdf3" else array.dtype.type(0)
    )


def occurrences(subject: Subject, number: Any) -> int:
    """In the chunks that were read, with one more if absent chunks read as it."""
    tally, value = subject.scan.tally, as_stored(subject, number)
    if tally is None or value is None:
        return 0
    return tally.count(value.view(tally.dtype)) + bool(subject.scan.absent and same(gap_value(subject), value))


def fill_marker(subject: Subject) -> Any:
    """The value that xarray takes for `_FillValue`, in the stored type."""
    value = subject.node.factory.mask_value(subject.record, subject.follows_cf)
    numbers = numbers_of(value)
    return as_stored(subject, numbers[0]) if len(numbers) == 1 else None


def changing_v2_fill(subject: Subject, name: str, summary: str, fill: Any, proof: Proof = Proof.NONE) -> Offer | None:
    """Absent chunks read as the fill value, so they are written out before it changes."""
    keyed, array = subject.keyed, subject.array
    if keyed is None or array.grid.count > _MOST_CHUNKS_WRITTEN:
        return None
    absent = {keyed.keys.key(chunk) for chunk in array.grid} - set(subject.chunk_keys(all_of_them=True))
    changes: list[Change] = []
    if absent:
        extent = array.grid.extent((0,) * array.ndim)
        data = bytes(encode_chunk(keyed.pipeline, np.full(extent, gap_value(subject), array.dtype), extent, None))
        changes.append(MoveChunks(subject.path, "write out the absent chunks", {}, dict.fromkeys(absent, data)))
        summary += f", after writing out the {len(absent):,} absent chunk{'s' * (len(absent) > 1)}"
    spelled = None if fill is None else spell_fill(fill, array.dtype)
    changes += subject.editing(name, summary, {"fill_value": spelled}).changes
    if "_FillValue" in subject.attrs:
        changes += subject.setting(name, summary, {"_FillValue": None if fill is None else typed([fill])}).changes
    return Offer(name, summary, changes, proof)


def declaring(subject: Subject, value: Any, proof: Proof = Proof.NONE) -> Offer | None:
    """Make a stored value the fill marker, wherever the format keeps that."""
    if subject.format == "zarr2" and subject.follows_cf:
        return changing_v2_fill(subject, "declare", f"Make {number_text(value)} the fill value", value, proof)
    return subject.setting(
        "declare", f"Make {number_text(value)} the _FillValue", {"_FillValue": typed([value])}, proof
    )


def replacing(subject: Subject, old: Any, new: Any) -> Offer:
    """Never certain, since it changes stored values."""
    summary = f"Replace every {number_text(old)} with {number_text(new)}"

    def step(values: np.ndarray) -> np.ndarray:
        return np.where(values != values if old != old else values == old, new, values).astype(values.dtype)

    return Offer("replace", summary, [ReplaceValues(subject.path, as_title(summary), step)])


def masking(subject: Subject, value: Any, proof: Proof = Proof.NONE) -> list[Offer | None]:
    """The ways to have one more stored value masked, with none unmasked and no two markers in conflict."""
    fill = fill_marker(subject)
    others = [as_stored(subject, n) for n in numbers_of(understood(subject, "missing_value"))]
    markers = [marker for marker in (fill, *others) if marker is not None]
    if not markers:
        return [declaring(subject, value, proof)]
    offers: list[Offer | None] = [replacing(subject, value, markers[0])]
    if all(marker != marker or not occurrences(subject, marker.item()) for marker in markers):
        offer = declaring(subject, value)
        if offer and others:
            also = subject.setting("", "", {"missing_value": typed([value])})
            offer = Offer(offer.name, offer.summary + " and the missing_value", [*offer.changes, *also.changes])
        if subject.scan.is_complete or all(marker != marker for marker in markers):
            offers.insert(0, offer)
    return offers
