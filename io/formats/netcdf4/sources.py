"""Where a dataset's values live. h5py supplies the index; the bytes are read and decoded outside its lock."""

import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from ... import dtypes
from ...engine.grid import Box, ChunkGrid, Index, box_shape, box_slices, slab_shape
from ...engine.source import BoxSource, ChunkLocation, ChunkSource, Source, StoredChunk
from ...engine.strided import SLAB_BYTES, StridedSource
from ...errors import DecodeFailure, explain
from ...spec import ArraySpec
from ...storage import RangeFile
from .factory import Netcdf4Attributes
from .filters import BUILT_IN
from .hdf5 import HDF5_ERRORS, as_text, h5

Entry = tuple[int | None, int, int]  # byte offset, size, filter mask


def open_source(file: RangeFile, dataset: Any, encoding: Netcdf4Attributes) -> Source:
    spec = encoding.spec
    layout = dataset.id.get_create_plist().get_layout()
    if layout == h5.h5d.COMPACT or not has_plain_bytes(dataset) or any(f.id in BUILT_IN for f in encoding.filters):
        return LibrarySource(dataset, spec)
    if layout == h5.h5d.CHUNKED:
        return IndexedSource(file, dataset, spec)
    source = StridedSource(
        file, dataset.id.get_offset() if dataset.id.get_storage_size() else None, spec.shape, spec.dtype
    )
    return source if spec.shape == dataset.shape else LibrarySource(dataset, spec)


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
    """A chunked dataset's index, read once."""

    def __init__(self, dataset: Any) -> None:
        self._dataset = dataset
        self._entries: dict[Index, Entry] | None = None
        self._lock = threading.Lock()
        growable = [axis for axis, limit in enumerate(dataset.maxshape) if limit is None]
        # HDF5 misreports positions in its newest index when the one unlimited axis is not the first.
        self._misreported = len(growable) == 1 and growable[0] > 0
        self.has_offsets = not self._misreported and dataset.file.userblock_size == 0

    @property
    def entries(self) -> dict[Index, Entry]:
        with self._lock:
            if self._entries is None:
                try:
                    self._entries = self._probe() if self._misreported else self._list()
                except HDF5_ERRORS as error:
                    raise DecodeFailure("HDF5 chunk index", explain(error)) from error
            return self._entries

    def _list(self) -> dict[Index, Entry]:
        found, sides = [], self._dataset.chunks
        self._dataset.id.chunk_iter(found.append)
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
        listed, grid = self._list(), ChunkGrid(self._dataset.shape, self._dataset.chunks)
        count = self._dataset.id.get_num_chunks()
        if count == grid.count and listed.keys() == set(grid):
            return listed
        entries: dict[Index, Entry] = {}
        for chunk in grid:
            try:
                mask, data = self._dataset.id.read_direct_chunk(grid.origin(chunk))
            except HDF5_ERRORS:
                continue
            entries[chunk] = (None, len(data), mask)
        return entries


class IndexedSource(ChunkSource):
    def __init__(self, file: RangeFile, dataset: Any, spec: ArraySpec) -> None:
        self._file, self._dataset, self._index = file, dataset, ChunkIndex(dataset)
        self.grid = ChunkGrid(spec.shape, dataset.chunks)
        self.stored_shape = None if dataset.shape == spec.shape else dataset.shape

    def fetch(self, chunk: Index) -> StoredChunk | None:
        entry = self._index.entries.get(chunk)
        if entry is None:
            return None
        offset, size, mask = entry
        if offset is None:
            try:
                mask, data = self._dataset.id.read_direct_chunk(self.grid.origin(chunk))
            except HDF5_ERRORS as error:
                raise DecodeFailure("HDF5", explain(error)) from error
            return StoredChunk(data, mask)
        data = self._file.read(offset, size)
        if len(data) < size:
            raise DecodeFailure("file", f"it ends at byte {self._file.size:,}, before byte {offset + size:,}")
        return StoredChunk(data, mask)

    def locate(self, chunk: Index) -> ChunkLocation | None:
        entry = self._index.entries.get(chunk)
        return entry and ChunkLocation("", entry[0], entry[1])

    def present(self) -> Iterator[tuple[Index, int]]:
        return ((chunk, entry[1]) for chunk, entry in self._index.entries.items() if chunk in self.grid)


class LibrarySource(BoxSource):
    """Values that only HDF5 can decode: variable-length, compact, odd precisions, its built-in filters."""

    def __init__(self, dataset: Any, spec: ArraySpec) -> None:
        self._dataset, self._dtype = dataset, dtypes.native(spec.dtype)
        self._index = ChunkIndex(dataset) if dataset.chunks else None
        self.grid = ChunkGrid(spec.shape, dataset.chunks or slab_shape(spec.shape, 64, SLAB_BYTES))
        self.stored_shape = None if dataset.shape == spec.shape else dataset.shape

    def read_box(self, box: Box) -> np.ndarray | None:
        values = np.zeros(box_shape(box), self._dtype)
        if not values.size:
            return values
        if not all(self.locate(chunk) for chunk in self.grid.touching(box)):
            return None
        try:
            self._read_into(values, box)
        except HDF5_ERRORS as error:
            raise DecodeFailure("HDF5", explain(error)) from error
        if dtypes.is_text(self._dtype):
            values.flat[:] = [as_text(item) for item in values.flat]
        return values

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
            entry = self._index.entries.get(chunk)
            return entry and ChunkLocation("", entry[0], entry[1])
        size = self._dataset.id.get_storage_size()
        return ChunkLocation("", None, size // max(1, self.grid.count)) if size else None

    def present(self) -> Iterator[tuple[Index, int]]:
        for chunk in self._index.entries if self._index else self.grid:
            if chunk in self.grid and (location := self.locate(chunk)):
                yield chunk, location.length
