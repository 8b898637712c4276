"""Writing below one prefix of a bucket."""

import threading
from collections.abc import Iterable
from http import HTTPStatus
from pathlib import Path
from typing import Any

from ..errors import Refusal
from .clients import object_store
from .connection import Connection
from .errors import RemoteFailure
from .failures import translated
from .storage import RemoteStorage, is_plain_key
from .url import Url

_PART_BYTES = 2**23
_MOST_PARTS = 9000
_PARTS_IN_FLIGHT = 4
_LARGE_FILES_IN_FLIGHT = 4


class Bucket:
    """An object appears whole or not at all."""

    def __init__(self, url: Url) -> None:
        self.url = url
        self._store: Any = object_store(url, writing=True)
        self.storage = RemoteStorage(Connection(url), url.path)
        """For objects that no longer change."""
        self._large_files = threading.Semaphore(_LARGE_FILES_IN_FLIGHT)
        self._has_conditions = True

    def get(self, key: str) -> bytes | None:
        try:
            return translated(self.url / key, lambda: bytes(self._store.get(key).bytes()), "read back")
        except FileNotFoundError:
            return None

    def put(self, key: str, data: bytes | memoryview) -> None:
        self._put(key, data, use_multipart=False)

    def add(self, key: str, data: bytes | memoryview) -> bool:
        """Put an object unless there is one, and say whether it was put. Not every server can tell."""
        if self._has_conditions:
            try:
                return self._put(key, data, mode="create")
            except RemoteFailure as failure:
                if failure.status != HTTPStatus.NOT_IMPLEMENTED:
                    raise
                self._has_conditions = False
        return self._put(key, data, use_multipart=False)

    def add_file(self, key: str, file: Path) -> None:
        """A large one goes up in parts, and then replaces any that is there."""
        size = file.stat().st_size
        if size <= _PART_BYTES:
            self.add(key, file.read_bytes())
            return
        with self._large_files:
            self._put(key, file, chunk_size=max(_PART_BYTES, size // _MOST_PARTS), max_concurrency=_PARTS_IN_FLIGHT)

    def holds(self, key: str, file: Path) -> bool:
        with open(file, "rb") as content:
            while part := content.read(_PART_BYTES):
                if self.storage.read(key, content.tell() - len(part), len(part)) != part:
                    return False
            return self.storage.size(key) == content.tell()

    def is_object(self) -> bool:
        """Whether the prefix is itself the key of an object that holds anything."""
        return bool(RemoteStorage(self.storage.connection, "").size(self.url.path))

    def below(self, folder: str) -> RemoteStorage:
        return RemoteStorage(self.storage.connection, (self.url / folder).path)

    def keys(self, folder: str = "") -> list[str]:
        """Counted from the folder."""
        return [key for key, _ in self.storage.files(folder)]

    def delete(self, keys: Iterable[str]) -> None:
        if keys := list(keys):
            translated(self.url, lambda: self._store.delete(keys), "tidied")

    def close(self) -> None:
        self.storage.close()

    def _put(self, key: str, content: bytes | memoryview | Path, **options: Any) -> bool:
        from obstore.exceptions import AlreadyExistsError

        def request() -> bool:
            try:
                self._store.put(key, content, **options)
            except AlreadyExistsError:
                return False
            return True

        check_key(key)
        try:
            return translated(self.url / key, request, "written")
        except FileNotFoundError:
            raise RemoteFailure(f"{self.url} cannot be written: there is no such bucket. Make it first.") from None


def check_key(key: str) -> None:
    if not is_plain_key(key):
        raise Refusal(f"{key!r} cannot be a name in a bucket. Convert the other nodes with --node.")
