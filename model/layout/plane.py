"""What the chunk map shows: one plane of the census, and the scale that colours it."""

from collections.abc import Collection
from enum import StrEnum

import numpy as np

from ...io.engine.grid import Index
from ...io.layout.census import Census, Listing
from ...io.text import byte_size, counted
from .sheet import Sheet

_BINS = 24


class Colouring(StrEnum):
    SIZE = "stored size"
    RATIO = "compression ratio"
    STATE = "state"


class Scale:
    """The range and histogram of the whole array, so that colours mean the same in every plane."""

    def __init__(self, census: Census, colouring: Colouring) -> None:
        self.census, self.colouring = census, colouring
        listing = census.listing
        self.is_ratio = colouring == Colouring.RATIO
        self.measures = census.decoded_sizes / np.maximum(listing.sizes, 1) if self.is_ratio else listing.sizes
        sound = self.measures[~listing.damaged]
        self.low, self.high = (float(sound.min()), float(sound.max())) if len(sound) else (1.0, 1.0)
        self.is_logarithmic = self.low > 0 and self.high > 20 * self.low
        self.histogram = np.histogram(self.shades(sound), _BINS, (0, 1))[0]

    def shades(self, measures: np.ndarray) -> np.ndarray:
        """From 0 to 1."""
        if self.high == self.low:
            return np.full(len(measures), 0.5)
        spread = np.log if self.is_logarithmic else np.asarray
        low, high = spread(self.low), spread(self.high)
        return (spread(measures.clip(self.low, self.high)) - low) / (high - low)

    def text(self, measure: float) -> str:
        return f"{measure:,.1f}×" if self.is_ratio else byte_size(measure)


class Plane:
    def __init__(self, scale: Scale, sheet: Sheet, through: Index, marked: Collection[Index]) -> None:
        """The chunks level with `through`. `marked` are those that were found damaged by decoding them."""
        self.scale, self.sheet, census = scale, sheet, scale.census
        shown, counts = (sheet.y, sheet.x), sheet.grid.counts
        box = tuple(range(counts[a]) if a in shown else range(at, at + 1) for a, at in enumerate(through))
        kept = census.listing.inside(box)
        marks = Listing.of([c for c in marked if c in sheet.grid], [0 for c in marked if c in sheet.grid], len(box))
        listing = Listing.joined([census.listing.within(box), marks.within(box)], len(box))
        measures = np.concatenate([scale.measures[kept], np.zeros(len(listing) - kept.sum())])
        rows, columns = (np.zeros(len(listing), np.int64) if a is None else listing.chunks[:, a] for a in shown)
        # Keys count only the rows and columns in use, since the grid's own count can overflow.
        self._rows, self._columns = np.unique(rows), np.unique(columns)
        keys = self._rows.searchsorted(rows) * len(self._columns) + self._columns.searchsorted(columns)
        self._keys, first, merged = np.unique(keys, return_index=True, return_inverse=True)
        self.rows, self.columns = rows[first], columns[first]
        self.sizes, self.measures = listing.sizes[first], measures[first]
        self.damaged = np.bincount(merged, listing.damaged, len(first)) > 0
        self.shades = scale.shades(self.measures)
        self.count = int(np.prod([counts[axis] for axis in shown if axis is not None], dtype=object))

    def lookup(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """For each row and column, the chunk's number in this plane's lists, or -1 if it is not stored."""
        if not len(self._keys):
            return np.full((len(rows), len(columns)), -1)
        down, across = _numbers(self._rows, rows)[:, None], _numbers(self._columns, columns)
        found = _numbers(self._keys, down * len(self._columns) + across)
        return np.where((down < 0) | (across < 0), -1, found)

    def describe(self, chunk: Index) -> str:
        place = (np.array([0 if axis is None else chunk[axis]]) for axis in (self.sheet.y, self.sheet.x))
        at, census = self.lookup(*place)[0, 0], self.scale.census
        name = f"{census.layout.unit} {list(chunk)}"
        if at < 0:
            return f"{name}: {'missing' if census.is_complete else 'not listed yet'}"
        if self.damaged[at]:
            return f"{name}: damaged"
        ratio = f", {self.scale.text(float(self.measures[at]))}" if self.scale.is_ratio else ""
        return f"{name}: {counted(int(self.sizes[at]), 'byte')}{ratio}"


def _numbers(ordered: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    at = ordered.searchsorted(wanted).clip(0, len(ordered) - 1)
    return np.where(ordered[at] == wanted, at, -1)
