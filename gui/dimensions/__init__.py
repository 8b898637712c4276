"""The Dimensions tab: an array's orders, how other libraries see them, and changing them."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

if TYPE_CHECKING:
    from ..main_window import MainWindow


def install(window: "MainWindow") -> None:
    def make() -> QWidget:
        from .tab import DimensionsTab

        return DimensionsTab(window.workspace)

    window.nodes.add_tab("dimensions", make)
