from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from ...model.comparing.session import NodeComparison, Verdict, node_lines, node_name
from ...model.text import one_line, tooltip
from .. import theme

_NODES_LISTED = 1000
_NODES_OPENED = 20
_WORDS = {
    Verdict.IDENTICAL: "same",
    Verdict.EQUIVALENT: "encoding",
    Verdict.DIFFERENT: "differs",
    Verdict.UNKNOWN: "unreadable",
}
_SHARES = (0.22, 0.08, 0.18, 0.18)


class DifferenceList(QTreeWidget):
    """The nodes, worst first, each with what was found beneath it."""

    node_chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.nodes: list[NodeComparison] = []
        self.setAccessibleName("Differences")
        self.setHeaderLabels(["Node", "Result", "A", "B", "Remark"])
        self.setUniformRowHeights(True)
        self.setAlternatingRowColors(True)
        self.itemExpanded.connect(self._fill)
        self.currentItemChanged.connect(self._current_changed)

    def show_nodes(self, nodes: list[NodeComparison], first: NodeComparison | None) -> None:
        with QSignalBlocker(self):
            self.clear()
        self.nodes = sorted(nodes, key=lambda node: (-node.verdict, node is not first))[:_NODES_LISTED]
        items = [_item(node_name(node), node.verdict) for node in self.nodes]
        self.addTopLevelItems(items)
        for at, (item, node) in enumerate(zip(items, self.nodes, strict=True)):
            item.setData(0, Qt.ItemDataRole.UserRole, at)
            if node.verdict or node.values:
                item.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)
            item.setExpanded(node is first or (at < _NODES_OPENED and node.verdict >= Verdict.DIFFERENT))
        if rest := len(nodes) - len(items):
            more = QTreeWidgetItem(self, [f"… and {rest:,} more", "", "", "", "Copy Report has them all"])
            more.setFlags(Qt.ItemFlag.NoItemFlags)
        if items:
            self.setCurrentItem(items[self.nodes.index(first) if first in self.nodes else 0])

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        for at, share in enumerate(_SHARES if event.size().width() != event.oldSize().width() else ()):
            self.setColumnWidth(at, round(share * self.viewport().width()))

    def _node_of(self, item: QTreeWidgetItem) -> NodeComparison:
        return self.nodes[(item.parent() or item).data(0, Qt.ItemDataRole.UserRole)]

    def _fill(self, item: QTreeWidgetItem) -> None:
        for line in () if item.childCount() else node_lines(self._node_of(item)):
            item.addChild(_item(line.subject, line.verdict, line.a, line.b, line.remark))

    def _current_changed(self, item: QTreeWidgetItem | None, previous: QTreeWidgetItem | None) -> None:
        if item and not (previous and self._node_of(previous) is self._node_of(item)):
            self.node_chosen.emit(self._node_of(item))


def _item(name: str, verdict: Verdict, *details: str) -> QTreeWidgetItem:
    texts = (name, _WORDS[verdict], *details)
    item = QTreeWidgetItem([one_line(text) for text in texts])
    for column, text in enumerate(texts):
        item.setToolTip(column, tooltip(text) if text else "")
    if verdict >= Verdict.DIFFERENT:
        item.setForeground(1, theme.danger())
    return item
