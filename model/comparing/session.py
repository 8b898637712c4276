"""A comparison that is set up, run as a job, and kept for as long as its stores stay as they were read."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from ...io import Store
from ...io.comparing import Comparison, Criteria, NodeComparison, Tolerance, Verdict, compare
from ...io.comparing.report import Line, node_lines, node_name, report_lines, summary
from ...io.errors import shown_path
from ...io.progress import Progress
from ...io.search import reach
from ..background import Latest
from ..document import Document
from ..workspace import Workspace

__all__ = [
    "CompareSession",
    "Comparison",
    "Criteria",
    "Line",
    "NodeComparison",
    "Tolerance",
    "Verdict",
    "Version",
    "node_lines",
    "node_name",
    "report_lines",
    "summary",
]


class Version(NamedTuple):
    """An open store, as it is saved or as the window shows it."""

    document: Document
    is_saved: bool = False

    @property
    def store(self) -> Store:
        return self.document.store if self.is_saved else self.document.preview

    @property
    def title(self) -> str:
        staged = " (with staged changes)" if self.document.differences else ""
        return self.document.name + (" (as saved)" if self.is_saved else staged)

    def list_nodes(self, loader: Latest, done: Callable[[list[str]], object]) -> None:
        store = self.store
        loader.request(
            lambda progress: [shown_path(node.path) for node in reach(store.root, progress).nodes],
            done,
            lambda _: done(["/"]),
        )


Choice = tuple[Version, str]
"""A store, and the path of a node in it."""


class CompareSession(QObject):
    changed = Signal()
    versions_changed = Signal()

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self.workspace = workspace
        self.comparison: Comparison | None = None
        self.compared: tuple[Version, ...] = ()
        self.is_running = False
        self._is_stopped = False
        self._progress: Progress | None = None
        for document in workspace.documents:
            self._watch(document)
        workspace.opened.connect(self._watch)
        workspace.closing.connect(self._forget)

    @property
    def versions(self) -> list[Version]:
        return [
            Version(document, is_saved)
            for document in self.workspace.documents
            for is_saved in ((True, False) if document.differences else (False,))
        ]

    def suggestion(self, selected: list[str]) -> tuple[Choice, Choice]:
        """Two selected nodes; else the staged changes against what is saved; else two stores."""
        workspace = self.workspace
        assert workspace.document
        current = Version(workspace.document)
        if len(selected) == 2:
            return (current, selected[0]), (current, selected[1])
        if workspace.document.differences:
            return (Version(workspace.document, True), ""), (current, "")
        others = [document for document in workspace.documents if document is not workspace.document]
        if not others:
            return (current, ""), (current, "")
        first, second = sorted((workspace.document, others[-1]), key=workspace.documents.index)
        return (Version(first), ""), (Version(second), "")

    async def run(self, a: Choice, b: Choice, criteria: Criteria) -> None:
        sides = [(version.store, path) for version, path in (a, b)]

        def work(progress: Progress) -> Comparison:
            self._progress = progress
            if self._is_stopped:
                progress.cancel()
            first, second = (store[path] for store, path in sides)
            return compare(first, second, criteria, progress)

        with ExitStack() as held:
            for document in {a[0].document, b[0].document}:
                held.enter_context(document.busy())
            self.comparison, self.compared, self.is_running, self._is_stopped = None, (a[0], b[0]), True, False
            self.changed.emit()
            try:
                comparison = await self.workspace.jobs.run(f"Compare {a[0].title} with {b[0].title}", work)
                self.comparison = comparison if self.compared else None  # a store may have gone meanwhile
            finally:
                self.is_running, self._progress = False, None
                self.changed.emit()

    @property
    def activity(self) -> str:
        return f"{self._progress.activity}  {self._progress.status}" if self._progress else "Starting…"

    def stop(self) -> None:
        self._is_stopped = True
        if self._progress:
            self._progress.cancel()

    def _watch(self, document: Document) -> None:
        document.changed.connect(self._outdate)
        document.reopened.connect(self._outdate)
        self.versions_changed.emit()

    def _outdate(self) -> None:
        self._forget(self.sender())

    def _forget(self, document: QObject) -> None:
        if any(version.document is document for version in self.compared):
            self.stop()
            self.comparison, self.compared = None, ()
            self.changed.emit()
        self.versions_changed.emit()
