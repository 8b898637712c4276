"""Small helpers for the tables and lists beside the drawings."""

from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox, QHeaderView

from ...model.text import one_line
from ..widgets import TextTable, described


def chooser(name: str, tip: str, characters: int = 8) -> QComboBox:
    """A list whose width does not follow what a store names things."""
    box = QComboBox(minimumContentsLength=characters)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    described(box, name, tip)
    return box


def offer(box: QComboBox, choices: Sequence[str], current: int) -> None:
    with QSignalBlocker(box):
        texts = [one_line(choice, 60) for choice in choices]
        if texts != [box.itemText(at) for at in range(box.count())]:
            box.clear()
            box.addItems(texts)
        box.setCurrentIndex(current)


def compact_table(name: str, headings: Sequence[str]) -> TextTable:
    table = TextTable(name, headings, widest=170)
    table.header().setMinimumSectionSize(24)
    table.header().setStretchLastSection(False)
    table.header().setSectionResizeMode(len(headings) - 1, QHeaderView.ResizeMode.ResizeToContents)
    table.setMinimumSize(120, 50)
    return table


def fit_rows(table: TextTable, rows: int) -> None:
    table.setFixedHeight(table.header().sizeHint().height() + rows * (table.fontMetrics().height() + 2) + 6)
