import threading
from collections.abc import Sequence
from pathlib import Path

from ..codecs.pipeline import Pipeline
from ..codecs.stages import as_bytes
from ..spec import ArraySpec
from .grid import Box, ChunkGrid, ChunkShape, Index
from .keyed import KeyScheme
from .shards import ShardLevel, route_to
from .sink import EncodingSink
from .source import StoredChunk

Spans = dict[tuple[Index, ...], tuple[int, int]]


class KeyedSink(EncodingSink):
    """One file per chunk, in a folder that nobody reads yet."""

    def __init__(self, folder: Path, spec: ArraySpec, pipeline: Pipeline, keys: KeyScheme) -> None:
        self._folder, self._keys = folder, keys
        self.grid = ChunkGrid(spec.shape, spec.chunks or ())
        self.dtype, self.fill, self.pipeline = spec.dtype, spec.fill, pipeline
        self._made: set[Path] = set()

    def store(self, chunk: Index, stored: StoredChunk) -> None:
        self._file(chunk).write_bytes(stored.data)

    def _file(self, index: Index) -> Path:
        file = self._folder / self._keys.key(index)
        if file.parent not in self._made:
            file.parent.mkdir(parents=True, exist_ok=True)
            self._made.add(file.parent)
        return file


class ShardSink(KeyedSink):
    """Appends chunks to their shard's file as they come, so that a shard may be larger than memory."""

    def __init__(
        self, folder: Path, spec: ArraySpec, pipeline: Pipeline, keys: KeyScheme, levels: Sequence[ShardLevel]
    ) -> None:
        super().__init__(folder, spec, pipeline, keys)
        self._levels = levels
        self._shards = ChunkGrid(spec.shape, spec.shards or ())
        self._spans: dict[Index, Spans] = {}
        self._lock = threading.Lock()

    @property
    def unit(self) -> ChunkShape:
        return self._shards.chunks

    def store(self, chunk: Index, stored: StoredChunk) -> None:
        shard, *route = route_to(self.grid.origin(chunk), self._shards, self._levels)
        with self._lock, open(self._file(shard), "ab" if shard in self._spans else "wb") as file:
            if shard not in self._spans:
                self._spans[shard] = {}
                outer = self._levels[0]
                file.write(bytes(outer.index_size(self._shards.extent(shard)) * outer.index_at_start))
            self._spans[shard][tuple(route)] = (file.tell(), len(stored.data))
            file.write(stored.data)

    def complete(self, box: Box) -> None:
        for shard in self._shards.touching(box):
            with self._lock:
                spans = self._spans.pop(shard, None)
            if spans:
                self._seal(self._file(shard), self._shards.extent(shard), spans)

    def _seal(self, path: Path, extent: tuple[int, ...], spans: Spans) -> None:
        level = self._levels[0]
        if len(self._levels) > 1 or level.wrapping:
            spooled = memoryview(path.read_bytes())
            parts = {route: spooled[start : start + length] for route, (start, length) in spans.items()}
            path.write_bytes(_assembled(self._levels, extent, parts))
            return
        index = level.empty_index(extent)
        for (position,), span in spans.items():
            index[position] = span
        with open(path, "r+b" if level.index_at_start else "ab") as file:
            file.write(level.encode_index(index))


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
