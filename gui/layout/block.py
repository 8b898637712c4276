"""The array as a block cut into shards and chunks. Dimensions past the third are rulers beneath it."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QPainter, QPen, QPolygonF

from ...model.layout.sheet import Sheet
from ...model.layout.vocabulary import ChunkGrid, Index, edges
from .. import theme
from .drawing import BLUE, LEFT, RIGHT, Drawing, write, write_upright

_DEPTH = QPointF(0.6, -0.4)
_THINNEST, _CLOSEST_LINES = 5, 3
_MOST_RULERS = 3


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
        others = [axis for axis in range(len(sheet.labels)) if axis not in (sheet.y, sheet.x)]
        others.sort(key=lambda axis: -sheet.size(axis))
        z, rulers = others[0] if others else None, others[1:]
        room = QRectF(self.rect()).adjusted(line + 6, line + 2, -8, -line * (1 + min(len(rulers), _MOST_RULERS)) - 4)
        width, height, depth = (
            float(sheet.size(sheet.x)),
            float(sheet.size(sheet.y)),
            0.0 if z is None else float(sheet.size(z)),
        )
        scale = min(room.width() / (width + depth * _DEPTH.x()), room.height() / (height - depth * _DEPTH.y()))
        across, down = QPointF(max(_THINNEST, width * scale), 0), QPointF(0, max(_THINNEST, height * scale))
        back = _DEPTH * (max(_THINNEST, depth * scale) if depth else 0)
        corner = room.center() - (across + down + back) / 2
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        rises = sheet.y in sheet.rising
        x, y = (sheet.x, across, False), (sheet.y, down, rises)
        self._face(painter, sheet, corner, x, y, 0.35)
        if z is not None:
            self._face(painter, sheet, corner, x, (z, back, False), 0.2)
            self._face(painter, sheet, corner + across, (z, back, False), y, 0.55)
            above = QRectF(
                0, corner.y() + back.y() - line - 1, min(self.width() - 4, (corner + across + back).x() + 20), line
            )
            write(painter, above, f"↗ {self._name(sheet, z)}", RIGHT)
        middle = corner + (across + down) / 2
        if sheet.x is not None:
            half = min(middle.x(), self.width() - middle.x())
            write(
                painter,
                QRectF(middle.x() - half, corner.y() + down.y() + 1, 2 * half, line),
                self._name(sheet, sheet.x),
            )
        if sheet.y is not None:
            half = min(middle.y(), self.height() - middle.y())
            write_upright(
                painter, QRectF(corner.x() - line - 2, middle.y() - half, line, 2 * half), self._name(sheet, sheet.y)
            )
        for row, axis in enumerate(rulers[:_MOST_RULERS]):
            top, half = room.bottom() + line * (row + 1) + 2, self.width() / 2
            rest = rulers[row:] if row == _MOST_RULERS - 1 else [axis]
            write(painter, QRectF(6, top, half - 10, line), " ".join(f"× {self._name(sheet, a)}" for a in rest), LEFT)
            sides = (axis, QPointF(half - 8, 0), False), (None, QPointF(0, line - 7), False)
            self._face(painter, sheet, QPointF(half, top + 3), *sides, 0.35)

    @staticmethod
    def _name(sheet: Sheet, axis: int) -> str:
        return f"{sheet.labels[axis]} {sheet.size(axis):,}"

    def _face(
        self,
        painter: QPainter,
        sheet: Sheet,
        corner: QPointF,
        first: tuple[int | None, QPointF, bool],
        second: tuple[int | None, QPointF, bool],
        tint: float,
    ) -> None:
        """Each side is an axis, the way that it runs on the screen, and whether it counts backward."""

        def patch(along: list[float], across: list[float]) -> QPolygonF:
            ends = ((0, 0), (1, 0), (1, 1), (0, 1))
            return QPolygonF([corner + first[1] * along[a] + second[1] * across[b] for a, b in ends])

        def shares(grid: ChunkGrid, side: tuple[int | None, QPointF, bool], at: np.ndarray) -> list[float]:
            if side[0] is None:
                return [0, 1]
            found = np.minimum(edges(grid, side[0], at) / sheet.size(side[0]), 1)
            return (1 - found if side[2] else found).tolist()

        painter.setPen(QPen(theme.blend(0.7), 1))
        painter.setBrush(theme.blend(tint, BLUE))
        painter.drawPolygon(patch([0, 1], [0, 1]))
        for grid, pen in ((sheet.grid, QPen(theme.blend(0.5), 0.7)), (sheet.shards, QPen(theme.foreground(), 1.6))):
            painter.setPen(pen)
            for side, other in ((first, second), (second, first)):
                count = grid.counts[side[0]] if grid and side[0] is not None else 0
                if (
                    grid
                    and count
                    and count * _CLOSEST_LINES <= max(QLineF(QPointF(), side[1]).length(), _CLOSEST_LINES)
                ):
                    starts = [corner + side[1] * share for share in shares(grid, side, np.arange(count + 1))]
                    painter.drawLines([QLineF(start, start + other[1]) for start in starts])
        chunk = sheet.grid.chunk_of(self.element)
        spans = (
            shares(sheet.grid, side, np.arange(2) + chunk[side[0]] if side[0] is not None else np.arange(2))
            for side in (first, second)
        )
        painter.setPen(QPen(theme.SELECTION, 1.5))
        painter.setBrush(theme.blend(0.6, theme.SELECTION))
        painter.drawPolygon(patch(*spans))
