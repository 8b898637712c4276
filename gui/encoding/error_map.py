from PySide6.QtWidgets import QStackedWidget

from ...model.background import Latest
from ...model.encoding_draft import ValueRecipe
from ...model.frame import Frame, error_frame
from ...model.node_view import NodeView
from ...model.slicing import Mode
from ...model.workspace import Workspace
from ..data.image_view import ImageView
from ..data.line_view import LineView
from ..widgets import Placeholder


class ErrorMap(QStackedWidget):
    """How far each value of the selected slice would move under a lossy choice."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._loader = workspace, Latest()
        self.message, self.image, self.line = Placeholder(), ImageView(), LineView()
        self.image.set_colour_map("Magma")
        for page in (self.message, self.image, self.line):
            self.addWidget(page)

    def show_errors(self, view: NodeView | None, recipe: ValueRecipe | None) -> None:
        self._loader.cancel()
        if view is None or view is not self._workspace.view or recipe is None or not view.axes:
            self._say("A lossy choice shows here how far each value would move.")
            return
        element, cache = self._workspace.element, self._workspace.cache
        self._loader.request(
            lambda progress: error_frame(view, element, recipe, cache, progress), self._show, self._say
        )

    def _say(self, text: str) -> None:
        self.image.forget()
        self.line.forget()
        self.message.setText(text)
        self.setCurrentWidget(self.message)

    def _show(self, frame: Frame) -> None:
        if frame.cells.slicing.mode == Mode.IMAGE:
            self.setCurrentWidget(self.image)
            self.image.show_frame(frame, frame.extent if frame.extent and frame.extent[1] else None)
        else:
            self.setCurrentWidget(self.line)
            self.line.show_frame(frame)
