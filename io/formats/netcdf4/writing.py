"""Creating datasets and filling them. Chunks are encoded by our pipeline, so HDF5 needs no filter plugin."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ... import dtypes
from ...engine.grid import ChunkGrid, Index, box_slices, slab_shape
from ...engine.sink import EncodingSink, Sink
from ...engine.source import StoredChunk
from ...engine.strided import SLAB_BYTES
from ...errors import Refusal
from .backend import read_filters
from .factory import Netcdf4Attributes
from .filters import BUILT_IN, FLETCHER32, SZIP, SZIP_CODINGS, Filter
from .hdf5 import as_stored, h5, no_plugins
from .sources import has_plain_bytes

TRACK_ORDER = h5.h5p.CRT_ORDER_TRACKED | h5.h5p.CRT_ORDER_INDEXED


def create_file(path: Path, creation: Any) -> Any:
    access = h5.h5p.create(h5.h5p.FILE_ACCESS)
    access.set_libver_bounds(h5.h5f.LIBVER_V18, h5.h5f.LIBVER_LATEST)  # as netCDF-C, for large attributes
    return h5.File(h5.h5f.create(bytes(path), h5.h5f.ACC_TRUNC, creation, access))


def ordered_properties(kind: Any) -> Any:
    """netCDF lists things in the order of their creation, and will not write to a file that does not track it."""
    properties = h5.h5p.create(kind)
    properties.set_attr_creation_order(TRACK_ORDER)
    properties.set_obj_track_times(False)
    if kind is not h5.h5p.DATASET_CREATE:
        properties.set_link_creation_order(TRACK_ORDER)
    return properties


def hdf5_type(dtype: np.dtype) -> Any:
    """As h5py would make it, but with netCDF's char, which is NUL-terminated."""
    if dtype.names and not dtype.hasobject:
        kind = h5.h5t.create(h5.h5t.COMPOUND, dtype.itemsize)
        for name, (member, offset, *_) in (dtype.fields or {}).items():
            kind.insert(as_stored(name), offset, hdf5_type(member))
        return kind
    if members := dtypes.enum_of(dtype):  # in their own order, where h5py would sort them
        kind = h5.h5t.enum_create(h5.h5t.py_create(np.dtype(dtype.str)))
        for name, value in members.items():
            kind.enum_insert(as_stored(name), value)
        return kind
    if dtype.subdtype:
        return h5.h5t.array_create(hdf5_type(dtype.base), dtype.shape)
    return h5.h5t.C_S1.copy() if dtype == np.dtype("S1") else h5.h5t.py_create(dtype, logical=True).copy()


def new_properties(encoding: Netcdf4Attributes) -> Any:
    spec = encoding.spec
    properties = ordered_properties(h5.h5p.DATASET_CREATE)
    if spec.chunks:
        properties.set_chunk(spec.chunks)
        set_filters(properties, encoding.filters)
    if spec.fill is not None and dtypes.is_text(spec.dtype):
        properties.set_fill_value(np.array(as_stored(spec.fill), h5.string_dtype()))
    elif spec.fill is not None and spec.dtype.kind == "S":
        properties.set_fill_value(np.array(bytes(spec.fill), h5.string_dtype("ascii")))
    elif spec.fill is not None and not spec.dtype.hasobject:
        properties.set_fill_value(dtypes.filled((1,), spec.dtype, spec.fill))
    return properties


@no_plugins()
def set_filters(properties: Any, filters: Sequence[Filter]) -> None:
    if properties.get_nfilters():
        properties.remove_filter(h5.h5z.FILTER_ALL)
    for entry in filters:
        if entry.id == SZIP:
            properties.set_szip(entry.values[0] & sum(SZIP_CODINGS.values()), entry.values[1])
        else:
            # Only an optional filter may be absent when a dataset is made. Readers apply it all the same.
            flag = h5.h5z.FLAG_MANDATORY if entry.id == FLETCHER32 else h5.h5z.FLAG_OPTIONAL
            properties.set_filter(entry.id, flag, entry.values)


def create_dataset(group: Any, name: str | bytes, kind: Any, space: Any, properties: Any) -> Any:
    with no_plugins():
        return h5.Dataset(h5.h5d.create(group.id, as_stored(name), kind, space, dcpl=properties))


def new_space(shape: tuple[int, ...], unlimited: frozenset[int]) -> Any:
    limits = tuple(h5.h5s.UNLIMITED if axis in unlimited else size for axis, size in enumerate(shape))
    return h5.h5s.create_simple(shape, limits)


def dataset_sink(dataset: Any, encoding: Netcdf4Attributes) -> Sink:
    filters = read_filters(dataset.id.get_create_plist())
    if dataset.chunks and has_plain_bytes(dataset) and not any(entry.id in BUILT_IN for entry in filters):
        return _ChunkSink(dataset, Netcdf4Attributes(encoding.spec, filters))
    return _LibrarySink(dataset, encoding)


class _ChunkSink(EncodingSink):
    takes_skipped_stages = True

    def __init__(self, dataset: Any, encoding: Netcdf4Attributes) -> None:
        self._dataset, self.pipeline = dataset, encoding.pipeline
        self.grid = ChunkGrid(dataset.shape, dataset.chunks)
        self.dtype, self.fill = encoding.spec.dtype, encoding.spec.fill

    def store(self, chunk: Index, stored: StoredChunk) -> None:
        self._dataset.id.write_direct_chunk(self.grid.origin(chunk), stored.data, stored.skipped)


class _LibrarySink(Sink):
    def __init__(self, dataset: Any, encoding: Netcdf4Attributes) -> None:
        spec = encoding.spec
        self._dataset, self.dtype, self.fill = dataset, spec.dtype, spec.fill
        self.grid = ChunkGrid(spec.shape, dataset.chunks or slab_shape(spec.shape, spec.dtype.itemsize, SLAB_BYTES))
        self.keeps_gaps, self.can_stay_empty = bool(dataset.chunks), True

    def write(self, chunk: Index, values: np.ndarray) -> None:
        dataset, box = self._dataset, self.grid.box(chunk)
        if dtypes.is_text(self.dtype):
            if any("\0" in text for text in values.flat):
                raise Refusal(f"{dataset.name}: a netCDF string cannot hold a NUL character. Keep this array in zarr.")
            texts, values = values, np.empty(values.shape, dataset.dtype)
            values.flat[:] = [as_stored(text) for text in texts.flat]
        space = dataset.id.get_space()
        if box:
            space.select_hyperslab(tuple(part.start for part in box_slices(box)), values.shape)
        plain = has_plain_bytes(dataset)
        values = np.array(values, self.dtype if plain else dataset.dtype, order="C")
        memory = h5.h5s.create_simple(values.shape)
        dataset.id.write(memory, space, values, dataset.id.get_type() if plain else None)
