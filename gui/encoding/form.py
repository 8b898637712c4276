"""The fields of an encoding request. Each takes what its command-line option takes."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QComboBox, QGridLayout, QLabel, QLineEdit, QTabWidget, QWidget

from ...model.encoding_draft import EncodingDraft
from ..widgets import column, described
from .codec_editor import CodecEditor

_LAYOUT_FIELDS = {
    "chunks": ("Chunks", "64,64,64 or time=-1,lat=32, where -1 is a whole dimension; none for contiguous"),
    "shards": ("Shards", "As chunks, and a whole number of them; or none"),
    "order": (
        "Storage order",
        "How bytes lie inside a chunk: C, F, or the axes from slowest to fastest. No axis moves.",
    ),
    "endian": ("Byte order", "The order of the bytes in each element"),
    "transpose": ("Transpose", "Really move the axes, with their names and scales: 2,1,0 or x,y,z or reverse"),
}
_VALUE_FIELDS = {
    "dtype": ("Stored type", "Such as int16 or float32"),
    "fill": ("Fill value", "The stored value that means “no data”, or none"),
    "scale": ("Scale", "value = stored × scale + offset"),
    "offset": ("Offset", "value = stored × scale + offset"),
    "pack": ("Best-fit packing", "An integer type; scale, offset and fill value are fitted to the data"),
    "time_units": ("Time units", "Such as hours since 2000-01-01"),
    "keepbits": ("Bit rounding", "How many mantissa bits of each float to keep"),
}
_EXAMPLES = {
    "chunks": "unchanged; or such as 64,64,64",
    "shards": "unchanged; or such as 256,256,256",
    "order": "unchanged; or C or F",
    "transpose": "none; or reverse, or such as 2,0,1",
}
_CHOICES = {
    "endian": ("little", "big"),
    "pack": ("int8", "int16", "int32", "uint8", "uint16", "uint32"),
    "dtype": ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float32", "float64"),
}


class EncodingForm(QTabWidget):
    def __init__(self, draft: EncodingDraft) -> None:
        super().__init__()
        self._draft = draft
        self.fields: dict[str, QLineEdit] = {}
        self._widgets: dict[str, QWidget] = {}
        self.codecs = CodecEditor(draft.chain)
        page = QWidget()
        page.setLayout(column(self.codecs, margin=8))
        self.addTab(page, "Codecs")
        self.addTab(self._page(_LAYOUT_FIELDS), "Chunks and order")
        self.lossy = QCheckBox("Accept a loss of precision")
        self.lossy.setToolTip("Needed for any change after which a value would differ")
        self.lossy.toggled.connect(lambda accepted: draft.set_field("lossy", accepted))
        self.addTab(self._page(_VALUE_FIELDS, self.lossy), "Values")
        draft.was_reset.connect(self._show_draft)

    def _page(self, fields: dict[str, tuple[str, str]], last: QWidget | None = None) -> QWidget:
        page = QWidget()
        grid = QGridLayout(page)
        for at, (name, (label, tip)) in enumerate(fields.items()):
            widget = field = QLineEdit()
            if name in _CHOICES:
                widget = QComboBox(editable=True)
                widget.addItems(["", *_CHOICES[name]])
                widget.setLineEdit(field)
            field.textChanged.connect(lambda text, name=name: self._typed(name, text))
            described(widget, label, tip)
            self.fields[name], self._widgets[name] = field, widget
            grid.addWidget(QLabel(label), at // 2, at % 2 * 2)
            grid.addWidget(widget, at // 2, at % 2 * 2 + 1)
        if last:
            grid.addWidget(last, len(fields) // 2, 2, 1, 2)
        grid.setRowStretch(grid.rowCount(), 1)
        grid.setColumnStretch(1, 1)
        grid.setColumnStretch(3, 1)
        return page

    def _typed(self, name: str, text: str) -> None:
        self._draft.set_field(name, text.strip())

    def _show_draft(self) -> None:
        draft, factory = self._draft, self._draft.factory
        for name, field in self.fields.items():
            with QSignalBlocker(field):
                field.setText(draft.fields.get(name, ""))
            field.setPlaceholderText(draft.present.get(name) or _EXAMPLES.get(name, ""))
        with QSignalBlocker(self.lossy):
            self.lossy.setChecked(draft.fields.get("lossy", False))
        if factory:
            allowed = {"chunks": factory.has_chunks, "shards": factory.has_shards, "order": len(factory.orders) > 1}
            for name, enabled in allowed.items():
                self._widgets[name].setEnabled(enabled)
                if not enabled:
                    self.fields[name].setPlaceholderText(f"no choice in {factory.title}")
