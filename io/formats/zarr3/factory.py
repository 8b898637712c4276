import base64
import binascii
import struct
from dataclasses import replace

from ...attributes.rules import JsonRules
from ...attributes.value import Attribute
from ...codecs.catalog import CATALOG
from ...engine.grid import largest
from ...errors import Refusal
from ...record import Record
from ...spec import ArraySpec
from ...text import shape_text
from ..factory import Factory
from ..fitting import Fitting
from .datatypes import spell_data_type
from .metadata import Zarr3Attributes, parse_array
from .spelling import spell_array

_FLOAT64 = struct.Struct("<d")


class Zarr3Rules(JsonRules):
    """xarray spells the `_FillValue` of floats as base64, since JSON has no NaN, and fails on other text."""

    holds_nan_fill = True

    def adopt(self, record: Record, name: str, attribute: Attribute) -> Attribute:
        if not _is_float_fill(record, name):
            return super().adopt(record, name, attribute)
        if not isinstance(attribute.plain, int | float):
            raise Refusal("xarray cannot open the store unless this is a number")
        return Attribute("text", base64.b64encode(_FLOAT64.pack(attribute.plain)).decode())

    def understood(self, record: Record, name: str) -> Attribute:
        attribute = record.attributes[name]
        if _is_float_fill(record, name) and attribute.type == "text":
            try:
                return Attribute("float", _FLOAT64.unpack(base64.b64decode(attribute.value, validate=True))[0])
            except (binascii.Error, struct.error, ValueError):
                pass
        return attribute


def _is_float_fill(record: Record, name: str) -> bool:
    return name == "_FillValue" and record.encoding is not None and record.encoding.spec.dtype.kind == "f"


class Zarr3Factory(Factory):
    name = "zarr3"
    title = "zarr v3"
    codecs = {name: info for name, info in CATALOG.items() if name != "szip"}  # noqa: RUF012
    attributes = Zarr3Rules()
    has_shards = True
    ome_version = "0.5"
    orders = ("C", "F", "any")

    def _fit_type(self, fitting: Fitting) -> None:
        fitting.no_enums()
        fitting.no_padding()
        dtype = fitting.spec.dtype
        if spell_data_type(dtype) is None:
            raise fitting.refuse_type("netCDF-4" if dtype.names or dtype.metadata else "zarr v2")
        if dtype.names and dtype != dtype.newbyteorder("<"):
            fitting.retype(dtype.newbyteorder("<"), "zarr-python reads only little-endian structs")

    def _fit_layout(self, fitting: Fitting) -> None:
        fitting.need_chunks("zarr stores every array in chunks")
        spec = fitting.spec
        if not spec.shards:
            return
        fitting.regular_chunks()
        chunks = largest(fitting.spec.chunks or ())
        if all(
            n % c == 0 for s, c in zip(spec.shards, chunks, strict=True) for n in ((s,) if isinstance(s, int) else s)
        ):
            return
        shards = tuple(-(-size // chunk) * chunk for size, chunk in zip(largest(spec.shards), chunks, strict=True))
        reason = f"a shard holds a whole number of {shape_text(chunks)} chunks"
        fitting.settle("shards", shards, shape_text(shards), reason)

    def _build(self, spec: ArraySpec, markers: dict[str, Attribute], like: Zarr3Attributes | None) -> Zarr3Attributes:
        return replace(parse_array(spell_array(spec, like)), markers=markers)


FACTORY = Zarr3Factory()
