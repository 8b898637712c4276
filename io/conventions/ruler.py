"""Where the elements of a dimension lie along a drawn axis."""

from dataclasses import dataclass
from typing import Any

import numpy as np

# Coordinates within this part of a cell of an even spacing are even: the rest is rounding.
_EVEN = 0.05


@dataclass(frozen=True, eq=False)
class Ruler:
    """Places are counted in mean cells, with the first element at 0. On an even ruler, an index is its own place."""

    start: float = 0.0
    step: float | None = None
    """The coordinate at a place is `start + step * place`. None if coordinates do not follow the places."""
    knots: tuple[np.ndarray, np.ndarray] | None = None
    """Indices and their places, where the spacing is uneven."""

    @classmethod
    def through(cls, coordinates: np.ma.MaskedArray) -> "Ruler":
        values, count = coordinates.data, len(coordinates)
        if count < 2 or values.dtype.kind not in "iufmM" or np.ma.is_masked(coordinates):
            return cls()
        with np.errstate(all="ignore"):
            numbers = (values.view(np.int64) if values.dtype.kind in "mM" else values).astype(float)
            step = (numbers[-1] - numbers[0]) / (count - 1)
            places = (numbers - numbers[0]) / step
            if not (np.isfinite(places).all() and (np.diff(places) > 0).all()):
                return cls()
        indices = np.arange(-1.0, count + 1)
        if np.abs(places - indices[1:-1]).max() < _EVEN:
            return cls(float(numbers[0]), float(step))
        # One more at each end, so that the outer cells are as wide outward as inward.
        places = np.concatenate([[-places[1]], places, [2 * places[-1] - places[-2]]])
        return cls(float(numbers[0]), float(step), (indices, places))

    def evened(self) -> "Ruler":
        return Ruler() if self.knots else self

    def place(self, index: Any) -> Any:
        """Fractions count too: a cell's edges are half an index to either side."""
        return np.interp(index, *self.knots) if self.knots else index

    def index(self, place: Any) -> Any:
        return np.interp(place, self.knots[1], self.knots[0]) if self.knots else place

    def edges(self, span: range) -> tuple[float, float]:
        return float(self.place(span.start - 0.5)), float(self.place(span.stop - 0.5))
