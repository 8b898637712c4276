"""Which bytes of a chunk are an element's, and which element a byte belongs to, at each stage of decoding."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..engine.grid import Index


def strides(shape: Sequence[int], order: Sequence[int], width: int = 1) -> tuple[int, ...]:
    """Per axis, how far apart neighbours lie when `order` lists the axes from slowest to fastest."""
    return tuple(width * math.prod(shape[a] for a in order[order.index(axis) + 1 :]) for axis in range(len(shape)))


@dataclass(frozen=True)
class Shifted:
    """Bytes that keep their order, behind a header."""

    by: int

    def outward(self, position: int) -> int:
        return position + self.by

    def inward(self, position: int) -> int:
        return position - self.by


@dataclass(frozen=True)
class Shuffled:
    width: int
    length: int

    def outward(self, position: int) -> int:
        count = self.length // self.width
        return position % self.width * count + position // self.width if position < count * self.width else position

    def inward(self, position: int) -> int:
        count = self.length // self.width
        return position % count * self.width + position // count if 0 <= position < count * self.width else position


@dataclass(frozen=True)
class Placement:
    shape: tuple[int, ...]
    order: tuple[int, ...]
    width: int
    spans: Sequence[range] | None = None
    """Each element's bytes, where they have no one width."""
    moves: tuple[Shifted | Shuffled, ...] = ()
    """What has been done to the plain bytes since, in the order of writing."""

    def then(self, move: Shifted | Shuffled) -> "Placement":
        return replace(self, moves=(*self.moves, move))

    def span(self, inside: Index) -> range | None:
        """An element's plain bytes. None if the chunk was stored too small to hold it."""
        if any(at >= size for at, size in zip(inside, self.shape, strict=True)):
            return None
        number = sum(at * step for at, step in zip(inside, strides(self.shape, self.order), strict=True))
        return self.spans[number] if self.spans else range(number * self.width, (number + 1) * self.width)

    def positions(self, inside: Index, most: int = 4096) -> list[int]:
        found = list((self.span(inside) or range(0))[:most])
        for move in self.moves:
            found = [move.outward(position) for position in found]
        return found

    def element(self, position: int) -> Index | None:
        for move in reversed(self.moves):
            position = move.inward(position)
        if self.spans:
            number = bisect_right(self.spans, position, key=lambda span: span.stop)
        else:
            number = position // max(1, self.width)
        if position < 0 or number >= math.prod(self.shape):
            return None
        steps = strides(self.shape, self.order)
        return tuple(number // step % size for step, size in zip(steps, self.shape, strict=True))
