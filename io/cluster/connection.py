"""One job's connection to a Dask scheduler."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Self
from uuid import uuid4

from ..errors import ClusterFailed, explain
from .address import scheduler_address
from .version import build

PATIENCE = 5
"""Seconds that a scheduler or a worker may take to answer."""
_SHARED_ABOVE = 2**18


class Cluster:
    def __init__(self, scheduler: str) -> None:
        self.address, self._job = scheduler_address(scheduler), uuid4().hex
        self._has_submitted = False
        self.client = _connected(self.address)

    def threads(self) -> list[int]:
        """Of each worker."""
        try:
            return list(self.client.nthreads(callback_timeout=12 * PATIENCE).values())
        except Exception as error:
            raise self.lost() from error

    def lost(self) -> ClusterFailed:
        return ClusterFailed(f"The scheduler at {self.address} stopped answering, or dropped the job.")

    def share(self, data: bytes) -> Any:
        """For many tasks to depend on. Unlike scattered data, it outlives the workers that hold it."""
        if len(data) < _SHARED_ABOVE:  # then no worker need wait for another, which may have frozen
            return data
        return self.client.submit(bytes, data, key=f"chunkscope-reader-{uuid4().hex}")

    def submit(self, name: str, *arguments: Any) -> Any:
        self._has_submitted = True
        key = f"chunkscope-{name}-{uuid4().hex}"
        return self.client.submit(_entry(), build(), "perform", self._job, *arguments, key=key)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # Dask cannot stop a task that is running, so the workers are told. Safety does not depend on their hearing.
        if self._has_submitted and self.client.status == "running":
            with suppress(Exception):
                self.client.run(_entry(), build(), "end", self._job, on_error="ignore", callback_timeout=PATIENCE)
        with suppress(Exception):
            self.client.close(timeout=PATIENCE)


def _connected(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise ClusterFailed("A cluster needs Dask. Install it with: pip install 'chunkscope[cluster]'") from None
    answer: Future[Any] = Future()

    def connect() -> None:
        try:
            answer.set_result(Client(address, timeout=PATIENCE, set_as_default=False, name="chunkscope"))
        except Exception as error:  # each transport has its own exceptions
            answer.set_exception(error)

    # Dask's own timeout does not cover a server that accepts the connection and then says nothing.
    threading.Thread(target=connect, daemon=True).start()
    try:
        return answer.result(1.2 * PATIENCE)
    except Exception as error:
        answer.add_done_callback(lambda late: late.exception() or late.result().close())
        cause = "" if isinstance(error, OSError) else f" ({explain(error)})"
        raise ClusterFailed(
            f"No Dask scheduler answers at {address}{cause}. Check the address, and that it is running."
        ) from error


def _entry() -> Callable[..., Any]:
    """A local function travels as code, so the scheduler needs no Chunkscope, and a worker can say which it has."""

    def enter(wanted: str, function: str, *arguments: object) -> tuple[str, object]:
        from importlib import import_module

        try:
            found = import_module("chunkscope.io.cluster.version").build()
        except ImportError:
            return "", None
        if found != wanted:
            return found, None
        return found, getattr(import_module("chunkscope.io.cluster.worker"), function)(*arguments)

    return enter
