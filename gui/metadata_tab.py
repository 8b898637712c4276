import re

from PySide6.QtGui import QColor, QFontDatabase, QSyntaxHighlighter
from PySide6.QtWidgets import QPlainTextEdit, QTabBar

from ..model.background import Latest
from ..model.metadata import request_metadata
from ..model.node_view import NodeView
from ..model.workspace import Workspace
from . import theme
from .node_tab import NodeTab
from .widgets import Notice, column

_TOKEN = re.compile(r'(?P<key>"(?:[^"\\]|\\.)*"(?=\s*:))|(?P<text>"(?:[^"\\]|\\.)*")|(?P<comment>//.*)')
_LONGEST_HIGHLIGHTED = 5000


class MetadataTab(NodeTab):
    """The stored JSON documents, or CDL for netCDF."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._loader = Latest()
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
        self.setLayout(column(self.notice, self.files, self.text, margin=6, stretch=self.text))

    def show_node(self, view: NodeView | None) -> None:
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
        self.text.setPlainText(self._documents.get(self.files.tabText(self.files.currentIndex()), ""))


class _Highlighter(QSyntaxHighlighter):
    def highlightBlock(self, text: str) -> None:
        dark = theme.is_dark()
        colours = {"key": "#7cc0de" if dark else "#0b5c8a", "text": "#9ad48a" if dark else "#2b6e1d"}
        for match in _TOKEN.finditer(text[:_LONGEST_HIGHLIGHTED]):
            colour = QColor(colours[match.lastgroup]) if match.lastgroup in colours else theme.blend(0.6)
            self.setFormat(match.start(), len(match[0]), colour)
