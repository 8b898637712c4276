"""Cells as numbers to draw: an image or a line, with its histogram."""

from dataclasses import dataclass, replace

import numpy as np

from ..io.conventions.display import value_text
from ..io.engine.cache import ChunkCache
from ..io.engine.grid import Box, ChunkGrid, Index
from ..io.progress import Progress
from ..io.text import counted, shape_text
from ..io.values.recipe import ValueRecipe
from .cells import Cells, State
from .node_view import NodeView
from .slicing import Mode, Slicing

COLOURS = 255
"""Index 255, past the last colour, is for cells with no value."""
_HISTOGRAM_SAMPLE = 2**16
_BINS = 96
# Differences between numbers this large still fit a float64, and Qt can still place them.
_LARGEST_DRAWN = 1e150

Levels = tuple[float, float]


@dataclass
class Frame:
    cells: Cells
    numbers: np.ndarray
    blank: np.ndarray | None
    """Cells with no number to draw."""
    has_masked: bool
    extent: Levels | None
    """The smallest and largest number. None if there are none."""
    auto_levels: Levels
    histogram: tuple[np.ndarray, np.ndarray]
    time_dtype: np.dtype | None
    is_error: bool = False
    _coloured: tuple[Levels, np.ndarray] | None = None

    @classmethod
    def load(cls, slicing: Slicing, box: Box, cache: ChunkCache, levels: Levels | None, progress: Progress) -> "Frame":
        cells = Cells.load(slicing, box, cache, progress)
        return cls.of(cells, slicing.components[slicing.component].of(cells.values), levels)

    @classmethod
    def of(cls, cells: Cells, numbers: np.ndarray, levels: Levels | None = None) -> "Frame":
        time_dtype = numbers.dtype if numbers.dtype.kind in "mM" else None
        invalid = np.isnat(numbers) if time_dtype else ~np.isfinite(numbers) if numbers.dtype.kind == "f" else None
        numbers = numbers.view(np.int64) if time_dtype else numbers.view(np.uint8) if numbers.dtype == bool else numbers

        blank = invalid if invalid is not None and invalid.any() else None
        has_masked = blank is not None
        if cells.states is not None:
            masked = cells.states == State.MASKED
            has_masked = bool((masked if blank is None else masked | (blank & (cells.states == State.VALUE))).any())
            blank = cells.states > 0 if blank is None else blank | (cells.states > 0)
        valid = numbers if blank is None else numbers[~blank]
        frame = cls(cells, numbers, blank, has_masked, *_statistics(valid), time_dtype)
        frame.colour_indices(levels or frame.auto_levels)
        return frame

    def colour_indices(self, levels: Levels) -> np.ndarray:
        if self._coloured is None or self._coloured[0] != levels:
            low, high = levels
            narrow = self.numbers.itemsize <= 2 or (self.numbers.dtype == np.float32 and 1e-30 < high - low < 1e30)
            with np.errstate(all="ignore"):
                scaled = np.subtract(self.numbers, low, dtype=np.float32 if narrow else np.float64, order="C")
                scaled *= COLOURS / (high - low or 1)
                indices = np.clip(scaled, 0, COLOURS - 1, out=scaled).astype(np.uint8)
            if self.blank is not None:
                indices[self.blank] = COLOURS
            self._coloured = levels, indices
        return self._coloured[1]

    def line(self) -> np.ndarray:
        """The first row, with NaN where there is no number."""
        with np.errstate(all="ignore"):
            numbers = np.clip(self.numbers[0].astype(np.float64), -_LARGEST_DRAWN, _LARGEST_DRAWN)
        return numbers if self.blank is None else np.where(self.blank[0], np.nan, numbers)

    def number_text(self, number: float) -> str | None:
        """A tick's label, where numbers stand for times."""
        slicing = self.cells.slicing
        if self.time_dtype and abs(number) < 2**63:
            return value_text(np.array(round(number), np.int64).view(self.time_dtype))
        clock = slicing.array.meaning.clock if slicing.decoded and not self.is_error else None
        return clock and clock.text(number)

    def edges(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The rows and columns at which chunks begin; then the same for shards, if there are any."""
        slicing, box = self.cells.slicing, self.cells.box
        grids = [ChunkGrid(slicing.array.shape, s) for s in (slicing.array.chunks, slicing.array.spec.shards) if s]

        def starts(grid: ChunkGrid, axis: int) -> np.ndarray:
            span = box[axis]
            inside = range(grid.position(axis, span[0]) + 1, grid.position(axis, span[-1]) + 1)
            return np.array([grid.start(axis, position) - span.start for position in inside])

        return [(starts(grid, slicing.shown[0]), starts(grid, slicing.shown[1])) for grid in grids]

    @property
    def states(self) -> set[State]:
        found = {State.MASKED: self.has_masked, State.MISSING: self.cells.missing, State.DAMAGED: self.cells.damaged}
        return {state for state, present in found.items() if present}

    @property
    def quantity(self) -> str:
        """What the numbers are, for an axis."""
        slicing, meaning = self.cells.slicing, self.cells.slicing.array.meaning
        name = f"{slicing.array.name} {slicing.components[slicing.component].name}".strip() or "value"
        if self.is_error:
            return "error"
        if not slicing.decoded and meaning.changes_values:
            return f"{name} (stored)"
        return f"{name} ({meaning.units})" if meaning.units and not meaning.clock else name

    @property
    def remark(self) -> str:
        """What the picture alone would not explain."""
        cells, remarks = self.cells, []
        if cells.damaged:
            remarks.append(f"{counted(len(cells.damaged), 'chunk')} cannot be read; {cells.damaged[0][1]}.")
        elif self.extent is None:
            nothing = "Every value here is masked or NaN." if self.has_masked else "Nothing was ever written here."
            remarks.append(nothing)
        if self.extent and self.extent[0] == self.extent[1] and self.numbers.size > 1:
            remarks.append(f"Every value here is {self.number_text(self.extent[0]) or format(self.extent[0], '.7g')}.")
        return " ".join([*remarks, page_remark(cells.slicing, cells.box)]).strip()


def error_frame(view: NodeView, element: Index, recipe: ValueRecipe, cache: ChunkCache, progress: Progress) -> Frame:
    """How far a recipe would move each value of the slice through an element."""
    slicing = Slicing.first_for(view)
    slicing = slicing if slicing.mode == Mode.IMAGE else slicing.in_mode(Mode.LINE)
    cells = Cells.load(slicing, slicing.box(element), cache, progress)
    return replace(Frame.of(cells, recipe.outcome(cells.stored).errors.astype(np.float64)), is_error=True)


def page_remark(slicing: Slicing, box: Box) -> str:
    shown, whole = [len(box[axis]) for axis in slicing.shown], [slicing.shape[axis] for axis in slicing.shown]
    return (
        "" if shown == whole else f"Showing {shape_text(shown)} of {shape_text(whole)}; the sliders move to the rest."
    )


def _statistics(valid: np.ndarray) -> tuple[Levels | None, Levels, tuple[np.ndarray, np.ndarray]]:
    if not valid.size:
        return None, (0.0, 1.0), (np.array([0.0, 1.0]), np.zeros(1))
    low, high = np.clip([float(valid.min()), float(valid.max())], -_LARGEST_DRAWN, _LARGEST_DRAWN).tolist()
    # An odd stride, so that the sample does not fall on a few columns only.
    sample = np.sort(np.clip(valid.reshape(-1)[:: valid.size // _HISTOGRAM_SAMPLE | 1].astype(np.float64), low, high))
    cut = len(sample) // 500
    levels = (float(sample[cut]), float(sample[-1 - cut]))
    levels = levels if levels[0] < levels[1] else (low, high)
    if levels[0] == levels[1]:
        levels = (low - max(0.5, abs(low) / 2), high + max(0.5, abs(low) / 2))
    if valid.dtype.kind in "iu" and high - low < 2**40:
        width = (high - low) // _BINS + 1
        edges = low - 0.5 + width * np.arange((high - low) // width + 2)
    else:
        edges = np.linspace(*((low, high) if low < high else levels), _BINS + 1)
    counts = np.diff(np.append(np.searchsorted(sample, edges[:-1]), len(sample)))
    return (low, high), levels, (edges, np.log1p(counts))
