from PySide6.QtWidgets import QComboBox, QWidget

from ...model.data_model import DataModel
from ...model.text import one_line
from ..widgets import ElidedLabel, PlainLabel, column, described, row
from .line_view import LineView


class ProfileView(QWidget):
    """The series or profile through the selected cell. A click on it moves the selection along it."""

    def __init__(self, model: DataModel) -> None:
        super().__init__()
        self._model, self._profile = model, model.profile
        self.along, self.remark, self.line = QComboBox(), ElidedLabel(), LineView(is_low=True)
        self.along.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        described(self.along, "Profile along", "The dimension that the profile runs along")
        self.along.activated.connect(lambda axis: self._profile.show(True, axis))
        self.line.setAccessibleName("Profile")
        self.line.picked.connect(lambda _, index: model.move_to(self._profile.axis, index))
        heading = row(PlainLabel("Profile along"), self.along, self.remark)
        heading.setStretchFactor(self.remark, 1)
        self.setLayout(column(heading, self.line, stretch=self.line))

    def refresh(self) -> None:
        profile, element = self._profile, self._model.workspace.element
        slicing, frame, loader = profile.slicing, profile.frame, profile.loader
        if not (profile.is_on and slicing and slicing.view is self._model.workspace.view):
            self.line.forget()
            self.hide()
            return
        self.show()
        names = [one_line(axis.name, 24) for axis in slicing.view.axes]
        if names != [self.along.itemText(at) for at in range(self.along.count())]:
            self.along.clear()
            self.along.addItems(names)
        self.along.setCurrentIndex(profile.axis)
        through = ", ".join(":" if axis == profile.axis else str(at) for axis, at in enumerate(element))
        remarks = f"{frame.remark} {loader.loaded.patch.remark}" if frame and loader.loaded else ""
        state = "Loading…" if loader.is_loading else loader.error or remarks.strip() or "Click the picture to move it."
        self.remark.setText(f"at [{through}]. {state}")
        self.line.plot.setOpacity(frame is not None)
        if frame and frame is not self.line.frame:
            self.line.show_frame(frame)
        self.line.show_selection((0, element[profile.axis]))
