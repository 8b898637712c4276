"""Telling whether another program has written to a remote store."""

from collections.abc import Iterable

import xxhash

from ..formats.backend import Backend
from ..formats.netcdf import FileBackend
from ..formats.tree import TreeBackend
from .files import RemoteFile, RemoteZip
from .storage import RemoteStorage


def remote_state(backend: Backend, arrays: Iterable[str]) -> list[object]:
    """Differs once the arrays' chunks do. Where that cannot be told, it differs each time the store is opened."""
    storage = backend.storage if isinstance(backend, TreeBackend) else None
    if isinstance(storage, RemoteStorage):
        if not storage.can_list:
            return [storage.connection.identity]
        listings = (storage.connection.files((storage.url / path).path) for path in arrays)
        return [_digest((file["path"], file["size"], file["e_tag"]) for file in files) for files in listings]
    file = (
        storage.file if isinstance(storage, RemoteZip) else backend.file if isinstance(backend, FileBackend) else None
    )
    assert isinstance(file, RemoteFile)
    size, tag = file.connection.version(file.url.path)
    return [size, tag or file.connection.identity]


def _digest(files: Iterable[object]) -> str:
    digest = xxhash.xxh3_128()
    for file in files:
        digest.update(ascii(file).encode())
    return digest.hexdigest()
