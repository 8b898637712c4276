"""The Compare window."""

from typing import TYPE_CHECKING

from ...model.document import Document

if TYPE_CHECKING:
    from ..main_window import MainWindow


def install(window: "MainWindow") -> None:
    async def compare(_: Document) -> None:
        from .dialog import CompareDialog

        dialog = window.findChild(CompareDialog) or CompareDialog(window, window.workspace, window.commands)
        dialog.begin(window.selection.paths)

    menus = window.menus
    tip = "Compare two arrays or stores, or the staged changes with what is saved"
    menus.toolbar.addAction(menus.document_action(menus.tools, "Co&mpare…", compare, "Ctrl+D", tip))
