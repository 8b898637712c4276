"""A row for each dimension: its name, its role, and a slider with the coordinate that it stands at."""

from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QGridLayout, QSizePolicy, QSlider, QWidget

from ...model.data_model import DataModel
from ...model.slicing import Mode, Slicing
from ...model.text import one_line
from ...model.vocabulary import Axis
from ..widgets import ElidedLabel, PlainLabel, described, tool_button

# Qt's sliders count in 32 bits.
_MOST_STEPS = 10**6
_ROLE_NAMES = {Mode.IMAGE: ("x axis", "y axis"), Mode.LINE: ("x axis", ""), Mode.TABLE: ("columns", "rows")}
_FRAME_MILLISECONDS = 100


class DimensionBar(QWidget):
    def __init__(self, model: DataModel) -> None:
        super().__init__()
        self._model = model
        self.rows: list[DimensionRow] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(2)
        self._grid.setColumnStretch(2, 1)
        self._playing: DimensionRow | None = None
        self._timer = QTimer(self, interval=_FRAME_MILLISECONDS)
        self._timer.timeout.connect(self._step)

    def show_slicing(self, slicing: Slicing | None) -> None:
        self.play(None)
        axes = slicing.view.axes[: len(slicing.shape)] if slicing else []
        while len(self.rows) < len(axes):
            self.rows.append(row := DimensionRow(self._model, len(self.rows), self))
            for place, widget in enumerate(row.widgets):
                self._grid.addWidget(widget, row.position, place)
        for row in self.rows:
            row.show_axis(slicing, axes[row.position] if row.position < len(axes) else None)
        self.show_element()

    def show_element(self) -> None:
        for row, index in zip(self.rows, self._model.workspace.element, strict=False):
            row.show_index(index)

    def play(self, row: "DimensionRow | None") -> None:
        self._playing = row
        for other in self.rows:
            other.play.setChecked(other is row)
        self._timer.start() if row else self._timer.stop()

    def hideEvent(self, event: QHideEvent) -> None:
        super().hideEvent(event)
        self.play(None)

    def _step(self) -> None:
        row = self._playing
        if row and row.axis and not self._model.is_loading:
            self._model.move_to(row.position, (round(row.index.value()) + 1) % row.axis.size)


class DimensionRow:
    def __init__(self, model: DataModel, position: int, bar: DimensionBar) -> None:
        self._model, self.position = model, position
        self.axis: Axis | None = None
        self.name = PlainLabel(bold=True)
        self.role = QComboBox()
        self.role.activated.connect(self._role_chosen)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.valueChanged.connect(self._slid)
        self.index = QDoubleSpinBox(decimals=0)
        self.index.setKeyboardTracking(False)
        self.index.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.index.valueChanged.connect(lambda value: model.move_to(position, round(value)))
        self.coordinate = ElidedLabel()
        self.coordinate.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.coordinate.setFixedWidth(self.coordinate.fontMetrics().horizontalAdvance("0000-00-00 00:00:00 "))
        self.play = tool_button("▶", checkable=True)
        self.play.clicked.connect(lambda playing: bar.play(self if playing else None))
        self.widgets = (self.name, self.role, self.slider, self.index, self.coordinate, self.play)

    def show_axis(self, slicing: Slicing | None, axis: Axis | None) -> None:
        self.axis = axis
        for widget in self.widgets:
            widget.setVisible(axis is not None)
        if slicing is None or axis is None:
            return
        self.name.setText(one_line(axis.name, 24))
        described(
            self.name,
            axis.name,
            f"{axis.name}: {axis.size:,} elements" + (f", the {axis.role} axis" if axis.role else ""),
        )
        described(self.role, f"Role of {axis.name}", "Show this dimension along an axis, or step through it")
        described(self.slider, f"Position along {axis.name}", f"Move along {axis.name}")
        described(self.index, f"Index along {axis.name}", f"An index from 0 to {axis.size - 1}")
        described(self.play, f"Play along {axis.name}", f"Play through {axis.name}")
        self.role.clear()
        for role, name in zip("xy", _ROLE_NAMES[slicing.mode], strict=True):
            if getattr(slicing, role) is not None:
                self.role.addItem(name, role)
                if getattr(slicing, role) == self.position:
                    self.role.setCurrentIndex(self.role.count() - 1)
        if self.position not in slicing.shown:
            self.role.addItem("slice")
            self.role.setCurrentIndex(self.role.count() - 1)
        with QSignalBlocker(self.slider), QSignalBlocker(self.index):
            self.slider.setRange(0, min(axis.size - 1, _MOST_STEPS))
            self.slider.setPageStep(max(1, self.slider.maximum() // 10))
            self.index.setRange(0, axis.size - 1)
        self.slider.setEnabled(axis.size > 1)
        self.index.setEnabled(axis.size > 1)
        self.play.setVisible(axis.size > 1 and self.position not in slicing.shown)

    def show_index(self, index: int) -> None:
        if self.axis:
            with QSignalBlocker(self.slider), QSignalBlocker(self.index):
                self.slider.setValue(round(index * self.slider.maximum() / max(1, self.axis.size - 1)))
                self.index.setValue(index)
            self.coordinate.setText(self.axis.label_with_units(index) or f"of {self.axis.size:,}")

    def _slid(self, step: int) -> None:
        if self.axis:
            self._model.move_to(self.position, step * (self.axis.size - 1) // max(1, self.slider.maximum()))

    def _role_chosen(self) -> None:
        if role := self.role.currentData():
            self._model.set_role(self.position, role)
