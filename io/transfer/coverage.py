from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, replace

from ..engine.grid import Box, ChunkGrid, Index


@dataclass(frozen=True)
class Coverage:
    """Which chunks of a source exist, along the target's axes."""

    grid: ChunkGrid
    present: Set[Index] | None
    """None where all do."""

    def chunks(self, box: Box) -> Iterator[Index]:
        touched = self.grid.touching(box[: len(self.grid.shape)])
        return touched if self.present is None else filter(self.present.__contains__, touched)

    def has_data(self, box: Box) -> bool:
        return self.present is None or next(self.chunks(box), None) is not None

    def within(self, boxes: Iterable[Box]) -> "Coverage":
        if self.present is None:
            return self
        return replace(self, present={chunk for box in boxes for chunk in self.chunks(box)})
