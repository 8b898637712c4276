""".zarray, read and written."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ... import dtypes
from ...attributes.value import Attribute
from ...codecs import filters
from ...codecs.catalog import CATALOG, Codec, Role
from ...codecs.pipeline import Pipeline
from ...codecs.registry import byte_stages, unknown_codec
from ...codecs.stages import FixedBytes, transposition
from ...engine.keyed import KeyScheme
from ...errors import BadMetadata
from ...spec import ArraySpec
from ..dialect import Document, KeyedAttributes, chunk_sizes, names_in, required, sizes
from ..fills import parse_fill, spell_fill

DIMENSIONS_KEY = "_ARRAY_DIMENSIONS"


@dataclass(frozen=True, eq=False)
class Zarr2Attributes(KeyedAttributes):
    object_codec: Codec | None

    def _build_pipeline(self) -> Pipeline:
        spec = self.spec
        if self.object_codec is None:
            serializer = FixedBytes(spec.dtype)
        elif self.object_codec.name in filters.OBJECT_CODECS:
            try:
                serializer = filters.ObjectSerializer(self.object_codec)
            except (TypeError, ValueError) as error:
                raise BadMetadata(f"the settings of {self.object_codec.name} are not valid ({error})") from error
        else:
            raise unknown_codec(self.object_codec.name)
        return Pipeline(spec.dtype, transposition(spec.order), serializer, byte_stages(spec.codecs, spec.dtype))

    def _dimension_names(self, attributes: Mapping[str, Attribute]) -> tuple[str | None, ...]:
        if DIMENSIONS_KEY in attributes:
            return names_in(attributes[DIMENSIONS_KEY].value, self.spec.rank)
        for key in ("_nczarr_array", "_NCZARR_ARRAY"):
            nczarr = attributes[key].value if key in attributes else self.document.get(key)
            if isinstance(nczarr, dict):
                references = names_in(nczarr.get("dimension_references", nczarr.get("dimrefs")), self.spec.rank)
                return tuple(reference and reference.rpartition("/")[2] for reference in references)
        return (None,) * self.spec.rank


def parse_array(document: Document) -> Zarr2Attributes:
    if document.get("zarr_format", 2) != 2:
        raise BadMetadata(f"zarr_format is {document['zarr_format']!r} in a v2 document")
    shape = sizes(required(document, "shape"), "shape", 0)
    chunks = chunk_sizes(required(document, "chunks"), "chunks", shape)
    dtype = _parse_dtype(required(document, "dtype"))
    listed = document.get("filters") or []
    if not isinstance(listed, list):
        raise BadMetadata("filters must be a list or null")
    codecs = [_parse_codec(entry) for entry in (*listed, document.get("compressor")) if entry is not None]

    object_codec = None
    if dtype.hasobject:
        if not codecs:
            raise BadMetadata("the type is object, but no filter says how objects are stored")
        object_codec = codecs.pop(0)
        try:
            dtype = filters.object_dtype(object_codec)
        except (KeyError, TypeError, ValueError, SyntaxError, OverflowError) as error:
            raise BadMetadata(f"{object_codec.name} does not name its element type") from error

    order, separator = document.get("order", "C"), document.get("dimension_separator") or "."
    if order not in ("C", "F"):
        raise BadMetadata(f'order must be "C" or "F", not {order!r}')
    if separator not in (".", "/"):
        raise BadMetadata(f'dimension_separator must be "." or "/", not {separator!r}')
    axes = tuple(range(len(shape)))
    fill = parse_fill(document.get("fill_value"), dtype)
    spec = ArraySpec(shape, dtype, chunks, None, axes if order == "C" else axes[::-1], tuple(codecs), fill)
    return Zarr2Attributes(spec, document, KeyScheme(separator), object_codec)


def _parse_dtype(value: Any) -> np.dtype:
    def described(value: Any) -> Any:
        if isinstance(value, str):
            if (kind := np.dtype(value)).subdtype:
                raise ValueError("a shape belongs beside a field's type, not in it")
            return kind.str if kind.kind == "S" else value  # "c" is a char that numpy treats as a sequence
        return [(name, described(kind), *map(tuple, shape)) for name, kind, *shape in value]

    try:
        # Unlike np.dtype, this reads a field with no name as padding.
        dtype = np.lib.format.descr_to_dtype(described(value))
    except (TypeError, ValueError, SyntaxError, RecursionError) as error:
        raise BadMetadata(f"the type {value!r} is not one that numpy knows") from error
    if dtype.itemsize == 0 or dtype.subdtype or dtype.kind == "T" or (dtype.names and dtype.hasobject):
        raise BadMetadata(f"the type {value!r} has no stored form")
    return dtypes.within_limit(dtype)


def _parse_codec(entry: Any) -> Codec:
    if not isinstance(entry, dict):
        return Codec(str(entry))
    return Codec(str(entry.get("id", entry)), {key: value for key, value in entry.items() if key != "id"})


def spell_array(spec: ArraySpec, object_codec: Codec | None) -> Document:
    codecs = list(spec.codecs)
    info = CATALOG.get(codecs[-1].name) if codecs else None
    compressor = codecs.pop() if codecs and (info is None or info.role == Role.COMPRESSOR) else None
    if spec.dtype.hasobject:
        codecs.insert(0, object_codec or filters.object_codec(spec.dtype))
    return {
        "zarr_format": 2,
        "shape": list(spec.shape),
        "chunks": list(spec.chunks or ()),
        "dtype": _spell_dtype(spec.dtype),
        "fill_value": None if spec.fill is None else spell_fill(spec.fill, spec.dtype),
        "order": "C" if spec.order == spec.c_order else "F",
        "filters": [_spell_codec(codec) for codec in codecs] or None,
        "compressor": compressor and _spell_codec(compressor),
    }


def _spell_dtype(dtype: np.dtype) -> Any:
    if not dtype.names:
        return dtype.str
    fields = [(name, dtype[name]) for name in dtype.names]
    return [[name, _spell_dtype(kind.base), *([list(kind.shape)] if kind.shape else [])] for name, kind in fields]


def _spell_codec(codec: Codec) -> Document:
    # tensorstore refuses the key, so it is written only when it says something.
    unsaid = {"checksum"} if codec.name == "zstd" and not codec.settings.get("checksum") else set()
    return {"id": codec.name, **{key: value for key, value in codec.settings.items() if key not in unsaid}}
