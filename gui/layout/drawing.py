"""The base of every drawing: it paints the same on the screen, into a PNG and into an SVG."""

from collections.abc import Sequence

from PySide6.QtCore import QBuffer, QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QContextMenuEvent, QImage, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QApplication, QFileDialog, QMenu, QWidget

from ...model.background import spawn
from ...model.layout.export import write_picture
from ...model.text import one_line
from .. import theme
from ..dialogs import choose_paths, reporting
from ..widgets import tool_button

Align = Qt.AlignmentFlag
LEFT, CENTRE, RIGHT = Align.AlignLeft, Align.AlignHCenter, Align.AlignRight
Look = tuple[QColor, QBrush | None]
"""A ground, and the pattern over it."""

# From Okabe and Ito's palette for colour-blind readers.
BLUE, ORANGE, GREEN = QColor("#56b4e9"), QColor("#e69f00"), QColor("#009e73")
_PNG_SCALE = 2
_THIN_PIXELS = 14


class Drawing(QWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._menu = QMenu(self)
        for kind in ("png", "svg"):
            self._menu.addAction(f"Export as {kind.upper()}…", lambda kind=kind: spawn(self._ask_and_export(kind)))
        self._menu.addAction("Copy Picture", lambda: QApplication.clipboard().setImage(self._image()))
        self._export = tool_button("Export")
        self._export.setParent(self)
        self._export.setToolTip("Save this drawing as PNG or SVG")
        self._export.clicked.connect(self.offer_export)
        self._export.hide()

    def draw(self, painter: QPainter) -> None:
        raise NotImplementedError

    @property
    def line(self) -> int:
        """The height of a line of text."""
        return self.fontMetrics().height()

    def offer_export(self) -> None:
        self._menu.popup(self.mapToGlobal(self._export.geometry().bottomLeft()))

    def picture(self, kind: str) -> bytes:
        buffer = QBuffer()
        buffer.open(QBuffer.OpenModeFlag.WriteOnly)
        if kind == "png":
            self._image().save(buffer, "PNG")  # pyright: ignore[reportCallIssue, reportArgumentType]
        else:
            from PySide6.QtSvg import QSvgGenerator

            svg = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)  # the default version cannot clip
            svg.setOutputDevice(buffer)
            svg.setSize(self.size())
            svg.setViewBox(self.rect())
            svg.setResolution(self.logicalDpiX())
            svg.setTitle(self.accessibleName())
            self._paint(QPainter(svg))
        return bytes(buffer.data().data())

    def _image(self) -> QImage:
        image = QImage(self.size() * _PNG_SCALE, QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(_PNG_SCALE)
        self._paint(QPainter(image))
        return image

    async def _ask_and_export(self, kind: str) -> None:
        def prepare(dialog: QFileDialog) -> None:
            dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
            dialog.setNameFilter(f"{kind.upper()} pictures (*.{kind})")
            dialog.setDefaultSuffix(kind)
            dialog.selectFile(f"{self.accessibleName().lower().replace(' ', '-')}.{kind}")

        data = self.picture(kind)
        for path in await choose_paths(self.window(), "Export the drawing", prepare):
            await reporting(self.window(), "Export the drawing", write_picture(path, data))

    def _paint(self, painter: QPainter) -> None:
        with painter:
            painter.setFont(self.font())
            painter.fillRect(self.rect(), theme.background())
            painter.setPen(theme.foreground())
            self.draw(painter)

    def paintEvent(self, event: QPaintEvent) -> None:
        self._paint(QPainter(self))
        if self.hasFocus() and self.window().testAttribute(Qt.WidgetAttribute.WA_KeyboardFocusChange):
            with QPainter(self) as painter:
                outline(painter, QRectF(self.rect()).adjusted(1, 1, -1, -1), theme.ACCENT, 2)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self._menu.popup(event.globalPos())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._export.adjustSize()
        self._export.move(self.width() - self._export.width(), 0)

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Enter, QEvent.Type.Leave):
            self._export.setVisible(event.type() == QEvent.Type.Enter)
        return super().event(event)


def write(painter: QPainter, area: QRectF, text: str, align: Align = CENTRE, colour: QColor | None = None) -> None:
    """One line, cut to fit."""
    painter.setPen(colour or theme.foreground())
    shown = painter.fontMetrics().elidedText(one_line(text), Qt.TextElideMode.ElideRight, int(area.width()) + 1)
    painter.drawText(area, align | Align.AlignVCenter | Qt.TextFlag.TextDontClip, shown)


def write_upright(painter: QPainter, area: QRectF, text: str) -> None:
    painter.save()
    painter.translate(area.bottomLeft())
    painter.rotate(-90)
    write(painter, QRectF(0, 0, area.height(), area.width()), text)
    painter.restore()


def fill(painter: QPainter, area: QRectF, look: Look) -> None:
    painter.fillRect(area, look[0])
    if look[1]:
        painter.fillRect(area, look[1])


def outline(painter: QPainter, area: QRectF, colour: QColor, width: float = 1, dashed: bool = False) -> None:
    style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    painter.setPen(QPen(colour, width, style, j=Qt.PenJoinStyle.MiterJoin))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawRect(area)


def mark(painter: QPainter, area: QRectF) -> None:
    """The selection, with a dark and a light halo so that it shows by lightness alone on any ground."""
    weight = 1 if min(area.width(), area.height()) < _THIN_PIXELS else 2
    for layers, colour in ((3, QColor("black")), (2, QColor("white")), (1, theme.SELECTION)):
        outline(painter, area, colour, layers * weight + (weight == 1))


def ink_on(ground: QColor) -> QColor:
    return QColor("black" if 0.3 * ground.red() + 0.59 * ground.green() + 0.11 * ground.blue() > 135 else "white")


def legend(painter: QPainter, start: QPointF, right: float, entries: Sequence[tuple[Look, str]]) -> None:
    """Swatches in a row, which wraps."""
    x, y, line = start.x(), start.y(), painter.fontMetrics().height()
    for look, text in entries:
        width = painter.fontMetrics().horizontalAdvance(text)
        if x + line + width > right and x > start.x():
            x, y = start.x(), y + line + 1
        swatch = QRectF(x, y + 2, line - 4, line - 4)
        fill(painter, swatch, look)
        outline(painter, swatch, theme.blend(0.5))
        write(painter, QRectF(x + line, y, width + 2, line), text, LEFT)
        x += line + width + 12
