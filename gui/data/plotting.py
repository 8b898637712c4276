"""What the image and the line plot share."""

import html
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pyqtgraph
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QPainter

from ...model.cells import State
from ...model.text import one_line
from ...model.vocabulary import Axis
from .. import theme

# pyqtgraph has no type information, and what can be inferred of it is mostly wrong.
pg: Any = pyqtgraph


class LabelledAxis(pg.AxisItem):
    """An axis whose ticks can be named, as dates or as the coordinates of cells."""

    def __init__(self, orientation: str) -> None:
        super().__init__(orientation)
        self.enableAutoSIPrefix(False)
        self.setStyle(maxTextLevel=0, maxTickLevel=0, tickLength=4)
        self._name_of: Callable[[float], str | None] = lambda _: None
        self._cells: int | None = None
        self._ruler: np.ndarray | None = None
        self._round_labels: dict[float, str] = {}

    def show_numbers(self, title: str, name_of: Callable[[float], str | None]) -> None:
        self._name_of, self._cells, self._ruler = name_of, None, None
        self._retitle(title)

    def show_dimension(self, axis: Axis, span: range) -> None:
        """Cell i of the span is centred on i. Uneven coordinates keep even cells, with true labels."""
        self._name_of, self._cells = lambda at: axis.label(span[int(at)]) or str(span[int(at)]), len(span)
        self._ruler = axis.ruler(span)
        self._retitle(f"{axis.name} ({axis.units})" if axis.units and axis.label(span.start) else axis.name)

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
        is_named = self._cells and self._ruler is None
        cells = {0, min(1, self._cells - 1), self._cells - 1} if self._cells and is_named else ()
        widest = min(30, max((len(self._name_of(cell) or "") for cell in cells), default=0))
        count = size / (max(60, 8 * widest + 40) if self.orientation == "bottom" else 40)
        self._round_labels = self._round_coordinates(low, high, count)
        step = _round_step((high - low) / count)
        if self._cells is not None:
            step, low, high = max(1, step), max(0, low), min(self._cells - 1, high)
        return [(step, list(self._round_labels) or _multiples(step, low, high))]

    def _round_coordinates(self, low: float, high: float, count: float) -> dict[float, str]:
        """Ticks at round coordinates, which may lie between cells. Empty where they would crowd or mislead."""
        if self._ruler is None or high - low < 2 * count:
            return {}
        cells, order = np.arange(len(self._ruler)), 1 if self._ruler[-1] > self._ruler[0] else -1
        first, last = sorted(np.interp([low, high], cells, self._ruler).tolist())
        shown = min(high, len(cells)) - max(low, 0)
        if not (first < last and math.isfinite(last - first)):
            return {}
        values = _multiples(_round_step((last - first) / max(2, count * shown / (high - low))), first, last)
        places = np.interp(values, self._ruler[::order], cells[::order])
        is_roomy = len(values) > 1 and np.abs(np.diff(places)).min() > (high - low) / count / 2
        return (
            {place: f"{value:.10g}" for place, value in zip(places.tolist(), values, strict=True)} if is_roomy else {}
        )

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        digits = max((math.ceil(math.log10(abs(value) / spacing + 1)) + 1 for value in values), default=1)
        names = (self._round_labels.get(v) or self._name_of(v) or f"{v:.{max(6, digits)}g}" for v in values)
        return [one_line(name, 30) for name in names]


def _round_step(least: float) -> float:
    """The first of 1, 2, 5, 10, 20… times a power of ten that is large enough."""
    power = 10.0 ** math.floor(math.log10(max(least, 1e-300)))
    return next(factor * power for factor in (1, 2, 5, 10, 20) if factor * power >= least)


def _multiples(step: float, low: float, high: float) -> list[float]:
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


class Patches(pg.GraphicsObject):
    """Rectangles of cells that hold no value, each state in its own pattern."""

    def __init__(self) -> None:
        super().__init__()
        self._patches: list[tuple[State, list[QRectF]]] = []
        self._bounds = QRectF()

    def show_patches(self, patches: list[tuple[State, list[QRectF]]], bounds: QRectF) -> None:
        self.prepareGeometryChange()
        self._patches, self._bounds = patches, bounds
        self.update()

    def boundingRect(self) -> QRectF:
        return self._bounds

    def paint(self, painter: QPainter, *_: object) -> None:
        # In device coordinates, so that the patterns keep their size at every zoom.
        to_device = painter.transform()
        visible = self.viewRect()
        painter.resetTransform()
        for state, rectangles in self._patches:
            ground, pattern = theme.state_look(state)
            for rectangle in rectangles:
                if rectangle.intersects(visible):
                    area = to_device.mapRect(rectangle.intersected(visible))
                    painter.fillRect(area, ground)
                    painter.fillRect(area, pattern)


def cell_rectangle(rows: slice, columns: slice) -> QRectF:
    return QRectF(columns.start - 0.5, rows.start - 0.5, columns.stop - columns.start, rows.stop - rows.start)


class CellPlot(pg.GraphicsLayoutWidget):
    """A plot whose coordinates are cells, which reports the one under the pointer."""

    pointed = Signal(object)
    picked = Signal(int, int)

    def __init__(self) -> None:
        super().__init__()
        self.across, self.upward = LabelledAxis("bottom"), LabelledAxis("left")
        self.themed_axes = [self.across, self.upward]
        self.plot = self.addPlot(axisItems={"bottom": self.across, "left": self.upward}, enableMenu=False)
        self.plot.hideButtons()
        self.box = self.plot.getViewBox()
        self.box.disableAutoRange()
        self.scene().sigMouseMoved.connect(lambda position: self.pointed.emit(self._cell_at(position)))
        self.scene().sigMouseClicked.connect(self._clicked)

    def fit(self) -> None:
        raise NotImplementedError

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

    def _cell_at(self, position: QPointF) -> tuple[int, int] | None:
        if not self.box.sceneBoundingRect().contains(position):
            return None
        point = self.box.mapSceneToView(position)
        return round(max(-1, min(point.y(), 2**30))), round(max(-1, min(point.x(), 2**30)))

    def _clicked(self, event: Any) -> None:
        cell = self._cell_at(event.scenePos())
        if event.double():
            self.fit()
        elif cell and event.button() == Qt.MouseButton.LeftButton:
            self.picked.emit(*cell)
