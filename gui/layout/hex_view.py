"""Bytes in hexadecimal, or values, with known fields tinted and the selected element marked."""

from collections.abc import Collection

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QFontDatabase, QKeyEvent, QMouseEvent, QPainter, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QScrollBar

from ...model.layout.dump import Dump
from .. import theme
from .drawing import BLUE, GREEN, LEFT, ORANGE, RIGHT, Drawing, outline, write


class HexView(Drawing):
    picked = Signal(object)
    pointed = Signal(object)
    """The position under the pointer, or None."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        font.setFamilies([*font.families(), "monospace"])
        self.setFont(font)
        self.setMinimumSize(220, 70)
        self.dump: Dump | None = None
        self.marked: Collection[int] = ()
        self.tinted = range(0)
        self.caption = ""
        self._scroll = QScrollBar(Qt.Orientation.Vertical, self)
        self._scroll.valueChanged.connect(self.update)

    def show_dump(self, dump: Dump | None) -> None:
        self.dump, self.marked, self.tinted = dump, (), range(0)
        self._fit_scroll()
        self._scroll.setValue(0)
        self.update()

    def mark(self, positions: Collection[int], reveal: bool = True) -> None:
        self.marked = set(positions)
        rows = [position // self.columns for position in positions]
        if reveal and rows and not any(0 <= row - self._scroll.value() < self._rows for row in rows):
            self._scroll.setValue(min(rows) - self._rows // 2)
        self.update()

    def set_caption(self, caption: str) -> None:
        self.caption = caption
        self.update()

    def _width(self, characters: float) -> float:
        return characters * self.fontMetrics().horizontalAdvance("0")

    @property
    def _left(self) -> float:
        return 4 + self._width(len(self.dump.address(max(0, self.dump.count - 1))) + 1 if self.dump else 0)

    @property
    def _cell(self) -> float:
        return self._width(self.dump.characters + (0.55 if self.dump.is_bytes else 1.5) if self.dump else 1)

    @property
    def _rows(self) -> int:
        return max(1, (self.height() - 6) // self.line - 1)

    @property
    def columns(self) -> int:
        fitting = max(1, int((self.width() - self._left - self._scroll.sizeHint().width()) / self._cell))
        if self.dump and 0 < self.dump.row_length <= fitting:
            return self.dump.row_length
        return 1 << (fitting.bit_length() - 1)

    def area(self, position: int) -> QRectF:
        row, column = divmod(position, self.columns)
        top = (row - self._scroll.value() + 1) * self.line + 6
        return QRectF(self._left + column * self._cell, top, self._cell, self.line)

    def draw(self, painter: QPainter) -> None:
        write(painter, QRectF(4, 2, self.width() - 22, self.line), self.caption, LEFT)
        dump = self.dump
        if dump is None or not dump.count:
            return
        columns, line, width, left, ink = self.columns, self.line, self._cell, self._left, theme.foreground()
        grounds = theme.blend(0.4, ORANGE), theme.blend(0.35, GREEN), theme.blend(0.25, BLUE)
        first = self._scroll.value() * columns
        for position in range(first, min(dump.count, first + self._rows * columns)):
            row, column = divmod(position - first, columns)
            cell = QRectF(left + column * width, (row + 1) * line + 6, width, line)
            if not column:
                write(painter, QRectF(0, cell.top(), left - 6, line), dump.address(position), RIGHT, theme.blend(0.6))
            if (number := dump.field_number(position)) is not None:
                painter.fillRect(cell.adjusted(position == dump.fields[number].start, 0, 0, -1), grounds[number % 2])
            elif position in self.tinted:
                painter.fillRect(cell, grounds[2])
            if position in self.marked:
                painter.fillRect(cell, theme.blend(0.3, theme.SELECTION))
                outline(painter, cell.adjusted(0.5, 0.5, -0.5, -0.5), theme.SELECTION, 1.5)
            write(painter, cell, dump.text(position), colour=ink)

    def position_at(self, point: QPointF) -> int | None:
        row, column = int((point.y() - 6) // self.line) - 1, int((point.x() - self._left) // self._cell)
        position = (row + self._scroll.value()) * self.columns + column
        inside = self.dump and 0 <= row < self._rows and 0 <= column < self.columns and position < self.dump.count
        return position if inside else None

    def _fit_scroll(self) -> None:
        rows = -(-self.dump.count // self.columns) if self.dump else 0
        self._scroll.setRange(0, min(2**31 - 1, max(0, rows - self._rows)))
        self._scroll.setPageStep(self._rows)
        self._scroll.setVisible(rows > self._rows)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        width, top = self._scroll.sizeHint().width(), self.line + 6
        self._scroll.setGeometry(self.width() - width, top, width, self.height() - top)
        self._fit_scroll()
        self.mark(self.marked)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._scroll.setValue(self._scroll.value() - round(event.angleDelta().y() / 40))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self._scroll.keyPressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.pointed.emit(self.position_at(event.position()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (position := self.position_at(event.position())) is not None:
            self.picked.emit(position)

    def leaveEvent(self, event: object) -> None:
        self.pointed.emit(None)
