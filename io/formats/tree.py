"""Stores that are a tree of folders with JSON metadata, on disk, in a zip or on a server."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from .. import jsontext, paths
from ..cached import cached_property
from ..engine.pool import REQUESTS, mapped
from ..engine.source import Source
from ..errors import BadMetadata, explain, shown_path
from ..limits import MAX_METADATA_BYTES, MAX_TREE_DEPTH
from ..record import Record
from ..remote.errors import CannotList, Forbidden
from ..remote.url import Location
from ..storage import Storage
from ..text import byte_size
from .backend import Backend
from .dialect import Dialect, KeyedAttributes
from .factory import HIDDEN_FOLDERS

if TYPE_CHECKING:
    from ..nodes import Node
    from ..saving.staging import Edit, Staging
    from .unlisted import UnlistedNodes

HISTORY_SUFFIX = ".chunkscope"
_OME_XML = "METADATA.ome.xml"


@dataclass(frozen=True, eq=False)
class Folder:
    """A node's files, with any staged edits to them."""

    backend: "TreeBackend"
    storage: Storage
    """Where its chunks are read from."""
    written: Mapping[str, bytes | None] = field(default_factory=dict)
    """Metadata files that were staged as a whole. None stands for one that is taken out."""
    chunk_edits: tuple[str, ...] = ()

    def parsed(self, path: str, dialect: Dialect, documents: Mapping[str, bytes]) -> Record:
        try:
            attributes, encoding = dialect.parse({n: jsontext.load_object(data, n) for n, data in documents.items()})
        except BadMetadata as error:
            return Record(path, dialect.factory, problem=explain(error), documents=documents, folder=self)
        encoding, source = (
            (encoding.with_attributes(attributes), partial(self._source, path)) if encoding else (None, None)
        )
        return Record(path, dialect.factory, attributes, None, documents, encoding, source, folder=self)

    def documents(self, record: Record) -> dict[str, bytes]:
        """The node's metadata files as a save would write them."""
        return dict(record.documents) | ({} if record.problem else self.backend.dialect_of(record).render(record))

    def reread(self, record: Record, files: Mapping[str, bytes | None]) -> Record:
        """The node once these files are written. This never touches storage."""
        merged = {name: data for name, data in (self.documents(record) | dict(files)).items() if data is not None}
        dialects = (self.backend.dialect_of(record), *self.backend.dialects)
        dialect = next((d for d in dialects if any(name in merged for name in d.node_files)), dialects[0])
        if dialect.array_file in merged and dialect.group_file != dialect.array_file:
            merged.pop(dialect.group_file, None)
        documents = {name: merged[name] for name in dialect.node_files if name in merged}
        return replace(self, written={**self.written, **files}).parsed(record.path, dialect, documents)

    def read(self, path: str, name: str) -> bytes | None:
        """A metadata file that need not be one of the node's own, such as consolidated metadata."""
        if name in self.written:
            return self.written[name]
        return self.backend.storage.read(paths.join(path, name), 0, MAX_METADATA_BYTES)

    def _source(self, path: str, encoding: KeyedAttributes) -> Source:
        return encoding.source(self.storage, path)


class TreeBackend(Backend):
    def __init__(
        self, location: Location, storage: Storage, dialects: Sequence[Dialect], read_only: str | None
    ) -> None:
        """The first dialect is the store's own; a node may be in one of the others."""
        self.location, self.storage, self.dialects = location, storage, dialects
        self.factory = dialects[0].factory
        self.read_only_reason = read_only

    @cached_property
    def _unlisted(self) -> "UnlistedNodes":
        from .unlisted import UnlistedNodes

        return UnlistedNodes(self)

    def dialect_of(self, record: Record) -> Dialect:
        return next(dialect for dialect in self.dialects if dialect.factory is record.factory)

    def record(self, path: str) -> Record | None:
        folder, dialect = Folder(self, self.storage), self.dialects[0]
        try:
            for dialect in self.dialects:
                if documents := self.read_documents(dialect, path):
                    break
            else:
                dialect, documents = self.dialects[0], {}
                if not self._is_folder(path):
                    return None
            if path.count("/") >= MAX_TREE_DEPTH:
                raise BadMetadata(f"it lies deeper than the limit of {MAX_TREE_DEPTH} groups")
            record = folder.parsed(path, dialect, documents)
            if record.encoding is None and self.storage.is_loop(path):
                raise BadMetadata("it is a link to a group that contains it")
        except Forbidden:
            if self.storage.can_list or not self._unlisted.rules_out(path):
                raise
            return None
        except (BadMetadata, OSError) as error:
            return Record(path, dialect.factory, problem=explain(error))
        return record

    def read_documents(self, dialect: Dialect, path: str) -> dict[str, bytes]:
        documents, refusal = {}, None
        for name in dialect.node_files:
            if name == dialect.group_file and documents:
                continue
            try:
                data = self.storage.read(paths.join(path, name), 0, MAX_METADATA_BYTES + 1)
            except Forbidden as error:
                if name != dialect.array_file:
                    raise
                data, refusal = None, error  # which is no matter if this is a group
            if data is not None:
                if len(data) > MAX_METADATA_BYTES:
                    raise BadMetadata(f"{name} is larger than the limit of {byte_size(MAX_METADATA_BYTES)}")
                documents[name] = data
        if refusal and dialect.group_file not in documents:
            raise refusal
        return documents

    def _is_folder(self, path: str) -> bool:
        if not self.storage.is_remote:
            return self.storage.entries(path) is not None
        if self.storage.can_list:
            return next(self.storage.files(path), None) is not None
        return any(paths.is_within(known, path) for known in self.known_paths) or self._unlisted.is_implied(path)

    def children(self, path: str) -> list[Record]:
        names = [
            name for name in self._folders_in(path) if name not in HIDDEN_FOLDERS and not name.endswith(HISTORY_SUFFIX)
        ]
        below = [paths.join(path, name) for name in sorted(names, key=_natural_order)]
        return [record for record in mapped(self._child, below, REQUESTS if self.storage.is_remote else 1) if record]

    def _child(self, path: str) -> Record | None:
        try:
            return self.record(path)
        except Forbidden as refusal:  # it must not hide its siblings
            return Record(path, self.factory, problem=str(refusal).rstrip("."))

    def _folders_in(self, path: str) -> Iterable[str]:
        if self.storage.can_list:
            return [entry.name for entry in self.storage.entries(path) or () if entry.is_folder]
        known = paths.names_towards(path, self.known_paths)
        if not known:
            self._require_listed(path)
        return self._unlisted.members(path).names | known

    def is_listed(self, path: str) -> bool:
        """Whether anything tells what a group holds."""
        return self.storage.can_list or self._unlisted.members(path).is_known

    def _require_listed(self, path: str) -> None:
        if not self.is_listed(path):
            raise CannotList(
                f"The server does not list what is in {shown_path(path)} of {self.location.name}, and no consolidated "
                "or OME metadata names it. Open an array by its own URL, or the store by its bucket's."
            )

    def listing_caveat(self, groups: Iterable[str]) -> str | None:
        if self.storage.can_list:
            return None
        for path in groups:
            self._require_listed(path)
        return "The server does not list its files, so only the nodes that its metadata or index pages name are copied."

    def files_in(self, path: str) -> list[str]:
        """The names of the files in a node's folder. Where they are not listed, only OME-XML is looked for."""
        if self.storage.can_list:
            return [entry.name for entry in self.storage.entries(path) or () if not entry.is_folder]
        return [_OME_XML] if paths.name(path) == "OME" and self.storage.size(paths.join(path, _OME_XML)) else []

    def metadata_text(self, node: "Node") -> dict[str, str]:
        record = node.record
        documents = record.folder.documents(record) if node.is_edited and record.folder else record.documents
        return {name: data.decode("utf-8-sig", "backslashreplace") for name, data in documents.items()}

    def prepare_save(self, edits: Sequence["Edit"], staging: "Staging") -> None:
        from .tree_saving import prepare_tree_save

        prepare_tree_save(self, edits, staging)

    def close(self) -> None:
        self.storage.close()


def _natural_order(name: str) -> list[Any]:
    """s2 before s10."""
    return [int(part) if position % 2 else part.casefold() for position, part in enumerate(re.split("([0-9]+)", name))]
