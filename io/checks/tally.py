"""What the rules about values need to know of an array's numbers, gathered chunk by chunk."""

import sys
import threading
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..formats.netcdf import default_fill
from ..nodes import Array

_NINES = (999, 9999, 99999, 999999, 9999999, 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99, 8888, 32767, 32768)
_HUGE = (1e20, 1e30, 1e32, 1e33, 1e34, 1e35, 1e36, 1e37, 1e38, 9.999e20, 9.96921e36, 3.4e38, 2.0**63)
_KEPT_VALUES = 4096
_ENOUGH_VALUES = 16
_WRAP = 0.85

Steps = tuple[int, int, int]


def held(number: Any, dtype: np.dtype) -> Any:
    """The number in a type, rounded if that is a float. None if the type has no such value."""
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            value = dtype.type(number) if abs(number) < 10**308 or isinstance(number, float | np.floating) else None
        return None if value is None or (np.isinf(value) and abs(number) != float("inf")) else value
    if number != number or abs(number) == float("inf") or number != int(number):
        return None
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return dtype.type(int(number)) if low <= int(number) <= high else None


def usual_sentinels(dtype: np.dtype) -> set[Any]:
    """The numbers that programs write for "no data"."""
    if dtype.itemsize == 1:
        return set()
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    numbers = [-99, limits.min, limits.max, *(sign * n for n in (*_NINES, *_HUGE) for sign in (1, -1))]
    if dtype == np.float64:
        numbers += [twin for number in numbers for twin in twins(number)]
    values = [*(held(number, dtype) for number in numbers), default_fill(dtype)]
    return {value.item() for value in values if value is not None and value != 0}


def twins(number: Any) -> list[float]:
    """The float64s that a number becomes by way of float32: widened as it is, or read back from its short text."""
    single = held(number, np.dtype("f4"))
    return [] if single is None else [twin for twin in (float(single), float(str(single))) if twin != number == number]


def casts(number: Any, dtype: np.dtype) -> list[Any]:
    """What a careless cast could have made of a number that the type cannot hold."""
    if dtype.kind == "f":
        return [np.inf if number > 0 else -np.inf]
    limits = np.iinfo(dtype)
    if number != number or abs(number) >= 2**31:
        return [0, limits.min, limits.max]
    wrapped = [(whole - limits.min) % 2**limits.bits + limits.min for whole in (int(number), round(number))]
    return wrapped if limits.min <= number <= limits.max else [*wrapped, limits.min if number < 0 else limits.max]


def numbers_of(value: Any) -> list[Any]:
    """An attribute's value as a list of numbers. Empty if it is anything else."""
    items = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    items = items if isinstance(items, list) else [items]
    return items if all(map(_is_number, items)) else []


def _is_number(value: Any) -> bool:
    """JSON also has whole numbers that no float can hold."""
    return isinstance(value, float) or (type(value) is int and abs(value) <= sys.float_info.max)


class Tally:
    """All numbers are in the type that they are meant to be read in, before any unpacking."""

    def __init__(self, array: Array) -> None:
        meaning = array.meaning
        self._stored, self.dtype = array.dtype, meaning.view if meaning.view.kind in "biuf" else array.dtype
        self._declared = {marker.item() for marker in meaning.markers}
        self._watched = {0, *self._declared, *self._named_by(array)}
        self._sentinels = usual_sentinels(self.dtype)
        self._finds_wraps = meaning.is_packed and self.dtype.kind in "iu" and self.dtype.itemsize <= 4
        self._lock = threading.Lock()
        self._counts: Counter[Any] = Counter()
        self.total = self.nans = 0
        self.low: Any = None
        self.high: Any = None
        """Of the ordinary values: those that are neither a declared marker nor a usual sentinel at either end."""
        self.some = np.empty(0, self.dtype)
        """Some of the distinct ordinary values."""
        self.wraps = self.long_steps = self.short_steps = 0
        """Steps between neighbours: of nearly the type's whole range, of a good part of it, and of little."""

    def count(self, value: Any) -> int:
        """How often a marker, a sentinel or zero was seen."""
        if value is None:
            return 0
        return self.nans if value != value else self._counts[value.item() if isinstance(value, np.generic) else value]

    @property
    def sentinels(self) -> list[Any]:
        """The usual sentinels that occur and are not declared, the commonest first."""
        return [v for v, n in self._counts.most_common() if n and v in self._sentinels and v not in self._declared]

    def stands_apart(self, value: Any, spans: float) -> bool:
        """Whether a value lies outside the ordinary ones by more than so many times their range."""
        if self.low is None or any(0 < abs(other - value) <= 1 for other in self.sentinels):
            return False
        return max(self.low - value, value - self.high) > spans * (self.high - self.low)

    def add(self, stored: np.ndarray) -> None:
        values = np.asarray(stored, self._stored).view(self.dtype)
        ordinary = values == values
        nans, counts = values.size - int(np.count_nonzero(ordinary)), Counter[Any]()
        for value in self._watched:
            if (typed := held(value, self.dtype)) is not None and value == value:
                equal = values == typed
                counts[typed.item()] = int(np.count_nonzero(equal))
                if value in self._declared:
                    ordinary &= ~equal
        rest = values.ravel() if ordinary.all() else values[ordinary]
        low: Any = None
        high: Any = None
        while rest.size:
            low, high = rest.min().item(), rest.max().item()
            end = next((v for v in (low, high) if v in self._sentinels or abs(v) == float("inf")), None)
            if end is None:
                break
            counts[end] = int(np.count_nonzero(rest == end))
            ordinary &= values != end
            rest, low, high = rest[rest != end], None, None
        may_wrap = self._finds_wraps and low is not None and high - low > _WRAP * 2 ** (8 * self.dtype.itemsize)
        steps = self._steps(values, ordinary) if may_wrap else (0, 0, 0)
        some = np.unique(rest[:: max(1, rest.size // _KEPT_VALUES)]) if len(self.some) < _ENOUGH_VALUES else rest[:0]
        self._include(counts, values.size, nans, low, high, some, steps)

    def merge(self, other: "Tally") -> None:
        """Take in the tally of other chunks of the same array."""
        some = other.some if len(self.some) < _ENOUGH_VALUES else other.some[:0]
        steps = (other.wraps, other.long_steps, other.short_steps)
        self._include(other._counts, other.total, other.nans, other.low, other.high, some, steps)

    def _include(
        self, counts: Counter[Any], total: int, nans: int, low: Any, high: Any, some: np.ndarray, steps: Steps
    ) -> None:
        with self._lock:
            self._counts.update(counts)
            self.total, self.nans = self.total + total, self.nans + nans
            if low is not None and high is not None:
                self.low, self.high = (low, high) if self.low is None else (min(low, self.low), max(high, self.high))
            self.some = np.union1d(self.some, some)
            self.wraps, self.long_steps = self.wraps + steps[0], self.long_steps + steps[1]
            self.short_steps += steps[2]

    def _steps(self, values: np.ndarray, ordinary: np.ndarray) -> Steps:
        """Along the axis on which the values are smoothest."""
        full, found = 2.0 ** (8 * self.dtype.itemsize), []
        known = np.where(ordinary, values.astype("f4"), np.nan)
        for axis in range(values.ndim):
            steps = np.abs(np.diff(known, axis=axis))
            wraps, over, moves = (int(np.count_nonzero(steps > full * share)) for share in (_WRAP, 1 - _WRAP, 0))
            if moves:
                found.append((wraps, over - wraps, moves - over))
        return min(found, key=lambda counts: (counts[1], -counts[0]), default=(0, 0, 0))

    def _named_by(self, array: Array) -> Iterator[Any]:
        """Every value that a rule may ask about, because the metadata hints at it."""
        named = [n for name, value in array.attrs.items() if is_marker_name(name) for n in numbers_of(value)[:8]]
        for number in (*named, *numbers_of(array.spec.fill), *numbers_of(default_fill(array.dtype))):
            value = held(number, self.dtype)
            if self.dtype == np.float64:
                yield from twins(number)
            if self.dtype.kind != "b":
                yield from casts(number, self.dtype) if value is None else [value.item()]


def is_marker_name(name: str) -> bool:
    """`_FillValue` and `missing_value`, however they are spelled."""
    letters = "".join(filter(str.isalpha, name.lower()))
    return letters in ("fillvalue", "fillval", "missingvalue", "missingvalues", "missing", "missval", "nodata")
