from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QImage, QPixmap
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QListWidget, QListWidgetItem, QWidget

from ...model.background import Latest
from ...model.node_view import NodeView
from ...model.problems.readings import Reading, request_readings
from ...model.text import one_line, tooltip
from ...model.vocabulary import Refusal, shown_path
from ..widgets import Notice, PlainLabel, column, described, row

_THUMBNAIL = QSize(168, 126)
_PARTS = ("type", "byte order", "order", "codecs")


class InterpretDialog(QDialog):
    """One chunk under every type, byte order, storage order and codec that gives it the right size."""

    def __init__(self, parent: QWidget, view: NodeView, element: tuple[int, ...]) -> None:
        super().__init__(parent)
        self._document, self._preview, self._loader = view.document, view.node.store, Latest()
        self.readings: list[Reading] = []
        self.setWindowTitle(one_line(f"Interpret {shown_path(view.path)} As").replace("[*]", "[*][*]"))
        self.resize(900, 620)
        self.heading, self.notice = PlainLabel("Trying…", wrap=True), Notice()
        self.filters = {part: QComboBox() for part in _PARTS}
        for part, box in self.filters.items():
            described(box, part, f"Show only the readings with this {part}")
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
            box.addItem(f"Any {part}")
            box.currentIndexChanged.connect(self._filter)
        self.thumbnails = QListWidget()
        self.thumbnails.setViewMode(QListWidget.ViewMode.IconMode)
        self.thumbnails.setMovement(QListWidget.Movement.Static)
        self.thumbnails.setAccessibleName("Readings, the most plausible first")
        self.thumbnails.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.thumbnails.setIconSize(_THUMBNAIL)
        self.thumbnails.setGridSize(_THUMBNAIL + QSize(40, 5 * self.fontMetrics().height()))
        self.thumbnails.currentRowChanged.connect(self._enable)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.stage_button = buttons.addButton("Stage This Reading", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self._stage)
        buttons.rejected.connect(self.reject)
        parts = (self.heading, row(*self.filters.values(), None), self.thumbnails, self.notice, buttons)
        self.setLayout(column(*parts, margin=10, stretch=self.thumbnails))
        self.finished.connect(self._loader.cancel)
        self._enable()
        request_readings(self._loader, view, element, self._show, self.heading.setText)

    @property
    def reading(self) -> Reading | None:
        item = self.thumbnails.currentItem()
        return self.readings[self.thumbnails.currentRow()] if item and not item.isHidden() else None

    def _show(self, found: tuple[str, list[Reading]]) -> None:
        key, self.readings = found
        self.heading.setText(
            f"Chunk {key}, read in each way that gives it the right size. The most plausible comes first."
            if self.readings
            else f"No known type and codec give chunk {key} the right size, so it is most likely damaged. "
            "Select an element of another chunk to try that one."
        )
        for reading in self.readings:
            kind, endian, order, codecs = reading.parts.values()
            lines = (
                f"{kind} {endian} · {order}",
                one_line(codecs, 40),
                reading.extent,
                "(as declared)" * (not reading.changes),
            )
            item = QListWidgetItem(_icon(reading), "\n".join(lines).strip(), self.thumbnails)
            item.setToolTip(tooltip(reading.title))
        for part, box in self.filters.items():
            box.addItems(sorted({one_line(reading.parts[part]) for reading in self.readings} - {""}))
        self._filter()

    def _filter(self) -> None:
        wanted = {part: box.currentText() for part, box in self.filters.items() if box.currentIndex() > 0}
        fitting = [all(one_line(r.parts[part]) == text for part, text in wanted.items()) for r in self.readings]
        for at, fits in enumerate(fitting):
            self.thumbnails.item(at).setHidden(not fits)
        self.thumbnails.setCurrentRow(fitting.index(True) if any(fitting) else -1)
        self._enable()

    def _enable(self) -> None:
        self.stage_button.setEnabled(bool(self.reading and self.reading.changes))

    def _stage(self) -> None:
        try:
            if self._preview is not self._document.preview:
                raise Refusal("The store has changed since this was opened. Close it and try again.")
            if self.reading:
                self._document.stage(self.reading.changes, f"interpret as {self.reading.title}")
        except Refusal as refusal:
            self.notice.say(str(refusal))
        else:
            self.accept()


def _icon(reading: Reading) -> QIcon:
    rows, columns = reading.grey.shape
    image = QImage(reading.grey.data, columns, rows, columns, QImage.Format.Format_Grayscale8)
    pixmap = QPixmap.fromImage(image.copy().scaled(_THUMBNAIL, Qt.AspectRatioMode.IgnoreAspectRatio))
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)  # a tint would hide what is being judged
    return icon
