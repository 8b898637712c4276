"""The classic header, parsed and written. What is not edited keeps its bytes."""

import math
from dataclasses import dataclass, field

import numpy as np

from ... import paths
from ...errors import BadMetadata
from ...limits import MAX_HEADER_ENTRIES, MAX_METADATA_BYTES
from ...storage import RangeFile

TYPES = {
    code: np.dtype(name)
    for code, name in enumerate(("i1", "S1", ">i2", ">i4", ">f4", ">f8", "u1", ">u2", ">u4", ">i8", ">u8"), start=1)
}
_DIMENSIONS, _VARIABLES, _ATTRIBUTES = 10, 11, 12
_MAX_DIMENSIONS = 1024


def padded(size: int) -> int:
    return -(-size // 4) * 4


@dataclass
class RawAttribute:
    dtype: np.dtype
    data: bytes


@dataclass
class Variable:
    name: str
    dimension_ids: list[int]
    attributes: dict[str, RawAttribute]
    dtype: np.dtype
    vsize: int = 0
    begin: int = 0


@dataclass
class Header:
    version: int
    records: int | None
    """None while a writer is streaming, when the file's size tells."""
    dimensions: list[tuple[str, int]] = field(default_factory=list)
    attributes: dict[str, RawAttribute] = field(default_factory=dict)
    variables: list[Variable] = field(default_factory=list)

    def by_path(self) -> dict[str, Variable]:
        variables: dict[str, Variable] = {}
        for variable in self.variables:
            variables[paths.node_name(variable.name, variables)] = variable
        return variables

    def is_record(self, variable: Variable) -> bool:
        return bool(variable.dimension_ids) and self.dimensions[variable.dimension_ids[0]][1] == 0

    def slab_bytes(self, variable: Variable) -> int:
        """The size of a fixed variable, or of one record of a record variable."""
        return math.prod(self.dimensions[at][1] or 1 for at in variable.dimension_ids) * variable.dtype.itemsize

    @property
    def record_stride(self) -> int:
        slabs = [self.slab_bytes(variable) for variable in self.variables if self.is_record(variable)]
        return slabs[0] if len(slabs) == 1 else sum(map(padded, slabs))

    def record_count(self, file_size: int) -> int:
        if self.records is not None:
            return self.records
        begins = [variable.begin for variable in self.variables if self.is_record(variable)]
        return max(0, file_size - min(begins)) // self.record_stride if begins else 0


class _Parser:
    def __init__(self, file: RangeFile) -> None:
        self._file, self._buffer, self.position = file, b"", 0
        self._width, self._entries = 4, 0

    def take(self, length: int) -> bytes:
        end = self.position + length
        if end > min(self._file.size, MAX_METADATA_BYTES):
            raise BadMetadata(f"its header runs past the end of the file or the size limit, at byte {self.position:,}")
        if end > len(self._buffer):
            self._buffer = self._file.read(0, max(2 * end, 2**16))
        data, self.position = self._buffer[self.position : end], end
        return data

    def number(self, width: int = 0) -> int:
        return int.from_bytes(self.take(width or self._width), "big")

    def blob(self, length: int) -> bytes:
        return self.take(padded(length))[:length]

    def name(self) -> str:
        # Old writers counted a terminating NUL, which netCDF-C reads as C does.
        return self.blob(self.number()).partition(b"\0")[0].decode("utf-8", "surrogateescape")

    def dtype(self) -> np.dtype:
        code = self.number(4)
        if code not in TYPES:
            raise BadMetadata(f"its header has the unknown type {code} at byte {self.position - 4:,}")
        return TYPES[code]

    def items(self, expected_tag: int) -> range:
        tag, count = self.number(4), self.number()
        if (tag != expected_tag and (tag or count)) or count > self._file.size // 4:
            raise BadMetadata(f"its header has no valid list before byte {self.position:,}")
        return self.counted(count)

    def counted(self, count: int) -> range:
        self._entries += count
        if self._entries > MAX_HEADER_ENTRIES:
            raise BadMetadata(f"its header lists more than the limit of {MAX_HEADER_ENTRIES:,} entries")
        return range(count)

    def attributes(self) -> dict[str, RawAttribute]:
        attributes = {}
        for _ in self.items(_ATTRIBUTES):
            name, dtype = self.name(), self.dtype()
            attributes[name] = RawAttribute(dtype, self.blob(self.number() * dtype.itemsize))
        return attributes

    def header(self) -> Header:
        version = self.take(4)[3]
        if version not in (1, 2, 5):
            raise BadMetadata(f"its header has the unknown version {version}")
        self._width = 8 if version == 5 else 4
        records = self.number()
        header = Header(version, None if records == 256**self._width - 1 else records)
        header.dimensions = [(self.name(), self.number()) for _ in self.items(_DIMENSIONS)]
        if max([header.records or 0, *(size for _, size in header.dimensions)]) >= 2**63:
            raise BadMetadata("its header gives a dimension a negative size")
        header.attributes = self.attributes()
        for _ in self.items(_VARIABLES):
            name, ids = self.name(), [self.number() for _ in self.counted(self.number())]
            if len(ids) > _MAX_DIMENSIONS:
                raise BadMetadata(f"the variable {name!r} has {len(ids):,} dimensions, more than netCDF allows")
            if any(at >= len(header.dimensions) for at in ids):
                raise BadMetadata(f"the variable {name!r} uses a dimension that the header does not declare")
            attributes, dtype, vsize = self.attributes(), self.dtype(), self.number()
            header.variables.append(
                Variable(name, ids, attributes, dtype, vsize, self.number(4 if version == 1 else 8))
            )
        return header


def parse_header(file: RangeFile) -> tuple[Header, int]:
    """The header and its length in bytes."""
    parser = _Parser(file)
    return parser.header(), parser.position


def header_bytes(header: Header) -> bytes:
    """Raises OverflowError where a size or offset is too large for the header's version."""
    width = 8 if header.version == 5 else 4
    codes = {dtype: code.to_bytes(4, "big") for code, dtype in TYPES.items()}

    def number(value: int, size: int = width, signed: bool = False) -> bytes:
        return value.to_bytes(size, "big", signed=signed)

    def blob(data: bytes, count: int) -> bytes:
        return number(count) + data.ljust(padded(len(data)), b"\0")

    def name(text: str) -> bytes:
        data = text.encode("utf-8", "surrogateescape")
        return blob(data, len(data))

    def listed(tag: int, items: list[bytes]) -> bytes:
        return number(tag if items else 0, 4) + number(len(items)) + b"".join(items)

    def attributes(raw: dict[str, RawAttribute]) -> bytes:
        items = [name(key) + codes[a.dtype] + blob(a.data, len(a.data) // a.dtype.itemsize) for key, a in raw.items()]
        return listed(_ATTRIBUTES, items)

    def variable(v: Variable) -> bytes:
        shape = b"".join(map(number, (len(v.dimension_ids), *v.dimension_ids)))
        begin = number(v.begin, 4 if header.version == 1 else 8, signed=True)
        return name(v.name) + shape + attributes(v.attributes) + codes[v.dtype] + number(v.vsize) + begin

    return b"".join(
        (
            b"CDF" + bytes([header.version]),
            b"\xff" * width if header.records is None else number(header.records),
            listed(_DIMENSIONS, [name(key) + number(size) for key, size in header.dimensions]),
            attributes(header.attributes),
            listed(_VARIABLES, [variable(v) for v in header.variables]),
        )
    )
