import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from . import paths
from .engine.source import Source
from .errors import BadMetadata, NodeNotFound, NotAStore, Refusal, explain, shown_path
from .formats.backend import Backend
from .formats.detect import find_store, open_backend, parse_location
from .formats.factory import ArrayAttributes
from .nodes import Array, BrokenNode, Group, Node
from .record import Record
from .remote.url import Access, Location, Url
from .saving.history import History, interrupted_store

if TYPE_CHECKING:
    from .changes import Change


class _Shared:
    """What has been read of a store. Every preview of it shares this, so each edit lies over the same facts."""

    def __init__(self) -> None:
        self.records: dict[str, Record] = {}
        self.children: dict[str, list[str]] = {}
        self.sources: dict[tuple[str, ArrayAttributes], Source] = {}


class Store:
    """An open store, with any staged changes laid over it. Reading is safe from any thread and never writes."""

    def __init__(self, backend: Backend, changes: Sequence["Change"] = (), shared: _Shared | None = None) -> None:
        self.backend = backend
        self.changes = tuple(changes)
        self.opened_at = ""
        """The node that the path given to `open_store` led to."""
        self._shared = shared or _Shared()
        self._nodes: dict[str, Node] = {}
        self._changes_at: dict[str, list[Change]] = {}
        for change in self.changes:
            self._changes_at.setdefault(change.path, []).append(change)

    @property
    def location(self) -> Location:
        return self.backend.location

    @property
    def format(self) -> str:
        """One of zarr2, zarr3, n5, netcdf4 and netcdf3."""
        return self.backend.factory.name

    @property
    def root(self) -> Node:
        return self[""]

    @property
    def history(self) -> History:
        return History(_saved_in_place(self.location))

    def __getitem__(self, path: str) -> Any:
        path = paths.normalise(path)
        if path not in self._nodes:
            self._nodes.setdefault(path, self._node(self.stored_record(path)))
        return self._nodes[path]

    def __contains__(self, path: str) -> bool:
        try:
            self.stored_record(paths.normalise(path))
        except NodeNotFound:
            return False
        return True

    def get(self, path: str) -> Node | None:
        """For names that conventions merely suggest. A server is not asked for one that its group's members lack."""
        members = self._shared.children.get(paths.parent(path := paths.normalise(path)))
        if isinstance(self.location, Url) and path and members is not None and path not in members:
            return None
        try:
            return self[path]
        except NodeNotFound:
            return None

    def array(self, path: str) -> Array:
        node = self[path]
        if node.problem and not isinstance(node, Array):
            raise BadMetadata(f"{shown_path(node.path)} cannot be read: {node.problem}. Mend its metadata.")
        if not isinstance(node, Array):
            raise Refusal(f"{shown_path(node.path)} is a group. Name one of the arrays in it.")
        return node

    def walk(self, top: str = "") -> Iterator[Node]:
        """Every group and array, parents first."""
        pending = [self[top]]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(node.children())

    def children_of(self, path: str) -> list[Node]:
        shared = self._shared
        if path not in shared.children:
            try:
                records = self.backend.children(path)
            except OSError as error:
                raise BadMetadata(f"{shown_path(path)} cannot be listed ({explain(error)}).") from error
            shared.children[path] = [shared.records.setdefault(record.path, record).path for record in records]
        for child in shared.children[path]:
            if child not in self._nodes:
                self._nodes.setdefault(child, self._node(shared.records[child]))
        return [self._nodes[child] for child in shared.children[path]]

    def stored_record(self, path: str) -> Record:
        """A node as it was when first read, with no staged change."""
        if path not in self._shared.records:
            above = self.stored_record(paths.parent(path)) if path else None
            record = None if above and above.encoding else self.backend.record(path)
            if record is None:
                raise NodeNotFound(
                    f"{self.location.name} has no node {shown_path(path)}. `chunkscope info` lists them."
                )
            self._shared.records.setdefault(path, record)
        return self._shared.records[path]

    def source_for(self, record: Record, encoding: ArrayAttributes) -> Source:
        key = (record.path, encoding)
        if key not in self._shared.sources:
            assert record.open_source
            self._shared.sources.setdefault(key, record.open_source(encoding))
        return self._shared.sources[key]

    def with_changes(self, changes: Sequence["Change"]) -> "Store":
        """A preview: this store as it would be with these changes in place of those staged so far."""
        preview = Store(self.backend, changes, self._shared)
        preview.opened_at = self.opened_at
        for path in preview.edited_paths:
            _ = preview[path]  # so that a change is refused now, not when someone looks
        return preview

    def with_more(self, changes: Sequence["Change"]) -> "Store":
        """A preview with these changes on top of those staged so far."""
        preview = Store(self.backend, (*self.changes, *changes), self._shared)
        preview.opened_at = self.opened_at
        for change in changes:
            _ = preview[change.path]
        return preview

    def changes_at(self, path: str) -> Sequence["Change"]:
        return self._changes_at.get(path, ())

    @property
    def edited_paths(self) -> list[str]:
        return list(self._changes_at)

    def _node(self, record: Record) -> Node:
        changes = self.changes_at(record.path)
        for change in changes:
            record = change.applied(record)
        kind = BrokenNode if record.problem else Array if record.encoding else Group
        return kind(self, record, bool(changes))

    def close(self) -> None:
        self.backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Store {str(self.location)!r}, {self.backend.factory.title}>"


def open_store(location: str | os.PathLike[str] | Url, access: Access | None = None) -> Store:
    """Open the store at a path or URL, or the store that it lies inside. `access` is for a URL."""
    path = parse_location(location, access)
    if isinstance(path, Url):
        return _open_url(path)
    try:
        found = find_store(path)
        store = Store(open_backend(found))
    except (NotAStore, OSError) as error:
        if torn := interrupted_store(path):
            raise NotAStore(f"A save to {torn} was interrupted. `chunkscope revert` makes the store whole.") from error
        if isinstance(error, OSError):
            raise NotAStore(f"{path} cannot be opened ({explain(error)}).") from error
        raise
    store.opened_at = next(node for node in (found.node, *paths.ancestors(found.node)) if node in store)
    if found.node != store.opened_at and not path.exists():
        store.close()
        raise NodeNotFound(f"{found.root.name} has no node {shown_path(found.node)}. `chunkscope info` lists them.")
    return store


def _open_url(url: Url) -> Store:
    from .formats.detect_remote import open_remote

    backend, asked = open_remote(url)
    store = Store(backend)
    try:
        store.opened_at = next(node for node in (asked, *paths.ancestors(asked)) if node in store)
    except BaseException:
        store.close()
        raise
    return store


def store_root(location: str | os.PathLike[str] | Url) -> Path:
    """The file or folder that a path's history belongs to, even while an interrupted save hides its format."""
    path = _saved_in_place(parse_location(location))
    return interrupted_store(path) or find_store(path).root


def _saved_in_place(location: Location) -> Path:
    if isinstance(location, Url):
        raise Refusal(f"{location} is remote and read-only, so it has no saves. Its edits are saved as a copy.")
    return location
