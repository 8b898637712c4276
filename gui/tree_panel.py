from collections.abc import Iterable

from PySide6.QtCore import QItemSelection, QModelIndex, QPersistentModelIndex, Qt, QTimer
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QLineEdit,
    QSizePolicy,
    QStackedWidget,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTreeView,
    QWidget,
)

from ..model.node_view import NodeView
from ..model.search_results import SearchResults
from ..model.selection import Location, NodeSelection
from ..model.store_tree import EDITED_ROLE, HEADINGS, KIND_ROLE, StoreTree
from ..model.workspace import Workspace
from . import theme
from .search_view import SearchView, Selecting
from .widgets import ElidedLabel, button, column, described, row

AnyIndex = QModelIndex | QPersistentModelIndex
_WIDEST_COLUMN = 230
# Qt goes through the ranges for every cell that it paints, so a more scattered selection ends with its search.
_MOST_RUNS = 200
_FILTER_HELP = """Every word must match. Enter selects all that are found.
temp: part of a name, an attribute, a type or a codec
tas_*: a whole name
units=K, units="deg C", units=deg*: an attribute's value
units!=K, units!=*: arrays with another value, or none"""


class _NodeDelegate(QStyledItemDelegate):
    def initStyleOption(self, option: QStyleOptionViewItem, index: AnyIndex) -> None:
        super().initStyleOption(option, index)
        if index.column() == 0:
            option.icon = theme.icon(index.data(KIND_ROLE) or "group")
            option.features |= QStyleOptionViewItem.ViewItemFeature.HasDecoration
            font = option.font
            font.setBold(bool(index.data(EDITED_ROLE)))
            option.font = font
        else:
            option.textElideMode = Qt.TextElideMode.ElideRight


class _NodeList(QTreeView):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setItemDelegate(_NodeDelegate(self))
        self.setUniformRowHeights(True)
        self.setIndentation(14)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.header().setResizeContentsPrecision(60)
        self._fitting = QTimer(self, singleShot=True, interval=0)
        self._fitting.timeout.connect(self._fit_now)
        self.expanded.connect(self.fit_columns)

    def fit_columns(self) -> None:
        self._fitting.start()

    def _fit_now(self) -> None:
        for at in range(len(HEADINGS)):
            self.resizeColumnToContents(at)
            self.setColumnWidth(at, self.columnWidth(at) + 8)
        # The name gives way to the shape, which must never be cut off.
        room = max(120, self.viewport().width() - self.columnWidth(1))
        self.setColumnWidth(0, min(self.columnWidth(0), room))
        self.setColumnWidth(2, min(self.columnWidth(2), _WIDEST_COLUMN))


class TreePanel(QWidget):
    """The open stores as a tree or, while the filter holds anything, the nodes that match it."""

    def __init__(self, workspace: Workspace, tree: StoreTree, selection: NodeSelection) -> None:
        super().__init__()
        self._workspace, self._tree, self._selection = workspace, tree, selection
        self._is_following = self._is_behind = self._selects_all = False
        self.filter = QLineEdit(placeholderText="Find by name, or units=K…", clearButtonEnabled=True)
        described(self.filter, "Find nodes", _FILTER_HELP)
        self.results = SearchResults(workspace, self)
        self.found = SearchView(workspace, self.results, selection, _NodeDelegate(self))
        self.status = ElidedLabel()
        self.select_all = button("Select All", "Select every match, to edit them together (Enter)", self.select_matches)
        self._found_page = QWidget()
        self._found_page.setLayout(column(row(self.status, self.select_all), self.found))
        self.select_all.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        # When rows go, the view selects a neighbour, which is no choice of the user's. Connect before it does.
        tree.rowsAboutToBeRemoved.connect(lambda: self._ignore_selection(True))
        tree.rowsRemoved.connect(lambda: self._ignore_selection(False))
        self.view = _NodeList("Stores")
        self.view.setModel(tree)
        self.view.setSelectionMode(QTreeView.SelectionMode.ExtendedSelection)
        self.view.selectionModel().selectionChanged.connect(self._rows_chosen)
        self.pages = QStackedWidget()
        self.pages.addWidget(self.view)
        self.pages.addWidget(self._found_page)
        self.setLayout(column(self.filter, self.pages, margin=2))
        self.filter.textChanged.connect(self._find)
        self.filter.returnPressed.connect(self.select_matches)
        for keys, respond in (("Esc", self.filter.clear), ("Down", self._enter_list)):
            QShortcut(QKeySequence(keys), self.filter, respond).setContext(Qt.ShortcutContext.WidgetShortcut)
        self.results.status_changed.connect(self._show_status)
        selection.changed.connect(self._follow_selection)
        tree.children_loaded.connect(self._children_loaded)

    def begin_search(self) -> None:
        self.filter.setFocus()
        self.filter.selectAll()

    def select_matches(self) -> None:
        """If the search is still running, as soon as it ends."""
        self._selects_all = self.results.is_busy
        if not self._selects_all:
            self.found.select_all_in_store()

    def _find(self, text: str) -> None:
        self._selects_all = False
        self.results.find(text)
        self.pages.setCurrentWidget(self._found_page if text.strip() else self.view)
        self._follow_selection()

    def _enter_list(self) -> None:
        (self.view if self.pages.currentWidget() is self.view else self.found).setFocus()

    def _show_status(self) -> None:
        self.status.setText(self.results.status)
        self.select_all.setEnabled(self.results.rowCount() > 0)
        if self._selects_all:
            self.select_matches()

    def _selected(self) -> list[Location]:
        spans = self.view.selectionModel().selection().toList()
        return [at for span in spans for at in self._tree.locations(span.parent(), span.top(), span.bottom())]

    def _rows_chosen(self) -> None:
        if not self._is_following:
            self._selection.choose(dict.fromkeys(self._selected()), self._tree.location(self.view.currentIndex()))
            self._follow_selection()

    def _ignore_selection(self, ignore: bool) -> None:
        self._is_following, self._is_behind = ignore, True

    def _follow_selection(self) -> None:
        document, paths = self._workspace.document, self._selection.paths
        if document is None or self.pages.currentWidget() is not self.view:
            return
        current = self._tree.reveal(document, self._workspace.path)
        if set(self._selected()) == {(document, path) for path in paths}:
            self._is_behind = False
            return
        indexes = [self._tree.reveal(document, path) for path in paths]
        self._is_behind = current is None or None in indexes
        runs = _runs(filter(None, indexes))
        if len(runs) > _MOST_RUNS:
            self._selection.choose([(document, self._workspace.path)], None)
        elif current is not None:
            self._is_following = True
            self.view.setCurrentIndex(current)
            self.view.selectionModel().select(_ranges(runs), Selecting.ClearAndSelect | Selecting.Rows)
            self._is_following = False
            self.view.scrollTo(current)
            if not self._workspace.path:
                self.view.expand(current)

    def _children_loaded(self) -> None:
        if self._is_behind:
            self._follow_selection()
        self.view.fit_columns()


def _runs(indexes: Iterable[QModelIndex]) -> list[list[QModelIndex]]:
    """The first and last of each run of neighbours."""
    runs: list[list[QModelIndex]] = []
    for index in indexes:
        if runs and index.row() == runs[-1][1].row() + 1 and index.parent() == runs[-1][1].parent():
            runs[-1][1] = index
        else:
            runs.append([index, index])
    return runs


def _ranges(runs: list[list[QModelIndex]]) -> QItemSelection:
    selection = QItemSelection()
    for first, last in runs:
        selection.select(first, last)
    return selection


class GroupOverview(_NodeList):
    """What a group holds, with room for every column."""

    def __init__(self, workspace: Workspace, tree: StoreTree) -> None:
        super().__init__("Contents of the group")
        self._tree = tree
        self._view: NodeView | None = None
        self.setModel(tree)
        self.setAlternatingRowColors(True)
        self.activated.connect(lambda index: (location := tree.location(index)) and workspace.select(*location))
        tree.children_loaded.connect(self._find_group)

    def show_group(self, view: NodeView | None) -> None:
        self._view = view
        self._find_group()

    def _find_group(self) -> None:
        index = self._view and self._tree.reveal(self._view.document, self._view.path)
        if index is not None and index != self.rootIndex():
            self.setRootIndex(index)
            self._tree.fetchMore(index)
        self.fit_columns()
