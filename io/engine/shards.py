"""Sharding as addressing: an inner chunk is a byte range, found through one index per level of nesting."""

import math
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import floordiv, mod

import numpy as np

from ..codecs.pipeline import Pipeline
from ..codecs.stages import Buffer, ByteStage, as_bytes
from ..errors import DecodeFailure, explain
from .grid import ChunkGrid, Index, largest
from .keyed import KeyedSource
from .source import ChunkLocation, ChunkSource, StoredChunk

ABSENT = 2**64 - 1


@dataclass
class ShardLevel:
    """One sharding codec. Shapes and positions are in the array's own axes."""

    inner: tuple[int, ...]
    order: tuple[int, ...]  # the axes as the index lists them, after any transpose ahead of the codec
    index_pipeline: Pipeline
    index_at_start: bool
    wrapping: Sequence[ByteStage]  # codecs applied to the whole shard

    def counts(self, extent: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(size // inner for size, inner in zip(extent, self.inner, strict=True))

    def index_shape(self, extent: tuple[int, ...]) -> tuple[int, ...]:
        counts = self.counts(extent)
        return (*(counts[axis] for axis in self.order), 2)

    def index_size(self, extent: tuple[int, ...]) -> int:
        return self.index_pipeline.encoded_size(self.index_shape(extent)) or 0

    def decode_index(self, data: Buffer, extent: tuple[int, ...]) -> np.ndarray:
        index = self.index_pipeline.decode(data, self.index_shape(extent))
        return index.transpose(*np.argsort(self.order), len(self.order))

    def encode_index(self, index: np.ndarray) -> memoryview:
        return self.index_pipeline.encode(index.transpose(*self.order, len(self.order)))

    def empty_index(self, extent: tuple[int, ...]) -> np.ndarray:
        return np.full((*self.counts(extent), 2), ABSENT, np.uint64)


@dataclass
class Shard:
    """A shard with its index read. `content` holds its bytes when they had to be decoded as a whole."""

    file: str
    content: memoryview | None
    start: int
    length: int
    index: np.ndarray

    def entry(self, position: Index) -> tuple[int, int] | None:
        offset, length = self.index[position].tolist()
        if offset == ABSENT and length == ABSENT:
            return None
        if offset + length > self.length:
            raise DecodeFailure(
                "shard index", f"it lists {length:,} bytes at {offset:,} in a shard of {self.length:,} bytes"
            )
        return self.start + offset, length


class ShardedSource(ChunkSource):
    def __init__(self, shards: KeyedSource, levels: Sequence[ShardLevel]) -> None:
        self.shards, self._levels = shards, levels
        self.grid = ChunkGrid(shards.grid.shape, levels[-1].inner)
        # With one level of equal shards, which is nearly always, a chunk's route is a plain division.
        is_plain = len(levels) == 1 and shards.grid.chunks == largest(shards.grid.chunks)
        self._per_shard = levels[0].counts(largest(shards.grid.chunks)) if is_plain else None
        self._lock = threading.RLock()
        self._open = lru_cache(4 if any(level.wrapping for level in levels) else 1024)(self._open_uncached)

    def key(self, chunk: Index) -> str:
        return self.shards.key(self.shards.grid.chunk_of(self.grid.origin(chunk)))

    def fetch(self, chunk: Index) -> StoredChunk | None:
        found = self._find(chunk)
        return found and StoredChunk(self._read(found[0].file, found[0].content, found[1], found[2]))

    def locate(self, chunk: Index) -> ChunkLocation | None:
        found = self._find(chunk)
        return found and ChunkLocation(found[0].file, found[1] if found[0].content is None else None, found[2])

    def opened(self, route: tuple[Index, ...]) -> Shard | None:
        """The shard at the end of a route, with its index read."""
        with self._lock:
            return self._open(route)

    def stored_bytes(self) -> int:
        return self.shards.stored_bytes()

    def present(self) -> Iterator[tuple[Index, int]]:
        for shard, _ in self.shards.present():
            yield from self._present_in((shard,), self.shards.grid.origin(shard), self.shards.grid.extent(shard))

    def _present_in(self, route: tuple[Index, ...], origin: Index, extent: Index) -> Iterator[tuple[Index, int]]:
        try:
            shard = self.opened(route)
        except (DecodeFailure, OSError):
            # Without its index, any chunk may be in the shard. Listing them all lets a read report the damage.
            limits = zip(origin, extent, self.grid.shape, strict=True)
            box = tuple(range(start, min(start + size, limit)) for start, size, limit in limits)
            yield from ((chunk, 0) for chunk in self.grid.touching(box))
            return
        if shard is None:
            return
        inner = self._levels[len(route) - 1].inner
        for position in map(tuple, np.argwhere((shard.index != ABSENT).any(axis=-1)).tolist()):
            start = tuple(at + step * size for at, step, size in zip(origin, position, inner, strict=True))
            if len(route) < len(self._levels):
                yield from self._present_in((*route, position), start, inner)
            elif (chunk := self.grid.chunk_of(start)) in self.grid:
                yield chunk, int(shard.index[position][1])

    def _find(self, chunk: Index) -> tuple[Shard, int, int] | None:
        if self._per_shard:
            route = tuple(map(floordiv, chunk, self._per_shard)), tuple(map(mod, chunk, self._per_shard))
        else:
            route = route_to(self.grid.origin(chunk), self.shards.grid, self._levels)
        shard = self.opened(route[:-1])
        entry = shard and shard.entry(route[-1])
        return (shard, *entry) if shard and entry else None

    def _open_uncached(self, route: tuple[Index, ...]) -> Shard | None:
        file, level = self.shards.file(route[0]), self._levels[len(route) - 1]
        if len(route) == 1:
            size = self.shards.storage.size(file)
            content, span, extent = None, None if size is None else (0, size), self.shards.grid.extent(route[0])
        else:
            outer = self._open(route[:-1])
            content, span = (outer.content, outer.entry(route[-1])) if outer else (None, None)
            extent = self._levels[len(route) - 2].inner
        if span is None:
            return None
        start, length = span
        if level.wrapping:
            content = _unwrapped(self._read(file, content, start, length), level.wrapping)
            start, length = 0, len(content)
        size = level.index_size(extent)
        if length < size:
            chunks = math.prod(level.counts(extent))
            raise DecodeFailure("shard index", f"{length:,} bytes are too few for an index of {chunks:,} chunks")
        data = self._read(file, content, start if level.index_at_start else start + length - size, size)
        try:
            index = level.decode_index(data, extent)
        except DecodeFailure as failure:
            raise DecodeFailure("shard index", failure.cause) from failure
        # Then the offsets count from elsewhere, and uncompressed chunks would read as wrong values.
        if level.index_at_start and ((index[..., 0] < size) & (index[..., 1] > 0) & (index[..., 1] != ABSENT)).any():
            raise DecodeFailure("shard index", "it places a chunk inside the index itself")
        return Shard(file, content, start, length, index)

    def _read(self, file: str, content: memoryview | None, start: int, length: int) -> bytes | memoryview:
        data = self.shards.storage.read(file, start, length) if content is None else content[start : start + length]
        if data is None or len(data) < length:
            raise DecodeFailure("shard", "it has changed since its index was read; open the store again")
        return data


def route_to(element: Index, shard_grid: ChunkGrid, levels: Sequence[ShardLevel]) -> tuple[Index, ...]:
    """The shard that holds an element, then its position at each level inside."""
    shard = shard_grid.chunk_of(element)
    rest = [at - start for at, start in zip(element, shard_grid.origin(shard), strict=True)]
    route = [shard]
    for level in levels:
        route.append(tuple(at // size for at, size in zip(rest, level.inner, strict=True)))
        rest = [at % size for at, size in zip(rest, level.inner, strict=True)]
    return tuple(route)


def _unwrapped(data: Buffer, stages: Sequence[ByteStage]) -> memoryview:
    for stage in reversed(stages):
        try:
            data = stage.decode(data, None)
        except Exception as error:  # each library has its own exceptions for bad input
            raise DecodeFailure(stage.name, explain(error)) from error
    return as_bytes(data)
