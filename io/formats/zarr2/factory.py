from dataclasses import replace

import numpy as np

from ... import dtypes
from ...attributes.rules import JsonRules, check_per_dimension
from ...attributes.value import NUMBER_TYPES, Attribute
from ...codecs.catalog import CATALOG
from ...errors import Refusal
from ...record import Record
from ...spec import ArraySpec
from ..dialect import patched
from ..factory import Factory
from ..fitting import Fitting
from .metadata import DIMENSIONS_KEY, Zarr2Attributes, parse_array, spell_array

NCZARR_TYPES_KEYS = ("_nczarr_attr", "_NCZARR_ATTR")


def is_nczarr_key(name: str) -> bool:
    return name.lower().startswith("_nczarr_")


class Zarr2Rules(JsonRules):
    def types(self, record: Record) -> tuple[str, ...]:
        return (*super().types(record), *(NUMBER_TYPES if _records_types(record) else ()))

    def check_name(self, record: Record, name: str) -> None:
        super().check_name(record, name)
        if is_nczarr_key(name):
            raise Refusal("NCZarr keeps this name for its own use; choose another")

    def is_structured(self, record: Record, name: str) -> bool:
        return name == DIMENSIONS_KEY

    def adopt(self, record: Record, name: str, attribute: Attribute) -> Attribute:
        spec = record.encoding.spec if record.encoding else None
        if name == DIMENSIONS_KEY:
            check_per_dimension(record, attribute.plain, (str,), "names")
        if name == "_FillValue" and spec and spec.fill is not None and record.factory.names_dimensions(record):
            same = np.array_equal(
                spec.fill, attribute.value, equal_nan=spec.dtype.kind == "f" and attribute.type != "text"
            )
            if not same:
                raise Refusal(
                    f"in zarr v2 xarray masks the array's own fill value ({spec.fill}) and would ignore this; "
                    "relabel that (recode --relabel --fill), or set missing_value"
                )
        adopted = super().adopt(record, name, attribute)
        keeps_type = attribute.type in NUMBER_TYPES and _records_types(record)
        return replace(adopted, type=attribute.type) if keeps_type else adopted


def _records_types(record: Record) -> bool:
    return any(key in record.attributes for key in NCZARR_TYPES_KEYS)


class Zarr2Factory(Factory):
    name = "zarr2"
    title = "zarr v2"
    codecs = {name: info for name, info in CATALOG.items() if name != "szip"}  # noqa: RUF012
    attributes = Zarr2Rules()
    orders = ("C", "F")
    names_attribute = DIMENSIONS_KEY
    ome_version = "0.4"

    def fill_is_mask(self, xarray_conventions: bool) -> bool:
        return xarray_conventions

    def needs_fill_attribute(self, record: Record) -> bool:
        return super().needs_fill_attribute(record) or _records_types(record)

    def why_not_in_place(self, record: Record, spec: ArraySpec) -> str | None:
        if any(map(is_nczarr_key, record.attributes)) and spec.order != spec.c_order:
            return "this is NCZarr, and netCDF-C would read F order as if it were C"
        return None

    def _fit_type(self, fitting: Fitting) -> None:
        dtype = fitting.spec.dtype
        element = dtypes.vlen_of(dtype)
        if (dtype.names and dtype.hasobject) or (isinstance(element, np.dtype) and element.kind in "OV"):
            raise fitting.refuse_type("netCDF-4")
        fitting.no_enums()
        fitting.no_padding()

    def _fit_layout(self, fitting: Fitting) -> None:
        fitting.no_shards()
        fitting.regular_chunks()
        fitting.need_chunks("zarr stores every array in chunks")
        fitting.only_orders(fitting.spec.c_order, fitting.spec.f_order)

    def _build(self, spec: ArraySpec, markers: dict[str, Attribute], like: Zarr2Attributes | None) -> Zarr2Attributes:
        object_codec = like.object_codec if like else None
        document = spell_array(spec, object_codec)
        if like:
            document = patched(like.document, spell_array(like.spec, object_codec), document)
        if any(spec.dimension_names) or not spec.rank:
            markers = markers | {DIMENSIONS_KEY: Attribute("json", list(spec.dimension_labels))}
        made = parse_array(document)
        return replace(made, spec=replace(made.spec, dimension_names=spec.dimension_names), markers=markers)


FACTORY = Zarr2Factory()
