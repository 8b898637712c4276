"""The file's byte map above the chunk inspector."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QWidget

from ...model.layout.dump import Dump
from ...model.layout.layout_model import LayoutModel
from ...model.layout.vocabulary import Field, Stage
from ...model.vocabulary import counted
from .. import theme
from ..widgets import Notice, column, row
from .byte_map import ByteMapView
from .controls import compact_table
from .hex_view import HexView

_FIELDS_LISTED = 130


class BytesPage(QWidget):
    def __init__(self, model: LayoutModel) -> None:
        super().__init__()
        self._model = model
        self._stage_title = "stored"
        self._stages: list[Stage] = []
        self._fields: list[Field] = []
        self.byte_map, self.notice, self.hex = ByteMapView(), Notice(), HexView("Chunk bytes")
        self.stages = compact_table("Stages, from stored bytes to values", ("Stage", "Size", "Time"))
        self.fields = compact_table("Known fields of these bytes", ("Field", "Value"))
        for table in (self.stages, self.fields):
            table.setFixedWidth(self.fontMetrics().height() * 20)
        layout = column(self.byte_map, self.notice, row(column(self.stages, self.fields), self.hex), margin=4)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        self.byte_map.picked.connect(model.select_byte)
        self.stages.currentItemChanged.connect(self._stage_chosen)
        self.fields.itemClicked.connect(lambda item: self._field_chosen(self.fields.indexOfTopLevelItem(item)))
        self.hex.picked.connect(lambda at: self.hex.dump and model.select_in_stage(self.hex.dump.stage, at))
        self.hex.pointed.connect(self._describe)
        for signal in (model.node_changed, model.byte_map_changed):
            signal.connect(self._show_byte_map)
        for signal in (model.node_changed, model.trace_changed):
            signal.connect(self._show_trace)

    def choose_stage(self, title: str) -> None:
        """The stage to show, in this chunk and in those that follow."""
        self._stage_title, self._stages = title, []
        self._show_trace()

    def _show_byte_map(self) -> None:
        self.byte_map.show_map(self._model.byte_map, self._model.file_title)

    def _show_trace(self) -> None:
        trace = self._model.trace
        self.byte_map.show_chunk(trace and trace.chunk)
        if trace and trace.stages is self._stages:
            self._mark_element()
            return
        self._stages = trace.stages if trace else []
        if trace and trace.failure:
            self.notice.say(f"Reading stops at {trace.failure.stage}: {trace.failure.cause}.")
        else:
            missing = trace is not None and trace.location is None
            self.notice.say("This chunk is not stored, so it reads as the fill value." * missing, False)
        titles = [stage.title for stage in self._stages]
        fits = self._stage_title in titles and not (trace and trace.failure)
        with QSignalBlocker(self.stages):
            items = self.stages.fill(self._model.stage_rows)
            for item in items[len(titles) :]:
                item.setForeground(0, theme.danger())
            if titles:
                self.stages.setCurrentItem(items[titles.index(self._stage_title) if fits else len(titles) - 1])
        self._show_stage()

    def _stage_chosen(self) -> None:
        self._show_stage()
        if self.hex.dump:
            self._stage_title = self.hex.dump.stage.title

    def _show_stage(self) -> None:
        """The row of a stage that fails shows the bytes that it was given."""
        at = min(self.stages.currentIndex().row(), len(self._stages) - 1)
        stage = self._stages[at] if at >= 0 else None
        self.hex.show_dump(stage and Dump(stage))
        self._mark_element()
        fields, marked = stage.fields if stage else [], min(self.hex.marked, default=0)
        first = (self.hex.dump and self.hex.dump.field_number(marked)) or 0
        self._fields = fields if len(fields) <= _FIELDS_LISTED else fields[first:-1][:_FIELDS_LISTED] + fields[-1:]
        items = self.fields.fill([(field.label, field.value) for field in self._fields])
        self.fields.setVisible(bool(items))
        if items and len(fields) <= _FIELDS_LISTED:
            self.fields.scrollToItem(items[first])

    def _mark_element(self) -> None:
        trace, dump = self._model.trace, self.hex.dump
        if trace and dump:
            self.hex.mark(trace.positions(dump.stage, self._model.element))
        self._describe(None)

    def _field_chosen(self, at: int) -> None:
        field = self._fields[at]
        self.hex.mark(range(field.start, field.start + field.length))
        self._describe(field.start)

    def _describe(self, position: int | None) -> None:
        trace, dump = self._model.trace, self.hex.dump
        if trace is None or dump is None:
            self.hex.set_caption("")
        elif position is None:
            unplaced = dump.stage.placement is None and dump.stage.name != "shard index"
            self.hex.set_caption(
                counted(dump.count, "byte" if dump.is_bytes else "value") + ", still encoded" * unplaced
            )
        else:
            field, element = dump.field_at(position), trace.element(dump.stage, position)
            what = (
                f"{field.label} = {field.value}"
                if field
                else "encoded"
                if element is None
                else f"element {list(element)}"
            )
            offset = dump.stage.file_offset
            self.hex.set_caption(what + ("" if offset is None else f", file offset {offset + position:,}"))
