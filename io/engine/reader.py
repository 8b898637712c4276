import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import dtypes
from ..codecs.pipeline import Pipeline
from ..errors import DamagedChunk, DecodeFailure, explain
from ..limits import MAX_CHUNK_BYTES
from ..progress import Progress
from .batches import LARGEST_BATCHED, place_row, rows_of
from .cache import ChunkCache
from .grid import Box, Index, Piece, box_shape, largest
from .pool import REQUESTS, WORKERS, for_each
from .source import BoxSource, ChunkSource, Source, StoredChunk

# Below this, a chunk spends longer in Python than in its codec, and threads only fight over the GIL.
_THREADED_CHUNK_BYTES = 2**14
_BYTES_IN_FLIGHT = 2**28
_FEWEST_BATCHED = 8

# Once glibc has seen a block this large freed, it keeps freed memory. Else each chunk's buffers are fresh pages.
np.empty(2**23, np.uint8)

Allocator = Callable[[tuple[int, ...], np.dtype], np.ndarray]
Fetch = Callable[[Index], StoredChunk | None]


@dataclass
class Reading:
    """The values of a box, and the parts of it that hold no stored data."""

    values: np.ndarray
    missing: list[tuple[slice, ...]] = field(default_factory=list)
    damaged: list[tuple[tuple[slice, ...], DamagedChunk]] = field(default_factory=list)


class Reader:
    def __init__(self, path: str, source: Source, pipeline: Pipeline | None, dtype: np.dtype, fill: Any) -> None:
        self.path, self.source, self.pipeline, self.fill = path, source, pipeline, fill
        self.dtype = dtypes.native(dtype)
        self._fill = dtypes.filled((), self.dtype, fill)
        self._chunk_bytes = chunk_bytes = max(1, math.prod(largest(source.grid.chunks)) * dtype.itemsize)
        self.workers = 1 if chunk_bytes < _THREADED_CHUNK_BYTES or dtype.hasobject else WORKERS
        self.workers = max(1, min(self.workers, MAX_CHUNK_BYTES // chunk_bytes))
        """How many of its chunks are worth reading at once."""
        if source.is_remote:
            self.workers = max(self.workers, min(REQUESTS, _BYTES_IN_FLIGHT // chunk_bytes))

    def read(
        self,
        box: Box,
        *,
        tolerant: bool = False,
        cache: ChunkCache | None = None,
        progress: Progress | None = None,
        allocate: Allocator = np.empty,
    ) -> Reading:
        """Read a box. A failed request raises. So does a damaged chunk, unless `tolerant` asks for it to be listed."""
        stored = self._stored_part(box)
        if isinstance(self.source, BoxSource) and stored == box:
            try:
                if (values := self.source.read_box(box)) is not None:
                    return Reading(values)
            except (DecodeFailure, OSError):
                pass  # chunk by chunk, below, finds which part is at fault

        # Zeroed where the type has padding, so that equal values are equal bytes.
        reading = Reading((np.zeros if self.dtype.names else allocate)(box_shape(box), self.dtype))
        for axis, (span, part) in enumerate(zip(box, stored, strict=True)):
            if len(part) < len(span):
                beyond = tuple(slice(len(part) if a == axis else 0, len(s)) for a, s in enumerate(box))
                reading.values[beyond] = self._fill
                reading.missing.append(beyond)

        def place(piece: Piece, fetch: Fetch = self.fetch) -> None:
            if progress:
                progress.check()
            try:
                values = self._read_piece(piece, stored, cache, fetch)
                if values is None:
                    reading.missing.append(piece.in_box)
            except DamagedChunk as damage:
                if not tolerant:
                    raise
                values = None
                # A copy, since the traceback holds on to the chunk's bytes.
                reading.damaged.append((piece.in_box, DamagedChunk(damage.node, damage.key, damage.cause)))
            reading.values[(*piece.in_box, ...)] = self._fill if values is None else values

        pieces = list(self.source.grid.split(stored))
        if self.source.is_remote and len(pieces) > 1:
            self._place_remote(pieces, place, cache, progress or Progress())
        elif len(pieces) >= _FEWEST_BATCHED and cache is None and self._is_batched:
            self._place_rows(reading.values, pieces, place, progress or Progress())
        else:
            for_each(place, pieces, min(self.workers, len(pieces)))
        return reading

    @property
    def _is_batched(self) -> bool:
        chunks, is_small = self.source.grid.chunks, self._chunk_bytes <= LARGEST_BATCHED
        return is_small and chunks == largest(chunks) and bool(self.pipeline and self.pipeline.can_stack)

    def _place_rows(
        self, values: np.ndarray, pieces: list[Piece], place: Callable[..., None], progress: Progress
    ) -> None:
        source, pipeline, (axis, rows) = self.source, self.pipeline, rows_of(pieces, self._chunk_bytes)
        assert isinstance(source, ChunkSource) and pipeline
        shape = largest(source.grid.chunks)

        def place_whole(row: list[Piece]) -> None:
            progress.check()
            fetch = self._fetched(source.fetch_each, [piece.chunk for piece in row])
            found = () if fetch == self.fetch else (fetch(piece.chunk) for piece in row)
            streams = [stored.data for stored in found if stored and not stored.skipped]
            if len(streams) == len(row) and (stack := pipeline.decode_stack(streams, shape)) is not None:
                place_row(values, row, axis, stack)
                return
            for piece in row:  # each then tells of its own gap or damage
                place(piece, fetch)

        for_each(place_whole, rows, self.workers)

    def _place_remote(
        self, pieces: list[Piece], place: Callable[..., None], cache: ChunkCache | None, progress: Progress
    ) -> None:
        source = self.source
        if not isinstance(source, ChunkSource):
            for_each(place, pieces, self.workers)
            return
        wanted = {}
        for piece in pieces:
            if cache and cache.get((source, piece.chunk)) is not None:
                place(piece)
            else:
                wanted[piece.chunk] = piece

        def place_group(chunks: list[Index]) -> None:
            progress.check()
            fetch = self._fetched(source.fetch_together, chunks) if len(chunks) > 1 else self.fetch
            for chunk in chunks:
                place(wanted[chunk], fetch)

        for_each(place_group, source.neighbours(list(wanted)), self.workers)

    def _fetched(self, fetch_all: Callable[[list[Index]], list[StoredChunk | None]], chunks: list[Index]) -> Fetch:
        """If they cannot be fetched at once, one by one each will tell of its own damage."""
        try:
            return dict(zip(chunks, fetch_all(chunks), strict=True)).__getitem__
        except (DecodeFailure, OSError):
            return self.fetch

    def peek(self, box: Box, progress: Progress | None = None, allocate: Allocator = np.empty) -> np.ndarray:
        """A box's values for looking at only: one that is exactly a chunk is not copied."""
        grid = self.source.grid
        if isinstance(self.source, ChunkSource) and self.source.stored_shape is None and all(box):
            chunk = grid.chunk_of(tuple(span.start for span in box))
            if grid.box(chunk) == box and (stored := self.fetch(chunk)):
                values = self.decode(chunk, stored, tuple(slice(0, len(span)) for span in box))
                return np.asarray(values, self.dtype)
        return self.read(box, progress=progress, allocate=allocate).values

    def fetch(self, chunk: Index) -> StoredChunk | None:
        assert isinstance(self.source, ChunkSource)
        try:
            return self.source.fetch(chunk)
        except (DecodeFailure, OSError) as error:
            raise self.damage(chunk, error) from error

    def decode(self, chunk: Index, stored: StoredChunk, within: tuple[slice, ...] | None = None) -> np.ndarray:
        """A chunk's values, overhang included, or the part `within` it."""
        assert self.pipeline
        try:
            if not len(stored.data):
                raise DecodeFailure("file", "it is empty")
            return self.pipeline.decode(stored.data, self.source.grid.extent(chunk), within, stored.skipped)
        except DecodeFailure as error:
            raise self.damage(chunk, error) from error

    def damage(self, chunk: Index, error: Exception) -> DamagedChunk:
        return DamagedChunk(self.path, self.source.key(chunk), explain(error))

    def _read_piece(self, piece: Piece, box: Box, cache: ChunkCache | None, fetch: Fetch) -> np.ndarray | None:
        if isinstance(self.source, BoxSource):
            try:
                return self.source.read_box(tuple(span[part] for span, part in zip(box, piece.in_box, strict=True)))
            except (DecodeFailure, OSError) as error:
                raise self.damage(piece.chunk, error) from error
        key = (self.source, piece.chunk)
        values = cache.get(key) if cache else None
        if values is None:
            stored = fetch(piece.chunk)
            if stored is None or cache is None:
                return stored and self.decode(piece.chunk, stored, piece.in_chunk)
            cache.put(key, values := self.decode(piece.chunk, stored))
        return values[(*piece.in_chunk, ...)]

    def _stored_part(self, box: Box) -> Box:
        if self.source.stored_shape is None:
            return box
        limits = zip(box, self.source.stored_shape, strict=True)
        return tuple(range(span.start, min(span.stop, size), span.step) for span, size in limits)
