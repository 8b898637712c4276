"""Choosing the blocks that are held in memory, so that few source chunks are decoded twice."""

import math

from ..engine.grid import ChunkGrid, ChunkShape, largest

# A block need not be larger than this just to hold whole chunks of both grids, if nearly whole will do.
_COMFORTABLE_BYTES = 2**25
_SMALLEST_BYTES = 2**19


def plan_blocks(source: ChunkGrid, unit: ChunkShape, element_bytes: int, limit: int) -> ChunkShape:
    """A block shape made of whole `unit`s, within `limit` bytes unless one unit is already past it."""
    shape, units = source.shape, largest(unit)
    even = [axis for axis, size in enumerate(unit) if isinstance(size, int)]
    block = list(units)

    def size_of(sides: list[int]) -> int:
        return math.prod(min(side, size) for side, size in zip(sides, shape, strict=True)) * element_bytes

    while True:
        room = limit if rereads(source, tuple(block)) > 1.3 else min(limit, _COMFORTABLE_BYTES)
        options = []
        for axis in even:
            for side in _longer_sides(block[axis], units[axis], largest(source.chunks)[axis], shape[axis]):
                grown = [*block[:axis], side, *block[axis + 1 :]]
                gain = _rereads_along(source, axis, block[axis]) / _rereads_along(source, axis, side)
                if size_of(grown) <= room and (gain > 1 or (gain == 1 and size_of(grown) <= _SMALLEST_BYTES)):
                    growth = math.log(max(size_of(grown) / max(1, size_of(block)), 1.001))
                    # On a tie, the last axis: its elements lie together.
                    options.append((round(math.log(gain) / growth, 6), axis, grown))
        if not options:
            return tuple(block[axis] if axis in even else unit[axis] for axis in range(len(unit)))
        block = max(options)[2]


def _longer_sides(side: int, unit: int, chunk: int, size: int) -> set[int]:
    if side >= size:
        return set()
    wanted = (side * 2, side * 5 // 4, math.lcm(unit, chunk), chunk, size)
    return {longer for length in wanted if (longer := -(-min(length, size) // unit) * unit) > side}


def rereads(source: ChunkGrid, block: ChunkShape) -> float:
    """How many times each source chunk is decoded, on average."""
    return math.prod(_rereads_along(source, axis, side) for axis, side in enumerate(largest(block)))


def _rereads_along(source: ChunkGrid, axis: int, side: int) -> float:
    size, chunk = source.shape[axis], largest(source.chunks)[axis]
    if size == 0:
        return 1
    cuts_inside_chunks = (size - 1) // side - (size - 1) // math.lcm(side, chunk)
    return 1 + cuts_inside_chunks / -(-size // chunk)
