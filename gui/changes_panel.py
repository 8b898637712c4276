from PySide6.QtWidgets import QApplication, QTreeWidgetItem, QWidget

from ..model.vocabulary import shown_path
from ..model.workspace import Workspace
from .widgets import TextTable, button, column, row

_MOST_ROWS = 2000
_EMPTY = "Nothing is staged. Your edits wait here until you save."
_EFFECTS = {
    "metadata": "metadata only",
    "relabel": "relabel: the chunks keep their bytes",
    "rewrite": "the chunk files are rewritten",
    "re-encode": "re-encode: the chunks are rewritten",
}


class ChangesPanel(QWidget):
    """The current store's staged changes, as a diff."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.table = TextTable(
            "Staged changes", ("Node", "What", "Before", "After", "On saving"), widest=280, empty=_EMPTY
        )
        self.table.itemActivated.connect(self._go_to)
        self.discard = button("Discard All", "Drop every staged change. Undo brings them back.", self._discard)
        self.copy = button("Copy as Commands", "The same changes, for a shell or a script", self.copy_commands)
        self.setLayout(row(self.table, column(self.copy, self.discard, None), margin=2))
        workspace.state_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        document = self._workspace.document
        differences = document.differences[:_MOST_ROWS] if document else []
        rows = [
            (
                shown_path(path),
                subject,
                *("(none)" if text is None else text for text in sides),
                _EFFECTS.get(effect, effect),
            )
            for path, subject, *sides, effect in differences
        ]
        self.table.fill(rows)
        self.copy.setEnabled(bool(rows))
        self.discard.setEnabled(bool(document and rows and not document.is_busy))

    def _go_to(self, item: QTreeWidgetItem) -> None:
        if document := self._workspace.document:
            self._workspace.select(document, document.differences[self.table.indexOfTopLevelItem(item)].path)

    def copy_commands(self) -> None:
        if self._workspace.document:
            QApplication.clipboard().setText(self._workspace.document.commands)

    def _discard(self) -> None:
        if self._workspace.document:
            self._workspace.document.discard_changes()
