from PySide6.QtWidgets import QProgressBar, QWidget

from ..model.jobs import Job, Jobs
from ..model.text import one_line
from .widgets import ElidedLabel, TextTable, button, row


class JobsPanel(TextTable):
    def __init__(self, jobs: Jobs) -> None:
        super().__init__("Jobs", ("Job", "State"), empty="No jobs yet. Saves, checks and conversions are listed here.")
        self._jobs = jobs
        self._shown: list[tuple[Job, str | None]] = []
        jobs.changed.connect(self._refresh)

    def _refresh(self) -> None:
        jobs = self._jobs.all
        if self._shown != [(job, job.outcome) for job in jobs]:
            self._shown = [(job, job.outcome) for job in jobs]
            self.fill([(job.title, job.status) for job in jobs])
        for at, job in enumerate(jobs):
            if job.outcome is None and (item := self.topLevelItem(at)):
                item.setText(1, one_line(job.status))


class JobIndicator(QWidget):
    """The newest running job, in the status bar."""

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self._jobs = jobs
        self._status, self._bar = ElidedLabel(), QProgressBar(textVisible=False)
        self._status.setFixedWidth(280)
        self._bar.setFixedSize(110, 12)
        self.cancel = button("Cancel", "Stop this job. The store stays as it was.", self._cancel)
        self.cancel.setFixedHeight(self.fontMetrics().height() + 4)
        self.setLayout(row(self._status, self._bar, self.cancel))
        jobs.changed.connect(self._refresh)
        self.hide()

    def _refresh(self) -> None:
        running = self._jobs.running
        self.setVisible(bool(running))
        if running:
            fraction = running[0].fraction
            self._status.setText(running[0].status)
            self._bar.setRange(0, 0 if fraction is None else 1000)
            self._bar.setValue(round(1000 * (fraction or 0)))

    def _cancel(self) -> None:
        for job in self._jobs.running[:1]:
            job.progress.cancel()
