"""A codec chain to add to, reorder and tune. All that it offers comes from the format's factory."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QLineEdit,
    QListView,
    QMenu,
    QPushButton,
    QSpinBox,
    QWidget,
)

from ...model.codec_chain import CodecChain
from ...model.vocabulary import Parameter
from ..widgets import PlainLabel, button, column, row


class CodecEditor(QWidget):
    def __init__(self, chain: CodecChain) -> None:
        super().__init__()
        self._chain = chain
        self.list = QListView()
        self.list.setAccessibleName("Codecs, in the order that writing applies them")
        self.list.setToolTip("Writing applies the codecs from top to bottom")
        self.list.setModel(chain)
        self.list.setMinimumSize(130, 60)
        self.list.setMaximumHeight(118)
        self.menu = QMenu(self)
        self.menu.setToolTipsVisible(True)
        self.add = QPushButton("Add")
        self.add.setToolTip("Add a codec. A compressor takes the place of the present one.")
        self.add.setMenu(self.menu)
        self.remove = button("Remove", "Remove the selected codec", lambda: chain.remove(self._row))
        self.up = button("Earlier", "Apply it earlier", lambda: chain.move(self._row, self._row - 1))
        self.down = button("Later", "Apply it later", lambda: chain.move(self._row, self._row + 1))
        self.form = QFormLayout()
        self.fields: dict[str, QWidget] = {}
        buttons = column(self.add, self.remove, self.up, self.down, None)
        buttons.setSpacing(2)
        layout = row(column(self.list, None), buttons, self.form)
        layout.setStretch(0, 1)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        self.list.selectionModel().currentChanged.connect(self._show_parameters)
        chain.modelReset.connect(self._chain_replaced)
        chain.edited.connect(self._enable)
        self._chain_replaced()

    @property
    def _row(self) -> int:
        return self.list.currentIndex().row()

    def _chain_replaced(self) -> None:
        self.menu.clear()
        role = None
        for info in self._chain.offered.values():
            if info.role != role:
                self.menu.addSection((role := info.role).capitalize())
            action = self.menu.addAction(info.name + " (lossy)" * info.lossy)
            action.setToolTip(info.summary)
            action.triggered.connect(lambda _=False, name=info.name: self._select(self._chain.add(name)))
        self.menu.addSeparator()
        self.menu.addAction("No codecs").triggered.connect(self._chain.clear, Qt.ConnectionType.QueuedConnection)
        self._select(len(self._chain.codecs) - 1)

    def _select(self, at: int) -> None:
        self.list.setCurrentIndex(self._chain.index(at))
        self._show_parameters()

    def _enable(self) -> None:
        self.add.setEnabled(bool(self._chain.offered))
        self.remove.setEnabled(self._row >= 0)
        self.up.setEnabled(self._row > 0)
        self.down.setEnabled(0 <= self._row < len(self._chain.codecs) - 1)

    def _show_parameters(self) -> None:
        self._enable()
        self.fields = {}
        while self.form.rowCount():
            self.form.removeRow(0)
        codec = self._chain.codecs[self._row] if 0 <= self._row < len(self._chain.codecs) else None
        info = codec and self._chain.offered.get(codec.name)
        if codec is None or info is None:
            empty = (
                "Each array keeps its codecs, until you add one."
                if self._chain.is_open
                else "No codecs: bytes are stored as they are."
            )
            note = "This codec cannot be written, so it has no settings here." if codec else empty
            self.form.addRow(PlainLabel(note, wrap=True))
            return
        for parameter in info.parameters:
            value = codec.settings.get(parameter.name, parameter.default)
            field = _field(parameter, value, lambda new, name=parameter.name: self._chain.tune(self._row, name, new))
            field.setToolTip(parameter.help)
            field.setAccessibleName(parameter.name)
            self.fields[parameter.name] = field
            self.form.addRow(parameter.name, field)
        if not info.parameters:
            self.form.addRow(PlainLabel(info.summary, wrap=True))


def _field(parameter: Parameter, value: Any, tune: Callable[[Any], None]) -> QWidget:
    value = parameter.default if parameter.fault(value) else value
    if parameter.choices:
        choices = QComboBox()
        choices.addItems([str(choice) for choice in parameter.choices])
        choices.setCurrentText(str(value))
        choices.currentIndexChanged.connect(lambda at: tune(parameter.choices[at]))
        return choices
    if parameter.kind is bool:
        check = QCheckBox()
        check.setChecked(value)
        check.toggled.connect(tune)
        return check
    if parameter.bounds:
        (low, high), automatic = parameter.bounds, parameter.default is None
        number = QSpinBox(minimum=low - automatic, maximum=high)
        number.setSpecialValueText("automatic" * automatic)
        number.setValue(low - 1 if value is None else value)
        number.valueChanged.connect(lambda new: tune(new if new >= low else None))
        return number
    text = QLineEdit("" if value is None else str(value), placeholderText="automatic")
    text.textEdited.connect(lambda new: tune(parameter.parse(new.strip()) if new.strip() else None))
    return text
