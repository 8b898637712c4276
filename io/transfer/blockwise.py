import copy
import math
from abc import ABC
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from ..engine.grid import Box, ChunkGrid, Index, largest
from ..engine.reader import Reader
from ..engine.work import Result, Work
from .coverage import Coverage


@dataclass(frozen=True)
class Blocks:
    """How a target is cut into the parts that are held in memory, written and checked together."""

    grid: ChunkGrid
    chunks: ChunkGrid
    """The target's own."""
    block_bytes: int
    block_limit: int
    """The memory for all blocks that are held at once."""
    most_threads: int
    """As many chunks as the rest of the memory holds."""
    keeps_gaps: bool

    def threads(self, cores: int, in_flight: int) -> int:
        return max(1, min(max(cores, in_flight), self.most_threads))

    def chunks_in_block(self, chunks: ChunkGrid) -> int:
        sides = zip(largest(self.grid.chunks), chunks.shape, largest(chunks.chunks), strict=False)
        return math.prod(-(-min(block, size) // chunk) for block, size, chunk in sides)


def in_flight(reader: Reader) -> int:
    """How many reads are worth waiting for at once, where that is not a matter of cores."""
    return reader.workers if reader.source.is_remote else 0


class BlockWork(Work[Result], ABC):
    """Work whose items are blocks."""

    def __init__(self, blocks: Blocks, coverage: Coverage) -> None:
        self._blocks, self._coverage, self.item_bytes = blocks, coverage, blocks.block_bytes

    def only(self, items: Sequence[Index]) -> Self:
        part = copy.copy(self)
        part._coverage = self._coverage.within(self._boxes(items))
        return part

    def _boxes(self, blocks: Sequence[Index]) -> Iterator[Box]:
        return map(self._blocks.grid.box, blocks)

    def _is_gap(self, box: Box) -> bool:
        return self._blocks.keeps_gaps and not self._coverage.has_data(box)
