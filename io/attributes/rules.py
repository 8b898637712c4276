"""What attribute names and values each family of formats can hold."""

import math
import re
import sys
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..errors import Refusal
from ..record import Record
from .value import JSON_TYPES, NUMBER_TYPES, Attribute


class AttributeRules(ABC):
    """Part of a format's factory. A refusal says what is wrong; the caller adds the node and the name."""

    holds_nan_fill = False
    readers_take_nan = True
    """Whether the format's usual readers take a bare NaN, which is not JSON."""

    @abstractmethod
    def types(self, record: Record) -> tuple[str, ...]:
        """The value types to offer."""

    @abstractmethod
    def check_name(self, record: Record, name: str) -> None:
        """Refuse a name that may not be set, renamed or deleted."""

    @abstractmethod
    def adopt(self, record: Record, name: str, attribute: Attribute) -> Attribute:
        """The attribute as this format stores it."""

    def understood(self, record: Record, name: str) -> Attribute:
        """The attribute with any spelling that is special to this format undone."""
        return record.attributes[name]

    def is_structured(self, record: Record, name: str) -> bool:
        """Whether this format makes a list of what the CF conventions make text."""
        return False


class JsonRules(AttributeRules):
    def types(self, record: Record) -> tuple[str, ...]:
        return JSON_TYPES

    def check_name(self, record: Record, name: str) -> None:
        if not name:
            raise Refusal("an attribute needs a name")

    def adopt(self, record: Record, name: str, attribute: Attribute) -> Attribute:
        value = attribute.plain
        if any(isinstance(leaf, float) and not math.isfinite(leaf) for leaf in _leaves(value)):
            raise Refusal("JSON has no NaN or infinity, and strict readers would refuse the store; store it as text")
        return Attribute.from_json(value)


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield value


def check_per_dimension(record: Record, value: Any, kinds: tuple[type, ...], what: str) -> None:
    if record.encoding is None:
        return
    rank = record.encoding.spec.rank
    if not (isinstance(value, list) and len(value) == rank and all(isinstance(item, kinds) for item in value)):
        example = str(["…" if str in kinds else 1] * rank).replace("'", '"')
        raise Refusal(f"readers need a list of {rank} {what}, one for each dimension, such as {example}")


NETCDF_RESERVED = {
    *("CLASS", "NAME", "REFERENCE_LIST", "DIMENSION_LIST", "DIMENSION_LABELS"),
    *("_Netcdf4Dimid", "_Netcdf4Coordinates", "_NCProperties", "_nc3_strict"),
}
_NETCDF_VIRTUAL = {"_IsNetcdf4", "_SuperblockVersion", "_Format", "_Codecs", "_ARRAY_DIMENSIONS"}
CLASSIC_TYPES = ("text", "int8", "int16", "int32", "float32", "float64")
_NETCDF_NAME = re.compile(r"(?:\w|[^\x00-\x7f])[^/\x00-\x1f\x7f]*(?<! )")


def netcdf_name_fault(name: str) -> str | None:
    if not _NETCDF_NAME.fullmatch(name):
        return "a netCDF name begins with a letter, digit or underscore, has no slash, and does not end in a space"
    if len(name.encode("utf-8", "replace")) > 256:
        return "a netCDF name has at most 256 bytes"
    if not unicodedata.is_normalized("NFC", name):
        return "a netCDF name must use composed characters (Unicode NFC)"
    return None


class NetcdfRules(AttributeRules):
    holds_nan_fill = True

    def __init__(self, title: str, types: tuple[str, ...], reserved: bool) -> None:
        self._title, self._types = title, types
        self._reserved = NETCDF_RESERVED | _NETCDF_VIRTUAL if reserved else set()

    def types(self, record: Record) -> tuple[str, ...]:
        return self._types

    def check_name(self, record: Record, name: str) -> None:
        if name in self._reserved:
            raise Refusal(f"{self._title} keeps this name for its own use; choose another")
        if name not in record.attributes and (fault := netcdf_name_fault(name)):
            raise Refusal(fault)

    def adopt(self, record: Record, name: str, attribute: Attribute) -> Attribute:
        if attribute.type in ("text", "string"):
            value = attribute.value
            adopted = Attribute(attribute.type, value[0] if isinstance(value, list) and len(value) == 1 else value)
        elif attribute.type in NUMBER_TYPES:
            adopted = Attribute.from_numbers(np.asarray(attribute.value, attribute.type))
        else:
            adopted = self._inferred(attribute.plain)
        if adopted.type not in self._types:
            raise Refusal(f"{self._title} has no {adopted.type} attributes; {self._nearest(adopted)}")
        if adopted.type == "string" and any("\0" in text for text in _leaves(adopted.value)):
            raise Refusal("a netCDF string cannot hold a NUL character; store it as text")
        if name == "_FillValue":
            _check_fill(record, adopted)
        return adopted

    def _inferred(self, value: Any) -> Attribute:
        items = value if isinstance(value, list) else [value]
        if items and all(isinstance(item, str) for item in items):
            return Attribute("string", items[0] if len(items) == 1 else items)
        if not all(isinstance(item, int | float) and not isinstance(item, bool) for item in items):
            raise Refusal(f"{self._title} holds only text and flat lists of numbers; store it as text")
        if any(isinstance(item, int) and abs(item) > sys.float_info.max for item in items):
            raise Refusal("it holds a number that is too large for any netCDF type; store it as text")
        if any(isinstance(item, float) for item in items) or not items:
            return Attribute.from_numbers(np.array(items, "float64"))
        for kind in ("int32", "int64", "uint64"):
            if np.iinfo(kind).min <= min(items) and max(items) <= np.iinfo(kind).max:
                return Attribute.from_numbers(np.array(items, kind))
        raise Refusal(f"{max(items, key=abs)} is too large for any netCDF integer; store it as float64 or text")

    def _nearest(self, attribute: Attribute) -> str:
        if attribute.type == "string":
            return "store it as text"
        limits = np.iinfo("int32")
        if np.all((limits.min <= attribute.value) & (attribute.value <= limits.max)):
            return "store it as int32"
        return f"its widest integer, int32, ends at {limits.max}, so store it as float64 or text"


def _check_fill(record: Record, fill: Attribute) -> None:
    if record.encoding is None:
        return
    dtype = record.encoding.spec.dtype
    wanted = dtype.name if dtype.kind in "iuf" else "text" if dtype.kind == "S" else "string"
    single = len(fill.value.encode()) <= dtype.itemsize if fill.type == "text" else np.ndim(fill.value) == 0
    if fill.type != wanted or not single or dtype.kind == "V":
        raise Refusal(f"netCDF needs one value of the variable's own type, {wanted}")
