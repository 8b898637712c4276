"""Two dimensions of a chunk grid to scale, with zoom. Subclasses fill the cells."""

import itertools
import math

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPen, QWheelEvent

from ...model.layout.sheet import Sheet
from ...model.layout.vocabulary import Box, ChunkGrid, edges, positions
from .. import theme
from .drawing import LEFT, RIGHT, Drawing, outline, write, write_upright

_CLOSEST_LINES = 3
_SPARSE_LINES = 10
_ZOOM_KEYS: dict[int, float] = {Qt.Key.Key_Plus: 0.5, Qt.Key.Key_Equal: 0.5, Qt.Key.Key_Minus: 2.0}


class SheetView(Drawing):
    lines_above = 0.0
    lines_below = 0.0
    most_lopsided = 4.0
    """A sheet that is more lopsided than this against its frame is stretched to fill it."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.sheet: Sheet | None = None
        self.shown = QRectF(0, 0, 1, 1)
        """The part on show, in elements."""
        self.setMinimumSize(160, 110)

    def draw_cells(self, painter: QPainter, sheet: Sheet) -> None:
        raise NotImplementedError

    def draw_marks(self, painter: QPainter, sheet: Sheet) -> None:
        """What lies over the grid lines."""

    def set_sheet(self, sheet: Sheet | None) -> None:
        def identity(of: Sheet | None) -> object:
            return of and (of.grid.shape, of.grid.chunks, of.y, of.x)

        is_same, self.sheet = identity(sheet) == identity(self.sheet), sheet
        if not is_same:
            self.shown = self._whole
        self.update()

    @property
    def _whole(self) -> QRectF:
        sheet = self.sheet
        if sheet is None:
            return QRectF(0, 0, 1, 1)
        # A chunk far larger than the array must not shrink the array to nothing.
        width, height = (float(min(sheet.reach(axis), 2 * sheet.size(axis))) for axis in (sheet.x, sheet.y))
        return QRectF(0, 0, width, height)

    @property
    def frame(self) -> QRectF:
        line, whole = self.line, self._whole
        room = QRectF(self.rect()).adjusted(
            line + 6, 6 + line * self.lines_above, -8, -line * (1 + self.lines_below) - 6
        )
        lopsided = whole.width() / whole.height() / (room.width() / max(1, room.height()))
        frame = QRectF(room)
        if self.sheet and self.sheet.y is None:
            frame.setHeight(min(room.height(), 5 * line))
        elif 1 <= lopsided < self.most_lopsided:
            frame.setHeight(room.height() / lopsided)
        elif 1 / self.most_lopsided < lopsided < 1:
            frame.setWidth(room.width() * lopsided)
        frame.moveCenter(room.center())
        return QRectF(frame.toRect())

    @property
    def _rises(self) -> bool:
        return self.sheet is not None and self.sheet.y in self.sheet.rising

    def to_x(self, columns: np.ndarray) -> np.ndarray:
        frame = self.frame
        return frame.left() + (columns - self.shown.left()) / self.shown.width() * frame.width()

    def to_y(self, rows: np.ndarray) -> np.ndarray:
        frame = self.frame
        share = (rows - self.shown.top()) / self.shown.height()
        return frame.top() + (1 - share if self._rises else share) * frame.height()

    def from_x(self, xs: np.ndarray) -> np.ndarray:
        frame = self.frame
        return self.shown.left() + (xs - frame.left()) / max(1, frame.width()) * self.shown.width()

    def from_y(self, ys: np.ndarray) -> np.ndarray:
        frame = self.frame
        share = (ys - frame.top()) / max(1, frame.height())
        return self.shown.top() + (1 - share if self._rises else share) * self.shown.height()

    def place(self, point: QPointF) -> QPointF:
        """The column and row under a point of the widget."""
        return QPointF(float(self.from_x(np.array(point.x()))), float(self.from_y(np.array(point.y()))))

    def area(self, box: Box, least: float = 0) -> QRectF:
        assert self.sheet
        spans = (range(1) if axis is None else box[axis] for axis in (self.sheet.y, self.sheet.x))
        rows, columns = (np.array([span.start, span.stop], float) for span in spans)
        frame = self.frame.adjusted(-9, -9, 9, 9)
        left, right = self.to_x(columns).clip(frame.left(), frame.right()).tolist()
        top, bottom = sorted(self.to_y(rows).clip(frame.top(), frame.bottom()).tolist())
        wider, taller = max(0, least - (right - left)) / 2, max(0, least - (bottom - top)) / 2
        return QRectF(left, top, right - left, bottom - top).adjusted(-wider, -taller, wider, taller)

    def visible(self, grid: ChunkGrid, axis: int | None, vertical: bool) -> range:
        """The positions of the chunks on show along an axis."""
        if axis is None:
            return range(1)
        ends = (self.shown.top(), self.shown.bottom()) if vertical else (self.shown.left(), self.shown.right())
        first, last = positions(grid, axis, np.array(ends)).tolist()
        return range(first, last + 1)

    def borders(self, grid: ChunkGrid, axis: int | None, vertical: bool, step: int = 1) -> np.ndarray | None:
        """Where on the screen the visible chunks, or every `step`th, begin and end. None if too close to tell apart."""
        span, frame = self.visible(grid, axis, vertical), self.frame
        closest = _CLOSEST_LINES * (1 if self.sheet and grid is self.sheet.grid else 4)
        if len(span) // step * closest > (frame.height() if vertical else frame.width()):
            return None
        numbers = np.arange(-(-span.start // step) * step, span.stop + 1, step)
        starts = np.array([0.0, 1.0]) if axis is None else edges(grid, axis, numbers)
        placed = self.to_y(starts) if vertical else self.to_x(starts)
        return placed.clip(
            *((frame.top() - 2, frame.bottom() + 2) if vertical else (frame.left() - 2, frame.right() + 2))
        )

    def line_step(self, axis: int | None, vertical: bool) -> int:
        """How many chunks lie between two lines: 1 unless they are too thin, and then a round number."""
        assert self.sheet
        length = max(1, self.frame.height() if vertical else self.frame.width())
        count = len(self.visible(self.sheet.grid, axis, vertical))
        if count * _CLOSEST_LINES <= length:
            return 1
        steps = (factor * 10**power for power in itertools.count() for factor in (1, 2, 5))
        return next(step for step in steps if step * length >= count * _SPARSE_LINES)

    def draw(self, painter: QPainter) -> None:
        sheet, frame = self.sheet, self.frame
        if sheet is None or frame.isEmpty():
            return
        painter.save()
        painter.setClipRect(frame.adjusted(-1, -1, 1, 1))
        self.draw_cells(painter, sheet)
        self._draw_overhang(painter, sheet)
        faint = theme.foreground()
        is_sparse = self.line_step(sheet.x, False) > 1 and self.line_step(sheet.y, True) > 1
        faint.setAlpha(45 if is_sparse else 110)  # a chunk of one pixel must show through
        self._draw_lines(painter, sheet, sheet.grid, QPen(faint, 1))
        if sheet.shards:
            for pen in (QPen(theme.background(), 4), QPen(theme.foreground(), 2)):
                self._draw_lines(painter, sheet, sheet.shards, pen)
        outline(painter, frame, theme.blend(0.55))
        self.draw_marks(painter, sheet)
        painter.restore()
        self._draw_axes(painter, sheet)

    def _draw_overhang(self, painter: QPainter, sheet: Sheet) -> None:
        frame, inside = self.frame, self.area(tuple(map(range, sheet.grid.shape)))
        veil = theme.background()
        veil.setAlpha(165)
        top, bottom = (frame.top(), inside.top()) if self._rises else (inside.bottom(), frame.bottom())
        beside = QRectF(inside.right(), inside.top(), frame.right() - inside.right(), inside.height())
        for strip in (beside, QRectF(frame.left(), top, frame.width(), bottom - top)):
            if strip.width() > 0 and strip.height() > 0:
                painter.fillRect(strip, veil)
                outline(painter, inside, theme.foreground(), dashed=True)

    def _draw_lines(self, painter: QPainter, sheet: Sheet, grid: ChunkGrid, pen: QPen) -> None:
        frame = self.frame
        xs, ys = (
            self.borders(grid, axis, vertical, self.line_step(axis, vertical) if grid is sheet.grid else 1)
            for axis, vertical in ((sheet.x, False), (sheet.y, True))
        )
        painter.setPen(pen)
        lines = [] if xs is None else [QLineF(x, frame.top(), x, frame.bottom()) for x in xs.tolist()]
        lines += [] if ys is None else [QLineF(frame.left(), y, frame.right(), y) for y in ys.tolist()]
        painter.drawLines(lines)

    def _draw_axes(self, painter: QPainter, sheet: Sheet) -> None:
        frame, line, shown = self.frame, self.line, self.shown
        if sheet.x is not None:
            below = QRectF(frame.left(), frame.bottom() + 2, frame.width(), line)
            first, last = math.floor(shown.left()), min(sheet.size(sheet.x), math.ceil(shown.right())) - 1
            write(painter, below, f"{sheet.labels[sheet.x]}  {first:,} → {last:,}{self._ruling(sheet.x, False)}")
        if sheet.y is not None:
            beside = QRectF(frame.left() - line - 3, frame.top() - line, line, frame.height() + 2 * line)
            first, last = math.floor(shown.top()), min(sheet.size(sheet.y), math.ceil(shown.bottom())) - 1
            ends = f"{first:,} → {last:,}" if self._rises else f"{last:,} ← {first:,}"
            write_upright(painter, beside, f"{sheet.labels[sheet.y]}  {ends}{self._ruling(sheet.y, True)}")

    def _ruling(self, axis: int, vertical: bool) -> str:
        step = self.line_step(axis, vertical)
        return f", {step:,} chunks a line" * (step > 1)

    def write_above(self, painter: QPainter, left: str, right: str) -> None:
        area = QRectF(6, 3, self.width() - 12, self.line)
        write(painter, area, left, LEFT)
        write(painter, area.adjusted(painter.fontMetrics().horizontalAdvance(left) + 8, 0, 0, 0), right, RIGHT)

    def move_to(self, shown: QRectF) -> None:
        whole = self._whole
        width, height = min(max(shown.width(), 1), whole.width()), min(max(shown.height(), 1), whole.height())
        left, top = min(max(shown.left(), 0), whole.width() - width), min(max(shown.top(), 0), whole.height() - height)
        self.shown = QRectF(left, top, width, height)
        self.update()

    @property
    def focus_point(self) -> QPointF:
        """The column and row that the keyboard zooms towards."""
        return self.shown.center()

    def _zoom(self, at: QPointF, factor: float) -> None:
        self.move_to(QRectF(at + (self.shown.topLeft() - at) * factor, self.shown.size() * factor))

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._zoom(self.place(event.position()), 0.998 ** event.angleDelta().y())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_0:
            self.move_to(self._whole)
        elif event.key() in _ZOOM_KEYS:
            self._zoom(self.focus_point, _ZOOM_KEYS[event.key()])
        else:
            super().keyPressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.move_to(self._whole)
