from collections.abc import Callable

from PySide6.QtCore import QAbstractItemModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QAction, QKeySequence, QShortcut
from PySide6.QtWidgets import QComboBox, QStyledItemDelegate, QStyleOptionViewItem, QTreeView, QWidget

from ...model.attribute_tree import EDITED_ROLE, MIXED_ROLE, NAME, TYPE, VALUE, AttributeTree, Route
from ...model.node_view import NodeView
from ...model.selection import NodeSelection
from ...model.text import one_line
from ...model.vocabulary import Refusal
from ...model.workspace import Workspace
from ..widgets import Notice, Placeholder, button, column, row
from .dialog import AttributeDialog

AnyIndex = QModelIndex | QPersistentModelIndex
Apply = Callable[[str, str, str | None], None]
_LONGEST_INLINE = 200


class AttributePanel(QWidget):
    def __init__(self, workspace: Workspace, selection: NodeSelection) -> None:
        super().__init__()
        self.model = AttributeTree(workspace, selection, self)
        self._shown: NodeView | None = None
        self._expanded: set[Route] = set()
        self._current: Route = ()
        self.view = QTreeView(uniformRowHeights=True, indentation=12)
        self.view.setAlternatingRowColors(True)
        self.view.setAccessibleName("Attributes")
        self.view.setModel(self.model)
        self.view.setItemDelegate(_Delegate(self))
        self.view.setSelectionMode(QTreeView.SelectionMode.ExtendedSelection)
        self.view.setExpandsOnDoubleClick(False)
        self.view.expanded.connect(lambda index: self._expanded.add(self.model.route(index)))
        self.view.collapsed.connect(lambda index: self._expanded.discard(self.model.route(index)))
        self.view.selectionModel().selectionChanged.connect(self._selection_changed)
        self.empty = Placeholder(size=1.0)
        self.view.viewport().setLayout(column(self.empty))
        self.scope, self.notice = Notice(), Notice()

        self.add_action = QAction("&Add Attribute…", self, shortcut=QKeySequence("Ctrl+Shift+A"))
        self.edit_action = QAction("&Edit Attribute…", self)
        self.delete_action = QAction("&Delete Attribute", self, shortcut=QKeySequence(QKeySequence.StandardKey.Delete))
        self.delete_action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self.add_action.triggered.connect(self.add)
        self.edit_action.triggered.connect(lambda: self.edit(self.view.currentIndex()))
        self.delete_action.triggered.connect(self.delete)
        self.view.addActions([self.add_action, self.edit_action, self.delete_action])
        keys = [QKeySequence(key) for key in ("F2", "Return", "Enter")]
        in_place = QShortcut(self.view)
        in_place.setContext(Qt.ShortcutContext.WidgetShortcut)
        in_place.setKeys(keys)
        in_place.activated.connect(self._edit_value)
        self.view.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.add_button = button("Add…", "Add an attribute", self.add_action.trigger)
        self.edit_button = button(
            "Edit…", "Rename, retype or change it. A double click edits in place.", self.edit_action.trigger
        )
        self.delete_button = button("Delete", "Delete the selected attributes", self.delete_action.trigger)
        buttons = row(self.add_button, self.edit_button, self.delete_button)
        self.setLayout(column(self.scope, self.view, self.notice, buttons, margin=2, stretch=self.view))
        self.model.refused.connect(self.notice.say)
        self.model.refilled.connect(self._refilled)
        selection.changed.connect(self._enable)
        self._enable()

    def add(self) -> None:
        title, add = f"Add attribute{self._of_many('to')}", self._for_these_nodes(self.model.add)
        self._open(AttributeDialog(self, title, self.model.types(), self.model.implied_type, add))

    def edit(self, index: AnyIndex) -> None:
        route, attribute = self.model.route(index), self.model.attribute(index)

        @self._for_these_nodes
        def apply(name: str, text: str, kind: str | None) -> None:
            is_new = text != shown_text or (bool(route[1:]) and kind not in (None, attribute.type))
            self.model.edit(route, name if name != str(route[-1]).strip() else None, text if is_new else None, kind)

        implied = self.model.implied_type if len(route) == 1 else lambda _: attribute.type
        dialog = AttributeDialog(self, f"Edit attribute{self._of_many('of')}", self.model.types(route), implied, apply)
        dialog.name.setText(str(route[-1]))
        dialog.name.setEnabled(isinstance(route[-1], str))
        if variety := self.model.variety(route):
            dialog.value.setPlaceholderText(one_line(f"Now {variety}. Type one value for all, or leave this empty."))
        else:
            dialog.value.setPlainText(self.model.long_text(attribute))
        shown_text = dialog.value.toPlainText()
        dialog.value.setFocus()
        self._open(dialog)

    def _edit_value(self) -> None:
        """The keyboard moves by whole rows, and would otherwise always edit the name."""
        value = self.view.currentIndex().siblingAtColumn(VALUE)
        if value.flags() & Qt.ItemFlag.ItemIsEditable:
            self.view.setCurrentIndex(value)
            self.view.edit(value)

    def delete(self) -> None:
        try:
            self.model.delete([self.model.route(index) for index in self.view.selectionModel().selectedRows()])
        except Refusal as refusal:
            self.notice.say(str(refusal))

    def _for_these_nodes(self, apply: Apply) -> Apply:
        """A node or store that was still loading when a dialog opened must not get what was meant for another."""
        subject = self.model.subject

        def checked(name: str, text: str, kind: str | None) -> None:
            if self.model.subject != subject:
                raise Refusal("Another node has been selected since this opened. Cancel, and begin again.")
            apply(name, text, kind)

        return checked

    def _of_many(self, word: str) -> str:
        return f" {word} {len(self.model.paths):,} nodes" * (len(self.model.paths) > 1)

    @staticmethod
    def _open(dialog: AttributeDialog) -> None:
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.open()

    def _selection_changed(self) -> None:
        self._enable()
        if self.view.selectionModel().hasSelection():
            self._current = self.model.route(self.view.currentIndex())

    def _enable(self) -> None:
        editable, selected = self.model.is_editable, len(self.view.selectionModel().selectedRows())
        for action, pressed, enabled in (
            (self.add_action, self.add_button, editable),
            (self.edit_action, self.edit_button, editable and selected == 1),
            (self.delete_action, self.delete_button, editable and selected > 0),
        ):
            action.setEnabled(enabled)
            pressed.setEnabled(enabled)

    def _refilled(self) -> None:
        view = self.model.view
        if not (view and view.is_same_node(self._shown)):
            self._expanded, self._current = set(), ()
        self._shown = view
        self.notice.say("")
        self.empty.setText("No attributes" if view and not view.node.record.problem else "")
        self.empty.setVisible(not self.model.rowCount())
        count = len(self.model.paths)
        self.scope.say(
            f"{count:,} nodes are selected. Double-click a value to set it on all of them." * (count > 1), False
        )
        self._restore(QModelIndex(), self._current)
        self.view.setRootIsDecorated(any(self.model.item(at).hasChildren() for at in range(self.model.rowCount())))
        for at in (NAME, TYPE):
            self.view.resizeColumnToContents(at)
        self.view.setColumnWidth(NAME, min(max(70, self.view.columnWidth(NAME) + 10), self.view.width() * 2 // 5))
        self.view.setColumnWidth(TYPE, min(self.view.columnWidth(TYPE) + 4, 70))
        self._enable()

    def _restore(self, parent: QModelIndex, current: Route) -> None:
        for index in (self.model.index(at, NAME, parent) for at in range(self.model.rowCount(parent))):
            if self.model.route(index) == current:
                self.view.setCurrentIndex(index)
            if self.model.route(index) in self._expanded and self.model.hasChildren(index):
                self.view.expand(index)
                self._restore(index, current)


class _Delegate(QStyledItemDelegate):
    def __init__(self, panel: AttributePanel) -> None:
        super().__init__(panel)
        self._panel = panel

    def initStyleOption(self, option: QStyleOptionViewItem, index: AnyIndex) -> None:
        super().initStyleOption(option, index)
        font = option.font
        font.setBold(bool(index.data(EDITED_ROLE)))
        font.setItalic(bool(index.data(MIXED_ROLE)))
        option.font = font

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: AnyIndex) -> QWidget:
        model = self._panel.model
        attribute = model.attribute(index)
        if index.column() == TYPE:
            types = QComboBox(parent)
            types.addItems(list(dict.fromkeys((index.data(), *model.types(model.route(index))))))
            types.setMinimumWidth(90)
            types.activated.connect(lambda: (self.commitData.emit(types), self.closeEditor.emit(types)))
            return types
        needs_room = (
            attribute.type == "json" or len(attribute.text) > _LONGEST_INLINE or not attribute.text.isprintable()
        )
        if index.column() == VALUE and needs_room:
            self._panel.edit(index)
            return None  # pyright: ignore[reportReturnType]
        return super().createEditor(parent, option, index)

    def setModelData(self, editor: QWidget, model: QAbstractItemModel, index: AnyIndex) -> None:
        if isinstance(editor, QComboBox):
            model.setData(index, editor.currentText())
        else:
            super().setModelData(editor, model, index)
