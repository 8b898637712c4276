"""The array decoded once into temporary files, cut by the target's blocks.

From one-map chunks to one-series chunks, every block needs every source chunk; this spares decoding them again for
each block. The source is read in passes. Each pass makes one file, in which a block's piece has a place that follows
from the two grids alone.
"""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from typing import Self
from uuid import uuid4

import numpy as np

from ..codecs.stages import as_bytes
from ..engine.grid import ChunkGrid, Index, box_shape, box_size, largest, slab_shape, whole
from ..engine.outlet import Outlet
from ..engine.pool import for_each
from ..engine.work import Work
from ..errors import SaveFailed
from ..progress import Progress
from .arena import Arena
from .blocks import plan_blocks
from .feed import Feed

SCRATCH_FOLDER = "scratch"
_SLAB_BYTES = 2**24
_SLABS_IN_FLIGHT = 8

Slices = tuple[slice, ...]


class Scratch:
    def __init__(self, outlet: Outlet, feed: Feed, blocks: ChunkGrid, memory: int) -> None:
        self._outlet, self._folder = outlet, f"{SCRATCH_FOLDER}/{uuid4().hex}"
        self._blocks, self._dtype = blocks, feed.reader.dtype
        self._slab_bytes = min(_SLAB_BYTES, memory // 32)
        grid = feed.grid
        smallest = plan_blocks(grid, grid.chunks, feed.element_bytes, memory // 2)
        self.passes = ChunkGrid(grid.shape, _grown_along_first(grid, smallest, feed.element_bytes, memory // 4))

    def write(self, index: Index, values: np.ndarray, wanted: Set[Index]) -> None:
        key = self._key(index)
        spool = self._outlet.spool(key)
        with open(spool, "wb") as file:
            for piece in self._blocks.split(self.passes.box(index)):
                for slab, offset, _ in self._slabs(index, piece.in_box) if piece.chunk in wanted else ():
                    file.seek(offset)
                    file.write(as_bytes(values[piece.in_box][slab]))
        self._outlet.put_spooled(key, spool)

    def read(self, block: Index, arena: Arena) -> np.ndarray:
        box, storage = self._blocks.box(block), self._outlet.storage
        values = arena(box_shape(box), self._dtype)

        def read_piece(piece: tuple[Index, Slices, Slices]) -> None:
            index, in_pass, in_block = piece
            for slab, offset, length in self._slabs(index, in_pass):
                data, target = storage.read(self._key(index), offset, length), values[in_block][slab]
                if data is None or len(data) < length:
                    raise SaveFailed("A temporary file was removed while the job ran. Try again.")
                target[...] = np.frombuffer(data, self._dtype).reshape(target.shape)

        for_each(read_piece, self.passes.split(box), min(self._outlet.in_flight, _SLABS_IN_FLIGHT))
        return values

    def _key(self, index: Index) -> str:
        return f"{self._folder}/{'.'.join(map(str, index))}"

    def _slabs(self, index: Index, piece: Slices) -> Iterator[tuple[Slices, int, int]]:
        """A piece in runs, each with its offset and length, so that no large piece is held twice."""
        extent, itemsize = box_shape(self.passes.box(index)), self._dtype.itemsize
        shape = tuple(part.stop - part.start for part in piece)
        # The pieces lie in C order, so those ahead of this one fill a box for each axis.
        offset = itemsize * sum(
            math.prod((*shape[:axis], part.start, *extent[axis + 1 :])) for axis, part in enumerate(piece)
        )
        for slab in ChunkGrid(shape, slab_shape(shape, itemsize, self._slab_bytes)).split(whole(shape)):
            length = itemsize * math.prod(part.stop - part.start for part in slab.in_box)
            yield slab.in_box, offset, length
            offset += length


class FillScratch(Work[None]):
    """Its items are the passes."""

    verb = "decode"

    def __init__(self, feed: Feed, scratch: Scratch, wanted: Set[Index]) -> None:
        self.reader, self._feed, self._scratch, self._wanted = feed.reader, feed, scratch, wanted
        self.item_bytes = math.prod(largest(scratch.passes.chunks)) * feed.element_bytes

    def run(self, items: Sequence[Index], report: Callable[[None], None], progress: Progress, cores: int) -> None:
        arena = Arena()
        for index in items:
            box = self._scratch.passes.box(index)
            self._scratch.write(index, self._feed.read(box, progress, arena), self._wanted)
            progress.advance(box_size(box))

    def stored_chunks(self, items: Sequence[Index]) -> Iterable[Index]:
        return self._feed.source_chunks(map(self._scratch.passes.box, items))

    def only(self, items: Sequence[Index]) -> Self:
        part = copy.copy(self)
        part._feed = self._feed.unlisted()
        return part


def _grown_along_first(grid: ChunkGrid, block: tuple, element_bytes: int, limit: int) -> tuple:
    """Fewer, larger passes make longer pieces."""
    grown = list(block)
    for axis, side in enumerate(block):
        if isinstance(side, int):
            room = limit // (math.prod(largest(tuple(grown))) * element_bytes)
            grown[axis] = side * max(1, min(room, -(-grid.shape[axis] // side)))
    return tuple(grown)
