"""The Data tab: image, line and table."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QMenu, QWidget

if TYPE_CHECKING:
    from ..main_window import MainWindow


def install(window: "MainWindow") -> None:
    menu = QMenu("&Data", window)
    window.menuBar().insertMenu(window.menus.tools.menuAction(), menu)

    def make() -> QWidget:
        from .tab import DataTab

        tab = DataTab(window.workspace, window.tree, menu)
        tab.model.readout.changed.connect(window.readout.setText)
        tab.said.connect(window.say)
        for signal in (window.workspace.view_changed, window.workspace.element_changed):
            signal.connect(lambda: tab.isVisible() or window.readout.setText(""))
        return tab

    window.nodes.add_tab("data", make)
    menu.aboutToShow.connect(lambda: window.nodes.tab("data"))
