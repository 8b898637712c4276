"""The selected nodes' attributes, with nested JSON as branches. Each edit stages one step of undo."""

import copy
from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QStandardItem, QStandardItemModel

from ..io import Change, DeleteAttribute, Node, Refusal, RenameAttribute, SetAttribute, jsontext
from ..io.attributes.parsing import implied_type, parse_as
from ..io.attributes.value import JSON_TYPES, Attribute
from ..io.errors import shown_path
from ..io.record import Record
from ..io.search import holders
from .background import Latest
from .node_view import NodeView
from .selection import NodeSelection
from .shared_attributes import SharedAttribute, shared_attributes
from .text import one_line, tooltip
from .value_table import AnyIndex
from .workspace import Workspace

NAME, TYPE, VALUE = range(3)
EDITED_ROLE = Qt.ItemDataRole.UserRole + 1
MIXED_ROLE = Qt.ItemDataRole.UserRole + 2
_KEY_ROLE = Qt.ItemDataRole.UserRole
_NESTED_ROWS = 1000
_NODES_ASKED = 200

Route = tuple[Any, ...]
"""An attribute's name, then the keys and positions that lead into its JSON."""


class AttributeTree(QStandardItemModel):
    refused = Signal(str)
    refilled = Signal()

    def __init__(self, workspace: Workspace, selection: NodeSelection, parent: QObject) -> None:
        super().__init__(0, 3, parent)
        self.setHorizontalHeaderLabels(["Name", "Type", "Value"])
        self._workspace, self._selection, self._loader = workspace, selection, Latest()
        self.view: NodeView | None = None
        self.paths: list[str] = []
        """The nodes that the rows are of."""
        self._entries: list[tuple[Route, Attribute]] = []
        self._shared: dict[str, SharedAttribute] = {}
        workspace.view_changed.connect(self._refill)
        selection.changed.connect(self._selection_changed)

    @property
    def is_editable(self) -> bool:
        if len(self.paths) > 1:
            return self.paths == self._selection.paths
        return self.view is not None and not self.view.node.record.problem and len(self._selection.paths) <= 1

    @property
    def _nodes(self) -> list[Node]:
        """With every change staged so far, even one that the rows do not show yet."""
        return [self.view.document.preview[path] for path in self.paths] if self.view else []

    @property
    def subject(self) -> object:
        """Equal for as long as the rows are of the same nodes."""
        return self.view and self.view.document, tuple(self.paths)

    def _holder(self, name: str = "") -> Record:
        return holders(self._nodes, name)[0].record

    def variety(self, route: Route) -> str:
        """How the nodes' values of an attribute differ; empty if they do not."""
        shared = self._shared.get(route[0])
        return shared.summary if shared and len(shared.texts) > 1 else ""

    def route(self, index: AnyIndex) -> Route:
        return self._entry(index)[0] if index.isValid() else ()

    def attribute(self, index: AnyIndex) -> Attribute:
        return self._entry(index)[1]

    def types(self, route: Route = ()) -> tuple[str, ...]:
        record = self._holder()
        return JSON_TYPES if len(route) > 1 else record.factory.attributes.types(record)

    def implied_type(self, name: str) -> str | None:
        """None also if the nodes' own rules do not agree on one."""
        kinds = {implied_type(node.record, name) for node in self._nodes[:_NODES_ASKED]}
        return kinds.pop() if len(kinds) == 1 else None

    @staticmethod
    def long_text(attribute: Attribute) -> str:
        return jsontext.dumps(attribute.plain, "  ") if attribute.type == "json" else attribute.text

    def add(self, name: str, text: str, kind: str | None) -> None:
        if name in (record := self._holder(name)).attributes:
            where = f" in {shown_path(record.path)}" * (len(self.paths) > 1)
            raise Refusal(f"{name} exists already{where}. Edit it, or choose another name.")
        self._stage([SetAttribute(path, name, text, kind) for path in self.paths])

    def edit(self, route: Route, name: str | None = None, text: str | None = None, kind: str | None = None) -> None:
        """Rename, retype or give a new value. Raises a Refusal.

        A value goes to every node, which reads it by its own rules. The rest applies to those that have the attribute.
        """
        if route[1:]:
            self._edit_nested(route, name, text, kind)
            return
        old, having = route[0], holders(self._nodes, route[0])
        new = old if name is None else name
        changes: list[Change] = [RenameAttribute(node.path, old, new) for node in having if new != old]
        if text is not None:
            changes += [SetAttribute(path, new, text, kind) for path in self.paths]
        elif kind is not None:
            own = ((node.path, node.factory.attributes.understood(node.record, old)) for node in having)
            changes += [SetAttribute(path, new, attribute.text, kind) for path, attribute in own]
        self._stage(changes)

    def delete(self, routes: Sequence[Route]) -> None:
        whole = list(dict.fromkeys(route[0] for route in routes if len(route) == 1))
        values: dict[str, Any] = {}
        # Last positions first, so that those before them keep their places.
        for route in sorted((r for r in routes if r[0] not in whole), key=lambda r: [(str(type(k)), k) for k in r])[
            ::-1
        ]:
            values.setdefault(route[0], copy.deepcopy(self._holder(route[0]).attributes[route[0]].value))
            del _follow(values, route[:-1])[route[-1]]
        deletions = [DeleteAttribute(node.path, name) for name in whole for node in holders(self._nodes, name)]
        self._stage([*self._replacements(values), *deletions])

    def data(self, index: AnyIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role != Qt.ItemDataRole.EditRole or not index.isValid():
            return super().data(index, role)
        route, attribute = self._entry(index)
        kind = super().data(index.sibling(index.row(), TYPE))  # which may be "mixed"
        return (str(route[-1]), kind, "" if self.variety(route) else attribute.text)[index.column()]

    def setData(self, index: AnyIndex, value: Any, role: int = Qt.ItemDataRole.EditRole) -> bool:
        if role != Qt.ItemDataRole.EditRole or value == self.data(index, role) or not self.is_editable:
            return False
        route, attribute = self._entry(index)
        try:
            if index.column() == NAME:
                self.edit(route, name=value.strip())
            elif index.column() == TYPE:
                self.edit(route, text=attribute.text if route[1:] else None, kind=value)
            else:
                self.edit(route, text=value)
        except Refusal as refusal:
            self.refused.emit(str(refusal))
            return False
        return True

    def _entry(self, index: AnyIndex) -> tuple[Route, Attribute]:
        return self._entries[super().data(index.sibling(index.row(), NAME), _KEY_ROLE)]

    def _stage(self, changes: Sequence[Change]) -> None:
        assert self.view
        if changes:
            steps, count = dict.fromkeys(change.summary for change in changes), len({change.path for change in changes})
            self.view.document.stage(changes, ", ".join(steps) + f" on {count:,} nodes" * (count > 1))

    def _replacements(self, values: dict[str, Any]) -> list[Change]:
        """JSON has branches only where all nodes that have it agree, so one new value serves them all."""
        return [
            SetAttribute(node.path, name, Attribute.from_json(value))
            for name, value in values.items()
            for node in holders(self._nodes, name)
        ]

    def _edit_nested(self, route: Route, name: str | None, text: str | None, kind: str | None) -> None:
        values = {route[0]: copy.deepcopy(self._holder(route[0]).attributes[route[0]].value)}
        holder, key = _follow(values, route[:-1]), route[-1]
        if text is not None:
            present = Attribute.from_json(holder[key])
            try:
                holder[key] = parse_as(
                    kind or {"integer": "number"}.get(present.type, present.type), "", text, present
                ).value
            except Refusal as refusal:
                raise Refusal(f"Cannot set {key} in {route[0]}: {refusal}.") from None
        if isinstance(holder, dict) and name not in (None, key):
            if name in holder:
                raise Refusal(f"{name} exists already in {route[0]}.")
            _follow(values, route[:-2])[route[-2]] = {name if k == key else k: v for k, v in holder.items()}
        self._stage(self._replacements(values))

    def _selection_changed(self) -> None:
        view = self._workspace.view
        if view and (view.document, view.path) == (self._workspace.document, self._workspace.path):
            self._refill()  # else the node's view is on its way, and will

    def _refill(self) -> None:
        self._loader.cancel()
        view, paths = self._workspace.view, self._selection.paths
        if view is None or len(paths) <= 1 or view.document is not self._workspace.document:
            self._show(view, [view.path] if view else [], shared_attributes([view.node] if view else []))
            return
        preview = view.document.preview
        self._loader.request(
            lambda _: shared_attributes([preview[path] for path in paths]),
            lambda shared: self._show(view, paths, shared),
            self.refused.emit,
        )

    def _show(self, view: NodeView | None, paths: list[str], attributes: dict[str, SharedAttribute]) -> None:
        self.removeRows(0, self.rowCount())
        self.view, self.paths, self._entries, self._shared = view, paths, [], attributes
        for name, shared in attributes.items():
            row = self._row((name,), shared.first)
            if len(shared.types) > 1:
                row[TYPE].setText("mixed")
                row[TYPE].setToolTip(tooltip(", ".join(shared.types)))
            if shared.summary:
                row[VALUE].setText(one_line(shared.summary))
                row[VALUE].setToolTip(tooltip(shared.details))
            for item in row:
                item.setData(shared.is_edited, EDITED_ROLE)
                item.setData(bool(shared.summary), MIXED_ROLE)
            self.appendRow(row)
        self.refilled.emit()

    def _row(self, route: Route, attribute: Attribute) -> list[QStandardItem]:
        items = [QStandardItem(one_line(text)) for text in (str(route[-1]), attribute.type, attribute.text)]
        items[NAME].setData(len(self._entries), _KEY_ROLE)
        self._entries.append((route, attribute))
        items[NAME].setToolTip(tooltip(str(route[-1])))
        items[VALUE].setToolTip(tooltip(attribute.text))
        items[NAME].setEditable(isinstance(route[-1], str))
        value = attribute.value if attribute.type == "json" and not self.variety(route) else None
        children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
        for key, child in children:
            if len(self._entries) > _NESTED_ROWS:
                items[NAME].appendRow(self._row_for_rest(route, attribute))
                break
            items[NAME].appendRow(self._row((*route, key), Attribute.from_json(child)))
        return items

    def _row_for_rest(self, route: Route, attribute: Attribute) -> list[QStandardItem]:
        items = [QStandardItem(text) for text in ("…", "", "Edit the row above to see the rest")]
        items[NAME].setData(len(self._entries), _KEY_ROLE)
        self._entries.append((route, attribute))
        for item in items:
            item.setFlags(Qt.ItemFlag.NoItemFlags)
        return items


def _follow(value: Any, route: Route) -> Any:
    for key in route:
        value = value[key]
    return value
