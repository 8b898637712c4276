"""Reading a chunk as another type, byte order, storage order or codec, and staging the reading that looks right."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from .. import dtypes
from ..changes import Change, EncodingRequest, Relabel
from ..changes.rewriting import ReadAs
from ..codecs.catalog import Codec, chain_text
from ..codecs.pipeline import Pipeline
from ..codecs.registry import byte_stages, with_types
from ..codecs.stages import FixedBytes, transposition
from ..engine.grid import Index, box_shape
from ..engine.source import ChunkSource
from ..errors import BadMetadata, DecodeFailure, Refusal, shown_path
from ..formats.n5.blocks import parse_header
from ..nodes import Array
from .anatomy import JAVA_LZ4, is_wrapper, unwrappings
from .plausibility import implausibility
from .registry import Offer
from .subject import Subject

NUMBER_CODES = ("u1", "i1", "u2", "i2", "f2", "u4", "i4", "f4", "u8", "i8", "f8", "c8", "c16")


@dataclass(frozen=True, eq=False)
class Interpretation:
    dtype: np.dtype
    order: tuple[int, ...]
    codecs: tuple[Codec, ...]

    @classmethod
    def declared(cls, array: Array) -> "Interpretation":
        return cls(array.spec.dtype, array.spec.order, array.spec.codecs)

    @property
    def parts(self) -> dict[str, str]:
        axes = tuple(range(len(self.order)))
        return {
            "type": self.dtype.name,
            "byte order": dtypes.byte_order(self.dtype) or "",
            "order": {axes[::-1]: "F", axes: "C"}.get(self.order) or ",".join(map(str, self.order)),
            "codecs": " → ".join(codec.name for codec in self.codecs) or chain_text(()),
        }

    def __str__(self) -> str:
        kind, endian, order, codecs = self.parts.values()
        return f"{kind}{f', {endian}-endian' * bool(endian)}, {order} order, {codecs if self.codecs else 'no codecs'}"


@dataclass(frozen=True, eq=False)
class Candidate:
    interpretation: Interpretation
    values: np.ndarray
    implausibility: float
    changes: list[Change]
    """Empty for what the metadata says already."""


def interpreted(array: Array, wanted: Interpretation) -> list[Change] | None:
    """A relabel as far as the format can state it, and a rewrite for the rest. None if neither can be done."""
    spec, title = array.spec, f"rewrite the chunks, which are {wanted}"
    endian = dtypes.byte_order(wanted.dtype)
    request = EncodingRequest(
        codecs=None if wanted.codecs == spec.codecs else wanted.codecs,
        dtype=None if wanted.dtype.name == spec.dtype.name else wanted.dtype.name,
    )
    whole = replace(
        request,
        order=None if wanted.order == spec.order else wanted.order,
        endian=None if endian == dtypes.byte_order(spec.dtype) else endian,
    )
    for part in (whole, request):
        changes: list[Change] = [Relabel(array.path, part)] if part else []
        try:
            after: Array = array.store.with_more(changes)[array.path]
        except (Refusal, BadMetadata):
            continue
        if after.spec.dtype.name != wanted.dtype.name or len(after.spec.codecs) != len(wanted.codecs):
            continue
        if (after.spec.dtype, after.spec.order) == (wanted.dtype, wanted.order):
            return changes
        if array.factory.name == "n5" or (array.factory.name == "netcdf3" and wanted.order == spec.order):
            stored = replace(after.encoding, spec=replace(after.spec, dtype=wanted.dtype, order=wanted.order))
            return [*changes, ReadAs(array.path, title, stored)]
    return None


def best_first(subject: Subject, offers: Sequence[Offer]) -> list[Offer]:
    def score(offer: Offer) -> float:
        after = subject.after(offer.changes)
        return implausibility([block.shown for block in after.blocks.values()]) if after.is_readable else math.inf

    return sorted((offer for offer in offers if subject.accepts(offer.changes)), key=score)


def candidates(array: Array, near: Index | None = None) -> tuple[str, list[Candidate]]:
    """A stored chunk's key, and every reading under which it has the right size, the most plausible first."""
    if array.record.reencoding or array.dtype.kind not in "biufc" or array.ndim == 0:
        reason = (
            "a re-encode is staged; undo or save it first" if array.record.reencoding else "it is no array of numbers"
        )
        raise Refusal(f"{shown_path(array.path)} cannot be interpreted in other ways: {reason}.")
    source = array.store.source_for(array.record, array.encoding)
    chunk = near if near is not None and near in source.grid and source.locate(near) else None
    chunk = chunk or max(source.survey(64).chunks, key=lambda entry: entry[1], default=(None,))[0]
    if chunk is None:
        raise Refusal(f"{shown_path(array.path)} has no stored chunk to interpret.")
    inside = box_shape(source.grid.box(chunk))
    if isinstance(source, ChunkSource):
        try:
            stored = source.fetch(chunk)
            data, shape = memoryview(stored.data if stored else b""), source.grid.extent(chunk)
            if array.factory.name == "n5":
                header = parse_header(data)
                data, shape = data[header.length :], header.shape
        except DecodeFailure as error:
            raise Refusal(
                f"{shown_path(array.path)}: chunk {source.key(chunk)} cannot be taken apart ({error})."
            ) from error
    else:
        values = array.read(source.grid.box(chunk)).values
        data, shape = memoryview(values.astype(array.spec.dtype).tobytes()), inside
    found = []
    for interpretation, values in _readings(array, data, shape, isinstance(source, ChunkSource)):
        if (changes := interpreted(array, interpretation)) is not None:
            shown = dtypes.cropped(values, inside).astype(dtypes.native(values.dtype))
            found.append(
                Candidate(interpretation, shown, implausibility([shown]) + _oddness(array, interpretation), changes)
            )
    return source.key(chunk), sorted(found, key=lambda candidate: candidate.implausibility)


def _oddness(array: Array, interpretation: Interpretation) -> float:
    """Among equals, the nearest to the metadata wins. Summing up differences smooths anything, so delta pays more."""
    declared = Interpretation.declared(array).parts
    adds_delta = "delta" in interpretation.parts["codecs"] and "delta" not in declared["codecs"]
    return 0.01 * sum(declared[name] != text for name, text in interpretation.parts.items()) + 0.3 * adds_delta


def _readings(
    array: Array, data: memoryview, shape: tuple[int, ...], has_codecs: bool
) -> Iterator[tuple[Interpretation, np.ndarray]]:
    spec, count = array.spec, math.prod(shape)
    own = {codec.name: codec for codec in spec.codecs}
    declared_filters = tuple(codec for codec in spec.codecs if not is_wrapper(codec))
    for found, payload in unwrappings(data, [count * spec.dtype.itemsize], 16 * count) if has_codecs else [((), data)]:
        wrappers = tuple(own.get(c.name, c) if c.name != JAVA_LZ4 else own.get("lz4", Codec("lz4")) for c in found)
        types = (np.dtype(order + code) for code in NUMBER_CODES for order in "<>")
        for dtype in dict.fromkeys((spec.dtype, *(each for each in types if each.itemsize * count == len(payload)))):
            chains: list[tuple[Codec, ...]] = [declared_filters, ()]
            if has_codecs:
                chains += [(with_types(Codec("shuffle"), dtype),)] * (dtype.itemsize > 1)
                chains += [(with_types(Codec("delta"), dtype),)] * (dtype.kind in "iu")
            for filters in (chain for at, chain in enumerate(chains) if chain not in chains[:at]):
                for order in dict.fromkeys((spec.order, spec.c_order, spec.f_order)):
                    with suppress(DecodeFailure, BadMetadata), np.errstate(all="ignore"):
                        pipeline = Pipeline(dtype, transposition(order), FixedBytes(dtype), byte_stages(filters, dtype))
                        yield Interpretation(dtype, order, (*filters, *wrappers)), pipeline.decode(payload, shape)
