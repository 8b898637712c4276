from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QPointF, QRectF, QTimer, Signal
from PySide6.QtGui import QPainter

from ...model.frame import Frame, Levels
from ...model.slicing import Slicing
from ...model.viewer.colouring import Layer
from ...model.viewer.patch import MOST_OBLONG, Viewport
from ...model.vocabulary import Axis
from .. import theme
from .colour_maps import COLOUR_MAPS, colour_map, ramp
from .histogram import Histogram
from .overlays import area_of, paint_frame, paint_grid, paint_scale_bar
from .plotting import CellPlot, pg
from .rendering import Side, covers, paint_layers

_OVERVIEW_SIDE, _OVERVIEW_LEAST_SIDE = 120, 28
_SMALLEST_VIEW = 0.5


class ImageView(CellPlot):
    levels_dragged = Signal(object)
    looked_at = Signal(object)
    """The user has panned or zoomed, or the view has another size. Carries the Viewport."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Image")
        self.frame: Frame | None = None
        self.pictures: Sequence[Sequence[Layer]] = ()
        self.colours = colour_map(next(iter(COLOUR_MAPS)))
        self.shows_grid = self.shows_guides = True
        self.dimension_across: Axis | None = None
        self._framing: object = None
        self._colour: int | None = None
        self.canvas, self.overview = _Canvas(self), _Overview(self)
        self.histogram = Histogram()
        self.histogram.dragged.connect(self._drag_levels)
        self.addItem(self.histogram)
        self.themed_axes.append(self.histogram.axis)
        self._announcing = QTimer(self, singleShot=True, interval=0)
        self._announcing.timeout.connect(self._announce)
        self._wanted: tuple[range, range] | None = None
        self.box.sigRangeChangedManually.connect(self._forget_wanted)
        self.box.sigResized.connect(self._resized)
        self.box.sigRangeChanged.connect(self._moved)
        self.apply_theme()

    def set_colour_map(self, name: str) -> None:
        self.colours = colour_map(name)
        self.histogram.set_colours(self.colours if self._colour is None else ramp(self._colour))
        self.redraw()

    def show_frame(self, frame: Frame, levels: Levels | None) -> None:
        """One frame by itself, with nothing more to load around it."""
        slicing, layer = frame.cells.slicing, Layer(frame, levels or frame.auto_levels)
        rows, columns = (frame.cells.box[axis] for axis in slicing.shown)
        self.show_plane(slicing, (rows, columns), (rows, columns))
        self.show_pictures([[layer]], layer)

    def show_plane(self, slicing: Slicing, spans: tuple[range, range], seen: tuple[range, range]) -> None:
        """The axes. The view moves to `seen` only if the plane is another one."""
        upward, across = (slicing.view.axes[axis] for axis in slicing.shown)
        self.dimension_across = across
        self.upward.show_dimension(upward, spans[0], self.true_spacing)
        self.across.show_dimension(across, spans[1], self.true_spacing)
        # Rising coordinates go up, so north is at the top. Without any, row 0 is, as in a photograph.
        self.box.invertY((upward.direction > 0) == upward.points_down if upward.direction else True)
        self.box.invertX(across.direction < 0)
        framing = slicing.view.document, slicing.view.path, slicing.shown, spans, self.true_spacing
        if framing != self._framing:
            self._framing, ratio = framing, _cell_ratio(upward, across)
            oblong = ratio * len(seen[1]) / len(seen[0])
            self.box.setAspectLocked(1 / MOST_OBLONG <= oblong <= MOST_OBLONG, ratio)
            self.look_at(*seen)

    def show_pictures(self, pictures: Sequence[Sequence[Layer]], current: Layer) -> None:
        """The last lies on top. The histogram is of `current`."""
        self.frame, self.pictures, self._colour = current.frame, pictures, current.colour
        self.histogram.set_shown(not current.frame.look.labels)
        self.histogram.set_colours(self.colours if current.colour is None else ramp(current.colour))
        self.histogram.show_frame(current.frame, current.levels)
        self.redraw()

    def forget(self) -> None:
        self.frame, self.pictures, self._framing, self.dimension_across = None, (), None, None
        self.histogram.forget()

    def show_selection(self, cell: tuple[int, int]) -> None:
        if cell != self.selected:
            self.selected = cell
            self.redraw()

    def redraw(self) -> None:
        self.canvas.update()
        self.overview.place()

    def look_at(self, rows: range, columns: range) -> None:
        self._wanted = rows, columns
        ranges = {"xRange": self.across.ruler.edges(columns), "yRange": self.upward.ruler.edges(rows)}
        self.box.setRange(**ranges, padding=0.01 if self._wanted == (self.upward.span, self.across.span) else 0)

    def centre_on(self, place: QPointF) -> None:
        self._forget_wanted()
        self.box.translateBy(place - self.box.viewRect().center())

    def zoom(self, factor: float) -> None:
        self._forget_wanted()
        super().zoom(factor)

    def fit(self) -> None:
        self.look_at(self.upward.span, self.across.span)

    def sides(self) -> tuple[Side, Side]:
        """Upright and across, from the top left corner."""
        (left, right), (bottom, top) = self.box.viewRange()
        left, right = (right, left) if self.box.xInverted() else (left, right)
        bottom, top = (top, bottom) if self.box.yInverted() else (bottom, top)
        return (
            Side(top, bottom, max(1, self.box.height()), self.upward.ruler, self.upward.span),
            Side(left, right, max(1, self.box.width()), self.across.ruler, self.across.span),
        )

    def _forget_wanted(self) -> None:
        self._wanted = None

    def _resized(self) -> None:
        """Until the user moves the view, it keeps to what it was asked to show."""
        self.canvas.prepareGeometryChange()
        if self._wanted:
            self.look_at(*self._wanted)
        self._moved()

    def _moved(self) -> None:
        self.redraw()
        self._announcing.start()

    def _announce(self) -> None:
        upright, across = sides = self.sides()
        size = max(abs(side.last - side.first) / len(side.span) for side in sides)
        smallest = min(abs(side.last - side.first) for side in sides)
        # Zooming stops before the picture is lost as a speck, or inside one cell.
        if self._wanted is None and min(abs(side.last - side.first) / len(side.span) for side in sides) > 20:
            self.box.scaleBy((19 / size, 19 / size))
        elif self._wanted is None and smallest < _SMALLEST_VIEW and not (upright.ruler.knots or across.ruler.knots):
            self.box.scaleBy((1.01 * _SMALLEST_VIEW / smallest,) * 2)
        elif self.pictures:
            rows, columns = (abs(side.last - side.first) / side.length / self.devicePixelRatioF() for side in sides)
            self.looked_at.emit(Viewport(upright.visible(), across.visible(), (rows, columns)))

    def _drag_levels(self, levels: Levels) -> None:
        self.pictures = [
            [layer._replace(levels=levels) if layer.frame is self.frame else layer for layer in picture]
            for picture in self.pictures
        ]
        self.redraw()
        self.levels_dragged.emit(levels)


def _cell_ratio(upward: Axis, across: Axis) -> float:
    """A cell's width over its height."""
    units = {upward.units, across.units}
    is_alike = (len(units) == 1 or units == {"°N", "°E"}) and not (upward.is_time or across.is_time)
    ratio = abs(across.ruler.step / upward.ruler.step) if across.ruler.step and upward.ruler.step and is_alike else 1
    return ratio if 1e-6 < ratio < 1e6 else 1


class _Canvas(pg.GraphicsObject):
    """It lies over the view box in pixels, since Qt's transforms do not reach to the end of a very long dimension."""

    def __init__(self, view: ImageView) -> None:
        super().__init__()
        self._view, self._box = view, view.box
        self.setParentItem(view.box)

    def boundingRect(self) -> QRectF:
        return self._box.rect()

    def paint(self, painter: QPainter, *_: object) -> None:
        view = self._view
        if not (view.pictures and view.frame and view.dimension_across):
            return
        upright, across = view.sides()
        for layers in view.pictures[-1:] if covers(view.pictures[-1], upright, across) else view.pictures:
            paint_layers(painter, layers, view.colours, upright, across)
        if view.shows_grid:
            paint_grid(painter, view.frame, upright, across)
        if view.selected and view.shows_guides:
            rows, columns = (range(at, at + 1) for at in view.selected)
            paint_frame(painter, area_of(upright, across, rows, columns), 9)
        paint_scale_bar(painter, view.dimension_across, upright, across)


class _Overview(pg.GraphicsObject):
    """The whole plane in a corner, with the part that is in view. A click or a drag moves there."""

    def __init__(self, view: ImageView) -> None:
        super().__init__()
        self._view, self._area = view, QRectF()
        self.setParentItem(view.box)
        self.setZValue(1)
        self.setToolTip("Where the view is in the whole plane. Click or drag to move it.")

    def place(self) -> None:
        view, (upright, across) = self._view, self._view.sides()
        is_zoomed = any(len(side.visible()) < 0.7 * len(side.span) for side in (upright, across))
        self.setVisible(bool(view.pictures) and is_zoomed and view.shows_guides and across.length > 2 * _OVERVIEW_SIDE)
        if self.isVisible():
            height, width = (len(s.span) * s.length / abs(s.last - s.first) for s in (upright, across))
            height, width = (
                max(_OVERVIEW_LEAST_SIDE, _OVERVIEW_SIDE * n / max(height, width)) for n in (height, width)
            )
            self.prepareGeometryChange()
            self._area = QRectF(0, 0, round(width), round(height))
            self.setPos(round(across.length - width) - 8, 8)
            self.update()

    def boundingRect(self) -> QRectF:
        return self._area.adjusted(-6, -6, 6, 6)

    def _sides(self) -> list[Side]:
        sides = []
        for side, length in zip(self._view.sides(), (self._area.height(), self._area.width()), strict=True):
            first, last = sorted(side.ruler.edges(side.span), reverse=side.last < side.first)
            sides.append(side._replace(first=first, last=last, length=length))
        return sides

    def paint(self, painter: QPainter, *_: object) -> None:
        view, (upright, across) = self._view, self._sides()
        painter.fillRect(self._area.adjusted(-2, -2, 2, 2), theme.background())
        painter.fillRect(self._area.adjusted(-1, -1, 1, 1), theme.blend(0.6))
        painter.fillRect(self._area, theme.blend(0.1))
        for layers in view.pictures:
            paint_layers(painter, layers, view.colours, upright, across)
        rows, columns = (side.visible() for side in view.sides())
        paint_frame(painter, area_of(upright, across, rows, columns), 5)

    def mouseClickEvent(self, event: Any) -> None:
        event.accept()
        shares = event.pos().y() / self._area.height(), event.pos().x() / self._area.width()
        y, x = (s.first + (s.last - s.first) * min(max(at, 0), 1) for s, at in zip(self._sides(), shares, strict=True))
        self._view.centre_on(QPointF(x, y))

    mouseDragEvent = mouseClickEvent
