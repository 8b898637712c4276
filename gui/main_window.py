import asyncio
from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QDockWidget, QMainWindow, QStackedWidget, QWidget

from ..model.background import spawn
from ..model.selection import NodeSelection
from ..model.store_tree import StoreTree
from ..model.text import one_line
from ..model.workspace import Workspace
from . import comparing, conversion, data, dimensions, encoding, layout, problems, teaching, theme
from .attributes.panel import AttributePanel
from .button_menu import ButtonMenu
from .changes_panel import ChangesPanel
from .dialogs import Role, ask
from .jobs_panel import JobIndicator, JobsPanel
from .menus import Menus
from .node_area import NodeArea
from .panels import Panels
from .start_page import StartPage
from .store_commands import StoreCommands
from .tree_panel import TreePanel
from .widgets import TickerLabel, focus_inside
from .window_layout import WindowLayout

Area = Qt.DockWidgetArea


class MainWindow(QMainWindow):
    closed = Signal()

    def __init__(self, remember_layout: bool = True) -> None:
        super().__init__()
        self.setWindowIcon(theme.icon("chunkscope"))
        self.setAcceptDrops(True)
        self._may_close = False
        self.workspace = workspace = Workspace(self)
        self.tree, self.selection = StoreTree(workspace, self), NodeSelection(workspace, self)
        self.readout, self.job_indicator = TickerLabel(), JobIndicator(workspace.jobs)
        self.statusBar().addWidget(self.readout, 1)
        self.statusBar().addPermanentWidget(self.job_indicator)
        self.commands = StoreCommands(self, workspace, self.say)

        self.tree_panel = TreePanel(workspace, self.tree, self.selection)
        self.attributes = AttributePanel(workspace, self.selection)
        self.panels, self.changes, self.jobs = Panels(), ChangesPanel(workspace), JobsPanel(workspace.jobs)
        self.panels.add_panel(self.changes, "Changes")
        self.panels.add_panel(self.jobs, "Jobs")
        self._docks = [
            self._dock("Stores", self.tree_panel, Area.LeftDockWidgetArea),
            self._dock("Attributes", self.attributes, Area.RightDockWidgetArea),
            self._dock("Panels", self.panels, Area.BottomDockWidgetArea),
        ]
        self._docks[2].setTitleBarWidget(QWidget())

        self.nodes = NodeArea(workspace)
        self.nodes.add_tab("metadata", self._metadata_tab)
        self.menus = menus = Menus(self)
        self.start_page = StartPage(
            workspace.recent,
            [menus.open_file, menus.open_folder, menus.open_url],
            lambda location: spawn(self.commands.open([location])),
            lambda name: spawn(self.commands.open_sample(name)),
        )
        self.pages = QStackedWidget()
        self.pages.addWidget(self.start_page)
        self.pages.addWidget(self.nodes)
        self.setCentralWidget(self.pages)
        for feature in (data, problems, conversion, comparing, encoding, layout, dimensions, teaching):
            feature.install(self)
        menus.tools.addMenu(ButtonMenu("Buttons &on This Page", [self.nodes, self.panels], self))
        self.nodes.tabs.setCurrentIndex(0)
        self.arrangement = WindowLayout(self, self._docks, self.panels, remember_layout)
        self._fill_view_menu()
        self._extend_edit_menu()
        workspace.state_changed.connect(self._show_state)
        workspace.jobs.changed.connect(lambda: self.panels.set_count(self.jobs, len(workspace.jobs.running)))
        self._show_state()

    def say(self, text: str) -> None:
        """A passing message in the status bar."""
        self.statusBar().showMessage(one_line(text), 8000)

    def node_action(self, text: str, run: Callable[[], object], tip: str) -> None:
        """An entry of the Tools menu, enabled while a node is shown."""
        action = self.menus.action(self.menus.tools, text, run, tip=tip)
        action.setEnabled(False)
        self.workspace.view_changed.connect(lambda: action.setEnabled(self.workspace.view is not None))

    def _metadata_tab(self) -> QWidget:
        from .metadata_tab import MetadataTab

        return MetadataTab(self.workspace)

    def _dock(self, title: str, content: QWidget, area: Area) -> QDockWidget:
        dock = QDockWidget(title, self)
        dock.setObjectName(title)
        dock.setWidget(content)
        self.addDockWidget(area, dock)
        return dock

    def _fill_view_menu(self) -> None:
        menus, view = self.menus, self.menus.view
        for number, key in enumerate(self.nodes.keys, start=1):
            title = "D&imensions" if key == "dimensions" else f"&{key.capitalize()}"
            menus.action(view, title, lambda key=key: self.nodes.show_tab(key), f"Ctrl+{number}")
        view.addSeparator()
        view.addActions([dock.toggleViewAction() for dock in self._docks[:2]])
        for at in range(self.panels.count()):
            panel = self.panels.widget(at)
            menus.action(
                view, f"&{self.panels.tabText(at)}", lambda panel=panel: panel and self.panels.show_panel(panel)
            )
        view.addSeparator()
        menus.action(view, "&Next Pane", lambda: self._focus_pane(1), "F6", "Move the keyboard to the next pane")
        menus.action(view, "Pre&vious Pane", lambda: self._focus_pane(-1), "Shift+F6")
        menus.action(
            view, "&Reset Layout", self.arrangement.reset, tip="Put the window and its panels back as they came"
        )

    def _focus_pane(self, step: int) -> None:
        panes = [self.tree_panel, self.pages, self.attributes, *[self.panels] * self.panels.is_open]
        panes, focused = [pane for pane in panes if pane.isVisible()], self.focusWidget()
        at = next((at for at, pane in enumerate(panes) if focused and pane.isAncestorOf(focused)), -step)
        focus_inside(panes[(at + step) % len(panes)])

    def _extend_edit_menu(self) -> None:
        menus = self.menus
        discard = menus.action(menus.edit, "Discard A&ll Changes", self.changes.discard.click)
        menus.edit.aboutToShow.connect(lambda: discard.setEnabled(self.changes.discard.isEnabled()))
        menus.edit.addSeparator()
        menus.action(menus.edit, "&Find Nodes", self._begin_search, "Ctrl+F")
        menus.action(menus.edit, "&Select All Matches", self.tree_panel.select_matches)

    def _begin_search(self) -> None:
        if self.workspace.document:
            self._docks[0].show()
            self.tree_panel.begin_search()

    def _show_state(self) -> None:
        document = self.workspace.document
        self.setWindowTitle(
            f"{one_line(document.name).replace('[*]', '[*][*]')}[*] – Chunkscope" if document else "Chunkscope[*]"
        )
        self.setWindowModified(bool(document and document.differences))
        self.panels.set_count(self.changes, len(document.differences) if document else 0)
        page = self.nodes if document else self.start_page
        if page is not self.pages.currentWidget() or not document:
            self.pages.setCurrentWidget(page)
            self.arrangement.show_docks(document is not None)
            self.tree_panel.view.setFocus()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if event.mimeData().hasUrls():
            # Never a move: the file manager would then delete what was dropped.
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        urls = event.mimeData().urls()
        spawn(self.commands.open([url.toLocalFile() or bytes(url.toEncoded().data()).decode() for url in urls]))

    def closeEvent(self, event: QCloseEvent) -> None:
        workspace = self.workspace
        if self._may_close or not (workspace.jobs.running or any(d.differences for d in workspace.documents)):
            event.accept()
            self.arrangement.store()
            self.closed.emit()
        else:
            event.ignore()
            spawn(self._ask_before_closing())

    async def _ask_before_closing(self) -> None:
        jobs = self.workspace.jobs
        if jobs.running:
            question = f"“{jobs.running[0].title}” is still running. Stopping it leaves the store as it was."
            if not await ask(self, "Quit", question, {"Stop and Quit": Role.DestructiveRole}):
                return
            jobs.cancel_all()
            while jobs.running or any(document.is_busy for document in self.workspace.documents):
                await asyncio.sleep(0.02)
        for document in list(self.workspace.documents):
            if not await self.commands.may_close(document):
                return
        self._may_close = True
        self.close()
