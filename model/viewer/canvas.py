"""A patch being read tile by tile, from the middle outward."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...io.engine.cache import ChunkCache
from ...io.engine.grid import Box, ChunkGrid
from ...io.engine.pool import for_each
from ...io.progress import Progress
from ...io.remote.errors import RemoteFailure
from ..cells import Cells, Part, State, Tile
from .patch import Patch, chunk_sides, has_chunks

# After so many, the server is taken to be down, and the rest is not asked for.
_FAILURES_BORNE = 32


class Canvas:
    """`fill` runs on one thread, and any other may take `cells` meanwhile."""

    def __init__(self, patch: Patch, cache: ChunkCache, keeps_chunks: bool = True) -> None:
        self.patch, self._cache = patch, cache
        # Chunks that do not fit would only push each other out. Then just what is cut from them is kept.
        self._keeps_chunks = keeps_chunks and fits_cache(patch, cache.budget * 3 // 4)
        self._sheets: dict[int, Tile] = {}
        self._failures: list[str] = []
        self._holed: set[int] = set()
        self.arrived: list[Part] = []
        self._is_whole = False

    def fill(self, progress: Progress) -> None:
        slicing = self.patch.slicing
        shape = [1 if axis is None else len(self.patch.box[axis]) for axis in (slicing.y, slicing.x)]
        self.arrived.clear()
        self._sheets = {
            channel: Tile(np.zeros(shape, slicing.array.dtype), np.zeros(shape, np.uint8), [])
            for channel in self.patch.channels
        }

        def place(in_box: tuple[slice, ...]) -> None:
            rows, columns = part = slicing.cells(in_box)
            for channel, (stored, absent, damaged) in self._sheets.items():
                tile = self._tile_or_failure(in_box, channel, progress)
                stored[part] = tile.stored
                if tile.absent is not None and absent is not None:
                    absent[part] = tile.absent
                    damaged += [((_moved(r, rows), _moved(c, columns)), why) for (r, c), why in tile.damaged]
                    self._holed.add(channel)
            self.arrived.append(part)

        for_each(place, self._tiles(), slicing.array.stored.workers)
        self._is_whole = True

    def cells(self, channel: int) -> Cells:
        """What has arrived so far."""
        stored, absent, damaged = self._sheets[channel]
        assert absent is not None
        if self._is_whole:
            tile = Tile(stored, absent if channel in self._holed else None, damaged)
        else:
            states = np.full(absent.shape, State.LOADING, np.uint8)
            for part in self.arrived[:]:
                states[part] = absent[part]
            tile = Tile(stored.copy(), states, damaged[:])
        return Cells.of(self.patch.slicing, self.patch.box_of(channel), tile)

    def _tiles(self) -> Iterator[tuple[slice, ...]]:
        """Each tile's part of the box."""
        patch, sides = self.patch, self.patch.tile_sides()
        parts, distances = [], np.zeros(())
        for size, side, span in zip(patch.slicing.shape, sides, patch.box, strict=True):
            parts.append([piece.in_box[0] for piece in ChunkGrid((size,), (side,)).split((span,))])
            offsets = np.array([part.start + part.stop - len(span) for part in parts[-1]], float) * span.step
            distances = np.add.outer(distances, offsets**2)
        order = np.unravel_index(np.argsort(distances, axis=None, kind="stable"), distances.shape)
        for positions in zip(*(along.tolist() for along in order), strict=True):
            yield tuple(along[at] for along, at in zip(parts, positions, strict=True))

    def _tile_or_failure(self, in_box: tuple[slice, ...], channel: int, progress: Progress) -> Tile:
        if len(self._failures) < _FAILURES_BORNE:
            try:
                return self._tile(in_box, channel, progress)
            except RemoteFailure as failure:
                self._failures.append(str(failure))
        height, width = (part.stop - part.start for part in self.patch.slicing.cells(in_box))
        stored, absent = np.zeros((), self.patch.slicing.array.dtype), np.array(State.FAILED, np.uint8)
        return Tile(stored, absent, [((slice(0, height), slice(0, width)), self._failures[-1])])

    def _tile(self, in_box: tuple[slice, ...], channel: int, progress: Progress) -> Tile:
        progress.check()
        slicing, cache, array = self.patch.slicing, self._cache, self.patch.slicing.array
        box: Box = tuple(span[part] for span, part in zip(self.patch.box_of(channel), in_box, strict=True))
        source = array.stored.source
        # A staged re-encode changes the values that come from the same source.
        key = source, array.record if array.record.reencoding else None, slicing.y, slicing.x, box
        first_chunk = tuple(span.start // side for span, side in zip(box, chunk_sides(slicing), strict=True))
        with cache.turn_to_load((source, first_chunk)):
            if (tile := cache.get(key)) is None:
                tile = Tile.read(slicing, box, cache if self._keeps_chunks else None, progress)
                # An error is never kept: it may pass.
                if not tile.damaged and (tile.absent is not None or not self._keeps_chunks):
                    cache.put(key, tile, tile.stored.nbytes + (0 if tile.absent is None else tile.absent.nbytes))
        return tile


def fits_cache(patch: Patch, room: int) -> bool:
    return has_chunks(patch.slicing.array) and patch.decoded_bytes <= room


def prefetch(patches: Sequence[Patch], cache: ChunkCache, progress: Progress) -> None:
    """On a disk this leaves a core to the picture that is wanted now."""
    canvases = [Canvas(patch, cache) for patch in patches]
    tiles = ((canvas, tile, c) for canvas in canvases for tile in canvas._tiles() for c in canvas.patch.channels)
    workers = patches[0].slicing.array.stored.workers - (not patches[0].is_remote)
    for_each(lambda item: item[0]._tile(item[1], item[2], progress), tiles, workers)


def _moved(part: slice, within: slice) -> slice:
    return slice(within.start + part.start, within.start + part.stop)
