"""Reading back what was written, block by block."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import numpy as np

from ..engine.grid import Box, Index, box_size, box_slices
from ..engine.pool import for_each
from ..engine.reader import Reader
from ..engine.shards import ShardedSource
from ..engine.source import StoredChunk
from ..errors import DecodeFailure
from ..progress import Progress
from .blockwise import Blocks, BlockWork, in_flight
from .coverage import Coverage
from .digest import values_digest
from .writing import Written


class ReadBack(BlockWork[Written]):
    verb = "verify"

    def __init__(self, written: Reader, blocks: Blocks, coverage: Coverage) -> None:
        super().__init__(blocks, coverage)
        self.reader = written

    def run(self, items: Sequence[Index], report: Callable[[Written], None], progress: Progress, cores: int) -> None:
        blocks = self._blocks
        threads = blocks.threads(cores, in_flight(self.reader))

        def check(block: Index) -> None:
            found: list[int] = []

            def read(group: list[Index]) -> None:
                for chunk, stored in zip(group, self._fetched(group), strict=True):
                    box = blocks.chunks.box(chunk)
                    if not self._is_gap(box):
                        found.append(values_digest(self._values(chunk, box, stored), chunk))
                    progress.advance(box_size(box))

            chunks, source = blocks.chunks.touching(blocks.grid.box(block)), self.reader.source
            if source.is_remote and isinstance(source, ShardedSource):
                for_each(read, source.neighbours(list(chunks)), threads)
            else:
                for_each(read, ([chunk] for chunk in chunks), threads)
            report((block, sum(found)))

        by_block = len(items) >= min(2 * threads, blocks.chunks_in_block(blocks.chunks))
        for_each(check, items, min(threads, len(items)) if by_block else 1)

    def _fetched(self, group: list[Index]) -> Sequence[StoredChunk | None]:
        """Neighbours in a remote shard, with one request. Any others are left to be read one by one."""
        if len(group) > 1 and isinstance(self.reader.source, ShardedSource):
            with suppress(DecodeFailure):
                return self.reader.source.fetch_together(group)
        return [None] * len(group)

    def _values(self, chunk: Index, box: Box, stored: StoredChunk | None) -> np.ndarray:
        if stored is None:
            return self.reader.peek(box)
        return np.asarray(self.reader.decode(chunk, stored, box_slices(box, box)), self.reader.dtype)

    def stored_chunks(self, items: Sequence[Index]) -> Iterable[Index]:
        grid = self._blocks.chunks
        return (c for box in self._boxes(items) for c in grid.touching(box) if not self._is_gap(grid.box(c)))
