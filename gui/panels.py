from PySide6.QtWidgets import QTabWidget, QWidget

from .widgets import focus_inside

_OPEN_HEIGHT = 170
_UNLIMITED = 2**24 - 1


class Panels(QTabWidget):
    """The strip of panels under the picture. Folded it is only its tabs; a click on the open one folds it."""

    def __init__(self) -> None:
        super().__init__()
        self.setDocumentMode(True)
        self.is_open = False
        self._titles: dict[QWidget, str] = {}
        self.tabBarClicked.connect(lambda at: at >= 0 and self.set_open(not self.is_open or at != self.currentIndex()))

    def add_panel(self, panel: QWidget, title: str, first: bool = False) -> None:
        self._titles[panel] = title
        self.insertTab(0 if first else self.count(), panel, title)
        self.set_open(self.is_open)

    def set_count(self, panel: QWidget, count: int) -> None:
        self.setTabText(self.indexOf(panel), self._titles[panel] + (f" ({count})" if count else ""))

    def show_panel(self, panel: QWidget) -> None:
        self.setCurrentWidget(panel)
        self.set_open(True)
        focus_inside(panel)

    def set_open(self, is_open: bool) -> None:
        self.is_open = is_open
        folded = self.tabBar().sizeHint().height()
        self.setMinimumHeight(_OPEN_HEIGHT if is_open else folded)
        self.setMaximumHeight(_UNLIMITED if is_open else folded)
