"""File > Open URL. The dialog stays until the store has opened, so that a failure can be mended in place."""

import asyncio
from dataclasses import replace

from PySide6.QtWidgets import QCheckBox, QComboBox, QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QWidget

from ..model.background import spawn
from ..model.vocabulary import Access, Cancelled, ChunkscopeError, Url, explain
from ..model.workspace import Workspace
from .widgets import Notice, PlainLabel, column

_SOURCES = {
    "usual": "From the environment, else anonymous",
    "anonymous": "Anonymous",
    "typed": "Enter them here",
    "instance": "From the environment, else this cloud machine",
}
_SECRET_LABELS = {
    "s3": {"key": "Access &key ID", "secret": "&Secret key", "token": "Session &token"},
    "gs": {"token": "Access &token"},
    "az": {"secret": "Account &key", "token": "SAS &token"},
    "web": {"key": "User &name", "secret": "Pass&word", "token": "Or bearer &token"},
}
_SETTINGS = {
    "endpoint": ("&Endpoint", "The provider's own, or the environment's", ("s3", "gs", "az")),
    "region": ("&Region", "As the server tells it", ("s3",)),
    "profile": ("&Profile", "The default AWS profile", ("s3",)),
    "account": ("&Account", "The environment's storage account", ("az",)),
}
_SECRETS = ("key", "secret", "token")


class UrlDialog(QDialog):
    def __init__(
        self, parent: QWidget, workspace: Workspace, url: Url | None = None, node: str | None = None, failure: str = ""
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Open URL")
        self._workspace, self._first, self._node = workspace, url, node
        self._opening: asyncio.Task[None] | None = None
        self._kind = ""
        self._form = form = QFormLayout()
        self.url = self._line("&URL", "https://…, s3://bucket/…, gs://bucket/… or az://container/…")
        self.url.setToolTip("A store, or a group or array inside one")
        self.url.setMinimumWidth(480)
        self.fields = {name: self._line(label, hint) for name, (label, hint, _) in _SETTINGS.items()}
        self.credentials = QComboBox()
        self.credentials.setToolTip("Only the last choice contacts the instance metadata address")
        for source, text in _SOURCES.items():
            self.credentials.addItem(text, source)
        form.addRow("&Credentials", self.credentials)
        self.fields |= {name: self._line(name, "Kept only while the store is open") for name in _SECRETS}
        for name in _SECRETS[1:]:
            self.fields[name].setEchoMode(QLineEdit.EchoMode.Password)
        self.forbidden_is_missing = QCheckBox("Read what is refused with 403 as &missing")
        self.forbidden_is_missing.setToolTip(
            "S3 answers 403 for an absent key in a bucket that may not be listed.\n"
            "A chunk that really is forbidden will then show as the fill value too."
        )
        form.addRow("", self.forbidden_is_missing)
        self.notice = Notice()
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Open | QDialogButtonBox.StandardButton.Cancel)
        self._open_button = self.buttons.button(QDialogButtonBox.StandardButton.Open)
        self.buttons.accepted.connect(self._begin)
        self.buttons.rejected.connect(self.reject)
        note = PlainLabel("A remote store is read-only. Edits to it are saved as a copy.")
        self._body = column(form, self.notice, note, self.buttons, margin=10)
        self._body.setSizeConstraint(self._body.SizeConstraint.SetFixedSize)
        self.setLayout(self._body)
        if url:
            self._show_url(url)
        self.url.textChanged.connect(self._arrange)
        self.url.textEdited.connect(lambda: self._opening or self.notice.say(""))
        self.credentials.currentIndexChanged.connect(self._arrange)
        self._arrange()
        self.notice.say(failure)

    def _line(self, label: str, hint: str) -> QLineEdit:
        line = QLineEdit(placeholderText=hint)
        line.setToolTip(hint)
        self._form.addRow(label, line)
        return line

    def _show_url(self, url: Url) -> None:
        access = url.access
        self.url.setText(str(url))
        self.url.selectAll()
        for name in _SETTINGS:
            self.fields[name].setText(getattr(access, name))
        source = "anonymous" if access.anonymous else "instance" if access.instance_credentials else "usual"
        self.credentials.setCurrentIndex(self.credentials.findData(source))
        self.forbidden_is_missing.setChecked(access.forbidden_is_missing)

    def _arrange(self) -> None:
        scheme = Url.scheme_of(self.url.text())
        kind = scheme if scheme in _SECRET_LABELS else "web"
        if kind != self._kind:  # a bucket's keys must not go to a web server as a password
            for name in _SECRETS:
                self.fields[name].clear()
        self._kind = kind
        labels = {name: label for name, (label, _, kinds) in _SETTINGS.items() if kind in kinds}
        labels |= _SECRET_LABELS[kind] if self.credentials.currentData() == "typed" else {}
        self._shown = list(labels)
        for name, field in self.fields.items():
            self._form.setRowVisible(field, name in labels)
            if name in labels:
                self._form.labelForField(field).setProperty("text", labels[name])
                field.setAccessibleName(labels[name].replace("&", ""))
        self._open_button.setEnabled(bool(self.url.text().strip()) and self._opening is None)

    def _chosen(self) -> Url:
        source = self.credentials.currentData()
        access = Access(
            anonymous=source == "anonymous",
            instance_credentials=source == "instance",
            forbidden_is_missing=self.forbidden_is_missing.isChecked(),
        )
        typed = {name: self.fields[name].text().strip() for name in self._shown}
        url, first = Url.parse(self.url.text(), replace(access, **typed)), self._first
        return url.with_secrets_of(first) if first and source == "usual" else url

    def _begin(self) -> None:
        if self._opening is None:
            self._opening = spawn(self._open())
            self._arrange()

    async def _open(self) -> None:
        try:
            url = self._chosen()
            self.notice.say(f"Opening {url}…", is_error=False)
            await self._workspace.open(url, self._node if str(url) == str(self._first) else None)
        except Cancelled:
            self.notice.say("")
        except (ChunkscopeError, OSError) as error:
            self.notice.say(explain(error))
        else:
            self.accept()
        finally:
            if self._opening:
                self._opening = None
                self._arrange()

    def reject(self) -> None:
        opening, self._opening = self._opening, None
        if opening:
            opening.cancel()
        super().reject()
