"""Exact statistics of any part of an array, in bounded memory."""

import math
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..conventions.display import value_text
from ..engine.grid import Box, ChunkGrid, Index, box_shape
from ..engine.pool import for_each
from ..errors import ChunkscopeError, Refusal, shown_path
from ..nodes import Array
from ..progress import Progress
from ..transfer.blocks import plan_blocks

_BLOCK_BYTES = 2**22
# Small enough that the temporaries of the arithmetic stay in the processor's cache.
_RUN = 2**16
# Past this many chunks, listing those that exist is cheaper than asking for each.
_MOST_PROBED = 2**14

Extreme = tuple[Any, Index]


@dataclass
class Statistics:
    total: int
    count: int = 0
    """The finite values that are not masked, which the rest describes."""
    missing: int = 0
    """In chunks that were never written. They also count as what they read as."""
    damaged: int = 0
    smallest: Extreme | None = None
    largest: Extreme | None = None
    mean: float = 0.0
    _squares: float = 0.0
    _lock: threading.Lock = field(default_factory=threading.Lock, repr=False, compare=False)

    @property
    def masked(self) -> int:
        """With NaN and the infinities."""
        return self.total - self.count - self.damaged

    @property
    def deviation(self) -> float:
        return math.sqrt(self._squares / self.count) if self.count else math.nan

    def add(self, count: int, mean: float, squares: float, smallest: Extreme, largest: Extreme) -> None:
        """Chan's update, which stays accurate where the mean is large against the spread."""
        with self._lock:
            shift, share = mean - self.mean, count / (self.count + count)
            self._squares += squares + (self.count and shift * shift * self.count * share)
            self.mean += shift * share
            self.count += count
            self.smallest = min(self.smallest or smallest, smallest)
            known = self.largest or largest
            self.largest = min(known, largest) if known[0] == largest[0] else max(known, largest)


def statistics(
    array: Array,
    box: Box,
    decoded: bool = True,
    part: Callable[[np.ndarray], np.ndarray] = np.asarray,
    progress: Progress | None = None,
) -> Statistics:
    """`part` takes one real number from each element, where the type is complex or compound."""
    progress, feed, found = progress or Progress(), array.feed(), Statistics(math.prod(box_shape(box)))
    kind = part(np.zeros(0, array.meaning.dtype if decoded else array.dtype)).dtype.kind
    if kind not in "biufmM":
        raise Refusal(f"{shown_path(array.path)} holds no plain numbers to summarise. Choose a numeric array.")

    def numbers_in(stored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = array.meaning.decode(stored) if decoded else np.ma.MaskedArray(stored)
        numbers = part(values.data).reshape(-1)
        known = np.isfinite(numbers)
        is_masked = not values.dtype.names and np.ma.is_masked(values)
        return numbers, known & ~values.mask.reshape(-1) if is_masked else known

    def visit(block: Box) -> None:
        reading = array.read(block, tolerant=True, progress=progress)
        numbers, known = numbers_in(reading.values)
        for hole, _ in reading.damaged:
            known.reshape(reading.values.shape)[hole] = False
        with found._lock:
            found.missing += _cells(reading.missing, reading.values.shape)
            found.damaged += _cells([hole for hole, _ in reading.damaged], reading.values.shape)
        for start in range(0, len(numbers), _RUN):
            _add_run(found, numbers[start : start + _RUN], known[start : start + _RUN], block, start)
        progress.advance(len(numbers))

    blocks, unwritten = _blocks(array, box)
    to_read = found.total if unwritten is None else sum(math.prod(box_shape(block)) for block in blocks)
    progress.begin(f"Summarising {shown_path(array.path)}", to_read)
    for_each(visit, blocks, max(2, array.stored.workers))
    if unwritten is not None:
        found.missing += found.total - to_read
        numbers, known = numbers_in(feed.gap_value())
        if known[0]:
            gap = numbers[0], unwritten
            found.add(found.total - to_read, float(_as_floats(numbers)[0]), 0.0, gap, gap)
    return found


def _blocks(array: Array, box: Box) -> tuple[Iterable[Box], Index | None]:
    """What to read and, if chunks that were never written are left out, an element of one."""
    feed = array.feed()
    grid = feed.grid
    touched = math.prod(grid.position(a, s[-1]) - grid.position(a, s[0]) + 1 if s else 0 for a, s in enumerate(box))
    if touched > _MOST_PROBED:
        try:
            written = {chunk: part for chunk in feed.present if all(part := _overlap(grid.box(chunk), box))}
        except (ChunkscopeError, OSError):  # a server that cannot list
            written = None
        if written is not None and len(written) < touched / 2:
            first = grid.chunk_of(tuple(span[0] for span in box))
            gap = next(chunk for chunk in _chunks_from(grid, first, box) if chunk not in written)
            return list(written.values()), tuple(span[0] for span in _overlap(grid.box(gap), box))
    blocks = ChunkGrid(grid.shape, plan_blocks(grid, grid.chunks, feed.element_bytes, _BLOCK_BYTES))
    return (_overlap(blocks.box(block), box) for block in blocks.touching(box)), None


def _chunks_from(grid: ChunkGrid, first: Index, box: Box) -> Iterable[Index]:
    """The chunks of a box one by one, however long its sides."""
    counts = [grid.position(axis, span[-1]) - first[axis] + 1 for axis, span in enumerate(box)]
    for number in range(math.prod(counts)):
        yield tuple(at + number // math.prod(counts[a + 1 :]) % counts[a] for a, at in enumerate(first))


def _overlap(a: Box, b: Box) -> Box:
    return tuple(range(max(one.start, other.start), min(one.stop, other.stop)) for one, other in zip(a, b, strict=True))


def _cells(parts: list[tuple[slice, ...]], shape: tuple[int, ...]) -> int:
    if not parts:
        return 0
    marked = np.zeros(shape, bool)  # parts overlap where a variable is short along two dimensions
    for part in parts:
        marked[part] = True
    return int(np.count_nonzero(marked))


def _as_floats(numbers: np.ndarray) -> np.ndarray:
    return (numbers.view(np.int64) if numbers.dtype.kind in "mM" else numbers).astype(np.float64)


def _add_run(found: Statistics, numbers: np.ndarray, known: np.ndarray, block: Box, start: int) -> None:
    places = None if known.all() else np.flatnonzero(known)
    numbers = numbers if places is None else numbers[places]
    if not len(numbers):
        return

    def extreme(at: np.intp) -> Extreme:
        inside = np.unravel_index(start + (at if places is None else places[at]), box_shape(block))
        return numbers[at], tuple(span[int(step)] for span, step in zip(block, inside, strict=True))

    with np.errstate(over="ignore", invalid="ignore"):
        floats = _as_floats(numbers)
        floats -= (mean := float(floats.mean()))
        squares = float(np.square(floats, out=floats).sum())
    found.add(len(numbers), mean, squares, extreme(numbers.argmin()), extreme(numbers.argmax()))


def statistics_rows(found: Statistics, array: Array, decoded: bool) -> list[tuple[str, str]]:
    meaning = array.meaning if decoded else None
    is_time = bool(meaning and meaning.clock) or array.dtype.kind in "mM"
    has_units = array.meaning.units not in ("", "1") and not is_time and (decoded or not array.meaning.is_packed)
    units = f" {array.meaning.units}" * has_units

    def share(count: int) -> str:
        return f"{count:,}" + (f" ({100 * count / found.total:.3g}%)" if count else "")

    rows = [("Elements", f"{found.total:,}"), ("Values", share(found.count))]
    rows += [("Masked or not finite", share(found.masked))]
    rows += [("In missing chunks", f"{share(found.missing)}, counted as the fill value")] if found.missing else []
    rows += [("Damaged", f"{share(found.damaged)}, left out")] if found.damaged else []
    for name, extreme in (("Smallest", found.smallest), ("Largest", found.largest)):
        rows += [(name, f"{value_text(extreme[0], meaning)}{units} at {list(extreme[1])}")] if extreme else []
    if found.count and not is_time:
        rows += [("Mean", f"{found.mean:.10g}{units}"), ("Standard deviation", f"{found.deviation:.7g}{units}")]
    return rows
