"""An array's plane as a table. A tile is loaded only when a view asks for one of its cells."""

from collections import OrderedDict
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt

from ..io.engine.cache import ChunkCache
from ..io.engine.grid import Box
from .background import Latest
from .cells import Cells, State
from .slicing import Slicing
from .text import one_line, tooltip

AnyIndex = QModelIndex | QPersistentModelIndex
STATE_ROLE = Qt.ItemDataRole.UserRole
_TILE_ROWS, _TILE_COLUMNS = 64, 32
_TILES_KEPT = 24
_ROOT = QModelIndex()


class ValueTable(QAbstractTableModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.slicing: Slicing | None = None
        self.box: Box = ()
        self._cache = ChunkCache(0)
        self._fields: tuple[str, ...] = ()
        self._size = (0, 0)
        self._tiles: OrderedDict[tuple[int, int], Cells | Latest | str] = OrderedDict()

    def show(self, slicing: Slicing | None, box: Box, cache: ChunkCache) -> None:
        if (slicing, box) == (self.slicing, self.box):
            return
        # A list of records gives each field a column.
        fields = (slicing.array.dtype.names or ()) if slicing and slicing.x is None else ()
        rows, columns = (
            (1 if axis is None else len(box[axis]) for axis in (slicing.y, slicing.x)) if slicing else (0, 0)
        )
        size = (rows, len(fields) or columns)
        keeps_place = size == self._size and all(size)
        if not keeps_place:
            self.beginResetModel()
        while self._tiles:
            self._drop_oldest()
        self.slicing, self.box, self._cache, self._fields, self._size = slicing, box, cache, fields, size
        if keeps_place:
            self.dataChanged.emit(self.index(0, 0), self.index(size[0] - 1, size[1] - 1))
            self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, 0)
            self.headerDataChanged.emit(Qt.Orientation.Vertical, 0, 0)
        else:
            self.endResetModel()

    def rowCount(self, parent: AnyIndex = _ROOT) -> int:
        return 0 if parent.isValid() else self._size[0]

    def columnCount(self, parent: AnyIndex = _ROOT) -> int:
        return 0 if parent.isValid() else self._size[1]

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        across = orientation == Qt.Orientation.Horizontal
        if self.slicing is None or role != Qt.ItemDataRole.DisplayRole or not 0 <= section < self._size[across]:
            return None
        axis = self.slicing.x if across else self.slicing.y
        if axis is None:
            return one_line(self._fields[section]) if across and self._fields else "value" if across else ""
        index = self.box[axis][section]
        label = one_line(self.slicing.view.axes[axis].label_with_units(index), 40)
        return (f"{index}\n{label}" if across else f"{index}   {label}") if label else str(index)

    def data(self, index: AnyIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if self.slicing and role == Qt.ItemDataRole.TextAlignmentRole:
            side = Qt.AlignmentFlag.AlignRight if self.slicing.components else Qt.AlignmentFlag.AlignLeft
            return side | Qt.AlignmentFlag.AlignVCenter
        if role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole, STATE_ROLE) or not index.isValid():
            return None
        tile_row, row = divmod(index.row(), _TILE_ROWS)
        tile_column, column = (0, 0) if self._fields else divmod(index.column(), _TILE_COLUMNS)
        tile = self._tile((tile_row, tile_column))
        if isinstance(tile, Latest):
            return "…" if role == Qt.ItemDataRole.DisplayRole else None
        if role == STATE_ROLE:
            return int(State.DAMAGED if isinstance(tile, str) else tile.state(row, column))
        if role == Qt.ItemDataRole.ToolTipRole:
            return tooltip(tile if isinstance(tile, str) else tile.description(row, column))
        field = self._fields[index.column()] if self._fields else None
        return "unreadable" if isinstance(tile, str) else one_line(tile.text(row, column, field))

    def _tile(self, key: tuple[int, int]) -> Cells | Latest | str:
        if key not in self._tiles:
            self._request(key)
            if len(self._tiles) > _TILES_KEPT:
                self._drop_oldest()
        self._tiles.move_to_end(key)
        return self._tiles[key]

    def _drop_oldest(self) -> None:
        if isinstance(tile := self._tiles.popitem(last=False)[1], Latest):
            tile.cancel()

    def _request(self, key: tuple[int, int]) -> None:
        slicing, cache, box = self.slicing, self._cache, list(self.box)
        assert slicing
        top, left = key[0] * _TILE_ROWS, key[1] * _TILE_COLUMNS
        for axis, start, length in ((slicing.y, top, _TILE_ROWS), (slicing.x, left, _TILE_COLUMNS)):
            if axis is not None:
                box[axis] = box[axis][start : start + length]

        def arrived(tile: Cells | str) -> None:
            self._tiles[key] = tile
            bottom = min(top + _TILE_ROWS, self._size[0]) - 1
            right = self._size[1] - 1 if self._fields else min(left + _TILE_COLUMNS, self._size[1]) - 1
            self.dataChanged.emit(self.index(top, left), self.index(bottom, right))

        self._tiles[key] = loader = Latest()
        loader.request(lambda progress: Cells.load(slicing, tuple(box), cache, progress), arrived, arrived)
