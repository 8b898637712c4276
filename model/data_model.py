"""The Data tab's state: how the current array is sliced, and what has been loaded of it."""

from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from ..io import ChunkscopeError
from ..io.engine.grid import Box, Index
from ..io.progress import Progress
from ..io.text import byte_size
from .background import Latest
from .cells import Cells
from .frame import Frame, Levels
from .slicing import Mode, Slicing
from .value_table import ValueTable
from .workspace import Workspace


class DataModel(QObject):
    slicing_changed = Signal()
    frame_changed = Signal()
    readout_changed = Signal(str)

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self.workspace = workspace
        self.slicing: Slicing | None = None
        self.frame: Frame | None = None
        self.error: str | None = None
        self.levels: Levels | None = None
        """The user's own contrast. None follows each frame."""
        self.table = ValueTable(self)
        self._decoded = True
        self._requested: tuple[Slicing, Box] | None = None
        self._frames, self._readouts = Latest(), Latest()

    @property
    def is_loading(self) -> bool:
        return self._frames.is_busy

    def follow_view(self) -> None:
        view, old = self.workspace.view, self.slicing
        if view is None or view.array is None or view.problem or not view.array.size:
            self._set(None)
        elif old and view.is_same_node(old.view):
            self._set(old.for_view(view, self._decoded))
        else:
            self.frame = None
            self._set(Slicing.first_for(view, self._decoded))

    def set_mode(self, mode: Mode) -> None:
        if self.slicing and mode != self.slicing.mode:
            self._set(self.slicing.in_mode(mode))

    def set_role(self, axis: int, role: str) -> None:
        if self.slicing:
            self._set(self.slicing.with_role(axis, role))

    def set_component(self, component: int) -> None:
        if self.slicing:
            self._set(replace(self.slicing, component=component))

    def set_decoded(self, decoded: bool) -> None:
        self._decoded = decoded
        if self.slicing:
            self._set(self.slicing.for_view(self.slicing.view, decoded))

    def move_to(self, axis: int, index: int) -> None:
        element = self.workspace.element
        self.workspace.select_element((*element[:axis], index, *element[axis + 1 :]))

    def select_cell(self, row: int, column: int) -> None:
        if self.slicing and (element := self._element_at(row, column)) is not None:
            self.workspace.select_element(element)

    def point_at(self, cell: tuple[int, int] | None) -> None:
        """Read out the cell under the pointer or, with none, the selected element."""
        element = cell and self._element_at(*cell)
        self._read_out(self.workspace.element if element is None else element)

    def follow_element(self) -> None:
        slicing = self.slicing
        if slicing is None or slicing.view is not self.workspace.view:
            return
        request = slicing, slicing.box(self.workspace.element)
        if request != self._requested:
            self._requested = request
            self._load(*request)
        self._read_out(self.workspace.element)

    def _set(self, slicing: Slicing | None) -> None:
        self.slicing, self.error, self.levels, self._requested = slicing, None, None, None
        self._frames.cancel()
        self._readouts.cancel()
        if slicing is None or (self.frame and self.frame.cells.slicing.mode != slicing.mode):
            self.frame = None
        if slicing is None or slicing.mode != Mode.TABLE:
            self.table.show(None, (), self.workspace.cache)
        self.readout_changed.emit("")
        self.follow_element()
        self.slicing_changed.emit()

    def _element_at(self, row: int, column: int) -> Index | None:
        slicing, element = self.slicing, self.workspace.element
        if slicing is None or slicing.view is not self.workspace.view:
            return None
        box = slicing.box(element)
        inside = all(axis is None or 0 <= at < len(box[axis]) for axis, at in ((slicing.y, row), (slicing.x, column)))
        return slicing.element_at(element, row, column) if inside else None

    def _load(self, slicing: Slicing, box: Box) -> None:
        cache, levels = self.workspace.cache, self.levels
        if slicing.mode == Mode.TABLE:
            self.table.show(slicing, box, cache)
            return
        self._frames.request(
            lambda progress: Frame.load(slicing, box, cache, levels, progress),
            lambda frame: self._show(frame, None),
            lambda why: self._show(None, why),
        )

    def _show(self, frame: Frame | None, error: str | None) -> None:
        self.frame, self.error = frame, error
        self.frame_changed.emit()
        self._read_out(self.workspace.element)

    def _read_out(self, element: Index) -> None:
        slicing, cache = self.slicing, self.workspace.cache
        if slicing is None or slicing.view is not self.workspace.view or self.is_loading:
            return
        frame = self.frame if slicing.mode != Mode.TABLE else None

        def describe(progress: Progress) -> str:
            if frame:
                value = frame.cells.description(*slicing.cell_of(element))
            else:
                box = slicing.box(element)
                one = tuple(range(at, at + 1) if a in slicing.shown else box[a] for a, at in enumerate(element))
                value = Cells.load(slicing, one, cache, progress).description(0, 0)
            return _readout(slicing, element, value)

        self._readouts.request(describe, self.readout_changed.emit, self.readout_changed.emit)


def _readout(slicing: Slicing, element: Index, value: str) -> str:
    """Such as: tas[62, 340, 90] = 287.4 K (stored 1374) · lat 5 °N · chunk c/2/1/0 · 41 KiB"""
    array, axes, index = slicing.array, slicing.view.axes, element[: len(slicing.shape)]
    parts = [f"{array.name or slicing.view.document.name}{list(index) if index else ''} = {value}"]
    labels = [(axes[axis].name, axes[axis].label_with_units(element[axis])) for axis in slicing.shown]
    parts += [", ".join(f"{name} {label}" for name, label in labels if label)]
    if array.chunks and not array.record.reencoding:
        source = array.stored.source
        chunk = source.grid.chunk_of(element)
        parts.append(
            f"chunk {list(chunk)} in shard {source.key(chunk)}" if array.spec.shards else f"chunk {source.key(chunk)}"
        )
        try:
            location = source.locate(chunk)
        except (ChunkscopeError, OSError):
            location = None  # the value already says that it is damaged
        parts.append(byte_size(location.length) if location else "")
    return " · ".join(filter(None, parts))
