"""Each chunk of one plane, coloured by its size, ratio or state."""

import itertools
import math

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter

from ...model.cells import State
from ...model.layout.plane import Colouring, Plane
from ...model.layout.sheet import Sheet
from ...model.layout.vocabulary import Index, edges, positions
from .. import theme
from . import colours
from .drawing import BLUE, LEFT, Look, fill, ink_on, legend, mark, outline, write
from .sheet_view import SheetView

_MOST_RECTANGLES = 2500
_MOST_SCATTERED = 100_000
_DRAG_PIXELS = 4
_STEPS = {Qt.Key.Key_Left: (0, -1), Qt.Key.Key_Right: (0, 1), Qt.Key.Key_Up: (-1, 0), Qt.Key.Key_Down: (1, 0)}


def _present() -> QColor:
    return theme.blend(0.7, BLUE)


class ChunkMap(SheetView):
    picked = Signal(object)
    lines_above, lines_below = 1.0, 1.3

    def __init__(self) -> None:
        super().__init__("Chunk map")
        self.plane: Plane | None = None
        self.element: Index = ()
        self._pointed: Index | None = None
        self._press: tuple[QPointF, QRectF] | None = None
        self._raster: tuple[object, QImage] | None = None

    def show_plane(self, plane: Plane | None) -> None:
        self.plane, self._pointed, self._raster = plane, None, None
        self.set_sheet(plane and plane.sheet)

    def show_element(self, element: Index) -> None:
        self.element = element
        self.update()

    @property
    def focus_point(self) -> QPointF:
        axes = (self.sheet.x, self.sheet.y) if self.sheet else (None, None)
        x, y = (0.5 + (0 if axis is None else self.element[axis]) for axis in axes)
        return QPointF(x, y)

    def draw(self, painter: QPainter) -> None:
        super().draw(painter)
        if self.plane and self.sheet:
            self._draw_legend(painter, self.plane)
            pointed = self.plane.describe(self.sheet.grid.chunk_of(self._pointed or self.element))
            self.write_above(painter, pointed, "" if self.plane.scale.census.is_complete else "listing…")

    def draw_cells(self, painter: QPainter, sheet: Sheet) -> None:
        plane = self.plane
        assert plane
        fill(painter, self.frame, self._absent_look(plane))
        borders = self._cell_borders(sheet)
        if borders is None:
            self._draw_raster(painter, plane)
            return
        xs, ys = borders
        rows, columns = self.visible(sheet.grid, sheet.y, True), self.visible(sheet.grid, sheet.x, False)
        found = plane.lookup(np.array(rows), np.array(columns)).tolist()
        for (top, bottom), numbers in zip(itertools.pairwise(ys.tolist()), found, strict=True):
            for (left, right), at in zip(itertools.pairwise(xs.tolist()), numbers, strict=True):
                if at >= 0:
                    self._draw_cell(painter, QRectF(left, top, right - left, bottom - top).normalized(), plane, at)

    def _cell_borders(self, sheet: Sheet) -> tuple[np.ndarray, np.ndarray] | None:
        """None where the chunks are too many or too thin to draw one by one."""
        xs, ys = self.borders(sheet.grid, sheet.x, False), self.borders(sheet.grid, sheet.y, True)
        return None if xs is None or ys is None or len(xs) * len(ys) > _MOST_RECTANGLES else (xs, ys)

    def _draw_cell(self, painter: QPainter, cell: QRectF, plane: Plane, at: int) -> None:
        if plane.damaged[at]:
            fill(painter, cell, theme.state_look(State.DAMAGED))
        elif plane.scale.colouring == Colouring.STATE:
            painter.fillRect(cell, _present())
        else:
            painter.fillRect(cell, ground := colours.colour(plane.shades[at]))
            text = plane.scale.text(plane.measures[at]) if cell.height() > self.line + 2 else ""
            cell = cell.intersected(self.area(tuple(map(range, plane.sheet.grid.shape)))) if text else cell
            if text and cell.height() > self.line and cell.width() > painter.fontMetrics().horizontalAdvance(text) + 4:
                write(painter, cell, text, colour=ink_on(ground))

    def _draw_raster(self, painter: QPainter, plane: Plane) -> None:
        """One look-up for each pixel, so the time does not grow with the number of chunks."""
        frame, sheet = self.frame, plane.sheet
        key = (plane, frame, self.shown, theme.is_dark())
        if self._raster is None or self._raster[0] != key:
            rows = self.from_y(np.arange(frame.top(), frame.bottom()) + 0.5)
            columns = self.from_x(np.arange(frame.left(), frame.right()) + 0.5)
            (rows, down), (columns, across) = (
                np.unique(
                    np.zeros(len(at), int) if axis is None else positions(sheet.grid, axis, at), return_inverse=True
                )
                for axis, at in ((sheet.y, rows), (sheet.x, columns))
            )
            found = plane.lookup(rows, columns)
            pixels = np.zeros(found.shape, np.uint32)
            pixels[found >= 0] = self._pixels(plane, found[found >= 0])
            pixels = np.ascontiguousarray(pixels[down][:, across])
            if len(plane.rows) <= _MOST_SCATTERED:  # a lone chunk smaller than a pixel would be missed
                xs, ys, numbers = self._centres(plane, np.arange(len(plane.rows)))
                pixels[(ys - frame.top()).astype(int), (xs - frame.left()).astype(int)] = self._pixels(plane, numbers)
            self._raster = key, QImage(pixels.data, len(across), len(down), QImage.Format.Format_ARGB32).copy()
        painter.drawImage(frame, self._raster[1])

    def _draw_damage_spots(self, painter: QPainter, plane: Plane) -> None:
        frame = self.frame
        xs, ys, _ = self._centres(plane, np.flatnonzero(plane.damaged))
        _, apart = np.unique(ys // 8 * frame.right() + xs // 8, return_index=True)
        for x, y in zip(xs[apart].tolist(), ys[apart].tolist(), strict=True):
            fill(painter, spot := QRectF(x - 4, y - 4, 8, 8), theme.state_look(State.DAMAGED))
            outline(painter, spot, theme.danger())

    def _pixels(self, plane: Plane, numbers: np.ndarray) -> np.ndarray:
        sound = _present().rgba() if plane.scale.colouring == Colouring.STATE else colours.pixels(plane.shades[numbers])
        return np.where(plane.damaged[numbers], theme.danger().rgba(), sound)

    def _centres(self, plane: Plane, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Where on the screen some chunks are, and which of them, leaving out those not on show."""
        grid, frame = plane.sheet.grid, self.frame
        rows, columns = (
            np.full(len(at), 0.5) if axis is None else (edges(grid, axis, at) + edges(grid, axis, at + 1)) / 2
            for axis, at in ((plane.sheet.y, plane.rows[numbers]), (plane.sheet.x, plane.columns[numbers]))
        )
        xs, ys = self.to_x(columns), self.to_y(rows)
        seen = (xs >= frame.left()) & (xs < frame.right()) & (ys >= frame.top()) & (ys < frame.bottom())
        return xs[seen], ys[seen], numbers[seen]

    def _absent_look(self, plane: Plane) -> Look:
        return theme.state_look(State.MISSING) if plane.scale.census.is_complete else (theme.blend(0.08), None)

    def draw_marks(self, painter: QPainter, sheet: Sheet) -> None:
        if self.plane and self._cell_borders(sheet) is None:
            self._draw_damage_spots(painter, self.plane)
        mark(painter, self.area(sheet.grid.box(sheet.grid.chunk_of(self.element)), least=7))
        spot = self.area(tuple(range(at, at + 1) for at in self.element)).center()
        painter.setPen(QColor(theme.background()))
        painter.setBrush(theme.SELECTION)
        painter.drawEllipse(spot, 3, 3)

    def _draw_legend(self, painter: QPainter, plane: Plane) -> None:
        scale, sheet, x, top = plane.scale, plane.sheet, 8.0, self.height() - self.line - 4.0
        entries: list[tuple[Look, str]] = []
        damaged = int(plane.damaged.sum())
        if scale.colouring == Colouring.STATE or scale.low == scale.high:
            present = _present() if scale.colouring == Colouring.STATE else colours.colour(0.5)
            entries.append(((present, None), f"{len(plane.rows) - damaged:,} present"))
        else:
            for end, text in enumerate((scale.text(scale.low), scale.text(scale.high))):
                write(painter, QRectF(x, top, 200, self.line), text, LEFT)
                x += painter.fontMetrics().horizontalAdvance(text) + 4
                for step in range(0 if end else 24):
                    painter.fillRect(QRectF(x + 2 * step, top + 2, 2, self.line - 4), colours.colour(step / 23))
                x += 10 if end else 52
        if scale.census.is_complete and plane.count > len(plane.rows):
            entries.append((theme.state_look(State.MISSING), f"{plane.count - len(plane.rows):,} missing"))
        if damaged:
            entries.append((theme.state_look(State.DAMAGED), f"{damaged:,} damaged"))
        if any(sheet.reach(axis) > sheet.size(axis) for axis in (sheet.y, sheet.x)):
            entries.append(((theme.blend(0.35, colours.colour(0.5)), None), "overhang"))
        if sheet.shards:
            entries.append(((theme.foreground(), None), "shard edge"))
        legend(painter, QPointF(x, top), math.inf, entries)

    def _element_at(self, point: QPointF) -> Index | None:
        if self.sheet is None or not self.frame.contains(point):
            return None
        at = self.place(point)
        return self.sheet.moved(self.element, math.floor(at.y()), math.floor(at.x()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._press = (event.position(), self.shown) if event.button() == Qt.MouseButton.LeftButton else None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._press:
            self.move_to(self._press[1].translated(self.place(self._press[0]) - self.place(event.position())))
        self._pointed = self._element_at(event.position())
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        press, self._press = self._press, None
        is_click = press and (event.position() - press[0]).manhattanLength() < _DRAG_PIXELS
        if is_click and (element := self._element_at(event.position())) is not None:
            self.picked.emit(element)

    def leaveEvent(self, event: object) -> None:
        self._pointed = None
        self.update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        sheet, steps = self.sheet, _STEPS.get(Qt.Key(event.key()))
        if sheet is None or steps is None:
            super().keyPressEvent(event)
            return
        moves = {sheet.y: -steps[0] if sheet.y in sheet.rising else steps[0], sheet.x: steps[1]}
        chunk = tuple(at + moves.get(axis, 0) for axis, at in enumerate(sheet.grid.chunk_of(self.element)))
        if chunk in sheet.grid:
            starts = enumerate(sheet.grid.origin(chunk))
            self.picked.emit(tuple(start if moves.get(axis) else self.element[axis] for axis, start in starts))
