"""The Convert dialog."""

from typing import TYPE_CHECKING

from ...model.document import Document
from ..dialogs import reporting, shown

if TYPE_CHECKING:
    from ..main_window import MainWindow


def install(window: "MainWindow") -> None:
    async def convert(_: Document) -> None:
        from .dialog import ConvertDialog

        if window.workspace.view is None:
            return
        dialog = ConvertDialog(window, window.workspace)
        if await shown(dialog) and (path := await reporting(window, "Cannot convert", dialog.conversion.run())):
            await window.commands.open([path])
            window.say(f"Wrote {path}, and read it back.")

    menus = window.menus
    tip = "Write this store, or a part of it, in another format or encoding"
    menus.toolbar.addAction(menus.document_action(menus.tools, "Con&vert…", convert, "Ctrl+E", tip))
