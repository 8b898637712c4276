"""One open store with its staged changes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from .. import io
from ..io import Change, ChunkscopeError, Refusal, Store, open_store
from ..io.changes import Difference, differences
from ..io.engine.grid import Index
from ..io.remote.errors import RemoteFailure
from ..io.remote.url import Location, Url
from ..io.saving.history import interrupted_store
from ..io.text import byte_size
from .background import off_thread
from .jobs import Jobs
from .text import one_line


class Badge(NamedTuple):
    severity: Literal["error", "warning", "note"]
    text: str


class Opened(NamedTuple):
    store: Store
    is_interrupted: bool

    @classmethod
    def at(cls, location: str | Location) -> "Opened":
        store = open_store(location)
        return cls(store, interrupted_store(store.location) == store.location)


class Document(QObject):
    changed = Signal(object)
    """The preview is another one. Carries the paths of the nodes that differ."""
    reopened = Signal()
    """The store was read anew, after a save, a revert or a reload. Any node may differ."""
    state_changed = Signal()
    marks_changed = Signal()

    def __init__(self, opened: Opened, jobs: Jobs, parent: QObject) -> None:
        super().__init__(parent)
        self.store, self.is_interrupted = opened
        self.preview = self.store
        self.jobs = jobs
        self.undo_stack = QUndoStack(self)
        self.differences: list[Difference] = []
        self.is_busy = False
        self.is_closed = False
        self.badges: dict[str, Badge] = {}
        self.damaged_chunks: dict[str, set[Index]] = {}

    @property
    def location(self) -> Location:
        return self.store.location

    @property
    def name(self) -> str:
        return self.location.name

    @property
    def is_remote(self) -> bool:
        return isinstance(self.location, Url)

    @property
    def suggested_folder(self) -> Path:
        """Where to offer to write what is made from the store."""
        return Path.home() if isinstance(self.location, Url) else self.location.parent

    @property
    def read_only_reason(self) -> str | None:
        return self.store.backend.read_only_reason

    def stage(self, changes: Sequence[Change], text: str | None = None) -> None:
        """Stage changes as one step of undo, or raise a Refusal. Their nodes must have been loaded."""
        self._require_free()
        after = (*self.preview.changes, *changes)
        if differences(self.store.with_changes(after)) != self.differences or len(changes) > 1:
            text = text or (changes[0].summary if len(changes) == 1 else f"{len(changes)} changes")
            self.undo_stack.push(_Stage(self._show, self.preview.changes, after, text))

    def discard_changes(self) -> None:
        if self.preview.changes and not (self.is_busy or self.is_closed):
            self.undo_stack.push(_Stage(self._show, self.preview.changes, (), "discard all changes"))

    @property
    def commands(self) -> str:
        """The staged changes, as commands for a shell."""
        from ..io.commands import change_commands

        return "".join(line + "\n" for line in change_commands(self.preview))

    def mark(self, badges: dict[str, Badge], damaged_chunks: dict[str, set[Index]]) -> None:
        """What a check found, by node path, for the tree and the chunk map to show."""
        self.badges, self.damaged_chunks = badges, damaged_chunks
        self.marks_changed.emit()

    def _show(self, changes: Sequence[Change]) -> None:
        touched = set(self.preview.edited_paths)
        self.preview = self.store.with_changes(changes)
        self.differences = differences(self.preview)
        self.changed.emit(touched.union(self.preview.edited_paths))
        self.state_changed.emit()

    async def save(self, force: bool = False) -> str:
        preview = self.preview
        with self.busy():
            saved = await self.jobs.run(f"Save {self.name}", lambda progress: io.save(preview, progress, force=force))
            await self._reopen(())
            if saved is None:
                return "Nothing to save."
            size = await off_thread(lambda: saved.size)
        return f"Saved {self.name}. The old data, kept for Revert, takes {byte_size(size)}."

    async def doubt_about_relabels(self) -> str | None:
        """Why the staged relabels look like a mistake, if they do."""
        from ..io.changes.planning import relabel_doubt

        return await off_thread(relabel_doubt, self.preview)

    async def save_copy(self, destination: str) -> Path:
        preview = self.preview
        with self.busy():
            return await self.jobs.run(
                f"Copy {self.name}", lambda progress: io.save_copy(preview, destination, progress)
            )

    async def revert(self) -> str:
        with self.busy():
            reverted = await self.jobs.run(f"Revert {self.name}", lambda _: self.store.history.revert())
            await self._reopen(())
        return f"Reverted the save of {reverted.when}."

    async def reload(self, like: Store | None = None) -> None:
        """Read the store again, and lay the staged changes over what is there now.

        `like` is another opening of it, whose access and known nodes are taken over.
        """
        with self.busy():
            await self._reopen(self.preview.changes, like)

    async def saves(self) -> tuple[list[str], int]:
        """A line for each save, newest first, and the space that they hold."""

        def describe() -> tuple[list[str], int]:
            history = self.store.history
            lines = [f"{s.when}  ({byte_size(s.size)})  {'; '.join(s.summary)}" for s in reversed(history.saves())]
            return lines, history.size

        return await off_thread(describe)

    async def discard_history(self) -> str:
        with self.busy():
            return f"Freed {byte_size(await off_thread(self.store.history.discard))}."

    async def close(self) -> None:
        self.is_closed = True
        await off_thread(self.store.close)

    async def _reopen(self, changes: Sequence[Change], like: Store | None = None) -> None:
        like = like or self.store

        def open_again() -> tuple[Opened, Store]:
            opened = Opened.at(like.location)
            opened.store.backend.known_paths = self.store.backend.known_paths | like.backend.known_paths
            try:
                return opened, opened.store.with_changes(changes)
            except RemoteFailure:
                opened.store.close()
                raise
            except ChunkscopeError as error:
                opened.store.close()
                raise Refusal(
                    f"The staged changes no longer fit the store ({error}) Undo them, then reload."
                ) from error

        old = self.store
        (self.store, self.is_interrupted), self.preview = await off_thread(open_again)
        if self.is_closed:
            await self.close()
            return
        self.differences = differences(self.preview)
        self.undo_stack.clear()
        self.mark({}, {})
        self.reopened.emit()
        if changes:
            self.undo_stack.push(_Stage(self._show, (), changes, "the changes from before the reload"))
        await off_thread(old.close)

    @contextmanager
    def busy(self) -> Iterator[None]:
        """While a job reads or writes the whole store, nothing may be staged, saved or closed."""
        self._require_free()
        self.is_busy = True
        self.state_changed.emit()
        try:
            yield
        finally:
            self.is_busy = False
            if not self.is_closed:
                self.state_changed.emit()

    def _require_free(self) -> None:
        if self.is_closed:
            raise Refusal(f"{self.name} was closed meanwhile. Open it again.")
        if self.is_busy:
            raise Refusal(f"{self.name} is in use by a job. Wait for that to finish.")


class _Stage(QUndoCommand):
    def __init__(
        self, show: Callable[[Sequence[Change]], None], before: Iterable[Change], after: Iterable[Change], text: str
    ) -> None:
        super().__init__(one_line(text, 60).replace("&", "&&"))
        self._show, self._before, self._after = show, tuple(before), tuple(after)

    def redo(self) -> None:
        self._show(self._after)

    def undo(self) -> None:
        self._show(self._before)
