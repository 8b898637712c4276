import numpy as np
from PySide6.QtCore import QRectF

from ...model.cells import State
from ...model.frame import Frame
from .. import theme
from .plotting import CellPlot, Patches, pg

_MOST_MARKED_POINTS = 200
_MOST_MASKED_RUNS = 2000


class LineView(CellPlot):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Line plot")
        self.frame: Frame | None = None
        self._patches = Patches()
        self.box.addItem(self._patches, ignoreBounds=True)
        self.curve = self.plot.plot(connect="finite", autoDownsample=True, downsampleMethod="peak", clipToView=True)
        self._points = pg.ScatterPlotItem(size=5, pen=None, brush=theme.ACCENT)
        self._marker = pg.InfiniteLine(pen=pg.mkPen(theme.SELECTION))
        for item in (self._points, self._marker):
            self.box.addItem(item, ignoreBounds=True)
        self._bounds = QRectF()
        self.apply_theme()

    def show_frame(self, frame: Frame) -> None:
        previous, self.frame = self.frame, frame
        cells, slicing, numbers = frame.cells, frame.cells.slicing, frame.line()
        assert slicing.x is not None
        known = np.pad(np.isfinite(numbers), 1)
        few = len(numbers) <= _MOST_MARKED_POINTS
        self.curve.setData(numbers, pen=pg.mkPen(theme.ACCENT, width=2 if few else 1), connect="finite")
        # A value between two gaps has no line to show it.
        marked = np.flatnonzero(known[1:-1] & (few | ~(known[:-2] | known[2:])))[:_MOST_MASKED_RUNS]
        self._points.setData(marked, numbers[marked])

        low, high = frame.extent if frame.extent and frame.extent[0] < frame.extent[1] else frame.auto_levels
        self._bounds = QRectF(-0.5, low, len(numbers), high - low)
        band = QRectF(-0.5, low - (high - low) / 20, len(numbers), (high - low) * 1.1)

        def bands(spans: list[slice]) -> list[QRectF]:
            return [QRectF(span.start - 0.5, band.top(), span.stop - span.start, band.height()) for span in spans]

        gaps = np.flatnonzero(np.diff(np.pad(~known[1:-1], 1))).reshape(-1, 2)[:_MOST_MASKED_RUNS]
        patches = [
            (State.MASKED, bands([slice(*gap) for gap in gaps.tolist()])),
            (State.MISSING, bands([part[1] for part in cells.missing])),
            (State.DAMAGED, bands([part[1] for part, _ in cells.damaged])),
        ]
        self._patches.show_patches(patches, band)
        self.across.show_dimension(slicing.view.axes[slicing.x], cells.box[slicing.x])
        self.upward.show_numbers(frame.quantity, frame.number_text)
        same_run = (
            previous and previous.cells.slicing == slicing and previous.cells.box[slicing.x] == cells.box[slicing.x]
        )
        if same_run:
            self.box.setYRange(low, high, padding=0.05)
        else:
            self.fit()

    def show_selection(self, cell: tuple[int, int]) -> None:
        self._marker.setPos(cell[1])

    def fit(self) -> None:
        self.box.setXRange(self._bounds.left(), self._bounds.right(), padding=0.01)
        self.box.setYRange(self._bounds.top(), self._bounds.bottom(), padding=0.05)
