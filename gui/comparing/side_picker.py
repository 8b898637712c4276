from collections.abc import Awaitable, Callable
from functools import partial

from PySide6.QtCore import QSignalBlocker, QStringListModel, Qt
from PySide6.QtWidgets import QComboBox, QListView, QMenu, QPushButton, QWidget

from ...model.background import Latest, spawn
from ...model.comparing.session import Choice, CompareSession, Version
from ...model.text import one_line, tooltip
from ...model.vocabulary import shown_path
from ..store_commands import StoreCommands
from ..widgets import PlainLabel, described, row


class SidePicker(QWidget):
    """One of the open stores, and a node in it."""

    def __init__(self, side: str, session: CompareSession, commands: StoreCommands) -> None:
        super().__init__()
        self._session, self._loader = session, Latest()
        self._versions: list[Version] = []
        self.store, self.node, self.browse = QComboBox(), QComboBox(editable=True), QPushButton("Browse")
        described(self.store, f"Store {side}", "One of the open stores")
        described(self.node, f"Node in {side}", "An array or a group; / is the whole store")
        described(self.browse, f"Browse for {side}", "Open another store to compare")
        for box in (self.store, self.node):
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            box.setMinimumContentsLength(12)
        self._nodes = QStringListModel(self)
        self.node.setView(QListView(uniformItemSizes=True))
        self.node.setModel(self._nodes)
        self.node.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        if completer := self.node.completer():
            completer.setCompletionMode(completer.CompletionMode.PopupCompletion)
            completer.setFilterMode(Qt.MatchFlag.MatchContains)
        menu = QMenu(self.browse)
        for text, ask in (
            ("netCDF or Zip &File…", partial(commands.choose_and_open, False)),
            ("zarr or N5 F&older…", partial(commands.choose_and_open, True)),
            ("&URL…", commands.choose_url),
        ):
            menu.addAction(text, lambda ask=ask: spawn(self._open(ask)))
        self.browse.setMenu(menu)
        self.browse.setAutoDefault(False)
        layout = row(PlainLabel(side, bold=True), self.store, self.node, self.browse)
        layout.setStretchFactor(self.store, 3)
        layout.setStretchFactor(self.node, 2)
        self.setLayout(layout)
        self.store.currentIndexChanged.connect(self._list_nodes)
        session.versions_changed.connect(self._list_stores)

    @property
    def choice(self) -> Choice | None:
        at = self.store.currentIndex()
        return None if at < 0 else (self._versions[at], self.node.currentText().strip())

    def choose(self, version: Version, path: str) -> None:
        self.node.setEditText(shown_path(path))
        self._list_stores(version)

    def _list_stores(self, wanted: Version | None = None) -> None:
        wanted = wanted or (self.choice[0] if self.choice else None)
        self._versions = self._session.versions
        alike = [at for at, version in enumerate(self._versions) if wanted and version.document is wanted.document]
        with QSignalBlocker(self.store):
            self.store.clear()
            for at, version in enumerate(self._versions):
                self.store.addItem(one_line(version.title, 100))
                self.store.setItemData(at, tooltip(str(version.document.location)), Qt.ItemDataRole.ToolTipRole)
            self.store.setCurrentIndex(next((at for at in alike if self._versions[at] == wanted), (alike or [-1])[0]))
        self._list_nodes()

    def _list_nodes(self) -> None:
        self._loader.cancel()
        if self.choice and self.isVisible():
            self.choice[0].list_nodes(self._loader, self._show_nodes)

    def _show_nodes(self, paths: list[str]) -> None:
        typed = self.node.currentText()
        self._nodes.setStringList(paths)
        self.node.setEditText(typed)

    async def _open(self, ask: Callable[[], Awaitable[None]]) -> None:
        workspace, window = self._session.workspace, self.window()
        before = workspace.document
        await ask()
        if workspace.document and workspace.document is not before:
            self.choose(Version(workspace.document), "")
        window.raise_()
        window.activateWindow()
