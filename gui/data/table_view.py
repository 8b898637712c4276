from PySide6.QtCore import QModelIndex, QPersistentModelIndex, Signal
from PySide6.QtGui import QPainter, QPalette
from PySide6.QtWidgets import QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from ...model.cells import State
from ...model.value_table import STATE_ROLE, ValueTable
from .. import theme

AnyIndex = QModelIndex | QPersistentModelIndex


class TableView(QTableView):
    picked = Signal(int, int)

    def __init__(self, table: ValueTable) -> None:
        super().__init__()
        self.setAccessibleName("Table of values")
        self._table, self._is_following = table, False
        self.setModel(table)
        self.setItemDelegate(_StateDelegate(self))
        # Selecting whole rows or columns would make the headers ask after a million cells.
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setWordWrap(False)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setSectionsClickable(False)
            header.setHighlightSections(False)
        table.modelReset.connect(self._size_columns)

    def show_selection(self, cell: tuple[int, int]) -> None:
        slicing = self._table.slicing
        column = cell[1] if slicing and slicing.x is not None else max(0, self.currentIndex().column())
        self._is_following = True
        self.setCurrentIndex(self._table.index(cell[0], column))
        self._is_following = False

    def currentChanged(self, current: AnyIndex, previous: AnyIndex) -> None:
        super().currentChanged(current, previous)
        if current.isValid() and not self._is_following:
            self.picked.emit(current.row(), current.column())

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
