"""The nodes of all open stores that match a search, each with the reason."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, Qt, Signal

from ..io import Array
from ..io.errors import shown_path
from ..io.progress import Progress
from ..io.search import Query, reach
from ..io.text import counted
from .background import Latest
from .document import Document
from .selection import Location
from .store_tree import EDITED_ROLE, KIND_ROLE, is_edited, node_kind
from .text import one_line, tooltip
from .value_table import AnyIndex
from .workspace import Workspace

_HEADINGS = ("Node", "Matches by")
_ROOT = QModelIndex()


class _Hit(NamedTuple):
    document: Document
    path: str
    is_group: bool
    is_broken: bool
    why: str


class SearchResults(QAbstractTableModel):
    status_changed = Signal()

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace, self._loader = workspace, Latest()
        self._hits: list[_Hit] = []
        self._text = ""
        self.status = ""
        workspace.opened.connect(self._watch)
        workspace.closing.connect(self._drop)

    @property
    def is_busy(self) -> bool:
        return self._loader.is_busy

    @property
    def locations(self) -> list[Location]:
        return [(hit.document, hit.path) for hit in self._hits]

    def find(self, text: str) -> None:
        self._text = text.strip()
        self._run(set())

    def rowCount(self, parent: AnyIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self._hits)

    def columnCount(self, parent: AnyIndex = _ROOT) -> int:
        return len(_HEADINGS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        is_heading = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return _HEADINGS[section] if is_heading else None

    def data(self, index: AnyIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        document, path, is_group, is_broken, why = self._hits[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            where = f"  ·  {document.name}" * (self._hits[0].document is not self._hits[-1].document)
            return one_line((path or document.name, why + where)[index.column()], 200)
        if role == KIND_ROLE:
            return node_kind(document, path, is_group, is_broken)
        if role == EDITED_ROLE:
            return is_edited(document, path)
        if role == Qt.ItemDataRole.ToolTipRole:
            return tooltip(f"{document.name} {shown_path(path)}\n{why}")
        return None

    def _watch(self, document: Document) -> None:
        for signal in (document.changed, document.reopened):
            signal.connect(lambda *_: self._run(set(self.locations)))
        self._run(set())

    def _drop(self, document: Document) -> None:
        self._show([hit for hit in self._hits if hit.document is not document])
        self._run(set(self.locations))

    def _run(self, kept: set[Location]) -> None:
        """Nodes in `kept` stay listed when an edit ends their match, so that they do not vanish as they are mended."""
        self._loader.cancel()
        if not self._text:
            self._show([])
            return
        query, previews = Query(self._text), [(document, document.preview) for document in self._workspace.documents]

        def work(progress: Progress) -> tuple[list[_Hit], list[str]]:
            hits, unlisted = [], []
            for document, preview in previews:
                found = reach(preview.root, progress)
                unlisted += found.unlisted
                for node in found.nodes:
                    progress.check()
                    if (match := query.match(node)) or (document, node.path) in kept:
                        why = match.why if match else "no longer matches"
                        hits.append(
                            _Hit(document, node.path, not isinstance(node, Array), bool(node.record.problem), why)
                        )
            return hits, unlisted

        self._loader.request(work, lambda found: self._show(*found), self._say)
        self._say("Searching…")

    def _show(self, hits: list[_Hit], unlisted: Sequence[str] = ()) -> None:
        if hits and [hit[:2] for hit in hits] == self.locations:
            self._hits = hits
            self.dataChanged.emit(self.index(0, 0), self.index(len(hits) - 1, len(_HEADINGS) - 1))
        else:
            self.beginResetModel()
            self._hits = hits
            self.endResetModel()
        found = f"{counted(len(hits), 'node')} found" if hits else "Nothing matches"
        self._say(f"{found}, in what could be searched. {unlisted[0]}" if unlisted else found)

    def _say(self, status: str) -> None:
        self.status = status
        self.status_changed.emit()
