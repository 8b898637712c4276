import numpy as np
from PySide6.QtCore import QLineF, QRectF, Signal
from PySide6.QtGui import QColor, QPainter, QPen

from ...model.cells import State
from ...model.frame import COLOURS, Frame, Levels
from .. import theme
from .histogram import Histogram
from .plotting import CellPlot, Patches, cell_rectangle, pg

COLOUR_MAPS = {
    "Viridis": "viridis",
    "Grey": "CET-L1",
    "Magma": "magma",
    "Cividis": "cividis",
    "Blue–red": "CET-D1",
    "Turbo": "turbo",
    "Cyclic": "CET-C6",
}
# Past this, square cells would leave a sliver.
_MOST_OBLONG = 6
_CLOSEST_GRID_LINES = 5


class ImageView(CellPlot):
    levels_dragged = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Image")
        self.frame: Frame | None = None
        self._framing: object = None
        self._levels: Levels = (0, 1)
        self.image = pg.ImageItem(axisOrder="row-major")
        self.image.setPos(-0.5, -0.5)
        self._patches, self.grid = Patches(), _Overlay()
        for item in (self._patches, self.image, self.grid):
            self.box.addItem(item, ignoreBounds=True)
        self.histogram = Histogram()
        self.histogram.dragged.connect(self._drag_levels)
        self.addItem(self.histogram)
        self.themed_axes.append(self.histogram.axis)
        self.set_colour_map(next(iter(COLOUR_MAPS)))
        self.apply_theme()

    def set_colour_map(self, name: str) -> None:
        colours = pg.colormap.get(COLOUR_MAPS[name]).getLookupTable(nPts=COLOURS, alpha=True)
        self.image.setLookupTable(np.vstack([colours, np.zeros((1, 4), np.uint8)]))
        self.histogram.set_colours(colours)

    def show_frame(self, frame: Frame, levels: Levels | None) -> None:
        self.frame, cells = frame, frame.cells
        slicing, bounds = cells.slicing, cell_rectangle(*(slice(0, size) for size in frame.numbers.shape))
        assert slicing.x is not None and slicing.y is not None
        self._paint(levels or frame.auto_levels)
        self.histogram.show_frame(frame, self._levels)
        patches = [
            (State.MASKED, [bounds] if frame.has_masked else []),
            (State.MISSING, [cell_rectangle(*part) for part in cells.missing]),
            (State.DAMAGED, [cell_rectangle(*part) for part, _ in cells.damaged]),
        ]
        self._patches.show_patches(patches, bounds)

        across, upward = slicing.view.axes[slicing.x], slicing.view.axes[slicing.y]
        framing = (
            slicing.view.document,
            slicing.view.path,
            slicing.x,
            slicing.y,
            cells.box[slicing.x],
            cells.box[slicing.y],
        )
        if (framing, slicing) != self._framing:
            self.across.show_dimension(across, cells.box[slicing.x])
            self.upward.show_dimension(upward, cells.box[slicing.y])
            self.grid.show_edges(frame, bounds)
            # Rising coordinates go up, so north is at the top. Without any, row 0 is, as in a photograph.
            self.box.invertY((upward.direction > 0) == upward.points_down if upward.direction else True)
            self.box.invertX(across.direction < 0)
        if not (isinstance(self._framing, tuple) and self._framing[0] == framing):
            ratio = across.step / upward.step if across.step and upward.step and across.units == upward.units else 1
            oblong = abs(ratio) * bounds.width() / bounds.height()
            self.box.setAspectLocked(1 / _MOST_OBLONG <= oblong <= _MOST_OBLONG, abs(ratio))
            self.fit()
        self._framing = framing, slicing

    def show_selection(self, cell: tuple[int, int]) -> None:
        self.grid.selected = cell
        self.grid.update()

    def fit(self) -> None:
        self.box.setRange(self.grid.boundingRect(), padding=0.01)

    def _paint(self, levels: Levels) -> None:
        assert self.frame
        self._levels = levels
        self.image.setImage(self.frame.colour_indices(levels), autoLevels=False, levels=None)

    def _drag_levels(self, levels: Levels) -> None:
        if self.frame:
            self._paint(levels)
            self.levels_dragged.emit(levels)


class _Overlay(pg.GraphicsObject):
    """Chunk and shard edges, and the selected cell."""

    def __init__(self) -> None:
        super().__init__()
        self.selected: tuple[int, int] | None = None
        self._shows_edges = True
        self._bounds = QRectF()
        self._edges: list[tuple[int, np.ndarray, np.ndarray]] = []

    def set_edges_shown(self, shown: bool) -> None:
        self._shows_edges = shown
        self.update()

    def show_edges(self, frame: Frame, bounds: QRectF) -> None:
        self.prepareGeometryChange()
        self._bounds = bounds
        self._edges = [
            (1 + 2 * level, rows - 0.5, columns - 0.5) for level, (rows, columns) in enumerate(frame.edges())
        ]

    def boundingRect(self) -> QRectF:
        return self._bounds

    def paint(self, painter: QPainter, *_: object) -> None:
        to_device, area = painter.transform(), self.viewRect().intersected(self._bounds)
        painter.resetTransform()
        size = to_device.mapRect(area)
        for width, rows, columns in self._edges if self._shows_edges else ():
            rows = rows[(rows >= area.top()) & (rows <= area.bottom())]
            columns = columns[(columns >= area.left()) & (columns <= area.right())]
            lines = []
            if len(rows) * _CLOSEST_GRID_LINES < size.height():
                lines += [to_device.map(QLineF(area.left(), y, area.right(), y)) for y in rows]
            if len(columns) * _CLOSEST_GRID_LINES < size.width():
                lines += [to_device.map(QLineF(x, area.top(), x, area.bottom())) for x in columns]
            # Dark under light, so that the lines show on every colour.
            for colour, extra in ((QColor(0, 0, 0, 60), 2), (QColor(255, 255, 255, 190), 0)):
                painter.setPen(QPen(colour, width + extra))
                painter.drawLines(lines)
        if self.selected:
            cell = to_device.mapRect(QRectF(self.selected[1] - 0.5, self.selected[0] - 0.5, 1, 1))
            grow = max(0.0, (9 - cell.width()) / 2), max(0.0, (9 - cell.height()) / 2)
            for colour, width in ((QColor("white"), 4), (theme.SELECTION, 2)):
                painter.setPen(QPen(colour, width))
                painter.drawRect(cell.adjusted(-grow[0], -grow[1], *grow))
