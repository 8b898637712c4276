"""An array's zarr.json, written."""

import itertools
from typing import Any

from ... import dtypes
from ...codecs import filters
from ...engine.grid import ChunkShape, largest
from ...spec import ArraySpec
from ..dialect import Document, patched
from ..fills import spell_fill
from .chain import SHARDING, is_structural, parse_codec, spell_codec
from .datatypes import spell_data_type
from .metadata import Zarr3Attributes

_INDEX_CODECS = [{"name": "bytes", "configuration": {"endian": "little"}}, {"name": "crc32c"}]


def spell_array(spec: ArraySpec, like: Zarr3Attributes | None) -> Document:
    if like is None:
        return _fresh(spec)
    document = patched(like.document, _fresh(like.spec), _fresh(spec))
    is_retyped = spec.dtype != like.spec.dtype  # a one-byte type may have left out its byte order
    if is_retyped or document["codecs"] is not like.document["codecs"]:
        keeps_frame = _has_same_frame(spec, like)
        document["codecs"] = _with_codecs(like.document["codecs"], spec, like.spec) if keeps_frame else _codecs(spec)
    return document


def _fresh(spec: ArraySpec) -> Document:
    fill = dtypes.filled((), spec.dtype, spec.fill)[()]
    document = {
        "zarr_format": 3,
        "node_type": "array",
        "shape": list(spec.shape),
        "data_type": spell_data_type(spec.dtype),
        "chunk_grid": _grid(spec.shards or spec.chunks or ()),
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "/"}},
        "fill_value": spell_fill(fill, spec.dtype if spec.dtype.hasobject else spec.dtype.newbyteorder("<")),
        "codecs": _codecs(spec),
    }
    return document | {"dimension_names": list(spec.dimension_names)} if any(spec.dimension_names) else document


def _grid(chunks: ChunkShape) -> Document:
    if chunks == largest(chunks):
        return {"name": "regular", "configuration": {"chunk_shape": list(chunks)}}
    axes = [axis if isinstance(axis, int) else _runs(axis) for axis in chunks]
    return {"name": "rectilinear", "configuration": {"kind": "inline", "chunk_shapes": axes}}


def _runs(lengths: tuple[int, ...]) -> list[Any]:
    runs = [(length, len(list(run))) for length, run in itertools.groupby(lengths)]
    return [length if repeats == 1 else [length, repeats] for length, repeats in runs]


def _serializer(spec: ArraySpec) -> Document:
    if spec.dtype.hasobject:
        return {"name": filters.object_codec(spec.dtype).name, "configuration": {}}
    return {"name": "bytes", "configuration": {"endian": dtypes.byte_order(spec.dtype) or _struct_order(spec)}}


def _transposes(spec: ArraySpec) -> list[Document]:
    return [{"name": "transpose", "configuration": {"order": list(spec.order)}}] * (spec.order != spec.c_order)


def _codecs(spec: ArraySpec) -> list[Any]:
    codecs = _with_codecs([*_transposes(spec), _serializer(spec)], spec, spec)
    if not spec.shards:
        return codecs
    inner = {"chunk_shape": list(spec.chunks or ()), "codecs": codecs}
    return [{"name": SHARDING, "configuration": inner | {"index_codecs": _INDEX_CODECS, "index_location": "end"}}]


def _struct_order(spec: ArraySpec) -> str:
    return "little" if spec.dtype == spec.dtype.newbyteorder("<") else "big"


def _has_same_frame(spec: ArraySpec, like: Zarr3Attributes) -> bool:
    """Whether only the innermost codecs change, so that the shard settings can stay as they are."""
    names = [parse_codec(entry).name for entry in like.document["codecs"]]
    outer = names[: names.index(SHARDING)] if SHARDING in names else []
    is_transposed_outside = any(sharding.order != spec.c_order for sharding in like.chain.shardings)
    return (
        (spec.shape, spec.chunks, spec.shards) == (like.spec.shape, like.spec.chunks, like.spec.shards)
        and (spec.order == like.spec.order or not is_transposed_outside)
        and all(name == "transpose" for name in outer)
        and any(is_structural(codec) and codec.name != "transpose" for codec in like.chain.codecs)
    )


def _with_codecs(entries: list[Any], spec: ArraySpec, old: ArraySpec) -> list[Any]:
    parsed = [parse_codec(entry) for entry in entries]
    for position, codec in enumerate(parsed):
        if codec.name == SHARDING:
            configuration = {**codec.settings, "codecs": _with_codecs(codec.settings["codecs"], spec, old)}
            return [*entries[:position], entries[position] | {"configuration": configuration}, *entries[position + 1 :]]

    def spelled(codecs: list[Any]) -> list[Any]:
        itemsize = 1 if spec.dtype.hasobject else spec.dtype.itemsize
        return [entries[parsed.index(c)] if c in parsed else spell_codec(c, itemsize) for c in codecs]

    end = next(at for at, codec in enumerate(parsed) if is_structural(codec) and codec.name != "transpose")
    wanted = [codec for codec in spec.codecs if codec.name in filters.VALUE_FILTERS]
    ahead = entries[:end]
    if spec.order != old.order:
        ahead = _transposes(spec) + spelled(wanted)
    elif wanted != [codec for codec in parsed[:end] if codec.name != "transpose"]:
        ahead = spelled([codec for codec in parsed[:end] if codec.name == "transpose"] + wanted)
    serializer = entries[end] if spec.dtype == old.dtype else _serializer(spec)
    return [*ahead, serializer, *spelled([codec for codec in spec.codecs if codec not in wanted])]
