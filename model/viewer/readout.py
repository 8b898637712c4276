"""The status bar's line on one element."""

import numpy as np
from PySide6.QtCore import QObject, Signal

from ...io import ChunkscopeError
from ...io.engine.grid import Index
from ...io.progress import Progress
from ...io.text import byte_size
from ..background import Latest
from ..cells import Cells, State
from ..frame import Frame
from ..slicing import Slicing
from ..workspace import Workspace


class Readout(QObject):
    changed = Signal(str)

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace, self._loader = workspace, Latest()

    def clear(self) -> None:
        self._loader.cancel()
        self.changed.emit("")

    def describe(self, slicing: Slicing, frame: Frame | None, pointed: Index | None) -> None:
        """Under the pointer, the value that is drawn there, even a coarser level's. Else the selected element's own."""
        selected, cache = self._workspace.element, self._workspace.cache

        def describe(progress: Progress) -> str:
            drawn = frame and _drawn_at(frame, pointed or selected)
            if frame and drawn and (pointed or (drawn[0] == selected and not frame.cells.slicing.tier)):
                value = frame.cells.description(*drawn[1])
                return _line(
                    frame.cells.slicing, drawn[0], pointed or selected, value, not slicing.array.source.is_remote
                )
            one = tuple(range(at, at + 1) for at in selected[: len(slicing.shape)])
            cells = Cells.load(slicing, (*one, *map(range, slicing.array.shape[len(one) :])), cache, progress)
            return _line(slicing, selected, selected, cells.description(0, 0), True)

        self._loader.request(describe, self.changed.emit, self.changed.emit)


def _drawn_at(frame: Frame, element: Index) -> tuple[Index, tuple[int, int]] | None:
    """The frame's element that lies over one of the node's, and its row and column."""
    slicing, box = frame.cells.slicing, frame.cells.box
    cell = {axis: int(frame.cells_along(axis, np.array(float(element[axis])))) for axis in slicing.shown}
    own = tuple(span[cell.get(axis, 0)] for axis, span in enumerate(box))
    row, column = (0 if axis is None else cell[axis] for axis in (slicing.y, slicing.x))
    has_arrived = min(row, column) >= 0 and frame.cells.state(row, column) != State.LOADING
    return (own, (row, column)) if has_arrived else None


def _line(slicing: Slicing, element: Index, place: Index, value: str, with_size: bool) -> str:
    """Such as: tas[62, 340, 90] = 287.4 K (stored 1374) · lat 5 °N · chunk c/2/1/0 · 41 KiB"""
    array, axes, index = slicing.array, slicing.view.axes, element[: len(slicing.shape)]
    parts = [f"{array.name or slicing.view.document.name}{list(index) if index else ''} = {value}"]
    place = place if slicing.tier else element
    labels = [(axes[axis].name, axes[axis].label_with_units(place[axis])) for axis in slicing.shown]
    parts += [", ".join(f"{name} {label}" for name, label in labels if label)]
    if array.chunks and not array.record.reencoding:
        source = array.stored.source
        chunk = source.grid.chunk_of(element)
        parts.append(
            f"chunk {list(chunk)} in shard {source.key(chunk)}" if array.spec.shards else f"chunk {source.key(chunk)}"
        )
        try:
            location = source.locate(chunk) if with_size else None
        except (ChunkscopeError, OSError):
            location = None  # the value already says that it is damaged
        parts.append(byte_size(location.length) if location else "")
    return " · ".join(filter(None, parts))
