import re
from collections.abc import Iterator
from http import HTTPStatus

from .. import paths
from ..storage import Entry, Storage
from .connection import Connection
from .errors import CannotList, Forbidden, RemoteFailure

_REFUSALS = (
    HTTPStatus.UNAUTHORIZED,
    HTTPStatus.FORBIDDEN,
    HTTPStatus.NOT_FOUND,
    HTTPStatus.METHOD_NOT_ALLOWED,
    HTTPStatus.NOT_IMPLEMENTED,
)


def is_plain_key(key: str) -> bool:
    """Whether a key stays below its prefix on any server, even one that takes a backslash for a slash."""
    return not re.search("[\\0-\\x1f\\x7f\\ud800-\\udfff]", key) and all(
        name not in ("", ".", "..") for name in re.split(r"[/\\]", key)
    )


class RemoteStorage(Storage):
    """The keys below one prefix. No name leads a request outside it."""

    is_remote = True

    def __init__(self, connection: Connection, prefix: str) -> None:
        self.connection, self.url = connection, connection.url.at(prefix)
        self._can_list = False if self.url.is_web else None

    @property
    def can_list(self) -> bool:
        if self._can_list is None:
            try:
                next(self.files(""), None)
            except CannotList:
                self._can_list = False
        return bool(self._can_list)

    def read(self, key: str, start: int = 0, length: int | None = None) -> bytes | None:
        if length == 0:
            return None if self.size(key) is None else b""
        found = self._get(key, start, length)
        return found and found[0]

    def read_end(self, key: str, length: int, at_start: bool) -> tuple[bytes, int] | None:
        return self._get(key, 0 if at_start else -length, length)

    def size(self, key: str) -> int | None:
        found = self._get(key, 0, 1)
        return found and found[1]

    def entries(self, folder: str) -> list[Entry] | None:
        top = self._listable(folder)
        try:
            folders, files = self.connection.entries(top)
        except (RemoteFailure, FileNotFoundError) as error:
            raise self._listing_failure(folder, error) from None
        self._can_list = True
        entries = [Entry(paths.relative(key, top), key in folders) for key in dict.fromkeys([*folders, *files])]
        return [entry for entry in entries if is_plain_key(entry.name)] if entries else None

    def files(self, folder: str) -> Iterator[tuple[str, int]]:
        top = self._listable(folder)
        empty = None
        try:
            for file in self.connection.files(top):
                self._can_list = True
                key = paths.relative(file["path"], top)
                # Consoles mark a folder with an empty file, which is listed just ahead of what is in the folder.
                if empty and not paths.is_within(key, empty):
                    yield empty, 0
                empty = None if file["size"] else key
                if file["size"] and key:
                    yield key, file["size"]
        except (RemoteFailure, FileNotFoundError) as error:
            raise self._listing_failure(folder, error) from None
        self._can_list = True
        if empty:
            yield empty, 0

    def close(self) -> None:
        self.connection.close()

    def _get(self, key: str, start: int, length: int | None) -> tuple[bytes, int] | None:
        try:
            return self.connection.get(self._key(key), start, length)
        except FileNotFoundError:
            return None
        except Forbidden:
            if self.url.access.forbidden_is_missing:
                return None
            raise

    def _key(self, key: str) -> str:
        if key and not is_plain_key(key):
            raise RemoteFailure(f"The name {key!r} could lead outside {self.url}, and is not followed.")
        return paths.join(self.url.path, key)

    def _listable(self, folder: str) -> str:
        if self._can_list is False:
            raise self._cannot_list(folder)
        return self._key(folder)

    def _listing_failure(self, folder: str, error: Exception) -> Exception:
        is_refusal = not isinstance(error, RemoteFailure) or error.status in _REFUSALS
        return self._cannot_list(folder) if is_refusal and not self._can_list else error

    def _cannot_list(self, folder: str) -> CannotList:
        return CannotList(f"The server does not list the files in {self.url / folder}; they can only be read by name.")
