"""The lesson under way, and the scratch stores that it works on."""

import asyncio
from pathlib import Path
from tempfile import TemporaryDirectory

from PySide6.QtCore import QObject, Signal

from ..background import off_thread
from ..workspace import Workspace
from .lessons import Lesson, Step
from .recipes import ArrayRecipe, StoreRecipe


class Course(QObject):
    moved = Signal()

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self.lesson: Lesson | None = None
        self.position = 0
        self._scratch: TemporaryDirectory[str] | None = None
        self._changing = asyncio.Lock()

    @property
    def step(self) -> Step | None:
        return self.lesson.steps[self.position] if self.lesson else None

    async def start(self, lesson: Lesson) -> None:
        async with self._changing:
            await self._clear()
            self._scratch = await off_thread(_write_stores, lesson)
            self.lesson = lesson
            self.go_to(0)

    async def end(self) -> None:
        async with self._changing:
            await self._clear()

    def go_to(self, position: int) -> None:
        if self.lesson and 0 <= position < len(self.lesson.steps):
            self.position = position
            self.moved.emit()

    async def open(self, step: Step) -> None:
        """Turn the workspace to a step's store and node, unless the user has moved on."""
        async with self._changing:
            if self._scratch and step.store and step is self.step:
                await self._workspace.open(Path(self._scratch.name, step.store), step.node, remember=False)

    async def _clear(self) -> None:
        scratch, self._scratch, self.lesson = self._scratch, None, None
        self.moved.emit()
        if scratch is None:
            return
        folder = await off_thread(Path(scratch.name).resolve)
        for document in list(self._workspace.documents):
            if isinstance(document.location, Path) and document.location.is_relative_to(folder):
                while document.is_busy:
                    await asyncio.sleep(0.02)
                await self._workspace.close(document)
        await off_thread(scratch.cleanup)


def _write_stores(lesson: Lesson) -> TemporaryDirectory[str]:
    scratch = TemporaryDirectory(prefix="chunkscope-lesson-", ignore_cleanup_errors=True)
    for name, entry in lesson.stores.items():
        arrays = {path: ArrayRecipe(**array) for path, array in entry.get("arrays", {}).items()}
        StoreRecipe(**{**entry, "arrays": arrays}).write(Path(scratch.name, name))
    return scratch
