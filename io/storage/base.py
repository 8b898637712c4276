from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Entry(NamedTuple):
    name: str
    is_folder: bool


class Storage(ABC):
    """Read-only files under slash-separated keys. None means "not there"; any other failure raises OSError.

    Remote storage raises RemoteFailure instead, and CannotList from `entries` and `files` unless `can_list`.
    """

    is_remote = False

    @property
    def can_list(self) -> bool:
        return True

    @abstractmethod
    def read(self, key: str, start: int = 0, length: int | None = None) -> bytes | None:
        """A file or a range of it, short if the file is."""

    def read_each(self, key: str, spans: Sequence[tuple[int, int]]) -> list[bytes | None]:
        """Ranges of one file, each as its start and length."""
        return [self.read(key, *span) for span in spans]

    @abstractmethod
    def size(self, key: str) -> int | None: ...

    def read_end(self, key: str, length: int, at_start: bool) -> tuple[bytes, int] | None:
        """A file's first or last bytes, and its size."""
        size = self.size(key)
        data = None if size is None else self.read(key, 0 if at_start else max(0, size - length), length)
        return None if size is None or data is None else (data, size)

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
