"""The menus and the toolbar."""

from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QMessageBox, QToolButton

from ..model.background import spawn
from ..model.document import Document
from ..model.samples import SAMPLE_NOTES
from ..model.text import one_line, tooltip
from .dialogs import message_box, shown
from .widgets import tool_button

if TYPE_CHECKING:
    from .main_window import MainWindow

Keys = QKeySequence.StandardKey


class Menus:
    def __init__(self, window: "MainWindow") -> None:
        self._window, self._workspace = window, window.workspace
        self._need_document: list[QAction] = []
        bar = window.menuBar()
        self.file, self.edit, self.view, self.tools, self.help = map(
            bar.addMenu, ("&File", "&Edit", "&View", "&Tools", "&Help")
        )
        self._fill_file()
        self._fill_edit()
        self.action(self.help, "&About Chunkscope", lambda: spawn(self._about()))

        self.toolbar = window.addToolBar("Toolbar")
        self.toolbar.setObjectName("toolbar")
        self.toolbar.setMovable(False)
        self.toolbar.toggleViewAction().setVisible(False)
        opener = tool_button("Open ")
        opener.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        opener.setToolTip("Open a store")
        opener.setMenu(QMenu(opener))
        opener.menu().addActions(
            [self.open_file, self.open_folder, self.open_url, self.recent.menuAction(), self.samples.menuAction()]
        )
        self.toolbar.addWidget(opener)
        self.toolbar.addActions([self.save, self.undo, self.redo])
        self.toolbar.addSeparator()
        self._workspace.state_changed.connect(self.enable)
        self._workspace.undo_group.indexChanged.connect(self.enable)
        self.enable()

    def action(
        self, menu: QMenu, text: str, run: Callable[[], object], keys: Keys | str | None = None, tip: str = ""
    ) -> QAction:
        action = menu.addAction(text)
        action.triggered.connect(lambda: run())
        if isinstance(keys, str):
            action.setShortcut(QKeySequence(keys))
        elif keys is not None:
            action.setShortcuts(keys)
        if tip:
            action.setToolTip(tip)
        return action

    def document_action(
        self,
        menu: QMenu,
        text: str,
        run: Callable[[Document], Coroutine[Any, Any, Any]],
        keys: Keys | str | None = None,
        tip: str = "",
    ) -> QAction:
        """An action on the current store, enabled while there is one that is not being written."""
        action = self.action(menu, text, lambda: self._workspace.start(run), keys, tip)
        action.setEnabled(self._workspace.document is not None)
        self._need_document.append(action)
        return action

    def _fill_file(self) -> None:
        commands, menu = self._window.commands, self.file
        self.open_file = self.action(
            menu,
            "&Open File…",
            lambda: spawn(commands.choose_and_open(False)),
            Keys.Open,
            "Open a netCDF or HDF5 file, or a zip",
        )
        self.open_folder = self.action(
            menu,
            "Open &Folder…",
            lambda: spawn(commands.choose_and_open(True)),
            "Ctrl+Shift+O",
            "Open a zarr or N5 folder",
        )
        self.open_url = self.action(
            menu,
            "Open &URL…",
            lambda: spawn(commands.choose_url()),
            "Ctrl+L",
            "Open a store on a web server or in a bucket",
        )
        self.recent = menu.addMenu("Open &Recent")
        self.recent.aboutToShow.connect(self._fill_recent)
        self.samples = menu.addMenu("Open Sa&mple")
        for name in SAMPLE_NOTES:
            self.action(self.samples, name, lambda name=name: spawn(commands.open_sample(name)))
        menu.addSeparator()
        self.save = self.document_action(menu, "&Save", commands.save, Keys.Save, "Write the staged changes")
        self.document_action(menu, "Save a Cop&y…", commands.save_copy, "Ctrl+Shift+S")
        self.revert = self.document_action(menu, "Re&vert Last Save…", commands.revert)
        self.history = self.document_action(menu, "&History…", commands.show_history)
        menu.addSeparator()
        self.reload = self.document_action(menu, "Re&load", commands.reload, Keys.Refresh)
        self.close = self.document_action(menu, "&Close Store", commands.close, "Ctrl+W")
        self.action(menu, "&Quit", self._window.close, "Ctrl+Q")

    def _fill_edit(self) -> None:
        group, attributes = self._workspace.undo_group, self._window.attributes
        self.undo = self.action(self.edit, "&Undo", group.undo, Keys.Undo)
        self.redo = self.action(self.edit, "&Redo", group.redo, Keys.Redo)
        self.edit.addSeparator()
        self.edit.addActions([attributes.add_action, attributes.edit_action, attributes.delete_action])
        self.edit.addSeparator()
        self._need_document.append(
            self.action(self.edit, "&Copy Changes as Commands", self._window.changes.copy_commands)
        )

    def _fill_recent(self) -> None:
        self.recent.clear()
        for location in self._workspace.recent.locations:
            text = one_line(location).replace("&", "&&")
            self.action(self.recent, text, lambda location=location: spawn(self._window.commands.open([location])))
        self.recent.addSeparator()
        self.action(self.recent, "Clear", self._workspace.recent.clear).setEnabled(
            bool(self._workspace.recent.locations)
        )

    def enable(self) -> None:
        document, group = self._workspace.document, self._workspace.undo_group
        ready = document is not None and not document.is_busy
        count = len(document.differences) if document else 0
        for action in self._need_document:
            action.setEnabled(ready)
        for action in (self.revert, self.history):
            action.setEnabled(ready and not (document and document.is_remote))
        self.save.setEnabled(ready and count > 0)
        self.save.setIconText(f"Save ({count})" if count else "Save")
        for action, verb, possible, what in (
            (self.undo, "Undo", group.canUndo(), group.undoText()),
            (self.redo, "Redo", group.canRedo(), group.redoText()),
        ):
            action.setEnabled(ready and possible)
            action.setText(f"&{verb} {what}".strip())
            action.setIconText(verb)
            action.setToolTip(tooltip(f"{verb} {what.replace('&&', '&')}"))

    async def _about(self) -> None:
        from importlib.metadata import version

        text = f"Chunkscope {version('chunkscope')}\n\nA browser and editor for N5, zarr and netCDF."
        await shown(message_box(self._window, QMessageBox.Icon.NoIcon, "About Chunkscope", text))
