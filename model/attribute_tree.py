"""The current node's attributes, with nested JSON as branches. Each edit stages a change."""

import copy
from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QStandardItem, QStandardItemModel

from ..io import Change, DeleteAttribute, Refusal, RenameAttribute, SetAttribute, jsontext
from ..io.attributes.parsing import implied_type, parse_as
from ..io.attributes.value import JSON_TYPES, Attribute
from ..io.record import Record
from .node_view import NodeView
from .text import one_line, tooltip
from .value_table import AnyIndex
from .workspace import Workspace

NAME, TYPE, VALUE = range(3)
EDITED_ROLE = Qt.ItemDataRole.UserRole + 1
_KEY_ROLE = Qt.ItemDataRole.UserRole
_NESTED_ROWS = 1000

Route = tuple[Any, ...]
"""An attribute's name, then the keys and positions that lead into its JSON."""


class AttributeTree(QStandardItemModel):
    refused = Signal(str)
    refilled = Signal()

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(0, 3, parent)
        self.setHorizontalHeaderLabels(["Name", "Type", "Value"])
        self._workspace = workspace
        self.view: NodeView | None = None
        self._entries: list[tuple[Route, Attribute]] = []
        workspace.view_changed.connect(self._refill)

    @property
    def is_editable(self) -> bool:
        return self.view is not None and not self.view.node.record.problem

    @property
    def _record(self) -> Record:
        """With every change staged so far, even one that the rows do not show yet."""
        assert self.view
        return self.view.document.preview[self.view.path].record

    def route(self, index: AnyIndex) -> Route:
        return self._entry(index)[0] if index.isValid() else ()

    def attribute(self, index: AnyIndex) -> Attribute:
        return self._entry(index)[1]

    def types(self, route: Route = ()) -> tuple[str, ...]:
        return JSON_TYPES if len(route) > 1 else self._record.factory.attributes.types(self._record)

    def implied_type(self, name: str) -> str | None:
        return implied_type(self._record, name)

    @staticmethod
    def long_text(attribute: Attribute) -> str:
        return jsontext.dumps(attribute.plain, "  ") if attribute.type == "json" else attribute.text

    def add(self, name: str, text: str, kind: str | None) -> None:
        if name in self._record.attributes:
            raise Refusal(f"{name} exists already. Edit it, or choose another name.")
        self._stage([SetAttribute(self._record.path, name, text, kind)])

    def edit(self, route: Route, name: str | None = None, text: str | None = None, kind: str | None = None) -> None:
        """Rename, give a new value, or both. Raises a Refusal."""
        path, changes = self._record.path, []
        if route[1:]:
            self._edit_nested(route, name, text, kind)
            return
        if name is not None and name != route[0]:
            changes.append(RenameAttribute(path, route[0], name))
        if text is not None:
            changes.append(SetAttribute(path, route[0] if name is None else name, text, kind))
        self._stage(changes)

    def delete(self, routes: Sequence[Route]) -> None:
        whole = list(dict.fromkeys(route[0] for route in routes if len(route) == 1))
        values: dict[str, Any] = {}
        # Last positions first, so that those before them keep their places.
        for route in sorted((r for r in routes if r[0] not in whole), key=lambda r: [(str(type(k)), k) for k in r])[
            ::-1
        ]:
            values.setdefault(route[0], copy.deepcopy(self._record.attributes[route[0]].value))
            del _follow(values, route[:-1])[route[-1]]
        path = self._record.path
        changes: list[Change] = [SetAttribute(path, name, Attribute.from_json(v)) for name, v in values.items()]
        self._stage(changes + [DeleteAttribute(path, name) for name in whole])

    def data(self, index: AnyIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role != Qt.ItemDataRole.EditRole or not index.isValid():
            return super().data(index, role)
        route, attribute = self._entry(index)
        return (str(route[-1]), attribute.type, attribute.text)[index.column()]

    def setData(self, index: AnyIndex, value: Any, role: int = Qt.ItemDataRole.EditRole) -> bool:
        if role != Qt.ItemDataRole.EditRole or value == self.data(index, role):
            return False
        route, attribute = self._entry(index)
        try:
            if index.column() == NAME:
                self.edit(route, name=value.strip())
            elif index.column() == TYPE:
                self.edit(route, text=attribute.text, kind=value)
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
            self.view.document.stage(changes)

    def _edit_nested(self, route: Route, name: str | None, text: str | None, kind: str | None) -> None:
        values = {route[0]: copy.deepcopy(self._record.attributes[route[0]].value)}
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
        self._stage([SetAttribute(self._record.path, route[0], Attribute.from_json(values[route[0]]))])

    def _refill(self) -> None:
        self.removeRows(0, self.rowCount())
        self.view, self._entries = self._workspace.view, []
        if self.view:
            record = self.view.node.record
            for name, stored in record.attributes.items():
                row = self._row((name,), record.factory.attributes.understood(record, name))
                for item in row:
                    item.setData(stored.stored_as != name, EDITED_ROLE)
                self.appendRow(row)
        self.refilled.emit()

    def _row(self, route: Route, attribute: Attribute) -> list[QStandardItem]:
        items = [QStandardItem(one_line(text)) for text in (str(route[-1]), attribute.type, attribute.text)]
        items[NAME].setData(len(self._entries), _KEY_ROLE)
        self._entries.append((route, attribute))
        items[NAME].setToolTip(tooltip(str(route[-1])))
        items[VALUE].setToolTip(tooltip(attribute.text))
        items[NAME].setEditable(isinstance(route[-1], str))
        value = attribute.value if attribute.type == "json" else None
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
