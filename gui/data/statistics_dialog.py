from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QComboBox, QDialog, QDialogButtonBox, QWidget

from ...model.background import Latest
from ...model.viewer.outputs import Part, Progress
from ..widgets import PlainLabel, TextTable, button, column, described


class StatisticsDialog(QDialog):
    def __init__(self, parent: QWidget, parts: dict[str, Part]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Statistics")
        self.resize(500, 360)
        self._parts, self._loader, self._progress = parts, Latest(), Progress()
        self.rows: list[tuple[str, str]] = []
        self.scope, self.caption = QComboBox(), PlainLabel(wrap=True)
        self.scope.addItems(list(parts))
        described(self.scope, "Which values", "Which values to summarise. Every one of them is read.")
        self.table = TextTable("Statistics", ("", ""))
        self.table.setHeaderHidden(True)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.addButton(button("Copy", "Copy these figures", self._copy), QDialogButtonBox.ButtonRole.ActionRole)
        buttons.rejected.connect(self.reject)
        self.setLayout(column(self.scope, self.caption, self.table, buttons, margin=10, stretch=self.table))
        self._ticker = QTimer(self, interval=200)
        self._ticker.timeout.connect(lambda: self._say(f"Reading… {self._progress.status}"))
        self.scope.currentTextChanged.connect(self._load)
        self.finished.connect(self._loader.cancel)
        self._load()

    def _load(self) -> None:
        part = self._parts[self.scope.currentText()]

        def summarise(progress: Progress) -> list[tuple[str, str]]:
            self._progress = progress
            return part.summary(progress)

        self._show([], "Reading…")
        self._ticker.start()
        self._loader.request(summarise, self._show, lambda why: self._show([], why))

    def _show(self, rows: list[tuple[str, str]], state: str = "") -> None:
        self._ticker.stop()
        self.rows = rows
        self.table.fill(rows)
        self._say(state)

    def _say(self, state: str) -> None:
        self.caption.setText(f"{self._parts[self.scope.currentText()].title}. {state}")

    def _copy(self) -> None:
        QApplication.clipboard().setText("".join(f"{name}: {value}\n" for name, value in self.rows))
