"""Reading back what was written, block by block."""

from collections.abc import Callable, Iterable, Sequence

from ..engine.grid import Index, box_size
from ..engine.pool import for_each
from ..engine.reader import Reader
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

            def read(chunk: Index) -> None:
                box = blocks.chunks.box(chunk)
                if not self._is_gap(box):
                    found.append(values_digest(self.reader.peek(box), chunk))
                progress.advance(box_size(box))

            for_each(read, blocks.chunks.touching(blocks.grid.box(block)), threads)
            report((block, sum(found)))

        by_block = len(items) >= min(2 * threads, blocks.chunks_in_block(blocks.chunks))
        for_each(check, items, min(threads, len(items)) if by_block else 1)

    def stored_chunks(self, items: Sequence[Index]) -> Iterable[Index]:
        grid = self._blocks.chunks
        return (c for box in self._boxes(items) for c in grid.touching(box) if not self._is_gap(grid.box(c)))
