"""Three changes that are easily confused, each beside what it would do."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QGroupBox, QHBoxLayout, QLayout, QLineEdit, QSizePolicy, QWidget

from ...model.layout.dimensions_model import DimensionsModel, Proposal
from ...model.layout.vocabulary import Index, Ordering
from .. import theme
from ..layout.controls import chooser, offer
from ..widgets import PlainLabel, button, column, described, row


class Arrangement(QWidget):
    """The axes in a row. Choosing one for a place swaps it with the one that was there."""

    changed = Signal()

    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name
        self.axes: tuple[int, ...] = ()
        self._labels: Sequence[str] = ()
        self.boxes: list[QComboBox] = []
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(0, 0, 0, 0)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def reset(self, labels: Sequence[str], axes: tuple[int, ...]) -> None:
        self._labels = labels
        while len(self.boxes) < len(axes):
            place = len(self.boxes)
            box = chooser(f"{self._name} {place + 1}", "Choose an axis for this place", 2)
            box.currentIndexChanged.connect(lambda axis, place=place: self._put(axis, place))
            self.boxes.append(box)
            self._row.addWidget(box, 1)
        for place, box in enumerate(self.boxes):
            box.setVisible(place < len(axes))
        self.set_axes(axes)

    def set_axes(self, axes: tuple[int, ...]) -> None:
        self.axes = axes
        for box, axis in zip(self.boxes, axes, strict=False):
            offer(box, self._labels, axis)
        self.changed.emit()

    def _put(self, axis: int, place: int) -> None:
        swap = {axis: self.axes[place], self.axes[place]: axis}
        self.set_axes(tuple(swap.get(other, other) for other in self.axes))


class Section(QGroupBox):
    def __init__(
        self, title: str, meaning: str, inputs: QLayout, proposal: Proposal, stage: Callable[[Proposal], None]
    ) -> None:
        super().__init__(title)
        self._proposal = proposal
        self.stage = button("Stage", "Stage this change. Nothing is written until you save.", lambda: stage(proposal))
        self.outcome, explanation = PlainLabel(wrap=True, bold=True), PlainLabel(meaning, wrap=True)
        for label in (self.outcome, explanation):
            label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
            label.setMinimumHeight(self.fontMetrics().lineSpacing() + 2)
            label.setAlignment(Qt.AlignmentFlag.AlignTop)
        inputs.addWidget(self.stage)
        explanation.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setLayout(column(explanation, inputs, self.outcome, margin=6, stretch=self.outcome))
        proposal.changed.connect(self._show)

    def _show(self) -> None:
        self.outcome.setText(self._proposal.prospect.text)
        self.outcome.setStyleSheet(f"color: {theme.danger().name()}" if self._proposal.is_refused else "")
        self.stage.setEnabled(bool(self._proposal.prospect.changes))


class ChangePage(QWidget):
    def __init__(self, model: DimensionsModel) -> None:
        super().__init__()
        self._model = model
        self._element: Index = ()
        self.axis, self.name = (
            chooser("Dimension", "The dimension to rename", 10),
            QLineEdit(placeholderText="new name"),
        )
        described(self.name, "New name", "Every array that shares the dimension gets the new name")
        self.order, self.axes = Arrangement("Storage order"), Arrangement("Transposed axis")

        def with_reverse(arrangement: Arrangement) -> QLayout:
            layout = row(
                arrangement, button("Reverse", "Reverse the axes", lambda: arrangement.set_axes(arrangement.axes[::-1]))
            )
            layout.setStretch(0, 1)
            return layout

        self.rename = Section(
            "Rename",
            "Only the label changes. Indices and bytes stay.",
            row(self.axis, self.name),
            model.renaming,
            model.stage,
        )
        self.reorder = Section(
            "Storage order, from slowest to fastest",
            "Bytes move inside each chunk. The shape and every index stay, so code that reads the array still works.",
            with_reverse(self.order),
            model.reordering,
            model.stage,
        )
        self.transpose = Section(
            "Transpose",
            "The axes themselves move, with their names and scales. Code that indexes the array must change too.",
            with_reverse(self.axes),
            model.transposing,
            model.stage,
        )
        self.setLayout(column(self.rename, self.reorder, self.transpose, margin=4))
        for signal in (self.axis.currentIndexChanged, self.name.textChanged):
            signal.connect(lambda: model.rename(self.axis.currentIndex(), self.name.text()))
        self.name.returnPressed.connect(self.rename.stage.click)
        self.order.changed.connect(lambda: model.reorder(self.order.axes, self._element))
        self.axes.changed.connect(lambda: model.transpose(self.axes.axes, self._element))

    def show_ordering(self, ordering: Ordering, element: Index) -> None:
        self._element = element
        offer(self.axis, ordering.labels, 0)
        self.name.clear()
        self.order.reset(ordering.labels, ordering.order)
        self.axes.reset(ordering.labels, ordering.spec.c_order)
        self.rename.setEnabled(bool(element))
        for section in (self.reorder, self.transpose):
            section.setEnabled(len(element) > 1)

    def show_element(self, element: Index) -> None:
        self._element = element
        self.order.changed.emit()
        self.axes.changed.emit()
