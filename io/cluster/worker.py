"""What runs in a worker's process."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..engine.grid import Index
from ..engine.reader import Reader
from ..engine.source import StoredChunk
from ..errors import ChunkscopeError
from ..progress import Progress
from ..remote.url import Location
from .shipping import packed, unpacked
from .stamps import Stamp

# A job whose program was killed never says that it has ended.
_IDLE_SECONDS = 600


@dataclass
class Task:
    work: bytes
    items: Sequence[Index]
    listed: set[Index]
    """The chunks that the work will read, and that the job's own machine has seen."""
    stamp: Stamp | None


@dataclass
class Outcome:
    worker: str
    results: list[Any] = field(default_factory=list)
    done: int = 0
    error: Exception | None = None
    has_other_files: bool = False
    unseen: set[Index] = field(default_factory=set)
    """Listed chunks that the worker could not get. The results count only if they really cannot be had."""


class _WatchedReader(Reader):
    def __init__(self, reader: Reader, listed: set[Index], unseen: set[Index]) -> None:
        vars(self).update(vars(reader))
        self._listed, self._unseen = listed, unseen

    def fetch(self, chunk: Index) -> StoredChunk | None:
        stored = None
        try:
            stored = super().fetch(chunk)
        finally:
            if stored is None and chunk in self._listed:
                self._unseen.add(chunk)
        return stored


class _Job:
    def __init__(self) -> None:
        self.turn = threading.Lock()
        """One task at a time, with all of the worker's threads and the whole memory budget."""
        self.progress, self.last_used = Progress(), time.monotonic()
        self._opened: dict[tuple[Any, Location], Any] = {}
        self._reader: tuple[bytes, Reader] | None = None

    def opened(self, function: Callable[[Any], Any], location: Location) -> Any:
        if (function, location) not in self._opened:
            self._opened[function, location] = function(location)
        return self._opened[function, location]

    def reader(self, data: bytes) -> Reader:
        """Kept from task to task, with the indexes that it has read."""
        if self._reader is None or self._reader[0] != data:
            self._reader = data, unpacked(data, self.opened)
        return self._reader[1]

    def close(self) -> None:
        self.progress.cancel()
        with self.turn:
            while self._opened:
                self._opened.popitem()[1].close()


_jobs: dict[str, _Job] = {}
_ended: deque[str] = deque(maxlen=100)
_registry = threading.Lock()


def perform(job_id: str, reader: bytes, request: bytes) -> bytes:
    from distributed import get_worker

    worker, task = get_worker(), unpacked(request)
    job, outcome = _job(job_id), Outcome(worker.address)
    with job.turn:
        try:
            job.progress.begin("")
            outcome.has_other_files = task.stamp is not None and not task.stamp.holds_here()
            if not outcome.has_other_files:
                work = unpacked(task.work, job.opened, _WatchedReader(job.reader(reader), task.listed, outcome.unseen))
                work.run(task.items, outcome.results.append, job.progress, worker.state.nthreads)
        except (ChunkscopeError, OSError) as error:
            outcome.error = error
        outcome.done, job.last_used = job.progress.done, time.monotonic()
    return packed(outcome)


def end(job_id: str) -> None:
    """Stop the job's tasks and close its files. This is called in the worker's event loop, so it must not wait."""
    with _registry:
        _ended.append(job_id)
        job = _jobs.pop(job_id, None)
    if job:
        job.progress.cancel()
        threading.Thread(target=job.close, daemon=True).start()


def _job(job_id: str) -> _Job:
    with _registry:
        for name, job in list(_jobs.items()):
            if name != job_id and not job.turn.locked() and time.monotonic() - job.last_used > _IDLE_SECONDS:
                _jobs.pop(name).close()
        if job_id in _ended:
            late = _Job()
            late.progress.cancel()
            return late
        return _jobs.setdefault(job_id, _Job())
