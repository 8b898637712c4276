import math
from collections.abc import Iterable

import numpy as np

from .. import dtypes
from ..cached import cached_property
from ..engine.grid import Box, ChunkGrid, Index, box_shape
from ..engine.mapping import ValueMapping
from ..engine.reader import Allocator, Reader
from ..engine.source import StoredChunk
from ..progress import Progress
from .coverage import Coverage


class Feed:
    """A source array seen along the target's axes. Boxes may have a trailing dimension that the source lacks."""

    def __init__(self, reader: Reader, mapping: ValueMapping) -> None:
        self.reader, self.mapping = reader, mapping
        source = reader.source.grid
        self.grid = ChunkGrid(mapping.moved(source.shape), mapping.moved(source.chunks))
        self.rank = len(source.shape)

    def then(self, mapping: ValueMapping) -> "Feed":
        return Feed(self.reader, self.mapping.then(mapping))

    @cached_property
    def present(self) -> set[Index]:
        return self.survey(None)

    def survey(self, progress: Progress | None) -> set[Index]:
        """Find `present` now, in a way that can be cancelled."""
        self.present = {self.mapping.moved(chunk) for chunk, _ in self.reader.source.survey(None, progress).chunks}
        return self.present

    @property
    def is_dense(self) -> bool:
        return len(self.present) == self.grid.count

    @property
    def coverage(self) -> Coverage:
        return Coverage(self.grid, None if self.is_dense else self.present)

    def source_chunks(self, boxes: Iterable[Box]) -> set[Index]:
        """The stored chunks that the boxes touch, along the source's own axes."""
        coverage, axes = self.coverage, self.mapping.axes or range(self.rank)
        back = [axes.index(axis) for axis in range(self.rank)]
        return {tuple(chunk[axis] for axis in back) for box in boxes for chunk in coverage.chunks(box)}

    def unlisted(self) -> "Feed":
        """The same feed without the listing of its chunks, which may be large."""
        return Feed(self.reader, self.mapping)

    def gap_value(self) -> np.ndarray:
        """What a missing chunk's elements become."""
        return self.mapping.convert(dtypes.filled((1,) * self.rank, self.reader.dtype, self.reader.fill))

    def read(self, box: Box, progress: Progress | None = None, allocate: Allocator = np.empty) -> np.ndarray:
        """Stored values, not yet converted."""
        values = self.reader.peek(self.mapping.source_box(box[: self.rank]), progress, allocate)
        return values if self.mapping.axes is None else values.transpose(self.mapping.axes)

    def convert(self, values: np.ndarray, box: Box) -> np.ndarray:
        return self.mapping.convert(values).reshape(box_shape(box))

    def stored_chunk(self, chunk: Index) -> tuple[StoredChunk, np.ndarray] | None:
        """A chunk's bytes and the values inside the array that they decode to."""
        stored = self.reader.fetch(chunk)
        within = tuple(slice(0, size) for size in box_shape(self.grid.box(chunk)))
        return stored and (stored, self.reader.decode(chunk, stored, within))

    @property
    def element_bytes(self) -> int:
        """Memory per element; an allowance, for objects."""
        return self.reader.dtype.itemsize + 120 * self.reader.dtype.hasobject

    def stored_share(self) -> float:
        return len(self.present) / max(1, math.prod(self.grid.counts))
