from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple


class Entry(NamedTuple):
    name: str
    is_folder: bool


class Storage(ABC):
    """Read-only files under slash-separated keys. None means "not there"; any other failure raises OSError."""

    @abstractmethod
    def read(self, key: str, start: int = 0, length: int | None = None) -> bytes | None:
        """A file or a range of it, short if the file is."""

    @abstractmethod
    def size(self, key: str) -> int | None: ...

    @abstractmethod
    def entries(self, folder: str) -> list[Entry] | None: ...

    @abstractmethod
    def files(self, folder: str) -> Iterator[tuple[str, int]]:
        """Every file below a folder, as its relative key and its size."""

    def is_loop(self, folder: str) -> bool:
        """Whether the folder is a link back to one that contains it."""
        return False

    @abstractmethod
    def close(self) -> None: ...
