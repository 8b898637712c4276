"""A, B and their difference, side by side, and the controls that move through them."""

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QDoubleSpinBox, QSlider, QStackedWidget, QWidget

from ...model.background import Latest
from ...model.comparing.planes import Planes, SlicedPair
from ...model.comparing.session import NodeComparison, Version
from ...model.frame import Frame, Levels
from ...model.slicing import Mode
from ...model.text import one_line
from ...model.vocabulary import Axis
from ...model.workspace import Workspace
from ..data.image_view import ImageView
from ..data.line_view import LineView
from ..widgets import ElidedLabel, Placeholder, PlainLabel, button, column, described, row

# Qt's sliders count in 32 bits.
_MOST_STEPS = 10**6
_HISTOGRAM_WIDTH = 100


class _Pane(QWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.title, self._pages = ElidedLabel(name, bold=True), QStackedWidget()
        self.image, self.line = ImageView(), LineView()
        self.image.histogram.setFixedWidth(_HISTOGRAM_WIDTH)
        for view in (self.image, self.line):
            view.setAccessibleName(f"{view.accessibleName()} of {name}")
            self._pages.addWidget(view)
        self.setLayout(column(self.title, self._pages, stretch=self._pages))

    def show_frame(self, frame: Frame, levels: Levels, cell: tuple[int, int]) -> None:
        view = self.image if frame.cells.slicing.mode == Mode.IMAGE else self.line
        self._pages.setCurrentWidget(view)
        if view is self.image:
            self.image.show_frame(frame, levels)
        else:
            self.line.show_frame(frame)
        view.show_selection(cell)


class Triptych(QWidget):
    picked = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.planes: Planes | None = None
        self.panes = self.a, self.b, self.difference = _Pane("A"), _Pane("B"), _Pane("B − A")
        self.difference.image.set_colour_map("Blue–red")
        self.remark, self.readout = ElidedLabel(), ElidedLabel()
        for pane in self.panes:
            for view in (pane.image, pane.line):
                view.pointed.connect(self._read_out)
                view.picked.connect(self._pick)
                view.box.sigRangeChangedManually.connect(lambda _, view=view: self._zoom_like(view))
        pictures = QWidget()
        pictures.setLayout(row(*self.panes))
        self.setLayout(column(pictures, self.remark, self.readout, stretch=pictures))

    def show_planes(self, planes: Planes, titles: tuple[str, str]) -> None:
        self.planes = planes
        for pane, frame, name, title in zip(self.panes, (planes.a, planes.b), "AB", titles, strict=False):
            pane.title.setText(f"{name}: {title}  {frame.cells.slicing.view.path}")
            pane.show_frame(frame, planes.levels, planes.cell)
        self.difference.show_frame(planes.difference, (-planes.reach, planes.reach), planes.cell)
        self.remark.setText(planes.remark)
        self._read_out(None)

    def forget(self) -> None:
        self.planes = None
        for pane in self.panes:
            pane.image.forget()
            pane.line.forget()

    def _read_out(self, cell: tuple[int, int] | None) -> None:
        if self.planes:
            pointed = cell and self.planes.readout(*cell)
            self.readout.setText(pointed or self.planes.readout(*self.planes.cell))

    def _pick(self, row: int, column: int) -> None:
        if self.planes:
            self.picked.emit(self.planes.element_at(row, column))

    def _zoom_like(self, leader: ImageView | LineView) -> None:
        """By index, since the coordinates may be what differs."""
        spans = [leader.visible()] if isinstance(leader, LineView) else [side.visible() for side in leader.sides()]
        for pane in self.panes if all(spans) else ():
            if isinstance(leader, LineView) and pane.line is not leader:
                pane.line.box.setXRange(*pane.line.across.ruler.edges(spans[0]), padding=0)
            elif isinstance(leader, ImageView) and pane.image is not leader:
                pane.image.look_at(*spans)


class _Stepper(QWidget):
    moved = Signal(object)

    def __init__(self, axis: Axis, size: int) -> None:
        super().__init__()
        self._axis, self._last = axis, size - 1
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setMaximum(min(self._last, _MOST_STEPS))
        self.index = QDoubleSpinBox(decimals=0, maximum=self._last)
        self.index.setKeyboardTracking(False)
        self._coordinate = ElidedLabel()
        self._coordinate.setFixedWidth(self.fontMetrics().horizontalAdvance("0000-00-00 00:00:00 "))
        described(self.slider, f"Position along {axis.name}", f"Move along {axis.name}")
        described(self.index, f"Index along {axis.name}", f"An index from 0 to {self._last}")
        self.slider.valueChanged.connect(lambda step: self.moved.emit(step * self._last // self.slider.maximum()))
        self.index.valueChanged.connect(lambda value: self.moved.emit(round(value)))
        self.setLayout(row(PlainLabel(one_line(axis.name, 24), bold=True), self.slider, self.index, self._coordinate))

    def show_index(self, index: int) -> None:
        with QSignalBlocker(self.slider), QSignalBlocker(self.index):
            self.slider.setValue(round(index * self.slider.maximum() / self._last))
            self.index.setValue(index)
        self._coordinate.setText(self._axis.label_with_units(index))


class DifferencePictures(QStackedWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._loader = workspace, Latest()
        self._node: NodeComparison | None = None
        self._pair: SlicedPair | None = None
        self._element: tuple[int, ...] = ()
        self._titles = "", ""
        self.steppers: dict[int, _Stepper] = {}
        self.message, self.triptych, self._page = Placeholder(), Triptych(), QWidget()
        self.to_largest = button("&Largest", "Go to the largest difference", lambda: self._jump("largest"))
        self.to_first = button("&First", "Go to the first difference", lambda: self._jump("first"))
        self._steps = column()
        controls = row(self._steps, PlainLabel("Go to"), self.to_largest, self.to_first)
        controls.insertStretch(1)
        controls.setStretchFactor(self._steps, 20)
        self._page.setLayout(column(self.triptych, controls, stretch=self.triptych))
        self.addWidget(self.message)
        self.addWidget(self._page)
        self.triptych.picked.connect(self.move_to)

    @property
    def has_picture(self) -> bool:
        return self.currentWidget() is self._page

    def say(self, text: str) -> None:
        self._loader.cancel()
        self._node = self._pair = None
        self.triptych.forget()
        self.message.setText(text)
        self.setCurrentWidget(self.message)

    def show_node(self, node: NodeComparison, versions: tuple[Version, ...]) -> None:
        self.say("Loading…")
        self._node, (a, b) = node, versions
        self._titles = a.title, b.title
        self._loader.request(lambda _: SlicedPair.load(node, (a.document, b.document)), self._show_pair, self.say)

    def move_to(self, element: tuple[int, ...]) -> None:
        pair, cache = self._pair, self._workspace.cache
        if pair:
            self._element = element
            for axis, stepper in self.steppers.items():
                stepper.show_index(element[axis])
            self._loader.request(lambda progress: pair.planes(element, cache, progress), self._show_planes, self.say)

    def _show_pair(self, pair: SlicedPair) -> None:
        self._pair, values = pair, self._node and self._node.values
        for stepper in self.steppers.values():
            stepper.hide()
            stepper.deleteLater()
        self.steppers = {
            axis: _Stepper(pair.slicings[0].view.axes[axis], pair.pairing.shape[axis]) for axis in pair.stepped_axes
        }
        for axis, stepper in self.steppers.items():
            self._steps.addWidget(stepper)
            stepper.moved.connect(lambda at, n=axis: self.move_to((*self._element[:n], at, *self._element[n + 1 :])))
        self.to_largest.setEnabled(bool(values and values.largest))
        self.to_first.setEnabled(bool(values and values.first))
        self.move_to(pair.start)

    def _show_planes(self, planes: Planes) -> None:
        self.setCurrentWidget(self._page)
        self.triptych.show_planes(planes, self._titles)

    def _jump(self, which: str) -> None:
        if sample := self._node and getattr(self._node.values, which):
            self.move_to(sample.at)
