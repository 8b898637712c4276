from PySide6.QtWidgets import QLabel, QWidget

from ...model.layout.layout_model import LayoutModel
from ...model.layout.plane import Colouring
from ..widgets import column, row
from .block import BlockDrawing
from .chunk_map import ChunkMap
from .controls import chooser, compact_table, offer
from .histogram import SizeHistogram


class ChunksPage(QWidget):
    def __init__(self, model: LayoutModel) -> None:
        super().__init__()
        self._model = model
        self.table = compact_table("Array, shards and chunks", ("", "Shape", "Count", "Stored", "Decoded"))
        self.table.headerItem().setToolTip(3, "For shards and chunks, the mean of those that exist")
        self.block, self.map, self.histogram = BlockDrawing(), ChunkMap(), SizeHistogram()
        self.block.setFixedHeight(self.block.line * 8)
        self.rows = chooser("Rows", "The dimension that runs down the map")
        self.columns = chooser("Columns", "The dimension that runs across the map")
        self.colouring = chooser("Colour", "What the colours stand for", 13)
        self.colouring.addItems(list(Colouring))
        self._axes = QWidget()
        self._axes.setLayout(row(QLabel("Rows"), self.rows, QLabel("Columns"), self.columns))
        self.table.setFixedHeight(self.block.height())
        top = row(self.table, self.block)
        top.setStretch(0, 7)
        top.setStretch(1, 4)
        controls = row(self._axes, QLabel("Colour"), self.colouring, None)
        layout = column(top, controls, row(self.map, self.histogram), margin=4)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        self.rows.currentIndexChanged.connect(lambda axis: model.set_role(axis, "y"))
        self.columns.currentIndexChanged.connect(lambda axis: model.set_role(axis, "x"))
        self.colouring.currentTextChanged.connect(lambda text: model.set_colouring(Colouring(text)))
        self.map.picked.connect(model.select)
        for signal in (model.node_changed, model.census_changed):
            signal.connect(lambda: self.table.fill(model.tiers))
        for signal in (model.node_changed, model.plane_changed):
            signal.connect(self._show_plane)
        model.element_changed.connect(self._show_element)

    def _show_plane(self) -> None:
        plane, sheet = self._model.plane, self._model.sheet
        self.map.show_plane(plane)
        self.histogram.show_scale(plane and plane.scale)
        self._axes.setVisible(sheet is not None and sheet.y is not None)
        if sheet and sheet.y is not None and sheet.x is not None:
            offer(self.rows, sheet.labels, sheet.y)
            offer(self.columns, sheet.labels, sheet.x)
        self._show_element()

    def _show_element(self) -> None:
        model = self._model
        self.map.show_element(model.element)
        self.block.show_sheet(model.sheet if model.layout else None, model.element)
