"""The arithmetic of a value re-encoding. Pure, and the same for the preview, the survey and the save."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..attributes.value import Attribute
from ..codecs.filters import ValueFilter
from ..codecs.stages import as_bytes
from ..conventions.cf import Meaning


class Outcome(NamedTuple):
    stored: np.ndarray
    errors: np.ndarray
    """How far each value moves, in the array's units. Zero where there is no value."""
    unfit: np.ndarray
    """Values that the new type cannot hold."""
    absent: np.ndarray


@dataclass
class ValueRecipe:
    old: Meaning
    new: Meaning
    rescales: bool = False
    """Whether the stored numbers are worked out anew from their meaning, rather than only cast."""
    time: tuple[Any, Any] | None = None
    """New time = old time × the first + the second."""
    rounding: tuple[ValueFilter, ...] = ()
    keeps_markers: bool = True
    """Whether each "no data" value stays itself. If not, all become `new.markers[0]`, or NaN."""
    masks_invalid: bool = False
    """Whether values outside the valid range become "no data" too, as they must if the range is to be fitted."""
    attributes: Mapping[str, Attribute | None] = field(default_factory=dict)
    """What changes beside the fill value. None deletes."""
    largest_error: float = 0.0

    @property
    def mask(self) -> Any:
        """The new fill value, in the stored type."""
        return self.new.markers[0].view(self.new.stored) if self.new.markers else None

    @property
    def description(self) -> str:
        new = self.new
        return repr(
            (
                self.old.markers,
                new.stored,
                new.markers,
                new.scale,
                new.offset,
                self.time,
                self.rounding,
                self.keeps_markers,
            )
        )

    def __call__(self, stored: np.ndarray) -> np.ndarray:
        return self._encode(stored.reshape(-1))[0].reshape(stored.shape)

    def outcome(self, stored: np.ndarray) -> Outcome:
        result, exact, unfit, absent = self._encode(stored.reshape(-1))
        with np.errstate(all="ignore"):
            back = self.new.unpack(result) if self.rescales else result.view(self.new.view)
            errors = np.abs(back.astype(exact.dtype) - exact) * (1 if self.rescales else abs(self.old.scale or 1))
        errors[absent | unfit | ~np.isfinite(exact)] = 0
        return Outcome(*(part.reshape(stored.shape) for part in (result, errors, unfit, absent)))

    def is_absent(self, stored: np.ndarray) -> np.ndarray:
        marked = self.old.is_marker(stored)
        return marked | self.old.is_invalid(stored) if self.masks_invalid else marked

    def exact(self, stored: np.ndarray) -> np.ndarray:
        """The numbers that are to be kept, in a type that holds them all."""
        values = self.old.unpack(stored) if self.rescales else stored.view(self.old.view)
        has_64_bits = any(kind.kind in "iu" and kind.itemsize == 8 for kind in (values.dtype, self.new.view))
        values = values.astype(np.longdouble if has_64_bits or self.time else np.float64)
        return values * self.time[0] + self.time[1] if self.time else values

    def _encode(self, stored: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        new, kind = self.new, self.new.view
        with np.errstate(all="ignore"):
            exact, marked = self.exact(stored), self.is_absent(stored)
            numbers = (exact - (new.offset or 0)) / (new.scale or 1) if self.rescales and new.is_packed else exact
            absent = marked | np.isnan(exact) if kind.kind != "f" else marked
            if kind.kind == "f":
                result = numbers.astype(kind)
                unfit = np.isinf(result) & np.isfinite(numbers)
            else:
                low, high = (0, 1) if kind.kind == "b" else (np.iinfo(kind).min, np.iinfo(kind).max)
                numbers = np.rint(numbers)
                unfit = ~((numbers >= low) & (numbers <= high))
                result = np.where(unfit, 0, numbers).astype(kind)
            for stage in self.rounding:
                rounded = np.frombuffer(as_bytes(stage.decode(stage.encode(result.copy()), None)), kind)
                result = np.where(np.isfinite(result), rounded, result)
                unfit |= ~np.isfinite(result) & np.isfinite(numbers)
            if self.keeps_markers:
                result[marked] = stored.view(self.old.view)[marked]
            elif absent.any():
                result[absent] = new.markers[0] if new.markers else np.nan if kind.kind == "f" else 0
        return result.view(new.stored), exact, unfit & ~absent, absent
