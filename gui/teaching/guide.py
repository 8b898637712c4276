"""Runs the playground and the lessons, turning the real views to what each step speaks of."""

import asyncio
from collections.abc import Callable
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDockWidget, QMenu

from ...model.background import spawn
from ...model.teaching.course import Course
from ...model.teaching.lessons import Lesson, Step
from ...model.teaching.specimen import Settings
from ..dialogs import reporting
from .lesson_panel import LessonPanel
from .playground_window import PlaygroundWindow

if TYPE_CHECKING:
    from ..main_window import MainWindow


class Guide(QDockWidget):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__("Lesson", window)
        self.setObjectName("Lesson")
        self.setFeatures(QDockWidget.DockWidgetFeature.DockWidgetMovable)
        self._window = window
        self.course = Course(window.workspace, self)
        self.panel, self.playground_panel = LessonPanel(self.course), LessonPanel(self.course)
        self.setWidget(self.panel)
        self._showed_playground = False
        window.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self)
        self.toggleViewAction().setVisible(False)
        self.hide()
        self.course.moved.connect(self._follow)

    @cached_property
    def playground(self) -> PlaygroundWindow:
        made = PlaygroundWindow(self._window, lambda path: spawn(self._window.commands.open([str(path)])))
        made.beside.addWidget(self.playground_panel)
        self.playground_panel.setFixedWidth(280)
        self.playground_panel.hide()
        return made

    def show_playground(self) -> None:
        self.playground.show()
        self.playground.raise_()
        self.playground.activateWindow()

    def start(self, lesson: Lesson) -> None:
        spawn(reporting(self._window, "Lesson", self.course.start(lesson)))

    def _follow(self) -> None:
        step = self.course.step
        self.setVisible(step is not None)
        if step and step.playground is not None:
            self.playground.model.change(tuple(step.element or ()), **asdict(Settings(**step.playground)))
            self.playground_panel.show()
            self.show_playground()
        elif self._showed_playground:
            self.playground_panel.hide()
            self.playground.hide()
        self._showed_playground = step is not None and step.playground is not None
        if step and not self._showed_playground:
            spawn(reporting(self._window, "Lesson", self._turn_to(step)))

    async def _turn_to(self, step: Step) -> None:
        window, workspace = self._window, self._window.workspace
        await self.course.open(step)
        document = workspace.document

        async def reached(condition: Callable[[], object]) -> bool:
            """False if the user has gone elsewhere meanwhile."""
            while (is_current := self.course.step is step and workspace.document is document) and not condition():
                await asyncio.sleep(0.01)
            return is_current

        def is_loaded() -> bool:
            view = workspace.view
            return not document or bool(workspace.load_error or (view and view.path == workspace.path))

        if not await reached(is_loaded):
            return
        array = workspace.view and workspace.view.array
        if array and step.element and len(step.element) == array.ndim:
            workspace.select_element(
                tuple(min(at, size - 1) for at, size in zip(step.element, array.shape, strict=True))
            )
        if step.tab:
            tab: Any = window.nodes.show_tab(step.tab)
            if step.view and await reached(lambda: not tab.isVisible() or getattr(tab, "is_ready", True)):
                tab.arrange(step.view)
        if step.command and await reached(lambda: not (document and document.is_busy)):
            actions = (action for menu in window.menuBar().findChildren(QMenu) for action in menu.actions())
            next(a for a in actions if a.text().replace("&", "").rstrip("…") == step.command).trigger()
        for at in range(window.panels.count()) if step.panel else ():
            if window.panels.tabText(at).partition(" (")[0] == step.panel and (panel := window.panels.widget(at)):
                window.panels.show_panel(panel)
