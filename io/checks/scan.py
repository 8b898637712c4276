"""One pass over an array's chunks: which cannot be read, and what values the others hold."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ..engine.grid import Index, largest
from ..engine.mapping import ValueMapping
from ..engine.pool import for_each
from ..engine.reader import Reader
from ..engine.work import HERE, Runner, Work
from ..errors import DamagedChunk, shown_path
from ..limits import MAX_CHUNK_BYTES
from ..nodes import Array
from ..progress import Progress
from ..transfer.blockwise import in_flight
from ..transfer.estimate import spread
from .tally import Tally

QUICK_LISTING = 20_000
_QUICK_CHUNKS = 8
_QUICK_BYTES = 2**24
_SMALL_ARRAY_CHUNKS, _SMALL_ARRAY_BYTES = 64, 2**20
_LARGEST_QUICK_CHUNK = 2**27
_MEMORY = 2**30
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


def scan_array(array: Array, deep: bool, follows_cf: bool, progress: Progress, runner: Runner = HERE) -> Scan:
    reader = array.stored
    grid = reader.source.grid
    found, all_listed = reader.source.survey(None if deep else QUICK_LISTING, progress)
    stored = sorted(chunk for chunk, _ in found)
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

    def note(seen: _Seen) -> None:
        damaged, tally = seen
        scan.damaged |= {chunk: cause for chunk, cause in damaged.items() if not _is_varlength(array, chunk, cause)}
        if scan.tally and tally:
            scan.tally.merge(tally)

    progress.begin(f"Checking {shown_path(array.path)}", len(chosen))
    work = _ReadChunks(reader, array.feed().mapping, scan.tally and Tally(array), chunk_bytes)
    runner.reading(array.store).run(work, chosen, note, progress)
    scan.damaged = dict(sorted(scan.damaged.items()))
    return scan


_Seen = tuple[dict[Index, str], Tally | None]
"""The damaged chunks among some, and the tally of the others."""


class _ReadChunks(Work[_Seen]):
    """It runs once, since it adds to its tally. Each of a cluster's tasks gets a copy of its own."""

    verb = "check"

    def __init__(self, reader: Reader, mapping: ValueMapping, tally: Tally | None, chunk_bytes: int) -> None:
        self.reader, self._mapping, self._tally, self.item_bytes = reader, mapping, tally, chunk_bytes

    def run(self, items: Sequence[Index], report: Callable[[_Seen], None], progress: Progress, cores: int) -> None:
        reader, damaged, tally = self.reader, {}, self._tally

        def read(chunk: Index) -> None:
            try:
                values = reader.read(reader.source.grid.box(chunk)).values
            except DamagedChunk as damage:
                damaged[chunk] = damage.cause
            else:
                if tally:
                    tally.add(self._mapping.convert(values))
            progress.advance()

        threads = in_flight(reader) or min(reader.workers, cores)
        for_each(read, items, min(threads, _MEMORY // (4 * self.item_bytes)))
        report((damaged, tally))

    def stored_chunks(self, items: Sequence[Index]) -> Sequence[Index]:
        return items


def _sample(stored: list[Index], count: int) -> list[Index]:
    """The last chunk is always among them: it is where a cut file or an unpadded edge shows."""
    return stored if len(stored) <= count else [*spread(stored[:-1], count - 1), stored[-1]]


def _is_varlength(array: Array, chunk: Index, cause: str) -> bool:
    """N5's varlength blocks are sound, though they hold no box of values."""
    try:
        return "varlength" in cause and array.block(chunk) is not None
    except DamagedChunk:
        return False
