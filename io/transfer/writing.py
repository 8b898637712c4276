"""Writing blocks of an array's values into a sink."""

from collections.abc import Callable, Iterable, Sequence
from typing import Self

import numpy as np

from ..engine.grid import Box, ChunkGrid, Index, box_size, box_slices
from ..engine.pool import for_each
from ..engine.sink import EncodingSink, Sink
from ..progress import Progress
from .arena import Arena
from .blocks import plan_blocks
from .blockwise import Blocks, BlockWork, in_flight
from .digest import values_digest
from .feed import Feed
from .scratch import Scratch

Written = tuple[Index, int]
"""A block, and the digest of its values."""


class WriteBlocks(BlockWork[Written]):
    verb = "write"

    def __init__(self, feed: Feed, sink: Sink, blocks: Blocks, copies_bytes: bool, scratch: Scratch | None) -> None:
        super().__init__(blocks, feed.coverage)
        self.reader, self._feed, self._sink = feed.reader, feed, sink
        self._copies_bytes, self._scratch = copies_bytes, scratch

    def run(self, items: Sequence[Index], report: Callable[[Written], None], progress: Progress, cores: int) -> None:
        blocks, arena = self._blocks, Arena()
        threads = blocks.threads(cores, max(self._sink.in_flight, in_flight(self.reader)))
        # The threads share out either the blocks, or the chunks of one block after another.
        held = min(threads, blocks.block_limit // max(1, blocks.block_bytes), len(items))
        chunks = max(map(blocks.chunks_in_block, (self._feed.grid, blocks.chunks)))
        by_block = held >= chunks or (held == threads and len(items) >= 2 * threads)
        for_each(
            lambda block: report((block, self._write_block(block, threads, arena, progress))),
            items,
            held if by_block else 1,
        )

    def stored_chunks(self, items: Sequence[Index]) -> Iterable[Index]:
        return () if self._scratch else self._feed.source_chunks(self._boxes(items))

    def only(self, items: Sequence[Index]) -> Self:
        part = super().only(items)
        part._feed = self._feed.unlisted()
        return part

    def _write_block(self, block: Index, threads: int, arena: Arena, progress: Progress) -> int:
        box, grid = self._blocks.grid.box(block), self._blocks.chunks
        digests: list[int] = []
        for part in self._parts(box):
            values = (
                None
                if self._copies_bytes
                else self._scratch.read(block, arena)
                if self._scratch
                else self._feed.read(part, progress, arena)
            )

            def write(chunk: Index, part: Box = part, values: np.ndarray | None = values) -> None:
                chunk_box = grid.box(chunk)
                if not self._is_gap(chunk_box):
                    piece = values
                    if values is not None and chunk_box != part:
                        piece = values[(*box_slices(chunk_box, part)[: self._feed.rank], ...)]
                    digests.append(values_digest(self._write_chunk(chunk, chunk_box, piece), chunk))
                progress.advance(box_size(chunk_box))

            for_each(write, grid.touching(part), threads)
            del values, write
        self._sink.complete(box)
        return sum(digests)

    def _parts(self, box: Box) -> list[Box]:
        """A block, or its parts where one shard is larger than the budget."""
        feed, blocks = self._feed, self._blocks
        if blocks.block_bytes <= blocks.block_limit:
            return [box]
        shape = plan_blocks(feed.grid, blocks.chunks.chunks[: feed.rank], feed.element_bytes, blocks.block_limit)
        parts = ChunkGrid(blocks.chunks.shape, (*shape, *blocks.grid.chunks[feed.rank :]))
        return [tuple(span[at] for span, at in zip(box, piece.in_box, strict=True)) for piece in parts.split(box)]

    def _write_chunk(self, chunk: Index, box: Box, values: np.ndarray | None) -> np.ndarray:
        feed, sink = self._feed, self._sink
        if values is None:
            assert isinstance(sink, EncodingSink)
            stored, values = feed.stored_chunk(chunk) or (None, feed.read(box))
            if stored and (not stored.skipped or sink.takes_skipped_stages):
                sink.store(chunk, stored)
                return np.asarray(values, feed.reader.dtype)
        values = feed.convert(values, box)
        values = values if values.flags.c_contiguous else values.copy(order="C")
        sink.write(chunk, values)
        return values
