"""What is drawn over a picture: chunk edges, the selected cell and the scale bar."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from ...model.frame import Frame
from ...model.vocabulary import Axis
from .. import theme
from .plotting import round_step
from .rendering import Side

_CLOSEST_GRID_LINES = 5
_METRES = {"pm": 1e-12, "nm": 1e-9, "µm": 1e-6, "mm": 1e-3, "m": 1.0, "km": 1e3}
_OTHER_LENGTHS = {"um": 1e-6, "μm": 1e-6, "micron": 1e-6, "microns": 1e-6, "cm": 1e-2, "centimeter": 1e-2}
_OTHER_LENGTHS |= {"angstrom": 1e-10, "Å": 1e-10, "picometer": 1e-12, "kilometer": 1e3}
_OTHER_LENGTHS |= dict.fromkeys(("meter", "meters", "metre", "metres"), 1.0)


def area_of(upright: Side, across: Side, rows: range, columns: range) -> QRectF:
    """Cut off just outside the drawing, since Qt cannot draw very far away."""
    (top, bottom), (left, right) = (
        sorted(min(max(side.pixel(edge - 0.5), -20), side.length + 20) for edge in (span.start, span.stop))
        for side, span in ((upright, rows), (across, columns))
    )
    return QRectF(left, top, right - left, bottom - top)


def paint_grid(painter: QPainter, frame: Frame, upright: Side, across: Side) -> None:
    area = area_of(upright, across, upright.span, across.span)
    rows, columns = (
        [[side.pixel(edge) for edge in edges] for edges in frame.edges(axis, span[0], span[-1], most)]
        for axis, side, length in zip(
            frame.cells.slicing.shown, (upright, across), (area.height(), area.width()), strict=True
        )
        for span, most in [(side.visible(), int(length // _CLOSEST_GRID_LINES))]
    )
    left, top, width, height = map(round, (area.x(), area.y(), area.width(), area.height()))
    for level, (ys, xs) in enumerate(zip(rows, columns, strict=True)):
        # Dark under light, so that the lines show on every colour. Whole pixels are much the fastest to fill.
        for colour, reach in ((QColor(0, 0, 0, 60), level + 1), (QColor(255, 255, 255, 190), level)):
            for y in ys:
                painter.fillRect(left, int(y) - reach, width, 2 * reach + 1, colour)
            for x in xs:
                painter.fillRect(int(x) - reach, top, 2 * reach + 1, height, colour)


def paint_frame(painter: QPainter, area: QRectF, least: float) -> None:
    grow = max(0.0, (least - area.width()) / 2), max(0.0, (least - area.height()) / 2)
    for colour, width in ((QColor("white"), 4), (theme.SELECTION, 2)):
        painter.setPen(QPen(colour, width))
        painter.drawRect(area.adjusted(-grow[0], -grow[1], *grow))


def scale_bar(axis: Axis, across: Side) -> tuple[float, str] | None:
    """A round length in pixels, and its label. None unless the axis measures length."""
    metres = (_METRES | _OTHER_LENGTHS).get(axis.units)
    if not (metres and across.ruler.step):
        return None
    per_pixel = abs(across.ruler.step * (across.last - across.first)) / across.length * metres
    if not 1e-30 < per_pixel < 1e30:
        return None
    length = round_step(per_pixel * across.length / 10)
    unit = next((unit for unit in reversed(_METRES) if length >= _METRES[unit] * 0.999), "pm")
    return length / per_pixel, f"{length / _METRES[unit]:.6g} {unit}"


def paint_scale_bar(painter: QPainter, axis: Axis, upright: Side, across: Side) -> None:
    if not (bar := scale_bar(axis, across)):
        return
    area = area_of(upright, across, upright.span, across.span) & QRectF(0, 0, across.length, upright.length)
    length, text = bar
    width, height = max(length, painter.fontMetrics().horizontalAdvance(text)) + 12, painter.fontMetrics().height() + 14
    plate = QRectF(area.left() + 8, area.bottom() - 8 - height, width, height)
    painter.fillRect(plate, QColor(0, 0, 0, 150))
    painter.fillRect(QRectF(plate.center().x() - length / 2, plate.bottom() - 9, length, 4), QColor("white"))
    painter.setPen(QColor("white"))
    painter.drawText(plate.adjusted(0, 2, 0, 0), Qt.AlignmentFlag.AlignHCenter, text)
