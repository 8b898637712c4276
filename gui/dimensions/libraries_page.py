from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QApplication, QPlainTextEdit, QWidget

from ...model.layout.vocabulary import Seen
from ..layout.controls import compact_table, fit_rows
from ..widgets import ElidedLabel, button, column, row


class LibrariesPage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._seen: list[Seen] = []
        self._chosen = ""
        self.table = compact_table("The array as each library sees it", ("Library", "Shape", "Index", "Axes", "Counts"))
        self.code, self.note = QPlainTextEdit(readOnly=True), ElidedLabel()
        self.code.setAccessibleName("Code that reads the selected element")
        self.code.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.copy_index = button("Copy Index", "Copy the index alone", lambda: self._copy(False))
        self.copy_code = button("Copy Code", "Copy this code", lambda: self._copy(True))
        foot = row(self.note, self.copy_index, self.copy_code)
        foot.setStretch(0, 1)
        self.setLayout(column(self.table, self.code, foot, margin=4))
        self.table.currentItemChanged.connect(self._show_code)

    def show_libraries(self, seen: list[Seen], is_staged: bool) -> None:
        chosen = next((at for at, one in enumerate(seen) if one.library == self._chosen), 0)
        self._seen = []
        items = self.table.fill([one[:5] for one in seen])
        self._seen = seen
        fit_rows(self.table, len(seen))
        self.note.setText(
            "This holds once the staged changes are saved." if is_staged else "Every row names the same element."
        )
        if items:
            self.table.setCurrentItem(items[chosen])

    def _show_code(self) -> None:
        if 0 <= (at := self.table.currentIndex().row()) < len(self._seen):
            self._chosen = self._seen[at].library
            self.code.setPlainText(self._seen[at].code)

    def _copy(self, whole: bool) -> None:
        for seen in self._seen:
            if seen.library == self._chosen:
                QApplication.clipboard().setText(seen.code if whole else seen.subscript)
