"""A chunk shape that serves several ways of reading."""

import itertools
import math
from collections.abc import Sequence

Shape = tuple[int, ...]

# A request takes about as long as fetching and decoding this many bytes.
REQUEST_BYTES = 2**18
SMALLEST_CHUNK_BYTES, LARGEST_CHUNK_BYTES = 2**16, 2**23


def suggest_chunks(shape: Shape, itemsize: int, reads: Sequence[Shape]) -> Shape:
    """`reads` are the shapes of typical selections. Each counts by how far it is from its own best."""
    options = [_sides(size, [read[axis] for read in reads]) for axis, size in enumerate(shape)]
    smallest = min(SMALLEST_CHUNK_BYTES, math.prod(shape) * itemsize // 16)

    def badness(choice: Shape) -> tuple[float, float]:
        chunks = [sides[at] for sides, at in zip(options, choice, strict=True)]
        size = math.prod(chunks) * itemsize
        slowdowns = (
            _expected_chunks(shape, chunks, read)
            * (size + REQUEST_BYTES)
            / (math.prod(read) * itemsize + REQUEST_BYTES)
            for read in reads
        )
        return max(1, size / LARGEST_CHUNK_BYTES, smallest / size), sum(slowdowns)

    best = (0,) * len(shape)
    while (better := min(_neighbours(best, options), key=badness)) != best:
        best = better
    return tuple(sides[at] for sides, at in zip(options, best, strict=True))


def _sides(size: int, lengths: list[int]) -> list[int]:
    """Lengths that cut a dimension into nearly equal parts, and those of the reads themselves."""
    parts = {round(2 ** (step / 2)) for step in range(2 * size.bit_length() + 1)}
    return sorted({max(1, -(-size // count)) for count in parts} | set(lengths))


def _expected_chunks(shape: Shape, chunks: Sequence[int], read: Shape) -> float:
    """Averaged over the places where the read could start."""
    per_axis = zip(shape, chunks, read, strict=True)
    return math.prod(min(-(-size // side), 1 + (length - 1) / side) for size, side, length in per_axis)


def _neighbours(choice: Shape, options: list[list[int]]) -> list[Shape]:
    """The choice itself first; then any other side for one axis, and small trades between two."""
    moves = [{axis: at} for axis, sides in enumerate(options) for at in range(len(sides))]
    for pair in itertools.combinations([axis for axis, sides in enumerate(options) if len(sides) > 1], 2):
        for steps in itertools.product((-2, -1, 1, 2), repeat=2):
            moves.append({axis: choice[axis] + step for axis, step in zip(pair, steps, strict=True)})
    valid = (move for move in moves if all(0 <= at < len(options[axis]) for axis, at in move.items()))
    return [choice, *(tuple(move.get(axis, at) for axis, at in enumerate(choice)) for move in valid)]
