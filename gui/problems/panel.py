from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QCheckBox, QPlainTextEdit, QSplitter, QWidget

from ...model.background import spawn
from ...model.document import Document
from ...model.problems.diagnosis import Diagnosis
from ...model.vocabulary import counted, printable, shown_path
from .. import theme
from ..dialogs import choose_new_path, complain, reporting, shown
from ..widgets import ElidedLabel, TextTable, button, column, row

if TYPE_CHECKING:
    from ...model.problems.comparison import Finding
    from ..main_window import MainWindow

_MOST_ROWS = 2000
_KEYS_SHOWN = 40


class ProblemsPanel(QWidget):
    """The current store's findings. Choosing one shows its node; a repair is previewed before it is staged."""

    def __init__(self, window: "MainWindow") -> None:
        super().__init__()
        self._window, self._workspace = window, window.workspace
        self._diagnoses: dict[Document, Diagnosis] = {}
        self._listed: list[Finding] = []
        self._to_reveal: Finding | None = None
        self.status = ElidedLabel()
        self.notes = QCheckBox("Notes")
        self.notes.setToolTip("Also list advice about what is healthy")
        self.notes.toggled.connect(self._show)
        self.quick_button = button(
            "Quick Check", "Read the metadata and a few chunks of each array", self._on_document(self.check_quickly)
        )
        self.repair_button = button("Repair…", "Compare the repairs of this problem", lambda: spawn(self.repair()))
        self.certain_button = button(
            "Stage Certain", "Stage every repair that the files prove", self._on_document(self.stage_certain)
        )
        self.interpret_button = button(
            "Interpret As…", "Try other types, orders and codecs", self._on_document(self.interpret)
        )
        self.export_button = button(
            "Export Chunk List…",
            "Write the keys of missing, unreadable and stray chunks to a CSV file",
            self._on_document(self.export),
        )
        self.table = TextTable("Problems", ("Node", "Rule", "Repair", "What is wrong"), widest=220)
        self.table.itemSelectionChanged.connect(self._choose)
        self.table.itemActivated.connect(lambda: self.repair_button.click())
        self.detail = QPlainTextEdit(readOnly=True, placeholderText="Choose a problem to see its evidence.")
        self.detail.setAccessibleName("Evidence")
        splitter = QSplitter()
        for stretch, widget in ((3, self.table), (2, self.detail)):
            splitter.addWidget(widget)
            splitter.setStretchFactor(splitter.count() - 1, stretch)
        splitter.setSizes([750, 500])
        buttons = (
            self.quick_button,
            self.repair_button,
            self.certain_button,
            self.interpret_button,
            self.export_button,
        )
        top = row(self.status, self.notes, *buttons)
        top.setStretchFactor(self.status, 1)
        self.setLayout(column(top, splitter, margin=4, stretch=splitter))
        self._workspace.opened.connect(self._watch)
        self._workspace.closing.connect(lambda document: self._diagnoses.pop(document).stop())
        self._workspace.state_changed.connect(self._show)
        self._workspace.view_changed.connect(self._enable)
        self._workspace.view_changed.connect(self._reveal, Qt.ConnectionType.QueuedConnection)  # after the tabs have it
        window.panels.add_panel(self, "Problems", first=True)
        window.panels.setCurrentWidget(self)
        self._show()

    @property
    def diagnosis(self) -> Diagnosis | None:
        document = self._workspace.document
        return document and self._diagnoses.get(document)

    @property
    def finding(self) -> "Finding | None":
        at = self.table.currentIndex().row()
        return self._listed[at] if self.table.selectedItems() and 0 <= at < len(self._listed) else None

    async def check(self, document: Document) -> None:
        self._window.panels.show_panel(self)
        if not (diagnosis := self._diagnoses[document]).is_working:
            await reporting(self, "Check", diagnosis.check_deeply())

    async def check_quickly(self, document: Document) -> None:
        self._window.panels.show_panel(self)
        self._diagnoses[document].request_quick_check()

    async def stage_certain(self, document: Document) -> None:
        self._window.panels.show_panel(self)
        count = await reporting(self, "Repair", self._diagnoses[document].stage_certain())
        if count is not None:
            self._window.say(
                f"Staged {counted(count, 'repair')}. Save writes them." if count else "No repair is certain."
            )

    async def repair(self) -> None:
        from .repair_dialog import RepairDialog

        if self.diagnosis and self.finding and await shown(RepairDialog(self, self.diagnosis, self.finding)):
            self._window.say("The repair is staged. Save writes it.")

    async def interpret(self, document: Document) -> None:
        from .interpret_dialog import InterpretDialog

        view = self._workspace.view
        if view is None or view.array is None or view.document is not document:
            await complain(self, "Interpret As", "Select an array first.")
        elif await shown(InterpretDialog(self, view, self._workspace.element)):
            self._window.say("The new reading is staged. Save writes it.")

    async def export(self, document: Document) -> None:
        diagnosis = self._diagnoses[document]

        async def write(path: str) -> None:
            await diagnosis.export_chunks(path)
            self._window.say(f"Wrote {path}.")

        if path := await choose_new_path(
            self, "Export Chunk List", str(document.suggested_folder / f"{document.name}.chunks.csv")
        ):
            await reporting(self, "Export", write(path))

    def _on_document(self, run: Callable[[Document], Coroutine[Any, Any, None]]) -> Callable[[], object]:
        return lambda: self._workspace.start(run)

    def _watch(self, document: Document) -> None:
        self._diagnoses[document] = Diagnosis(document)
        self._diagnoses[document].changed.connect(self._show)

    def _show(self) -> None:
        diagnosis, chosen = self.diagnosis, self.finding
        findings = diagnosis.findings if diagnosis else []
        listed = [finding for finding in findings if finding.is_problem or self.notes.isChecked()][:_MOST_ROWS]
        problems = len(diagnosis.problems) if diagnosis else 0
        self.status.setText(
            (diagnosis.status if diagnosis else "")
            + f"; the first {_MOST_ROWS:,} are listed" * (len(listed) == _MOST_ROWS)
        )
        self.notes.setText(f"Notes ({len(findings) - problems})")
        self._window.panels.set_count(self, problems)
        if listed != self._listed:
            self._listed = listed
            with QSignalBlocker(self.table):
                items = self.table.fill([(shown_path(f.node), f.rule, _repair_text(f), f.message) for f in listed])
                for item, finding in zip(items, listed, strict=True):
                    if finding.is_problem:
                        item.setIcon(0, theme.icon(finding.severity.value))
                    if chosen and (finding.node, finding.rule) == (chosen.node, chosen.rule):
                        self.table.setCurrentItem(item)
                self.table.setColumnWidth(0, self.table.columnWidth(0) + 24)
        self._enable()

    def _choose(self) -> None:
        if self.finding:
            self._workspace.select(self._workspace.document, self.finding.node)
        self._to_reveal = self.finding
        self._reveal()
        self._enable()

    def _reveal(self) -> None:
        """Once the chosen problem's array has loaded, go to its first unreadable chunk."""
        finding, view = self._to_reveal, self._workspace.view
        if finding and finding is self.finding and view and view.array and view.path == finding.node:
            self._to_reveal = None
            if finding.chunks and not view.array.record.reencoding and min(finding.chunks) in view.array.grid:
                self._workspace.select_element(view.array.grid.origin(min(finding.chunks)))

    def _enable(self) -> None:
        diagnosis, finding, view = self.diagnosis, self.finding, self._workspace.view
        ready = bool(diagnosis and diagnosis.is_current and not diagnosis.is_working and not diagnosis.document.is_busy)
        certain = diagnosis.certain_count if diagnosis else 0
        self.quick_button.setVisible(bool(diagnosis and (diagnosis.awaits_request or diagnosis.error)))
        self.repair_button.setEnabled(ready and bool(finding and finding.repairs))
        self.certain_button.setEnabled(ready and certain > 0)
        self.certain_button.setText("Stage Certain" + f" ({certain})" * bool(certain))
        self.interpret_button.setEnabled(bool(view and view.array))
        self.export_button.setEnabled(
            bool(diagnosis and any(f.chunks or f.strays or f.missing for f in diagnosis.findings))
        )
        self.detail.setPlainText(printable(_evidence(finding), keep="\n") if finding else "")


def _repair_text(finding: "Finding") -> str:
    if any(repair.certain for repair in finding.repairs):
        return "certain"
    if any(repair.awaits_deep_check for repair in finding.repairs):
        return "certain if all chunks agree"
    return "your choice" if finding.repairs else "none"


def _evidence(finding: "Finding") -> str:
    lines = [f"{finding.severity.value.capitalize()}: {finding.message}", f"Affects {finding.readers}."]
    if keys := finding.keys:
        lines.append(
            f"Chunks: {' '.join(keys[:_KEYS_SHOWN])}"
            + f" and {len(keys) - _KEYS_SHOWN:,} more" * (len(keys) > _KEYS_SHOWN)
        )
    return "\n".join(lines + [f"Repair: {repair.summary}." for repair in finding.repairs])
