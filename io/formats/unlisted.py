"""A group's members where the server does not list them: what metadata names, and what conventions suggest."""

import html
import itertools
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote

from .. import jsontext, paths
from ..conventions.ome import multiscales_in, objects
from ..engine.once import Once
from ..engine.pool import REQUESTS, mapped
from ..errors import BadMetadata
from ..limits import MAX_METADATA_BYTES, MAX_TREE_DEPTH
from ..remote.errors import Forbidden, RemoteFailure
from ..remote.storage import is_plain_key

if TYPE_CHECKING:
    from .tree import TreeBackend

_BESIDE_AN_IMAGE = ("labels", "tables")
_N5_SERIES = ("s{}", "c{}", "setup{}", "timepoint{}")
_LONGEST_SERIES = 10_000
_GROUPS_KEPT = 4096
_INDEX_TITLE = re.compile(r"<title>\s*(Index of|Directory listing)", re.I)


class Members(NamedTuple):
    names: frozenset[str]
    is_known: bool
    """False if nothing tells what the group holds."""


class _Named(NamedTuple):
    below: frozenset[str]
    """Paths of nodes, relative to the group."""
    is_whole: bool
    attributes: Mapping[str, Any]


class UnlistedNodes:
    def __init__(self, backend: "TreeBackend") -> None:
        self._backend = backend
        self._named = Once(self._read_names, _GROUPS_KEPT)
        self.members = Once(self._find_members, _GROUPS_KEPT)

    def is_implied(self, path: str) -> bool:
        """Whether a folder with no metadata is a group all the same."""
        return not path or bool(self._named_in(path, paths.ancestors(path))) or self.members(path).is_known

    def rules_out(self, path: str) -> bool:
        """Whether consolidated metadata says that there is no such node."""
        above = tuple(paths.ancestors(path))
        is_whole = any(self._named(group).is_whole for group in above)
        return is_whole and paths.name(path) not in self._named_in(paths.parent(path), above)

    def _named_in(self, path: str, groups: Iterator[str] | tuple[str, ...]) -> set[str]:
        named = (paths.join(group, below) for group in groups for below in self._named(group).below)
        return paths.names_towards(path, named)

    def _find_members(self, path: str) -> Members:
        line = (path, *paths.ancestors(path))
        names = self._named_in(path, line)
        if any(self._named(group).is_whole for group in line):
            return Members(frozenset(names), bool(names) or self._is_node(path))
        attributes = self._named(path).attributes
        usual = _BESIDE_AN_IMAGE if multiscales_in(attributes) else ()
        asks = [partial(self._indexed, path), *(partial(self._is_node, paths.join(path, name)) for name in usual)]
        indexed, *found = mapped(lambda ask: ask(), asks, REQUESTS)
        if isinstance(indexed, set):
            return Members(frozenset(names | indexed), True)
        names.update(itertools.compress(usual, found))
        if "bioformats2raw.layout" in attributes:
            names.update(self._series(path, "{}"), ["OME"] * self._is_node(paths.join(path, "OME")))
        if self._backend.factory.name == "n5":
            names.update(*mapped(partial(self._series, path), _N5_SERIES, REQUESTS))
        return Members(frozenset(names), bool(names) or (paths.name(path) == "OME" and self._is_node(path)))

    def _read_names(self, group: str) -> _Named:
        backend, dialect = self._backend, self._backend.dialects[0]
        own = self._document(paths.join(group, dialect.attribute_file))
        attributes = _object(own.get("attributes")) if backend.factory.name == "zarr3" else own
        attributes = {**attributes, **_object(attributes.get("ome"))}
        if backend.factory.name == "zarr2":
            listing = self._document(paths.join(group, ".zmetadata")).get("metadata")
            named = [paths.parent(key) for key in _object(listing) if paths.name(key) in dialect.node_files]
        else:
            listing = _object(own.get("consolidated_metadata")).get("metadata")
            named = list(_consolidated_paths(listing))
        cleaned = (str(path).strip("/").removeprefix("./") for path in (*named, *_ome_paths(attributes)))
        return _Named(frozenset(filter(is_plain_key, cleaned)), isinstance(listing, dict), attributes)

    def _document(self, key: str) -> dict[str, Any]:
        """A node's own record tells of a document that is damaged or refused."""
        with suppress(BadMetadata, Forbidden):
            return jsontext.load_object(self._backend.storage.read(key, 0, MAX_METADATA_BYTES) or b"{}", key)
        return {}

    def _is_node(self, path: str) -> bool:
        """In zarr v2, all that is guessed at is a group."""
        with suppress(Forbidden):
            return self._backend.storage.size(paths.join(path, self._backend.dialects[0].group_file)) is not None
        return False

    def _series(self, path: str, pattern: str) -> list[str]:
        names = map(pattern.format, range(_LONGEST_SERIES))
        return list(itertools.takewhile(lambda name: self._is_node(paths.join(path, name)), names))

    def _indexed(self, path: str) -> set[str] | None:
        """The folders on the index page that Apache, nginx and Python's own server make."""
        try:
            page = (self._backend.storage.read(path, 0, MAX_METADATA_BYTES) or b"").decode(errors="replace")
        except RemoteFailure as failure:
            if failure.is_passing:
                raise
            return None
        names = (unquote(html.unescape(link)) for link in re.findall(r'href="(?:\./)?([^"/?#]+)/"', page, re.I))
        return {name for name in names if is_plain_key(name) and "/" not in name} if _INDEX_TITLE.search(page) else None


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _consolidated_paths(listing: Any, depth: int = 0) -> Iterator[str]:
    """zarr v3 writers list descendants either flat or nested."""
    for path, entry in _object(listing).items() if depth < MAX_TREE_DEPTH else ():
        yield path
        nested = _object(_object(entry).get("consolidated_metadata")).get("metadata")
        yield from (f"{path}/{below}" for below in _consolidated_paths(nested, depth + 1))


def _ome_paths(attributes: Mapping[str, Any]) -> Iterator[Any]:
    lists = [image.get("datasets") for image in multiscales_in(attributes)]
    lists += [_object(attributes.get("plate")).get("wells"), _object(attributes.get("well")).get("images")]
    yield from (entry["path"] for entries in lists for entry in objects(entries) if "path" in entry)
    for key in _BESIDE_AN_IMAGE:
        if isinstance(names := attributes.get(key), list):
            yield from (name for name in names if isinstance(name, str))
