import math
import re
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from .. import dtypes
from ..engine.grid import ChunkGrid, Index, box_size, largest
from ..engine.outlet import FolderOutlet, Outlet
from ..engine.reader import Reader
from ..engine.sink import EncodingSink, Sink
from ..engine.work import HERE, Runner
from ..errors import DamagedChunk, Refusal, SaveFailed, shown_path
from ..progress import Progress
from ..text import byte_size
from .blocks import plan_blocks, rereads
from .blockwise import Blocks
from .checkpoint import Checkpoint
from .digest import values_digest
from .feed import Feed
from .reading_back import ReadBack
from .scratch import SCRATCH_FOLDER, FillScratch, Scratch
from .writing import WriteBlocks, Written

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
        extra = sink.grid.shape[rank:]
        block = plan_blocks(feed.grid, sink.unit[:rank], element, memory // 2)
        self._digests: dict[Index, int] = {}

        gap = dtypes.filled((), dtypes.native(sink.dtype), sink.fill)
        self.keeps_gaps = (sink.keeps_gaps or (sink.can_stay_empty and not feed.present)) and (
            feed.is_dense or values_digest(feed.gap_value().ravel()) == values_digest(gap.ravel())
        )
        self._blocks = Blocks(
            ChunkGrid(sink.grid.shape, (*block, *(max(1, size) for size in extra))),
            sink.grid,
            block_bytes=math.prod(map(min, largest(block), feed.grid.shape)) * element,
            block_limit=memory // 2,
            most_threads=memory // 3 // (chunk_bytes * _COPIES_IN_FLIGHT),
            keeps_gaps=self.keeps_gaps,
        )
        self._copies_bytes = (
            same_codecs
            and isinstance(sink, EncodingSink)
            and feed.mapping.is_identity
            and feed.grid.chunks == sink.grid.chunks
            and feed.reader.source.stored_shape in (None, feed.grid.shape)
            and feed.reader.pipeline is not None
            and feed.reader.pipeline.stages == sink.pipeline.stages
        )

    @property
    def scratch_bytes(self) -> int:
        """The temporary space that the job needs."""
        feed, blocks = self.feed, self._blocks
        wasteful = rereads(feed.grid, blocks.grid.chunks[: feed.rank]) > _REREADS_WORTH_SCRATCH
        usable = blocks.block_bytes <= blocks.block_limit and len(self.sink.grid.shape) == feed.rank
        if not (wasteful and usable and feed.stored_share() > 0.1) or feed.reader.dtype.hasobject:
            return 0
        return math.prod(feed.grid.shape) * feed.element_bytes

    def run(self, temporary: Path | Outlet, checkpoint: Checkpoint, progress: Progress, runner: Runner = HERE) -> None:
        """`temporary` is the place for scratch files."""
        outlet = FolderOutlet(temporary) if isinstance(temporary, Path) else temporary
        todo = [block for block in self._blocks_with_data() if block not in checkpoint.digests]
        with ExitStack() as stack:
            scratch = None
            if todo and self.scratch_bytes:
                outlet.discard(SCRATCH_FOLDER)  # what a killed run left
                stack.callback(outlet.discard, SCRATCH_FOLDER)
                scratch = Scratch(outlet, self.feed, self._blocks.grid, self._memory)
                needed = sorted({at for block in todo for at in scratch.passes.touching(self._blocks.grid.box(block))})
                progress.begin(f"Decoding {self.name}", _size(scratch.passes, needed))
                runner.run(FillScratch(self.feed, scratch, set(todo)), needed, lambda _: None, progress)

            progress.begin(f"Writing {self.name}", _size(self._blocks.grid, todo))
            finished = stack.enter_context(checkpoint.recording())
            work = WriteBlocks(self.feed, self.sink, self._blocks, self._copies_bytes, scratch)
            runner.run(work, todo, lambda written: finished(*written), progress)
        self._digests = checkpoint.digests

    def verify(self, written: Reader, progress: Progress, runner: Runner = HERE) -> None:
        def compare(found: Written) -> None:
            block, digest = found
            if digest != self._digests[block]:
                where = ", ".join(f"{span.start}:{span.stop}" for span in self._blocks.grid.box(block))
                raise SaveFailed(
                    f"{self.name}: the values read back from [{where}] differ from the source's. "
                    "If a filter such as delta cannot hold them exactly, leave it out; otherwise try again."
                )

        progress.begin(f"Reading back {self.name}", _size(self._blocks.grid, self._digests))
        try:
            runner.run(ReadBack(written, self._blocks, self.feed.coverage), list(self._digests), compare, progress)
        except DamagedChunk as damage:
            cause = f"the new chunk {damage.key} cannot be read back ({damage.cause})"
            raise SaveFailed(f"{self.name}: {cause}. Check the disk, or choose other codecs.") from damage

    def _blocks_with_data(self) -> list[Index]:
        if self.feed.is_dense or not self.keeps_gaps:
            return list(self._blocks.grid)
        extra = tuple(map(range, self.sink.grid.shape[self.feed.rank :]))
        boxes = (self.feed.grid.box(chunk) + extra for chunk in self.feed.present)
        return sorted({block for box in boxes for block in self._blocks.grid.touching(box)})


def _size(grid: ChunkGrid, parts: Iterable[Index]) -> int:
    return sum(box_size(grid.box(part)) for part in parts)
