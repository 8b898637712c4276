"""What lies where in one file: a shard, a chunk's own file, or a whole netCDF file."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from ..engine.grid import Index
from ..engine.shards import ABSENT, ShardedSource
from ..engine.source import REMOTE_GLANCE
from ..errors import Cancelled, ChunkscopeError, DecodeFailure, shown_path
from ..formats.n5.blocks import N5Pipeline
from ..formats.netcdf3.backend import Netcdf3Backend
from ..nodes import Array
from ..progress import Progress
from ..remote.errors import RemoteFailure
from ..text import counted
from .fields import n5_fields
from .stored import Layout


class Kind(StrEnum):
    DATA = "this array"
    OTHER = "other arrays"
    HEADER = "header"
    INDEX = "index"
    GAP = "unused"
    PADDING = "padding"
    METADATA = "HDF5 metadata, heaps or free space"
    DAMAGED = "unreadable"


class Region(NamedTuple):
    start: int
    length: int
    kind: Kind
    path: str = ""
    chunk: Index | None = None
    name: str = ""
    """What the chunk is called, or a remark on a region that is none."""

    @property
    def title(self) -> str:
        if self.chunk is None:
            return f"{self.kind}: {self.name}" if self.name else str(self.kind)
        which = {"chunk": f" chunk {list(self.chunk)}", "record": f" record {self.chunk[0] if self.chunk else 0}"}
        return shown_path(self.path) + which.get(self.name, "")

    @property
    def text(self) -> str:
        return f"{self.title}, {counted(self.length, 'byte')} at offset {self.start:,}"


@dataclass(eq=False)
class ByteMap:
    file: str
    size: int
    regions: list[Region]
    """In the order of their starts, and covering the file."""

    def __post_init__(self) -> None:
        self.starts = np.array([region.start for region in self.regions], float)
        self.of_chunk = {region.chunk: region for region in self.regions if region.kind == Kind.DATA}
        self.landmarks = [region for region in self.regions if region.kind in (Kind.HEADER, Kind.INDEX)][:256]
        """Those that are worth seeing however small they are."""
        self.totals: dict[Kind, int] = {}
        for region in self.regions:
            self.totals[region.kind] = self.totals.get(region.kind, 0) + region.length

    def at(self, offset: int) -> Region | None:
        inside = self.regions and 0 <= offset < self.size
        return self.regions[bisect_right(self.regions, offset, key=lambda region: region.start) - 1] if inside else None


def map_file(layout: Layout, chunk: Index, progress: Progress | None = None) -> ByteMap | None:
    """The file that holds a chunk. None if there is no such file."""
    file, source, backend = layout.file_of(chunk), layout.source, layout.array.store.backend
    size, between = layout.file_size(file), Kind.GAP
    if size is None:
        return None
    if isinstance(source, ShardedSource):
        shard, grid = layout.route(chunk)[0], source.shards.grid
        regions = list(_shard(layout, source, (shard,), grid.origin(shard), grid.extent(shard), (0, size)))
    elif layout.files:
        header = min(size, _header_length(layout, file))
        regions = [
            Region(0, header, Kind.HEADER),
            Region(header, size - header, Kind.DATA, layout.array.path, chunk, "chunk"),
        ]
    else:
        regions, between = list(_variables(layout, progress or Progress())), Kind.METADATA
        if isinstance(backend, Netcdf3Backend):
            regions.append(Region(0, backend.header_length, Kind.HEADER))
            between = Kind.PADDING
    return ByteMap(file, size, list(_covering(regions, size, between)))


def is_cheap_to_map(layout: Layout) -> bool:
    """A netCDF file's map takes the chunk index of every variable."""
    if layout.files or not layout.source.is_remote:
        return True
    arrays = (node for node in layout.array.store.walk() if isinstance(node, Array) and node.chunks)
    return sum(array.grid.count for array in arrays) <= REMOTE_GLANCE


def _header_length(layout: Layout, file: str) -> int:
    if layout.array.problem or not isinstance(layout.encoding.pipeline, N5Pipeline):
        return 0
    start = memoryview(layout.read(file, 0, 8 + 4 * layout.spec.rank))
    return sum(field.length for field in n5_fields(start, layout.labels))


def _covering(regions: list[Region], size: int, between: Kind) -> Iterator[Region]:
    end = 0
    for region in sorted(regions, key=lambda region: region.start):
        if region.start >= size or not region.length:
            continue
        if region.start > end:
            yield Region(end, region.start - end, between)
        end = max(end, region.start + region.length)
        yield region if end <= size else region._replace(length=min(region.length, size - region.start))
    if end < size:
        yield Region(end, size - end, between)


def _shard(
    layout: Layout, source: ShardedSource, route: tuple[Index, ...], origin: Index, extent: Index, span: tuple[int, int]
) -> Iterator[Region]:
    level, path = layout.levels[len(route) - 1], layout.array.path
    if level.wrapping:
        codecs = ", ".join(stage.name for stage in level.wrapping)
        yield Region(*span, Kind.DATA, name=f"a shard encoded as a whole ({codecs})")
        return
    try:
        shard = source.opened(route)
    except DecodeFailure as failure:
        yield Region(*span, Kind.DAMAGED, name=str(failure))
        return
    if shard is None:
        return
    size = level.index_size(extent)
    yield Region(span[0] + (0 if level.index_at_start else span[1] - size), size, Kind.INDEX)
    for entry in map(tuple, np.argwhere((shard.index != ABSENT).any(axis=-1)).tolist()):
        start = tuple(at + step * side for at, step, side in zip(origin, entry, level.inner, strict=True))
        try:
            inner = shard.entry(entry)
        except DecodeFailure:
            continue  # it points outside the file, so it has no place on the map
        if inner and len(route) < len(layout.levels):
            yield from _shard(layout, source, (*route, entry), start, level.inner, inner)
        elif inner and (chunk := layout.grid.chunk_of(start)) in layout.grid:
            yield Region(inner[0], inner[1], Kind.DATA, path, chunk, "chunk")


def _variables(layout: Layout, progress: Progress) -> Iterator[Region]:
    for node in layout.array.store.walk():
        if not isinstance(node, Array):
            continue
        kind = Kind.DATA if node.path == layout.array.path else Kind.OTHER
        try:
            other = Layout(node)
            unit = other.unit
            chunks = [chunk for chunk, _ in other.source.present()]
        except (RemoteFailure, Cancelled):
            raise
        except ChunkscopeError:
            continue  # its bytes show as unclaimed; selecting it says why
        for chunk in chunks:
            progress.check()
            found = other.source.locate(chunk)
            if found and found.offset is not None:
                yield Region(found.offset, found.length, kind, node.path, chunk, unit)
