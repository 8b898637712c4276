"""Cells as numbers to draw: an image or a line, with its histogram."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..io.conventions.display import value_text
from ..io.conventions.ruler import Ruler
from ..io.engine.cache import ChunkCache
from ..io.engine.grid import Box, ChunkGrid, Index
from ..io.progress import Progress
from ..io.text import counted
from ..io.values.recipe import ValueRecipe
from .cells import Cells, State
from .node_view import NodeView
from .slicing import Mode, Slicing
from .viewer.look import Look
from .viewer.spread import LARGEST_DRAWN, Levels, Spread

__all__ = ["COLOURS", "Frame", "Levels", "Ruler", "error_frame", "state_index"]

COLOURS = 246
"""Past the last colour, each state has two indices: its ground, and the ink of its pattern."""
_PLAIN = Look()


def state_index(state: State) -> int:
    return COLOURS + 2 * (state - State.MASKED)


@dataclass
class Frame:
    cells: Cells
    numbers: np.ndarray
    """On a log scale, their logarithms."""
    marks: np.ndarray | None
    """The cells' states, with NaN and the infinities as masked. None if all are values."""
    states: set[State]
    spread: Spread
    look: Look
    time_dtype: np.dtype | None
    has_nonpositive: bool = False
    derived: str = ""
    """What the numbers are, if they are not the array's own."""
    _coloured: tuple[Levels, np.ndarray] | None = None

    @classmethod
    def load(cls, slicing: Slicing, box: Box, cache: ChunkCache, levels: Levels | None, progress: Progress) -> "Frame":
        cells = Cells.load(slicing, box, cache, progress)
        return cls.of(cells, slicing.components[slicing.component].of(cells.values), levels)

    @classmethod
    def of(cls, cells: Cells, numbers: np.ndarray, levels: Levels | None = None, look: Look = _PLAIN) -> "Frame":
        time_dtype, marks = numbers.dtype if numbers.dtype.kind in "mM" else None, cells.states
        if numbers.dtype.kind in "fmM" and not (finite := np.isfinite(numbers)).all():
            invalid = np.logical_not(finite, out=finite).view(np.uint8)
            marks = invalid if marks is None else np.maximum(marks, invalid)
        numbers = numbers.view(np.int64) if time_dtype else numbers.view(np.uint8) if numbers.dtype == bool else numbers
        valid = numbers if marks is None else numbers[marks == 0]
        has_nonpositive = False
        if look.is_log:
            positive = valid[valid > 0]
            has_nonpositive = positive.size < valid.size
            with np.errstate(all="ignore"):
                valid, numbers = (np.log10(n, dtype=np.result_type(n, np.float32)) for n in (positive, numbers))
            numbers[np.isnan(numbers)] = -np.inf
        states = {state for state in list(State)[1:] if marks is not None and (marks == state.value).any()}
        frame = cls(cells, numbers, marks, states, Spread.of(valid, look.cut), look, time_dtype, has_nonpositive)
        if cells.slicing.mode == Mode.IMAGE:
            frame.colour_indices(levels or frame.auto_levels)
        return frame

    @property
    def extent(self) -> Levels | None:
        return self.spread.extent

    @property
    def auto_levels(self) -> Levels:
        return self.spread.levels

    def colour_indices(self, levels: Levels) -> np.ndarray:
        if self._coloured is None or (self._coloured[0] != levels and not self.look.labels):
            indices = self.look.labels.indices(self.numbers) if self.look.labels else self._scaled(*levels)
            for state in self.states:
                np.putmask(indices, self.marks == state.value, state_index(state))
            self._coloured = levels, indices
        return self._coloured[1]

    def _scaled(self, low: float, high: float) -> np.ndarray:
        narrow = self.numbers.itemsize <= 2 or (self.numbers.dtype == np.float32 and 1e-30 < high - low < 1e30)
        with np.errstate(all="ignore"):
            scaled = np.subtract(self.numbers, low, dtype=np.float32 if narrow else np.float64, order="C")
            scaled *= COLOURS / (high - low or 1)
            return np.clip(scaled, 0, COLOURS - 1, out=scaled).astype(np.uint8)

    def cells_along(self, axis: int, indices: np.ndarray) -> np.ndarray:
        """The row or column that lies over each of the node's own indices, which may be fractions. -1 if none does."""
        slicing, span = self.cells.slicing, self.cells.box[axis]
        factor, offset = self._placing(axis)
        own = np.floor((indices + 0.5 - offset) / factor).clip(0, slicing.shape[axis] - 1)
        inside = (own > span.start - span.step) & (own < span.stop)
        return np.where(inside, ((own - span.start) // span.step).clip(0), -1).astype(np.intp)

    def edges(self, axis: int, first: float, last: float, most: int) -> list[np.ndarray]:
        """Where chunks begin between two of the node's own indices, unless there are too many; then shards."""
        array, (factor, offset) = self.cells.slicing.array, self._placing(axis)
        ends = [min(max(int((at + 0.5 - offset) / factor), 0), array.shape[axis] - 1) for at in (first, last)]
        found = []
        for sides in filter(None, (array.chunks, array.spec.shards)):
            grid = ChunkGrid(array.shape[axis : axis + 1], sides[axis : axis + 1])
            inside = range(grid.position(0, ends[0]) + 1, grid.position(0, ends[1]) + 1)
            starts = [grid.start(0, position) for position in (inside if len(inside) <= most else ())]
            found.append(np.array(starts, float) * factor + offset - 0.5)
        return found

    def _placing(self, axis: int) -> tuple[float, float]:
        tier = self.cells.slicing.tier
        return (tier.factors[axis], tier.offsets[axis]) if tier else (1, 0)

    def line(self) -> np.ndarray:
        """The first row, with NaN where there is no number."""
        with np.errstate(all="ignore"):
            numbers = self.numbers[0].astype(np.float64)
        drawn = np.isfinite(numbers) if self.marks is None else np.isfinite(numbers) & (self.marks[0] == 0)
        return np.where(drawn, numbers.clip(-LARGEST_DRAWN, LARGEST_DRAWN), np.nan)

    def number_text(self, number: float) -> str | None:
        """A tick's label, where numbers stand for times or are logarithms."""
        slicing = self.cells.slicing
        if self.look.is_log:
            return f"{10 ** min(number, 308):.6g}"
        if self.time_dtype and abs(number) < 2**63:
            return value_text(np.array(round(number), np.int64).view(self.time_dtype))
        clock = slicing.array.meaning.clock if slicing.decoded and not self.derived else None
        return clock and clock.text(number)

    @property
    def quantity(self) -> str:
        """What the numbers are, for an axis."""
        slicing = self.cells.slicing
        name = f"{slicing.array.name} {slicing.components[slicing.component].name}".strip() or "value"
        return self.derived or (f"{name} ({self.units})" if self.units else name)

    @property
    def units(self) -> str:
        slicing, meaning = self.cells.slicing, self.cells.slicing.array.meaning
        if not slicing.decoded and meaning.changes_values:
            return "stored"
        return "" if meaning.clock else meaning.units

    @cached_property
    def stored_outlier(self) -> str | None:
        """The stored form of a value that looks like a fill value and is not marked as one."""
        slicing, outlier = self.cells.slicing, self.spread.outlier
        is_plain = slicing.array.dtype.kind in "iuf" and not (self.look.is_log or self.look.labels or slicing.tier)
        if outlier is None or not is_plain or self.derived:
            return None
        stored = self.cells.stored[self.numbers == outlier][:1]
        return None if slicing.array.meaning.is_marker(stored)[0] else value_text(stored[0])

    @property
    def remark(self) -> str:
        """What the picture alone would not explain."""
        cells, remarks = self.cells, []
        if State.FAILED in self.states:
            remarks.append(
                next(why for part, why in cells.damaged if cells.state(part[0].start, part[1].start) == State.FAILED)
            )
        elif cells.damaged:
            remarks.append(f"{counted(len(cells.damaged), 'chunk')} cannot be read; {cells.damaged[0][1]}.")
        if State.LOADING in self.states:
            return " ".join(remarks)
        if self.has_nonpositive:
            fate = "take the lowest colour" if cells.slicing.mode == Mode.IMAGE else "are left out"
            remarks.append(f"Values of 0 or less {fate}.")
        elif self.extent is None and not cells.damaged:
            absent = "No chunk is found here, so readers get the fill value."
            remarks.append("Every value here is masked or NaN." if State.MASKED in self.states else absent)
        elif self.extent and self.extent[0] == self.extent[1] and self.numbers.size > 1:
            remarks.append(f"Every value here is {self.number_text(self.extent[0]) or format(self.extent[0], '.7g')}.")
        return " ".join(remarks)


def error_frame(view: NodeView, element: Index, recipe: ValueRecipe, cache: ChunkCache, progress: Progress) -> Frame:
    """How far a recipe would move each value of the slice through an element."""
    slicing = Slicing.first_for(view)
    slicing = slicing if slicing.mode == Mode.IMAGE else slicing.in_mode(Mode.LINE)
    cells = Cells.load(slicing, slicing.box(element), cache, progress)
    return replace(Frame.of(cells, recipe.outcome(cells.stored).errors.astype(np.float64)), derived="error")
