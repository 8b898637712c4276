"""Two arrays brought to common terms: the same axes, and numbers that mean the same."""

import math
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from ..conventions.cf import Meaning
from ..conventions.display import value_text
from ..conventions.time import Clock
from ..engine.cache import ChunkCache
from ..engine.grid import Box, box_shape
from ..engine.mapping import ValueMapping
from ..engine.reader import Reading
from ..formats.markers import cast, cf_time_dtype, time_markers
from ..nodes import Array
from ..progress import Progress
from ..text import shape_text
from .elements import Incomparable, Outcome, Tolerance, compare_elements

_NOT_A_TIME = np.iinfo(np.int64).min


def same_number(a: Any, b: Any) -> bool:
    """A float32 equals any spelling of it, since JSON has no such type."""
    if {type(a), type(b)} == {np.float32, float}:
        with np.errstate(over="ignore"):
            a, b = np.float32(a), np.float32(b)
    a, b = (n.item() if isinstance(n, np.generic) else n for n in (a, b))
    return a == b or (a != a and b != b)


class Side:
    """One array as it is compared. Boxes leave out the dimension that spells out text."""

    def __init__(self, array: Array, decoded: bool) -> None:
        self.array, self.decoded = array, decoded
        self.meaning = array.meaning if decoded else Meaning(array.dtype, array.dtype)
        self.rank = array.ndim - self.meaning.joins_chars
        self.moves = ValueMapping()
        """Puts its axes in the order of the other side's."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.moves.moved(self.array.shape)[: self.rank]

    @property
    def clock(self) -> Clock | None:
        dtype = self.array.dtype
        if self.decoded and dtype.kind == "M" and (unit := cf_time_dtype(dtype)):
            return Clock.parse(*(marker.value for marker in time_markers(unit).values()))
        return self.meaning.clock

    def read(self, box: Box, progress: Progress | None = None, cache: ChunkCache | None = None) -> Reading:
        own = (*box[: self.rank], *map(range, self.array.shape[self.rank :]))
        reading = self.array.read(self.moves.source_box(own), tolerant=True, cache=cache, progress=progress)
        return self.moves.transposed(reading)

    def block(self, reading: Reading, box: Box) -> np.ndarray:
        """What was read, with the shape of the box even if this side is a scalar."""
        return reading.values.reshape(box_shape(box) + self.array.shape[self.rank :])

    def value(self, stored: np.ndarray) -> Any:
        """The first element of a block, as it is meant."""
        return self.meaning.decode(stored)[(0,) * (stored.ndim - self.meaning.joins_chars)]

    def text(self, value: Any) -> str:
        """With every digit, since the difference may lie in the last."""
        text = value_text(value, self.meaning if self.meaning.clock else None)
        return f"“{text}”" if isinstance(value, str | bytes) else text


class Compared(NamedTuple):
    outcome: Outcome
    one_sided: np.ndarray | None
    """Where only one side has data."""


class Pairing:
    """Raises Incomparable if no elements correspond. Arrays of different sizes are compared where they overlap."""

    def __init__(self, a: Array, b: Array, decoded: bool = True, tolerance: Tolerance | None = None) -> None:
        self.a, self.b, self.tolerance = Side(a, decoded), Side(b, decoded), tolerance or Tolerance()
        names, others = a.dimension_names, b.dimension_names
        is_permuted = (
            names != others and all(names) and len(set(names)) == a.ndim == b.ndim and set(names) == set(others)
        )
        if is_permuted and self.a.rank == a.ndim and self.b.rank == b.ndim:
            self.b.moves = ValueMapping(tuple(others.index(name) for name in names))
        # A scalar counts as one element, which is also how N5 stores it.
        shapes = self.a.shape or (1,), self.b.shape or (1,)
        if len(shapes[0]) != len(shapes[1]):
            raise Incomparable(f"{shape_text(self.a.shape)} and {shape_text(self.b.shape)} have different ranks")
        self.shape = tuple(map(min, *shapes))
        self.is_whole = shapes[0] == shapes[1]
        change = _clock_change(self.b.clock, self.a.clock)
        self.shares_clock = change is not None
        """Whether both hold times, and they are compared as moments."""
        self._clock_change = None if change == (1, 0, 1) else change
        self._holds_times = any(side.clock or side.array.dtype.kind in "mM" for side in (self.a, self.b))
        self._meanings = _comparable_meanings(self.a.meaning, self.b.meaning)
        self.compare(self.gap(self.a), self.gap(self.b))

    @property
    def reads_alike(self) -> bool:
        """Whether equal stored values mean the same on both sides."""
        a, b = self._meanings
        terms = [(m.view, repr(m.markers), repr(m.valid), m.scale, m.offset, m.is_bool, m.joins_chars) for m in (a, b)]
        is_plain = self.b.moves.is_identity and not self._clock_change
        return is_plain and terms[0] == terms[1] and a.text_encoding == b.text_encoding

    def gap(self, side: Side) -> np.ndarray:
        """One element of a missing chunk."""
        value = np.reshape(side.array.feed().gap_value(), -1)[:1]
        return np.broadcast_to(value, (1, *side.array.shape[side.rank :])).copy()

    def compare(self, stored_a: np.ndarray, stored_b: np.ndarray) -> Compared:
        (a, absent_a), (b, absent_b) = map(self._meant, self._meanings, (stored_a, stored_b))
        if "m" not in (a.dtype.kind, b.dtype.kind) or a.dtype.kind != b.dtype.kind:
            a, b = _counts(a), _counts(b)
        if self._clock_change:
            factor, shift, divisor = (np.longdouble(n) for n in self._clock_change)
            are_whole = a.dtype.kind != "f" and b.dtype.kind != "f"
            b = ((b * factor + shift) / divisor).astype(np.longdouble if are_whole else np.float64)
        outcome = compare_elements(a, b, self.tolerance)
        if absent_a is None and absent_b is None:
            return Compared(outcome, None)
        absent_a, absent_b = (np.zeros(a.shape, bool) if mask is None else mask for mask in (absent_a, absent_b))
        one_sided = absent_a != absent_b
        if outcome.change is None and not one_sided.any():
            return Compared(outcome, None)
        both = ~(absent_a | absent_b)
        change = np.where(one_sided, np.nan, 0 if outcome.change is None else np.where(both, outcome.change, 0))
        return Compared(
            Outcome(outcome.unequal & both | one_sided, outcome.beyond & both | one_sided, change), one_sided
        )

    def _meant(self, meaning: Meaning, stored: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Values, and where there are none: masked, NaN or NaT."""
        values, absent = stored, None
        if meaning.changes_values:
            decoded = meaning.decode(stored)
            values, absent = decoded.data, np.ma.getmaskarray(decoded)
        if values.dtype.kind in "fmM":
            absent = np.isnan(values) if absent is None else absent | np.isnan(values)
        elif self._holds_times and values.dtype == np.int64:
            absent = (values == _NOT_A_TIME) | (False if absent is None else absent)
        return values, absent if absent is not None and absent.any() else None


def _counts(values: np.ndarray) -> np.ndarray:
    """Times as the integers that a format without time types stores."""
    if values.dtype.kind not in "mM":
        return values
    return cast(values, np.dtype(np.int64)) if cf_time_dtype(values.dtype) else values.view(np.int64)


def _comparable_meanings(a: Meaning, b: Meaning) -> tuple[Meaning, Meaning]:
    """Two packed arrays are unpacked in one precision, whatever type their formats give the factors."""
    if not (a.is_packed and b.is_packed):
        return a, b
    factors = [(1 if m.scale is None else m.scale, 0 if m.offset is None else m.offset) for m in (a, b)]
    if all(map(same_number, *factors)):
        factors[1] = factors[0]
    first, second = (replace(m, scale=float(s), offset=float(o)) for m, (s, o) in zip((a, b), factors, strict=True))
    return first, second


def _clock_change(clock: Clock | None, to: Clock | None) -> tuple[int, int, int] | None:
    """Whole numbers such that (time × factor + shift) ÷ divisor is the other clock's, if there are any."""
    if clock and to:
        with suppress(TypeError, ValueError):  # calendars that share no dates
            unit = round(to.seconds * 1e9)
            factor = Fraction(round(clock.seconds * 1e9), unit)
            shift = Fraction((clock.date(0) - to.date(0)) // timedelta(microseconds=1) * 1000, unit)
            divisor = math.lcm(factor.denominator, shift.denominator)
            return int(factor * divisor), int(shift * divisor), divisor
    return None
