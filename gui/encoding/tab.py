from PySide6.QtWidgets import QGroupBox, QRadioButton, QTabWidget

from ...model.encoding_draft import EncodingDraft, RecodeCheck
from ...model.node_view import NodeView
from ...model.vocabulary import Link, Refusal
from ...model.workspace import Workspace
from ..node_tab import NodeTab
from ..widgets import Report, TextTable, button, column, row
from .error_map import ErrorMap
from .form import EncodingForm
from .trials import TrialsView


class EncodingTab(NodeTab):
    """The chain from meaning to bytes, and the editor that changes it."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._view: NodeView | None = None
        self.chain = TextTable("From meaning to bytes", ("Step", "Setting", "What it means"), widest=250)
        self.chain.wrap_text()
        self.draft, self.check = EncodingDraft(self), RecodeCheck(self)
        self.form = EncodingForm(self.draft)
        self.reencode = QRadioButton("Re-encode: keep the values, and rewrite the chunks")
        self.relabel = QRadioButton("Relabel: the metadata is wrong, so keep the bytes and correct it")
        self.reencode.setToolTip("For a smaller or faster store. Every reader gets the same values as before.")
        self.relabel.setToolTip("For a store that reads wrongly or not at all. No chunk is touched.")
        self.reencode.setChecked(True)
        self.verdict = Report("What this would do")
        self.verdict.setFixedHeight(self.fontMetrics().lineSpacing() * 3 + 12)
        self.stage = button("Stage", "Stage this change. Nothing is written until you save.", self._stage)
        self.reset = button("Reset", "Go back to the present encoding", lambda: self.draft.reset(self._view))
        self.editor = QGroupBox()
        self.buttons = row(column(self.reencode, self.relabel), None, self.reset, self.stage)
        self.editor.setLayout(column(self.form, self.verdict, self.buttons, margin=8))
        self.trials, self.errors, self.pages = TrialsView(self.draft), ErrorMap(workspace), QTabWidget()
        for page, title in (
            (self.chain, "From meaning to bytes"),
            (self.trials, "Compare codecs"),
            (self.errors, "Error map"),
        ):
            self.pages.addTab(page, title)
        self.setLayout(column(self.pages, self.editor, margin=6, stretch=self.pages))
        self.draft.edited.connect(self._check)
        self.relabel.toggled.connect(self._check)
        self.check.changed.connect(self._show_verdict)
        workspace.size_known.connect(self._show_chain)

    def show_node(self, view: NodeView | None) -> None:
        self._view = view
        editable = view is not None and not view.node.record.problem
        self.editor.setEnabled(editable)
        self.editor.setTitle(
            "Change the encoding" if view and view.array else "Change the encoding of every array in this group"
        )
        self.draft.reset(view if editable else None)
        self.trials.show_array(view)
        (self.relabel if view and view.problem else self.reencode).setChecked(True)
        self._show_chain()

    def _show_chain(self) -> None:
        view = self.workspace.view
        if view and view.array:
            rows = [*view.chain, self.workspace.size or Link("On disk", "counting…")]
        else:
            rows = [Link("Group", "A group has no encoding of its own")] if view and not view.problem else []
        self.chain.fill([*rows, *([Link("⚠ Cannot be read", "", view.problem)] if view and view.problem else [])])

    def _check(self) -> None:
        self.check.check(self._view, self.draft.request(), self.relabel.isChecked())

    def _show_verdict(self) -> None:
        verdict = self.check.verdict
        is_staged = self._view and self._view.node.is_edited and not self.draft.request()
        self.verdict.say(
            ["The staged changes are shown. Save writes them."] if is_staged else verdict.lines, verdict.is_refusal
        )
        self.stage.setEnabled(bool(verdict.changes))
        recipe = self._view and verdict.lossy_recipe(self._view.path)
        self.errors.show_errors(self._view, recipe)
        if recipe and self.pages.currentWidget() is self.chain:
            self.pages.setCurrentWidget(self.errors)

    def _stage(self) -> None:
        assert self._view
        self.form.setFocus()  # the button is about to be disabled
        try:
            self._view.document.stage(self.check.verdict.changes)
        except Refusal as refusal:
            self.verdict.say([str(refusal)], True)
