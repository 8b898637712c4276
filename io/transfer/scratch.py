import math
import tempfile
import threading
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

import numpy as np

from ..codecs.stages import as_bytes
from ..engine.grid import ChunkGrid, Index, box_shape, slab_shape, whole
from ..progress import Progress
from .arena import Arena
from .feed import Feed

_PIECE_BYTES = 2**24


class Scratch:
    """The array decoded once into a temporary file, cut by the target's blocks.

    From one-map chunks to one-series chunks, every block needs every source chunk; this spares decoding them
    again for each block.
    """

    def __init__(self, folder: Path, blocks: ChunkGrid, dtype: np.dtype, memory: int) -> None:
        self._piece_bytes = min(_PIECE_BYTES, memory // 32)
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 - closed by close()
        self._blocks, self._dtype = blocks, dtype
        self._pieces: dict[Index, list[tuple[tuple[slice, ...], int]]] = defaultdict(list)
        self._lock = threading.Lock()

    def fill(self, feed: Feed, passes: ChunkGrid, wanted: Collection[Index], progress: Progress) -> None:
        arena = Arena()
        for index in passes:
            box = passes.box(index)
            pieces = [piece for piece in self._blocks.split(box) if piece.chunk in wanted]
            if pieces:
                values = feed.read(box, progress, arena)
                for piece in pieces:
                    self._append(piece.chunk, piece.in_chunk, values[piece.in_box])
                del values
            progress.advance(math.prod(box_shape(box)))

    def _append(self, block: Index, place: tuple[slice, ...], values: np.ndarray) -> None:
        # In slabs, so that neither writing nor reading needs a second copy of a large piece.
        slabs = ChunkGrid(values.shape, slab_shape(values.shape, values.itemsize, self._piece_bytes))
        for slab in slabs.split(whole(values.shape)):
            at = tuple(slice(p.start + s.start, p.start + s.stop) for p, s in zip(place, slab.in_box, strict=True))
            self._pieces[block].append((at, self._file.tell()))
            self._file.write(as_bytes(values[slab.in_box]))

    def read(self, block: Index, arena: Arena) -> np.ndarray:
        values = arena(box_shape(self._blocks.box(block)), self._dtype)
        for place, offset in self._pieces[block]:
            target = values[place]
            with self._lock:
                self._file.seek(offset)
                data = self._file.read(target.nbytes)
            target[...] = np.frombuffer(data, self._dtype).reshape(target.shape)
        return values

    def close(self) -> None:
        self._file.close()
