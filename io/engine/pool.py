"""One thread pool for chunk work. Codecs release the GIL, so threads use every core."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
WORKERS = min(CORES, 16)
REQUESTS = 32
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

    pending, lock = iter(items), threading.Lock()
    failures: list[BaseException] = []
    waiters: list[threading.Thread] = []

    def add_waiter() -> None:
        if waits and len(waiters) < workers:
            waiter = threading.Thread(target=copy_context().run, args=(drain,), name="chunkscope-wait", daemon=True)
            waiter.start()
            waiters.append(waiter)

    def drain() -> None:
        _thread.busy, _thread.is_waiter = True, waits
        try:
            while not failures:
                with lock:
                    item = next(pending)
                    add_waiter()  # one for each item taken, so that a short list starts few
                work(item)
        except StopIteration:
            pass
        except BaseException as error:
            failures.append(error)
        finally:
            _thread.busy = False

    if waits:
        try:
            with lock:
                add_waiter()
            for waiter in waiters:
                waiter.join()
        except KeyboardInterrupt as interrupt:
            failures.insert(0, interrupt)
    else:
        helpers = [_pool.submit(copy_context().run, drain) for _ in range(workers - 1)]
        drain()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    if failures:
        raise failures[0]


def mapped(work: Callable[[Item], Result], items: Iterable[Item], workers: int) -> list[Result]:
    """`for_each`, keeping the results in order."""
    results: dict[int, Result] = {}
    for_each(lambda numbered: results.__setitem__(numbered[0], work(numbered[1])), enumerate(items), workers)
    return [results[at] for at in range(len(results))]
