"""One small array as a grid, as files, as metadata and as bytes. Pointing at any of them lights up the others."""

import difflib
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QFontDatabase, QTextCursor, QTextFormat
from PySide6.QtWidgets import QDialog, QGridLayout, QPlainTextEdit, QTextEdit, QTreeWidgetItem, QWidget

from ...model.background import spawn
from ...model.layout.dump import Dump
from ...model.teaching.playground import Playground
from ...model.vocabulary import byte_size, counted
from .. import theme
from ..dialogs import choose_new_path, reporting
from ..layout.controls import compact_table
from ..layout.drawing import ORANGE
from ..layout.hex_view import HexView
from ..widgets import ElidedLabel, Notice, button, column, row
from .number_grid import NumberGrid
from .settings_form import SettingsForm


class PlaygroundWindow(QDialog):
    def __init__(self, parent: QWidget, open_store: Callable[[Path], object]) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle("Playground")
        self.resize(1200, 720)
        self._open_store = open_store
        self._shown_file: str | None = None
        self.model = model = Playground(self)
        self.form, self.notice, self.grid, self.remark = SettingsForm(model), Notice(), NumberGrid(), ElidedLabel()
        self.files = compact_table("Files", ("File", "Size"))
        self.files.setMouseTracking(True)
        self.metadata = QPlainTextEdit(readOnly=True)
        self.metadata.setAccessibleName("Metadata")
        self.metadata.setToolTip("The array's metadata. Lines that the last change touched are tinted.")
        self.metadata.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.metadata.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.metadata.setTabStopDistance(self.metadata.fontMetrics().horizontalAdvance("  "))
        self.stored, self.decoded = HexView("File bytes"), HexView("Decoded chunk bytes")
        self.save = button(
            "Save as Store…", "Write this array as a real store, and open it", lambda: spawn(self._save())
        )
        views = QGridLayout()
        views.addLayout(row(self.grid, self.files), 0, 0)
        views.addWidget(self.metadata, 0, 1, 2, 1)
        views.addLayout(row(self.stored, self.decoded), 1, 0)
        self.files.setFixedWidth(self.fontMetrics().height() * 15)
        for at, (across, down) in enumerate(((2, 3), (1, 2))):
            views.setColumnStretch(at, across)
            views.setRowStretch(at, down)
        foot = row(self.remark, self.save)
        foot.setStretch(0, 1)
        body = column(self.form, self.notice, views, foot)
        body.setStretch(2, 1)
        self.beside = row(body, margin=8)
        self.beside.setStretch(0, 1)
        self.setLayout(self.beside)
        self.grid.pointed.connect(lambda element: model.specimen and model.point_at(model.specimen.at_element(element)))
        for signal in (self.files.itemEntered, self.files.currentItemChanged):
            signal.connect(self._point_at_file)
        self.stored.pointed.connect(self._point_at_stored)
        self.decoded.pointed.connect(self._point_at_decoded)
        model.rebuilt.connect(self._show_specimen)
        model.focus_changed.connect(self._show_focus)
        model.change()

    def _show_specimen(self) -> None:
        specimen, error = self.model.specimen, self.model.error
        adjusted = "\n".join(f"Adjusted {line}" for line in specimen.adjustments) if specimen else ""
        self.notice.say(error or adjusted, bool(error))
        self.save.setEnabled(not error)
        if specimen and not error:
            self._shown_file = None
            name = specimen.settings.store_name
            with QSignalBlocker(self.files):
                self.files.fill([(file or name, byte_size(len(data))) for file, data in specimen.files.items()])
            self._show_metadata(specimen.metadata)

    def _show_metadata(self, text: str) -> None:
        before = self.metadata.toPlainText().splitlines()
        self.metadata.setPlainText(text)
        changes = difflib.SequenceMatcher(None, before, text.splitlines()).get_opcodes() if before else []
        tinted = []
        for number in (n for kind, _, _, first, last in changes if kind != "equal" for n in range(first, last)):
            tinted.append(selection := QTextEdit.ExtraSelection())
            selection.cursor = QTextCursor(self.metadata.document().findBlockByNumber(number))
            selection.format.setBackground(theme.blend(0.3, ORANGE))
            selection.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
        self.metadata.setExtraSelections(tinted)
        if tinted:
            self.metadata.setTextCursor(tinted[0].cursor)

    def _show_focus(self) -> None:
        specimen, focus = self.model.specimen, self.model.focus
        if specimen is None or focus is None:
            return
        self.grid.show_specimen(specimen, focus)
        self.remark.setText(focus.remark)
        if focus.file != self._shown_file:
            self._shown_file = focus.file
            self.stored.show_dump(dump := Dump(specimen.file_stage(focus.file)))
            self.stored.set_caption(f"{focus.file or specimen.settings.store_name}, {counted(dump.count, 'byte')}")
            if focus.file in specimen.files and (
                item := self.files.topLevelItem(list(specimen.files).index(focus.file))
            ):
                with QSignalBlocker(self.files):
                    self.files.setCurrentItem(item)
        # A view must not scroll away from under the pointer.
        self.stored.tinted, own = specimen.in_file(focus)
        if not self.stored.underMouse():
            self.stored.mark(own or self.stored.tinted[:1])
        self.stored.mark(own, reveal=False)
        trace = specimen.traces[focus.chunks[0]] if focus.chunks else None
        plain = trace and trace.plain
        if plain is not (self.decoded.dump and self.decoded.dump.stage):
            self.decoded.show_dump(plain and Dump(plain))
        self.decoded.set_caption(f"chunk {list(trace.chunk)}, decoded" if trace else "")
        if trace and plain:
            self.decoded.mark(
                trace.positions(plain, focus.element) if focus.element else [], not self.decoded.underMouse()
            )

    def _point_at_file(self, item: QTreeWidgetItem | None) -> None:
        if item and (specimen := self.model.specimen):
            self.model.point_at(specimen.at_file(list(specimen.files)[self.files.indexOfTopLevelItem(item)]))

    def _point_at_stored(self, position: int | None) -> None:
        specimen, dump = self.model.specimen, self.stored.dump
        if specimen and dump and position is not None:
            self.model.point_at(specimen.at_byte(dump.stage.name, position, dump.field_at(position)))

    def _point_at_decoded(self, position: int | None) -> None:
        specimen, focus, dump = self.model.specimen, self.model.focus, self.decoded.dump
        if specimen and focus and dump and position is not None:
            chunk = focus.chunks[0]
            self.model.point_at(specimen.at_decoded(chunk, specimen.traces[chunk].element(dump.stage, position)))

    async def _save(self) -> None:
        destination = await choose_new_path(self, "Save as a store", self.model.settings.store_name)
        if destination and (path := await reporting(self, "Save as a store", self.model.save(destination))):
            self._open_store(path)
