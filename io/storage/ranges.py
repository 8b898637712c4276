"""One file as byte ranges, for the formats that keep a whole store in it."""

import io
from typing import Any, Protocol

_PAGE = 4096


class RangeFile(Protocol):
    size: int

    def read(self, start: int, length: int) -> bytes:
        """Short only at the end of the file."""
        ...

    def close(self) -> None: ...


class PatchedFile:
    """A file with writes laid over it in memory. The file itself is only read."""

    def __init__(self, base: RangeFile) -> None:
        self.base, self.size = base, base.size
        self._pages: dict[int, bytearray] = {}

    def read(self, start: int, length: int) -> bytes:
        stop = min(start + length, self.size)
        numbers = range(start // _PAGE, -(-stop // _PAGE))
        if stop <= self.base.size and self._pages.keys().isdisjoint(numbers):
            return self.base.read(start, stop - start)
        pages = b"".join(self._page(number) for number in numbers)
        return pages[start % _PAGE :][: max(0, stop - start)]

    def write(self, start: int, data: bytes) -> None:
        self.size = max(self.size, start + len(data))
        while data:
            number, at = divmod(start, _PAGE)
            part, data = data[: _PAGE - at], data[_PAGE - at :]
            self._pages.setdefault(number, self._page(number))[at : at + len(part)] = part
            start += len(part)

    def patches(self) -> list[tuple[int, bytes]]:
        """Each page that differs from the file, with its offset."""
        pages = ((number * _PAGE, self.read(number * _PAGE, _PAGE)) for number in sorted(self._pages))
        return [(start, data) for start, data in pages if data != self.base.read(start, _PAGE)]

    def _page(self, number: int) -> bytearray:
        return self._pages.get(number) or bytearray(self.base.read(number * _PAGE, _PAGE).ljust(_PAGE, b"\0"))

    def close(self) -> None:
        """The file below belongs to whoever opened it."""


class RangeStream(io.RawIOBase):
    """The file object that h5py takes. Going through it, HDF5 takes no lock and opens nothing by name."""

    def __init__(self, file: RangeFile) -> None:
        self._file, self._position = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._file.size)[whence]
        return self._position

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(self._position, len(buffer))
        memoryview(buffer).cast("B")[: len(data)] = data
        self._position += len(data)
        return len(data)

    def write(self, buffer: Any) -> int:
        assert isinstance(self._file, PatchedFile)
        data = bytes(buffer)
        self._file.write(self._position, data)
        self._position += len(data)
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        """Only ever grows: HDF5 ignores bytes past its end, and then a revert has no tail to restore."""
        self._file.size = max(self._file.size, size or 0)
        return self._file.size
