import weakref
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import dtypes, paths
from ...errors import BadMetadata, NotAStore, explain
from ...record import Dimension, Record
from ...remote.files import PagedFile
from ...remote.url import Location
from ...spec import ArraySpec
from ...storage import RangeFile
from ...storage.ranges import RangeStream
from ..factory import Factory
from ..netcdf import FileBackend
from .attributes import attribute_names, read_attributes
from .cut import CutFile
from .factory import CLASSIC_MODEL_FACTORY, FACTORY, HDF5_FACTORY, Netcdf4Attributes
from .filters import Filter, to_codec
from .hdf5 import HDF5_ERRORS, as_text, h5, no_plugins, our_dtype
from .sources import open_source
from .structure import Structure

if TYPE_CHECKING:
    from ...saving.staging import Edit, Staging


class Netcdf4Backend(FileBackend):
    def __init__(self, location: Location, file: RangeFile) -> None:
        super().__init__(location, file)
        self._paged = paged = PagedFile(file)
        try:
            self.hdf5 = paged.run(lambda: self._open(paged))
            # HDF5 must let go of a Python file object before the interpreter shuts down.
            self._close_hdf5 = weakref.finalize(self, self.hdf5.close)
            self.structure = Structure(self.hdf5, paged.run)
            self.factory = paged.run(self._factory)
        except HDF5_ERRORS as error:
            raise NotAStore(
                f"{location} is a netCDF-4 or HDF5 file that HDF5 cannot open ({explain(error)}). "
                "If a program is still writing it, wait; if it is cut short, restore it from a copy."
            ) from error

    def _factory(self) -> Factory:
        root = self.hdf5.attrs
        is_netcdf = "_NCProperties" in root or any(
            scale.dimension_id is not None for scale in self.structure.listing("").scales.values()
        )
        return CLASSIC_MODEL_FACTORY if "_nc3_strict" in root else FACTORY if is_netcdf else HDF5_FACTORY

    @no_plugins()
    def _open(self, file: RangeFile) -> Any:
        try:
            return h5.File(RangeStream(file), "r")
        except OSError as error:
            if (whole := CutFile.behind(error, file)) is None:
                raise
        self.read_only_reason = f"it is cut to {file.size:,} of its {whole.size:,} bytes; fetch or copy it again"
        return h5.File(RangeStream(whole), "r")

    def record(self, path: str) -> Record | None:
        return self._paged.run(lambda: self._record(path))

    def _record(self, path: str) -> Record | None:
        try:
            member = self.structure.member(path)
            if member is None:
                return None
            if member.problem:
                raise BadMetadata(member.problem)
            node = self.structure.open(path)
            return self._group_record(path, node) if member.is_group else self._variable_record(path, node)
        except (BadMetadata, *HDF5_ERRORS) as error:
            return Record(path, self.factory, problem=explain(error))

    def children(self, path: str) -> list[Record]:
        names = self._paged.run(lambda: self.structure.listing(path).members)
        records = (self.record(paths.join(path, name)) for name in names)
        return [record for record in records if record]

    def _group_record(self, path: str, group: Any) -> Record:
        listing = self.structure.listing(path)
        scales = sorted(listing.scales.values(), key=lambda scale: scale.dimension_id or 0)
        dimensions = {scale.name: Dimension(self.structure.length(scale), scale.unlimited) for scale in scales}
        attributes = read_attributes(group, attribute_names(group.id, group.id.get_create_plist()))
        return Record(path, self.factory, attributes, dimensions=dimensions, user_types=listing.types)

    def _variable_record(self, path: str, dataset: Any) -> Record:
        properties = dataset.id.get_create_plist()
        names = attribute_names(dataset.id, properties)
        attributes = read_attributes(dataset, names)
        if dataset.shape is None:
            return Record(path, self.factory, attributes, "it has a null dataspace, so it holds no values")
        if properties.get_external_count() or properties.get_layout() == h5.h5d.VIRTUAL:
            return Record(path, self.factory, attributes, "its values live in other files, which are not followed")
        scales = self.structure.scales_of(paths.parent(path), dataset)
        stored_type, limits = dataset.dtype, dataset.maxshape
        filters, dtype = read_filters(properties), dtypes.within_limit(our_dtype(stored_type))
        spec = ArraySpec(
            tuple(
                self.structure.length(scale) if scale and scale.unlimited and limit is None else size
                for scale, size, limit in zip(scales, dataset.shape, limits, strict=True)
            ),
            dtype,
            dataset.chunks,
            codecs=tuple(map(to_codec, filters)),
            fill=_fill(dataset, properties, stored_type, dtype),
            dimension_names=tuple(scale.name if scale else _label(dataset, axis) for axis, scale in enumerate(scales)),
            unlimited=frozenset(axis for axis, limit in enumerate(limits) if limit is None),
        )
        is_user_type = dtype.kind in "OV" or dtypes.enum_of(dtype)
        type_name = self.structure.type_name(paths.parent(path), dataset.id.get_type()) if is_user_type else None
        return Record(
            path,
            self.factory,
            attributes,
            encoding=Netcdf4Attributes(spec, filters).with_attributes(attributes),
            open_source=partial(open_source, self.file, self._paged, dataset),
            user_types={type_name: dtype} if type_name else {},
        )

    def prepare_save(self, edits: Sequence["Edit"], staging: "Staging") -> None:
        from .saving import prepare_save

        prepare_save(self, edits, staging)

    def close(self) -> None:
        super().close()  # first, so that a read on another thread is told why it fails
        self._close_hdf5()


def read_filters(properties: Any) -> tuple[Filter, ...]:
    if not (count := properties.get_nfilters()):
        return ()
    with no_plugins():
        return tuple(Filter(entry[0], tuple(entry[2])) for entry in map(properties.get_filter, range(count)))


def _fill(dataset: Any, properties: Any, stored_type: np.dtype, dtype: np.dtype) -> Any:
    if properties.fill_value_defined() != h5.h5d.FILL_VALUE_USER_DEFINED or stored_type.subdtype:
        return None
    if dtypes.is_text(dtype):
        return as_text(dataset.fillvalue)
    if dtype.hasobject:
        return None
    if dtype.kind == "S":
        return dataset.fillvalue
    fill = np.zeros(1, stored_type)
    properties.get_fill_value(fill)
    return fill[0]


def _label(dataset: Any, axis: int) -> str | None:
    return dataset.dims[axis].label or None if "DIMENSION_LABELS" in dataset.attrs else None
