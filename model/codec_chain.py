"""A chain of codecs being edited, limited to what a format's factory offers."""

from collections.abc import Mapping, Sequence
from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QObject, Qt, Signal

from ..io.codecs.catalog import Codec, CodecInfo, Role
from .text import one_line, tooltip
from .value_table import AnyIndex

_ROOT = QModelIndex()
_PLACES = {Role.FILTER: 0, Role.SHUFFLE: 1, Role.COMPRESSOR: 2, Role.CHECKSUM: 3}


class CodecChain(QAbstractListModel):
    edited = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.codecs: list[Codec] = []
        self.offered: Mapping[str, CodecInfo] = {}
        self.is_open = False
        """True while it stands for many arrays, each keeping the codecs that it has."""

    def reset(self, codecs: Sequence[Codec], offered: Mapping[str, CodecInfo], is_open: bool = False) -> None:
        self.beginResetModel()
        self.codecs, self.offered, self.is_open = list(codecs), offered, is_open
        self.endResetModel()

    def clear(self) -> None:
        self.reset((), self.offered)
        self.edited.emit()

    def rowCount(self, parent: AnyIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.codecs)

    def data(self, index: AnyIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        codec = self.codecs[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            return one_line(str(codec))
        info = self.offered.get(codec.name)
        return tooltip(info.summary) if info and role == Qt.ItemDataRole.ToolTipRole else None

    def add(self, name: str) -> int:
        """Add a codec where its kind belongs, and return its row. A compressor takes the place of another."""
        info, self.is_open = self.offered[name], False
        codec = Codec(name, {p.name: p.default for p in info.parameters if p.default is not None})
        places = [self._place(other) for other in self.codecs]
        if info.role == Role.COMPRESSOR and _PLACES[info.role] in places:
            self._replace(row := places.index(_PLACES[info.role]), codec)
            return row
        row = next((at for at, place in enumerate(places) if place > _PLACES[info.role]), len(places))
        self.beginInsertRows(_ROOT, row, row)
        self.codecs.insert(row, codec)
        self.endInsertRows()
        self.edited.emit()
        return row

    def remove(self, row: int) -> None:
        self.beginRemoveRows(_ROOT, row, row)
        del self.codecs[row]
        self.endRemoveRows()
        self.edited.emit()

    def move(self, row: int, to: int) -> None:
        self.beginMoveRows(_ROOT, row, row, _ROOT, to + (to > row))
        self.codecs.insert(to, self.codecs.pop(row))
        self.endMoveRows()
        self.edited.emit()

    def tune(self, row: int, name: str, value: Any) -> None:
        """None leaves the setting to the factory. Settings that this format would not write are dropped."""
        codec = self.codecs[row]
        settings = {**codec.settings, name: value}
        parameters = self.offered[codec.name].parameters
        kept = {p.name: settings[p.name] for p in parameters if not p.fault(settings.get(p.name))}
        self._replace(row, Codec(codec.name, kept))

    def _replace(self, row: int, codec: Codec) -> None:
        self.codecs[row] = codec
        self.dataChanged.emit(self.index(row), self.index(row))
        self.edited.emit()

    def _place(self, codec: Codec) -> int:
        return _PLACES[self.offered[codec.name].role if codec.name in self.offered else Role.COMPRESSOR]
