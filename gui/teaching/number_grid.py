"""The playground's array, every element numbered, cut into chunks and shards."""

import itertools
import math

from PySide6.QtCore import QPointF, QRectF, Signal
from PySide6.QtGui import QFont, QMouseEvent, QPainter

from ...model.cells import State
from ...model.layout.vocabulary import ChunkGrid, Index
from ...model.teaching.specimen import Focus, Specimen
from .. import theme
from ..layout.drawing import BLUE, LEFT, Drawing, fill, legend, mark, outline, write, write_upright

_LARGEST_CELL, _GAP = 64, 14


class NumberGrid(Drawing):
    pointed = Signal(object)

    def __init__(self) -> None:
        super().__init__("Numbered array")
        self.specimen: Specimen | None = None
        self.focus: Focus | None = None
        self.setMinimumSize(260, 180)

    def show_specimen(self, specimen: Specimen | None, focus: Focus | None) -> None:
        self.specimen, self.focus = specimen, focus
        self.update()

    def cells(self) -> dict[Index, QRectF]:
        """Each element's square, overhang included."""
        if self.specimen is None:
            return {}
        sheet, line = self.specimen.sheet, self.line
        rank = len(sheet.labels)
        planes = sheet.size(0) if rank == 3 else 1
        rows, columns = (min(sheet.reach(axis), 2 * sheet.size(axis)) for axis in (sheet.y, sheet.x))
        room = QRectF(self.rect()).adjusted(line + 8, 6, -8, -2 * line - 8)

        def side_with(across: int) -> float:
            down = math.ceil(planes / across)
            widest = (room.width() + _GAP) / across - _GAP
            return max(2, min(_LARGEST_CELL, widest / columns, (room.height() / down - line - 2) / rows))

        across = max(range(1, planes + 1), key=side_with)
        side = math.floor(side_with(across))
        width, height = columns * side + _GAP, rows * side + line + 2
        corner = room.center() - QPointF(across * width - _GAP, math.ceil(planes / across) * height) / 2
        return {
            (plane, row, column)[-rank:]: QRectF(
                round(corner.x()) + plane % across * width + column * side,
                round(corner.y()) + plane // across * height + line + 2 + row * side,
                side,
                side,
            )
            for plane, row, column in itertools.product(range(planes), range(rows), range(columns))
        }

    def draw(self, painter: QPainter) -> None:
        specimen, focus, cells, line = self.specimen, self.focus, self.cells(), self.line
        if specimen is None or focus is None:
            return
        sheet, values = specimen.sheet, specimen.values
        painter.save()
        font = QFont(self.font())
        font.setPixelSize(max(6, int(next(iter(cells.values())).height() * 0.38)))
        painter.setFont(font)
        for element, cell in cells.items():
            is_inside = all(at < size for at, size in zip(element, values.shape, strict=True))
            is_focused = sheet.grid.chunk_of(element) in focus.chunks
            ground = theme.blend(0.35, BLUE) if is_focused else theme.background()
            fill(painter, cell, (ground, None if is_inside else theme.state_look(State.MISSING)[1]))
            outline(painter, cell, theme.blend(0.2))
            if is_inside:
                write(painter, cell, f"{values[element]:g}")
        painter.restore()
        for area in _blocks(cells, sheet.grid):
            outline(painter, area, theme.blend(0.75), 2)
        for area in _blocks(cells, sheet.shards) if sheet.shards else ():
            outline(painter, area, theme.foreground(), 5)
        if focus.element in cells:
            mark(painter, cells[focus.element])
        whole = _blocks(cells, None)
        for plane, area in enumerate(whole if values.ndim == 3 else ()):
            write(
                painter,
                QRectF(area.left(), area.top() - line - 2, area.width() + _GAP, line),
                f"{sheet.labels[0]} = {plane}",
                LEFT,
            )
        write(
            painter,
            QRectF(whole[0].left(), whole[-1].bottom() + 3, whole[0].width() + line, line),
            f"{sheet.labels[-1]} →",
            LEFT,
        )
        if sheet.y is not None:
            write_upright(
                painter,
                QRectF(whole[0].left() - line - 4, whole[0].top() - line, line, whole[0].height() + 2 * line),
                f"← {sheet.labels[sheet.y]}",
            )
        entries = [
            ((theme.blend(0.35, BLUE), None), "the chunk in view" if specimen.has_chunks else "one run, with no chunks")
        ]
        entries += [(theme.state_look(State.MISSING), "overhang")] * (len(cells) > values.size)
        entries += [((theme.foreground(), None), "shard edge")] * bool(sheet.shards)
        legend(painter, QPointF(8, self.height() - line - 3), math.inf, entries)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        for element, cell in self.cells().items():
            if cell.contains(event.position()):
                self.pointed.emit(element)
                return


def _blocks(cells: dict[Index, QRectF], grid: ChunkGrid | None) -> list[QRectF]:
    """The outline of each chunk in each plane; with no grid, of each plane."""
    areas: dict[object, QRectF] = {}
    for element, cell in cells.items():
        key = (element[:-2], grid and grid.chunk_of(element))
        areas[key] = areas.get(key, cell).united(cell)
    return list(areas.values())
