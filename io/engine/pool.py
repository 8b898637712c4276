"""One thread pool for chunk work. Codecs release the GIL, so threads use every core."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
WORKERS = min(CORES, 16)

_pool = ThreadPoolExecutor(4 * WORKERS + 8, thread_name_prefix="chunkscope")
_thread = threading.local()


def for_each(work: Callable[[Item], object], items: Iterable[Item], workers: int = WORKERS) -> None:
    """Run `work` on every item, and stop at the first failure.

    The caller works too, so a long job that fills the pool cannot starve a short read. Nested calls run inline.
    """
    if workers <= 1 or getattr(_thread, "busy", False):
        for item in items:
            work(item)
        return

    pending, lock = iter(items), threading.Lock()
    failures: list[BaseException] = []

    def drain() -> None:
        _thread.busy = True
        try:
            while not failures:
                with lock:
                    item = next(pending)
                work(item)
        except StopIteration:
            pass
        except BaseException as error:
            failures.append(error)
        finally:
            _thread.busy = False

    helpers = [_pool.submit(drain) for _ in range(workers - 1)]
    drain()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    if failures:
        raise failures[0]
