import math

from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter

from ...model.layout.sheet import Sheet
from ...model.layout.vocabulary import Box, touched
from ...model.vocabulary import shape_text
from .. import theme
from .drawing import BLUE, ORANGE, legend, outline
from .sheet_view import SheetView


class CostMap(SheetView):
    """A selection over the chunks that it touches. Dragging chooses another."""

    dragged = Signal(object)
    lines_above, lines_below = 1.0, 1.2
    most_lopsided = 1.5

    def __init__(self, title: str) -> None:
        super().__init__(f"{title} read cost")
        self.setCursor(Qt.CursorShape.CrossCursor)
        self._title = title
        self.box: Box = ()
        self._anchor: QPointF | None = None

    def show_box(self, sheet: Sheet | None, box: Box) -> None:
        self.box = box
        self.set_sheet(sheet)

    def draw(self, painter: QPainter) -> None:
        super().draw(painter)
        if self.sheet:
            counts = shape_text(map(len, touched(self.sheet.grid, self.box)))
            self.write_above(painter, f"{self._title}: {shape_text(self.sheet.grid.chunks)}", "")
            entries = [((BLUE, None), "wanted"), ((theme.blend(0.45, ORANGE), None), f"touched: {counts}")]
            legend(painter, QPointF(8, self.height() - self.line - 4), math.inf, entries)

    def draw_cells(self, painter: QPainter, sheet: Sheet) -> None:
        spans = enumerate(touched(sheet.grid, self.box))
        read = tuple(range(sheet.grid.start(a, span.start), sheet.grid.start(a, span.stop)) for a, span in spans)
        painter.fillRect(self.area(read, least=5), theme.blend(0.45, ORANGE))
        painter.fillRect(self.area(self.box, least=3), BLUE)

    def draw_marks(self, painter: QPainter, sheet: Sheet) -> None:
        outline(painter, self.area(self.box, least=3).adjusted(-0.5, -0.5, 0.5, 0.5), theme.foreground())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._anchor = self.place(event.position()) if event.button() == Qt.MouseButton.LeftButton else None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        sheet = self.sheet
        if sheet is None or self._anchor is None:
            return
        first = tuple(span.start for span in self.box)
        one, other = (
            sheet.moved(first, math.floor(at.y()), math.floor(at.x()))
            for at in (self._anchor, self.place(event.position()))
        )
        self.dragged.emit(
            tuple(
                range(min(a, b), max(a, b) + 1) if axis in (sheet.y, sheet.x) else span
                for axis, (a, b, span) in enumerate(zip(one, other, self.box, strict=True))
            )
        )

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)
        self._anchor = None
