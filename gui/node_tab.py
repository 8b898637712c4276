from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from ..model.node_view import NodeView
from ..model.workspace import Workspace


class NodeTab(QWidget):
    """A view of the current node. While it is hidden it loads nothing, and it catches up when shown."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self._node_is_stale, self._element_is_stale = True, False
        workspace.view_changed.connect(self._view_changed)
        workspace.element_changed.connect(self._element_changed)

    def show_node(self, view: NodeView | None) -> None:
        raise NotImplementedError

    def show_element(self) -> None:
        """The selected element has moved within the same node."""

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._catch_up()

    def _view_changed(self) -> None:
        self._node_is_stale = True
        self._catch_up()

    def _element_changed(self) -> None:
        self._element_is_stale = True
        self._catch_up()

    def _catch_up(self) -> None:
        # With no node there is nothing to load, and a hidden tab must not keep a closed store alive.
        if self.workspace.view and not self.isVisible():
            return
        node, element = self._node_is_stale, self._element_is_stale
        self._node_is_stale = self._element_is_stale = False
        if node:
            self.show_node(self.workspace.view)
        elif element:
            self.show_element()
