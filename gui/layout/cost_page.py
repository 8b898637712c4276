from collections.abc import Callable
from typing import Any

from PySide6.QtWidgets import QGridLayout, QLabel, QLineEdit, QMenu, QPushButton, QWidget

from ...model.layout.cost_model import CUSTOM, CostModel
from ...model.layout.layout_model import LayoutModel
from ...model.text import one_line, tooltip
from ..widgets import Notice, button, column, described, row
from .controls import chooser, compact_table, fit_rows, offer
from .cost_map import CostMap

_HEADINGS = ("", "Chunks", "Requests", "Fetched", "Decoded", "Wanted", "Amplification")


class CostPage(QWidget):
    def __init__(self, layouts: LayoutModel, reencode: Callable[[Any], object]) -> None:
        super().__init__()
        self.model = model = CostModel(layouts, self)
        self.pattern = chooser("Read", "A usual way to read this array, through the selected element", 18)
        self.selection, self.proposal = QLineEdit(), QLineEdit()
        described(self.selection, "Selection", "An index or start:stop for each dimension. Or drag on a map.")
        described(self.proposal, "Proposed chunks", "64,64,64 or time=-1,lat=32, where -1 is a whole dimension")
        self.suggest = button("Suggest", "Propose chunks for the reads that are ticked", self._suggest)
        self.reads = QPushButton("For")
        self.reads.setToolTip("The ways of reading that a suggestion should serve")
        self.reads.setMenu(QMenu(self))
        self._read_names: list[str] = []
        self.reencode = button("Re-encode…", "", lambda: reencode(model.request()))
        self.notice, self.table = Notice(), compact_table("Read cost", _HEADINGS)
        self.table.headerItem().setToolTip(len(_HEADINGS) - 1, "Bytes decoded for each byte wanted")
        fit_rows(self.table, 2)
        self.today, self.proposed = CostMap("Today"), CostMap("Proposed")
        form = QGridLayout()
        form.addWidget(QLabel("Read"), 0, 0)
        form.addLayout(row(self.pattern, self.selection), 0, 1)
        form.addWidget(QLabel("Propose"), 1, 0)
        form.addLayout(row(self.proposal, self.suggest, self.reads, self.reencode), 1, 1)
        layout = column(form, self.notice, row(self.today, self.proposed), self.table, margin=4)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        self.pattern.currentIndexChanged.connect(lambda at: model.choose_pattern([*model.patterns, CUSTOM][at]))
        self.selection.textEdited.connect(model.set_selection)
        self.proposal.textEdited.connect(model.propose)
        for view in (self.today, self.proposed):
            view.dragged.connect(model.drag)
        model.inputs_changed.connect(self._show_inputs)
        model.changed.connect(self._show_comparison)

    def _show_inputs(self) -> None:
        model = self.model
        names = [*model.patterns, CUSTOM]
        offer(self.pattern, names, names.index(model.pattern if model.pattern in names else CUSTOM))
        for field, text in ((self.selection, model.selection), (self.proposal, model.proposal)):
            if field.text() != text:
                field.setText(text)
        if names != self._read_names:
            self._read_names, menu = names, self.reads.menu()
            menu.clear()
            for name in ["The read shown above", *names[:-1]]:
                action = menu.addAction(one_line(name, 60).replace("&", "&&"))
                action.setCheckable(True)
                action.triggered.connect(self._suggest)
            menu.actions()[0].setChecked(True)

    def _suggest(self) -> None:
        actions = zip([CUSTOM, *self._read_names[:-1]], self.reads.menu().actions(), strict=True)
        self.model.suggest([name for name, action in actions if action.isChecked()] or [CUSTOM])

    def _show_comparison(self) -> None:
        model, comparison = self.model, self.model.comparison
        self.notice.say(model.error)
        self.table.fill(comparison.rows if comparison and not model.error else [])
        self.today.show_box(comparison and comparison.today_sheet, comparison.box if comparison else ())
        self.proposed.show_box(comparison and comparison.proposed_sheet, comparison.box if comparison else ())
        self.reencode.setEnabled(comparison is not None and not model.error and not model.why_no_rechunk)
        self.reencode.setToolTip(tooltip(model.why_no_rechunk or "Take the proposed chunks to the Encoding tab"))
