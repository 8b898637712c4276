"""Where an array's chunks live. Each format supplies one of these two kinds of source."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .grid import Box, ChunkGrid, Index


class ChunkLocation(NamedTuple):
    """A byte range in a file of the store. The offset is None where no range holds the chunk as it is."""

    file: str
    offset: int | None
    length: int


class StoredChunk(NamedTuple):
    data: bytes | memoryview
    skipped: int = 0  # bit i: byte stage i was not applied (HDF5's filter mask)


class Source(ABC):
    grid: ChunkGrid
    # A netCDF variable may be shorter than its unlimited dimension; the rest reads as missing.
    stored_shape: tuple[int, ...] | None = None

    def key(self, chunk: Index) -> str:
        """The chunk's name, relative to the array."""
        return ".".join(map(str, chunk)) or "0"

    @abstractmethod
    def locate(self, chunk: Index) -> ChunkLocation | None: ...

    @abstractmethod
    def present(self) -> Iterator[tuple[Index, int]]:
        """Every stored chunk, with its size in bytes."""

    def stored_bytes(self) -> int:
        return sum(size for _, size in self.present())


class ChunkSource(Source):
    """Encoded chunks, which go through the pipeline."""

    @abstractmethod
    def fetch(self, chunk: Index) -> StoredChunk | None: ...


class BoxSource(Source):
    """Values that can be read by the box, with no pipeline between."""

    @abstractmethod
    def read_box(self, box: Box) -> np.ndarray | None:
        """None if any chunk of the box was never written."""
