"""Work as bytes for a worker.

Staged changes travel by value, as the readers and functions that they have come to. Whatever holds an open file or
credentials travels as its location, and the worker opens that itself.
"""

import functools
import io
import pickle
import threading
from collections.abc import Callable
from dataclasses import replace
from types import MethodType
from typing import Any

import cloudpickle

from ..engine.once import Once
from ..engine.reader import Reader
from ..engine.source import Source
from ..errors import ChunkscopeError
from ..formats.tree import TreeBackend
from ..nodes import Array
from ..remote.bucket import Bucket
from ..remote.connection import Connection
from ..remote.url import Location
from ..storage import DirectoryStorage
from ..store import Store, open_store

Opener = Callable[[Callable[[Any], Any], Location], Any]
"""From a function and a location to what the function opens there, which is kept for the rest of the job."""
Recipe = tuple[Callable[..., Any], tuple[Any, ...]]

_LOCK, _REENTRANT_LOCK = type(threading.Lock()), type(threading.RLock())
_CACHED = type(functools.cache(len))
_CREDENTIAL_HOLDERS = ("obstore", "botocore")
_THE_READER = "reader"


def packed(value: Any, without: Reader | None = None) -> bytes:
    """`without` is a reader that the worker is sent separately."""
    return _packed(value, {id(without): _THE_READER} if without else {})


def packed_reader(reader: Reader, store: Store | None) -> bytes:
    """`store` is the one that it reads, if any."""
    references: dict[int, Recipe | str] = {}
    if store and isinstance(store.backend, TreeBackend):
        if not isinstance(store.backend.storage, DirectoryStorage):
            references[id(store.backend.storage)] = _storage, (store.location,)
    elif store and (array := store.array(reader.path)).stored is reader:
        references[id(reader.source)] = _source, (store.location, array.path, array.stored_encoding)
    return _packed(reader, references)


def _packed(value: Any, references: dict[int, Recipe | str]) -> bytes:
    file = io.BytesIO()
    _Packer(file, references).dump(value)
    return file.getvalue()


def unpacked(data: bytes, opener: Opener | None = None, reader: Reader | None = None) -> Any:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, pid: Any) -> Any:
            return reader if pid == _THE_READER else pid[0](opener, *pid[1])

    return Unpacker(io.BytesIO(data)).load()


class _Packer(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, references: dict[int, Recipe | str]) -> None:
        super().__init__(file)
        self._references = references

    def persistent_id(self, obj: Any) -> Recipe | str | None:
        if type(obj) in (Bucket, Connection):
            return _reopened, (type(obj), obj.url)
        return self._references.get(id(obj))

    def reducer_override(self, obj: Any) -> Any:
        kind = type(obj)
        if kind in (_LOCK, _REENTRANT_LOCK):
            return _new_lock, (kind is _REENTRANT_LOCK,)
        if kind is _CACHED and isinstance(obj.__wrapped__, MethodType):
            return _cached, (obj.__wrapped__, obj.cache_parameters()["maxsize"])
        if kind is Array:  # a staged repair may consult its array's description, which needs no store
            return Array, (None, replace(obj.record, open_source=None, folder=None)), {"meaning": obj.meaning}
        if kind is Once:  # without what it holds
            return Once, (obj._load, obj._capacity, obj._weight)
        if isinstance(obj, ChunkscopeError):  # their constructors take other things than they keep
            return BaseException.__new__, (kind,), {**vars(obj), "args": obj.args}
        if kind.__module__.startswith(_CREDENTIAL_HOLDERS):
            raise pickle.PicklingError(f"a {kind.__name__} holds credentials, and never leaves this process")
        return super().reducer_override(obj)


def _reopened(opener: Opener, function: Callable[[Any], Any], location: Location) -> Any:
    return opener(function, location)


def _storage(opener: Opener, location: Location) -> Any:
    return opener(open_store, location).backend.storage


def _source(opener: Opener, location: Location, path: str, encoding: Any) -> Source:
    store = opener(open_store, location)
    return store.source_for(store.stored_record(path), encoding)


def _new_lock(is_reentrant: bool) -> Any:
    return threading.RLock() if is_reentrant else threading.Lock()


def _cached(method: Callable[..., Any], size: int) -> Any:
    return functools.lru_cache(size)(method)
