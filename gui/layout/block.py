"""The array as a block cut into shards and chunks. Dimensions past the third are rulers beneath it."""

from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from ...model.layout.sheet import Sheet
from ...model.layout.vocabulary import ChunkGrid, Index, edges
from .. import theme
from .drawing import BLUE, LEFT, RIGHT, Drawing, write, write_upright

_DEPTH = QPointF(0.6, -0.4)
_THINNEST, _CLOSEST_LINES = 5, 2.5
_MOST_RULERS = 3


class _Side(NamedTuple):
    axis: int | None
    run: QPointF
    """On the screen."""
    counts_backward: bool = False

    def shares(self, grid: ChunkGrid, at: np.ndarray) -> list[float]:
        """How far along the side these chunks start."""
        if self.axis is None:
            return [0, 1]
        found = np.minimum(edges(grid, self.axis, at) / grid.shape[self.axis], 1)
        return (1 - found if self.counts_backward else found).tolist()


class BlockDrawing(Drawing):
    def __init__(self) -> None:
        super().__init__("Array block")
        self.sheet: Sheet | None = None
        self.element: Index = ()
        self.setMinimumWidth(200)

    def show_sheet(self, sheet: Sheet | None, element: Index) -> None:
        self.sheet, self.element = sheet, element
        self.update()

    def draw(self, painter: QPainter) -> None:
        sheet, line = self.sheet, self.line
        if sheet is None:
            return
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        others = [axis for axis in range(len(sheet.labels)) if axis not in (sheet.y, sheet.x)]
        others.sort(key=lambda axis: -sheet.size(axis))
        rulers = others[1:]
        below = line * (1 + min(len(rulers), _MOST_RULERS)) + 4
        room = QRectF(self.rect()).adjusted(line + 6, line + 2, -8, -below)
        self._draw_block(painter, sheet, room, others[0] if others else None)
        for row, axis in enumerate(rulers[:_MOST_RULERS]):
            top, half = room.bottom() + line * (row + 1) + 2, self.width() / 2
            named = rulers[row:] if row == _MOST_RULERS - 1 else [axis]
            write(painter, QRectF(6, top, half - 10, line), " ".join(f"× {_name(sheet, a)}" for a in named), LEFT)
            sides = _Side(axis, QPointF(half - 8, 0)), _Side(None, QPointF(0, line - 7)), _Side(None, QPointF())
            self._draw_solid(painter, sheet, QPointF(half, top + 3), sides)

    def _draw_block(self, painter: QPainter, sheet: Sheet, room: QRectF, z: int | None) -> None:
        width, height, depth = (
            float(sheet.size(sheet.x)),
            float(sheet.size(sheet.y)),
            0.0 if z is None else float(sheet.size(z)),
        )
        scale = min(room.width() / (width + depth * _DEPTH.x()), room.height() / (height - depth * _DEPTH.y()))
        across, down = QPointF(max(_THINNEST, width * scale), 0), QPointF(0, max(_THINNEST, height * scale))
        back = _DEPTH * (max(_THINNEST, depth * scale) if depth else 0)
        corner, line = room.center() - (across + down + back) / 2, self.line
        sides = _Side(sheet.x, across), _Side(sheet.y, down, sheet.y in sheet.rising), _Side(z, back)
        self._draw_solid(painter, sheet, corner, sides)
        middle = corner + (across + down) / 2
        if z is not None:
            far = corner + across + back
            write(
                painter,
                QRectF(0, far.y() - line - 1, min(self.width() - 4, far.x() + 20), line),
                f"↗ {_name(sheet, z)}",
                RIGHT,
            )
        if sheet.x is not None:
            half = min(middle.x(), self.width() - middle.x())
            write(painter, QRectF(middle.x() - half, corner.y() + down.y() + 1, 2 * half, line), _name(sheet, sheet.x))
        if sheet.y is not None:
            half = min(middle.y(), self.height() - middle.y())
            write_upright(
                painter, QRectF(corner.x() - line - 2, middle.y() - half, line, 2 * half), _name(sheet, sheet.y)
            )

    def _draw_solid(self, painter: QPainter, sheet: Sheet, corner: QPointF, sides: tuple[_Side, _Side, _Side]) -> None:
        for (start, first, second), tint in zip(_faces(corner, sides), (0.35, 0.2, 0.55), strict=False):
            painter.setPen(QPen(theme.blend(0.7), 1))
            painter.setBrush(theme.blend(tint, BLUE))
            painter.drawPolygon(_patch(start, first, second))
            for grid, pen in ((sheet.grid, QPen(theme.blend(0.5), 0.7)), (sheet.shards, QPen(theme.foreground(), 1.4))):
                painter.setPen(pen)
                if grid:
                    painter.drawLines(_cuts(grid, start, first, second) + _cuts(grid, start, second, first))
        # The selected chunk shows through the block, at its own depth.
        chunk, own = sheet.grid.chunk_of(self.element), []
        for side in sides:
            low, high = sorted(side.shares(sheet.grid, np.arange(2) + (0 if side.axis is None else chunk[side.axis])))
            corner = corner + side.run * low
            own.append(side._replace(run=side.run * (high - low)))
        glass = QColor(theme.SELECTION)
        glass.setAlpha(110)
        painter.setPen(QPen(theme.SELECTION, 1.5))
        painter.setBrush(glass)
        for face in _faces(corner, (own[0], own[1], own[2])):
            painter.drawPolygon(_patch(*face))


def _name(sheet: Sheet, axis: int) -> str:
    return f"{sheet.labels[axis]} {sheet.size(axis):,}"


def _faces(corner: QPointF, sides: tuple[_Side, _Side, _Side]) -> list[tuple[QPointF, _Side, _Side]]:
    """The front and, if there is any depth, the top and the right."""
    x, y, z = sides
    return [(corner, x, y), *([] if z.axis is None else [(corner, x, z), (corner + x.run, z, y)])]


def _patch(start: QPointF, first: _Side, second: _Side) -> QPolygonF:
    return QPolygonF([start, start + first.run, start + first.run + second.run, start + second.run])


def _cuts(grid: ChunkGrid, start: QPointF, along: _Side, across: _Side) -> list[QLineF]:
    """Where there are too many to tell apart, as many as fit."""
    if along.axis is None:
        return []
    count = grid.counts[along.axis]
    step = max(1, round(count * _CLOSEST_LINES / QLineF(QPointF(), along.run).length()))
    points = (start + along.run * share for share in along.shares(grid, np.array([*range(0, count, step), count])))
    return [QLineF(point, point + across.run) for point in points]
