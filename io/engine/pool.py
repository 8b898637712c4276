"""One thread pool for chunk work. Codecs release the GIL, so threads use every core."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
WORKERS = min(CORES, 16)
REQUESTS = 64
"""How many requests are worth having in flight to one server."""

_pool = ThreadPoolExecutor(4 * WORKERS + 8, thread_name_prefix="chunkscope")
_thread = threading.local()


def for_each(work: Callable[[Item], object], items: Iterable[Item], workers: int = WORKERS) -> None:
    """Run `work` on every item, and stop at the first failure.

    The caller works too, so a long job that fills the pool cannot starve a short read. Nested calls run inline.
    More than WORKERS are for work that waits: they get threads of their own, so a slow server holds up nobody else.
    """
    waits = workers > WORKERS and not getattr(_thread, "is_waiter", False)
    if not waits and (workers <= 1 or getattr(_thread, "busy", False)):
        for item in items:
            work(item)
        return

    crew = _Crew(work, iter(items), workers if waits else 0)
    if waits:
        try:
            with crew.lock:
                crew.add_waiter()
            for waiter in crew.waiters:
                while waiter.is_alive():
                    waiter.join(0.2)  # a Ctrl+C that lands on another thread does not end an untimed wait
        except KeyboardInterrupt as interrupt:
            crew.failures.insert(0, interrupt)
    else:
        helpers = [_pool.submit(copy_context().run, crew.drain) for _ in range(workers - 1)]
        crew.drain()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    if crew.failures:
        raise crew.failures[0]


class _Crew(Generic[Item]):
    """A class, since closures that call each other would keep the work's buffers until the next collection."""

    def __init__(self, work: Callable[[Item], object], pending: Iterator[Item], most_waiters: int) -> None:
        self._work, self._pending, self._most_waiters = work, pending, most_waiters
        self.lock = threading.Lock()
        self.failures: list[BaseException] = []
        self.waiters: list[threading.Thread] = []

    def add_waiter(self) -> None:
        if len(self.waiters) < self._most_waiters:
            waiter = threading.Thread(target=copy_context().run, args=(self.drain,), daemon=True)
            waiter.start()
            self.waiters.append(waiter)

    def drain(self) -> None:
        _thread.busy, _thread.is_waiter = True, self._most_waiters > 0
        try:
            while not self.failures:
                with self.lock:
                    item = next(self._pending)
                    self.add_waiter()  # one for each item taken, so that a short list starts few
                self._work(item)
        except StopIteration:
            pass
        except BaseException as error:
            self.failures.append(error)
        finally:
            _thread.busy = False


def mapped(work: Callable[[Item], Result], items: Iterable[Item], workers: int) -> list[Result]:
    """`for_each`, keeping the results in order."""
    results: dict[int, Result] = {}
    for_each(lambda numbered: results.__setitem__(numbered[0], work(numbered[1])), enumerate(items), workers)
    return [results[at] for at in range(len(results))]
