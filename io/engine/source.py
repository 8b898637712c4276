"""Where an array's chunks live. Each format supplies one of these two kinds of source."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..progress import Progress
from .grid import Box, ChunkGrid, Index


class ChunkLocation(NamedTuple):
    """A byte range in a file of the store. The offset is None where no range holds the chunk as it is."""

    file: str
    offset: int | None
    length: int


class StoredChunk(NamedTuple):
    data: bytes | memoryview
    skipped: int = 0  # bit i: byte stage i was not applied (HDF5's filter mask)


class Survey(NamedTuple):
    chunks: list[tuple[Index, int]]
    """With their sizes."""
    is_complete: bool


REMOTE_GLANCE = 1000
"""The most chunks that a server is asked about unless the user wants them all."""


class Source(ABC):
    grid: ChunkGrid
    is_remote = False
    # A netCDF variable may be shorter than its unlimited dimension; the rest reads as missing.
    stored_shape: tuple[int, ...] | None = None

    def key(self, chunk: Index) -> str:
        """The chunk's name, relative to the array."""
        return ".".join(map(str, chunk)) or "0"

    @abstractmethod
    def locate(self, chunk: Index) -> ChunkLocation | None: ...

    def holds(self, chunk: Index) -> bool:
        return self.locate(chunk) is not None

    @abstractmethod
    def present(self) -> Iterator[tuple[Index, int]]:
        """Every stored chunk, with its size in bytes. Raises CannotList where a server does not tell."""

    def survey(self, limit: int | None = None, progress: Progress | None = None) -> Survey:
        """`present`, even where a server does not list. Under any limit, a remote source looks at only a few."""
        limit = min(limit, REMOTE_GLANCE) if limit and self.is_remote else limit
        chunks = list(itertools.islice(self.present(), limit))
        return Survey(chunks, limit is None or len(chunks) < limit)

    @property
    def is_cheap_to_survey(self) -> bool:
        """Whether all chunks may be listed without the user asking for that."""
        return not self.is_remote or self.grid.count <= REMOTE_GLANCE

    def stored_bytes(self) -> int:
        return sum(size for _, size in self.present())


class ChunkSource(Source):
    """Encoded chunks, which go through the pipeline."""

    @abstractmethod
    def fetch(self, chunk: Index) -> StoredChunk | None: ...

    def fetch_each(self, chunks: Sequence[Index]) -> list[StoredChunk | None]:
        return list(map(self.fetch, chunks))

    def neighbours(self, chunks: Sequence[Index]) -> list[list[Index]]:
        """The chunks, grouped into those that one request can fetch."""
        return [[chunk] for chunk in chunks]

    def fetch_together(self, chunks: Sequence[Index]) -> list[StoredChunk | None]:
        """One group of `neighbours`."""
        return self.fetch_each(chunks)


class BoxSource(Source):
    """Values that can be read by the box, with no pipeline between."""

    @abstractmethod
    def read_box(self, box: Box) -> np.ndarray | None:
        """None if any chunk of the box was never written."""
