import struct
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from .. import paths
from ..errors import NotAStore
from .base import Entry, Storage
from .local import OpenFile

_LOCAL_HEADER = struct.Struct("<26xHH")
_CLUTTER = {"__MACOSX", ".DS_Store"}


class ZipStorage(Storage):
    """A zip archive. One that holds a single folder and nothing else opens at that folder."""

    def __init__(self, path: Path) -> None:
        try:
            self._archive = zipfile.ZipFile(path)
        except zipfile.BadZipFile as error:
            raise NotAStore(f"{path} is a damaged zip ({error}). Fetch or make it again.") from error
        self._file = OpenFile(path)
        named = [(info.filename.replace("\\", "/").split("/"), info) for info in self._archive.infolist()]
        members = {
            tuple(name for name in names if name not in ("", ".")): info
            for names, info in named
            if names[-1] not in ("", ".") and ".." not in names and _CLUTTER.isdisjoint(names)
        }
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
        try:
            if length < info.file_size and info.compress_type == zipfile.ZIP_STORED and not info.flag_bits & 1:
                name_and_extra = _LOCAL_HEADER.unpack(self._file.read(info.header_offset, _LOCAL_HEADER.size))
                return self._file.read(info.header_offset + _LOCAL_HEADER.size + sum(name_and_extra) + start, length)
            with self._archive.open(info) as member:
                member.seek(start)
                return member.read(length)
        except (zipfile.BadZipFile, zlib.error, struct.error, EOFError, RuntimeError) as error:
            raise OSError(f"the zip entry cannot be read: {error}") from error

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
