"""The array, its shards and its chunks, each in one line of figures."""

import math
from typing import NamedTuple

from ..engine.grid import ChunkGrid, ChunkShape, largest
from ..text import byte_size, shape_text
from .census import Census, Listing
from .stored import Layout


class Tier(NamedTuple):
    name: str
    shape: str
    number: str
    stored: str
    decoded: str


def tiers(layout: Layout, census: Census | None) -> list[Tier]:
    """For shards and chunks, `stored` is the mean of those that exist."""
    spec, counted = layout.spec, census if census and census.is_complete else None

    def decoded(shape: ChunkShape) -> str:
        return "varies" if spec.dtype.hasobject else byte_size(math.prod(largest(shape)) * spec.dtype.itemsize)

    def tier(name: str, grid: ChunkGrid, listing: Listing | None) -> Tier:
        number, stored = f"{grid.count:,}", "…"
        if listing is not None:
            number = number if len(listing) == grid.count else f"{len(listing):,} of {number}"
            stored = byte_size(float(listing.sizes.mean())) if len(listing) else "none"
        return Tier(name, shape_text(grid.chunks), number, stored, decoded(grid.chunks))

    total = byte_size(counted.stored_bytes) if counted else "…"
    found = [Tier("array", shape_text(spec.shape), "1", total, decoded(spec.shape))]
    if layout.shard_grid:
        found.append(tier("shard", layout.shard_grid, counted and counted.shards))
    found += [
        tier("inner shard", ChunkGrid(spec.shape, level.inner), None)._replace(stored="")
        for level in layout.levels[:-1]
    ]
    return [*found, tier(layout.unit, layout.grid, counted and counted.listing)]
