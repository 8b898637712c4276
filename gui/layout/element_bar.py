from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QDoubleSpinBox, QGridLayout, QWidget

from ...model.layout.vocabulary import Index
from ...model.vocabulary import shortened
from ..widgets import PlainLabel, described

_PER_ROW = 5


class ElementBar(QWidget):
    """The selected element's index, a box for each dimension."""

    picked = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.boxes: list[QDoubleSpinBox] = []
        self._element: Index = ()
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setColumnStretch(2 * _PER_ROW, 1)

    def show_dimensions(self, labels: Sequence[str], shape: Sequence[int]) -> None:
        while item := self._grid.takeAt(0):
            if widget := item.widget():
                widget.blockSignals(True)  # hiding a box commits what was being typed into it
                widget.hide()
                widget.deleteLater()
        self.boxes = []
        for axis, (label, size) in enumerate(zip(labels, shape, strict=True)):
            # A plain spin box stops at 32 bits.
            box = QDoubleSpinBox(decimals=0, maximum=max(0, size - 1))
            box.setKeyboardTracking(False)
            described(box, label, f"The selected element's index along {label}")
            box.valueChanged.connect(lambda at, axis=axis: self._moved(axis, int(at)))
            self._grid.addWidget(PlainLabel(shortened(label, 12)), axis // _PER_ROW, axis % _PER_ROW * 2)
            self._grid.addWidget(box, axis // _PER_ROW, axis % _PER_ROW * 2 + 1)
            self.boxes.append(box)

    def show_element(self, element: Index) -> None:
        self._element = element
        for box, at in zip(self.boxes, element, strict=False):
            with QSignalBlocker(box):
                box.setValue(at)

    def _moved(self, axis: int, at: int) -> None:
        self.picked.emit((*self._element[:axis], at, *self._element[axis + 1 :]))
