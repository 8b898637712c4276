"""Comparing two arrays' values, block by block. Only blocks in which a side has a chunk are read."""

import math
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..engine.grid import Box, ChunkGrid, Index, box_shape, box_slices, largest, slab_shape
from ..engine.pool import WORKERS, for_each
from ..engine.reader import Reading
from ..engine.source import ChunkSource
from ..errors import DamagedChunk, DecodeFailure, shown_path
from ..progress import Progress
from ..transfer.blocks import plan_blocks
from .pairing import Pairing, Side

# A comparison makes several arrays of floats; this many elements at a time keeps them in the processor's cache.
_SLAB_ELEMENTS = 2**16
_SPARSE_SHARE = 0.25


class Sample(NamedTuple):
    """An element that differs. Its index is A's."""

    at: Index
    a: str
    b: str
    change: float | int | None
    """B − A, if a number can say it."""


@dataclass
class ValueComparison:
    """Counts are of elements."""

    shape: tuple[int, ...]
    """Of what both arrays have."""
    is_whole: bool
    different: int = 0
    one_sided: int = 0
    """Of the different ones, those that are masked or NaN on one side only."""
    tolerated: int = 0
    first: Sample | None = None
    largest: Sample | None = None
    """It may lie within the tolerance."""
    missing_in_a: int = 0
    missing_in_b: int = 0
    missing_in_both: int = 0
    """Those of missing chunks are compared as the fill value that they read as."""
    unreadable: int = 0
    damaged: dict[tuple[str, str], str] = field(default_factory=dict)
    """The cause, by side ("A" or "B") and chunk key."""
    first_damaged: Index | None = None
    undecoded: int = 0
    """Taken as equal because their chunks have the same bytes."""

    @property
    def total(self) -> int:
        return math.prod(self.shape)


def compare_values(pairing: Pairing, quick: bool, memory: int, progress: Progress) -> ValueComparison:
    """With `quick`, chunks that have the same bytes are not decoded, so damage that both share goes unseen."""
    return _Walk(pairing, quick, progress).run(memory)


class _Layout(NamedTuple):
    """A side's chunks, along the axes that are compared."""

    grid: ChunkGrid
    present: set[Index] | None
    """None if their index is damaged."""
    element_bytes: int

    @classmethod
    def of(cls, side: Side, progress: Progress) -> "_Layout":
        feed = side.array.feed(side.moves)
        grid = ChunkGrid(side.shape or (1,), feed.grid.chunks[: side.rank] or (1,))
        try:
            listed = feed.reader.source.survey(progress=progress).chunks
            present = {feed.mapping.moved(chunk)[: side.rank] or (0,) for chunk, _ in listed}
        except (DecodeFailure, OSError):
            present = None  # reading each chunk then tells of the damage
        size = max(feed.element_bytes, side.array.dtype.itemsize) * math.prod(side.array.shape[side.rank :])
        return cls(grid, present, max(1, size))

    @property
    def chunk_size(self) -> int:
        return math.prod(map(min, largest(self.grid.chunks), self.grid.shape))

    @property
    def is_sparse(self) -> bool:
        return self.present is not None and len(self.present) < _SPARSE_SHARE * self.grid.count


class _Walk:
    def __init__(self, pairing: Pairing, quick: bool, progress: Progress) -> None:
        self._pairing, self._quick, self._progress = pairing, quick, progress
        self._sides = pairing.a, pairing.b
        self._result = ValueComparison(pairing.shape, pairing.is_whole)
        self._first: Index | None = None
        self._largest: tuple[float, Index] | None = None
        self._lock = threading.Lock()

    def run(self, memory: int) -> ValueComparison:
        result, name = self._result, shown_path(self._pairing.a.array.path)
        if not result.total:
            return result
        self._progress.begin(f"Listing the chunks of {name}")
        layouts = [_Layout.of(side, self._progress) for side in self._sides]
        by_chunk = self._stores_alike()
        element_bytes = sum(layout.element_bytes + 2 for layout in layouts)
        grid = (
            layouts[0].grid if by_chunk else _block_grid(result.shape, layouts, element_bytes, memory // (2 * WORKERS))
        )
        wanted = _blocks_with_data(grid, layouts)
        count = grid.count if wanted is None else len(wanted)
        self._progress.begin(f"Comparing {name}", count)

        def work(block: Index) -> None:
            if by_chunk:
                self._compare_chunk(block, grid.box(block))
            else:
                box = grid.box(block)
                self._compare_readings(box, [side.read(box, self._progress) for side in self._sides])
            self._progress.advance()

        block_bytes = math.prod(map(min, largest(grid.chunks), grid.shape)) * element_bytes
        workers = min(max(side.array.stored.workers for side in self._sides), memory // (2 * block_bytes))
        if count < workers:
            workers = count if by_chunk else 1  # which leaves each read free to spread its chunks over the threads
        for_each(work, _in_order(grid) if wanted is None else sorted(wanted), workers)
        if wanted is not None:
            self._compare_gaps(grid, wanted)
        result.first = None if self._first is None else self._sample(self._first)
        result.largest = None if self._largest is None else self._sample(self._largest[1])
        return result

    def _stores_alike(self) -> bool:
        """Whether two chunks with the same bytes are sure to hold the same values."""
        a, b = (side.array for side in self._sides)
        for side in self._sides:
            source = side.array.stored.source
            is_plain = isinstance(source, ChunkSource) and source.stored_shape is None
            if not is_plain or side.array.record.reencoding or not 0 < side.rank == side.array.ndim:
                return False
        same_layout = (a.shape, a.chunks, a.spec.dtype) == (b.shape, b.chunks, b.spec.dtype)
        return same_layout and a.encoding.pipeline.stages == b.encoding.pipeline.stages and self._pairing.reads_alike

    def _compare_chunk(self, chunk: Index, box: Box) -> None:
        readers = [side.array.stored for side in self._sides]
        within = box_slices(box, box)
        try:
            a = readers[0].fetch(chunk)
            b = a if readers[0].source is readers[1].source else readers[1].fetch(chunk)
            if a and b and a.skipped == b.skipped and bytes(a.data) == bytes(b.data):
                if self._quick:
                    self._count(undecoded=math.prod(box_shape(box)))
                else:
                    readers[0].decode(chunk, a, within)
                return
            readings = [
                Reading(np.asarray(side.array.stored.decode(chunk, stored, within), side.array.dtype))
                if stored
                else side.read(box)
                for side, stored in zip(self._sides, (a, b), strict=True)
            ]
        except DamagedChunk:
            readings = [side.read(box) for side in self._sides]  # which says on which side, or on both
        self._compare_readings(box, readings)

    def _compare_readings(self, box: Box, readings: list[Reading]) -> None:
        shape = box_shape(box)
        a, b = (side.block(reading, box) for side, reading in zip(self._sides, readings, strict=True))
        unreadable = self._note_damage(box, readings)
        if any(reading.missing for reading in readings):
            in_a, in_b = (_covered(shape, r.missing, side) for side, r in zip(self._sides, readings, strict=True))
            both = np.count_nonzero(in_a & in_b)
            only_a, only_b = np.count_nonzero(in_a) - both, np.count_nonzero(in_b) - both
            self._count(missing_in_a=only_a, missing_in_b=only_b, missing_in_both=both)
        slabs = ChunkGrid(shape, slab_shape(shape, 1, _SLAB_ELEMENTS))
        for slab in slabs:
            self._progress.check()
            part = box_slices(slabs.box(slab))
            origin = tuple(span.start + cut.start for span, cut in zip(box, part, strict=True))
            self._tally(a[part], b[part], origin, None if unreadable is None else ~unreadable[part])

    def _note_damage(self, box: Box, readings: list[Reading]) -> np.ndarray | None:
        if not any(reading.damaged for reading in readings):
            return None
        result, unreadable = self._result, np.zeros(box_shape(box), bool)
        for name, side, reading in zip("AB", self._sides, readings, strict=True):
            unreadable |= _covered(unreadable.shape, [part for part, _ in reading.damaged], side)
            with self._lock:
                result.damaged |= {(name, error.key): error.cause for _, error in reading.damaged}
        first = _index_of(unreadable, tuple(span.start for span in box))
        with self._lock:
            result.first_damaged = min(first, result.first_damaged or first)
        self._count(unreadable=np.count_nonzero(unreadable))
        return unreadable

    def _tally(self, a: np.ndarray, b: np.ndarray, origin: Index, readable: np.ndarray | None, times: int = 1) -> None:
        (unequal, beyond, change), one_sided = self._pairing.compare(a, b)
        if change is None:
            return
        if readable is not None:
            unequal, beyond, change = unequal & readable, beyond & readable, np.where(readable, change, 0)
        different = int(np.count_nonzero(beyond))
        self._count(
            different=different * times,
            tolerated=(int(np.count_nonzero(unequal)) - different) * times,
            one_sided=0 if one_sided is None else int(np.count_nonzero(one_sided & beyond)) * times,
        )
        sizes = np.fmax(np.abs(change), 0)
        # Negated, so that the least is the largest and, of equals, the first.
        peak = -float(sizes.max()), _index_of(sizes, origin)
        with self._lock:
            if different:
                first = _index_of(beyond, origin)
                self._first = min(first, self._first or first)
            if peak[0]:
                self._largest = min(peak, self._largest or peak)

    def _compare_gaps(self, grid: ChunkGrid, read: set[Index]) -> None:
        """Where neither side has a chunk, one pair of fill values stands for every element."""
        count = self._result.total - sum(math.prod(box_shape(grid.box(block))) for block in read)
        if count:
            origin = grid.origin(next(block for block in _in_order(grid) if block not in read))
            a, b = (self._pairing.gap(side)[(None,) * (len(origin) - 1)] for side in self._sides)
            self._count(missing_in_both=count)
            self._tally(a, b, origin, None, count)

    def _count(self, **amounts: Any) -> None:
        with self._lock:
            for name, amount in amounts.items():
                setattr(self._result, name, getattr(self._result, name) + int(amount))

    def _sample(self, index: Index) -> Sample:
        box = tuple(range(at, at + 1) for at in index)
        readings = [side.read(box) for side in self._sides]
        blocks = [side.block(reading, box) for side, reading in zip(self._sides, readings, strict=True)]
        values = [side.value(block) for side, block in zip(self._sides, blocks, strict=True)]
        a, b = (
            side.text(value) + " (missing chunk)" * bool(reading.missing)
            for side, value, reading in zip(self._sides, values, readings, strict=True)
        )
        changes = self._pairing.compare(*blocks).outcome.change
        change = None if changes is None or np.isnan(changes).all() else changes.item()
        are_counts = all(isinstance(value, np.integer) and value.dtype.kind != "m" for value in values)
        if change and are_counts and self._sides[0].clock == self._sides[1].clock:
            change = int(values[1]) - int(values[0])
        return Sample(index[: self._sides[0].rank], a, b, change)


def _block_grid(shape: tuple[int, ...], layouts: list[_Layout], element_bytes: int, limit: int) -> ChunkGrid:
    """Blocks of whole chunks of the coarser side, which cut few of the other's."""
    fine, coarse = sorted(layouts, key=lambda layout: layout.chunk_size)
    if fine.is_sparse and coarse.is_sparse:  # larger blocks would be mostly looking for chunks that are not there
        limit = min(limit, 8 * coarse.chunk_size * element_bytes)
    return ChunkGrid(shape, plan_blocks(ChunkGrid(shape, fine.grid.chunks), coarse.grid.chunks, element_bytes, limit))


def _blocks_with_data(grid: ChunkGrid, layouts: list[_Layout]) -> set[Index] | None:
    """None for all of them."""
    blocks: set[Index] = set()
    for chunks, present, _ in layouts:
        if present is None or len(present) == chunks.count:
            return None
        for chunk in present:
            spans = zip(chunks.box(chunk), grid.shape, strict=True)
            blocks.update(grid.touching(tuple(range(span.start, min(span.stop, size)) for span, size in spans)))
    return blocks


def _in_order(grid: ChunkGrid) -> Iterator[Index]:
    """As iterating the grid, but without first listing the positions along each axis, which may be billions."""
    steps = [math.prod(grid.counts[axis + 1 :]) for axis in range(len(grid.counts))]
    for number in range(grid.count):
        yield tuple(number // step % count for step, count in zip(steps, grid.counts, strict=True))


def _covered(shape: tuple[int, ...], parts: Iterable[tuple[slice, ...]], side: Side) -> np.ndarray:
    covered = np.zeros(shape, bool)
    for part in parts:
        covered[part[: side.rank]] = True
    return covered


def _index_of(values: np.ndarray, origin: Index) -> Index:
    """Of the first of the largest."""
    found = np.unravel_index(values.argmax(), values.shape)
    return tuple(start + int(at) for start, at in zip(origin, found, strict=True))
