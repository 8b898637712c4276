from dataclasses import dataclass, replace

import numpy as np

from ... import dtypes
from ...attributes.rules import CLASSIC_TYPES, NetcdfRules
from ...attributes.value import NUMBER_TYPES, Attribute
from ...codecs.pipeline import Pipeline
from ...codecs.stages import FixedBytes
from ...errors import Refusal
from ...spec import ArraySpec
from ..factory import ArrayAttributes, Factory
from ..fitting import Fitting


@dataclass(frozen=True, eq=False)
class Netcdf3Attributes(ArrayAttributes):
    def _build_pipeline(self) -> Pipeline:
        return Pipeline(self.spec.dtype, [], FixedBytes(self.spec.dtype), [])


class Netcdf3Factory(Factory):
    name = "netcdf3"
    has_chunks = has_groups = has_strings = False
    is_one_file = is_big_endian = one_unlimited_dimension = True

    def __init__(self, version: int) -> None:
        self.version = version
        self.title = f"netCDF classic (CDF-{version})"
        self.codecs = {}
        self.types = ("text", *NUMBER_TYPES) if version == 5 else CLASSIC_TYPES
        self.attributes = NetcdfRules(f"CDF-{version}", self.types, reserved=False)

    def why_no_codecs(self, spec: ArraySpec) -> str:
        return "classic netCDF has no codecs; convert it to netCDF-4 to compress it"

    def _fit_type(self, fitting: Fitting) -> None:
        fitting.plain_numbers_only()
        fitting.no_enums()
        spec = fitting.spec
        if spec.dtype.kind == "S" and spec.dtype.itemsize > 1:
            self._spell_out(fitting)
        elif dtypes.is_text(spec.dtype):
            raise Refusal("classic netCDF has no strings; give the text a fixed length in bytes first")
        elif spec.dtype.kind != "S" and spec.dtype.name not in self.types:
            raise fitting.refuse_type("CDF-5" if spec.dtype.name in NUMBER_TYPES else "netCDF-4")
        fitting.big_endian()

    def _spell_out(self, fitting: Fitting) -> None:
        spec, length = fitting.spec, fitting.spec.dtype.itemsize
        fitting.adjust(
            "type",
            f"text is stored as chars along a new dimension, string{length}",
            "classic netCDF has no strings",
            dtype=np.dtype("S1"),
            shape=(*spec.shape, length),
            chunks=spec.chunks and (*spec.chunks, length),
            shards=spec.shards and (*spec.shards, length),
            order=(*spec.order, spec.rank),
            dimension_names=(*spec.dimension_names, f"string{length}"),
            fill=None,
        )

    def _fit_layout(self, fitting: Fitting) -> None:
        fitting.no_shards()
        if fitting.spec.chunks:
            fitting.settle("chunks", None, "contiguous storage", "classic netCDF has no chunks (netCDF-4 has)")
        fitting.spec = replace(fitting.spec, chunks=None)
        fitting.only_orders(fitting.spec.c_order)
        if fitting.spec.unlimited - {0}:
            reason = "in classic netCDF only the first dimension can be unlimited"
            fitting.settle("unlimited", fitting.spec.unlimited & {0}, "a fixed size", reason)

    def _build(self, spec: ArraySpec, markers: dict[str, Attribute], like: object) -> Netcdf3Attributes:
        return Netcdf3Attributes(spec, markers=markers)


FACTORIES = {version: Netcdf3Factory(version) for version in (1, 2, 5)}
