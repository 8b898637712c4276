"""What a target format cannot say, kept so that converting back restores it.

Each group gets at most one attribute for itself and its arrays. xarray hides zarr attributes that begin `_nc`.
A hint is applied only while it still fits the value, so one that an edit has outdated does no harm.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from .. import jsontext
from ..attributes.value import NUMBER_TYPES, Attribute
from ..nodes import Array, Node
from ..spec import ArraySpec

HINTS_NAME = "_nc_chunkscope"


@dataclass
class Hints:
    types: dict[str, str] = field(default_factory=dict)
    """Attribute types that the stored value does not imply."""
    names: dict[str, str] = field(default_factory=dict)
    """For an attribute that had to be renamed, its real name."""
    values: dict[str, Any] = field(default_factory=dict)
    """Attributes with NaN or infinity in them, which JSON lacks. The numbers are spelled as text."""
    dimensions: dict[str, list[Any]] = field(default_factory=dict)
    """A group's declared dimensions: size, and whether unlimited."""
    array: dict[str, Any] = field(default_factory=dict)
    """`unlimited` axes, real `dimension_names`, `scalar`, `type_name`, a text `mask`, or `enum` members."""

    @classmethod
    def from_json(cls, value: Any) -> "Hints":
        parts = value if isinstance(value, dict) else {}
        hints = cls(**{f.name: parts[f.name] for f in fields(cls) if isinstance(parts.get(f.name), dict)})
        hints.dimensions = {
            name: size for name, size in hints.dimensions.items() if _types_of(size) == [int, bool] and size[0] >= 0
        }
        with suppress(ValueError, TypeError):
            return replace(hints, values={name: np.array(v, float)[()] for name, v in hints.values.items()})
        return replace(hints, values={})

    def to_json(self) -> dict[str, Any]:
        return {f.name: part for f in fields(self) if (part := getattr(self, f.name))}

    def restored(self, attributes: Mapping[str, Attribute]) -> dict[str, Attribute]:
        unspellable = {name: Attribute.from_numbers(v) for name, v in self.values.items() if name not in attributes}
        result = {}
        for name, attribute in {**attributes, **unspellable}.items():
            real = self.names.get(name)
            real = real if isinstance(real, str) and real not in attributes else name
            result[real] = _retyped(attribute, self.types.get(name))
        return result

    def restored_spec(self, spec: ArraySpec) -> ArraySpec:
        unlimited, names, members = (self.array.get(key) for key in ("unlimited", "dimension_names", "enum"))
        if self.array.get("scalar") and spec.shape == (1,):
            return ArraySpec((), spec.dtype, (), fill=spec.fill)
        if isinstance(unlimited, list):
            spec = replace(
                spec, unlimited=frozenset(a for a, name in enumerate(spec.dimension_names) if name in unlimited)
            )
        if isinstance(names, dict):
            real = (names.get(name or "", name) for name in spec.dimension_names)
            spec = replace(spec, dimension_names=tuple(name if isinstance(name, str) else None for name in real))
        if isinstance(members, dict) and spec.dtype.kind in "iu" and members:
            limits = np.iinfo(spec.dtype)
            if all(type(value) is int and limits.min <= value <= limits.max for value in members.values()):
                spec = replace(spec, dtype=np.dtype(spec.dtype.str, metadata={"enum": members}))
        return spec


def _types_of(value: Any) -> list[type]:
    return [type(item) for item in value] if isinstance(value, list) else []


def _retyped(attribute: Attribute, kind: Any) -> Attribute:
    with suppress(ValueError, TypeError, OverflowError), np.errstate(all="ignore"):
        if kind in NUMBER_TYPES and attribute.type not in ("text", "string", "boolean"):
            numbers = np.array(attribute.plain, kind)
            if numbers.ndim <= 1 and np.array_equal(numbers.tolist(), attribute.plain, equal_nan=True):
                return Attribute.from_numbers(numbers)
        elif kind == "json" and attribute.type == "text":
            return Attribute.from_json(jsontext.loads(attribute.value))
        elif kind == "list" and not isinstance(attribute.plain, list):
            return Attribute.from_json([attribute.plain])
        elif kind == "latin-1" and attribute.type == "text":
            return Attribute("text", attribute.value.encode("latin-1").decode("utf-8", "surrogateescape"))
        elif kind == "string" and attribute.type == "text":
            return Attribute("string", attribute.value)
    return attribute


def hints_for(node: Node) -> Hints:
    holder = node.parent if isinstance(node, Array) and node.parent else node
    value = holder.attrs.get(HINTS_NAME)
    if isinstance(value, str):
        with suppress(ValueError):
            value = jsontext.loads(value)
    return Hints.from_json(value.get("" if holder is node else node.name) if isinstance(value, dict) else None)
