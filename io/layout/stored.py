"""An array as it lies on disk, whatever re-encode is staged over it."""

from collections.abc import Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np

from ..engine.grid import ChunkGrid, Index, box_shape
from ..engine.keyed import KeyedSource
from ..engine.shards import ShardedSource, ShardLevel, route_to
from ..formats.dialect import KeyedAttributes
from ..formats.netcdf import FileBackend
from ..nodes import Array

Item = TypeVar("Item")


class Layout:
    """Shapes and indices here are in the stored axes, which differ from the array's under a staged transpose."""

    def __init__(self, array: Array) -> None:
        self.array, self.encoding, self.source = array, array.stored_encoding, array.source
        self.spec, self.grid = self.encoding.spec, self.source.grid
        reencoding = array.record.reencoding
        self._axes = (reencoding and reencoding.mapping.axes) or self.spec.c_order
        self.labels = self.to_stored(array.dimension_labels)
        self.levels: Sequence[ShardLevel] = ()
        if isinstance(self.encoding, KeyedAttributes):
            self.levels = self.encoding.shard_levels

    def to_stored(self, per_axis: Sequence[Item]) -> tuple[Item, ...]:
        return tuple(per_axis[self._axes.index(axis)] for axis in range(self.spec.rank))

    def from_stored(self, per_axis: Sequence[Item]) -> tuple[Item, ...]:
        return tuple(per_axis[axis] for axis in self._axes)

    @cached_property
    def files(self) -> KeyedSource | None:
        """The array's own files, each a chunk or a shard. None where the whole store is one file."""
        source = self.source
        return (
            source.shards if isinstance(source, ShardedSource) else source if isinstance(source, KeyedSource) else None
        )

    @property
    def shard_grid(self) -> ChunkGrid | None:
        return self.files.grid if self.files and self.levels else None

    @property
    def unit(self) -> str:
        """What one cell of the grid is called."""
        if self.spec.chunks is not None:
            return "chunk"
        return (
            "record"
            if 0 in self.spec.unlimited and self.grid.counts == (self.spec.shape[0], *[1] * (self.spec.rank - 1))
            else "slab"
        )

    def extent(self, chunk: Index) -> tuple[int, ...]:
        """The shape that a chunk is stored with. Slabs of contiguous data have no overhang."""
        return box_shape(self.grid.box(chunk)) if self.spec.chunks is None else self.grid.extent(chunk)

    def route(self, chunk: Index) -> tuple[Index, ...]:
        """The shard that holds a chunk, then the position at each level inside it."""
        assert self.files
        return route_to(self.grid.origin(chunk), self.files.grid, self.levels)

    def file_of(self, chunk: Index) -> str:
        """The file that holds a chunk, or would."""
        return self.files.file(self.route(chunk)[0]) if self.files else ""

    def file_size(self, file: str) -> int | None:
        return self.files.storage.size(file) if self.files else self._backend.file.size

    def read(self, file: str, start: int, length: int) -> bytes:
        if self.files:
            return self.files.storage.read(file, start, length) or b""
        return self._backend.file.read(start, length)

    @property
    def _backend(self) -> FileBackend:
        backend = self.array.store.backend
        assert isinstance(backend, FileBackend)
        return backend


def edges(grid: ChunkGrid, axis: int, positions: np.ndarray) -> np.ndarray:
    """Where each of many chunks starts along an axis. Floats, since they are for drawing and for ratios."""
    size = grid.chunks[axis]
    return positions * float(size) if isinstance(size, int) else np.cumsum([0.0, *size])[positions]


def positions(grid: ChunkGrid, axis: int, elements: np.ndarray) -> np.ndarray:
    """Which chunk along an axis holds each of many elements."""
    size = grid.chunks[axis]
    found = elements // size if isinstance(size, int) else np.searchsorted(np.cumsum(size), elements, "right")
    return found.clip(0, max(0, grid.counts[axis] - 1)).astype(np.int64)
