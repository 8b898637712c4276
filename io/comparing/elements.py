"""Two blocks of values, element by element, whatever their types."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..errors import Refusal

_EXACT_IN_FLOAT = 2**53


class Incomparable(Refusal):
    """The two arrays have no elements that correspond."""


@dataclass(frozen=True)
class Tolerance:
    """Numbers count as equal within `absolute`, plus `relative` times the larger magnitude of the two."""

    absolute: float = 0.0
    relative: float = 0.0

    def __post_init__(self) -> None:
        if not all(0 <= amount < math.inf for amount in (self.absolute, self.relative)):
            raise Refusal("A tolerance is a number, zero or more, such as 0.01 or 1e-6.")

    @classmethod
    def parse(cls, absolute: str, relative: str) -> "Tolerance":
        try:
            return cls(*(float(text.strip() or 0) for text in (absolute, relative)))
        except ValueError:
            raise Refusal("A tolerance is a number with a decimal point, such as 0.01 or 1e-6.") from None

    def __bool__(self) -> bool:
        return bool(self.absolute or self.relative)

    def covers(self, change: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            larger = np.maximum(np.abs(a.astype(np.float64)), np.abs(b.astype(np.float64)))
            return np.isfinite(change) & (np.abs(change) <= self.absolute + self.relative * larger)


class Outcome(NamedTuple):
    unequal: np.ndarray
    beyond: np.ndarray
    """Unequal by more than the tolerance."""
    change: np.ndarray | None
    """B − A; of a compound, in the part that moved most. NaN where no number says it. None if all are equal."""


def compare_elements(a: np.ndarray, b: np.ndarray, tolerance: Tolerance) -> Outcome:
    """NaN equals NaN. Both have the same shape, and at least one dimension."""
    if a.dtype.names or b.dtype.names or "c" in (a.dtype.kind, b.dtype.kind):
        return _merged([_compare_part(*parts, a.ndim, tolerance) for parts in _paired_parts(a, b)])
    if a.dtype.kind in "biuf" and b.dtype.kind in "biuf":
        return _compare_numbers(a, b, tolerance)
    if a.dtype.kind in "mM" and a.dtype.kind == b.dtype.kind:
        common = np.result_type(a.dtype, b.dtype)
        return _compare_numbers(a.astype(common).view(np.int64), b.astype(common).view(np.int64), tolerance)
    if a.dtype.kind not in "SUOV" or b.dtype.kind not in "SUOV":
        raise Incomparable("the two types have no values in common")
    if a.dtype.kind == b.dtype.kind != "O" and (a.dtype.kind != "V" or a.dtype == b.dtype):
        unequal = a != b
    else:
        unequal = ~np.asarray(np.frompyfunc(_same_object, 2, 1)(a.astype(object), b.astype(object)), bool)
    return Outcome(unequal, unequal, np.where(unequal, np.nan, 0) if unequal.any() else None)


def _compare_numbers(a: np.ndarray, b: np.ndarray, tolerance: Tolerance) -> Outcome:
    # numpy compares a 64-bit integer with a float by rounding it.
    rounds = (a.dtype.kind == "f") != (b.dtype.kind == "f") and (_is_wide_integer(a) or _is_wide_integer(b))
    unequal = _change(a, b) != 0 if rounds else a != b
    if a.dtype.kind == b.dtype.kind == "f" and unequal.any():
        unequal &= ~(np.isnan(a) & np.isnan(b))
    if not unequal.any():
        return Outcome(unequal, unequal, None)
    change = np.where(unequal, _change(a, b), 0)
    return Outcome(unequal, unequal & ~tolerance.covers(change, a, b) if tolerance else unequal, change)


def _is_wide_integer(values: np.ndarray) -> bool:
    return values.dtype.kind in "iu" and values.itemsize == 8


def _change(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    (high_a, low_a), (high_b, low_b) = _as_floats(a), _as_floats(b)
    with np.errstate(all="ignore"):
        return ((high_b - high_a) + (low_b - low_a)).astype(np.float64, copy=False)


def _as_floats(values: np.ndarray) -> tuple[np.ndarray, Any]:
    """Two floats whose sum is exactly the value."""
    floats = values.astype(np.result_type(values.dtype, np.float64), copy=False)
    if not _is_wide_integer(values):
        return floats, 0
    low = np.where(np.abs(floats) >= _EXACT_IN_FLOAT, values & 2047, 0)
    return (values - low).astype(np.float64), low.astype(np.float64)


def _same_object(a: Any, b: Any) -> bool:
    """Text equals its UTF-8, and bytes equal a run of uint8, as formats without those types store them."""
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return a.shape == b.shape and not compare_elements(a.ravel(), b.ravel(), Tolerance()).unequal.any()
    a, b = _as_bytes(a), _as_bytes(b)
    return not isinstance(a, np.ndarray) and not isinstance(b, np.ndarray) and bool(a == b or (a != a and b != b))


def _as_bytes(item: Any) -> Any:
    if isinstance(item, str):
        return item.encode("utf-8", "surrogateescape")
    return item.tobytes() if isinstance(item, np.ndarray) and item.dtype == np.uint8 else item


def _paired_parts(a: np.ndarray, b: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Fields by name if both have the same ones, else by position. A complex number is two fields."""
    names = a.dtype.names
    if names and set(names) == set(b.dtype.names or ()):
        return [(a[name], b[name]) for name in names]
    parts_a, parts_b = _parts(a), _parts(b)
    if len(parts_a) != len(parts_b) or (bool(names) != bool(b.dtype.names) and "c" not in a.dtype.kind + b.dtype.kind):
        raise Incomparable("the two types have different fields")
    return list(zip(parts_a, parts_b, strict=True))


def _parts(values: np.ndarray) -> list[np.ndarray]:
    if values.dtype.names:
        return [values[name] for name in values.dtype.names]
    return [np.real(values), np.imag(values)] if values.dtype.kind in "iufc" else [values]


def _compare_part(a: np.ndarray, b: np.ndarray, rank: int, tolerance: Tolerance) -> Outcome:
    """A field may be an array itself, or text that one side spells out as chars."""
    a, b = _joined(a, b), _joined(b, a)
    if a.shape != b.shape:
        raise Incomparable("a field has different shapes")
    outcome = compare_elements(a, b, tolerance)
    if a.ndim == rank:
        return outcome
    unequal, beyond, change = (None if x is None else x.reshape(*a.shape[:rank], -1) for x in outcome)
    assert unequal is not None and beyond is not None
    return Outcome(np.any(unequal, -1), np.any(beyond, -1), None if change is None else _largest(change))


def _joined(values: np.ndarray, other: np.ndarray) -> np.ndarray:
    if values.dtype != "S1" or values.ndim != other.ndim + 1:
        return values
    return np.ascontiguousarray(values).view(f"S{values.shape[-1]}")[..., 0]


def _merged(outcomes: list[Outcome]) -> Outcome:
    changes = [outcome.change for outcome in outcomes if outcome.change is not None]
    return Outcome(
        np.any([outcome.unequal for outcome in outcomes], axis=0),
        np.any([outcome.beyond for outcome in outcomes], axis=0),
        _largest(np.stack(changes, -1)) if changes else None,
    )


def _largest(changes: np.ndarray) -> np.ndarray:
    """Along the last axis. A change with no size gives way to any that has one, but not to zero."""
    sizes = np.where(np.isnan(changes), 0, np.where(changes == 0, -1, np.abs(changes)))
    return np.take_along_axis(changes, sizes.argmax(-1)[..., None], -1)[..., 0]
