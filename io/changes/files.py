"""Changes to the very files of a zarr or N5 node. Unlike all others, they also apply to a node that is broken."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar

from .. import jsontext
from ..errors import BadMetadata, Refusal
from ..record import Record
from ..storage.staged import Moved, Rewriter, Rewritten
from .base import Change

if TYPE_CHECKING:
    from ..formats.tree import Folder

REMOVE: Any = object()
"""In place of a value: take the key out."""


@dataclass(frozen=True, eq=False)
class FileChange(Change):
    title: str
    mends: ClassVar[bool] = True

    @property
    def summary(self) -> str:
        return self.title

    def _folder(self, record: Record) -> "Folder":
        if record.folder is None:
            raise Refusal("only zarr and N5 keep their metadata and chunks in files of their own")
        if record.reencoding:
            raise Refusal("a re-encode is staged; undo or save it first")
        return record.folder


@dataclass(frozen=True, eq=False)
class WriteDocuments(FileChange):
    """Whole metadata files by name. None moves a file out of the store, into the save's history."""

    documents: Mapping[str, bytes | None]

    def _apply(self, record: Record) -> Record:
        return self._folder(record).reread(record, self.documents)


@dataclass(frozen=True, eq=False)
class EditDocument(FileChange):
    """Top-level keys of one metadata file. All else in it stays as it is."""

    file: str
    updates: Mapping[str, Any]

    def _apply(self, record: Record) -> Record:
        folder = self._folder(record)
        data = folder.documents(record).get(self.file)
        if data is None:
            raise Refusal(f"it has no {self.file}")
        try:
            document = jsontext.load_object(data, self.file) | dict(self.updates)
        except BadMetadata as error:
            raise Refusal(str(error)) from error
        document = {key: value for key, value in document.items() if value is not REMOVE}
        return folder.reread(record, {self.file: jsontext.dump_like(document, data)})


@dataclass(frozen=True, eq=False)
class MoveChunks(FileChange):
    """Rename chunk files, move them out of the store (None), or add new ones."""

    moves: Mapping[str, str | None]
    added: Mapping[str, bytes] = field(default_factory=dict)

    def _apply(self, record: Record) -> Record:
        folder = self._folder(record)
        layer = Moved(folder.storage, self.path, self.moves, self.added)
        return replace(folder, storage=layer, chunk_edits=(*folder.chunk_edits, self.title)).reread(record, {})


@dataclass(frozen=True, eq=False)
class RewriteChunks(FileChange):
    """Pass every chunk file through a function. Only those that come out different are saved."""

    rewriter: Rewriter

    def _apply(self, record: Record) -> Record:
        folder = self._folder(record)
        layer = Rewritten(folder.storage, self.path, self.rewriter)
        return replace(folder, storage=layer, chunk_edits=(*folder.chunk_edits, self.title)).reread(record, {})


def edited_as_text(record: Record, file: str, text: str) -> WriteDocuments:
    """The change that gives a metadata file this text, or a Refusal that says what is wrong with the text."""
    try:
        data = text.encode()
        jsontext.load_object(data, file)
    except (BadMetadata, UnicodeError) as error:
        raise Refusal(f"{error}.") from error
    change = WriteDocuments(record.path, f"edit {file} as text", {file: data})
    problem = change.applied(record).problem
    others_first = problem and record.problem == problem and not problem.startswith(file) and "JSON" in problem
    if problem and not others_first:
        raise Refusal(f"{file} would not describe a usable node: {problem}.")
    return change
