import threading
from collections.abc import Sequence
from pathlib import Path

from .. import paths
from ..codecs.pipeline import Pipeline
from ..codecs.stages import as_bytes
from ..spec import ArraySpec
from .grid import Box, ChunkGrid, ChunkShape, Index
from .keyed import KeyScheme
from .outlet import Outlet
from .shards import ShardLevel, route_to
from .sink import EncodingSink
from .source import StoredChunk

Spans = dict[tuple[Index, ...], tuple[int, int]]


class KeyedSink(EncodingSink):
    """One file per chunk, in a folder that nobody reads yet."""

    def __init__(self, outlet: Outlet, folder: str, spec: ArraySpec, pipeline: Pipeline, keys: KeyScheme) -> None:
        self._outlet, self._folder, self._keys = outlet, folder, keys
        self.grid = ChunkGrid(spec.shape, spec.chunks or ())
        self.dtype, self.fill, self.pipeline = spec.dtype, spec.fill, pipeline
        self.in_flight = outlet.in_flight

    def store(self, chunk: Index, stored: StoredChunk) -> None:
        self._outlet.put(self._key(chunk), stored.data)

    def _key(self, index: Index) -> str:
        return paths.join(self._folder, self._keys.key(index))


class ShardSink(KeyedSink):
    """Appends chunks to their shard's file as they come, so that a shard may be larger than memory."""

    def __init__(
        self,
        outlet: Outlet,
        folder: str,
        spec: ArraySpec,
        pipeline: Pipeline,
        keys: KeyScheme,
        levels: Sequence[ShardLevel],
    ) -> None:
        super().__init__(outlet, folder, spec, pipeline, keys)
        self._levels = levels
        self._shards = ChunkGrid(spec.shape, spec.shards or ())
        self._begun: dict[Index, tuple[Path, Spans]] = {}
        self._lock = threading.Lock()

    @property
    def unit(self) -> ChunkShape:
        return self._shards.chunks

    def store(self, chunk: Index, stored: StoredChunk) -> None:
        shard, *route = route_to(self.grid.origin(chunk), self._shards, self._levels)
        with self._lock:
            if shard not in self._begun:
                self._begun[shard] = self._begin(shard), {}
            spool, spans = self._begun[shard]
            with open(spool, "ab") as file:
                spans[tuple(route)] = (file.tell(), len(stored.data))
                file.write(stored.data)

    def complete(self, box: Box) -> None:
        for shard in self._shards.touching(box):
            with self._lock:
                begun = self._begun.pop(shard, None)
            if begun:
                self._outlet.put_spooled(self._key(shard), self._sealed(shard, *begun))

    def _begin(self, shard: Index) -> Path:
        spool, outer = self._outlet.spool(self._key(shard)), self._levels[0]
        spool.write_bytes(bytes(outer.index_size(self._shards.extent(shard)) * outer.index_at_start))
        return spool

    def _sealed(self, shard: Index, spool: Path, spans: Spans) -> Path:
        level, extent = self._levels[0], self._shards.extent(shard)
        if len(self._levels) > 1 or level.wrapping:
            spooled = memoryview(spool.read_bytes())
            parts = {route: spooled[start : start + length] for route, (start, length) in spans.items()}
            spool.write_bytes(_assembled(self._levels, extent, parts))
            return spool
        if self._outlet.takes_late_writes and list(spans) != sorted(spans):
            spool, spans = self._in_order(shard, spool, spans)
        index = level.empty_index(extent)
        for (position,), span in spans.items():
            index[position] = span
        with open(spool, "r+b" if level.index_at_start else "ab") as file:
            file.write(level.encode_index(index))
        return spool

    def _in_order(self, shard: Index, spool: Path, spans: Spans) -> tuple[Path, Spans]:
        """The same bytes, whichever thread was first."""
        ordered, moved = self._begin(shard), {}
        with open(spool, "rb") as source, open(ordered, "ab") as target:
            for route, (start, length) in sorted(spans.items()):
                source.seek(start)
                moved[route] = (target.tell(), length)
                target.write(source.read(length))
        spool.unlink()
        return ordered, moved


def _assembled(
    levels: Sequence[ShardLevel], extent: tuple[int, ...], parts: dict[tuple[Index, ...], memoryview]
) -> memoryview:
    """A nested or wholly encoded shard, which has to be put together in memory."""
    if not levels:
        return parts[()]
    level, inside = levels[0], {}
    for (position, *rest), data in parts.items():
        inside.setdefault(position, {})[tuple(rest)] = data
    index, bodies = level.empty_index(extent), []
    offset = level.index_size(extent) * level.index_at_start
    for position in sorted(inside):
        bodies.append(_assembled(levels[1:], level.inner, inside[position]))
        index[position] = offset, len(bodies[-1])
        offset += len(bodies[-1])
    bodies.insert(0 if level.index_at_start else len(bodies), level.encode_index(index))
    shard = b"".join(bodies)
    for stage in level.wrapping:
        shard = stage.encode(shard)
    return as_bytes(shard)
