import math
import re
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from .. import dtypes
from ..engine.grid import Box, ChunkGrid, Index, box_shape, box_slices, largest
from ..engine.pool import WORKERS, for_each
from ..engine.reader import Reader
from ..engine.sink import EncodingSink, Sink
from ..errors import DamagedChunk, Refusal, SaveFailed, shown_path
from ..progress import Progress
from ..text import byte_size
from .arena import Arena
from .blocks import plan_blocks, rereads
from .checkpoint import Checkpoint
from .digest import values_digest
from .feed import Feed
from .scratch import Scratch

DEFAULT_MEMORY = 2**30
# A chunk in flight exists as stored bytes, decoded, converted, rearranged and encoded.
_COPIES_IN_FLIGHT = 5
_REREADS_WORTH_SCRATCH = 3


def parse_memory(text: str | None) -> int:
    """A budget such as 512MiB, 2GB or 1.5G. Nothing means the default."""
    if not text:
        return DEFAULT_MEMORY
    match = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([kmgt]?)(i?)(b?)\s*", text.lower())
    if match is None:
        raise Refusal(f"{text!r} is no memory budget. Write 512MiB, 2GB or 1.5G.")
    return int(float(match[1]) * (1000 if match[4] and not match[3] else 1024) ** "_kmgt".index(match[2] or "_"))


class Transfer:
    """One array's values on their way into a sink. `run` writes them; `verify` reads them back."""

    def __init__(self, feed: Feed, sink: Sink, memory: int, same_codecs: bool) -> None:
        """`same_codecs` says that no setting changes, so that chunks which decode alike can be copied as bytes."""
        self.feed, self.sink, self._memory = feed, sink, memory
        self.name = shown_path(feed.reader.path)
        rank, element = feed.rank, feed.element_bytes
        chunk_bytes = max(
            math.prod(largest(feed.grid.chunks)) * element,
            math.prod(largest(sink.grid.chunks)[:rank]) * element,
            math.prod(largest(sink.grid.chunks)) * sink.dtype.itemsize,
        )
        if chunk_bytes * _COPIES_IN_FLIGHT > memory:
            raise Refusal(
                f"{self.name}: chunks of {byte_size(chunk_bytes)} cannot be rewritten within a memory budget of "
                f"{byte_size(memory)}. Raise it to {byte_size(chunk_bytes * _COPIES_IN_FLIGHT + 2**20)} (--memory)."
            )
        self._workers = max(1, min(WORKERS, memory // 3 // (chunk_bytes * _COPIES_IN_FLIGHT)))
        self._block_limit = memory // 2
        extra = sink.grid.shape[rank:]
        block = plan_blocks(feed.grid, sink.unit[:rank], element, self._block_limit)
        self._blocks = ChunkGrid(sink.grid.shape, (*block, *(max(1, size) for size in extra)))
        self._block_bytes = math.prod(map(min, largest(block), feed.grid.shape)) * element
        self._digests: dict[Index, int] = {}

        gap = dtypes.filled((), dtypes.native(sink.dtype), sink.fill)
        self.keeps_gaps = (sink.keeps_gaps or (sink.can_stay_empty and not feed.present)) and (
            feed.is_dense or values_digest(feed.gap_value().ravel()) == values_digest(gap.ravel())
        )
        self.copies_bytes = (
            same_codecs
            and isinstance(sink, EncodingSink)
            and feed.mapping.is_identity
            and feed.grid.chunks == sink.grid.chunks
            and feed.reader.source.stored_shape in (None, feed.grid.shape)
            and feed.reader.pipeline is not None
            and feed.reader.pipeline.stages == sink.pipeline.stages
        )

    @property
    def layout(self) -> str:
        """What a checkpoint's block numbers refer to."""
        return repr((self._blocks.chunks, self.keeps_gaps))

    @property
    def scratch_bytes(self) -> int:
        """The temporary disk space that the job needs."""
        feed = self.feed
        wasteful = rereads(feed.grid, self._blocks.chunks[: feed.rank]) > _REREADS_WORTH_SCRATCH
        usable = self._block_bytes <= self._block_limit and len(self.sink.grid.shape) == feed.rank
        if not (wasteful and usable and feed.stored_share() > 0.1) or feed.reader.dtype.hasobject:
            return 0
        return math.prod(feed.grid.shape) * feed.element_bytes

    def run(self, scratch_folder: Path, checkpoint: Checkpoint, progress: Progress) -> None:
        todo = [block for block in self._blocks_with_data() if block not in checkpoint.digests]
        with ExitStack() as stack:
            scratch = None
            if todo and self.scratch_bytes:
                scratch = stack.enter_context(
                    closing(Scratch(scratch_folder, self._blocks, self.feed.reader.dtype, self._memory))
                )
                grid = self.feed.grid
                passes = plan_blocks(grid, grid.chunks, self.feed.element_bytes, self._block_limit)
                passes = _grown_along_first(grid, passes, self.feed.element_bytes, self._block_limit // 2)
                progress.begin(f"Decoding {self.name}", math.prod(grid.shape))
                scratch.fill(self.feed, ChunkGrid(grid.shape, passes), set(todo), progress)

            progress.begin(f"Writing {self.name}", sum(_count(self._blocks.box(block)) for block in todo))
            arena, finished = Arena(), stack.enter_context(checkpoint.recording())
            many_small = self._block_bytes * self._workers <= self._block_limit and len(todo) >= 2 * self._workers
            for_each(
                lambda block: finished(block, self._write_block(block, scratch, arena, progress)),
                todo,
                self._workers if many_small else 1,
            )
        self._digests = checkpoint.digests

    def verify(self, written: Reader, progress: Progress) -> None:
        progress.begin(f"Reading back {self.name}", sum(_count(self._blocks.box(block)) for block in self._digests))

        def check(block: Index) -> None:
            found: list[int] = []

            def read(chunk: Index) -> None:
                box = self.sink.grid.box(chunk)
                if not self._is_gap(box):
                    found.append(values_digest(written.peek(box), chunk))
                progress.advance(_count(box))

            for_each(read, self.sink.grid.touching(self._blocks.box(block)), self._workers)
            if sum(found) != self._digests[block]:
                where = ", ".join(f"{span.start}:{span.stop}" for span in self._blocks.box(block))
                raise SaveFailed(
                    f"{self.name}: the values read back from [{where}] differ from the source's. "
                    "If a filter such as delta cannot hold them exactly, leave it out; otherwise try again."
                )

        try:
            for_each(check, self._digests, self._workers if len(self._digests) >= 2 * self._workers else 1)
        except DamagedChunk as damage:
            cause = f"the new chunk {damage.key} cannot be read back ({damage.cause})"
            raise SaveFailed(f"{self.name}: {cause}. Check the disk, or choose other codecs.") from damage

    def _blocks_with_data(self) -> list[Index]:
        if self.feed.is_dense or not self.keeps_gaps:
            return list(self._blocks)
        extra = tuple(map(range, self.sink.grid.shape[self.feed.rank :]))
        boxes = (self.feed.grid.box(chunk) + extra for chunk in self.feed.present)
        return sorted({block for box in boxes for block in self._blocks.touching(box)})

    def _is_gap(self, box: Box) -> bool:
        return self.keeps_gaps and not self.feed.has_data(box)

    def _write_block(self, block: Index, scratch: Scratch | None, arena: Arena, progress: Progress) -> int:
        box = self._blocks.box(block)
        digests: list[int] = []
        for part in self._parts(box):
            values = (
                None
                if self.copies_bytes
                else scratch.read(block, arena)
                if scratch
                else self.feed.read(part, progress, arena)
            )

            def write(chunk: Index, part: Box = part, values: np.ndarray | None = values) -> None:
                chunk_box = self.sink.grid.box(chunk)
                if not self._is_gap(chunk_box):
                    slices = box_slices(chunk_box, part)[: self.feed.rank]
                    piece = None if values is None else values[(*slices, ...)]
                    digests.append(values_digest(self._write_chunk(chunk, chunk_box, piece), chunk))
                progress.advance(_count(chunk_box))

            for_each(write, self.sink.grid.touching(part), self._workers)
            del values, write
        self.sink.complete(box)
        return sum(digests)

    def _parts(self, box: Box) -> list[Box]:
        """A block, or its parts where one shard is larger than the budget."""
        if self._block_bytes <= self._block_limit:
            return [box]
        feed, grid = self.feed, self.sink.grid
        shape = plan_blocks(feed.grid, grid.chunks[: feed.rank], feed.element_bytes, self._block_limit)
        parts = ChunkGrid(grid.shape, (*shape, *self._blocks.chunks[feed.rank :]))
        return [tuple(span[at] for span, at in zip(box, piece.in_box, strict=True)) for piece in parts.split(box)]

    def _write_chunk(self, chunk: Index, box: Box, values: np.ndarray | None) -> np.ndarray:
        if values is None:
            assert isinstance(self.sink, EncodingSink)
            stored, values = self.feed.stored_chunk(chunk) or (None, self.feed.read(box))
            if stored and (not stored.skipped or self.sink.takes_skipped_stages):
                self.sink.store(chunk, stored)
                return np.asarray(values, self.feed.reader.dtype)
        values = self.feed.convert(values, box)
        values = values if values.flags.c_contiguous else values.copy(order="C")
        self.sink.write(chunk, values)
        return values


def _count(box: Box) -> int:
    return math.prod(box_shape(box))


def _grown_along_first(grid: ChunkGrid, block: tuple, element_bytes: int, limit: int) -> tuple:
    """Fewer, larger passes make longer pieces in the scratch file."""
    grown = list(block)
    for axis, side in enumerate(block):
        if isinstance(side, int):
            room = limit // (math.prod(largest(tuple(grown))) * element_bytes)
            grown[axis] = side * max(1, min(room, -(-grid.shape[axis] // side)))
    return tuple(grown)
