"""Finding the store that a URL belongs to, with few requests."""

from .. import paths
from ..engine.pool import REQUESTS, mapped
from ..errors import NodeNotFound, NotAStore, shown_path
from ..remote.connection import Connection
from ..remote.errors import Forbidden, RemoteFailure
from ..remote.files import RemoteFile, RemoteZip
from ..remote.storage import RemoteStorage
from ..remote.url import Url
from .backend import Backend
from .detect import (
    DIALECTS,
    FAMILIES,
    N5,
    STORE_SUFFIXES,
    dialect_below,
    file_backend,
    file_kind,
    is_n5_root,
    zip_backend,
)
from .dialect import Dialect
from .tree import TreeBackend

_READ_ONLY = "a remote store is read-only; save the changes as a copy (--output, or File > Save a Copy)"
_MARKERS = {name: dialect for dialect in DIALECTS for name in (dialect.array_file, dialect.group_file)}


def open_remote(url: Url) -> tuple[Backend, str]:
    """The store, and the node in it that the URL leads to."""
    connection = Connection(url)
    try:
        backend, path = _Search(connection, url).found()
        backend.read_only_reason = backend.read_only_reason or _READ_ONLY
        return backend, path
    except BaseException:
        connection.close()
        raise


class _Search:
    def __init__(self, connection: Connection, url: Url) -> None:
        self._connection, self._url = connection, url
        self._line = [url.path, *paths.ancestors(url.path)]
        # Nothing above a name like x.zarr is asked for.
        self._top = next((path for path in reversed(self._line) if path.endswith(STORE_SUFFIXES)), None)
        if self._top:
            del self._line[self._line.index(self._top) + 1 :]
        self._refusal: RemoteFailure | None = None
        self._file_failure: RemoteFailure | None = None
        self._is_file = False
        self._is_marked = False
        self._n5_roots: set[str] = set()

    def found(self) -> tuple[Backend, str]:
        url = self._url
        for at, path in enumerate(self._line):
            self._file_failure = None
            is_folder_likely = path.endswith(STORE_SUFFIXES)
            backend = None if is_folder_likely else self._file_store(path)
            if backend is None and (dialect := self._dialect(path)):
                self._is_marked = at == 0
                return self._tree(*self._root_above(at, dialect))
            backend = backend or (self._file_store(path) if is_folder_likely else None)
            if self._file_failure:
                self._note(path, self._file_failure)
            if backend:
                node = paths.relative(url.path, path)
                if backend.record(node) is None and not (
                    isinstance(backend, TreeBackend) and backend.storage.size(node)
                ):
                    backend.close()
                    raise self._no_node(path)
                return backend, node
        root = self._top or url.path
        storage = RemoteStorage(self._connection, root)
        if not self._is_file or self._top:
            if storage.can_list and (dialect := dialect_below(storage, storage.url)):
                return self._tree(root, dialect)
            if not storage.can_list and root.endswith(".n5") and TreeBackend(url, storage, (N5,), None).is_listed(""):
                return self._tree(root, N5)
        raise self._refusal or NotAStore(
            f"{url} is not an N5, zarr or netCDF store, nor inside one. Check the URL. It names a netCDF or HDF5 file, "
            "a zip, or a folder with zarr.json, .zgroup, .zarray or attributes.json."
        )

    def _file_store(self, path: str) -> Backend | None:
        if not path:
            return None
        try:
            file = RemoteFile(self._connection, path)
        except FileNotFoundError:
            return None
        except RemoteFailure as failure:
            if failure.is_passing and failure.status is None:
                raise
            self._file_failure = failure  # some servers fail on any folder, which is no matter if it is a store
            return None
        kind = file_kind(file)
        if kind == "zip":
            return zip_backend(file.url, RemoteZip(file), _READ_ONLY)
        if path == self._url.path:
            self._is_file = not _is_page(file.read(0, 64))
        return file_backend(file.url, file, kind) if kind else None

    def _dialect(self, folder: str) -> Dialect | None:
        def probe(name: str) -> bytes | RemoteFailure | None:
            try:
                return self._connection.document(paths.join(folder, name))
            except RemoteFailure as failure:
                return failure

        # .zattrs marks nothing, but would be asked for next.
        for name, answer in zip(_MARKERS, mapped(probe, [*_MARKERS, ".zattrs"], REQUESTS), strict=False):
            if isinstance(answer, RemoteFailure):
                self._note(folder, answer)
            elif answer is not None and _is_page(answer):
                self._note(folder, RemoteFailure(f"{self._url} leads to a web page, perhaps a login. Check the URL."))
            elif answer is not None:
                if _MARKERS[name] is N5 and is_n5_root(answer):
                    self._n5_roots.add(folder)
                return _MARKERS[name]
        return None

    def _note(self, path: str, failure: RemoteFailure) -> None:
        """Servers refuse folders and absent keys in many ways, which matters only if nothing else is found."""
        if failure.is_passing:
            raise failure
        is_absence = isinstance(failure, Forbidden) and self._url.access.forbidden_is_missing
        if path == self._url.path and not is_absence:
            self._refusal = self._refusal or failure

    def _root_above(self, at: int, dialect: Dialect) -> tuple[str, Dialect]:
        root = self._line[at]
        for above in self._line[at + 1 :]:
            if root in self._n5_roots:
                break
            other = self._dialect(above)
            if other and other in FAMILIES[dialect]:
                root, dialect = above, other
            elif other or not self._top:
                break
            elif above == self._top and not root.endswith(STORE_SUFFIXES):
                root = above
        return root, dialect

    def _tree(self, root: str, dialect: Dialect) -> tuple[Backend, str]:
        storage, asked = RemoteStorage(self._connection, root), paths.relative(self._url.path, root)
        backend = TreeBackend(storage.url, storage, FAMILIES[dialect], _READ_ONLY)
        is_node = not asked or self._is_marked or (not self._is_file and backend.record(asked))
        if not (is_node or self._is_file):
            raise self._no_node(root)
        if (known := asked if is_node else paths.parent(asked)) and not storage.can_list:
            backend.known_paths = frozenset([known])
        return backend, asked

    def _no_node(self, root: str) -> NodeNotFound:
        node = shown_path(paths.relative(self._url.path, root))
        return NodeNotFound(f"{self._url.at(root).name} has no node {node}. `chunkscope info` lists them.")


def _is_page(data: bytes) -> bool:
    return data.lstrip()[:5].lower() in (b"<!doc", b"<html")
