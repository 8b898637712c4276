"""What the image and the line plot share."""

import html
import math
from collections.abc import Callable
from typing import Any

import pyqtgraph
from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QKeyEvent

from ...model.frame import Ruler
from ...model.text import one_line
from ...model.vocabulary import Axis
from .. import theme

# pyqtgraph has no type information, and what can be inferred of it is mostly wrong.
pg: Any = pyqtgraph

Ticks = dict[float, str]
_ARROWS = {Qt.Key.Key_Left: (0, -1), Qt.Key.Key_Right: (0, 1), Qt.Key.Key_Up: (1, 0), Qt.Key.Key_Down: (-1, 0)}


class LabelledAxis(pg.AxisItem):
    """An axis whose ticks can be named, as dates or as the coordinates of cells."""

    def __init__(self, orientation: str) -> None:
        super().__init__(orientation)
        self.enableAutoSIPrefix(False)
        self.setStyle(maxTextLevel=0, maxTickLevel=0, tickLength=4)
        self.ruler, self.span = Ruler(), range(1)
        self._dimension: Axis | None = None
        self._name_of: Callable[[float], str | None] = lambda _: None
        self._is_log = False
        self._ticks: Ticks = {}

    def show_numbers(self, title: str, name_of: Callable[[float], str | None], is_log: bool = False) -> None:
        self._name_of, self._dimension, self._is_log = name_of, None, is_log
        self._retitle(title)

    def show_dimension(self, axis: Axis, span: range, true_spacing: bool = True) -> None:
        """The axis counts in the places of `ruler`."""
        self._dimension, self.span = axis, span
        self.ruler = axis.ruler if true_spacing else axis.ruler.evened()
        self._retitle(axis.title)

    def index_at(self, place: float) -> int:
        return math.floor(self.ruler.index(place) + 0.5)

    def _retitle(self, title: str) -> None:
        title = html.escape(one_line(title, 80))
        if title != self.labelText:
            self.setLabel(title)
        self.picture = None
        self.update()

    def tickValues(self, minVal: float, maxVal: float, size: float) -> list[tuple[float, list[float]]]:
        low, high = sorted((minVal, maxVal))
        if not (size > 0 and low < high and math.isfinite(high - low)):
            return []
        if axis := self._dimension:
            ends = {self.span[0], self.span[min(1, len(self.span) - 1)], self.span[-1]}
            widest = min(30, max(len(axis.label(at) or str(at)) for at in ends))
            room = (high - low) / size * (max(60, 8 * widest + 30) if self.orientation == "bottom" else 40)
            self._ticks = self._coordinate_ticks(axis, low, high, room) or self._cell_ticks(axis, low, high, room)
        else:
            room = (high - low) / size * (60 if self.orientation == "bottom" else min(40, max(16, size / 5)))
            self._ticks = _log_ticks(low, high, room) if self._is_log else self._number_ticks(low, high, room)
        return [(room, list(self._ticks))]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [one_line(self._ticks.get(value, ""), 30) for value in values]

    def _number_ticks(self, low: float, high: float, room: float) -> Ticks:
        return {at: self._name_of(at) or text for at, text in _round_ticks(low, high, room).items()}

    def _coordinate_ticks(self, axis: Axis, low: float, high: float, room: float) -> Ticks:
        """At round coordinates, which may lie between cells. Empty where the cells' own say more."""
        start, step, (first, last) = self.ruler.start, self.ruler.step, self.ruler.edges(self.span)
        low, high = max(low, first), min(high, last)
        if not step or axis.is_time or self.index_at(high) - self.index_at(low) < 2 * (high - low) / room:
            return {}
        least, most = sorted((start + step * low, start + step * high))
        ticks = _round_ticks(least, most, abs(step) * room) if math.isfinite(most - least) else {}
        return {(value - start) / step: text for value, text in ticks.items()} if len(ticks) > 1 else {}

    def _cell_ticks(self, axis: Axis, low: float, high: float, room: float) -> Ticks:
        step, ticks, last = _clock_step(room) if axis.is_time else max(1, round_step(room)), {}, -math.inf
        first, final = self.ruler.edges(self.span)
        for place in _multiples(step, max(low, first), min(high, final)):
            at = min(max(self.index_at(place), self.span[0]), self.span[-1])
            if (place := float(self.ruler.place(at))) - last >= 0.9 * min(step, room) and low <= place <= high:
                ticks[last := place] = axis.label(at) or str(at)
        return ticks


def round_step(least: float) -> float:
    """The first of 1, 2, 5, 10, 20… times a power of ten that is large enough."""
    power = 10.0 ** math.floor(math.log10(max(least, 1e-300)))
    return next(factor * power for factor in (1, 2, 5, 10, 20) if factor * power >= least)


def _clock_step(least: float) -> float:
    """Hours then fall on the same time of day, and months on the same month."""
    return next((step for step in (1, 2, 3, 6, 12) if step >= least), 24 * round_step(least / 24))


def _multiples(step: float, low: float, high: float) -> list[float]:
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _round_ticks(low: float, high: float, room: float) -> Ticks:
    step = round_step(room)
    digits = min(16, max(6, math.ceil(math.log10(max(abs(low), abs(high)) / step + 1)) + 1))
    return {value: f"{value:.{digits}g}" for value in _multiples(step, low, high)}


def _log_ticks(low: float, high: float, room: float) -> Ticks:
    low, high = max(low, -300), min(high, 300)
    if high - low < 1:
        linear = _round_ticks(10**low, 10**high, 10**high - 10 ** (high - room)) if low < high else {}
        return {math.log10(value): text for value, text in linear.items()}
    factors = (1, 2, 5) if room < 0.4 else (1,)
    values = (factor * 10**power for power in _multiples(max(1, round_step(room)), low - 1, high) for factor in factors)
    return {math.log10(value): f"{value:g}" for value in values if low <= math.log10(value) <= high}


class CellPlot(pg.GraphicsLayoutWidget):
    """A plot of cells, which reports the one under the pointer as its indices along the two sides."""

    pointed = Signal(object)
    picked = Signal(object, object)

    def __init__(self) -> None:
        super().__init__()
        self.across, self.upward = LabelledAxis("bottom"), LabelledAxis("left")
        self.themed_axes = [self.across, self.upward]
        self.true_spacing = True
        self.selected: tuple[int, int] | None = None
        self.plot = self.addPlot(axisItems={"bottom": self.across, "left": self.upward}, enableMenu=False)
        self.plot.hideButtons()
        self.box = self.plot.getViewBox()
        self.box.disableAutoRange()
        self.scene().sigMouseMoved.connect(lambda position: self.pointed.emit(self._cell_at(position)))
        self.scene().sigMouseClicked.connect(self._clicked)

    def fit(self) -> None:
        raise NotImplementedError

    def zoom(self, factor: float) -> None:
        """About the selected cell, if that is in view."""
        row, column = self.selected or (0, 0)
        centre = QPointF(self.across.ruler.place(column), self.upward.ruler.place(row))
        self.box.scaleBy((1 / factor, 1 / factor), centre if self.box.viewRect().contains(centre) else None)

    def apply_theme(self) -> None:
        self.setBackground(theme.background())
        for axis in self.themed_axes:
            axis.setPen(theme.blend(0.45))
            axis.setTextPen(theme.foreground())

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and hasattr(self, "plot"):
            self.apply_theme()

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self.pointed.emit(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """The arrows move the selection by a cell or, with Shift, by a tenth of the view."""
        if self.selected is None or (arrow := _ARROWS.get(Qt.Key(event.key()))) is None:
            event.ignore()
            return
        is_leap, area = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier), self.box.viewRect()
        sides = (self.upward, area.height(), self.box.yInverted()), (self.across, area.width(), self.box.xInverted())
        cell = []
        for at, way, (axis, length, is_inverted) in zip(self.selected, arrow, sides, strict=True):
            moved = at + way * (-1 if is_inverted else 1) * max(1, round(length / 10) * is_leap)
            cell.append(min(max(moved, axis.span[0]), axis.span[-1]))
        self.picked.emit(*cell)

    def _cell_at(self, position: QPointF) -> tuple[int, int] | None:
        if not self.box.sceneBoundingRect().contains(position):
            return None
        point = self.box.mapSceneToView(position)
        row = self.upward.index_at(point.y()) if len(self.upward.span) > 1 else self.upward.span[0]
        cell = row, self.across.index_at(point.x())
        return cell if cell[0] in self.upward.span and cell[1] in self.across.span else None

    def _clicked(self, event: Any) -> None:
        cell = self._cell_at(event.scenePos())
        if event.isAccepted():
            return
        if event.double():
            self.fit()
        elif cell and event.button() == Qt.MouseButton.LeftButton:
            self.picked.emit(*cell)
