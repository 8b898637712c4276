"""The Data tab: image, line and table."""

from typing import TYPE_CHECKING, cast

from PySide6.QtWidgets import QWidget

if TYPE_CHECKING:
    from ..main_window import MainWindow
    from .tab import DataTab


def install(window: "MainWindow") -> None:
    def make() -> QWidget:
        from .tab import DataTab

        tab = DataTab(window.workspace, window.tree)
        tab.readout.connect(window.readout.setText)
        for signal in (window.workspace.view_changed, window.workspace.element_changed):
            signal.connect(lambda: tab.isVisible() or window.readout.setText(""))
        return tab

    window.nodes.add_tab("data", make)
    window.menus.action(
        window.menus.view, "&Fit the Picture", lambda: cast("DataTab", window.nodes.tab("data")).fit(), "Ctrl+0"
    )
