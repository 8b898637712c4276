"""Sharding as addressing: an inner chunk is a byte range, found through one index per level of nesting."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from operator import floordiv, mod

import numpy as np

from ..codecs.pipeline import Pipeline
from ..codecs.stages import AtMost, Buffer, ByteStage, as_bytes, room_for
from ..errors import DecodeFailure, explain
from ..progress import Progress
from .grid import ChunkGrid, Index, largest
from .keyed import KeyedSource
from .once import Once
from .pool import REQUESTS, mapped
from .source import ChunkLocation, ChunkSource, StoredChunk, Survey

ABSENT = 2**64 - 1
# Fetching a gap this small costs less than another request, and longer requests would rather run side by side.
_GAP_WORTH_FETCHING = 2**16
_LONGEST_REQUEST = 2**22
_SHARDS_AT_A_GLANCE = 16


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
        self.is_remote = shards.is_remote
        self._open = Once(self._open_or_fail, 4 if any(level.wrapping for level in levels) else 1024)

    def key(self, chunk: Index) -> str:
        return self.shards.key(self.shards.grid.chunk_of(self.grid.origin(chunk)))

    def fetch(self, chunk: Index) -> StoredChunk | None:
        found = self._find(chunk)
        return found and StoredChunk(self._read(found[0].file, found[0].content, found[1], found[2]))

    def fetch_each(self, chunks: Sequence[Index]) -> list[StoredChunk | None]:
        """Each shard's file is opened once."""
        found = [entry for entry in map(self._find, chunks) if entry and entry[0].content is None]
        if len(found) < len(chunks):
            return super().fetch_each(chunks)
        fetched: list[StoredChunk | None] = []
        for file, entries in itertools.groupby(found, lambda entry: entry[0].file):
            spans = [entry[1:] for entry in entries]
            parts = zip(self.shards.storage.read_each(file, spans), spans, strict=True)
            fetched += (StoredChunk(_whole(data, length)) for data, (_, length) in parts)
        return fetched

    def locate(self, chunk: Index) -> ChunkLocation | None:
        found = self._find(chunk)
        return found and ChunkLocation(found[0].file, found[1] if found[0].content is None else None, found[2])

    def opened(self, route: tuple[Index, ...]) -> Shard | None:
        """The shard at the end of a route, with its index read."""
        if isinstance(shard := self._open(route), DecodeFailure):
            raise DecodeFailure(shard.stage, shard.cause)
        return shard

    def neighbours(self, chunks: Sequence[Index]) -> list[list[Index]]:
        by_shard: dict[str, list[Index]] = {}
        for chunk in chunks:
            by_shard.setdefault(self.key(chunk), []).append(chunk)
        return [run for runs in mapped(self._runs, by_shard.values(), REQUESTS) for run in runs]

    def _runs(self, chunks: list[Index]) -> list[list[Index]]:
        """Of chunks in one shard. One that is absent or damaged stands alone."""
        runs: list[list[Index]] = []
        spans = {}
        with suppress(DecodeFailure, OSError):
            for chunk in chunks:
                if (found := self._find(chunk)) and found[0].content is None:
                    spans[chunk] = found[1], found[1] + found[2]
        first = end = 0
        for chunk, (start, stop) in sorted(spans.items(), key=lambda entry: entry[1]):
            if not runs or start - end > _GAP_WORTH_FETCHING or stop - first > _LONGEST_REQUEST:
                runs.append([])
                first = start
            runs[-1].append(chunk)
            end = stop
        return runs + [[chunk] for chunk in chunks if chunk not in spans]

    def fetch_together(self, chunks: Sequence[Index]) -> list[StoredChunk | None]:
        found = [entry for entry in map(self._find, chunks) if entry]
        if len(chunks) == 1 or len(found) < len(chunks):
            return super().fetch_together(chunks)
        first, end = min(start for _, start, _ in found), max(start + length for _, start, length in found)
        data = self._read(found[0][0].file, None, first, end - first)
        return [StoredChunk(data[start - first : start - first + length]) for _, start, length in found]

    def stored_bytes(self) -> int:
        return self.shards.stored_bytes()

    def present(self) -> Iterator[tuple[Index, int]]:
        for shard in self.read_ahead(shard for shard, _ in self.shards.present()):
            yield from self._present_in_shard(shard)

    @property
    def is_cheap_to_survey(self) -> bool:
        return not self.is_remote or self.shards.grid.count <= _SHARDS_AT_A_GLANCE

    def survey(self, limit: int | None = None, progress: Progress | None = None) -> Survey:
        if not self.is_remote:
            return super().survey(limit, progress)
        shards, is_complete = self.shards.survey(limit and _SHARDS_AT_A_GLANCE + 1, progress)
        chunks = (chunk for shard in self.read_ahead(s for s, _ in shards) for chunk in self._present_in_shard(shard))
        found = list(itertools.islice(chunks, limit))
        return Survey(found, is_complete and (limit is None or len(found) < limit))

    def read_ahead(self, shards: Iterable[Index]) -> Iterator[Index]:
        """The shards, with remote indexes fetched side by side, and more at a time the more are taken."""

        def read_index(shard: Index) -> None:
            with suppress(DecodeFailure, OSError):
                self.opened((shard,))

        pending, count = iter(shards), 1
        while batch := list(itertools.islice(pending, count)):
            if self.is_remote and not any(level.wrapping for level in self._levels):
                mapped(read_index, batch, REQUESTS)
                count = min(4 * count, 4 * REQUESTS)
            yield from batch

    def _present_in_shard(self, shard: Index) -> Iterator[tuple[Index, int]]:
        return self._present_in((shard,), self.shards.grid.origin(shard), self.shards.grid.extent(shard))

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

    def _open_or_fail(self, route: tuple[Index, ...]) -> Shard | DecodeFailure | None:
        """Damage is kept too, or each chunk of a shard would inflate all of it again."""
        try:
            return self._open_uncached(route)
        except DecodeFailure as failure:
            return DecodeFailure(failure.stage, failure.cause)

    def _open_uncached(self, route: tuple[Index, ...]) -> Shard | None:
        file, level = self.shards.file(route[0]), self._levels[len(route) - 1]
        data = None
        if len(route) == 1:
            content, extent = None, self.shards.grid.extent(route[0])
            if self.is_remote and not level.wrapping:
                end = self.shards.storage.read_end(file, level.index_size(extent), level.index_at_start)
                data, size = end or (None, None)
            else:
                size = self.shards.storage.size(file)
            span = None if size is None else (0, size)
        else:
            outer = self.opened(route[:-1])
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
        data = data or self._read(file, content, start if level.index_at_start else start + length - size, size)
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
        return _whole(data, length)


def _whole(data: bytes | memoryview | None, length: int) -> bytes | memoryview:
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
    room = AtMost(room_for(data, None))
    for stage in reversed(stages):
        try:
            data = stage.decode(data, room)
        except Exception as error:  # each library has its own exceptions for bad input
            raise DecodeFailure(stage.name, explain(error)) from error
    return as_bytes(data)
