"""A pass over every value, so that a loss or an overflow is known before anything is written."""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from ..engine.grid import ChunkGrid
from ..engine.pool import for_each
from ..errors import shown_path
from ..progress import Progress
from ..transfer.blocks import plan_blocks
from ..transfer.feed import Feed

Finding = TypeVar("Finding")
_BLOCK_BYTES = 2**22
# Small enough that the temporaries of the arithmetic stay in the processor's cache.
_RUN = 2**16


def survey(feed: Feed, look: Callable[[np.ndarray], Finding], progress: Progress | None = None) -> list[Finding]:
    """What `look` finds in each flat run of values, and in the value that missing chunks read as."""
    progress, grid, found = progress or Progress(), feed.grid, []
    if feed.is_dense:
        grid = ChunkGrid(grid.shape, plan_blocks(grid, grid.chunks, feed.element_bytes, _BLOCK_BYTES))
    else:
        found.append(look(feed.gap_value().reshape(-1)))
    boxes = [grid.box(block) for block in (grid if feed.is_dense else feed.present)]
    progress.begin(f"Surveying {shown_path(feed.reader.path)}", sum(math.prod(map(len, box)) for box in boxes))

    def visit(box: tuple[range, ...]) -> None:
        values = feed.mapping.convert(feed.read(box)).reshape(-1)
        found.extend(look(values[start : start + _RUN]) for start in range(0, len(values), _RUN))
        progress.advance(len(values))

    for_each(visit, boxes)
    return found
