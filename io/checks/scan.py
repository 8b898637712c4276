"""One pass over an array's chunks: which cannot be read, and what values the others hold."""

import itertools
import math
import threading
from dataclasses import dataclass, field

from ..engine.grid import Index, largest
from ..engine.pool import WORKERS, for_each
from ..errors import DamagedChunk, shown_path
from ..limits import MAX_CHUNK_BYTES
from ..nodes import Array
from ..progress import Progress
from ..transfer.estimate import spread
from .tally import Tally

QUICK_LISTING = 20_000
_QUICK_CHUNKS = 8
_QUICK_BYTES = 2**24
_SMALL_ARRAY_CHUNKS, _SMALL_ARRAY_BYTES = 64, 2**20
_LARGEST_QUICK_CHUNK = 2**27
_MEMORY = 2**30
_THREADED_CHUNK_BYTES = 2**14
_CF_NAMES = {"_FillValue", "missing_value", "scale_factor", "add_offset", "valid_range", "valid_min", "valid_max"}


@dataclass
class Scan:
    stored: list[Index]
    """The chunks that exist, in order. A quick check lists only so many."""
    absent: int
    is_complete: bool
    """Whether every stored chunk was read."""
    read: list[Index]
    damaged: dict[Index, str] = field(default_factory=dict)
    """With the cause."""
    tally: Tally | None = None
    """For numbers that have a meaning by the CF conventions."""

    @property
    def sound(self) -> list[Index]:
        return [chunk for chunk in self.read if chunk not in self.damaged]

    def share(self, count: int) -> str:
        """Such as "2 of 6 chunks"."""
        whole = f"{len(self.read):,} chunk{'s' * (len(self.read) != 1)}" + ("" if self.is_complete else " sampled")
        return f"{count:,} of {whole}"


def scan_array(array: Array, deep: bool, follows_cf: bool, progress: Progress) -> Scan:
    reader, feed = array.stored, array.feed()
    grid = reader.source.grid
    stored = sorted(chunk for chunk, _ in itertools.islice(reader.source.present(), None if deep else QUICK_LISTING))
    all_listed = deep or len(stored) < QUICK_LISTING
    chunk_bytes = max(1, math.prod(largest(grid.chunks)) * reader.dtype.itemsize)
    if chunk_bytes > (MAX_CHUNK_BYTES if deep else _LARGEST_QUICK_CHUNK):
        chosen = []
    elif len(stored) <= _SMALL_ARRAY_CHUNKS and len(stored) * chunk_bytes <= _SMALL_ARRAY_BYTES:
        chosen = stored
    else:
        chosen = stored if deep else _sample(stored, max(1, min(_QUICK_CHUNKS, _QUICK_BYTES // chunk_bytes)))
    scan = Scan(stored, grid.count - len(stored) if all_listed else 0, all_listed and chosen == stored, chosen)
    is_cf = follows_cf or not _CF_NAMES.isdisjoint(array.attrs) or array.meaning.clock
    if is_cf and array.dtype.kind in "biuf":
        scan.tally = Tally(array)
    lock = threading.Lock()

    def read(chunk: Index) -> None:
        try:
            values = reader.read(grid.box(chunk)).values
        except DamagedChunk as damage:
            with lock:
                if not _is_varlength(array, chunk, damage):
                    scan.damaged[chunk] = damage.cause
        else:
            if scan.tally:
                scan.tally.add(feed.mapping.convert(values))
        progress.advance()

    progress.begin(f"Checking {shown_path(array.path)}", len(chosen))
    threaded = chunk_bytes >= _THREADED_CHUNK_BYTES and not reader.dtype.hasobject
    for_each(read, chosen, min(WORKERS, _MEMORY // (4 * chunk_bytes)) if threaded else 1)
    return scan


def _sample(stored: list[Index], count: int) -> list[Index]:
    """The last chunk is always among them: it is where a cut file or an unpadded edge shows."""
    return stored if len(stored) <= count else [*spread(stored[:-1], count - 1), stored[-1]]


def _is_varlength(array: Array, chunk: Index, damage: DamagedChunk) -> bool:
    """N5's varlength blocks are sound, though they hold no box of values."""
    try:
        return "varlength" in damage.cause and array.block(chunk) is not None
    except DamagedChunk:
        return False
