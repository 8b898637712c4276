"""The one place where work leaves the GUI thread."""

import asyncio
import sys
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from ..io.errors import Cancelled, ChunkscopeError, explain
from ..io.progress import Progress

Result = TypeVar("Result")

# Threads start only as they are needed. Loads that wait for a slow server must leave some for local ones.
_threads = ThreadPoolExecutor(256, thread_name_prefix="chunkscope-load")
_tasks: set[asyncio.Task[Any]] = set()
_urgent: set[Progress] = set()
_MOST_POLLS = 200


async def off_thread(work: Callable[..., Result], *arguments: Any) -> Result:
    return await asyncio.get_running_loop().run_in_executor(_threads, work, *arguments)


def spawn(coroutine: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
    """Start a task that nobody awaits. What it raises goes to the handler of unexpected errors."""
    task = asyncio.ensure_future(coroutine)
    _tasks.add(task)
    task.add_done_callback(_finished)
    return task


def _finished(task: asyncio.Task[Any]) -> None:
    _tasks.discard(task)
    if not task.cancelled() and (error := task.exception()):
        sys.excepthook(type(error), error, error.__traceback__)


def is_idle() -> bool:
    return not _tasks


async def settled() -> None:
    """Wait until nothing is loading, and nothing more has started in answer."""
    quiet = 0
    while quiet < 3:
        await asyncio.sleep(0.01)
        quiet = quiet + 1 if is_idle() else 0


async def _take_turn(progress: Progress, is_patient: bool) -> None:
    if not is_patient:
        _urgent.add(progress)
    quiet = 0
    for _ in range(_MOST_POLLS * is_patient):
        if quiet == 2 or progress.cancelled:  # twice, since one load's end often starts the next
            break
        await asyncio.sleep(0.01)
        quiet = 0 if _urgent else quiet + 1
    progress.check()


class Latest:
    """Loads for one view. A new request cancels the one before, whose answer is dropped."""

    def __init__(self, is_patient: bool = False) -> None:
        """A patient load is one that nobody asked for. It lets a picture arrive first, for up to a few seconds."""
        self._is_patient = is_patient
        self._running: Progress | None = None

    @property
    def is_busy(self) -> bool:
        return self._running is not None

    def request(
        self, work: Callable[[Progress], Result], done: Callable[[Result], object], failed: Callable[[str], object]
    ) -> None:
        self.cancel()
        self._running = progress = Progress()
        spawn(self._run(work, progress, done, failed))

    def cancel(self) -> None:
        if self._running:
            self._running.cancel()
        self._running = None

    async def _run(
        self,
        work: Callable[[Progress], Result],
        progress: Progress,
        done: Callable[[Result], object],
        failed: Callable[[str], object],
    ) -> None:
        try:
            await _take_turn(progress, self._is_patient)
            result = await off_thread(lambda: progress.run(work))
        except Exception as error:
            if progress.cancelled or isinstance(error, Cancelled):
                return  # its store may have been closed under it
            self._running = None
            failed(explain(error))
            if not isinstance(error, ChunkscopeError | OSError | MemoryError):
                raise
            return
        finally:
            _urgent.discard(progress)
        if not progress.cancelled:
            self._running = None
            done(result)
