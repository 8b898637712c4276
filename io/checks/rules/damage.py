"""Data that is lost. There is no repair: deleting a chunk or signing it again would only hide the loss."""

import math
from collections import Counter
from collections.abc import Iterator

from ...engine.grid import Index
from ...engine.shards import ShardedSource
from ...engine.strided import StridedSource
from ...formats.netcdf import FileBackend
from ...text import counted, shortened
from ..finding import Severity
from ..registry import Fault, Stage, rule
from ..subject import Subject

_MOST_MISSING_LISTED = 1_000_000


@rule("cut-file", Stage.STRUCTURE, Severity.ERROR, "netCDF-C, which returns zeros or fails; scipy and h5py")
def cut_file(subject: Subject) -> Iterator[Fault]:
    """A netCDF file is shorter than its header says. The values that are left stay viewable."""
    backend = subject.store.backend
    if not isinstance(backend, FileBackend):
        return
    if not subject.path and (backend.read_only_reason or "").startswith("it is cut"):
        yield Fault(f"Other programs cannot open the file: {backend.read_only_reason}.")
    if not subject.is_readable or not subject.scan.stored:
        return
    source = subject.array.stored.source
    last = tuple(count - 1 for count in source.grid.counts)
    places = {chunk: source.locate(chunk) for chunk in (*subject.scan.stored, last)}
    lost = [c for c, at in places.items() if at and at.offset is not None and at.offset + at.length > backend.file.size]
    if not lost:
        return
    array = subject.array
    if isinstance(source, StridedSource):
        what = (
            f"the last {array.size - _values_before(source, array.dtype.itemsize, backend.file.size):,} of "
            f"its {array.size:,} values are"
        )
    else:
        what = f"{len(lost):,} of its {counted(len(subject.scan.stored), 'chunk')} are"
    yield Fault(
        f"The file ends at byte {backend.file.size:,}, so {what} absent. Fetch or copy the file again.",
        chunks=subject.claim(lost),
    )


def _values_before(source: StridedSource, itemsize: int, end: int) -> int:
    shape, room = source.grid.shape, max(0, end - (source.offset or 0))
    if not shape:
        return 0
    rows, rest = divmod(room, source.strides[0])
    return rows * math.prod(shape[1:]) + min(math.prod(shape[1:]), rest // itemsize)


@rule("damaged-chunks", Stage.DAMAGE, Severity.ERROR, "every reader, for those regions")
def damaged_chunks(subject: Subject) -> Iterator[Fault]:
    """Chunks are empty, cut or corrupt, or their shard's index is. They are named and left in place, and the rest of
    the array stays viewable.
    """
    damaged = {chunk: cause for chunk, cause in sorted(subject.scan.damaged.items()) if chunk not in subject.explained}
    if damaged:
        source, causes = subject.array.stored.source, Counter(damaged.values())
        examples = {cause: source.key(chunk) for chunk, cause in reversed(damaged.items())}
        evidence = "; ".join(f"{examples[cause]} ({shortened(cause, 120)})" for cause, _ in causes.most_common(3))
        advice = "Restore them from a copy."
        if not subject.scan.sound:
            advice = "If the metadata may be wrong, try “Interpret as…” in the window; else restore them from a copy."
        yield Fault(f"{subject.scan.share(len(damaged))} cannot be read, such as {evidence}. {advice}", chunks=damaged)


@rule("missing-chunks", Stage.DAMAGE, Severity.NOTE, "every reader, which returns the fill value there")
def missing_chunks(subject: Subject) -> Iterator[Fault]:
    """A zarr or N5 array has no file for some chunks or shards. Writers leave out those that hold only the fill value,
    and a failed transfer loses others; the store cannot tell which. The chunk list names them, up to 1,000,000 for an
    array.
    """
    if not subject.keyed or not subject.scan.absent or not subject.array.ndim:
        return
    files, unit, present = subject.array.stored.source, "chunk", subject.scan.stored
    if isinstance(files, ShardedSource):
        files, unit = files.shards, "shard"
        present = [shard for shard, _ in files.survey(None, subject.progress).chunks]
    if not (count := files.grid.count - len(present)):
        return

    def missing() -> Iterator[tuple[str, Index | None]]:
        there = set(present)
        return ((files.key(at), at if unit == "chunk" else None) for at in files.grid if at not in there)

    is_listed = count <= _MOST_MISSING_LISTED
    yield Fault(
        f"There is no file for {count:,} of {counted(files.grid.count, unit)}. That is usual where all values are the "
        "fill value, but after a failed transfer they may be lost. "
        + ("The chunk list names them." if is_listed else "They are too many for the chunk list."),
        missing=missing if is_listed else None,
    )
