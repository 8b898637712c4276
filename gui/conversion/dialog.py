from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QComboBox, QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QWidget

from ...model.background import spawn
from ...model.conversion import FORMAT_TITLES, Choices, ConversionDraft
from ...model.encoding_draft import EncodingDraft
from ...model.text import one_line
from ...model.vocabulary import shown_path
from ...model.workspace import Workspace
from ..dialogs import choose_new_path
from ..encoding.form import EncodingForm
from ..encoding.trials import TrialsView
from ..widgets import Report, button, column, described, row

_TYPING_PAUSE_MILLISECONDS = 250


class ConvertDialog(QDialog):
    """The plan is always on show, and Convert is possible only once there is one."""

    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent)
        assert workspace.view
        self.setWindowTitle("Convert")
        self.resize(860, 680)
        self._view = view = workspace.view
        self.conversion, self.draft = ConversionDraft(view, self), EncodingDraft(self)

        self.scope, self.format = QComboBox(), QComboBox()
        self.scope.addItem(f"The whole of {one_line(view.document.name, 60)}")
        if view.path:
            self.scope.addItem(
                f"Only {one_line(shown_path(view.path), 60)}" + ", with its coordinates" * bool(view.array)
            )
        for name, title in FORMAT_TITLES.items():
            self.format.addItem(title, name)
        described(self.scope, "What to convert", "The whole store, or only the selected node")
        described(self.format, "Format", "The format to write. The plan lists what must change for it.")
        self.destination, self.memory = QLineEdit(), QLineEdit(placeholderText="1GiB")
        described(
            self.destination,
            "Destination",
            "A new file or folder, or a URL such as s3://bucket/new.zarr. One that exists is never overwritten.",
        )
        described(self.memory, "Memory budget", "The job stays under this, however large the data")
        self.memory.setMaximumWidth(90)
        self.scheduler = QLineEdit(placeholderText="None: this machine does the work")
        described(self.scheduler, "Dask scheduler", "The address of a cluster to do the work, such as tcp://host:8786")
        self._is_half_typed = False
        """Half an address may be someone else's, so the plan waits for the rest."""
        fields = QFormLayout()
        fields.addRow("&Convert", self.scope)
        fields.addRow("To &format", self.format)
        fields.addRow("As", row(self.destination, button("Browse…", "Choose where", lambda: spawn(self._browse()))))
        fields.addRow("&Memory", self.memory)
        fields.addRow("&Dask scheduler", self.scheduler)

        self.form, self.trials, self.plan = EncodingForm(self.draft), TrialsView(self.draft), Report("The plan")
        self.form.addTab(self.trials, "Compare codecs")
        self.form.setFixedHeight(230)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.convert = buttons.addButton("Convert", QDialogButtonBox.ButtonRole.AcceptRole)
        self.copy = button("Copy as Command", "The same conversion, for a shell or a script", self._copy)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.setLayout(
            column(fields, self.form, self.plan, row(self.copy, None, buttons), margin=10, stretch=self.plan)
        )

        self._pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MILLISECONDS)
        self._pause.timeout.connect(self._replan)
        self.conversion.changed.connect(self._show_plan)
        self.memory.textChanged.connect(self._edited)
        self.draft.edited.connect(self._edited)
        for field in (self.destination, self.scheduler):
            field.textEdited.connect(self._address_typed)
            field.textChanged.connect(self._edited)
            field.editingFinished.connect(self._address_finished)
        for choice in (self.scope, self.format):
            choice.currentIndexChanged.connect(self._retarget)
        self.finished.connect(self._stop)
        self._retarget()

    @property
    def _is_whole(self) -> bool:
        return self.scope.currentIndex() == 0

    def _retarget(self) -> None:
        to = self.format.currentData()
        if not self.destination.isModified():
            self.destination.setText(self.conversion.suggested_destination(self._is_whole, to))
        self.draft.reset(None if self._is_whole and self._view.path else self._view, self.conversion.factory(to))
        self.trials.show_array(self._view)

    async def _browse(self) -> None:
        if path := await choose_new_path(self, "Convert to", self.destination.text()):
            self.destination.setText(path)
            self.destination.setModified(True)

    def _address_typed(self, text: str) -> None:
        self._is_half_typed = bool(text) if self.sender() is self.scheduler else self.conversion.is_remote(text)
        self._edited()

    def _address_finished(self) -> None:
        if self._is_half_typed:
            self._is_half_typed = False
            self._edited()

    def _edited(self) -> None:
        if self._is_half_typed:
            self._pause.stop()
            self.conversion.invalidate("Press Enter when the address is complete. It is not contacted before.")
        else:
            self.conversion.invalidate()
            self._pause.start()

    def _replan(self) -> None:
        self._pause.stop()
        to, request = self.format.currentData(), self.draft.request()
        destination, memory, scheduler = (f.text().strip() for f in (self.destination, self.memory, self.scheduler))
        self.conversion.update(Choices(self._is_whole, to, destination, request, memory, scheduler))

    def _show_plan(self) -> None:
        self.plan.say(self.conversion.lines, self.conversion.is_refusal)
        for action in (self.convert, self.copy):
            action.setEnabled(self.conversion.plan is not None)

    def _copy(self) -> None:
        QApplication.clipboard().setText(self.conversion.command)

    def _stop(self) -> None:
        self._is_half_typed = False
        self._pause.stop()
        self.conversion.stop()
        self.trials.model.clear()
