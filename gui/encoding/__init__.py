"""The Encoding tab, and the editors that it shares with the Convert dialog."""

from typing import TYPE_CHECKING, cast

from PySide6.QtWidgets import QWidget

from ..widgets import focus_inside

if TYPE_CHECKING:
    from ..main_window import MainWindow
    from .tab import EncodingTab


def install(window: "MainWindow") -> None:
    def make() -> QWidget:
        from .tab import EncodingTab

        return EncodingTab(window.workspace)

    def shown() -> "EncodingTab":
        return cast("EncodingTab", window.nodes.show_tab("encoding"))

    def compare_codecs() -> None:
        tab = shown()
        tab.pages.setCurrentWidget(tab.trials)
        tab.trials.start.click()
        focus_inside(tab.trials)

    window.nodes.add_tab("encoding", make)
    window.menus.tools.addSeparator()
    window.node_action("Change the E&ncoding", lambda: shown().form.setFocus(), "Codecs, chunks, order and type")
    window.node_action("Compare Codec&s", compare_codecs, "Try a spread of codecs on this array's own chunks")
