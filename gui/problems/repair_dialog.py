from PySide6.QtWidgets import QDialog, QDialogButtonBox, QStackedWidget, QWidget

from ...model.background import Latest
from ...model.problems.comparison import Comparison, Finding, Repair, Side, request_comparison
from ...model.problems.diagnosis import Diagnosis
from ...model.slicing import Mode
from ...model.text import one_line
from ...model.vocabulary import Refusal, shown_path
from ..data.image_view import ImageView
from ..data.line_view import LineView
from ..widgets import ElidedLabel, Notice, PlainLabel, Report, TextTable, column, row


class RepairDialog(QDialog):
    """A finding's repairs, each with the node's picture before and after it."""

    def __init__(self, parent: QWidget, diagnosis: Diagnosis, finding: Finding) -> None:
        super().__init__(parent)
        self._diagnosis, self._finding, self._loader = diagnosis, finding, Latest()
        self.setWindowTitle(one_line(f"Repair {shown_path(finding.node)}").replace("[*]", "[*][*]"))
        self.resize(1200, 620)
        self.choices = TextTable("Repairs", ("Repair", ""), widest=720)
        self.choices.setHeaderHidden(True)
        items = self.choices.fill([(repair.summary, _standing(repair)) for repair in finding.repairs])
        self.choices.setFixedHeight(self.choices.sizeHintForRow(0) * min(5, len(items)) + 8)
        self.before, self.after = SideView("Now"), SideView("After the repair")
        self.differences, self.notice = Report("What changes"), Notice()
        self.differences.setFixedHeight(5 * self.fontMetrics().height())
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.stage_button = buttons.addButton("Stage the Repair", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self._stage)
        buttons.rejected.connect(self.reject)
        pictures = QWidget()
        pictures.setLayout(row(self.before, self.after))
        message = PlainLabel(finding.message, wrap=True)
        self.setLayout(
            column(message, self.choices, pictures, self.differences, self.notice, buttons, margin=10, stretch=pictures)
        )
        self.finished.connect(self._loader.cancel)
        self.choices.currentItemChanged.connect(self._compare)
        self.choices.setCurrentItem(items[0])

    @property
    def repair(self) -> Repair:
        return self._finding.repairs[self.choices.currentIndex().row()]

    def _compare(self) -> None:
        self.after.show_side(Side("Loading…"))
        self.notice.say("")
        request_comparison(
            self._loader, self._diagnosis.document, self._finding, self.repair, self._show, self.notice.say
        )

    def _show(self, comparison: Comparison) -> None:
        self.before.show_side(comparison.before)
        self.after.show_side(comparison.after)
        self.differences.say(comparison.differences)

    def _stage(self) -> None:
        try:
            self._diagnosis.stage(self._finding, self.repair)
        except Refusal as refusal:
            self.notice.say(str(refusal))
        else:
            self.accept()


def _standing(repair: Repair) -> str:
    if repair.certain:
        return "Certain: the files prove it"
    return "Certain if all chunks agree; Check reads them" if repair.awaits_deep_check else "Your choice"


class SideView(QWidget):
    def __init__(self, title: str) -> None:
        super().__init__()
        self.side = Side("")
        self.caption, self.pages = ElidedLabel(), QStackedWidget()
        self.text, self.image, self.line = Report(title), ImageView(), LineView()
        self.text.setPlaceholderText("")
        for page in (self.text, self.image, self.line):
            self.pages.addWidget(page)
        self.setLayout(column(PlainLabel(title, bold=True), self.caption, self.pages, stretch=self.pages))

    def show_side(self, side: Side) -> None:
        self.side = side
        self.caption.setText(side.caption)
        if side.frame is None:
            self.text.say(side.text.expandtabs(4).splitlines())
            self.pages.setCurrentWidget(self.text)
        elif side.frame.cells.slicing.mode == Mode.IMAGE:
            self.pages.setCurrentWidget(self.image)
            self.image.show_frame(side.frame, None)
            self.image.fit()
        else:
            self.pages.setCurrentWidget(self.line)
            self.line.show_frame(side.frame)
