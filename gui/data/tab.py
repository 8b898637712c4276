from functools import cached_property

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QStackedWidget

from ...model.data_model import DataModel
from ...model.frame import Levels, page_remark
from ...model.node_view import NodeView
from ...model.slicing import Mode
from ...model.store_tree import StoreTree
from ...model.workspace import Workspace
from ..node_tab import NodeTab
from ..tree_panel import GroupOverview
from ..widgets import Placeholder, column
from .controls import DataControls
from .dimension_bar import DimensionBar
from .image_view import ImageView
from .legend import Legend
from .line_view import LineView
from .table_view import TableView

# A load that ends sooner than this should not flash a word about loading.
_PATIENCE_MILLISECONDS = 150


class DataTab(NodeTab):
    readout = Signal(str)

    def __init__(self, workspace: Workspace, tree: StoreTree) -> None:
        super().__init__(workspace)
        self._tree = tree
        self.model = DataModel(workspace, self)
        self.controls, self.legend, self.dimensions = DataControls(self.model), Legend(), DimensionBar(self.model)
        self.message, self.pages = Placeholder(), QStackedWidget()
        self.pages.addWidget(self.message)
        self.setLayout(column(self.controls, self.pages, self.legend, self.dimensions, margin=6, stretch=self.pages))
        self.controls.auto_contrast.clicked.connect(self._set_auto_contrast)
        self.model.slicing_changed.connect(self._show_slicing)
        self.model.frame_changed.connect(self._show_frame)
        self.model.readout_changed.connect(self._show_readout)
        self._patience = QTimer(self, singleShot=True, interval=_PATIENCE_MILLISECONDS)
        self._patience.timeout.connect(self._say_loading)

    # Each view is built when first needed, which shortens the way to the first picture.
    @cached_property
    def image(self) -> ImageView:
        view = ImageView()
        view.pointed.connect(self.model.point_at)
        view.picked.connect(self.model.select_cell)
        view.levels_dragged.connect(self._keep_levels)
        self.controls.colour_map.currentTextChanged.connect(view.set_colour_map)
        self.controls.grid.toggled.connect(view.grid.set_edges_shown)
        self.pages.addWidget(view)
        return view

    @cached_property
    def line(self) -> LineView:
        view = LineView()
        view.pointed.connect(self.model.point_at)
        view.picked.connect(self.model.select_cell)
        self.pages.addWidget(view)
        return view

    @cached_property
    def table(self) -> TableView:
        view = TableView(self.model.table)
        view.picked.connect(self.model.select_cell)
        self.pages.addWidget(view)
        return view

    @cached_property
    def overview(self) -> GroupOverview:
        view = GroupOverview(self.workspace, self._tree)
        self.pages.addWidget(view)
        return view

    def show_node(self, view: NodeView | None) -> None:
        self.model.follow_view()

    def show_element(self) -> None:
        self.model.follow_element()
        self.dimensions.show_element()
        self._show_selection()
        self._patience.start()

    def fit(self) -> None:
        if isinstance(page := self.pages.currentWidget(), ImageView | LineView):
            page.fit()

    def _say(self, text: str) -> None:
        self.message.setText(text)
        self.pages.setCurrentWidget(self.message)

    def _show_slicing(self) -> None:
        slicing, view = self.model.slicing, self.workspace.view
        self.controls.setVisible(slicing is not None)
        self.dimensions.show_slicing(slicing)
        self.legend.show_frame(None, "")
        if slicing is None:
            self._show_no_values(view)
            return
        self.controls.show_slicing(slicing)
        if not slicing.shown:
            self._say("")
        elif slicing.mode == Mode.TABLE:
            self.pages.setCurrentWidget(self.table)
            self._show_selection()
        else:
            if self.model.frame is None:
                self._say("")
            self._patience.start()

    def _show_no_values(self, view: NodeView | None) -> None:
        if view is None:
            self._say(self.workspace.load_error or "")
        elif view.problem:
            where = "Encoding" if view.array else "Metadata"
            self._say(f"This cannot be read: {view.problem}.\n\nThe {where} tab shows what is stored.")
        elif view.array:
            self._say("This array is empty: one of its dimensions has no elements.")
        else:
            self.overview.show_group(view)
            self.pages.setCurrentWidget(self.overview)

    def _say_loading(self) -> None:
        if self.model.is_loading and self.model.frame:
            self.legend.show_frame(self.model.frame, "Loading…")
        elif self.model.is_loading:
            self._say("Loading…")

    def _show_frame(self) -> None:
        frame = self.model.frame
        self.legend.show_frame(frame, frame.remark if frame else "")
        if frame is None:
            self._say(self.model.error or "")
        elif frame.cells.slicing.mode == Mode.IMAGE:
            self.pages.setCurrentWidget(self.image)
            self.image.show_frame(frame, self.model.levels)
        else:
            self.pages.setCurrentWidget(self.line)
            self.line.show_frame(frame)
        self._show_selection()

    def _show_selection(self) -> None:
        slicing, page, element = self.model.slicing, self.pages.currentWidget(), self.workspace.element
        if slicing and isinstance(page, ImageView | LineView | TableView):
            page.show_selection(slicing.cell_of(element))
            if slicing.mode == Mode.TABLE:
                self.legend.show_frame(None, page_remark(slicing, slicing.box(element)))

    def _show_readout(self, text: str) -> None:
        self.readout.emit(text)
        if self.model.slicing and not self.model.slicing.shown:
            self._say(text)

    def _keep_levels(self, levels: Levels) -> None:
        self.model.levels = levels
        self.controls.auto_contrast.setChecked(False)

    def _set_auto_contrast(self, automatic: bool) -> None:
        frame = self.model.frame
        self.model.levels = None if automatic or frame is None else frame.auto_levels
        if frame:
            self._show_frame()
