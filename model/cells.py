"""A loaded rectangle of an array: its values, and what is known of each."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ..io.conventions.display import value_text
from ..io.engine.cache import ChunkCache
from ..io.engine.grid import Box
from ..io.progress import Progress
from .slicing import Slicing


class State(IntEnum):
    VALUE = 0
    MASKED = 1
    MISSING = 2
    DAMAGED = 3


@dataclass
class Cells:
    slicing: Slicing
    box: Box
    stored: np.ndarray
    values: np.ndarray
    """Decoded, if the slicing asks for that."""
    states: np.ndarray | None
    """None if every cell is a plain value."""
    missing: list[tuple[slice, slice]]
    damaged: list[tuple[tuple[slice, slice], str]]

    @classmethod
    def load(cls, slicing: Slicing, box: Box, cache: ChunkCache, progress: Progress | None = None) -> "Cells":
        array = slicing.array
        reading = array.read(box, tolerant=True, cache=cache, progress=progress)
        stored = values = reading.values
        states = None
        if slicing.decoded and array.meaning.changes_values:
            decoded = array.meaning.decode(stored)
            values = decoded.data
            if np.ma.is_masked(decoded):
                states = slicing.plane(np.ma.getmaskarray(decoded)).astype(np.uint8)
        values = slicing.plane(values)
        missing = [slicing.cells(part) for part in reading.missing]
        damaged = [(slicing.cells(part), f"chunk {error.key}: {error.cause}") for part, error in reading.damaged]
        if missing or damaged:
            states = np.zeros(values.shape, np.uint8) if states is None else states
            for part in missing:
                states[part] = State.MISSING
            for part, _ in damaged:
                states[part] = State.DAMAGED
        return cls(slicing, box, slicing.plane(stored), values, states, missing, damaged)

    def state(self, row: int, column: int) -> State:
        return State.VALUE if self.states is None else State(self.states[row, column])

    def text(self, row: int, column: int, field: str | None = None) -> str:
        """The value alone, or one word for why there is none."""
        if state := self.state(row, column):
            return state.name.lower()
        value, slicing = self.values[row, column], self.slicing
        return value_text(value[field] if field else value, slicing.array.meaning if slicing.decoded else None)

    def description(self, row: int, column: int) -> str:
        """The value with its units and its stored form, or why there is none."""
        state, meaning = self.state(row, column), self.slicing.array.meaning
        if state == State.DAMAGED:
            inside = (why for (r, c), why in self.damaged if r.start <= row < r.stop and c.start <= column < c.stop)
            return f"damaged ({next(inside)})"
        stored = "" if self.slicing.joins_chars else value_text(self.stored[row, column])
        if state == State.MISSING:
            return f"missing: never written{f', reads as {stored}' if stored else ''}"
        text = self.text(row, column)
        has_units = state == State.VALUE and not meaning.clock and (self.slicing.decoded or not meaning.is_packed)
        units = f" {meaning.units}" if has_units and meaning.units not in ("", "1") else ""
        return text + units + (f" (stored {stored})" if stored and stored != text else "")
