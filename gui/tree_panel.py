from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSortFilterProxyModel, Qt, QTimer
from PySide6.QtWidgets import QLineEdit, QStyledItemDelegate, QStyleOptionViewItem, QTreeView, QWidget

from ..model.node_view import NodeView
from ..model.store_tree import EDITED_ROLE, HEADINGS, KIND_ROLE, StoreTree
from ..model.workspace import Workspace
from . import theme
from .widgets import column, described

AnyIndex = QModelIndex | QPersistentModelIndex
_WIDEST_COLUMN = 230


class _NodeDelegate(QStyledItemDelegate):
    def initStyleOption(self, option: QStyleOptionViewItem, index: AnyIndex) -> None:
        super().initStyleOption(option, index)
        if index.column() == 0:
            option.icon = theme.icon(index.data(KIND_ROLE) or "group")
            option.features |= QStyleOptionViewItem.ViewItemFeature.HasDecoration
            font = option.font
            font.setBold(bool(index.data(EDITED_ROLE)))
            option.font = font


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
    def __init__(self, workspace: Workspace, tree: StoreTree) -> None:
        super().__init__()
        self._workspace, self._tree = workspace, tree
        self._is_following = self._is_behind = False
        self.filter = QLineEdit(placeholderText="Filter…", clearButtonEnabled=True)
        described(self.filter, "Filter", "Show only nodes whose name, shape, type or codecs contain this")
        self.filter.textChanged.connect(self._apply_filter)
        self.proxy = QSortFilterProxyModel(self)
        self.proxy.setRecursiveFilteringEnabled(True)
        self.proxy.setAutoAcceptChildRows(True)
        self.proxy.setFilterCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self.proxy.setFilterKeyColumn(-1)
        self.proxy.setSourceModel(tree)
        # When rows go, the view selects a neighbour, which is no choice of the user's. Connect before it does.
        self.proxy.rowsAboutToBeRemoved.connect(lambda: self._ignore_selection(True))
        self.proxy.rowsRemoved.connect(lambda: self._ignore_selection(False))
        self.view = _NodeList("Stores")
        self.view.setModel(self.proxy)
        self.view.selectionModel().selectionChanged.connect(self._row_chosen)
        self.setLayout(column(self.filter, self.view, margin=2))
        self._expanding = QTimer(self, singleShot=True, interval=50)
        self._expanding.timeout.connect(self.view.expandAll)
        workspace.selected.connect(self._follow_selection)
        tree.children_loaded.connect(self._children_loaded)

    def _row_chosen(self) -> None:
        for index in () if self._is_following else self.view.selectionModel().selectedRows():
            if location := self._tree.location(self.proxy.mapToSource(index)):
                self._workspace.select(*location)

    def _ignore_selection(self, ignore: bool) -> None:
        self._is_following, self._is_behind = ignore, True

    def _follow_selection(self) -> None:
        document = self._workspace.document
        index = document and self._tree.reveal(document, self._workspace.path)
        self._is_behind = index is None
        if index is not None:
            shown = self.proxy.mapFromSource(index)
            self._is_following = True
            self.view.setCurrentIndex(shown)
            self._is_following = False
            self.view.scrollTo(shown)
            if not self._workspace.path:
                self.view.expand(shown)

    def _children_loaded(self) -> None:
        if self._is_behind:
            self._follow_selection()
        if self.filter.text():
            self._expanding.start()
        self.view.fit_columns()

    def _apply_filter(self, text: str) -> None:
        self._tree.load_everything(bool(text))
        self.proxy.setFilterFixedString(text.strip())
        self._follow_selection()
        if text:
            self._expanding.start()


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

    def show_group(self, view: NodeView) -> None:
        self._view = view
        self._find_group()

    def _find_group(self) -> None:
        index = self._view and self._tree.reveal(self._view.document, self._view.path)
        if index is not None and index != self.rootIndex():
            self.setRootIndex(index)
            self._tree.fetchMore(index)
        self.fit_columns()
