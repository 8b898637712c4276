from PySide6.QtGui import QPainter, QPixmap
from PySide6.QtWidgets import QLabel, QWidget

from ...model.cells import State
from ...model.frame import Frame
from .. import theme
from ..widgets import ElidedLabel, PlainLabel, row, tool_button

_MEANINGS = {
    State.MASKED: ("masked", "Stored, but marked as no data, or NaN"),
    State.MISSING: ("missing", "No chunk is stored here"),
    State.DAMAGED: ("damaged", "A chunk is here, but cannot be read"),
    State.FAILED: ("failed", "The server did not give this. F5 asks again."),
}


class Legend(QWidget):
    """Names the patterns that are in the picture, and says what else needs saying about it."""

    def __init__(self) -> None:
        super().__init__()
        self.remark = ElidedLabel()
        self._keys = {state: (QLabel(), PlainLabel(name)) for state, (name, _) in _MEANINGS.items()}
        self.fill_button = tool_button("Make It the Fill Value")
        self.fill_button.setToolTip(
            "Stage a relabel under which this value means “no data”. The chunks keep their bytes."
        )
        layout = row(*(widget for key in self._keys.values() for widget in key), self.remark, self.fill_button)
        layout.setStretchFactor(self.remark, 1)
        self.setLayout(layout)
        self.setFixedHeight(self.fontMetrics().height() + 6)
        self.states: set[State] | None = None
        self.show_frame(None, "")

    def show_frame(self, frame: Frame | None, remark: str) -> None:
        self.outlier = frame and frame.stored_outlier
        suspicion = f"The stored value {self.outlier} lies far from all others. " if self.outlier else ""
        self.remark.setText(suspicion + remark)
        self.fill_button.setVisible(bool(self.outlier))
        states = frame.states & _MEANINGS.keys() if frame else set()
        if states == self.states:
            return
        self.states = states
        for state, (swatch, name) in self._keys.items():
            pixmap, (ground, pattern) = QPixmap(24, 14), theme.state_look(state)
            pixmap.fill(ground)
            with QPainter(pixmap) as painter:
                painter.setPen(theme.blend(0.5))
                painter.setBrush(pattern)
                painter.drawRect(0, 0, 23, 13)
            swatch.setPixmap(pixmap)
            for widget in (swatch, name):
                widget.setToolTip(_MEANINGS[state][1])
                widget.setVisible(state in states)
