"""Telling whether another machine has the same files under a path, and not nothing or an older copy."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Self

import xxhash


class Stamp(NamedTuple):
    store: Path
    files: list[str]
    """Inside the store. One that is a single file has only the empty name."""
    digest: int

    @classmethod
    def of(cls, store: Path, files: Iterable[str]) -> Self:
        names = sorted(set(files))
        return cls(store, names, xxhash.xxh3_64_intdigest(repr([_status(store / name) for name in names]).encode()))

    def holds_here(self) -> bool:
        return self.store.exists() and self == self.of(self.store, self.files)


def _status(file: Path) -> tuple[int, int] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns // 10**6  # file servers round the rest in different ways
