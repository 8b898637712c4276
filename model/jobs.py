"""Long work that the user can watch and cancel."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from PySide6.QtCore import QObject, QTimer, Signal

from ..io.errors import Cancelled, explain
from ..io.progress import Progress
from .background import off_thread

Result = TypeVar("Result")
_FINISHED_KEPT = 20


@dataclass(eq=False)
class Job:
    title: str
    progress: Progress = field(default_factory=Progress)
    outcome: str | None = None

    @property
    def status(self) -> str:
        return self.outcome or f"{self.progress.activity}  {self.progress.status}".strip() or "Starting"

    @property
    def fraction(self) -> float | None:
        """None while the amount of work is unknown."""
        return min(1.0, self.progress.done / self.progress.total) if self.progress.total else None


class Jobs(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.all: list[Job] = []
        self._ticker = QTimer(self, interval=200)
        self._ticker.timeout.connect(self.changed)

    @property
    def running(self) -> list[Job]:
        return [job for job in self.all if job.outcome is None]

    async def run(self, title: str, work: Callable[[Progress], Result]) -> Result:
        job = Job(title)
        self.all = [job, *self.running, *[old for old in self.all if old.outcome][:_FINISHED_KEPT]]
        self._ticker.start()
        self.changed.emit()
        try:
            result = await off_thread(lambda: job.progress.run(work))
            job.outcome = "Done"
            return result
        except Exception as error:
            job.outcome = "Cancelled" if isinstance(error, Cancelled) else f"Failed: {explain(error)}"
            raise
        finally:
            if not self.running:
                self._ticker.stop()
            self.changed.emit()

    def cancel_all(self) -> None:
        for job in self.running:
            job.progress.cancel()
