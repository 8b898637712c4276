"""The series or profile through the selected element."""

from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from ...io.conventions.axes import Role
from ..frame import Frame
from ..slicing import Mode, Slicing
from ..workspace import Workspace
from .loader import PatchLoader, Request
from .look import Look
from .patch import plan_line


class Profile(QObject):
    """It reads nothing until it is switched on: a series may cross a great many chunks."""

    changed = Signal()

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self.is_on, self.axis = False, 0
        self.slicing: Slicing | None = None
        self._look = Look()
        self.loader = PatchLoader(workspace.cache, self)
        self.loader.arrived.connect(self.changed)

    @property
    def frame(self) -> Frame | None:
        return self.loader.loaded and self.loader.loaded.frames[0]

    def follow(self, slicing: Slicing | None, look: Look, is_new: bool = False) -> None:
        self.slicing, self._look = slicing if slicing and slicing.mode == Mode.IMAGE else None, Look(is_log=look.is_log)
        if is_new:
            self.loader.stop(forget=True)
            self.axis = _telling_axis(self.slicing) if self.slicing else 0
        self._load()

    def show(self, is_on: bool, axis: int | None = None) -> None:
        self.is_on, self.axis = is_on, self.axis if axis is None else axis
        self.loader.stop(forget=True)
        self._load()

    def rest(self) -> None:
        if self.loader.is_loading:
            self.loader.stop()

    def _load(self) -> None:
        workspace = self._workspace
        if self.is_on and self.slicing and self.slicing.view is workspace.view:
            line = replace(self.slicing, mode=Mode.LINE, x=self.axis, y=None, channel=None)
            self.loader.load(Request(plan_line(line, workspace.element, workspace.cache.budget), self._look, {}))
        self.changed.emit()


def _telling_axis(slicing: Slicing) -> int:
    """Time, else the longest axis that the picture does not show, else the one across it."""
    axes = slicing.view.axes
    hidden = [at for at, size in enumerate(slicing.shape) if size > 1 and at not in (*slicing.shown, slicing.channel)]
    return max(hidden, key=lambda at: (axes[at].role == Role.TIME, axes[at].size), default=slicing.shown[-1])
