from functools import cached_property
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QMenu, QSplitter, QStackedWidget

from ...model.data_model import DataModel
from ...model.node_view import NodeView
from ...model.slicing import Mode
from ...model.store_tree import StoreTree
from ...model.viewer.colouring import Layer
from ...model.viewer.patch import page_remark
from ...model.workspace import Workspace
from ..node_tab import NodeTab
from ..tree_panel import GroupOverview
from ..widgets import Placeholder, column
from .actions import DataActions
from .channel_bar import ChannelBar
from .controls import DataControls
from .dimension_bar import DimensionBar
from .legend import Legend
from .table_view import TableView

if TYPE_CHECKING:
    from .image_view import ImageView
    from .line_view import LineView
    from .profile_view import ProfileView

# A load that ends sooner than this should not flash a word about loading.
_PATIENCE_MILLISECONDS = 150


class DataTab(NodeTab):
    said = Signal(str)
    """A passing message."""

    def __init__(self, workspace: Workspace, tree: StoreTree, menu: QMenu) -> None:
        super().__init__(workspace)
        self._tree = tree
        self.model = model = DataModel(workspace, self)
        self.legend, self.channels, self.dimensions = Legend(), ChannelBar(model), DimensionBar(model)
        self.message, self.pages = Placeholder(), QStackedWidget()
        self.pages.addWidget(self.message)
        self._split = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self._split.addWidget(self.pages)
        self.commands = DataActions(self, menu)
        self.controls = DataControls(model, self.commands)
        parts = self.controls, self._split, self.legend, self.channels, self.dimensions
        self.setLayout(column(*parts, margin=6, stretch=self._split))
        self.dimensions.refused.connect(self.said)
        model.slicing_changed.connect(self._show_slicing)
        model.frame_changed.connect(self._show_frame)
        model.viewport_moved.connect(lambda: model.viewport and self.image.look_at(*model.viewport[:2]))
        model.colouring.changed.connect(self._show_choices)
        model.profile.changed.connect(self._show_profile)
        model.readout.changed.connect(self._show_readout)
        self._patience = QTimer(self, singleShot=True, interval=_PATIENCE_MILLISECONDS)
        self._patience.timeout.connect(self._say_loading)
        self._plane: object = None
        self.commands.refresh()

    # Each view is built when first needed, so that the first chunks are decoded while pyqtgraph is imported.
    @cached_property
    def image(self) -> "ImageView":
        from .image_view import ImageView

        view, model = ImageView(), self.model
        view.pointed.connect(model.point_at)
        view.picked.connect(model.select_cell)
        view.looked_at.connect(model.look_at)
        view.looked_at.connect(lambda: self._be_patient())
        view.levels_dragged.connect(lambda levels: model.colouring.fix(model.channel, levels))
        self.pages.addWidget(view)
        return view

    @cached_property
    def line(self) -> "LineView":
        from .line_view import LineView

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

    @cached_property
    def profile(self) -> "ProfileView":
        from .profile_view import ProfileView

        view = ProfileView(self.model)
        self._split.addWidget(view)
        self._split.setSizes([2000, 1000])
        return view

    @property
    def plot(self) -> "ImageView | LineView | None":
        return next((plot for plot in self._plots if plot is self.pages.currentWidget()), None)

    @property
    def _plots(self) -> "list[ImageView | LineView]":
        return [vars(self)[name] for name in ("image", "line") if name in vars(self)]

    def show_node(self, view: NodeView | None) -> None:
        self.model.pixels = max(200, self.height() - 190), max(200, self.width() - 210)
        self.model.follow_view()

    def show_element(self) -> None:
        self.model.follow_element()
        self.dimensions.show_element()
        self.channels.refresh()
        self._show_selection()
        self._be_patient()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.model.follow_element()
        self.commands.refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        super().hideEvent(event)
        self.model.rest()
        self.commands.refresh()

    def respace(self) -> None:
        self._plane = None
        self._show_frame()
        if "profile" in vars(self):
            self.profile.line.forget()
            self._show_profile()

    def _say(self, text: str) -> None:
        self.message.setText(text)
        self.pages.setCurrentWidget(self.message)

    def _show_slicing(self) -> None:
        slicing, view = self.model.slicing, self.workspace.view
        self.controls.setVisible(slicing is not None)
        self.dimensions.show_slicing(slicing)
        self.legend.show_frame(None, "")
        self._plane = None
        if self.model.frame is None:
            for plot in self._plots:
                plot.forget()
        if "overview" in vars(self):
            self.overview.show_group(None)
        if slicing is None:
            self._show_no_values(view)
        elif slicing.mode == Mode.TABLE and slicing.shown:
            self.pages.setCurrentWidget(self.table)
            self._show_selection()
        elif self.model.frame is None:
            self._say("")
        if slicing and slicing.mode == Mode.IMAGE and "image" not in vars(self):
            QTimer.singleShot(5, self, lambda: self.image)  # once the load has started
        if slicing:
            self.controls.show_slicing(slicing)
            self._patience.start()
        self._show_choices()

    def _show_choices(self) -> None:
        self.commands.refresh()
        self.controls.show_colours()
        self.channels.refresh()

    def _show_no_values(self, view: NodeView | None) -> None:
        if view is None:
            self._say(self.workspace.load_error or "")
        elif view.problem:
            where = "Encoding" if view.array else "Metadata"
            self._say(f"This cannot be read: {view.problem}.\n\nThe {where} tab shows what is stored.")
        elif view.array:
            self._say("This array is empty: one of its dimensions has no elements.")
        elif view.unlisted:
            self._say(view.unlisted)
        else:
            self.overview.show_group(view)
            self.pages.setCurrentWidget(self.overview)

    def _be_patient(self) -> None:
        if not self._patience.isActive():
            self._patience.start()

    def _say_loading(self) -> None:
        if self.model.is_loading and self.model.frame:
            self.legend.show_frame(self.model.frame, "Loading…")
        elif self.model.is_loading:
            self._say("Loading…")

    def _show_frame(self) -> None:
        model, slicing = self.model, self.model.slicing
        frame, loaded = model.frame, model.loaded
        if slicing is None or slicing.mode == Mode.TABLE:
            return
        if frame is None or loaded is None:
            self.legend.show_frame(None, "")
            self._say(model.error or "")
            return
        remarks = frame.remark, loaded.patch.remark
        self.legend.show_frame(frame, " ".join(filter(None, ("" if loaded.is_whole else "Loading…", *remarks))))
        if loaded.is_whole:
            self._patience.stop()
        plot = self.image if slicing.mode == Mode.IMAGE else self.line
        plot.true_spacing = self.commands.true_spacing.isChecked()
        if plot is not self.pages.currentWidget():
            self.pages.setCurrentWidget(plot)
            self.commands.refresh()
        if slicing.mode == Mode.LINE:
            self.line.show_frame(frame)
        elif model.viewport:
            if self._plane != slicing:
                self._plane, (rows, columns) = slicing, (range(slicing.shape[axis]) for axis in slicing.shown)
                plot.show_plane(slicing, (rows, columns), model.viewport[:2])
            pictures = model.pictures()
            current = next((layer for layer in pictures[-1] if layer.frame is frame), Layer(frame, frame.auto_levels))
            plot.show_pictures(pictures, current)
        self._show_selection()

    def _show_profile(self) -> None:
        if self.model.profile.is_on or "profile" in vars(self):
            self.profile.line.true_spacing = self.commands.true_spacing.isChecked()
            self.profile.refresh()

    def _show_selection(self) -> None:
        slicing, page, element = self.model.slicing, self.pages.currentWidget(), self.workspace.element
        view = page if isinstance(page, TableView) else self.plot
        if slicing and slicing.view is self.workspace.view and view:
            view.show_selection(slicing.cell_of(element))
            if slicing.mode == Mode.TABLE:
                self.legend.show_frame(None, page_remark(slicing, slicing.box(element)))

    def _show_readout(self, text: str) -> None:
        if self.model.slicing and not self.model.slicing.shown:
            self._say(text)
