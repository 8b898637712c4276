from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy, QWidget

from ...model.layout.vocabulary import Index, Ordering
from ..layout.controls import compact_table, fit_rows
from ..widgets import PlainLabel, column, row
from .byte_path import BytePath

_MOST_ROWS = 5


class Card(QWidget):
    def __init__(self, title: str, headings: Sequence[str]) -> None:
        super().__init__()
        self.table, self.note = compact_table(title, headings), PlainLabel(wrap=True)
        self.note.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.note.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.note.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 2)
        layout = column(PlainLabel(title, bold=True), self.table, self.note)
        layout.setSpacing(2)
        self.setLayout(layout)

    def say(self, rows: Sequence[Sequence[str]], note: str, rank: int) -> None:
        self.table.fill(rows)
        fit_rows(self.table, min(max(rank, 2), _MOST_ROWS))
        self.note.setText(note)


class OrderPage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.declared = Card("Declared order", ("Axis", "Size", "Index"))
        self.storage = Card("Storage order, slowest first", ("Axis", "Length", "Stride"))
        self.keys = Card("Chunk key order", ("Axis", "Count", "Position"))
        self.path, self.parts = BytePath(), PlainLabel(wrap=True)
        self.parts.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setLayout(
            column(row(self.declared, self.storage, self.keys), self.path, self.parts, margin=4, stretch=self.path)
        )

    def show_ordering(self, ordering: Ordering, element: Index) -> None:
        rank = len(element)
        self.declared.say(ordering.declared_rows(element), ordering.declared_note, rank)
        self.storage.say(ordering.storage_rows(), ordering.storage_note, rank)
        self.keys.say(ordering.key_rows(element), ordering.key_note(element), rank)
        self.path.show_ordering(ordering, ordering.inside(element))
        self.parts.setText(ordering.parts_note)
        self.parts.setVisible(bool(ordering.parts))
