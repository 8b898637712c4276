"""zarr v3's names for element types. Byte order belongs to the bytes codec, so these are all little-endian."""

import re
from typing import Any

import numpy as np

from ... import dtypes
from ...attributes.value import NUMBER_TYPES
from ...errors import BadMetadata
from ..dialect import Document

_CORE = ("bool", "float16", "complex64", "complex128", *NUMBER_TYPES)
_SIZED = {"fixed_length_utf32": ("U", 4), "null_terminated_bytes": ("S", 1), "raw_bytes": ("V", 1)}
_TIMES = {"numpy.datetime64": "M", "numpy.timedelta64": "m"}
_OTHERS = {"string": dtypes.TEXT, "bytes": dtypes.BYTES, "variable_length_bytes": dtypes.BYTES}
_OTHERS |= {"complex_float32": np.dtype("<c8"), "complex_float64": np.dtype("<c16")}


def extension(value: Any, what: str) -> tuple[str, Document]:
    """An extension point's name and configuration. A bare name stands for both."""
    if isinstance(value, str):
        return value, {}
    if isinstance(value, dict) and isinstance(value.get("name"), str):
        configuration = value.get("configuration") or {}
        if isinstance(configuration, dict):
            return value["name"], configuration
    raise BadMetadata(f"{what} must be a name, or an object with a name and a configuration")


def parse_data_type(value: Any) -> np.dtype:
    name, configuration = extension(value, "data_type")
    try:
        dtype = _parse(name, configuration)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise BadMetadata(f"the configuration of the type {name} is not valid") from error
    if dtype is None or dtype.itemsize == 0 or (dtype.names and dtype.hasobject):
        raise BadMetadata(f"the type {name!r} is not supported")
    return dtypes.within_limit(dtype)


def _parse(name: str, configuration: Document) -> np.dtype | None:
    if name in _CORE:
        return np.dtype(name).newbyteorder("<")
    if name in _SIZED:
        kind, width = _SIZED[name]
        return np.dtype(f"<{kind}{configuration['length_bytes'] // width}")
    if name in _TIMES:
        unit = configuration["unit"]
        step = "" if unit == "generic" else f"[{configuration.get('scale_factor', 1)}{unit}]"
        return np.dtype(f"<{_TIMES[name]}8{step}")
    if name in ("struct", "structured"):
        pairs = [(f["name"], f["data_type"]) if isinstance(f, dict) else f for f in configuration["fields"]]
        return np.dtype([(field, parse_data_type(kind)) for field, kind in pairs])
    if re.fullmatch("r[0-9]+", name) and int(name[1:]) % 8 == 0:
        return np.dtype(f"V{int(name[1:]) // 8}")
    return _OTHERS.get(name)


def spell_data_type(dtype: np.dtype) -> Any:
    """None for a type that zarr v3 lacks."""
    if dtype.names:
        fields = [[name, spell_data_type(dtype[name])] for name in dtype.names]
        if dtype.hasobject or any(kind is None for _, kind in fields):
            return None
        # The older of the two spellings, which every zarr-python 3 reads.
        return {"name": "structured", "configuration": {"fields": fields}}
    if dtype.subdtype:
        return None
    if dtype.hasobject:
        vlen = dtypes.vlen_of(dtype)
        return "string" if vlen is str else "variable_length_bytes" if vlen is bytes else None
    for name, (kind, _) in _SIZED.items():
        if dtype.kind == kind:
            return {"name": name, "configuration": {"length_bytes": dtype.itemsize}}
    for name, kind in _TIMES.items():
        if dtype.kind == kind:
            unit, scale = np.datetime_data(dtype)
            return {"name": name, "configuration": {"unit": unit, "scale_factor": scale}}
    return dtype.name if dtype.name in _CORE else None
