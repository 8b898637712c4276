"""A new netCDF-4 file, laid out as netCDF-C would."""

from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import dtypes, paths
from ...attributes.value import Attribute
from ...errors import SaveFailed, explain
from ...record import Record
from .attributes import write_attribute
from .dimensions import create_dimension, make_scale
from .factory import Netcdf4Attributes
from .hdf5 import NON_COORDINATE, as_stored, h5
from .writing import create_dataset, create_file, dataset_sink, hdf5_type, new_properties, new_space, ordered_properties

if TYPE_CHECKING:
    from ...conversion.writer import Writer


def write_netcdf4(writer: "Writer") -> None:
    # A killed HDF5 writer may leave its index half written, so only a file that was closed is taken up again.
    closed = writer.path.with_name("closed")
    resumes = closed.exists()
    closed.unlink(missing_ok=True)
    if not resumes:
        writer.start_afresh()
    records = {node.record.path: node.record for node in writer.nodes}
    try:
        if not resumes:
            with create_file(writer.path, ordered_properties(h5.h5p.FILE_CREATE)) as file:
                _Skeleton(file, records).build()
        file = h5.File(writer.path, "r+", locking=False)
        try:
            for node in writer.nodes:
                if isinstance(node.record.encoding, Netcdf4Attributes):
                    writer.fill(node, dataset_sink(file[_link_path(node.record, records)], node.record.encoding))
        finally:
            file.close()
            closed.touch()
    except (RuntimeError, KeyError, ValueError, TypeError) as error:
        raise SaveFailed(f"HDF5 could not write the file ({explain(error)}). Nothing was left behind.") from error


def _is_coordinate(record: Record, records: dict[str, Record]) -> bool:
    name = paths.name(record.path)
    names = record.encoding.spec.dimension_names if record.encoding else ()
    return names[:1] == (name,) and name in records[paths.parent(record.path)].dimensions


def _link_path(record: Record, records: dict[str, Record]) -> bytes:
    group, name = paths.parent(record.path), paths.name(record.path)
    shadows = name in records[group].dimensions and not _is_coordinate(record, records)
    return as_stored(paths.join(group, NON_COORDINATE * shadows + name))


class _Skeleton:
    """Groups, types, dimensions, variables and attributes: all but the values."""

    def __init__(self, file: Any, records: dict[str, Record]) -> None:
        self._file, self._records = file, records
        self._types: list[Any] = []
        self._scales: dict[tuple[str, str], Any] = {}
        self._ids = {key: at for at, key in enumerate((p, name) for p, r in records.items() for name in r.dimensions)}

    def build(self) -> None:
        file, records = self._file, self._records
        groups = [record for record in records.values() if record.encoding is None]
        arrays = [record for record in records.values() if record.encoding]
        provenance = f"version=2,chunkscope={version('chunkscope')},hdf5={h5.version.hdf5_version}"
        write_attribute(file, "_NCProperties", Attribute("text", provenance))
        for record in groups:
            if record.path:
                h5.h5g.create(file.id, as_stored(record.path), gcpl=ordered_properties(h5.h5p.GROUP_CREATE))
            for name, dtype in record.user_types.items():
                self._type(dtype, name, record.path)
        for record in groups:
            self._declare_dimensions(record)
            self._write_attributes(file[as_stored(record.path or "/")], record)
        datasets = [self._create_variable(record) for record in arrays]
        for record, dataset in zip(arrays, datasets, strict=True):
            self._attach_dimensions(record, dataset)
            self._write_attributes(dataset, record)

    def _declare_dimensions(self, group: Record) -> None:
        for name, dimension in group.dimensions.items():
            path, key = paths.join(group.path, name), (group.path, name)
            if path not in self._records or not _is_coordinate(self._records[path], self._records):
                self._scales[key] = create_dimension(self._file, path, dimension, self._ids[key])

    def _create_variable(self, record: Record) -> Any:
        encoding, name = record.encoding, paths.name(record.path)
        assert isinstance(encoding, Netcdf4Attributes)
        spec = encoding.spec
        kind = self._type(spec.dtype, next(iter(record.user_types), f"{name}_t"))
        space, link = new_space(spec.shape, spec.unlimited), _link_path(record, self._records)
        dataset = create_dataset(self._file, link, kind, space, new_properties(encoding))
        if _is_coordinate(record, self._records):
            key = (paths.parent(record.path), name)
            make_scale(dataset, as_stored(name), self._ids[key])
            self._scales[key] = dataset
        return dataset

    def _attach_dimensions(self, record: Record, dataset: Any) -> None:
        assert record.encoding
        keys = [
            next((group, name) for group in paths.ancestors(record.path) if (group, name) in self._ids)
            for name in record.encoding.spec.dimension_labels
        ]
        if keys:
            ids = np.array([self._ids[key] for key in keys], "int32")
            write_attribute(dataset, "_Netcdf4Coordinates", Attribute("int32", ids))
        for axis, key in () if _is_coordinate(record, self._records) else enumerate(keys):
            h5.h5ds.attach_scale(dataset.id, self._scales[key].id, axis)

    def _write_attributes(self, node: Any, record: Record) -> None:
        for name, attribute in record.attributes.items():
            kind = None
            if isinstance(attribute.value, np.ndarray | np.void) and attribute.value.dtype.kind == "V":
                kind = self._type(attribute.value.dtype, f"{name}_t")
            elif name == "_FillValue" and record.encoding and dtypes.enum_of(record.encoding.spec.dtype):
                kind = node.id.get_type()
            write_attribute(node, name, attribute, kind=kind)

    def _type(self, dtype: np.dtype, name: str, group: str = "") -> Any:
        """netCDF knows a user type only if it is stored under a name, after the types that it is made of."""
        kind, element = hdf5_type(dtype), dtypes.vlen_of(dtype)
        if element is str or not (dtype.kind in "OV" or dtypes.enum_of(dtype)):
            return kind
        if known := [committed for committed in self._types if committed == kind]:
            return known[0]
        parts = {field: dtype[field].base for field in dtype.names or ()}
        for field, part in (parts | ({"element": element} if element is not None else {})).items():
            self._type(part, f"{name}_{field}", group)
        holder = self._file[as_stored(group or "/")]
        while name in holder or name in self._records[group].dimensions or paths.join(group, name) in self._records:
            name += "_"
        kind.commit(holder.id, as_stored(name))
        self._types.append(kind)
        return kind
