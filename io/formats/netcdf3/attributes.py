from collections.abc import Mapping

import numpy as np

from ...attributes.value import Attribute
from ..netcdf import char_text
from .header import RawAttribute


def read_attributes(raw: Mapping[str, RawAttribute]) -> dict[str, Attribute]:
    return {
        name: Attribute("text", char_text(item.data), name)
        if item.dtype.kind == "S"
        else Attribute.from_numbers(np.frombuffer(item.data, item.dtype), name)
        for name, item in raw.items()
    }


def raw_attributes(attributes: Mapping[str, Attribute], stored: Mapping[str, RawAttribute]) -> dict[str, RawAttribute]:
    return {name: stored.get(item.stored_as or "") or _raw(name, item) for name, item in attributes.items()}


def _raw(name: str, attribute: Attribute) -> RawAttribute:
    if attribute.type == "text":
        data = attribute.value.encode("utf-8", "surrogateescape")
        return RawAttribute(np.dtype("S1"), data or b"\0" * (name == "_FillValue"))
    dtype = np.dtype(attribute.type).newbyteorder(">")
    return RawAttribute(dtype, np.asarray(attribute.value, dtype).tobytes())
