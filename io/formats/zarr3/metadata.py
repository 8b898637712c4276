"""An array's zarr.json, read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ...codecs.pipeline import Pipeline
from ...engine.grid import ChunkShape, largest
from ...engine.keyed import KeyScheme
from ...engine.shards import ShardLevel
from ...errors import BadMetadata
from ...limits import MAX_CHUNKS_IN_SHARD, MAX_UNEVEN_CHUNKS
from ...spec import ArraySpec
from ...text import shape_text
from ..dialect import Document, KeyedAttributes, chunk_sizes, names_in, required, sizes
from ..fills import parse_fill
from .chain import Chain, is_structural
from .datatypes import extension, parse_data_type

_ENCODING_KEYS = ("shape", "data_type", "chunk_grid", "chunk_key_encoding", "fill_value", "codecs", "dimension_names")
KNOWN_KEYS = {*_ENCODING_KEYS, "zarr_format", "node_type", "attributes", "storage_transformers"}
_MOST_REMEMBERED, _LONGEST_REMEMBERED = 256, 4096
_understood: dict[str, tuple[ArraySpec, KeyScheme, Chain]] = {}


@dataclass(frozen=True, eq=False)
class Zarr3Attributes(KeyedAttributes):
    chain: Chain

    def _build_pipeline(self) -> Pipeline:
        if self.document.get("storage_transformers"):
            raise BadMetadata("it uses a storage transformer, which may move chunks anywhere")
        for key, value in self.document.items():
            if (
                key not in KNOWN_KEYS
                and isinstance(value, dict)
                and "name" in value
                and value.get("must_understand", True)
            ):
                raise BadMetadata(f"it uses the extension {key!r}, which readers must understand")
        _ = self.shard_levels
        return self.chain.pipeline(self.spec.dtype)

    @cached_property
    def shard_levels(self) -> Sequence[ShardLevel]:  # pyright: ignore[reportIncompatibleMethodOverride]
        return [sharding.level() for sharding in self.chain.shardings]


def parse_array(document: Document) -> Zarr3Attributes:
    """The arrays of a store mostly share their encoding, which is then understood only once."""
    encoding = {key: document[key] for key in _ENCODING_KEYS if key in document}
    if (known := _understood.get(spelling := repr(encoding))) is None:
        known = _parse_encoding(encoding)
        if len(_understood) >= _MOST_REMEMBERED:
            _understood.clear()
        if len(spelling) < _LONGEST_REMEMBERED:
            _understood[spelling] = known
    return Zarr3Attributes(known[0], document, *known[1:])


def _parse_encoding(document: Document) -> tuple[ArraySpec, KeyScheme, Chain]:
    shape = sizes(required(document, "shape"), "shape", 0)
    chain = Chain(required(document, "codecs"), len(shape))
    dtype = parse_data_type(required(document, "data_type"))
    chunks, shards = _parse_grid(required(document, "chunk_grid"), shape), None
    for sharding in chain.shardings:
        for outer, inner in zip(chunks, sharding.inner, strict=True):
            if any(size % inner for size in ((outer,) if isinstance(outer, int) else outer)):
                inner_shape = shape_text(sharding.inner)
                raise BadMetadata(f"chunks of {inner_shape} do not divide shards of {shape_text(chunks)}")
        chunks, shards = sharding.inner, chunks if shards is None else shards
    if shards and (count := math.prod(largest(shards)) // math.prod(largest(chunks))) > MAX_CHUNKS_IN_SHARD:
        raise BadMetadata(f"each shard holds {count:,} chunks, past the limit of {MAX_CHUNKS_IN_SHARD:,}")
    spec = ArraySpec(
        shape,
        chain.stored_dtype(dtype),
        chunks,
        shards,
        chain.order,
        tuple(codec for codec in chain.codecs if not is_structural(codec)),
        parse_fill(document.get("fill_value"), dtype),
        names_in(document.get("dimension_names"), len(shape)),
    )
    return spec, _parse_keys(required(document, "chunk_key_encoding")), chain


def _parse_keys(value: Any) -> KeyScheme:
    name, configuration = extension(value, "chunk_key_encoding")
    separator = configuration.get("separator", "/" if name == "default" else ".")
    if name not in ("default", "v2") or separator not in ("/", "."):
        raise BadMetadata(f"the chunk key encoding {name!r} with separator {separator!r} is not supported")
    return KeyScheme(separator, "c" if name == "default" else "")


def _parse_grid(value: Any, shape: tuple[int, ...]) -> ChunkShape:
    name, configuration = extension(value, "chunk_grid")
    if name == "regular":
        return chunk_sizes(configuration.get("chunk_shape"), "chunk_shape", shape)
    axes = configuration.get("chunk_shapes")
    if name != "rectilinear" or not isinstance(axes, list) or len(axes) != len(shape):
        raise BadMetadata(f"the chunk grid {name!r} is not supported, or does not describe {len(shape)} axes")
    chunks: list[int | tuple[int, ...]] = []
    for axis, size in zip(axes, shape, strict=True):
        listed = sum(len(lengths) for lengths in chunks if isinstance(lengths, tuple))
        chunks.append(_parse_axis(axis, size, MAX_UNEVEN_CHUNKS - listed))
    return tuple(chunks)


def _parse_axis(value: Any, size: int, room: int) -> int | tuple[int, ...]:
    if not isinstance(value, list):
        return sizes([value], "chunk_shapes", 1)[0]
    runs = [sizes(run if isinstance(run, list) else [run, 1], "a run in chunk_shapes", 1, 2) for run in value]
    if (covered := sum(length * repeats for length, repeats in runs)) < size:
        raise BadMetadata(f"the chunks along an axis cover {covered} of its {size} elements")
    if len({length for length, _ in runs}) < 2:
        return runs[0][0] if runs else 1
    if sum(repeats for _, repeats in runs) > room:
        raise BadMetadata(f"it lists more uneven chunks than the limit of {MAX_UNEVEN_CHUNKS:,}")
    return tuple(length for length, repeats in runs for _ in range(repeats))
