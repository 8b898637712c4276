"""Opening, saving, reverting and closing stores, with the questions that each may need to ask."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QFileDialog, QWidget

from ..model.document import Document
from ..model.samples import sample_path
from ..model.vocabulary import ChunkscopeError, Location, Url, byte_size, counted, explain, shortened
from ..model.workspace import Workspace
from .dialogs import Role, ask, choose_new_path, choose_paths, complain, reporting, shown

_SAVES_LISTED = 8


class StoreCommands:
    def __init__(self, window: QWidget, workspace: Workspace, say: Callable[[str], None]) -> None:
        self._window, self._workspace, self._say = window, workspace, say

    async def open(self, locations: Sequence[str | Location], node: str | None = None) -> None:
        for location in locations:
            try:
                location = self._workspace.recent.recall(location)
                self._say(f"Opening {location}…")
                await self._workspace.open(location, node)
                self._say("")
            except (ChunkscopeError, OSError) as error:
                self._say("")
                if isinstance(location, Url):
                    await self._ask_for_url(location, node, explain(error))
                else:
                    await self._failed_to_open(location, explain(error))

    async def choose_url(self) -> None:
        """It starts from the current store's, so that its access can be changed."""
        location = self._workspace.document and self._workspace.document.location
        await self._ask_for_url(location if isinstance(location, Url) else None)

    async def _ask_for_url(self, url: Url | None, node: str | None = None, failure: str = "") -> None:
        from .url_dialog import UrlDialog

        await shown(UrlDialog(self._window, self._workspace, url, node, failure))

    async def _failed_to_open(self, location: str | Location, why: str) -> None:
        if not await self._workspace.is_torn(location):
            await complain(self._window, "Cannot open", why)
        elif await ask(
            self._window,
            "Interrupted save",
            f"A save to {location} was interrupted.",
            {"Undo It and Open": Role.AcceptRole},
        ):
            await reporting(self._window, "Cannot undo the save", self._workspace.recover(location))
            await reporting(self._window, "Cannot open", self._workspace.open(location))

    async def choose_and_open(self, folder: bool) -> None:
        def prepare(dialog: QFileDialog) -> None:
            dialog.setFileMode(QFileDialog.FileMode.Directory if folder else QFileDialog.FileMode.ExistingFiles)
            if self._workspace.document:
                dialog.setDirectory(str(self._workspace.document.suggested_folder))

        await self.open(
            await choose_paths(
                self._window,
                "Open a zarr or N5 folder" if folder else "Open a netCDF file or zip (for zarr or N5, use Open Folder)",
                prepare,
            )
        )

    async def open_sample(self, name: str) -> None:
        if path := await reporting(self._window, "Cannot write the samples", sample_path(name)):
            await self.open([str(path)])

    async def save(self, document: Document) -> bool:
        if document.read_only_reason:
            return await self.save_copy(document)
        doubt = await reporting(self._window, "Cannot save", document.doubt_about_relabels())
        if doubt and not await ask(self._window, "Save this relabel?", doubt, {"Save Anyway": Role.DestructiveRole}):
            return False
        outcome = await reporting(self._window, "Cannot save", document.save(force=bool(doubt)))
        self._say(outcome or "")
        return outcome is not None

    async def save_copy(self, document: Document) -> bool:
        location = document.suggested_folder / document.name
        suggestion = (
            location.with_suffix("") if location.suffix == ".zip" else location.with_stem(f"{location.stem}-copy")
        )
        destination = await choose_new_path(self._window, "Save a copy with the changes", str(suggestion))
        copy = destination and await reporting(self._window, "Cannot save a copy", document.save_copy(destination))
        if copy:
            document.discard_changes()
            await self.open([str(copy)])
            self._say(f"Saved as {copy}. {document.store.backend.listing_caveat(()) or ''}".strip())
        return bool(copy)

    async def revert(self, document: Document) -> None:
        saves = await reporting(self._window, "Cannot read the history", document.saves())
        if saves is None:
            return
        if not saves[0]:
            await complain(self._window, "Nothing to revert", f"{document.name} has no save to revert.")
            return
        losing = "\n\nThe changes that are staged now will be dropped." * bool(document.differences)
        question = f"Undo this save of {document.name}?\n\n{shortened(saves[0][0], 600)}{losing}"
        if await ask(self._window, "Revert", question, {"Revert": Role.AcceptRole}):
            self._say(await reporting(self._window, "Cannot revert", document.revert()) or "")

    async def show_history(self, document: Document) -> None:
        saves = await reporting(self._window, "Cannot read the history", document.saves())
        if saves is None:
            return
        lines, size = saves
        text = f"{document.name} has {counted(len(lines), 'save')}, holding {byte_size(size)}."
        text += "".join(f"\n\n{shortened(line, 200)}" for line in lines[:_SAVES_LISTED])
        text += "\n\nDiscarding frees that space, and the saves can then no longer be reverted." * bool(size)
        if await ask(self._window, "History", text, {"Discard History": Role.DestructiveRole} if size else {}):
            self._say(await reporting(self._window, "Cannot discard the history", document.discard_history()) or "")

    async def reload(self, document: Document) -> None:
        await reporting(self._window, "Cannot reload", document.reload())

    async def close(self, document: Document) -> None:
        if await self.may_close(document):
            await self._workspace.close(document)

    async def may_close(self, document: Document) -> bool:
        if document.is_busy:
            await complain(self._window, "Still working", f"{document.name} is in use by a job. Wait, or cancel it.")
            return False
        if not document.differences:
            return True
        question = f"{document.name} has {counted(len(document.differences), 'unsaved change')}."
        choice = await ask(
            self._window, "Unsaved changes", question, {"Save": Role.AcceptRole, "Discard": Role.DestructiveRole}
        )
        return choice == "Discard" or (choice == "Save" and await self.save(document))
