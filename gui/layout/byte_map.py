"""One file from its first byte to its last."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QBrush, QMouseEvent, QPainter, QWheelEvent

from ...model.cells import State
from ...model.layout.vocabulary import ByteMap, Index, Kind, Region
from ...model.vocabulary import byte_size
from .. import theme
from .drawing import BLUE, GREEN, LEFT, ORANGE, RIGHT, Drawing, Look, fill, legend, mark, outline, write

_THINNEST = 3
_FEWEST_BYTES = 16
Pattern = Qt.BrushStyle


def look_of(kind: Kind) -> Look:
    if kind == Kind.DAMAGED:
        return theme.state_look(State.DAMAGED)
    colour, pattern = {
        Kind.DATA: (theme.blend(0.75, BLUE), None),
        Kind.OTHER: (theme.blend(0.22), None),
        Kind.HEADER: (theme.blend(0.7, ORANGE), Pattern.HorPattern),
        Kind.METADATA: (theme.blend(0.7, ORANGE), Pattern.HorPattern),
        Kind.INDEX: (theme.blend(0.7, GREEN), Pattern.Dense6Pattern),
    }.get(kind, (theme.background(), Pattern.BDiagPattern))
    return colour, pattern and QBrush(theme.blend(0.6), pattern)


class ByteMapView(Drawing):
    picked = Signal(object)

    def __init__(self) -> None:
        super().__init__("Byte map")
        self.byte_map: ByteMap | None = None
        self.title = ""
        self.chunk: Index | None = None
        self._start, self._length = 0.0, 1.0
        self._pointed: Region | None = None
        self._press: tuple[float, float] | None = None
        self.setFixedHeight(self.line * 5 + 14)

    def show_map(self, byte_map: ByteMap | None, title: str) -> None:
        self.byte_map, self.title, self._pointed = byte_map, title, None
        self._move_to(0, float("inf"))

    def show_chunk(self, chunk: Index | None) -> None:
        self.chunk = chunk
        self.update()

    @property
    def strip(self) -> QRectF:
        return QRectF(8, self.line + 6, self.width() - 16, self.line * 2)

    def area(self, region: Region) -> QRectF:
        strip = self.strip
        ends = (np.array([region.start, region.start + region.length]) - self._start) / self._length
        left, right = (strip.left() + ends.clip(-0.1, 1.1) * strip.width()).tolist()
        return QRectF(left, strip.top(), right - left, strip.height())

    def draw(self, painter: QPainter) -> None:
        mapped, strip, line = self.byte_map, self.strip, self.line
        pointed = self._pointed.text if self._pointed else self.title
        write(painter, QRectF(8, 3, strip.width(), line), pointed, LEFT)
        if mapped is None or not mapped.regions:
            fill(painter, strip, theme.state_look(State.MISSING))
            return
        painter.save()
        painter.setClipRect(strip.adjusted(-2, -2, 2, 2))
        # Only regions that hold a pixel's edge are drawn, so a million cost no more than a few.
        offsets = self._start + np.linspace(0, self._length, int(strip.width()) + 1)
        for number in np.unique(mapped.starts.searchsorted(offsets, "right") - 1).tolist():
            self._draw_region(painter, mapped.regions[number])
        for region in mapped.landmarks:
            if (area := self.area(region)).width() < _THINNEST and strip.left() <= area.left() <= strip.right():
                area.setWidth(_THINNEST)
                area.moveLeft(min(area.left(), strip.right() - _THINNEST))
                fill(painter, area, look_of(region.kind))
        outline(painter, strip, theme.blend(0.55))
        if self.chunk is not None and self.chunk in mapped.of_chunk:
            mark(painter, self.area(mapped.of_chunk[self.chunk]))
        painter.restore()
        below = QRectF(strip.left(), strip.bottom() + 2, strip.width(), line)
        write(painter, below, f"{round(self._start):,}", LEFT, theme.blend(0.7))
        write(painter, below, f"{round(self._start + self._length):,}", RIGHT, theme.blend(0.7))
        entries = [(look_of(kind), f"{kind} {byte_size(size)}") for kind, size in mapped.totals.items()]
        legend(painter, QPointF(8, below.bottom() + 1), float("inf"), entries)

    def _draw_region(self, painter: QPainter, region: Region) -> None:
        area = self.area(region)
        fill(painter, area.adjusted(0, 0, max(0, 1 - area.width()), 0), look_of(region.kind))
        if area.width() > _THINNEST:
            outline(painter, area, theme.blend(0.55))
            area = area.intersected(self.strip)
            names = [
                region.title,
                *([",".join(map(str, region.chunk))] if region.kind == Kind.DATA and region.chunk else []),
            ]
            fitting = [name for name in names if painter.fontMetrics().horizontalAdvance(name) + 4 < area.width()]
            if fitting and region.chunk is not None:
                write(painter, area, fitting[0])

    def offset_at(self, x: float) -> int:
        return int(self._start + (x - self.strip.left()) / self.strip.width() * self._length)

    def _move_to(self, start: float, length: float) -> None:
        size = max(1, self.byte_map.size) if self.byte_map else 1
        self._length = min(max(length, _FEWEST_BYTES), size)
        self._start = min(max(start, 0), size - self._length)
        self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        at, factor = self.offset_at(event.position().x()), 0.997 ** event.angleDelta().y()
        self._move_to(at + (self._start - at) * factor, self._length * factor)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._move_to(0, float("inf"))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._press = (event.position().x(), self._start) if event.button() == Qt.MouseButton.LeftButton else None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        x = event.position().x()
        if self._press:
            self._move_to(self._press[1] - (x - self._press[0]) / self.strip.width() * self._length, self._length)
        self._pointed = (
            self.byte_map.at(self.offset_at(x)) if self.byte_map and self.strip.contains(event.position()) else None
        )
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        press, self._press = self._press, None
        if press and abs(event.position().x() - press[0]) < 4 and self.strip.contains(event.position()):
            self.picked.emit(self.offset_at(event.position().x()))

    def leaveEvent(self, event: object) -> None:
        self._pointed = None
        self.update()
