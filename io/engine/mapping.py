from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from .grid import Box
from .reader import Reading

Item = TypeVar("Item")
Step = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class ValueMapping:
    """How stored values become those that are written: axes moved, then each step applied.

    A step works element by element, but may add one trailing dimension (text spelled out as chars).
    """

    axes: tuple[int, ...] | None = None
    steps: tuple[Step, ...] = ()
    description: str = ""
    """Tells one mapping from another when a job is resumed."""

    @property
    def is_identity(self) -> bool:
        return self.axes is None and not self.steps

    def then(self, other: "ValueMapping") -> "ValueMapping":
        axes = other.moved(self.axes) if self.axes else other.axes
        return ValueMapping(axes, self.steps + other.steps, self.description + other.description)

    def moved(self, per_axis: tuple[Item, ...]) -> tuple[Item, ...]:
        return per_axis if self.axes is None else tuple(per_axis[axis] for axis in self.axes)

    def source_box(self, box: Box) -> Box:
        return box if self.axes is None else tuple(box[self.axes.index(axis)] for axis in range(len(self.axes)))

    def transposed(self, reading: Reading) -> Reading:
        if self.axes is None:
            return reading
        missing = [self.moved(part) for part in reading.missing]
        damaged = [(self.moved(part), error) for part, error in reading.damaged]
        return Reading(reading.values.transpose(self.axes), missing, damaged)

    def convert(self, values: np.ndarray) -> np.ndarray:
        for step in self.steps:
            values = np.asarray(step(values))
        return values
