"""Chunks that are files, one to a key."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from .. import paths
from ..errors import shown_path
from ..progress import Progress
from ..remote.errors import RemoteFailure
from ..storage import Storage
from .grid import ChunkGrid, Index
from .pool import REQUESTS, for_each
from .source import ChunkLocation, ChunkSource, StoredChunk, Survey

MAX_PROBED_KEYS = 10**7
_PROBED_AT_A_GLANCE = 64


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
        self.is_remote = storage.is_remote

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

    @property
    def is_cheap_to_survey(self) -> bool:
        return super().is_cheap_to_survey and (self.grid.count <= _PROBED_AT_A_GLANCE or self.storage.can_list)

    def survey(self, limit: int | None = None, progress: Progress | None = None) -> Survey:
        if self.storage.can_list:
            return super().survey(limit, progress)
        count = min(self.grid.count, limit, _PROBED_AT_A_GLANCE) if limit else self.grid.count
        found: list[tuple[Index, int]] = []

        def probe(chunk: Index) -> None:
            if progress:
                progress.check()
            if location := self.locate(chunk):
                found.append((chunk, location.length))

        for_each(probe, self.to_probe(count), REQUESTS)
        return Survey(sorted(found), count == self.grid.count)

    def stored_bytes(self) -> int:
        return super().stored_bytes() if self.storage.can_list else sum(size for _, size in self.survey().chunks)

    def to_probe(self, count: int) -> Iterator[Index]:
        """So many chunks, spread evenly from the first to the last."""
        if count > MAX_PROBED_KEYS:
            raise RemoteFailure(
                f"{shown_path(self._folder)} has {count:,} keys, and the server does not list which exist. That is "
                f"past the limit of {MAX_PROBED_KEYS:,} to ask for one by one. Open it by its bucket's URL."
            )
        return (self._chunk_numbered(step * (self.grid.count - 1) // max(1, count - 1)) for step in range(count))

    def _chunk_numbered(self, number: int) -> Index:
        chunk: list[int] = []
        for size in reversed(self.grid.counts):
            number, at = divmod(number, size)
            chunk.insert(0, at)
        return tuple(chunk)
