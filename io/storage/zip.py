import struct
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from .. import paths
from ..errors import NotAStore
from ..limits import MAX_RANK, MAX_TREE_DEPTH, inflation_limit
from ..text import byte_size
from .base import Entry, Storage
from .local import OpenFile
from .ranges import RangeFile, RangeStream

_LOCAL_HEADER = struct.Struct("<26xHH")
_DEEPEST_ENTRY = 2 * (MAX_TREE_DEPTH + MAX_RANK)


class ZipStorage(Storage):
    """A zip archive. One that holds a single folder and nothing else opens at that folder."""

    def __init__(self, path: Any, file: RangeFile | None = None) -> None:
        """Given a `file`, the path only names it in messages."""
        try:
            self._archive = _open_archive(RangeStream(file) if file else path)
        except (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError) as error:
            raise NotAStore(f"{path} is a damaged zip ({error}). Fetch or make it again.") from error
        self._file = file or OpenFile(path)
        members = {}
        for info in self._archive.infolist():
            *folders, last = info.filename.replace("\\", "/").split("/")
            names = (*(name for name in folders if name not in ("", ".")), last)
            if len(names) > _DEEPEST_ENTRY:
                self.close()
                raise NotAStore(f"{path} has folders nested deeper than the limit of {MAX_TREE_DEPTH} groups.")
            if all(map(paths.is_file_name, names)) and not paths.is_clutter("/".join(names)):
                members[names] = info
        while len({names[0] for names in members}) == 1 and all(len(names) > 1 for names in members):
            members = {names[1:]: info for names, info in members.items()}
        self._members = {"/".join(names): info for names, info in members.items()}
        self._folders: dict[str, set[Entry]] = defaultdict(set)
        for names in members:
            for depth, name in enumerate(names):
                self._folders["/".join(names[:depth])].add(Entry(name, depth < len(names) - 1))

    def read(self, key: str, start: int = 0, length: int | None = None) -> bytes | None:
        info = self._members.get(key)
        if info is None:
            return None
        available = max(0, info.file_size - start)
        length = available if length is None else min(length, available)
        is_plain = not info.flag_bits & 1  # not encrypted
        is_whole = is_plain and info.compress_type in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
        if (info.file_size if is_whole else length) > (limit := inflation_limit(info.compress_size)):
            raise OSError(f"the zip entry inflates past the limit of {byte_size(limit)}; unpack the zip to read it")
        try:
            if is_plain and length < info.file_size and info.compress_type == zipfile.ZIP_STORED:
                return self._stored(info, start, length)
            if is_whole:
                return self._inflated(info)[start : start + length]
            with self._archive.open(info) as member:
                member.seek(start)
                return member.read(length)
        except (zipfile.BadZipFile, zlib.error, struct.error, EOFError, RuntimeError, ValueError) as error:
            raise OSError(f"the zip entry cannot be read: {error}") from error

    def _stored(self, info: zipfile.ZipInfo, start: int, length: int) -> bytes:
        name_and_extra = _LOCAL_HEADER.unpack(self._file.read(info.header_offset, _LOCAL_HEADER.size))
        return self._file.read(info.header_offset + _LOCAL_HEADER.size + sum(name_and_extra) + start, length)

    def _inflated(self, info: zipfile.ZipInfo) -> bytes:
        """zipfile puts no bound on what bzip2 and LZMA entries inflate to, whatever size they declare."""
        import lzma

        from ..codecs.compressors import Bzip2, Lzma

        data, stage = self._stored(info, 0, info.compress_size), Bzip2({})
        if info.compress_type == zipfile.ZIP_LZMA:
            size = b"\xff" * 8 if info.flag_bits & 2 else info.file_size.to_bytes(8, "little")
            data, stage = data[4:9] + size + data[9:], Lzma({}, lzma.FORMAT_ALONE)
        try:
            result = bytes(stage.decode(data, info.file_size))
        except lzma.LZMAError as error:
            raise ValueError(error) from error
        if zlib.crc32(result) != info.CRC:
            raise ValueError("it does not match its checksum")
        return result

    def size(self, key: str) -> int | None:
        info = self._members.get(key)
        return None if info is None else info.file_size

    def entries(self, folder: str) -> list[Entry] | None:
        return list(self._folders[folder]) if folder in self._folders else None

    def files(self, folder: str) -> Iterator[tuple[str, int]]:
        for name, is_folder in self.entries(folder) or ():
            key = paths.join(folder, name)
            if is_folder:
                yield from ((f"{name}/{below}", size) for below, size in self.files(key))
            else:
                yield name, self._members[key].file_size

    def close(self) -> None:
        self._archive.close()
        self._file.close()


def _open_archive(file: Any) -> zipfile.ZipFile:
    try:  # macOS and Info-ZIP write UTF-8 names without the flag that says so
        return zipfile.ZipFile(file, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        return zipfile.ZipFile(file)
