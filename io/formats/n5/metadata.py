"""A dataset's attributes.json, read and written."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ... import dtypes
from ...attributes.value import NUMBER_TYPES, Attribute
from ...codecs.catalog import Codec
from ...codecs.registry import byte_stage
from ...codecs.stages import FixedBytes, transposition
from ...engine.keyed import KeyScheme
from ...errors import BadMetadata
from ...spec import ArraySpec
from ..dialect import Document, KeyedAttributes, chunk_sizes, names_in, required, sizes
from .blocks import N5Lz4, N5Pipeline, N5Strings

DATASET_KEYS = ("dimensions", "blockSize", "dataType", "compression", "compressionType")
VERSION_KEY = "n5"
# N5's name for a codec and its settings, where they differ from the catalogue's.
_SPELLINGS = {"bz2": ("bzip2", {"level": "blockSize"}), "lzma": ("xz", {}), "lz4": ("lz4", {"blocksize": "blockSize"})}


@dataclass(frozen=True, eq=False)
class N5Attributes(KeyedAttributes):
    def _build_pipeline(self) -> N5Pipeline:
        spec = self.spec
        serializer = N5Strings() if spec.dtype.hasobject else FixedBytes(spec.dtype)
        stages = [N5Lz4(c.settings) if c.name == "lz4" else byte_stage(c, spec.dtype) for c in spec.codecs]
        return N5Pipeline(spec.dtype, transposition(spec.order), serializer, stages)

    def _dimension_names(self, attributes: Mapping[str, Attribute]) -> tuple[str | None, ...]:
        if "axes" in attributes:
            return names_in(attributes["axes"].value, self.spec.rank)
        transform = attributes["transform"].value if "transform" in attributes else None
        if not isinstance(transform, dict):
            return (None,) * self.spec.rank
        names = names_in(transform.get("axes"), self.spec.rank)
        return names if transform.get("ordering") == "F" else names[::-1]


def is_dataset(document: Document) -> bool:
    return sum(key in document for key in DATASET_KEYS) >= 2


def parse_dataset(document: Document) -> N5Attributes:
    shape = sizes(required(document, "dimensions"), "dimensions", 0)
    chunks = chunk_sizes(required(document, "blockSize"), "blockSize", shape)
    type_name = required(document, "dataType")
    if type_name == "object":
        raise BadMetadata("its blocks are serialised Java objects, which hold no array and are never run")
    if type_name not in (*NUMBER_TYPES, "string"):
        raise BadMetadata(f"the dataType {type_name!r} is not one of N5's")
    dtype = dtypes.TEXT if type_name == "string" else np.dtype(type_name).newbyteorder(">")
    compression = document["compression"] if "compression" in document else document.get("compressionType")
    spec = ArraySpec(shape, dtype, chunks, None, tuple(range(len(shape)))[::-1], _parse_compression(compression))
    return N5Attributes(spec, {key: document[key] for key in document if key in DATASET_KEYS}, KeyScheme("/"))


def _parse_compression(value: Any) -> tuple[Codec, ...]:
    settings = dict(value) if isinstance(value, dict) else {"type": "raw" if value is None else value}
    name = str(settings.pop("type", value))
    if name == "raw":
        return ()
    if name == "gzip" and settings.pop("useZlib", False):
        name = "zlib"
    for ours, (theirs, renamed) in _SPELLINGS.items():
        if name == theirs:
            names = {n5_name: our_name for our_name, n5_name in renamed.items()}
            return (Codec(ours, {names.get(key, key): setting for key, setting in settings.items()}),)
    return (Codec(name, settings),)


def spell_dataset(spec: ArraySpec) -> Document:
    return {
        "dimensions": list(spec.shape),
        "blockSize": list(spec.chunks or ()),
        "dataType": "string" if spec.dtype.hasobject else spec.dtype.name,
        "compression": spell_compression(spec.codecs[0]) if spec.codecs else {"type": "raw"},
    }


def spell_compression(codec: Codec) -> Document:
    if codec.name in ("gzip", "zlib"):
        return {"type": "gzip", **codec.settings, "useZlib": codec.name == "zlib"}
    name, renamed = _SPELLINGS.get(codec.name, (codec.name, {}))
    return {"type": name, **{renamed.get(key, key): value for key, value in codec.settings.items()}}
