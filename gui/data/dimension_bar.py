"""A row for each dimension: its name, its role, and a slider with the coordinate that it stands at."""

from PySide6.QtCore import QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QGridLayout, QLineEdit, QSlider, QWidget

from ...model.data_model import DataModel
from ...model.slicing import Mode, Slicing
from ...model.text import one_line
from ...model.vocabulary import Axis, Refusal
from ..widgets import PlainLabel, described, tool_button

# Qt's sliders count in 32 bits.
_MOST_STEPS = 10**6
_ROLE_NAMES = {Mode.IMAGE: ("x axis", "y axis"), Mode.LINE: ("x axis", ""), Mode.TABLE: ("columns", "rows")}


class DimensionBar(QWidget):
    refused = Signal(str)

    def __init__(self, model: DataModel) -> None:
        super().__init__()
        self._model = model
        self.rows: list[DimensionRow] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(2)
        self._grid.setColumnStretch(2, 1)
        self._playing: DimensionRow | None = None
        self._steppable: list[DimensionRow] = []
        self.last_used: DimensionRow | None = None
        self._timer = QTimer(self, interval=100, timerType=Qt.TimerType.PreciseTimer)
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
        self._steppable = [row for row in self.rows if row.play.isVisibleTo(self)]
        self.show_element()

    def show_element(self) -> None:
        for row, index in zip(self.rows, self._model.workspace.element, strict=False):
            row.show_index(index)

    def play(self, row: "DimensionRow | None") -> None:
        self._playing, self.last_used = row, row or self.last_used
        for other in self.rows:
            other.play.setChecked(other is row)
        self._timer.start() if row else self._timer.stop()

    def hideEvent(self, event: QHideEvent) -> None:
        super().hideEvent(event)
        self.play(None)

    @property
    def stepping(self) -> "DimensionRow | None":
        """The row that the keys act on: the one last moved, else the first that is not on show."""
        return self.last_used if self.last_used in self._steppable else next(iter(self._steppable), None)

    def toggle_playing(self) -> None:
        self.play(None if self._playing else self.stepping)

    def set_rate(self, per_second: int) -> None:
        self._timer.setInterval(1000 // per_second)

    def step(self, distance: int, row: "DimensionRow | None" = None) -> None:
        if (row := row or self.stepping) and row.axis:
            self._model.move_to(row.position, (self._model.workspace.element[row.position] + distance) % row.axis.size)

    def _step(self) -> None:
        if not self._model.is_loading:
            self.step(1, self._playing)


class DimensionRow:
    def __init__(self, model: DataModel, position: int, bar: DimensionBar) -> None:
        self._model, self.position, self._bar = model, position, bar
        self.axis: Axis | None = None
        self.name = PlainLabel(bold=True)
        self.role = QComboBox()
        self.role.activated.connect(self._role_chosen)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.valueChanged.connect(self._slid)
        self.index = QDoubleSpinBox(decimals=0)
        self.index.setKeyboardTracking(False)
        self.index.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.index.valueChanged.connect(lambda value: self._move_to(round(value)))
        self.coordinate = QLineEdit()
        self.coordinate.setFixedWidth(self.coordinate.fontMetrics().horizontalAdvance("0000-00-00 00:00:00  ") + 4)
        self.coordinate.editingFinished.connect(self._seek)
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
        has_coordinates = bool(axis.label(0))
        tip = "Type a coordinate or a date to go to the nearest" if has_coordinates else "It has no coordinates"
        described(self.coordinate, f"Coordinate along {axis.name}", tip)
        self.coordinate.setReadOnly(not has_coordinates)
        self.coordinate.setFocusPolicy(Qt.FocusPolicy.StrongFocus if has_coordinates else Qt.FocusPolicy.NoFocus)
        self.coordinate.setStyleSheet("" if has_coordinates else "QLineEdit { background: transparent; border: 0 }")
        self.role.clear()
        for role, name in zip("xy", _ROLE_NAMES[slicing.mode], strict=True):
            if getattr(slicing, role) is not None:
                self.role.addItem(name, role)
                if getattr(slicing, role) == self.position:
                    self.role.setCurrentIndex(self.role.count() - 1)
        if self.position not in slicing.shown:
            self.role.addItem("slice", "slice")
            if slicing.can_be_channel(self.position):
                self.role.addItem("channels", "channel")
            self.role.setCurrentIndex(self.role.findData("channel" if slicing.channel == self.position else "slice"))
        with QSignalBlocker(self.slider), QSignalBlocker(self.index):
            self.slider.setRange(0, min(axis.size - 1, _MOST_STEPS))
            self.slider.setPageStep(max(1, self.slider.maximum() // 10))
            self.index.setRange(0, axis.size - 1)
        self.slider.setEnabled(axis.size > 1)
        self.index.setEnabled(axis.size > 1)
        self.play.setVisible(axis.size > 1 and self.position not in (*slicing.shown, slicing.channel))

    def show_index(self, index: int) -> None:
        if self.axis:
            with QSignalBlocker(self.slider), QSignalBlocker(self.index):
                self.slider.setValue(round(index * self.slider.maximum() / max(1, self.axis.size - 1)))
                self.index.setValue(index)
            self.coordinate.setText(one_line(self.axis.label_with_units(index)) or f"of {self.axis.size:,}")
            self.coordinate.setCursorPosition(0)

    def _move_to(self, index: int) -> None:
        self._bar.last_used = self
        self._model.move_to(self.position, index)

    def _slid(self, step: int) -> None:
        if self.axis:
            self._move_to(step * (self.axis.size - 1) // max(1, self.slider.maximum()))

    def _seek(self) -> None:
        if self.coordinate.isModified():
            try:
                self._model.seek(self.position, self.coordinate.text())
            except Refusal as refusal:
                self._bar.refused.emit(str(refusal))
            self._bar.show_element()

    def _role_chosen(self) -> None:
        if role := self.role.currentData():
            self._model.set_role(self.position, role)
