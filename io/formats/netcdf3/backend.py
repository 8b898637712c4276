from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...engine.strided import StridedSource
from ...errors import BadMetadata, NotAStore
from ...limits import MAX_RANK
from ...record import Dimension, Record
from ...remote.url import Location
from ...spec import ArraySpec
from ...storage import RangeFile
from ..netcdf import FileBackend, declared_fill
from .attributes import read_attributes
from .factory import FACTORIES, Netcdf3Attributes
from .header import parse_header

if TYPE_CHECKING:
    from ...saving.staging import Edit, Staging


class Netcdf3Backend(FileBackend):
    def __init__(self, location: Location, file: RangeFile) -> None:
        super().__init__(location, file)
        try:
            self.header, self.header_length = parse_header(file)
        except BadMetadata as error:
            raise NotAStore(f"{location} is a damaged netCDF file: {error}. Restore it from a copy.") from error
        self.factory = FACTORIES[self.header.version]
        self._stride = self.header.record_stride
        records = self.header.record_count(file.size)
        self._dimensions = [(name, Dimension(size or records, size == 0)) for name, size in self.header.dimensions]
        self.variables = self.header.by_path()

    def record(self, path: str) -> Record | None:
        if not path:
            return Record("", self.factory, read_attributes(self.header.attributes), dimensions=dict(self._dimensions))
        return self._variable_record(path) if path in self.variables else None

    def children(self, path: str) -> list[Record]:
        return [] if path else list(map(self._variable_record, self.variables))

    def _variable_record(self, path: str) -> Record:
        variable = self.variables[path]
        attributes = read_attributes(variable.attributes)
        dimensions = [self._dimensions[at] for at in variable.dimension_ids]
        if (rank := len(dimensions)) > MAX_RANK:
            return Record(path, self.factory, attributes, f"it has {rank} dimensions, past the limit of {MAX_RANK}")
        if any(dimension.unlimited for _, dimension in dimensions[1:]):
            return Record(path, self.factory, attributes, "its unlimited dimension is not its first")
        is_record = self.header.is_record(variable)
        spec = ArraySpec(
            tuple(dimension.size for _, dimension in dimensions),
            variable.dtype,
            fill=declared_fill(attributes, variable.dtype),
            dimension_names=tuple(name for name, _ in dimensions),
            unlimited=frozenset([0] if is_record else []),
        )

        def source(encoding: Netcdf3Attributes) -> StridedSource:
            return StridedSource(self.file, variable.begin, spec.shape, encoding.spec.dtype, self._stride * is_record)

        encoding = Netcdf3Attributes(spec).with_attributes(attributes)
        return Record(path, self.factory, attributes, encoding=encoding, open_source=source)

    def prepare_save(self, edits: Sequence["Edit"], staging: "Staging") -> None:
        from .saving import prepare_save

        prepare_save(self, edits, staging)
