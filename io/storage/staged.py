"""Staged edits to chunk files, as layers over a storage. Reading a layer previews them; a save copies them out."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache

from .. import paths
from .base import Entry, Storage

Rewriter = Callable[[str, bytes], bytes]
"""From a chunk file's key and bytes to the bytes that it should have."""


class Layer(Storage):
    """Edits below one array's folder. Their keys are relative to it."""

    def __init__(self, base: Storage, folder: str) -> None:
        self.base, self.folder, self.is_remote = base, folder, base.is_remote

    @property
    def can_list(self) -> bool:
        return self.base.can_list

    def may_differ(self, key: str) -> bool:
        """Whether a file could hold other bytes than the one of that name on disk."""
        return isinstance(self.base, Layer) and self.base.may_differ(key)

    def entries(self, folder: str) -> list[Entry] | None:
        return self.base.entries(folder)

    def close(self) -> None:
        """The store closes the storage underneath."""


class Moved(Layer):
    def __init__(self, base: Storage, folder: str, moves: Mapping[str, str | None], added: Mapping[str, bytes]) -> None:
        """`moves` gives each file's new key, or None to take it out."""
        super().__init__(base, folder)
        self._moves, self._added = moves, added
        self._origins = {new: old for old, new in moves.items() if new is not None}

    def may_differ(self, key: str) -> bool:
        return key in self._added or key in self._origins or super().may_differ(key)

    def read(self, key: str, start: int = 0, length: int | None = None) -> bytes | None:
        if (data := self._added.get(paths.relative(key, self.folder))) is not None:
            return data[start:][:length]
        origin = self._origin(key)
        return None if origin is None else self.base.read(origin, start, length)

    def size(self, key: str) -> int | None:
        if (data := self._added.get(paths.relative(key, self.folder))) is not None:
            return len(data)
        origin = self._origin(key)
        return None if origin is None else self.base.size(origin)

    def files(self, folder: str) -> Iterator[tuple[str, int]]:
        for key, size in self.base.files(folder):
            if (now := self._moves.get(key, key)) is not None and now not in self._added:
                yield now, size
        yield from ((key, len(data)) for key, data in self._added.items())

    def _origin(self, key: str) -> str | None:
        inside = paths.relative(key, self.folder)
        if inside in self._origins:
            return paths.join(self.folder, self._origins[inside])
        return None if inside in self._moves else key


class Rewritten(Layer):
    def __init__(self, base: Storage, folder: str, rewriter: Rewriter) -> None:
        super().__init__(base, folder)
        self._rewriter = rewriter
        self._whole = lru_cache(4)(self._rewritten)  # a shard is read one range at a time

    def may_differ(self, key: str) -> bool:
        return True

    def read(self, key: str, start: int = 0, length: int | None = None) -> bytes | None:
        data = self._whole(key)
        return None if data is None else data[start : None if length is None else start + length]

    def size(self, key: str) -> int | None:
        data = self._whole(key)
        return None if data is None else len(data)

    def files(self, folder: str) -> Iterator[tuple[str, int]]:
        """With the sizes that they have now, since only reading them would tell the new ones."""
        return self.base.files(folder)

    def _rewritten(self, key: str) -> bytes | None:
        data = self.base.read(key)
        return None if data is None else self._rewriter(paths.relative(key, self.folder), data)
