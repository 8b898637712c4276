"""One store's findings, kept up to date with its staged changes."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import QObject, Signal

from ...io import Cancelled, Change, Refusal, Store, paths
from ...io.engine.grid import Index
from ...io.errors import shown_path
from ...io.progress import Progress
from ...io.text import counted
from ..background import Latest, off_thread
from ..document import Badge, Document

if TYPE_CHECKING:
    from ...io.checks import Checker, Finding, FixPlan, Repair

Result = TypeVar("Result")


class Diagnosis(QObject):
    changed = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.document = document
        self.findings: list[Finding] = []
        self.error: str | None = None
        self._deep_changes: tuple[Change, ...] | None = None
        """What was staged at the last deep check."""
        self._checker: Checker | None = None
        self._checked: Store | None = None
        """The preview that the findings are about."""
        self._quick = Latest(is_patient=True)
        self._jobs: set[Progress] = set()
        self.awaits_request = document.is_remote
        """A check reads from every array, so a server is spared it until the user asks."""
        document.changed.connect(self._check_quickly)
        document.reopened.connect(self._start_over)
        self._check_quickly()

    @property
    def problems(self) -> list["Finding"]:
        return [finding for finding in self.findings if finding.is_problem]

    @property
    def is_current(self) -> bool:
        return self._checked is self.document.preview

    @property
    def is_working(self) -> bool:
        return bool(self._jobs)

    @property
    def certain_count(self) -> int:
        return sum(any(r.certain or r.awaits_deep_check for r in finding.repairs) for finding in self.findings)

    @property
    def status(self) -> str:
        if self.error:
            return f"The check failed: {self.error}"
        if self.awaits_request and not self.is_working:
            return "A remote store is checked only when you ask"
        if self.is_working or not self.is_current:
            return "Checking…"
        found = counted(len(self.problems), "problem") if self.problems else "No problems"
        if self._deep_changes is None:
            return f"{found} in the metadata and a few chunks"
        since = self._deep_changes != self.document.preview.changes
        return f"{found} after decoding every chunk" + ", and a quick check of what was staged since" * since

    def request_quick_check(self) -> None:
        self.awaits_request, self.error = False, None
        self._check_quickly()

    async def check_deeply(self) -> None:
        preview, known = self.document.preview, self._checker

        def check(progress: Progress) -> "Checker":
            checker = _forked(known)
            checker.check(preview, True, progress)
            return checker

        checker = await self._job(f"Check {self.document.name}", check)
        self._deep_changes = preview.changes
        self._adopt(checker, preview)
        self._check_quickly()

    async def stage_certain(self) -> int:
        """Stage what a plain `fix` would save, as one step of undo. Returns how many repairs that is."""
        preview, known = self.document.preview, self._checker

        def plan(progress: Progress) -> "FixPlan":
            from ...io.checks import plan_fix

            return plan_fix(preview, (), False, progress, _forked(known))

        planned = await self._job(f"Confirm the repairs of {self.document.name}", plan)
        if preview is not self.document.preview:
            raise Refusal("Something else was staged meanwhile. Try again.")
        if planned.repairs:
            self.document.stage(planned.changes, counted(len(planned.repairs), "certain repair"))
        else:
            self._checked = None
            self.request_quick_check()
        return len(planned.repairs)

    def stage(self, finding: "Finding", repair: "Repair") -> None:
        if not self.is_current or not any(
            repair.id == r.id and repair.changes == r.changes for f in self.findings for r in f.repairs
        ):
            raise Refusal("The store has changed since this was found. Choose the repair again.")
        self.document.stage(repair.steps, f"repair {finding.rule}")

    async def export_chunks(self, destination: str) -> None:
        found = [(str(self.document.location), finding) for finding in self.findings]

        def write() -> None:
            from ...io.checks.reporting import write_chunk_list

            write_chunk_list(destination, found)

        await off_thread(write)

    def stop(self) -> None:
        self._quick.cancel()
        for progress in list(self._jobs):
            progress.cancel()

    async def _job(self, title: str, work: Callable[[Progress], Result]) -> Result:
        """Cancelled if the store is closed or read anew meanwhile."""
        store, started = self.document.store, list[Progress]()

        def run(progress: Progress) -> Result:
            started.append(progress)
            self._jobs.add(progress)
            waiting.check()
            return work(progress)

        self._jobs.add(waiting := Progress())
        self.changed.emit()
        try:
            result = await self.document.jobs.run(title, run)
        except Exception:
            waiting.check()  # its store may have been closed under it
            raise
        finally:
            self._jobs -= {waiting, *started}
            if not self.document.is_closed:
                self.changed.emit()
        if self.document.is_closed or store is not self.document.store:
            raise Cancelled
        return result

    def _start_over(self) -> None:
        self.stop()
        self.findings, self._checker, self._checked, self._deep_changes = [], None, None, None
        self._check_quickly()

    def _check_quickly(self) -> None:
        if self.document.is_closed:
            return
        preview, known, checked = self.document.preview, self._checker, self._checked
        if self.is_current or self.awaits_request:
            self._quick.cancel()
        else:
            changed = checked and {change.path for change in set(checked.changes) ^ set(preview.changes)}

            def check(progress: Progress) -> "Checker":
                checker = _forked(known)
                checker.check(preview, False, progress, changed)
                return checker

            self._quick.request(check, lambda checker: self._adopt(checker, preview), self._fail)
        self.changed.emit()

    def _adopt(self, checker: "Checker", preview: Store) -> None:
        self._checker, self._checked, self.error, self.awaits_request = checker, preview, None, False
        self.findings = sorted(checker.findings, key=lambda finding: finding.severity.rank)
        badges: dict[str, Badge] = {}
        damaged: dict[str, set[Index]] = {}
        for finding in self.findings:
            badges.setdefault(finding.node, Badge(finding.severity.value, finding.message))
            if finding.chunks:
                damaged.setdefault(finding.node, set()).update(finding.chunks)
        for finding in self.problems:
            for group in paths.ancestors(finding.node):
                if group not in badges or badges[group].severity == "note":
                    badges[group] = Badge(finding.severity.value, f"{shown_path(finding.node)} has a problem.")
        self.document.mark(badges, damaged)
        self.changed.emit()

    def _fail(self, why: str) -> None:
        self.error = why
        self.changed.emit()


def _forked(known: "Checker | None") -> "Checker":
    from ...io.checks import Checker

    return known.fork() if known else Checker()
