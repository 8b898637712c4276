"""What reading a selection takes: exactly, for today's chunks, and by estimate for others."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ..engine.grid import Box, ChunkGrid, box_shape, largest
from ..engine.keyed import KeyedSource
from ..engine.selection import parse_selection
from ..engine.shards import ShardedSource
from ..engine.strided import StridedSource
from ..errors import DecodeFailure, Refusal
from ..formats.dialect import KeyedAttributes
from ..progress import Progress
from ..storage import Entry, Storage
from .census import Census
from .stored import Layout, edges

_INDEX_ENTRY_BYTES = 16


@dataclass(frozen=True)
class Cost:
    """Of one read with nothing cached. Metadata, and HDF5's chunk index with it, is not counted."""

    chunks: int
    requests: int
    fetched: int
    decoded: int
    wanted: int

    @property
    def amplification(self) -> float:
        """Bytes decoded for each byte wanted."""
        return self.decoded / self.wanted if self.wanted else 0.0


def parse_box(text: str, shape: tuple[int, ...]) -> Box:
    """A selection as numpy spells it, without steps: `0, :, 10:20`."""
    key: list[object] = []
    try:
        for word in filter(None, (word.strip() for word in text.strip().strip("[]").split(","))):
            if ":" in word:
                start, stop = (int(end) if end.strip() else None for end in word.split(":"))
                key.append(slice(start, stop))
            else:
                key.append(... if word == "..." else int(word))
        box = parse_selection(tuple(key), shape)[0]
    except ValueError:
        raise Refusal(
            f"{text!r} is no selection. Write an index or start:stop for each dimension: 0, :, 10:20"
        ) from None
    except IndexError as error:
        raise Refusal(f"{text!r} does not fit the array: {error}.") from None
    if not all(box):
        raise Refusal(f"{text!r} selects nothing. Each start must come before its stop.")
    return box


def box_text(box: Box, shape: tuple[int, ...]) -> str:
    return ", ".join(
        str(span.start) if len(span) == 1 else ":" if len(span) == size else f"{span.start}:{span.stop}"
        for span, size in zip(box, shape, strict=True)
    )


def touched(grid: ChunkGrid, box: Box) -> Box:
    """The chunks that a box touches, as a box of the grid."""
    return tuple(range(grid.position(a, span[0]), grid.position(a, span[-1]) + 1) for a, span in enumerate(box))


def read_cost(census: Census, box: Box, progress: Progress | None = None) -> Cost:
    layout, itemsize = census.layout, census.layout.spec.dtype.itemsize
    source, wanted = layout.source, _count(box) * itemsize
    written = zip(box, source.stored_shape or layout.spec.shape, strict=True)
    box = tuple(range(span.start, min(span.stop, size)) for span, size in written)
    if not all(box):
        return Cost(0, 0, 0, 0, wanted)
    chunks = _count(touched(layout.grid, box))
    if isinstance(source, StridedSource):
        requests, fetched = (0, 0) if source.offset is None else _runs(source, box)
        return Cost(chunks, requests, fetched, fetched, wanted)
    present = census.listing.within(touched(layout.grid, box))
    extents = np.full(len(present), float(itemsize))
    for axis, at in enumerate(present.chunks.T):
        extents *= edges(layout.grid, axis, at + 1) - edges(layout.grid, axis, at)
    requests, fetched = len(present), int(present.sizes.sum())
    if len(layout.levels) > 1 or any(level.wrapping for level in layout.levels):
        requests, fetched = _rehearsed(layout, box, progress or Progress())
    elif grid := layout.shard_grid:
        # Each shard is asked for its size; one that exists, for its index too.
        shards = census.shards.within(touched(grid, box))
        requests += _count(touched(grid, box)) + len(shards)
        fetched += sum(layout.levels[0].index_size(grid.extent(tuple(shard))) for shard in shards.chunks.tolist())
    elif layout.files:
        requests = chunks  # only asking tells that a chunk is missing
    return Cost(chunks, requests, fetched, int(extents.sum()), wanted)


def estimated_cost(census: Census, box: Box, chunks: tuple[int, ...], shards: tuple[int, ...] | None) -> Cost:
    """Under another chunking, if every chunk exists and compresses as today's do on average."""
    spec = census.layout.spec
    count = _count(touched(ChunkGrid(spec.shape, chunks), box))
    requests, decoded = count, count * math.prod(chunks) * spec.dtype.itemsize
    held = float(census.decoded_sizes.sum())
    compresses = held and (spec.codecs or spec.dtype.hasobject)
    fetched = decoded
    if compresses:
        # Overhang compresses to almost nothing, so only the part inside the array counts.
        covered = zip(touched(ChunkGrid(spec.shape, chunks), box), chunks, spec.shape, strict=True)
        inside = math.prod(min(span.stop * side, size) - span.start * side for span, side, size in covered)
        fetched = round(inside * spec.dtype.itemsize * float(census.listing.sizes.sum()) / held)
    if shards:
        files = _count(touched(ChunkGrid(spec.shape, shards), box))
        requests += 2 * files
        fetched += files * (math.prod(shards) // math.prod(chunks) * _INDEX_ENTRY_BYTES + 4)
    return Cost(count, requests, fetched, decoded, _count(box) * spec.dtype.itemsize)


def shards_for(layout: Layout, chunks: tuple[int, ...]) -> tuple[int, ...] | None:
    """Today's shards, grown to hold a whole number of other chunks."""
    if layout.spec.shards is None:
        return None
    return tuple(-(-shard // side) * side for shard, side in zip(largest(layout.spec.shards), chunks, strict=True))


def _count(box: Box) -> int:
    return math.prod(box_shape(box))


def _runs(source: StridedSource, box: Box) -> tuple[int, int]:
    """Parts of one shape cost the same, so each shape is worked out once."""
    split = source.split(box)
    if split is None:
        return 1, source.span(box)[1]
    axis, rows = split
    whole, rest = divmod(len(box[axis]), rows)
    requests = fetched = 0
    for times, length in ((whole, rows), (1, rest)):
        if times and length:
            part = _runs(source, (*box[:axis], box[axis][:length], *box[axis + 1 :]))
            requests, fetched = requests + times * part[0], fetched + times * part[1]
    return requests, fetched


class _Counting(Storage):
    def __init__(self, base: Storage) -> None:
        self._base, self.requests, self.fetched = base, 0, 0

    def read(self, key: str, start: int = 0, length: int | None = None) -> bytes | None:
        data = self._base.read(key, start, length)
        self.requests, self.fetched = self.requests + 1, self.fetched + len(data or b"")
        return data

    def size(self, key: str) -> int | None:
        self.requests += 1
        return self._base.size(key)

    def entries(self, folder: str) -> list[Entry] | None:
        return self._base.entries(folder)

    def files(self, folder: str) -> Iterator[tuple[str, int]]:
        return self._base.files(folder)

    def close(self) -> None:
        """The store closes the storage underneath."""


def _rehearsed(layout: Layout, box: Box, progress: Progress) -> tuple[int, int]:
    """Nested shards, and those encoded as a whole, are looked through as the reader would, short of the chunks."""
    assert layout.files
    assert isinstance(layout.encoding, KeyedAttributes)
    storage = _Counting(layout.files.storage)
    files = KeyedSource(storage, layout.array.path, layout.encoding.keys, layout.files.grid)
    source, requests, fetched = ShardedSource(files, layout.levels), 0, 0
    for chunk in layout.grid.touching(box):
        progress.check()
        with suppress(DecodeFailure):
            if (found := source.locate(chunk)) and found.offset is not None:
                requests, fetched = requests + 1, fetched + found.length
    return requests + storage.requests, fetched + storage.fetched
