"""The Layout tab: the chunk map, the byte map, the chunk inspector and read cost."""

from typing import TYPE_CHECKING, Any, cast

from PySide6.QtWidgets import QWidget

if TYPE_CHECKING:
    from ..encoding.tab import EncodingTab
    from ..main_window import MainWindow
    from .tab import LayoutTab


def install(window: "MainWindow") -> None:
    def reencode(request: Any) -> None:
        tab = cast("EncodingTab", window.nodes.show_tab("encoding"))
        tab.draft.adopt(request)
        tab.form.setCurrentIndex(1)

    def make() -> QWidget:
        from .tab import LayoutTab

        return LayoutTab(window.workspace, reencode)

    def shown() -> "LayoutTab":
        return cast("LayoutTab", window.nodes.show_tab("layout"))

    def show_page(page: str) -> None:
        tab = shown()
        tab.arrange({"page": page})
        tab.pages.setFocus()

    def export_drawing() -> None:
        from .drawing import Drawing

        drawings = [drawing for drawing in window.nodes.findChildren(Drawing) if drawing.isVisible()]
        if drawings:
            max(drawings, key=lambda drawing: (drawing.hasFocus(), drawing.width() * drawing.height())).offer_export()
        else:
            window.say("The Layout and Dimensions tabs have drawings to export.")

    window.nodes.add_tab("layout", make)
    window.node_action("Chun&k Map", lambda: show_page("chunks"), "Which chunks are there, missing or damaged")
    window.node_action("&Bytes of the Selected Value", lambda: show_page("bytes"), "Follow it to its place on disk")
    window.node_action("Read Cos&t", lambda: show_page("cost"), "What a map or a series costs, and better chunks")
    window.node_action("&List All Chunks", lambda: shown().model.list_all(), "Map a large remote array's chunks")
    window.node_action("Export &Drawing…", export_drawing, "The one in focus, as PNG or SVG")
    window.menus.tools.addSeparator()
