"""Codec trials as a sortable table, filled as they finish."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, Qt, Signal

from ..io import Array
from ..io.formats.factory import Factory
from ..io.progress import Progress
from ..io.trials import Trial, run_trials
from .background import Latest
from .value_table import AnyIndex

__all__ = ["SORT_ROLE", "Trial", "TrialTable"]

SORT_ROLE = Qt.ItemDataRole.UserRole
_HEADINGS = ("Codecs", "Order", "Ratio", "Write", "Read", "Error")
_ROOT = QModelIndex()


class TrialTable(QAbstractTableModel):
    status_changed = Signal(str)
    _tried = Signal(object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.trials: list[Trial] = []
        self._loader = Latest()
        self._tried.connect(self._add)

    def clear(self) -> None:
        self._loader.cancel()
        self.beginResetModel()
        self.trials = []
        self.endResetModel()

    def run(self, array: Array, factory: Factory) -> None:
        def work(progress: Progress) -> None:
            run_trials(array, factory, lambda trial: self._tried.emit(progress, trial), progress)

        self.clear()
        self.status_changed.emit("Trying codecs on a sample of this array's chunks…")
        done = "Click one to adopt it. Speeds are MB/s on one core; the error is the largest."
        self._loader.request(work, lambda _: self.status_changed.emit(done), self.status_changed.emit)

    def _add(self, progress: Progress, trial: Trial) -> None:
        if not progress.cancelled:
            self.beginInsertRows(_ROOT, len(self.trials), len(self.trials))
            self.trials.append(trial)
            self.endInsertRows()

    def rowCount(self, parent: AnyIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.trials)

    def columnCount(self, parent: AnyIndex = _ROOT) -> int:
        return len(_HEADINGS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        return (
            _HEADINGS[section]
            if role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
            else None
        )

    def data(self, index: AnyIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        trial, column = self.trials[index.row()], index.column()
        name = trial.codecs + " (now)" * trial.is_present
        value = (
            name,
            trial.order,
            trial.ratio,
            trial.encode_speed / 1e6,
            trial.decode_speed / 1e6,
            trial.largest_error,
        )[column]
        if role == SORT_ROLE:
            return value
        if role == Qt.ItemDataRole.DisplayRole:
            return format(value, ("", "", ".2f", ",.0f", ",.0f", ".3g")[column]) if value else ""
        if role == Qt.ItemDataRole.TextAlignmentRole and column > 1:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        return None
