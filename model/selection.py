from collections.abc import Iterable

from PySide6.QtCore import QObject, Signal

from .document import Document
from .workspace import Workspace

Location = tuple[Document, str]


class NodeSelection(QObject):
    """The selected nodes. They lie in one store, since an edit to them all is one step of that store's undo."""

    changed = Signal()

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._is_choosing = False
        self.paths: list[str] = []
        """The workspace's current node is one of them."""
        workspace.selected.connect(self._follow)

    def choose(self, locations: Iterable[Location], current: Location | None) -> None:
        """Those in another store than the current one's are left out."""
        chosen = list(locations)
        if not chosen:
            return
        document, path = current if current and current in chosen else chosen[0]
        self._is_choosing = True
        try:
            self._workspace.select(document, path)
        finally:
            self._is_choosing = False
        self._set([path for owner, path in chosen if owner is document])

    def _follow(self) -> None:
        if not self._is_choosing:
            self._set([self._workspace.path] if self._workspace.document else [])

    def _set(self, paths: list[str]) -> None:
        self.paths = paths
        self.changed.emit()
