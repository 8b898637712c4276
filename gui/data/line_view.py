import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from ...model.cells import State
from ...model.frame import Frame
from .. import theme
from .plotting import CellPlot, pg
from .rendering import Side

_MOST_MARKED_POINTS = 200
_MOST_LONE_POINTS = 2000
# Qt is slow to draw a long line that is wider than one pixel of the device.
_MOST_BOLD_POINTS = 2000


class LineView(CellPlot):
    def __init__(self, is_low: bool = False) -> None:
        super().__init__()
        self.is_low = is_low
        self.setAccessibleName("Line plot")
        self.frame: Frame | None = None
        self._gaps = _Gaps(self)
        self.curve = self.plot.plot(connect="finite", autoDownsample=True, downsampleMethod="peak", clipToView=True)
        self._points = pg.ScatterPlotItem(size=5, pen=None, brush=theme.ACCENT)
        self._marker = pg.InfiniteLine(pen=pg.mkPen(theme.SELECTION))
        for item in (self._points, self._marker):
            self.box.addItem(item, ignoreBounds=True)
        self._extent, self._framing = (0.0, 1.0), None
        self.apply_theme()

    def show_frame(self, frame: Frame) -> None:
        self.frame, slicing, numbers = frame, frame.cells.slicing, frame.line()
        assert slicing.x is not None
        span, axis = frame.cells.box[slicing.x], slicing.view.axes[slicing.x]
        self.across.show_dimension(axis, span, self.true_spacing)
        # A low plot has room only for the units.
        title = frame.units if self.is_low else frame.quantity
        self.upward.show_numbers(title, frame.number_text, frame.look.is_log)
        places = self.across.ruler.place(np.arange(span.start, span.stop, dtype=float))
        known = np.pad(np.isfinite(numbers), 1)
        few = len(numbers) <= _MOST_MARKED_POINTS
        width = (2 if few else 1) * (self.devicePixelRatioF() if len(numbers) <= _MOST_BOLD_POINTS else 1)
        self.curve.setData(places, numbers, pen=pg.mkPen(theme.ACCENT, width=width), connect="finite")
        # A value between two gaps has no line to show it.
        marked = np.flatnonzero(known[1:-1] & (few | ~(known[:-2] | known[2:])))[:_MOST_LONE_POINTS]
        self._points.setData(places[marked], numbers[marked])
        self._gaps.update()

        self._extent = frame.extent if frame.extent and frame.extent[0] < frame.extent[1] else frame.auto_levels
        framing = slicing.view.document, slicing.view.path, slicing.x, span, self.true_spacing
        if framing == self._framing:
            self.box.setYRange(*self._extent, padding=0.05)
        else:
            self._framing = framing
            self.box.invertX(axis.direction < 0)
            self.fit()

    def forget(self) -> None:
        self.frame = self._framing = None
        self.upward.show_numbers("", lambda _: None)

    def show_selection(self, cell: tuple[int, int]) -> None:
        self.selected = cell
        self._marker.setPos(float(self.across.ruler.place(cell[1])))

    def visible(self) -> range:
        low, high = self.box.viewRange()[0]
        return Side(low, high, 1, self.across.ruler, self.across.span).visible()

    def zoom(self, factor: float) -> None:
        low, high = self.box.viewRange()[0]
        self.box.scaleBy(x=1 / factor, center=(min(max(self._marker.value(), low), high), 0))

    def fit(self) -> None:
        self.box.setXRange(*self.across.ruler.edges(self.across.span), padding=0.01)
        self.box.setYRange(*self._extent, padding=0.05)


class _Gaps(pg.GraphicsObject):
    """A band in its state's pattern wherever the line has no value, however narrow. It is drawn in pixels."""

    def __init__(self, view: LineView) -> None:
        super().__init__()
        self._view, self._box = view, view.box
        self.setParentItem(view.box)
        self.setZValue(-200)
        view.box.sigResized.connect(lambda: self.prepareGeometryChange())
        view.box.sigRangeChanged.connect(lambda: self.update())

    def boundingRect(self) -> QRectF:
        return self._box.rect()

    def paint(self, painter: QPainter, *_: object) -> None:
        frame, axis, box = self._view.frame, self._view.across, self._box
        if frame is None or frame.marks is None:
            return
        left, right = box.viewRange()[0][:: -1 if box.xInverted() else 1]
        borders = axis.ruler.index(np.linspace(left, right, round(box.width()) + 1)) + 0.5 - axis.span.start
        first, last = np.sort([borders[:-1], borders[1:]], 0)
        first, last = (at.clip(0, len(axis.span)).astype(int) for at in (np.floor(first), np.ceil(last)))
        for state in sorted(frame.states - {State.LOADING}):
            places = np.flatnonzero(frame.marks[0] == state.value)
            holds = np.searchsorted(places, first) < np.searchsorted(places, last)
            for start, stop in np.flatnonzero(np.diff(np.pad(holds, 1))).reshape(-1, 2).tolist():
                for look in theme.state_look(state):
                    painter.fillRect(QRectF(start, 0, stop - start, box.height()), look)
