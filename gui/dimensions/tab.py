from collections.abc import Mapping
from typing import Any

from PySide6.QtWidgets import QStackedWidget, QTabWidget, QWidget

from ...model.layout.dimensions_model import DimensionsModel
from ...model.layout.vocabulary import Index
from ...model.node_view import NodeView
from ...model.workspace import Workspace
from ..layout.element_bar import ElementBar
from ..node_tab import NodeTab
from ..widgets import Placeholder, column
from .change_page import ChangePage
from .libraries_page import LibrariesPage
from .order_page import OrderPage


class DimensionsTab(NodeTab):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.model = DimensionsModel(self)
        self.order, self.libraries, self.change = OrderPage(), LibrariesPage(), ChangePage(self.model)
        self.pages = QTabWidget(documentMode=True)
        self._pages = {"order": self.order, "libraries": self.libraries, "change": self.change}
        for page, title in zip(self._pages.values(), ("Order", "In other languages", "Change"), strict=True):
            self.pages.addTab(page, title)
        self.message, self.element, self._content, self._stack = (
            Placeholder(),
            ElementBar(),
            QWidget(),
            QStackedWidget(),
        )
        self._content.setLayout(column(self.pages, self.element, stretch=self.pages))
        self._stack.addWidget(self.message)
        self._stack.addWidget(self._content)
        self.setLayout(column(self._stack, margin=4))
        self.element.picked.connect(workspace.select_element)
        self.order.path.picked.connect(self._select_inside)

    def show_node(self, view: NodeView | None) -> None:
        self.model.follow(view)
        ordering = self.model.ordering
        self.element.show_dimensions(*((ordering.labels, ordering.spec.shape) if ordering else ((), ())))
        self._stack.setCurrentWidget(self._content if ordering else self.message)
        if ordering:
            self.change.show_ordering(ordering, self.workspace.element)
            self.show_element()
        else:
            self.order.path.show_ordering(None, ())
            problem = view and view.problem and f"This cannot be read: {view.problem}."
            self.message.setText(problem or ("Select an array to see its dimensions." if view else ""))

    def show_element(self) -> None:
        ordering, element = self.model.ordering, self.workspace.element
        if ordering:
            self.element.show_element(element)
            self.order.show_ordering(ordering, element)
            self.libraries.show_libraries(self.model.libraries(element), ordering.array.is_edited)
            self.change.show_element(element)

    def arrange(self, view: Mapping[str, Any]) -> None:
        """Set the controls as a lesson asks."""
        if "page" in view:
            self.pages.setCurrentWidget(self._pages[view["page"]])
        for key, arrangement in (("order", self.change.order), ("transpose", self.change.axes)):
            if key in view and len(view[key]) == len(arrangement.axes):
                arrangement.set_axes(tuple(view[key]))

    def _select_inside(self, inside: Index) -> None:
        if self.model.ordering:
            self.workspace.select_element(self.model.ordering.beside(self.workspace.element, inside))
