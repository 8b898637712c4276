from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QCheckBox, QComboBox, QDialog, QFileDialog, QLineEdit, QSplitter, QWidget

from ...model.background import off_thread, spawn
from ...model.comparing.planes import most_different
from ...model.comparing.session import CompareSession, Criteria, Tolerance, Verdict, report_lines, summary
from ...model.vocabulary import Cancelled, ChunkscopeError, explain, printable
from ...model.workspace import Workspace
from ..dialogs import choose_paths, reporting
from ..store_commands import StoreCommands
from ..widgets import Notice, PlainLabel, button, column, described, row
from .export import write_png
from .listing import DifferenceList
from .pictures import DifferencePictures
from .side_picker import SidePicker


class CompareDialog(QDialog):
    """It stays open beside the window, and forgets its result when either store changes."""

    def __init__(self, parent: QWidget, workspace: Workspace, commands: StoreCommands) -> None:
        super().__init__(parent)
        self.setWindowTitle("Compare")
        self.resize(1200, 740)
        self.session = session = CompareSession(workspace, self)
        self.a, self.b = SidePicker("A", session, commands), SidePicker("B", session, commands)
        self.kind = QComboBox()
        self.kind.addItems(["Decoded values", "Stored values"])
        described(self.kind, "Values to compare", "Decoded values are masked, unpacked, and on one clock")
        self.absolute, self.relative = QLineEdit(placeholderText="0"), QLineEdit(placeholderText="0")
        described(self.absolute, "Absolute tolerance", "Numbers this close count as equal")
        described(self.relative, "Relative tolerance", "The same, as a share of the larger of the two, such as 1e-6")
        for field in (self.absolute, self.relative):
            field.setFixedWidth(80)
        self.quick = QCheckBox("&Quick")
        described(self.quick, "Quick", "Do not decode chunks whose bytes are the same. Damage in them goes unseen.")
        self.start = button("&Compare", "Read both sides and list the differences", lambda: spawn(self._compare()))
        self.start.setDefault(True)
        self.stop = button("&Stop", "Stop comparing", session.stop)
        options = row(
            *(self.kind, PlainLabel("  Tolerance: absolute"), self.absolute, PlainLabel("relative"), self.relative),
            *(self.quick, None, self.stop, self.start),
        )
        self.verdict, self.listing, self.pictures = Notice(), DifferenceList(), DifferencePictures(workspace)
        halves = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        halves.addWidget(self.listing)
        halves.addWidget(self.pictures)
        halves.setSizes([200, 400])
        self.copy = button("Copy &Report", "All the differences, as text", self._copy)
        self.export = button("Save &Picture…", "The three pictures, as a PNG file", lambda: spawn(self._export()))
        buttons = row(self.copy, self.export, None, button("Close", "Close this window", self.reject))
        sides = row(self.a, self.b)
        sides.setSpacing(24)
        self.setLayout(column(sides, options, self.verdict, halves, buttons, margin=10, stretch=halves))

        session.changed.connect(self._show_result)
        workspace.jobs.changed.connect(self._show_progress)
        self.listing.node_chosen.connect(lambda node: self.pictures.show_node(node, session.compared))
        self.pictures.currentChanged.connect(lambda: self.export.setEnabled(self.pictures.has_picture))
        self.finished.connect(session.stop)
        self._show_result()

    def begin(self, selected: list[str]) -> None:
        self.show()
        self.raise_()
        self.activateWindow()
        if not self.session.is_running:
            for picker, choice in zip((self.a, self.b), self.session.suggestion(selected), strict=True):
                picker.choose(*choice)
            self.start.setFocus()

    async def _compare(self) -> None:
        a, b = self.a.choice, self.b.choice
        if a is None or b is None:
            self.verdict.say("Choose a store for each side.")
            return
        try:
            tolerance = Tolerance.parse(self.absolute.text(), self.relative.text())
            criteria = Criteria(self.kind.currentIndex() == 0, tolerance, quick=self.quick.isChecked())
            await self.session.run(a, b, criteria)
        except Cancelled:
            self.verdict.say("Stopped before the end, so there is no result.", False)
        except (ChunkscopeError, OSError, MemoryError) as error:
            self.verdict.say(explain(error))

    def _show_progress(self) -> None:
        if self.session.is_running:
            self.pictures.say(self.session.activity)

    def _show_result(self) -> None:
        comparison, is_running = self.session.comparison, self.session.is_running
        self.start.setEnabled(not is_running)
        self.stop.setVisible(is_running)
        self.copy.setEnabled(comparison is not None)
        self.export.setEnabled(False)
        self.pictures.say("Choose A and B, then press Compare. They may be in different formats.")
        if comparison is None:
            self.verdict.say("")
            self.listing.show_nodes([], None)
        else:
            self.verdict.say(summary(comparison), comparison.verdict >= Verdict.DIFFERENT)
            self.listing.show_nodes(comparison.nodes, next(iter(most_different(comparison)), None))
            self.listing.setFocus()

    def _copy(self) -> None:
        if self.session.comparison:
            QApplication.clipboard().setText(
                "".join(printable(x) + "\n" for x in report_lines(self.session.comparison))
            )

    async def _export(self) -> None:
        def prepare(dialog: QFileDialog) -> None:
            dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
            dialog.setDefaultSuffix("png")
            dialog.selectFile("difference.png")

        image = self.pictures.triptych.grab().toImage()
        for path in await choose_paths(self, "Save the picture", prepare):
            await reporting(self, "Cannot save the picture", off_thread(write_png, image, path))
