import math
from dataclasses import dataclass, replace

import numpy as np

from ... import dtypes, paths
from ...attributes.rules import CLASSIC_TYPES, NetcdfRules
from ...attributes.value import NUMBER_TYPES, Attribute
from ...codecs.catalog import CATALOG
from ...codecs.pipeline import Pipeline
from ...codecs.stages import FixedBytes
from ...engine.grid import largest
from ...errors import Refusal
from ...record import Record
from ...spec import ArraySpec
from ...text import shape_text
from ..factory import ArrayAttributes, Factory
from ..fitting import Fitting
from .filters import Filter, to_codec, to_filter, to_stage


@dataclass(frozen=True, eq=False)
class Netcdf4Attributes(ArrayAttributes):
    filters: tuple[Filter, ...] = ()

    def _build_pipeline(self) -> Pipeline:
        stages = [to_stage(entry, self.spec) for entry in self.filters]
        return Pipeline(self.spec.dtype, [], FixedBytes(self.spec.dtype), stages)


class Netcdf4Factory(Factory):
    name = "netcdf4"
    is_one_file = True
    codecs = {  # noqa: RUF012
        "zlib": CATALOG["zlib"],
        "zstd": CATALOG["zstd"].only("level"),
        "blosc": CATALOG["blosc"].only("cname", "clevel", "shuffle"),
        **{name: CATALOG[name] for name in ("bz2", "szip", "shuffle", "fletcher32")},
    }

    def __init__(self, title: str, attribute_types: tuple[str, ...]) -> None:
        self.title, self._types = title, attribute_types
        self.attributes = NetcdfRules(title, attribute_types, reserved=True)

    def why_no_codecs(self, spec: ArraySpec) -> str | None:
        if spec.rank == 0:
            return "HDF5 cannot filter a scalar"
        if spec.dtype.hasobject:
            return "HDF5 keeps variable-length values outside the chunks, where no filter reaches them"
        if any(size == 0 and axis not in spec.unlimited for axis, size in enumerate(spec.shape)):
            return "HDF5 cannot chunk an array that is empty for good"
        return None

    def why_no_relabel(self, spec: ArraySpec) -> str | None:
        contiguous = "contiguous data has no codecs to correct; re-encode it to compress it"
        return super().why_no_relabel(spec) or (contiguous if spec.chunks is None else None)

    def why_not_in_place(self, record: Record, spec: ArraySpec) -> str | None:
        name = paths.name(record.path)
        if record.encoding and record.encoding.spec.dimension_names[:1] == (name,) != spec.dimension_names[:1]:
            return (
                f"in the file this variable stands for the dimension {name}, which must stay first; convert it instead"
            )
        return None

    def keeps_attribute(self, attribute: Attribute) -> bool:
        dtype = attribute.value.dtype if isinstance(attribute.value, np.ndarray | np.void) else None
        return dtype is not None and dtype.kind == "V" and not dtype.hasobject and _with_netcdf_members(dtype) == dtype

    def _fit_type(self, fitting: Fitting) -> None:
        if fitting.is_edit and "dtype" not in fitting.spec.asked:
            return
        fitting.plain_numbers_only()
        dtype = fitting.spec.dtype
        if dtype.kind == "U" or (dtype.kind == "S" and dtype.itemsize > 1):
            fitting.retype(dtypes.TEXT, "netCDF has no fixed-length text")
        elif dtype.kind == "c":
            part = f"f{dtype.itemsize // 2}"
            fitting.retype(np.dtype([("r", part), ("i", part)]), "netCDF has no complex type")
        elif dtypes.vlen_of(dtype) is bytes:
            fitting.retype(dtypes.ragged(np.dtype("uint8")), "netCDF has no byte strings")
        elif dtype.names and (members := _with_netcdf_members(dtype)) != dtype:
            fitting.retype(members, "a netCDF compound holds only numbers and arrays of char")
        dtype = fitting.spec.dtype
        if not _is_netcdf_type(dtype):
            raise fitting.refuse_type("zarr v2")
        if dtype.name in NUMBER_TYPES and dtype.name not in self._types:
            raise fitting.refuse_type("netCDF-4 without the classic model")

    def _fit_layout(self, fitting: Fitting) -> None:
        fitting.no_shards()
        fitting.regular_chunks()
        fitting.only_orders(fitting.spec.c_order)
        if fitting.spec.codecs and (reason := self.why_no_codecs(fitting.spec)):
            fitting.settle("codecs", (), "no codecs", reason)
        if fitting.spec.rank == 0:
            fitting.spec = replace(fitting.spec, chunks=None)
        elif fitting.spec.codecs or fitting.spec.unlimited:
            fitting.need_chunks("HDF5 filters and unlimited dimensions need chunks")
        spec = fitting.spec
        if spec.chunks is not None:
            sides = enumerate(zip(largest(spec.chunks), spec.shape, strict=True))
            inside = tuple(side if axis in spec.unlimited else min(side, max(1, size)) for axis, (side, size) in sides)
            if inside != spec.chunks:
                reason = "an HDF5 chunk cannot be longer than a fixed dimension"
                fitting.adjust("chunks", f"cut to {shape_text(inside)}", reason, chunks=inside)

    def _fit_rest(self, fitting: Fitting) -> None:
        spec = fitting.spec
        names = [codec.name for codec in spec.codecs]
        if len(set(names)) < len(names):
            once = tuple({codec.name: codec for codec in spec.codecs}.values())
            fitting.settle("codecs", once, "each of them once", "netCDF applies a filter only once")
        for codec in fitting.spec.codecs:
            if codec.name == "shuffle" and codec.settings.get("elementsize") not in (0, spec.dtype.itemsize):
                if "codecs" in spec.asked:
                    raise Refusal(f"HDF5 always shuffles by the type's own size, {spec.dtype.itemsize} bytes")
            elif codec.name == "szip":
                if math.prod(largest(spec.chunks or ())) < codec.settings["pixels_per_block"]:
                    others = tuple(other for other in spec.codecs if other is not codec)
                    fitting.settle("codecs", others, "no szip", "a chunk is smaller than one szip block")
                elif names[: names.index("szip")] not in ([], ["shuffle"]):
                    raise Refusal("szip works on whole elements, so only shuffle may come before it")

    def _build(
        self, spec: ArraySpec, markers: dict[str, Attribute], like: Netcdf4Attributes | None
    ) -> Netcdf4Attributes:
        same_chunks = like and (like.spec.chunks, like.spec.dtype) == (spec.chunks, spec.dtype)
        kept = [(to_codec(entry), entry) for entry in like.filters] if like else []
        filters = tuple(
            next((entry for old, entry in kept if old == codec and (same_chunks or old.name not in self.codecs)), None)
            or to_filter(codec, spec)
            for codec in spec.codecs
        )
        return Netcdf4Attributes(replace(spec, codecs=tuple(map(to_codec, filters))), filters, markers=markers)


def _with_netcdf_members(dtype: np.dtype) -> np.dtype:
    if dtype.subdtype:
        base = _with_netcdf_members(dtype.base)
        return np.dtype((base.base, dtype.shape + base.shape))
    if dtype.names:
        members = [(name, _with_netcdf_members(dtype[name])) for name in dtype.names]
        return dtype if all(dtype[name] == kind for name, kind in members) else np.dtype(members)
    if dtype.kind in "SU" and dtype.itemsize > 1:
        return np.dtype(("S1", (dtype.itemsize,)))
    return np.dtype({"bool": "int8", "float16": "float32"}.get(dtype.name, dtype))


def _is_netcdf_type(dtype: np.dtype) -> bool:
    if dtype.names:
        return all(_is_netcdf_type(dtype[name].base) for name in dtype.names)
    element = dtypes.vlen_of(dtype)
    if element is not None:
        return element is str or (element is not bytes and _is_netcdf_type(element))
    return dtype.name in NUMBER_TYPES or dtype.kind in "SV"


_ALL_TYPES = ("text", "string", *NUMBER_TYPES)
FACTORY = Netcdf4Factory("netCDF-4", _ALL_TYPES)
CLASSIC_MODEL_FACTORY = Netcdf4Factory("netCDF-4 classic model", CLASSIC_TYPES)
HDF5_FACTORY = Netcdf4Factory("HDF5", _ALL_TYPES)
