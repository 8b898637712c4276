"""One remote file as byte ranges, for netCDF and zips."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from ..engine.once import Once
from ..storage import RangeFile, ZipStorage
from .errors import RemoteFailure

if TYPE_CHECKING:
    from .connection import Connection

Result = TypeVar("Result")

_HEAD_BYTES = 2**17
_PAGE = 2**15
_KEPT_BYTES = 2**25
_ZIP_HEADER_ROOM = 1024


class RemoteFile:
    def __init__(self, connection: "Connection", key: str) -> None:
        """Raises FileNotFoundError. The first bytes come along, since every format begins by reading them."""
        self.connection, self.url = connection, connection.url.at(key)
        self._head, self.size = connection.get(key, 0, _HEAD_BYTES)

    def read(self, start: int, length: int) -> bytes:
        stop = min(start + length, self.size)
        if stop <= max(start, len(self._head)):
            return self._head[start:stop]
        try:
            data, _ = self.connection.get(self.url.path, start, stop - start)
        except FileNotFoundError:
            raise RemoteFailure(f"{self.url} is no longer on the server.") from None
        if len(data) != stop - start:
            raise RemoteFailure(f"{self.url} cannot be read: the reply was cut short. Try again.")
        return data

    def close(self) -> None:
        self.connection.close()


class _NotFetched(BaseException):
    """Not an Exception, so that nothing on its way takes it for damage."""


class _Attempt(threading.local):
    held: dict[range, bytes] | None = None
    wanted: range | None = None
    last_read: tuple[int, int] = (0, 0)


class PagedFile:
    """A file for a library that reads under a lock, as h5py does under one for all files.

    A remote read never waits there. It fails the call, and `run` fetches the bytes and makes the call again.
    """

    def __init__(self, file: RangeFile) -> None:
        self._file, self.size = file, file.size
        self.is_remote = isinstance(file, RemoteFile)
        self._pages = Once[range, bytes](lambda at: file.read(at.start * _PAGE, len(at) * _PAGE), _KEPT_BYTES, len)
        self._attempt = _Attempt()

    @property
    def last_read(self) -> tuple[int, int]:
        """The start and length of this thread's latest remote read."""
        return self._attempt.last_read

    def run(self, call: Callable[[], Result], expected: tuple[int, int] | None = None) -> Result:
        """`call` must be safe to repeat. `expected` is a start and length that it is known to need."""
        try:
            return self._fetching(call, expected) if self.is_remote else call()
        except (ValueError, RuntimeError):
            self._file.read(0, 1)  # if the file has been closed, this says so; h5py speaks only of identifiers
            raise

    def _fetching(self, call: Callable[[], Result], expected: tuple[int, int] | None) -> Result:
        attempt = self._attempt
        outer = attempt.held, attempt.wanted
        attempt.held, attempt.wanted = dict(attempt.held or {}), expected and self._covering(*expected)
        try:
            while True:
                if (pages := attempt.wanted) is not None:
                    attempt.wanted = None
                    attempt.held[pages] = self._pages(pages)
                try:
                    result = call()
                except (Exception, _NotFetched):
                    if attempt.wanted is None:
                        raise
                else:
                    if attempt.wanted is None:  # else the library has swallowed the failure
                        return result
        finally:
            attempt.held, attempt.wanted = outer

    def read(self, start: int, length: int) -> bytes:
        attempt = self._attempt
        if attempt.held is None or length <= 0 or start >= self.size:
            assert not self.is_remote or attempt.held is not None, "a remote file is read only within run"
            return self._file.read(start, length)
        pages, attempt.last_read = self._covering(start, length), (start, length)
        if (data := attempt.held.get(pages) or self._pages.peek(pages)) is None:
            around = (held for held in attempt.held if held.start <= pages.start and pages.stop <= held.stop)
            if (held := next(around, None)) is None:
                attempt.wanted = attempt.wanted or pages
                raise _NotFetched
            pages, data = held, attempt.held[held]
        start -= pages.start * _PAGE
        return data[start : start + length]

    def close(self) -> None:
        self._file.close()

    def _covering(self, start: int, length: int) -> range:
        return range(start // _PAGE, -(-min(start + length, self.size) // _PAGE))


class RemoteZip(ZipStorage):
    is_remote = True

    def __init__(self, file: RemoteFile) -> None:
        self.file = file
        self._paged = paged = PagedFile(file)
        paged.run(lambda: ZipStorage.__init__(self, file.url, paged), (max(0, file.size - _HEAD_BYTES), _HEAD_BYTES))

    def read(self, key: str, start: int = 0, length: int | None = None) -> bytes | None:
        if (info := self._members.get(key)) is None:
            return None
        is_part = info.compress_size == info.file_size and length is not None and length < info.file_size
        entry = (info.header_offset, _ZIP_HEADER_ROOM + len(info.filename) + info.compress_size)
        return self._paged.run(lambda: ZipStorage.read(self, key, start, length), None if is_part else entry)
