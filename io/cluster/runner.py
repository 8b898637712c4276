"""Sharing work out to a cluster's workers, and judging what they answer."""

import queue
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import paths
from ..engine.grid import Index
from ..engine.pool import for_each
from ..engine.reader import Reader
from ..engine.work import Result, Runner, Work
from ..errors import ClusterFailed, DamagedChunk, Refusal, SaveFailed, explain, shown_path
from ..progress import Progress
from ..store import Store
from .connection import PATIENCE, Cluster
from .shipping import packed, packed_reader, unpacked
from .stamps import Stamp
from .version import build
from .worker import Outcome, Task

# Enough to dwarf what a task costs the scheduler, and little enough to lose or to do again.
_BYTES_PER_THREAD = 2**25
_MOST_ITEMS = 4096
_TASKS_PER_WORKER = 4
_LOOK_SECONDS = 2
_SAME_FILES = (
    "Every worker must have the source and the destination under the same paths as this machine, "
    "and credentials for any bucket in its own environment."
)


class ClusterRunner(Runner):
    is_local = False

    def __init__(self, cluster: Cluster, store: Store | None = None) -> None:
        self._cluster, self._store = cluster, store

    def reading(self, store: Store) -> "ClusterRunner":
        return ClusterRunner(self._cluster, store)

    def run(
        self, work: Work[Result], items: Sequence[Index], report: Callable[[Result], None], progress: Progress
    ) -> None:
        if not items:
            return
        cluster, activity = self._cluster, progress.activity
        threads, looked = cluster.threads(), time.monotonic()
        reader = cluster.share(packed_reader(work.reader, self._store))
        batches, running = _batches(items, work.item_bytes, threads), set[Any]()
        finished = queue.SimpleQueue[Any]()
        try:
            while True:
                # Only a few ahead, so that neither this program nor the scheduler holds a whole job's tasks.
                while len(running) < 2 * sum(threads) + 16 and (batch := next(batches, None)):
                    progress.check()
                    running.add(future := cluster.submit(work.verb, reader, self._task(work, batch)))
                    future.add_done_callback(finished.put)
                if not running:
                    return
                progress.check()
                if time.monotonic() - looked > _LOOK_SECONDS:
                    threads, looked = cluster.threads(), time.monotonic()
                progress.activity = activity if threads else f"{activity}: waiting for a worker"
                try:
                    future = finished.get(timeout=0.1)
                except queue.Empty:
                    continue
                if (outcome := self._outcome(future)) is None:
                    future.add_done_callback(finished.put)
                    continue
                running.remove(future)
                future.release()
                self._judge(outcome, work.reader)
                for result in outcome.results:
                    report(result)
                progress.advance(outcome.done)
        finally:
            for future in running:
                future.release()

    def _task(self, work: Work[Any], items: Sequence[Index]) -> bytes:
        listed, reader, stamp = set(work.stored_chunks(items)), work.reader, None
        if self._store and isinstance(location := self._store.location, Path):
            files = [""] if location.is_file() else (paths.join(reader.path, reader.source.key(c)) for c in listed)
            stamp = Stamp.of(location, files)
        return packed(Task(packed(work.only(items), without=reader), items, listed, stamp))

    def _outcome(self, future: Any) -> Outcome | None:
        """None while the task runs again, because its worker was lost with the answer."""
        from distributed import KilledWorker

        try:
            found, answer = future.result(PATIENCE)
        except TimeoutError:
            return None
        except KilledWorker as error:
            raise ClusterFailed(
                "Several workers died on the same part of the job. If they ran out of memory, lower --memory."
            ) from error
        except Exception as error:
            if isinstance(error, CancelledError) or future.status != "error":
                raise self._cluster.lost() from error
            raise ClusterFailed(f"A worker failed ({type(error).__name__}: {explain(error)}). See its log.") from error
        if found != build():
            has = f"has Chunkscope {found}" if found else "has no Chunkscope that can work for a cluster"
            raise ClusterFailed(f"A worker {has}, and this is {build()}. Install the same on every worker.")
        return unpacked(answer)

    def _judge(self, outcome: Outcome, reader: Reader) -> None:
        """What a worker cannot see must never pass for a missing or damaged chunk."""
        worker = f"The worker at {outcome.worker}"
        if outcome.has_other_files:
            assert self._store
            raise ClusterFailed(
                f"{worker} does not see the same files in {self._store.location} as this machine, "
                f"or they are being changed. {_SAME_FILES}"
            )

        def look(chunk: Index) -> None:
            with suppress(DamagedChunk):
                if reader.fetch(chunk):
                    key = reader.source.key(chunk)
                    raise ClusterFailed(
                        f"{worker} cannot get chunk {key} of {shown_path(reader.path)}, though this machine can. "
                        + _SAME_FILES
                    )

        for_each(look, outcome.unseen, min(reader.workers, len(outcome.unseen)))
        if isinstance(outcome.error, DamagedChunk | Refusal | SaveFailed):
            raise outcome.error
        if outcome.error:
            raise ClusterFailed(f"{worker} failed: {explain(outcome.error).rstrip('.')}. {_SAME_FILES}")


def _batches(items: Sequence[Index], item_bytes: int, threads: list[int]) -> Iterator[Sequence[Index]]:
    worth_a_task = max(threads, default=1) * max(1, _BYTES_PER_THREAD // max(1, item_bytes))
    size = min(worth_a_task, -(-len(items) // (_TASKS_PER_WORKER * max(1, len(threads)))), _MOST_ITEMS)
    return (items[start : start + size] for start in range(0, len(items), size))
