"""Where chunks are written. A sink is made from one array's attributes and takes none per call."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from .. import dtypes
from ..codecs.pipeline import Pipeline
from .grid import Box, ChunkGrid, ChunkShape, Index
from .source import StoredChunk


class Sink(ABC):
    """Safe to call from several threads, for different chunks."""

    grid: ChunkGrid
    dtype: np.dtype
    fill: Any = None
    keeps_gaps: bool = False
    """Whether a chunk may be left out, to read as `fill`."""
    can_stay_empty: bool = False
    """Whether all may be, even if single ones may not."""
    in_flight: int = 0
    """How many writes are worth waiting for at once, where that is not a matter of cores."""

    @property
    def unit(self) -> ChunkShape:
        """The smallest block that can be completed on its own."""
        return self.grid.chunks

    @abstractmethod
    def write(self, chunk: Index, values: np.ndarray) -> None:
        """`values` are those inside the array, without overhang."""

    def complete(self, box: Box) -> None:  # noqa: B027 - only shards have anything to finish
        """Nothing more will be written in these units."""


class EncodingSink(Sink):
    pipeline: Pipeline
    keeps_gaps = True
    takes_skipped_stages = False

    def write(self, chunk: Index, values: np.ndarray) -> None:
        self.store(chunk, StoredChunk(encode_chunk(self.pipeline, values, self.grid.extent(chunk), self.fill)))

    @abstractmethod
    def store(self, chunk: Index, stored: StoredChunk) -> None: ...


def encode_chunk(pipeline: Pipeline, values: np.ndarray, extent: tuple[int, ...], fill: Any) -> memoryview:
    if values.shape != extent and not pipeline.crops_edges:
        values = dtypes.padded(values, extent, dtypes.native(pipeline.dtype), fill)
    with np.errstate(invalid="ignore"):  # a filter may cast the NaN in the overhang
        return pipeline.encode(values)
