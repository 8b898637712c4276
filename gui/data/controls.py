from typing import TYPE_CHECKING

from PySide6.QtWidgets import QButtonGroup, QComboBox, QToolButton, QWidget

from ...model.data_model import DataModel
from ...model.slicing import Mode, Slicing
from ...model.text import one_line
from ..widgets import described, row, tool_button

if TYPE_CHECKING:
    from .actions import DataActions

# A pressed button alone is hard to tell in a dark palette.
_CHOSEN = """QToolButton:checked:enabled {
    background: palette(highlight); color: palette(highlighted-text); border: 0; border-radius: 2px; padding: 4px 1px
}"""


class DataControls(QWidget):
    """The row above the picture."""

    def __init__(self, model: DataModel, actions: "DataActions") -> None:
        super().__init__()
        self.modes = {
            mode: self._switch(mode, f"Show the values as {'an' if mode == Mode.IMAGE else 'a'} {mode.lower()}")
            for mode in Mode
        }
        for mode, switch in self.modes.items():
            switch.clicked.connect(lambda _=False, mode=mode: model.set_mode(mode))
        self.decoded = self._switch("Decoded", "Values as they are meant: masked, unpacked, with times as dates")
        self.stored = self._switch("Stored", "Values exactly as they are in the chunks")
        self.decoded.clicked.connect(lambda: model.set_decoded(True))
        self.stored.clicked.connect(lambda: model.set_decoded(False))
        for switches in (self.modes.values(), (self.decoded, self.stored)):
            group = QButtonGroup(self)
            for switch in switches:
                group.addButton(switch)

        self.component = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
        described(self.component, "Component", "Which part of each element to draw")
        self.component.activated.connect(model.set_component)
        self.colour_map = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
        described(self.colour_map, "Colour map", "The colour map")
        self.colour_map.textActivated.connect(lambda name: actions.colour_maps[name].trigger())
        self.contrast, self.grid, self.profile = tool_button("Contrast "), QToolButton(), QToolButton()
        self.contrast.setToolTip("Percentiles, a fixed range or a log scale")
        self.contrast.setMenu(actions.contrast_menu)
        self.contrast.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        for switch, action in ((self.grid, actions.grid), (self.profile, actions.profile)):
            switch.setDefaultAction(action)
            switch.setStyleSheet(_CHOSEN)
        self._actions = actions

        mode_row, value_row = row(*self.modes.values()), row(self.decoded, self.stored)
        for switches in (mode_row, value_row):
            switches.setSpacing(0)
        looks = self.profile, self.grid, self.contrast, self.colour_map
        self.setLayout(row(mode_row, value_row, self.component, None, *looks))

    @staticmethod
    def _switch(text: str, tip: str) -> QToolButton:
        switch = tool_button(text, checkable=True)
        switch.setToolTip(tip)
        switch.setStyleSheet(_CHOSEN)
        return switch

    def show_slicing(self, slicing: Slicing) -> None:
        for mode, switch in self.modes.items():
            switch.setEnabled(mode in slicing.modes)
        self.modes[slicing.mode].setChecked(True)
        (self.decoded if slicing.decoded else self.stored).setChecked(True)
        for switch in (self.decoded, self.stored):
            switch.setEnabled(slicing.array.meaning.changes_values)
        self.component.clear()
        self.component.addItems([one_line(component.name, 30) for component in slicing.components])
        self.component.setCurrentIndex(slicing.component)
        self.component.setVisible(len(slicing.components) > 1 and slicing.mode != Mode.TABLE)
        for widget in (self.profile, self.grid):
            widget.setVisible(slicing.mode == Mode.IMAGE)
        self.contrast.setVisible(slicing.mode != Mode.TABLE)

    def show_colours(self) -> None:
        offered = {name: action for name, action in self._actions.colour_maps.items() if action.isEnabled()}
        if list(offered) != [self.colour_map.itemText(at) for at in range(self.colour_map.count())]:
            self.colour_map.clear()
            self.colour_map.addItems(list(offered))
        self.colour_map.setCurrentText(next((name for name, action in offered.items() if action.isChecked()), ""))
        self.colour_map.setVisible(bool(offered))
