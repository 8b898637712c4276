import numpy as np
from PySide6.QtCore import QRectF, Signal
from PySide6.QtGui import QColor

from ...model.frame import Frame, Levels
from .. import theme
from .plotting import LabelledAxis, pg

_BAR_WIDTH = 0.3
_WIDTH = 135


class Histogram(pg.PlotItem):
    """Counts on a log scale, beside the colour bar. Its two handles set the contrast."""

    dragged = Signal(object)

    def __init__(self) -> None:
        axis = LabelledAxis("right")
        super().__init__(axisItems={"right": axis}, enableMenu=False)
        self.axis = axis
        self.showAxes((False, False, True, False), showValues=(False, False, True, False))
        self.hideButtons()
        self.setFixedWidth(_WIDTH)
        self.setToolTip("Drag the handles to set the contrast")
        self.setMouseEnabled(x=False, y=True)
        self.setXRange(-1.05, _BAR_WIDTH, padding=0)
        self._bars = pg.BarGraphItem(x1=0, y0=[], y1=[], width=[], pen=pg.mkPen(None), brush=QColor(128, 128, 128, 190))
        self._colours = pg.ImageItem(axisOrder="row-major")
        shade = QColor(theme.ACCENT)
        shade.setAlpha(35)
        self.region = pg.LinearRegionItem(
            orientation="horizontal",
            swapMode="block",
            brush=shade,
            hoverBrush=shade,
            pen=pg.mkPen(theme.ACCENT, width=2),
        )
        self.region.sigRegionChanged.connect(self._region_moved)
        self._outlier = pg.TextItem(color="white", fill=QColor("#b8360a"))
        self._outlier.setZValue(20)
        for item in (self._bars, self._colours, self.region, self._outlier):
            self.addItem(item, ignoreBounds=True)
        self._is_following = False
        self._frame: Frame | None = None
        self._colour_map: np.ndarray | None = None

    def set_colours(self, colours: np.ndarray) -> None:
        """As 0xAARRGGBB."""
        if colours is not self._colour_map:
            self._colour_map = colours
            self._colours.setImage((colours[:, None, None] >> np.array([16, 8, 0])).astype(np.uint8), autoLevels=False)

    def set_shown(self, shown: bool) -> None:
        if shown != self.isVisible():
            self.setVisible(shown)
            self.setFixedWidth(_WIDTH * shown)

    def show_frame(self, frame: Frame, levels: Levels) -> None:
        if frame is not self._frame:
            self._frame, edges, heights = frame, frame.spread.edges, np.log1p(frame.spread.counts)
            self._bars.setOpts(y0=edges[:-1], y1=edges[1:], width=heights / (heights.max() or 1))
            self.axis.show_numbers("", frame.number_text, frame.look.is_log)
            self._flag_outlier(frame)
        elif levels == tuple(self.region.getRegion()):
            return  # a handle is being dragged, and the scale must hold still under it
        edges = frame.spread.edges
        self.setYRange(min(edges[0], levels[0]), max(edges[-1], levels[1]), padding=0.04)
        self._is_following = True
        self.region.setRegion(levels)
        self._is_following = False
        self._place_colours(levels)

    def _flag_outlier(self, frame: Frame) -> None:
        outlier = frame.spread.outlier if frame.stored_outlier else None
        self._outlier.setVisible(outlier is not None)
        if outlier is not None and frame.extent:
            self._outlier.setText(f"{outlier:.6g}")
            self._outlier.setAnchor((0, 1.2 if outlier < sum(frame.extent) / 2 else -0.2))
            self._outlier.setPos(-1.05, min(max(outlier, frame.extent[0]), frame.extent[1]))

    def forget(self) -> None:
        self._frame = None
        self.axis.show_numbers("", lambda _: None)

    def _place_colours(self, levels: Levels) -> None:
        self._colours.setRect(QRectF(0.04, levels[0], _BAR_WIDTH, levels[1] - levels[0]))

    def _region_moved(self) -> None:
        low, high = map(float, self.region.getRegion())
        if not self._is_following and low < high:
            self._place_colours((low, high))
            self.dragged.emit((low, high))
