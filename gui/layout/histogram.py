from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from ...model.layout.plane import Colouring, Scale
from .. import theme
from . import colours
from .drawing import BLUE, LEFT, RIGHT, Drawing, write


class SizeHistogram(Drawing):
    """Of every chunk in the array, in the map's colours. Sizes rise up the page."""

    def __init__(self) -> None:
        super().__init__("Chunk size histogram")
        self.scale: Scale | None = None
        self.setFixedWidth(self.line * 8)

    def show_scale(self, scale: Scale | None) -> None:
        self.scale = scale
        self.update()

    def draw(self, painter: QPainter) -> None:
        scale, line = self.scale, self.line
        if scale is None or not scale.histogram.any():
            return

        def row(top: float) -> QRectF:
            return QRectF(6, top, self.width() - 12, line)

        title = "All ratios" if scale.is_ratio else "All sizes"
        write(painter, row(3), title + " (log)" * scale.is_logarithmic, LEFT)
        bars = QRectF(6, 2 * line + 8, self.width() - 12, self.height() - 4 * line - 16)
        write(painter, row(bars.top() - line), scale.text(scale.high), LEFT)
        write(painter, row(bars.bottom()), scale.text(scale.low), LEFT)
        counts = scale.histogram.tolist()
        write(painter, row(bars.bottom() + line + 4), f"peak: {max(counts):,}", RIGHT, theme.blend(0.7))
        height = bars.height() / len(counts)
        for at, count in enumerate(counts):
            shade = BLUE if scale.colouring == Colouring.STATE else colours.colour((at + 0.5) / len(counts))
            width = max(2, bars.width() * count / max(counts)) if count else 0
            painter.fillRect(QRectF(bars.left(), bars.bottom() - (at + 1) * height, width, max(1, height - 1)), shade)
        painter.setPen(theme.blend(0.55))
        painter.drawLine(bars.topLeft(), bars.bottomLeft())
