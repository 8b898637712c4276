"""The open stores as one tree. A group's children are loaded when a view first asks for them."""

import itertools
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from PySide6.QtCore import QAbstractItemModel, QModelIndex, QObject, Qt, Signal

from ..io import Array, Group, Node, Store, paths
from ..io.changes.base import node_differences
from ..io.errors import shown_path
from ..io.progress import Progress
from ..io.summary import columns
from .background import Latest
from .document import Document
from .text import one_line, tooltip
from .value_table import AnyIndex
from .workspace import Workspace

HEADINGS = ("Name", "Shape", "Type", "Chunks", "Codecs")
KIND_ROLE = Qt.ItemDataRole.UserRole
EDITED_ROLE = Qt.ItemDataRole.UserRole + 1
_ROOT = QModelIndex()


class Row(NamedTuple):
    path: str
    is_group: bool
    columns: tuple[str, ...] = ("", "", "", "")
    problem: str | None = None

    @classmethod
    def of(cls, node: Node) -> "Row":
        shape, *others = columns(node)
        title = node.factory.title.replace("netCDF classic ", "").strip("()")
        shape = shape if node.path or isinstance(node, Array) else title
        return cls(
            node.path,
            isinstance(node, Group) or bool(node.record.problem and node.children()),
            (shape, *others),
            node.problem,
        )


@dataclass(eq=False)
class _Item:
    id: int
    document: Document
    row: Row
    parent: "_Item | None"
    position: int
    children: list["_Item"] | None = None
    loader: Latest = field(default_factory=Latest)


class StoreTree(QAbstractItemModel):
    children_loaded = Signal()

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        # Indexes carry ids, not pointers: Qt keeps no reference to a Python object.
        self._ids = itertools.count(1)
        self._items: dict[int, _Item] = {}
        self._by_path: dict[tuple[Document, str], _Item] = {}
        self._roots: list[_Item] = []
        workspace.opened.connect(self._add)
        workspace.closing.connect(self._remove)

    def location(self, index: AnyIndex) -> tuple[Document, str] | None:
        item = self._items.get(index.internalId()) if index.isValid() else None
        return item and (item.document, item.row.path)

    def locations(self, parent: AnyIndex, first: int, last: int) -> list[tuple[Document, str]]:
        return [(item.document, item.row.path) for item in self._children(parent)[first : last + 1]]

    def reveal(self, document: Document, path: str) -> QModelIndex | None:
        """A node's index. None while a group above it is loading; `children_loaded` says when to ask again."""
        for above in reversed(list(paths.ancestors(path))):
            if item := self._by_path.get((document, above)):
                self._fetch(item)
        item = self._by_path.get((document, path))
        return item and self._index(item)

    def index(self, row: int, column: int, parent: AnyIndex = _ROOT) -> QModelIndex:
        children = self._children(parent)
        return self.createIndex(row, column, children[row].id) if 0 <= row < len(children) else QModelIndex()

    def parent(self, child: AnyIndex = _ROOT) -> QModelIndex:  # pyright: ignore[reportIncompatibleMethodOverride]
        item = self._items.get(child.internalId()) if child.isValid() else None
        return self._index(item.parent) if item and item.parent else QModelIndex()

    def rowCount(self, parent: AnyIndex = _ROOT) -> int:
        return len(self._children(parent))

    def columnCount(self, parent: AnyIndex = _ROOT) -> int:
        return len(HEADINGS)

    def hasChildren(self, parent: AnyIndex = _ROOT) -> bool:
        return bool(self._children(parent)) or self.canFetchMore(parent)

    def canFetchMore(self, parent: AnyIndex) -> bool:
        item = self._items.get(parent.internalId()) if parent.isValid() and parent.column() == 0 else None
        return item is not None and item.row.is_group and item.children is None

    def fetchMore(self, parent: AnyIndex) -> None:
        if self.canFetchMore(parent):
            self._fetch(self._items[parent.internalId()])

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        return HEADINGS[section] if role == Qt.ItemDataRole.DisplayRole else None

    def data(self, index: AnyIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        item = self._items.get(index.internalId())
        if item is None:
            return None
        row, document = item.row, item.document
        if role == Qt.ItemDataRole.DisplayRole:
            name = (paths.name(row.path) or document.name) + " …" * (item.children is None and item.loader.is_busy)
            return one_line((name, *row.columns)[index.column()], 200)
        if role == KIND_ROLE:
            return node_kind(document, row.path, row.is_group, bool(row.problem))
        if role == EDITED_ROLE:
            return is_edited(document, row.path)
        if role == Qt.ItemDataRole.ToolTipRole:
            facts = [f"{heading}: {text}" for heading, text in zip(HEADINGS[1:], row.columns, strict=True) if text]
            where = shown_path(row.path) if row.path else str(document.location)
            badge = document.badges.get(row.path)
            lines = [where, *([] if row.is_group else facts), row.problem, badge and badge.text]
            return tooltip("\n".join(filter(None, lines)))
        return None

    def _children(self, parent: AnyIndex) -> list[_Item]:
        if not parent.isValid():
            return self._roots
        item = self._items.get(parent.internalId()) if parent.column() == 0 else None
        return item.children or [] if item else []

    def _index(self, item: _Item, column: int = 0) -> QModelIndex:
        return self.createIndex(item.position, column, item.id)

    def _new_item(self, document: Document, row: Row, parent: _Item | None, position: int) -> _Item:
        item = _Item(next(self._ids), document, row, parent, position)
        self._items[item.id] = self._by_path[document, row.path] = item
        return item

    def _add(self, document: Document) -> None:
        self.beginInsertRows(_ROOT, len(self._roots), len(self._roots))
        root = self._new_item(document, Row("", True), None, len(self._roots))
        self._roots.append(root)
        self.endInsertRows()
        document.changed.connect(lambda changed: self._refresh(document, changed))
        document.reopened.connect(lambda: self._refresh(document, None))
        document.marks_changed.connect(lambda: self._repaint_store(document))
        self._load(root)

    def _remove(self, document: Document) -> None:
        root = self._by_path[document, ""]
        self.beginRemoveRows(_ROOT, root.position, root.position)
        self._roots.remove(root)
        for position, other in enumerate(self._roots):
            other.position = position
        self._forget(root)
        self.endRemoveRows()

    def _forget(self, item: _Item) -> None:
        item.loader.cancel()
        del self._items[item.id], self._by_path[item.document, item.row.path]
        for child in item.children or ():
            self._forget(child)

    def _refresh(self, document: Document, changed: set[str] | None) -> None:
        groups = None if changed is None else {"", *changed, *map(paths.parent, changed)}
        for (owner, path), item in list(self._by_path.items()):
            is_loaded = item.children is not None or item.loader.is_busy or not path
            if owner is document and is_loaded and (groups is None or path in groups):
                self._load(item)

    def _fetch(self, item: _Item) -> None:
        if item.row.is_group and item.children is None and not item.loader.is_busy:
            self._load(item)

    def _load(self, item: _Item) -> None:
        preview, path = item.document.preview, item.row.path
        item.loader.request(
            lambda progress: _rows(preview, path, progress),
            lambda rows: self._fill(item, *rows),
            lambda why: self._fill(item, item.row._replace(problem=why), []),
        )

    def _fill(self, item: _Item, own: Row, rows: list[Row]) -> None:
        item.row, old = own, item.children or []
        if [child.row.path for child in old] == [row.path for row in rows]:
            item.children = old
            for child, row in zip(old, rows, strict=True):
                child.row = row
                if child.children and not row.is_group:
                    self._replace_children(child, [])
        else:
            self._replace_children(item, rows)
        self._repaint(item)
        self.children_loaded.emit()

    def _replace_children(self, item: _Item, rows: list[Row]) -> None:
        if item.children:
            self.beginRemoveRows(self._index(item), 0, len(item.children) - 1)
            for child in item.children:
                self._forget(child)
            item.children = []
            self.endRemoveRows()
        if rows:
            self.beginInsertRows(self._index(item), 0, len(rows) - 1)
            item.children = [self._new_item(item.document, row, item, at) for at, row in enumerate(rows)]
            self.endInsertRows()

    def _repaint_store(self, document: Document) -> None:
        for item in [item for item in self._items.values() if item.document is document]:
            if item.children or item.parent is None:
                self._repaint(item)

    def _repaint(self, item: _Item) -> None:
        if item.id in self._items:
            self.dataChanged.emit(self._index(item), self._index(item, len(HEADINGS) - 1))
            if item.children:
                self.dataChanged.emit(self._index(item.children[0]), self._index(item.children[-1], len(HEADINGS) - 1))


def node_kind(document: Document, path: str, is_group: bool, is_broken: bool) -> str:
    """The name of its icon."""
    badge = document.badges.get(path)
    marked = "error" if is_broken else badge.severity if badge and badge.severity != "note" else None
    return marked or ("group" if is_group else "array")


def is_edited(document: Document, path: str) -> bool:
    """The root stands for the whole store."""
    if not path or not document.preview.changes_at(path):
        return not path and bool(document.differences)
    return any(node_differences(document.preview.stored_record(path), document.preview[path].record))


def _rows(preview: Store, path: str, progress: Progress) -> tuple[Row, list[Row]]:
    node, rows = preview[path], []
    for child in node.children():
        progress.check()
        rows.append(Row.of(child))
    return Row.of(node), rows
