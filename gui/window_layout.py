"""Where the window and its docks are, kept from one run to the next."""

from PySide6.QtCore import QByteArray, QObject, Qt, QTimer
from PySide6.QtWidgets import QDockWidget, QMainWindow

from ..model.recent import settings
from .panels import Panels

_SIZE = 1280, 800
_SIDE_WIDTHS = [290, 300]


class WindowLayout(QObject):
    """The start page hides the docks, so their arrangement is held here meanwhile."""

    def __init__(self, window: QMainWindow, docks: list[QDockWidget], panels: Panels, remember: bool) -> None:
        super().__init__(window)
        self._window, self._docks, self._panels, self._remember = window, docks, panels, remember
        self._usual = window.saveState()
        self._state: QByteArray | None = None
        self._are_shown = False
        window.resize(*_SIZE)
        if remember:
            geometry, state, is_open = (settings().value(f"window/{key}") for key in ("geometry", "docks", "panels"))
            if isinstance(geometry, QByteArray):
                window.restoreGeometry(geometry)
            self._state = state if isinstance(state, QByteArray) else None
            panels.set_open(is_open == "open")
        for dock in docks:
            dock.hide()

    def show_docks(self, shown: bool) -> None:
        if shown == self._are_shown:
            return
        self._are_shown = shown
        if not shown:
            self._state = self._window.saveState()
            for dock in self._docks:
                dock.hide()
        elif self._state is None or not self._window.restoreState(self._state):
            self._arrange_as_usual()

    def reset(self) -> None:
        self._state = None
        self._window.showNormal()
        self._window.resize(*_SIZE)
        self._panels.set_open(False)
        if self._are_shown:
            self._arrange_as_usual()

    def store(self) -> None:
        if self._remember:
            stored = settings()
            stored.setValue("window/geometry", self._window.saveGeometry())
            stored.setValue("window/docks", self._window.saveState() if self._are_shown else self._state or "")
            stored.setValue("window/panels", "open" if self._panels.is_open else "folded")

    def _arrange_as_usual(self) -> None:
        self._window.restoreState(self._usual)
        for dock in self._docks:
            dock.show()
        QTimer.singleShot(
            0, self, lambda: self._window.resizeDocks(self._docks[:2], _SIDE_WIDTHS, Qt.Orientation.Horizontal)
        )
