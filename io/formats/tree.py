"""Stores that are a tree of folders with JSON metadata, on disk or in a zip."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import jsontext, paths
from ..engine.source import Source
from ..errors import BadMetadata, explain
from ..limits import MAX_METADATA_BYTES, MAX_TREE_DEPTH
from ..record import Record
from ..storage import Storage
from ..text import byte_size
from .backend import Backend
from .dialect import Dialect, KeyedAttributes

if TYPE_CHECKING:
    from ..nodes import Node
    from ..saving.staging import Edit, Staging

HISTORY_SUFFIX = ".chunkscope"
_CLUTTER = {"__MACOSX", ".git", ".ipynb_checkpoints"}


class TreeBackend(Backend):
    def __init__(self, location: Path, storage: Storage, dialects: Sequence[Dialect], read_only: str | None) -> None:
        """The first dialect is the store's own; a node may be in one of the others."""
        self.location, self.storage, self.dialects = location, storage, dialects
        self.factory = dialects[0].factory
        self.read_only_reason = read_only

    def dialect_of(self, record: Record) -> Dialect:
        return next(dialect for dialect in self.dialects if dialect.factory is record.factory)

    def record(self, path: str) -> Record | None:
        documents: dict[str, bytes] = {}
        dialect = self.dialects[0]
        try:
            for dialect in self.dialects:
                if documents := self.read_documents(dialect, path):
                    break
            else:
                dialect = self.dialects[0]
                if self.storage.entries(path) is None:
                    return None
            if path.count("/") >= MAX_TREE_DEPTH:
                raise BadMetadata(f"it lies deeper than the limit of {MAX_TREE_DEPTH} groups")
            attributes, encoding = dialect.parse({n: jsontext.load_object(data, n) for n, data in documents.items()})
            if encoding is None and self.storage.is_loop(path):
                raise BadMetadata("it is a link to a group that contains it")
        except (BadMetadata, OSError) as error:
            return Record(path, dialect.factory, problem=explain(error), documents=documents)
        if encoding is None:
            return Record(path, dialect.factory, attributes, documents=documents)
        source = partial(self._source, path)
        return Record(path, dialect.factory, attributes, None, documents, encoding.with_attributes(attributes), source)

    def read_documents(self, dialect: Dialect, path: str) -> dict[str, bytes]:
        documents = {}
        for name in dict.fromkeys((dialect.array_file, dialect.group_file, dialect.attribute_file)):
            if name == dialect.group_file and documents:
                continue
            data = self.storage.read(paths.join(path, name), 0, MAX_METADATA_BYTES + 1)
            if data is not None:
                if len(data) > MAX_METADATA_BYTES:
                    raise BadMetadata(f"{name} is larger than the limit of {byte_size(MAX_METADATA_BYTES)}")
                documents[name] = data
        return documents

    def _source(self, path: str, encoding: KeyedAttributes) -> Source:
        return encoding.source(self.storage, path)

    def children(self, path: str) -> list[Record]:
        names = [
            entry.name
            for entry in self.storage.entries(path) or ()
            if entry.is_folder and entry.name not in _CLUTTER and not entry.name.endswith(HISTORY_SUFFIX)
        ]
        records = (self.record(paths.join(path, name)) for name in sorted(names, key=_natural_order))
        return [record for record in records if record]

    def metadata_text(self, node: "Node") -> dict[str, str]:
        documents = dict(node.record.documents)
        if node.is_edited:
            documents |= self.dialect_of(node.record).render(node.record)
        return {name: data.decode("utf-8-sig", "backslashreplace") for name, data in documents.items()}

    def prepare_save(self, edits: Sequence["Edit"], staging: "Staging") -> None:
        from .tree_saving import prepare_tree_save

        prepare_tree_save(self, edits, staging)

    def close(self) -> None:
        self.storage.close()


def _natural_order(name: str) -> list[Any]:
    """s2 before s10."""
    return [int(part) if position % 2 else part.casefold() for position, part in enumerate(re.split("([0-9]+)", name))]
