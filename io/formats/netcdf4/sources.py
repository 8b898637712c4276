"""Where a dataset's values live. h5py supplies the index; the bytes are read and decoded outside its lock."""

import operator
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np

from ... import dtypes
from ...cached import cached_property
from ...codecs.stages import as_bytes
from ...engine.grid import Box, ChunkGrid, Index, box_shape, box_slices, slab_shape
from ...engine.pool import REQUESTS, mapped
from ...engine.source import REMOTE_GLANCE, BoxSource, ChunkLocation, ChunkSource, Source, StoredChunk
from ...engine.strided import SLAB_BYTES, StridedSource
from ...errors import DecodeFailure, explain
from ...limits import MAX_PROBED_CHUNKS
from ...remote.files import PagedFile
from ...spec import ArraySpec
from ...storage import RangeFile
from .claims import Claims
from .factory import Netcdf4Attributes
from .filters import BUILT_IN
from .hdf5 import HDF5_ERRORS, as_text, h5

Entry = tuple[int | None, int, int]  # byte offset, size, filter mask
# Searching a long index for a chunk costs about as much as listing this many of its entries.
_LONG_INDEX, _ENTRIES_PER_SEARCH = 1024, 32
_NEVER_WRITTEN = re.compile("storage is not (allocated|initialized)|address isn't defined")


def open_source(file: RangeFile, paged: PagedFile, dataset: Any, encoding: Netcdf4Attributes) -> Source:
    """`paged` is the file as h5py reads it."""
    return paged.run(lambda: _open_source(file, paged, dataset, encoding))


def _open_source(file: RangeFile, paged: PagedFile, dataset: Any, encoding: Netcdf4Attributes) -> Source:
    spec = encoding.spec
    layout = dataset.id.get_create_plist().get_layout()
    if layout == h5.h5d.COMPACT or not has_plain_bytes(dataset) or any(f.id in BUILT_IN for f in encoding.filters):
        return LibrarySource(file, paged, dataset, encoding)
    if layout == h5.h5d.CHUNKED:
        return IndexedSource(file, paged, dataset, spec)
    source = StridedSource(
        file, dataset.id.get_offset() if dataset.id.get_storage_size() else None, spec.shape, spec.dtype
    )
    return source if spec.shape == dataset.shape else LibrarySource(file, paged, dataset, encoding)


def has_plain_bytes(dataset: Any) -> bool:
    """Whether numpy can view the stored bytes as they are."""
    return not dataset.dtype.hasobject and _is_plain(dataset.id.get_type())


def _is_plain(kind: Any) -> bool:
    if kind.dtype.itemsize != kind.get_size():
        return False
    if isinstance(kind, h5.h5t.TypeCompoundID):
        return all(_is_plain(kind.get_member_type(member)) for member in range(kind.get_nmembers()))
    if isinstance(kind, h5.h5t.TypeArrayID | h5.h5t.TypeEnumID):
        return _is_plain(kind.get_super())
    if isinstance(kind, h5.h5t.TypeIntegerID | h5.h5t.TypeFloatID):
        return kind == h5.h5t.py_create(kind.dtype)
    return True


class ChunkIndex:
    """A chunked dataset's index. A local one is read once; a remote one, or a long one at first, only as needed."""

    def __init__(self, dataset: Any, paged: PagedFile | None = None) -> None:
        self._dataset, self._run = dataset, paged.run if paged else operator.call
        self._remote = paged if paged and paged.is_remote else None
        self._grid = ChunkGrid(dataset.shape, dataset.chunks)
        self._seen: dict[Index, Entry | None] = {}
        self._entries: dict[Index, Entry] | None = None
        self._lock = threading.Lock()
        growable = [axis for axis, limit in enumerate(dataset.maxshape) if limit is None]
        # HDF5 misreports positions in its newest index when the one unlimited axis is not the first.
        self._misreported = len(growable) == 1 and growable[0] > 0
        self.has_offsets = not self._misreported and dataset.file.userblock_size == 0
        # Past the end of a cut file, HDF5 would be given zeros.
        is_whole = paged is not None and dataset.file.id.get_filesize() <= paged.size
        is_long = is_whole and self.has_offsets and not self._remote and self._grid.count > _LONG_INDEX
        self._searches_left = self._grid.count // _ENTRIES_PER_SEARCH if is_long else 0

    def knows(self, chunk: Index) -> bool:
        """Whether its entry can be had without reading the chunk."""
        return not self._remote or self._entries is not None or chunk in self._seen

    def entry(self, chunk: Index) -> Entry | None:
        if not self.knows(chunk):
            self.read(chunk)
        return self._seen[chunk] if chunk in self._seen else self.entries.get(chunk)

    def fetch(self, chunk: Index, file: RangeFile) -> StoredChunk | None:
        """Straight from the file, where its place is known."""
        if not self.knows(chunk):
            return self.read(chunk)
        if self._searches_left > 0 and self._entries is None:
            self._searches_left -= 1
            return self.read(chunk)
        entry = self.entry(chunk)
        if entry is None:
            return None
        offset, size, mask = entry
        if offset is None:
            return self.read(chunk)
        data = file.read(offset, size)
        if len(data) < size:
            raise DecodeFailure("file", f"it ends at byte {file.size:,}, before byte {offset + size:,}")
        return StoredChunk(data, mask)

    def read(self, chunk: Index) -> StoredChunk | None:
        """Through HDF5, which visits only the index's nodes on the way, as no call that gives an offset does."""
        stored = None
        try:
            # Of a dataset with no chunk at all, h5py would take an unset size for the chunk's.
            if chunk in self._grid and self._holds_any:
                mask, data = self._run(lambda: self._dataset.id.read_direct_chunk(self._grid.origin(chunk)))
                stored = StoredChunk(data, mask)
        except HDF5_ERRORS as error:
            if not _NEVER_WRITTEN.search(str(error)):
                raise DecodeFailure("HDF5", explain(error)) from error
        if self._remote:
            start, length = self._remote.last_read
            self._seen[chunk] = stored and (
                start if length == len(stored.data) else None,
                len(stored.data),
                stored.skipped,
            )
        return stored

    @cached_property
    def _holds_any(self) -> bool:
        return bool(self._list(1))

    def listed(self) -> Iterator[tuple[Index, Entry]]:
        first = {}
        if (self._remote or self._searches_left > 0) and self._entries is None and not self._misreported:
            for limit in (1, REMOTE_GLANCE) if self._remote else (1,):
                with _as_damage():
                    found = self._list(limit)
                self._seen |= found
                yield from (item for item in found.items() if item[0] not in first)
                first = found
        yield from (item for item in self.entries.items() if item[0] not in first)

    @property
    def entries(self) -> dict[Index, Entry]:
        with self._lock:
            if self._entries is None:
                with _as_damage():
                    self._entries = self._probe() if self._misreported else self._list()
            return self._entries

    def _list(self, limit: int | None = None) -> dict[Index, Entry]:
        def visit() -> list[Any]:
            found = []
            # The walk stops at the first answer that is not None.
            self._dataset.id.chunk_iter(lambda info: found.append(info) or len(found) == limit or None)
            return found

        found, sides = self._run(visit), self._grid.chunks
        return {
            tuple(at // side for at, side in zip(info.chunk_offset, sides, strict=True)): (
                info.byte_offset if self.has_offsets else None,
                info.size,
                info.filter_mask,
            )
            for info in found
        }

    def _probe(self) -> dict[Index, Entry]:
        """Ask for each chunk by its position, which HDF5 always gets right."""
        listed, grid = self._list(), self._grid
        count = self._run(self._dataset.id.get_num_chunks)
        if count == grid.count and listed.keys() == set(grid):
            return listed
        entries: dict[Index, Entry] = {}
        # If the listed positions all exist, they are all there are.
        for places in (listed, grid):
            if len(entries) < count and places is grid and grid.count > MAX_PROBED_CHUNKS:
                raise ValueError(f"HDF5 misreports it, and it has more than the limit of {MAX_PROBED_CHUNKS:,} places")
            for chunk in places if len(entries) < count else ():
                with suppress(DecodeFailure):
                    if chunk in grid and (stored := self.read(chunk)):
                        entries[chunk] = (None, len(stored.data), stored.skipped)
        return entries


@contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except HDF5_ERRORS as error:
        raise DecodeFailure("HDF5 chunk index", explain(error)) from error


class IndexedSource(ChunkSource):
    def __init__(self, file: RangeFile, paged: PagedFile, dataset: Any, spec: ArraySpec) -> None:
        self._file, self._index, self.is_remote = file, ChunkIndex(dataset, paged), paged.is_remote
        self.grid = ChunkGrid(spec.shape, dataset.chunks)
        self.stored_shape = None if dataset.shape == spec.shape else dataset.shape

    def fetch(self, chunk: Index) -> StoredChunk | None:
        return self._index.fetch(chunk, self._file)

    def holds(self, chunk: Index) -> bool:
        """Without listing a long index."""
        return self.fetch(chunk) is not None

    def locate(self, chunk: Index) -> ChunkLocation | None:
        entry = self._index.entry(chunk)
        return entry and ChunkLocation("", entry[0], entry[1])

    def present(self) -> Iterator[tuple[Index, int]]:
        return ((chunk, entry[1]) for chunk, entry in self._index.listed() if chunk in self.grid)


class LibrarySource(BoxSource):
    """Values that only HDF5 can decode: variable-length, compact, odd precisions, its built-in filters."""

    def __init__(self, file: RangeFile, paged: PagedFile, dataset: Any, encoding: Netcdf4Attributes) -> None:
        spec = encoding.spec
        self._file, self._claims = file, Claims(dataset, spec, encoding.filters, file.size)
        offset = dataset.id.get_offset() if self._claims.has_lengths and dataset.id.get_storage_size() else None
        self._elements = StridedSource(file, offset, dataset.shape, np.dtype(f"V{self._claims.element_bytes}"))
        self._dataset, self._dtype = dataset, dtypes.native(spec.dtype)
        self._paged, self.is_remote = paged, paged.is_remote
        self._index = ChunkIndex(dataset, paged) if dataset.chunks else None
        self.grid = ChunkGrid(spec.shape, dataset.chunks or slab_shape(spec.shape, 64, SLAB_BYTES))
        self.stored_shape = None if dataset.shape == spec.shape else dataset.shape

    def read_box(self, box: Box) -> np.ndarray | None:
        values = np.zeros(box_shape(box), self._dtype)
        if not values.size:
            return values
        chunks = list(self.grid.touching(box))
        places = dict(zip(chunks, mapped(self.locate, chunks, REQUESTS if self.is_remote else 1), strict=True))
        if not all(places.values()):
            return None
        self._check_claims(box, places)
        try:
            # Each page that is lacking starts a remote read over, so those are kept short.
            for part in (piece.in_box for piece in self.grid.split(box)) if self.is_remote and box else [()]:
                inside = tuple(span[cut] for span, cut in zip(box, part, strict=True)) if part else box
                self._paged.run(partial(self._read_into, values[(*part, ...)], inside))
        except HDF5_ERRORS as error:
            raise DecodeFailure("HDF5", explain(error)) from error
        if dtypes.is_text(self._dtype):
            values.flat[:] = [as_text(item) for item in values.flat]
        return values

    def _check_claims(self, box: Box, places: dict[Index, Any]) -> None:
        claims = self._claims
        if self._index:
            claims.check_settings()
            chunks = [chunk for chunk, place in places.items() if claims.needs_a_look(place.length)]
            inflated = (claims.inflated(stored) for chunk in chunks if (stored := self._index.fetch(chunk, self._file)))
            # Joined, since a call to numpy costs more than a small chunk does.
            claims.check_lengths(b"".join(as_bytes(data) if claims.has_lengths else b"" for data in inflated))
        elif (elements := self._elements.read_box(box)) is not None:
            claims.check_lengths(elements)

    def _read_into(self, values: np.ndarray, box: Box) -> None:
        dataset = self._dataset
        if dataset.dtype.subdtype:
            values["value"] = dataset[box_slices(box)]
        elif dataset.dtype.kind == "O" and not box:
            values[()] = dataset[()]
        else:
            values[...] = dataset[box_slices(box)]

    def locate(self, chunk: Index) -> ChunkLocation | None:
        if self._index:
            entry = self._index.entry(chunk)
            return entry and ChunkLocation("", entry[0], entry[1])
        size = self._paged.run(self._dataset.id.get_storage_size)
        return ChunkLocation("", None, size // max(1, self.grid.count)) if size else None

    def present(self) -> Iterator[tuple[Index, int]]:
        if not (self._index or self.locate(())):
            return
        for chunk in (chunk for chunk, _ in self._index.listed()) if self._index else self.grid:
            if chunk in self.grid and (location := self.locate(chunk)):
                yield chunk, location.length
