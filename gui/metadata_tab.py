import re

from PySide6.QtGui import QColor, QFontDatabase, QSyntaxHighlighter
from PySide6.QtWidgets import QPlainTextEdit, QTabBar

from ..model.background import Latest
from ..model.metadata import can_edit_as_text, request_metadata, text_edit
from ..model.node_view import NodeView
from ..model.vocabulary import Refusal
from ..model.workspace import Workspace
from . import theme
from .node_tab import NodeTab
from .widgets import Notice, button, column, row

_TOKEN = re.compile(r'(?P<key>"(?:[^"\\]|\\.)*"(?=\s*:))|(?P<text>"(?:[^"\\]|\\.)*")|(?P<comment>//.*)')
_LONGEST_HIGHLIGHTED = 5000


class MetadataTab(NodeTab):
    """The stored JSON documents, or CDL for netCDF. JSON can be edited as text, even when it is damaged."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._loader = Latest()
        self._view: NodeView | None = None
        self._documents: dict[str, str] = {}
        self.notice = Notice()
        self.files = QTabBar(expanding=False, drawBase=False)
        self.files.setAccessibleName("Metadata files")
        self.files.currentChanged.connect(self._show_document)
        self.text = QPlainTextEdit(readOnly=True, placeholderText="This group has no metadata file.")
        self.text.setAccessibleName("Metadata")
        self.text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.text.setTabStopDistance(self.text.fontMetrics().horizontalAdvance("    "))
        self._highlighter = _Highlighter(self.text.document())
        self.text.textChanged.connect(self._validate)
        self.verdict = Notice()
        self.edit_button = button("Edit as Text", "Change this file by hand", lambda: self._set_editing(True))
        self.stage_button = button("Stage", "Stage this text; Save writes it", self._stage)
        self.cancel_button = button("Cancel", "Drop this text", self._show_document)
        top = row(self.files, None, self.edit_button, self.stage_button, self.cancel_button)
        self.setLayout(column(self.notice, top, self.text, self.verdict, margin=6, stretch=self.text))
        self._set_editing(False)

    def show_node(self, view: NodeView | None) -> None:
        previous, self._view = self._view, view
        if view and previous and view.node.record is previous.node.record and not self.text.isReadOnly():
            return  # something else was staged; the draft still applies
        self._loader.cancel()
        self._show_documents({})
        if view:
            staged = "This is how it will be once the staged changes are saved." * view.node.is_edited
            self.notice.say(f"This cannot be read: {view.problem}." if view.problem else staged, bool(view.problem))
            request_metadata(self._loader, view, self._show_documents, self.notice.say)

    def _show_documents(self, documents: dict[str, str]) -> None:
        self._documents = {}
        while self.files.count():
            self.files.removeTab(0)
        self._documents = documents
        for name in documents:
            self.files.addTab(name)
        self._show_document()

    def _show_document(self) -> None:
        self._set_editing(False)
        self.text.setPlainText(self._documents.get(self._file, ""))

    @property
    def _file(self) -> str:
        return self.files.tabText(self.files.currentIndex())

    def _set_editing(self, is_editing: bool) -> None:
        view, stored = self._view, self._documents.get(self._file)
        self.text.setReadOnly(not is_editing)
        self.files.setEnabled(not is_editing)
        self.edit_button.setVisible(
            not is_editing and bool(view and stored is not None and can_edit_as_text(view, stored))
        )
        self.stage_button.setVisible(is_editing)
        self.cancel_button.setVisible(is_editing)
        if is_editing:
            self.text.setFocus()
        self._validate()

    def _validate(self) -> None:
        if self.text.isReadOnly() or self._view is None:
            self.verdict.say("")
            return
        try:
            text_edit(self._view, self._file, self.text.toPlainText())
        except Refusal as refusal:
            self.verdict.say(str(refusal))
            self.stage_button.setEnabled(False)
        else:
            self.verdict.say("This is valid. Only the metadata changes; the chunks stay as they are.", is_error=False)
            self.stage_button.setEnabled(self.text.toPlainText() != self._documents[self._file])

    def _stage(self) -> None:
        assert self._view
        try:
            self._view.document.stage([text_edit(self._view, self._file, self.text.toPlainText())])
        except Refusal as refusal:
            self.verdict.say(str(refusal))
        else:
            self._set_editing(False)


class _Highlighter(QSyntaxHighlighter):
    def highlightBlock(self, text: str) -> None:
        dark = theme.is_dark()
        colours = {"key": "#7cc0de" if dark else "#0b5c8a", "text": "#9ad48a" if dark else "#2b6e1d"}
        for match in _TOKEN.finditer(text[:_LONGEST_HIGHLIGHTED]):
            colour = QColor(colours[match.lastgroup]) if match.lastgroup in colours else theme.blend(0.6)
            self.setFormat(match.start(), len(match[0]), colour)
