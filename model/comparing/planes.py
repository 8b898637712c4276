"""One slice through two arrays and through their difference."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QObject

from ...io import Refusal
from ...io.comparing import Comparison, NodeComparison
from ...io.comparing.pairing import Pairing
from ...io.comparing.report import change_text
from ...io.engine.cache import ChunkCache
from ...io.engine.grid import Box, Index
from ...io.progress import Progress
from ...io.text import counted
from ..cells import Cells, State
from ..document import Document, Opened
from ..frame import Frame, Levels
from ..jobs import Jobs
from ..node_view import NodeView
from ..slicing import Mode, Slicing, components, first_element

_LARGEST_LEVEL = 1e150
_PAGE_SIDE = 1024


@dataclass
class Planes:
    pair: "SlicedPair"
    element: Index
    a: Frame
    b: Frame
    difference: Frame
    levels: Levels
    """For A and B alike, so that one colour is one value."""
    reach: float
    """The difference's colours run from minus this to plus this."""
    change: np.ndarray
    remark: str

    @property
    def cell(self) -> tuple[int, int]:
        return self.a.cells.slicing.cell_of(self.element)

    def element_at(self, row: int, column: int) -> Index:
        return self.a.cells.slicing.element_at(self.element, row, column)

    def readout(self, row: int, column: int) -> str:
        """Of a cell given by the array's own indices. Empty if it is not on show."""
        top, left = self.a.cells.slicing.corner(self.a.cells.box)
        cell = row - top, column - left
        if not all(0 <= at < size for at, size in zip(cell, self.change.shape, strict=True)):
            return ""
        a, b = (frame.cells.description(*cell) for frame in (self.a, self.b))
        change = "" if np.isnan(self.change[cell]) else f"  ·  B − A = {change_text(float(self.change[cell]))}"
        return f"At {list(self.element_at(row, column))}:  A = {a}  ·  B = {b}{change}"


@dataclass
class SlicedPair:
    pairing: Pairing
    slicings: tuple[Slicing, Slicing]
    start: Index
    """Where they differ most."""

    @classmethod
    def load(cls, node: NodeComparison, documents: tuple[Document, Document]) -> "SlicedPair":
        """Raises a Refusal that says why there is no picture."""
        pairing, values = node.pairing, node.values
        if pairing is None or values is None:
            raise Refusal("Only two arrays whose values were compared have a picture.")
        sides = pairing.a, pairing.b
        if not all(components(side.meaning.dtype) and side.rank for side in sides) or not values.total:
            raise Refusal("Text, scalars and empty arrays have no picture.")
        a, b = (NodeView.load(d, side.array.store, side.array.path) for d, side in zip(documents, sides, strict=True))
        first = Slicing.first_for(a, pairing.a.decoded)
        first = first if first.mode == Mode.IMAGE else first.in_mode(Mode.LINE)
        axes = pairing.b.moves.moved(tuple(range(len(pairing.shape))))
        x, y = (None if axis is None else axes[axis] for axis in (first.x, first.y))
        slicings = Slicing(a, first.mode, first.x, first.y, first.decoded), Slicing(b, first.mode, x, y, first.decoded)
        sample = values.largest or values.first
        start = sample.at if sample else values.first_damaged or first_element(a)
        return cls(pairing, slicings, tuple(min(at, size - 1) for at, size in zip(start, pairing.shape, strict=True)))

    @property
    def stepped_axes(self) -> list[int]:
        """Those that one picture does not show from end to end."""
        spans = zip(self.box(self.start), self.pairing.shape, strict=True)
        return [axis for axis, (span, size) in enumerate(spans) if len(span) < size]

    def box(self, element: Index) -> Box:
        """A plane that is too large to show whole is shown in pages small enough for one value to be seen."""
        slicing = self.slicings[0]
        box = slicing.box(element)
        if slicing.mode == Mode.IMAGE and any(len(box[axis]) < slicing.shape[axis] for axis in slicing.shown):
            starts = (max(span.start, at - at % _PAGE_SIDE) for span, at in zip(box, element, strict=True))
            box = tuple(range(start, span.stop)[:_PAGE_SIDE] for start, span in zip(starts, box, strict=True))
        return tuple(
            range(span.start, min(span.stop, size)) for span, size in zip(box, self.pairing.shape, strict=True)
        )

    def planes(self, element: Index, cache: ChunkCache, progress: Progress | None = None) -> Planes:
        box = self.box(element)
        a = Cells.load(self.slicings[0], box, cache, progress)
        b = Cells.load(self.slicings[1], self.pairing.b.moves.source_box(box), cache, progress)
        (_, beyond, change), one_sided = self.pairing.compare(a.stored, b.stored)
        states_a, states_b = (np.zeros(beyond.shape, np.uint8) if c.states is None else c.states for c in (a, b))
        damaged = (states_a == State.DAMAGED) | (states_b == State.DAMAGED)
        change = np.where(damaged, np.nan, 0.0 if change is None else change)
        frame_a, frame_b = map(Frame.of, (a, b), _numbers(a, b))

        peak = float(np.abs(change[np.isfinite(change)]).max(initial=0))
        reach = min(peak, _LARGEST_LEVEL) or 1.0
        empty_a, empty_b = ((s > 0) | np.isnan(f.numbers) for s, f in ((states_a, frame_a), (states_b, frame_b)))
        # A difference that has no size must still show, so it takes the end of the scale.
        drawn = np.where(np.isnan(change), np.where(empty_b, -reach, reach), change.clip(-reach, reach))
        neither = np.where(empty_a & empty_b & ~beyond, np.maximum(np.minimum(states_a, states_b), State.MASKED), 0)
        states = np.where(damaged, State.DAMAGED, neither).astype(np.uint8)
        cells = replace(a, states=states if states.any() else None, damaged=a.damaged + b.damaged)

        count = int(np.count_nonzero(beyond & ~damaged))
        remark = f"{counted(count, 'value')} of {beyond.size:,} here {'differs' if count == 1 else 'differ'}"
        remark = (
            remark if count else "Equal here" + " within the tolerance" * bool(peak)
        ) + f", by up to {peak:.4g}" * bool(peak)
        if one_sided is not None and (one_sided & ~damaged).any():
            remark += ". The scale's low end also marks data only in A, and its high end data only in B"
        remark += ". Cross-hatched cells cannot be read" * bool(damaged.any())
        known = [frame.auto_levels for frame in (frame_a, frame_b) if frame.extent] or [frame_a.auto_levels]
        levels = min(low for low, _ in known), max(high for _, high in known)
        difference = replace(Frame.of(cells, drawn), derived="B − A")
        return Planes(self, element, frame_a, frame_b, difference, levels, reach, change, remark + ".")


def _numbers(a: Cells, b: Cells) -> tuple[np.ndarray, np.ndarray]:
    """Of a compound type, the first part that differs."""
    pairs = [
        (part_a.of(a.values), part_b.of(b.values))
        for part_a, part_b in zip(a.slicing.components, b.slicing.components, strict=False)
    ]
    return next((pair for pair in pairs if len(pairs) > 1 and not np.array_equal(*pair, equal_nan=True)), pairs[0])


def most_different(comparison: Comparison) -> list[NodeComparison]:
    """The compared arrays, those with the most differing values first."""

    def weight(node: NodeComparison) -> tuple[int, ...]:
        assert node.values
        return node.values.different, node.values.unreadable, node.values.tolerated, node.values.total

    return sorted((node for node in comparison.nodes if node.values), key=weight, reverse=True)


def telling_planes(comparison: Comparison) -> Planes:
    """Through the largest difference of the array that differs most, for stores that no window has open."""
    owner = QObject()
    a, b = (Document(Opened(node.store, False), Jobs(owner), owner) for node in (comparison.a, comparison.b))
    for node in most_different(comparison):
        with suppress(Refusal):
            pair = SlicedPair.load(node, (a, b))
            return pair.planes(pair.start, ChunkCache(0))
    raise Refusal("There is no picture to draw: no arrays of numbers were compared.")
