"""Chunks that are files, one to a key."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from .. import paths
from ..storage import Storage
from .grid import ChunkGrid, Index
from .source import ChunkLocation, ChunkSource, StoredChunk


@dataclass(frozen=True)
class KeyScheme:
    separator: str
    prefix: str = ""

    def key(self, chunk: Index) -> str:
        return self.separator.join([self.prefix, *map(str, chunk)] if self.prefix else map(str, chunk)) or "0"

    def parse(self, key: str, rank: int) -> Index | None:
        """The chunk that a key names, inside the array's shape or not."""
        if rank == 0:
            return () if key == self.key(()) else None
        if not self._pattern.fullmatch(key):
            return None
        chunk = tuple(map(int, key.split(self.separator)[bool(self.prefix) :]))
        return chunk if len(chunk) == rank else None

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        number = "(?:0|[1-9][0-9]*)"
        return re.compile(f"{self.prefix or number}(?:{re.escape(self.separator)}{number})*")


class KeyedSource(ChunkSource):
    def __init__(self, storage: Storage, folder: str, keys: KeyScheme, grid: ChunkGrid) -> None:
        self.storage, self._folder, self._keys, self.grid = storage, folder, keys, grid

    def key(self, chunk: Index) -> str:
        return self._keys.key(chunk)

    def file(self, chunk: Index) -> str:
        return paths.join(self._folder, self._keys.key(chunk))

    def fetch(self, chunk: Index) -> StoredChunk | None:
        data = self.storage.read(self.file(chunk))
        return None if data is None else StoredChunk(data)

    def locate(self, chunk: Index) -> ChunkLocation | None:
        size = self.storage.size(self.file(chunk))
        return None if size is None else ChunkLocation(self.file(chunk), 0, size)

    def present(self) -> Iterator[tuple[Index, int]]:
        rank = len(self.grid.shape)
        for key, size in self.storage.files(self._folder):
            chunk = self._keys.parse(key, rank)
            if chunk is not None and chunk in self.grid:
                yield chunk, size
