from PySide6.QtCore import QItemSelectionModel, QModelIndex, QPersistentModelIndex, Signal
from PySide6.QtGui import QPainter, QPalette
from PySide6.QtWidgets import QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from ...model.cells import State
from ...model.value_table import STATE_ROLE, ValueTable
from .. import theme

AnyIndex = QModelIndex | QPersistentModelIndex
_MOST_SELECTED = 2**16


class TableView(QTableView):
    picked = Signal(object, object)

    def __init__(self, table: ValueTable) -> None:
        super().__init__()
        self.setAccessibleName("Table of values")
        self._table, self._is_following = table, False
        self.setModel(table)
        self.setItemDelegate(_StateDelegate(self))
        self.setSelectionMode(QTableView.SelectionMode.ContiguousSelection)
        self.setCornerButtonEnabled(False)
        self.setTabKeyNavigation(False)
        self.setWordWrap(False)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setSectionsClickable(False)
            header.setHighlightSections(False)
        table.modelReset.connect(self._size_columns)
        self._size_columns()

    def show_selection(self, cell: tuple[int, int]) -> None:
        slicing, (top, left) = self._table.slicing, self._corner
        column = cell[1] - left if slicing and slicing.x is not None else max(0, self.currentIndex().column())
        if (index := self._table.index(cell[0] - top, column)) != self.currentIndex():
            self._is_following = True
            self.selectionModel().setCurrentIndex(index, QItemSelectionModel.SelectionFlag.ClearAndSelect)
            self._is_following = False

    def currentChanged(self, current: AnyIndex, previous: AnyIndex) -> None:
        super().currentChanged(current, previous)
        if current.isValid() and not self._is_following:
            self.picked.emit(current.row() + self._corner[0], current.column() + self._corner[1])

    def selectAll(self) -> None:
        """Only what is in view, if there is much more: Qt would ask after each of a million rows."""
        if self._table.rowCount() * self._table.columnCount() <= _MOST_SELECTED:
            super().selectAll()
        else:
            self.setSelection(self.viewport().rect(), QItemSelectionModel.SelectionFlag.ClearAndSelect)

    def spans(self, selected: bool) -> tuple[range, range]:
        """The indices of the selected rows and columns, or of those in view."""
        if selected and self.selectionModel().hasSelection():
            block = self.selectionModel().selection().first()
            rows, columns = (block.top(), block.bottom()), (block.left(), block.right())
        else:
            area = self.viewport().rect()
            rows = self.rowAt(0), self.rowAt(area.bottom()) % self._table.rowCount()
            columns = self.columnAt(0), self.columnAt(area.right()) % self._table.columnCount()
        top, left = self._corner
        return range(top + rows[0], top + rows[1] + 1), range(left + columns[0], left + columns[1] + 1)

    @property
    def _corner(self) -> tuple[int, int]:
        return self._table.slicing.corner(self._table.box) if self._table.slicing else (0, 0)

    def _size_columns(self) -> None:
        if self._table.slicing:
            characters = self._table.slicing.cell_characters
            self.horizontalHeader().setDefaultSectionSize(self.fontMetrics().horizontalAdvance("0" * characters))
        self.horizontalHeader().setStretchLastSection(self._table.columnCount() == 1 and not self._is_numeric)

    @property
    def _is_numeric(self) -> bool:
        return bool(self._table.slicing and self._table.slicing.components)


class _StateDelegate(QStyledItemDelegate):
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: AnyIndex) -> None:
        if state := index.data(STATE_ROLE):
            ground, pattern = theme.state_look(State(state))
            painter.fillRect(option.rect, ground)
            painter.fillRect(option.rect.adjusted(0, 0, 18 - option.rect.width(), 0), pattern)
            option = QStyleOptionViewItem(option)
            option.palette.setColor(QPalette.ColorRole.Text, theme.blend(0.7))
        super().paint(painter, option, index)
