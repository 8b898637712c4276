"""The path that bytes take through a chunk, and the same elements in a row as they are stored."""

import itertools
import math

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPen, QPolygonF

from ...model.layout.vocabulary import Index, Ordering
from .. import theme
from ..layout import colours
from ..layout.drawing import GREEN, LEFT, ORANGE, Drawing, ink_on, mark, outline, write, write_upright

# How many planes, rows and columns of a chunk's corner are drawn.
_MOST = (3, 4, 5)


class BytePath(Drawing):
    picked = Signal(object)
    """A place inside the chunk."""

    def __init__(self) -> None:
        super().__init__("Byte path")
        self.ordering: Ordering | None = None
        self.inside: Index = ()
        self.cells: list[tuple[QRectF, Index]] = []
        self._pointed: Index | None = None
        self.setMinimumHeight(170)

    def show_ordering(self, ordering: Ordering | None, inside: Index) -> None:
        if ordering is not self.ordering:
            self.cells = []  # a click may come before the next painting
        self.ordering, self.inside, self._pointed = ordering, inside, None
        self.update()

    def draw(self, painter: QPainter) -> None:
        ordering, line = self.ordering, self.line
        self.cells = []
        if ordering is None or 0 in ordering.block:
            return
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        # The two fastest axes that have any length are rows and columns, as declared; the next makes planes.
        moving = [axis for axis in ordering.order if ordering.block[axis] > 1]
        axes = [*moving[-3:-2], *sorted(moving[-2:])]
        roles: list[int | None] = [*[None] * (3 - len(axes)), *axes]
        counts = [
            1 if axis is None else min(ordering.block[axis], most) for axis, most in zip(roles, _MOST, strict=True)
        ]
        places = {
            tuple(dict(zip(roles, spot, strict=True)).get(axis, 0) for axis in range(len(ordering.block))): spot
            for spot in itertools.product(*map(range, counts))
        }
        path = sorted(places, key=ordering.number)
        corner = "'s first corner" * (len(path) < math.prod(ordering.block))
        title = f"The {ordering.block_name}{corner}, numbered in the order of storage"
        write(painter, QRectF(6, 3, self.width() - 12, line), title, LEFT)
        foot = line * (6 if ordering.parts else 3) + 10
        room = QRectF(line + 8, 2 * line + 8, self.width() - line - 16, self.height() - 3 * line - 12 - foot)
        cells = self._lay_out(painter, room, roles, counts)
        self.cells = [(cells[places[inside]], inside) for inside in path]
        self._draw_path(painter, ordering)
        self._draw_stream(painter, ordering, path, self.height() - foot + 2)
        for cell, inside in self.cells:
            if inside == (self.inside if self._pointed is None else self._pointed):
                mark(painter, cell)
        if ordering.parts:
            self._draw_parts(painter, ordering)

    def _lay_out(
        self, painter: QPainter, room: QRectF, roles: list[int | None], counts: list[int]
    ) -> dict[Index, QRectF]:
        assert self.ordering
        (planes, rows, columns), line, gap = counts, self.line, 18
        width = min(72, (room.width() - gap * (planes - 1)) / planes / columns)
        height = min(48, room.height() / rows)
        left = room.center().x() - (planes * (columns * width + gap) - gap) / 2
        top = room.center().y() - rows * height / 2
        names = ["" if axis is None else self.ordering.labels[axis] for axis in roles]
        if names[1]:
            write_upright(painter, QRectF(left - line - 2, top - line, line, rows * height + 2 * line), f"← {names[1]}")
        for plane in range(planes):
            x = left + plane * (columns * width + gap)
            write(painter, QRectF(x, top - line - 2, columns * width, line), f"{names[0]} = {plane}" * bool(names[0]))
            write(painter, QRectF(x, top + rows * height + 1, columns * width, line), f"{names[2]} →" * bool(names[2]))
        return {
            (plane, row, column): QRectF(
                left + plane * (columns * width + gap) + column * width, top + row * height, width, height
            )
            for plane, row, column in itertools.product(*map(range, counts))
        }

    def _draw_path(self, painter: QPainter, ordering: Ordering) -> None:
        shades = [colours.colour(at / max(1, len(self.cells) - 1)) for at in range(len(self.cells))]
        for (cell, _), shade in zip(self.cells, shades, strict=True):
            painter.fillRect(cell, theme.blend(0.45, shade))
            outline(painter, cell, theme.blend(0.4))
        fastest = next((axis for axis in reversed(ordering.order) if ordering.block[axis] > 1), 0)
        for (start, before), (end, after) in itertools.pairwise(self.cells):
            is_step = after[fastest] == before[fastest] + 1
            low = QPointF(0, start.height() / 4)
            # A step down ends above the next number, rather than striking it through.
            tip = (
                end.center() + low
                if start.top() == end.top() or not is_step
                else QPointF(end.center().x(), end.top() + 5)
            )
            _arrow(painter, QLineF(start.center() + low * (1 if start.top() == end.top() else 0.4), tip), is_step)
        for cell, inside in self.cells:
            write(painter, cell.adjusted(0, 0, 0, -cell.height() / 2.6), str(ordering.number(inside)))

    def _draw_stream(self, painter: QPainter, ordering: Ordering, path: list[Index], top: float) -> None:
        line, inside = self.line, self.inside if self._pointed is None else self._pointed
        number = ordering.number(inside)
        byte = f", byte {number * ordering.itemsize:,}" * bool(ordering.itemsize)
        caption = f"As stored. {list(inside)} of the {ordering.block_name} is number {number:,}{byte}."
        write(painter, QRectF(6, top, self.width() - 12, line), caption, LEFT)
        labels = [",".join(map(str, place)) for place in path]
        width, x = max(map(painter.fontMetrics().horizontalAdvance, labels)) + 10, 6.0
        for at, (place, label) in enumerate(zip(path, labels, strict=True)):
            is_full = x + width + 2 * line > self.width()
            if is_full or (at and ordering.number(place) > ordering.number(path[at - 1]) + 1):
                write(painter, QRectF(x, top + line + 3, line, line + 6), "…")
                x += line
            if is_full:
                break
            cell, ground = QRectF(x, top + line + 3, width, line + 6), colours.colour(at / max(1, len(path) - 1))
            painter.fillRect(cell.adjusted(0, 0, -1, 0), ground)
            write(painter, cell, label, colour=ink_on(ground))
            self.cells.append((cell, place))
            x += width

    def _draw_parts(self, painter: QPainter, ordering: Ordering) -> None:
        line = self.line
        top, scale = self.height() - 3 * line - 4, (self.width() - 12) / max(1, ordering.itemsize)
        write(
            painter, QRectF(6, top, self.width() - 12, line), f"Inside one element of {ordering.itemsize:,} bytes", LEFT
        )
        whole = QRectF(6, top + line + 3, self.width() - 12, line + 6)
        painter.fillRect(whole, Qt.BrushStyle.BDiagPattern)
        for at, part in enumerate(ordering.parts):
            count, start = math.prod(part.shape), 6 + part.offset * scale
            area = QRectF(start, whole.top(), part.length * scale, whole.height())
            painter.fillRect(area, theme.blend(0.4, GREEN if at % 2 else ORANGE))
            fits = part.shape and count and area.width() / count > 2.5 * line
            for number, index in enumerate(itertools.product(*map(range, part.shape)) if fits else [()]):
                width = area.width() / (count if fits else 1)
                cell = QRectF(start + number * width, area.top(), width, area.height())
                outline(painter, cell, theme.blend(0.5))
                write(painter, cell, part.name + (f"[{','.join(map(str, index))}]" if index else ""))

    def _place_at(self, point: QPointF) -> Index | None:
        return next((inside for cell, inside in self.cells if cell.contains(point)), None)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._pointed = self._place_at(event.position())
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (inside := self._place_at(event.position())) is not None:
            self.picked.emit(inside)

    def leaveEvent(self, event: object) -> None:
        self._pointed = None
        self.update()


def _arrow(painter: QPainter, line: QLineF, is_step: bool) -> None:
    """A step along the fastest axis is solid; a jump back is dotted."""
    colour = theme.blend(0.85 if is_step else 0.5)
    painter.setPen(QPen(colour, 1.3 if is_step else 1, Qt.PenStyle.SolidLine if is_step else Qt.PenStyle.DotLine))
    painter.drawLine(line)
    if is_step:
        along, across = (unit.p2() - unit.p1() for unit in (line.unitVector(), line.normalVector().unitVector()))
        painter.setBrush(colour)
        painter.drawPolygon(
            QPolygonF([line.p2(), line.p2() - along * 6 + across * 2.5, line.p2() - along * 6 - across * 2.5])
        )
