from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy, QStackedWidget, QTabWidget, QWidget

from ...model.layout.layout_model import LayoutModel
from ...model.layout.plane import Colouring
from ...model.node_view import NodeView
from ...model.text import tooltip
from ...model.workspace import Workspace
from ..node_tab import NodeTab
from ..widgets import Notice, Placeholder, PlainLabel, button, column, row
from .bytes_page import BytesPage
from .chunks_page import ChunksPage
from .cost_page import CostPage
from .element_bar import ElementBar

_STAGED = "This is what is on disk now. The staged re-encode takes effect when you save."
_UNLISTED = "The chunk map and the read costs need a list of all chunks, which takes many requests to the server."


class LayoutTab(NodeTab):
    def __init__(self, workspace: Workspace, reencode: Callable[[Any], object]) -> None:
        super().__init__(workspace)
        self.model = model = LayoutModel(workspace, self)
        self.chunks, self.bytes, self.cost = ChunksPage(model), BytesPage(model), CostPage(model, reencode)
        self.pages = QTabWidget(documentMode=True)
        self._pages = {"chunks": self.chunks, "bytes": self.bytes, "cost": self.cost}
        for page, title in zip(self._pages.values(), ("Chunks", "Bytes", "Read cost"), strict=True):
            self.pages.addTab(page, title)
        self.notice, self.message, self.element, self.way = Notice(), Placeholder(), ElementBar(), PlainLabel(wrap=True)
        self.way.setAccessibleName("Where the selected element is stored")
        self.way.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        policy = self.way.sizePolicy()
        policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
        self.way.setSizePolicy(policy)
        self.way.setMinimumHeight(self.fontMetrics().lineSpacing() * 3 + 2)  # so that the drawings seldom jump
        self.way.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._content, self._stack = QWidget(), QStackedWidget()
        self.list_all = button("List All Chunks", "Ask the server about every chunk of this array", model.list_all)
        self._unlisted, why = QWidget(), Notice()
        why.say(_UNLISTED, is_error=False)
        self._unlisted.setLayout(offer := row(why, self.list_all))
        offer.setStretchFactor(why, 1)
        self._content.setLayout(
            column(self.notice, self._unlisted, self.pages, self.element, self.way, stretch=self.pages)
        )
        self._stack.addWidget(self.message)
        self._stack.addWidget(self._content)
        self.setLayout(column(self._stack, margin=4))
        self.pages.currentChanged.connect(self._page_changed)
        self.element.picked.connect(model.select)
        model.node_changed.connect(self._show_layout)
        model.element_changed.connect(lambda: self.element.show_element(model.element))
        model.trace_changed.connect(self._show_way)
        for signal in (model.node_changed, model.listing_changed):
            signal.connect(lambda: self._unlisted.setVisible(model.awaits_listing))
        model.failed.connect(self.notice.say)

    def show_node(self, view: NodeView | None) -> None:
        self.model.follow_view()

    def show_element(self) -> None:
        self.model.follow_element()

    @property
    def is_ready(self) -> bool:
        """Whether the current node has loaded far enough to be arranged."""
        return self.model.view is self.workspace.view and bool(self.model.layout or self.model.message)

    def arrange(self, view: Mapping[str, Any]) -> None:
        """Set the controls as a lesson asks."""
        if "page" in view:
            self.pages.setCurrentWidget(self._pages[view["page"]])
        if "colour" in view:
            self.chunks.colouring.setCurrentText(Colouring[view["colour"].upper()])
        for role, key in (("y", "rows"), ("x", "columns")):
            if self.model.sheet and view.get(key) in self.model.sheet.labels:
                self.model.set_role(self.model.sheet.labels.index(view[key]), role)
        if "stage" in view:
            self.bytes.choose_stage(view["stage"])
        if "read" in view:
            self.cost.model.choose_pattern(view["read"])
        if "propose" in view:
            self.cost.model.propose(view["propose"])
        if "suggest" in view:
            self.cost.model.suggest(view["suggest"])

    def _page_changed(self) -> None:
        self.model.want_byte_map(self.pages.currentWidget() is self.bytes)
        self.cost.model.want(self.pages.currentWidget() is self.cost)

    def _show_layout(self) -> None:
        layout, sheet = self.model.layout, self.model.sheet
        self.message.setText(self.model.message)
        self._stack.setCurrentWidget(self._content if layout else self.message)
        self.notice.say(_STAGED if layout and layout.array.record.reencoding else "", False)
        self.way.setText("")
        if layout and sheet:
            self.element.show_dimensions(sheet.labels, sheet.grid.shape)

    def _show_way(self) -> None:
        self.way.setText("  ›  ".join(f"{step} {text}".replace("\n", "\\n") for step, text in self.model.way))
        self.way.setToolTip(tooltip("\n".join(map(": ".join, self.model.way))))
