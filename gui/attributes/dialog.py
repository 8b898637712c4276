from collections.abc import Callable, Sequence

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QPlainTextEdit, QWidget

from ...model.vocabulary import Refusal
from ..widgets import Notice, column, described


class AttributeDialog(QDialog):
    """A name, a type and a value. It stays open, with the reason, while `apply` refuses them."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        types: Sequence[str],
        implied_type: Callable[[str], str | None],
        apply: Callable[[str, str, str | None], None],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.resize(520, 320)
        self._apply = apply
        self.name, self.type, self.value = QLineEdit(), QComboBox(), QPlainTextEdit(tabChangesFocus=True)
        self.value.setPlaceholderText('Text, a number, a list such as 1, 2, 3, or JSON such as {"a": [1, 2]}')
        self.value.installEventFilter(self)
        self.type.addItem("automatic")
        for kind in types:
            self.type.addItem(kind, kind)
        described(self.name, "Name", "The attribute's name")
        automatic = "Automatic: the type that the name's convention gives, else the present type, else JSON or text"
        described(self.type, "Type", automatic)

        def name_typed(name: str) -> None:
            implied = implied_type(name.strip())
            self.type.setItemText(0, f"automatic ({implied})" if implied else "automatic")

        self.name.textChanged.connect(name_typed)
        self.notice = Notice()
        form = QFormLayout()
        for label, field in (("&Name", self.name), ("&Type", self.type), ("&Value", self.value)):
            form.addRow(label, field)
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        self.setLayout(column(form, self.notice, self.buttons, margin=10))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Enter accepts a one-line value. Shift+Enter begins a second line."""
        is_enter = isinstance(event, QKeyEvent) and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if is_enter and event.type() == QEvent.Type.KeyPress and isinstance(event, QKeyEvent):
            wants_line = event.modifiers() & Qt.KeyboardModifier.ShiftModifier or self.value.blockCount() > 1
            if not wants_line or event.modifiers() & Qt.KeyboardModifier.ControlModifier:
                self.accept()
            else:
                self.value.insertPlainText("\n")
            return True
        return False

    def accept(self) -> None:
        try:
            self._apply(self.name.text().strip(), self.value.toPlainText(), self.type.currentData())
        except Refusal as refusal:
            self.notice.say(str(refusal))
        else:
            super().accept()
