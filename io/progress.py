import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

from .errors import Cancelled

Result = TypeVar("Result")

current_job: "ContextVar[Progress | None]" = ContextVar("current_job", default=None)


class Progress:
    """Shared between a job's threads and whoever watches or cancels it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._started = time.monotonic()
        self.cancelled = False
        self.activity = ""
        self.done = 0
        self.total = 0

    def run(self, work: Callable[["Progress"], Result]) -> Result:
        """So that cancelling also ends the work's waits for a server."""
        token = current_job.set(self)
        try:
            return work(self)
        finally:
            current_job.reset(token)

    def begin(self, activity: str, total: int = 0) -> None:
        self.check()
        self.activity, self.done, self.total = activity, 0, total
        self._started = time.monotonic()

    def advance(self, amount: int = 1) -> None:
        self.check()
        with self._lock:
            self.done += amount

    def cancel(self) -> None:
        self.cancelled = True

    def check(self) -> None:
        if self.cancelled:
            raise Cancelled

    @property
    def seconds_left(self) -> float | None:
        done, total = self.done, self.total
        if not 0 < done <= total:
            return None
        return (time.monotonic() - self._started) * (total - done) / done

    @property
    def status(self) -> str:
        """Such as "40%, 1:05 left"."""
        left = self.seconds_left
        return (
            ""
            if left is None
            else f"{self.done / max(1, self.total):.0%}, {round(left) // 60}:{round(left) % 60:02} left"
        )
