"""What the tree's filter found, as a flat list that stays quick with any number of rows."""

from PySide6.QtCore import QItemSelection, QItemSelectionModel, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QStyledItemDelegate, QTableView

from ..model.search_results import SearchResults
from ..model.selection import NodeSelection
from ..model.workspace import Workspace

Selecting = QItemSelectionModel.SelectionFlag


class SearchView(QTableView):
    def __init__(
        self, workspace: Workspace, results: SearchResults, selection: NodeSelection, delegate: QStyledItemDelegate
    ) -> None:
        super().__init__()
        self._workspace, self._results, self._selection = workspace, results, selection
        self._is_following = False
        self.setAccessibleName("Nodes found")
        self.setModel(results)
        self.setItemDelegate(delegate)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        rows, columns = self.verticalHeader(), self.horizontalHeader()
        rows.hide()
        rows.setMinimumSectionSize(1)
        rows.setDefaultSectionSize(self.fontMetrics().height() + 4)
        rows.setResizeContentsPrecision(60)
        columns.setStretchLastSection(True)
        columns.setHighlightSections(False)
        columns.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        # A header that knows of the selection asks about every selected row whenever it paints.
        columns.setSelectionModel(QItemSelectionModel(results, self))
        self.selectionModel().selectionChanged.connect(self._rows_chosen)
        selection.changed.connect(self._follow)
        results.modelReset.connect(self._follow)
        results.modelReset.connect(self._fit_columns)

    def select_all_in_store(self) -> None:
        """The matches in the current store or, if it has none, in the first that has."""
        locations, current = self._results.locations, (self._workspace.document, self._workspace.path)
        here = [location for location in locations if location[0] is current[0]]
        self._selection.choose(here or locations, next((location for location in here if location == current), None))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def _fit_columns(self) -> None:
        self.setColumnWidth(0, max(70, min(self.sizeHintForColumn(0) + 8, self.viewport().width() * 3 // 5)))

    def _rows_chosen(self) -> None:
        if self._is_following:
            return
        locations, current = self._results.locations, self.currentIndex().row()
        spans = self.selectionModel().selection().toList()
        rows = sorted({row for span in spans for row in range(span.top(), span.bottom() + 1)})
        self._selection.choose([locations[row] for row in rows], locations[current] if current >= 0 else None)
        self._follow()

    def _follow(self) -> None:
        wanted, runs = {(self._workspace.document, path) for path in self._selection.paths}, []
        for row, location in enumerate(self._results.locations):
            if location in wanted and runs and runs[-1][1] == row - 1:
                runs[-1][1] = row
            elif location in wanted:
                runs.append([row, row])
        rows = QItemSelection()
        for first, last in runs:
            rows.select(self._results.index(first, 0), self._results.index(last, self._results.columnCount() - 1))
        if rows != self.selectionModel().selection():
            self._is_following = True
            self.selectionModel().select(rows, Selecting.ClearAndSelect)
            self._is_following = False
