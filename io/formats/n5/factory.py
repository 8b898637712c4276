from dataclasses import replace

import numpy as np

from ... import dtypes
from ...attributes.rules import JsonRules, check_per_dimension
from ...attributes.value import NUMBER_TYPES, Attribute
from ...codecs.catalog import CATALOG, Codec, Parameter
from ...errors import Refusal
from ...record import Record
from ...spec import ArraySpec
from ..dialect import patched
from ..factory import Factory
from ..fitting import Fitting
from .metadata import DATASET_KEYS, VERSION_KEY, N5Attributes, parse_dataset, spell_dataset

_PER_DIMENSION = {"axes": ((str,), "names"), "units": ((str,), "units"), "resolution": ((int, float), "numbers")}
_LZ4_PIECE = Parameter("blocksize", int, 2**16, "Bytes compressed at a time", (64, 2**25))


class N5Rules(JsonRules):
    readers_take_nan = False

    def check_name(self, record: Record, name: str) -> None:
        super().check_name(record, name)
        # BigDataViewer states the type of a setup's datasets on its group.
        is_group_type = (
            name == "dataType" and record.encoding is None and record.attributes.keys().isdisjoint(DATASET_KEYS)
        )
        if name in (*DATASET_KEYS, VERSION_KEY) and name not in record.attributes and not is_group_type:
            raise Refusal("N5 keeps its own metadata under this name, in the same file; choose another")

    def is_structured(self, record: Record, name: str) -> bool:
        return name in _PER_DIMENSION and record.encoding is not None

    def adopt(self, record: Record, name: str, attribute: Attribute) -> Attribute:
        if name in _PER_DIMENSION:
            check_per_dimension(record, attribute.plain, *_PER_DIMENSION[name])
        return super().adopt(record, name, attribute)


class N5Factory(Factory):
    name = "n5"
    title = "N5"
    codecs = {  # noqa: RUF012
        "zstd": CATALOG["zstd"].only("level"),
        **{name: CATALOG[name] for name in ("blosc", "gzip", "zlib", "bz2", "lzma")},
        "lz4": replace(CATALOG["lz4"], parameters=(_LZ4_PIECE,)),
    }
    attributes = N5Rules()
    max_codecs = 1
    first_axis_is_x = True
    is_big_endian = True
    names_attribute = "axes"
    units_name = "value_units"  # `units` is a list, with one for each axis
    orders = ("F",)

    def _fit_type(self, fitting: Fitting) -> None:
        fitting.plain_numbers_only()
        fitting.no_enums()
        dtype = fitting.spec.dtype
        if dtype == np.dtype("S1"):
            fitting.retype(np.dtype("uint8"), "N5 has no char type", {"dtype": Attribute("text", "S1")})
        elif dtype.kind in "US":
            fitting.retype(dtypes.TEXT, "N5 has no fixed-length text")
        elif dtype.name not in NUMBER_TYPES and not dtypes.is_text(dtype):
            raise fitting.refuse_type("zarr v2" if not (dtype.names and dtype.hasobject) else "netCDF-4")
        fitting.big_endian()

    def _fit_layout(self, fitting: Fitting) -> None:
        if fitting.spec.rank == 0:
            one = {"shape": (1,), "chunks": (1,), "order": (0,), "dimension_names": (None,), "shards": None}
            fitting.adjust("shape", "a scalar is stored as one element", "N5 has no scalars", **one)
        is_inherited = "codecs" not in fitting.spec.asked and not fitting.is_edit
        if is_inherited and any(codec.name == "lz4" for codec in fitting.spec.codecs):
            codecs = tuple(Codec("blosc", {"cname": "lz4"}) if c.name == "lz4" else c for c in fitting.spec.codecs)
            reason = "N5's tools frame lz4 in two ways and reject each other's"
            fitting.adjust("codecs", "lz4 is replaced by blosc with lz4 inside", reason, codecs=codecs)
        fitting.no_shards()
        fitting.regular_chunks()
        fitting.need_chunks("N5 stores every array in blocks")
        fitting.only_orders(fitting.spec.f_order)

    def _fit_rest(self, fitting: Fitting) -> None:
        spec = fitting.spec
        names = spec.dimension_names
        unique = tuple(f"{name}_{axis}" if name and name in names[:axis] else name for axis, name in enumerate(names))
        if unique != names and not fitting.is_edit:
            change = f"changed to {', '.join(filter(None, unique))}"
            fitting.adjust("dimension names", change, "N5's readers refuse one name twice", dimension_names=unique)
        if spec.fill is not None:
            if spec.fill != dtypes.filled((), spec.dtype, None)[()]:
                fitting.settle("fill", None, "none, with missing chunks written out", "in N5 a missing block is zeros")
            fitting.spec = replace(fitting.spec, fill=None)

    def _build(self, spec: ArraySpec, markers: dict[str, Attribute], like: N5Attributes | None) -> N5Attributes:
        if like and spec.codecs != like.spec.codecs:
            spec = replace(spec, codecs=tuple(map(_without_threads, spec.codecs)))
        markers = {self.units_name if name == "units" else name: value for name, value in markers.items()}
        document = spell_dataset(spec)
        if like:
            document = patched(like.document, spell_dataset(like.spec), document)
            if "compression" in document and spec.codecs != like.spec.codecs:
                document.pop("compressionType", None)
        if any(spec.dimension_names):
            markers = markers | {"axes": Attribute("json", [name or "" for name in spec.dimension_names])}
        made = parse_dataset(document)
        return replace(made, spec=replace(made.spec, dimension_names=spec.dimension_names), markers=markers)


def _without_threads(codec: Codec) -> Codec:
    """z5py writes `nthreads`, and tensorstore refuses it."""
    return Codec(codec.name, {key: value for key, value in codec.settings.items() if key != "nthreads"})


FACTORY = N5Factory()
