from PySide6.QtWidgets import QAbstractButton, QMenu, QPushButton, QToolButton, QWidget


class ButtonMenu(QMenu):
    """The buttons that are on show in some panes, so that each has a menu entry however pages come and go."""

    def __init__(self, title: str, panes: list[QWidget], parent: QWidget) -> None:
        super().__init__(title, parent)
        self._panes = panes
        self.aboutToShow.connect(self._fill)

    def _fill(self) -> None:
        self.clear()
        for pane in self._panes:
            self.addSeparator()
            for button in filter(_is_command, pane.findChildren(QAbstractButton)):
                action = self.addAction(button.text().replace("&", ""))
                action.setEnabled(button.isEnabled())
                action.triggered.connect(button.click)
        if self.isEmpty() or all(action.isSeparator() for action in self.actions()):
            self.addAction("No Buttons Here").setEnabled(False)


def _is_command(button: QAbstractButton) -> bool:
    """Switches, and buttons that open a menu of their own, are left out."""
    is_plain = isinstance(button, QPushButton | QToolButton) and not (button.isCheckable() or button.menu())
    return is_plain and button.isVisible() and any(map(str.isalpha, button.text()))
