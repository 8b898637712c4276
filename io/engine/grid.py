"""Chunk grids, and the boxes of elements that are cut along them."""

import itertools
import math
from bisect import bisect_right
from collections.abc import Iterator
from operator import add, floordiv, mul
from typing import NamedTuple

Index = tuple[int, ...]
Box = tuple[range, ...]
# Per axis: one length, or each chunk's own length in a rectilinear grid.
ChunkShape = tuple[int | tuple[int, ...], ...]


def whole(shape: tuple[int, ...]) -> Box:
    return tuple(range(size) for size in shape)


def box_shape(box: Box) -> tuple[int, ...]:
    return tuple(map(len, box))


def box_size(box: Box) -> int:
    return math.prod(map(len, box))


def box_slices(box: Box, within: Box | None = None) -> tuple[slice, ...]:
    """The slices that pick a box out of an array, or out of the values of a box that contains it."""
    starts = [span.start for span in within] if within else [0] * len(box)
    return tuple(slice(s.start - at, s.stop - at, s.step) for s, at in zip(box, starts, strict=True))


def largest(chunks: ChunkShape) -> tuple[int, ...]:
    return tuple(size if isinstance(size, int) else max(size, default=1) for size in chunks)


def slab_shape(shape: tuple[int, ...], itemsize: int, limit: int) -> tuple[int, ...]:
    """The largest run of a C-ordered array that is box-shaped and within a byte limit."""
    room, slab = max(1, limit // max(1, itemsize)), []
    for size in reversed(shape):
        slab.append(max(1, min(size, room)))
        room = room // slab[-1] if slab[-1] >= size else 1
    return tuple(reversed(slab))


class Piece(NamedTuple):
    """The part of a box that lies in one chunk."""

    chunk: Index
    in_chunk: tuple[slice, ...]
    in_box: tuple[slice, ...]


class ChunkGrid:
    def __init__(self, shape: tuple[int, ...], chunks: ChunkShape) -> None:
        self.shape = shape
        self.chunks = chunks
        self._edges = [None if isinstance(c, int) else [0, *itertools.accumulate(c)] for c in chunks]
        self._regular = largest(chunks) if not any(self._edges) else None
        self.counts = tuple(self.position(axis, size - 1) + 1 if size else 0 for axis, size in enumerate(shape))

    @property
    def count(self) -> int:
        return math.prod(self.counts)

    def position(self, axis: int, element: int) -> int:
        """Which chunk along an axis holds the element."""
        size = self.chunks[axis]
        return element // size if isinstance(size, int) else bisect_right(self._edges[axis] or (), element) - 1

    def start(self, axis: int, position: int) -> int:
        size = self.chunks[axis]
        return position * size if isinstance(size, int) else (self._edges[axis] or [0])[position]

    def chunk_of(self, element: Index) -> Index:
        if self._regular is not None:
            return tuple(map(floordiv, element, self._regular))
        return tuple(self.position(axis, at) for axis, at in enumerate(element))

    def origin(self, chunk: Index) -> Index:
        if self._regular is not None:
            return tuple(map(mul, chunk, self._regular))
        return tuple(self.start(axis, position) for axis, position in enumerate(chunk))

    def extent(self, chunk: Index) -> tuple[int, ...]:
        """The chunk's full shape, including what overhangs the array."""
        if self._regular is not None:
            return self._regular
        return tuple(self.start(axis, at + 1) - self.start(axis, at) for axis, at in enumerate(chunk))

    def box(self, chunk: Index) -> Box:
        """The elements of the array that the chunk holds."""
        if self._regular is not None:  # a job asks several times for each chunk, so the loops are left to C
            starts = self.origin(chunk)
            return tuple(map(range, starts, map(min, map(add, starts, self._regular), self.shape)))
        return tuple(
            range(self.start(axis, at), min(self.start(axis, at + 1), self.shape[axis]))
            for axis, at in enumerate(chunk)
        )

    def __contains__(self, chunk: Index) -> bool:
        return len(chunk) == len(self.counts) and all(0 <= at < n for at, n in zip(chunk, self.counts, strict=True))

    def __iter__(self) -> Iterator[Index]:
        return itertools.product(*map(range, self.counts))

    def touching(self, box: Box) -> Iterator[Index]:
        if self._regular is not None and all(span and span.step == 1 for span in box):
            sides = zip(box, self._regular, strict=False)
            return itertools.product(*[range(span[0] // side, span[-1] // side + 1) for span, side in sides])
        return (piece.chunk for piece in self.split(box))

    def split(self, box: Box) -> Iterator[Piece]:
        if not box:
            return iter([Piece((), (), ())])
        if not all(box):
            return iter([])
        per_axis = [zip(*self._split_axis(axis, span), strict=True) for axis, span in enumerate(box)]
        return map(Piece, *(itertools.product(*field) for field in zip(*per_axis, strict=True)))

    def _split_axis(self, axis: int, span: range) -> list[tuple[int, slice, slice]]:
        parts, taken = [], 0
        while taken < len(span):
            first = span[taken]
            position = self.position(axis, first)
            start, stop = self.start(axis, position), min(self.start(axis, position + 1), span.stop)
            count = len(range(first, stop, span.step))
            parts.append((position, slice(first - start, stop - start, span.step), slice(taken, taken + count)))
            taken += count
        return parts
