"""The codec comparison: a table and a plot of ratio against speed."""

import math
from typing import Any

from PySide6.QtCore import QModelIndex, QSortFilterProxyModel, Qt
from PySide6.QtWidgets import QHeaderView, QTreeView, QWidget

from ...model.encoding_draft import EncodingDraft
from ...model.node_view import NodeView
from ...model.text import tooltip
from ...model.trials import SORT_ROLE, Trial, TrialTable
from .. import theme
from ..data.plotting import LabelledAxis, pg
from ..widgets import ElidedLabel, button, column, row

_RATIO_COLUMN = 2


class TrialsView(QWidget):
    def __init__(self, draft: EncodingDraft) -> None:
        super().__init__()
        self._draft = draft
        self._view: NodeView | None = None
        self.model = TrialTable(self)
        self._sorted = QSortFilterProxyModel(self, sortRole=SORT_ROLE)
        self._sorted.setSourceModel(self.model)
        self.table = QTreeView(rootIsDecorated=False, uniformRowHeights=True, sortingEnabled=True)
        self.table.setAccessibleName("Codecs compared")
        self.table.setModel(self._sorted)
        self.table.sortByColumn(_RATIO_COLUMN, Qt.SortOrder.DescendingOrder)
        self.table.header().setStretchLastSection(False)
        self.table.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.table.header().setSortIndicatorShown(False)  # room for it in every column would crowd out the names
        self.table.header().setMinimumSectionSize(30)
        self.table.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.table.selectionModel().selectionChanged.connect(self._adopt)

        axes = {side: LabelledAxis(side) for side in ("bottom", "left")}
        axes["bottom"].show_numbers("read MB/s", lambda _: None)
        axes["bottom"].setTicks([[(power, ("1", "10", "100", "1k", "10k", "100k")[power]) for power in range(6)]])
        axes["left"].show_numbers("ratio", lambda _: None)
        for axis in axes.values():
            axis.setTextPen(theme.foreground())
        self.plot = pg.PlotWidget(background=theme.background(), axisItems=axes, enableMenu=False)
        self.plot.setAccessibleName("Ratio against read speed")
        self.plot.setMouseEnabled(False, False)
        self.plot.hideButtons()
        self.plot.hide()
        self.points = pg.ScatterPlotItem(hoverable=True, tip=lambda x, y, data: tooltip(self.model.trials[data].codecs))
        self.points.sigClicked.connect(self._point_clicked)
        self.plot.addItem(self.points)

        self.start = button("Compare", "Try a spread of codecs on a sample of this array's own chunks", self._run)
        self.status = ElidedLabel()
        top, results = row(self.start, self.status), row(self.table, self.plot)
        top.setStretch(1, 1)
        results.setStretch(0, 5)
        results.setStretch(1, 2)
        self.plot.setMinimumWidth(170)
        self.setLayout(column(top, results, margin=4))
        self.model.status_changed.connect(self.status.setText)
        self.model.rowsInserted.connect(self._draw)
        self.model.modelReset.connect(self._draw)

    def show_array(self, view: NodeView | None) -> None:
        self._view = view
        self.model.clear()
        usable = bool(view and view.array and not view.problem)
        self.start.setEnabled(usable)
        self.status.setText(
            "Try codecs on this array's own chunks, then pick one." if usable else "Select an array that can be read."
        )

    def _run(self) -> None:
        if self._view and self._view.array and self._draft.factory:
            self.model.run(self._view.array, self._draft.factory)

    @property
    def _chosen(self) -> Trial | None:
        rows = self.table.selectionModel().selectedRows()
        return self.model.trials[self._sorted.mapToSource(rows[0]).row()] if rows else None

    def _adopt(self) -> None:
        if chosen := self._chosen:
            self._draft.adopt(chosen.request, replacing=("codecs", "order", "keepbits"))
        self._draw()

    def _point_clicked(self, _: Any, points: Any, *__: Any) -> None:
        index: QModelIndex = self._sorted.mapFromSource(self.model.index(points[0].data(), 0))
        self.table.setCurrentIndex(index)

    def _draw(self) -> None:
        chosen = self._chosen
        self.plot.setVisible(bool(self.model.trials))
        self.points.setData(
            [
                {
                    "pos": (math.log10(trial.decode_speed / 1e6), trial.ratio),
                    "data": at,
                    "symbol": "star" if trial.is_present else "t1" if trial.largest_error else "o",
                    "size": 14 if trial.is_present or trial is chosen else 8,
                    "brush": theme.SELECTION
                    if trial is chosen
                    else theme.danger()
                    if trial.largest_error
                    else theme.ACCENT,
                    "pen": theme.foreground() if trial.is_present else None,
                }
                for at, trial in enumerate(self.model.trials)
            ]
        )
