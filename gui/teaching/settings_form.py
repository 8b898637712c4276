from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox, QGridLayout, QLabel, QWidget

from ...model.teaching.playground import FORMAT_TITLES, Playground
from ..layout.controls import chooser

# Each setting's label, help and ready choices. Those in _TYPED take any other text too.
_SETTINGS = {
    "format": ("Format", "The format that the array is written in", tuple(FORMAT_TITLES.values())),
    "shape": ("Shape", "One to three sizes", ("6,8", "5,7", "2,3", "2,4,6", "16")),
    "dtype": ("Type", "The type of each element", ("uint8", "int16", "int32", "float32", "float64")),
    "chunks": (
        "Chunks",
        "A size for each dimension; -1 is a whole one",
        ("3,4", "2,2", "1,-1", "-1,1", "-1,-1", "none"),
    ),
    "shards": ("Shards", "A whole number of chunks along each dimension", ("none", "6,4", "-1,-1")),
    "order": ("Order", "C, F, or the axes from slowest to fastest, such as 2,0,1", ("C", "F")),
    "endian": ("Byte order", "Which end of each number comes first", ("little", "big")),
    "codecs": (
        "Codecs",
        "In the order of writing, with spaces between",
        ("none", "shuffle", "gzip", "shuffle gzip", "blosc", "zstd", "crc32c"),
    ),
}
_TYPED = ("shape", "chunks", "shards", "order", "codecs")


class SettingsForm(QWidget):
    def __init__(self, playground: Playground) -> None:
        super().__init__()
        self._playground = playground
        self.boxes: dict[str, QComboBox] = {}
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        for at, (name, (label, tip, choices)) in enumerate(_SETTINGS.items()):
            self.boxes[name] = box = chooser(label, tip)
            box.addItems(choices)
            if name in _TYPED:
                box.setEditable(True)
                box.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
                box.setCompleter(None)  # pyright: ignore[reportArgumentType]
            box.currentTextChanged.connect(lambda text, name=name: self._typed(name, text))
            grid.addWidget(QLabel(label), at // 4, at % 4 * 2)
            grid.addWidget(box, at // 4, at % 4 * 2 + 1)
            grid.setColumnStretch(at % 4 * 2 + 1, 1)
        playground.settings_changed.connect(self._show)

    def _typed(self, name: str, text: str) -> None:
        formats = {title: key for key, title in FORMAT_TITLES.items()} if name == "format" else {}
        self._playground.change(None, **{name: formats.get(text, text)})

    def _show(self) -> None:
        for name, box in self.boxes.items():
            value = getattr(self._playground.settings, name)
            if box.currentText() != (text := FORMAT_TITLES[value] if name == "format" else value):
                with QSignalBlocker(box):
                    box.setCurrentText(text)
