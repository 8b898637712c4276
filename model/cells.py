"""A loaded rectangle of an array: its values, and what is known of each."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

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
    FAILED = 4
    """A request to a server did, which says nothing of what is stored."""
    LOADING = 5


Part = tuple[slice, slice]


class Tile(NamedTuple):
    """A box's stored values as rows and columns."""

    stored: np.ndarray
    absent: np.ndarray | None
    """The state of each cell that has no stored value. None if all have one."""
    damaged: list[tuple[Part, str]]
    """Or failed, and why."""

    @classmethod
    def read(cls, slicing: Slicing, box: Box, cache: ChunkCache | None, progress: Progress | None) -> "Tile":
        reading = slicing.array.read(box, tolerant=True, cache=cache, progress=progress)
        stored, absent = slicing.plane(reading.values), None
        damaged = [(slicing.cells(part), f"chunk {error.key}: {error.cause}") for part, error in reading.damaged]
        if reading.missing or damaged:
            absent = np.zeros(stored.shape[:2], np.uint8)
            for part in reading.missing:
                absent[slicing.cells(part)] = State.MISSING
            for part, _ in damaged:
                absent[part] = State.DAMAGED
        return cls(stored, absent, damaged)


@dataclass
class Cells:
    slicing: Slicing
    box: Box
    stored: np.ndarray
    values: np.ndarray
    """Decoded, if the slicing asks for that."""
    states: np.ndarray | None
    """None if every cell is a plain value."""
    damaged: list[tuple[Part, str]]

    @classmethod
    def load(cls, slicing: Slicing, box: Box, cache: ChunkCache, progress: Progress | None = None) -> "Cells":
        return cls.of(slicing, box, Tile.read(slicing, box, cache, progress))

    @classmethod
    def of(cls, slicing: Slicing, box: Box, tile: Tile) -> "Cells":
        values, states, meaning = tile.stored, tile.absent, slicing.array.meaning
        if slicing.decoded and meaning.changes_values:
            decoded = meaning.decode(tile.stored)
            values = decoded.data
            if np.ma.is_masked(decoded):
                masked = np.ma.getmaskarray(decoded).view(np.uint8)
                states = masked if states is None else np.maximum(states, masked)
        return cls(slicing, box, tile.stored, values, states, tile.damaged)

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
        if state in (State.DAMAGED, State.FAILED):
            inside = (why for (r, c), why in self.damaged if r.start <= row < r.stop and c.start <= column < c.stop)
            return f"{state.name.lower()} ({next(inside)})"
        if state == State.LOADING:
            return "loading…"
        stored = "" if self.slicing.joins_chars else value_text(self.stored[row, column])
        if state == State.MISSING:
            return f"missing: not stored{f', reads as {stored}' if stored else ''}"
        text = self.text(row, column)
        has_units = state == State.VALUE and not meaning.clock and (self.slicing.decoded or not meaning.is_packed)
        units = f" {meaning.units}" if has_units and meaning.units not in ("", "1") else ""
        return text + units + (f" (stored {stored})" if stored and stored != text else "")
