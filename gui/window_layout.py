"""Where the window and its docks are, kept from one run to the next."""

from PySide6.QtCore import QByteArray, QObject, QSize, Qt, QTimer
from PySide6.QtWidgets import QApplication, QDockWidget, QMainWindow

from ..model.recent import settings
from .panels import Panels

_SIZE = QSize(1280, 800)
_FRAME = QSize(8, 40)
"""About what a title bar and borders add. Qt knows only once the window shows."""
_SIDE_WIDTHS = [290, 300]


class WindowLayout(QObject):
    """The start page hides the docks, so which of them the user has closed is held here meanwhile.

    Qt's own state is restored only once, before the window shows. Restoring it over a live layout has crashed Qt.
    """

    def __init__(self, window: QMainWindow, docks: list[QDockWidget], panels: Panels, remember: bool) -> None:
        super().__init__(window)
        self._window, self._docks, self._panels, self._remember = window, docks, panels, remember
        self._usual_areas = {dock: window.dockWidgetArea(dock) for dock in docks}
        self._closed: list[str] = []
        self._are_shown = self._are_sized = False
        window.resize(_SIZE)
        if remember:
            self._fit_screen()
            keys = "geometry", "docks", "panels", "closed"
            geometry, state, is_open, closed = (settings().value(f"window/{key}") for key in keys)
            if isinstance(geometry, QByteArray):
                window.restoreGeometry(geometry)
            if isinstance(state, QByteArray) and window.restoreState(state):
                self._are_sized, self._closed = True, str(closed).split()
            panels.set_open(is_open == "open")
        for dock in docks:
            dock.hide()

    def show_docks(self, shown: bool) -> None:
        if shown == self._are_shown:
            return
        self._closed, self._are_shown = self._closed_now(), shown
        for dock in self._docks:
            dock.setVisible(shown and dock.objectName() not in self._closed)
        if shown and not self._are_sized:
            self._are_sized = True
            QTimer.singleShot(
                0, self, lambda: self._window.resizeDocks(self._docks[:2], _SIDE_WIDTHS, Qt.Orientation.Horizontal)
            )

    def reset(self) -> None:
        were_shown = self._are_shown
        self.show_docks(False)
        self._window.showNormal()
        self._window.resize(_SIZE)
        self._fit_screen()
        self._panels.set_open(False)
        for dock, area in self._usual_areas.items():
            dock.setFloating(False)
            self._window.addDockWidget(area, dock)
        self._closed, self._are_sized = [], False
        self.show_docks(were_shown)

    def store(self) -> None:
        if self._remember:
            stored = settings()
            stored.setValue("window/geometry", self._window.saveGeometry())
            stored.setValue("window/docks", self._window.saveState() if self._are_sized else "")
            stored.setValue("window/closed", " ".join(self._closed_now()))
            stored.setValue("window/panels", "open" if self._panels.is_open else "folded")

    def _fit_screen(self) -> None:
        """On a small screen the status bar would hang over the edge."""
        room = _screen_size(self._window)
        if room and (fitted := _SIZE.boundedTo(room - _FRAME)) != _SIZE:
            self._window.resize(fitted)
            self._window.setWindowState(Qt.WindowState.WindowMaximized)

    def _closed_now(self) -> list[str]:
        return [dock.objectName() for dock in self._docks if dock.isHidden()] if self._are_shown else self._closed


def _screen_size(window: QMainWindow) -> QSize | None:
    return None if QApplication.platformName() == "offscreen" else window.screen().availableSize()
