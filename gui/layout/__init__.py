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

    def list_all() -> None:
        if window.workspace.view:
            cast("LayoutTab", window.nodes.show_tab("layout")).model.list_all()

    def export_drawing() -> None:
        from .drawing import Drawing

        drawings = [drawing for drawing in window.nodes.findChildren(Drawing) if drawing.isVisible()]
        if drawings:
            max(drawings, key=lambda drawing: (drawing.hasFocus(), drawing.width() * drawing.height())).offer_export()
        else:
            window.say("The Layout and Dimensions tabs have drawings to export.")

    window.menus.action(window.menus.tools, "Export &Drawing…", export_drawing, tip="The one in focus, as PNG or SVG")
    window.nodes.add_tab("layout", make)
    window.menus.action(window.menus.tools, "&List All Chunks", list_all, tip="Map a large remote array's chunks")
