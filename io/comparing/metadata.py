"""How two nodes' metadata differs, with each format's own spelling taken out first."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..attributes.value import Attribute, number_text
from ..changes.base import described_encoding
from ..conventions.axes import geometry_of
from ..conventions.display import value_text
from ..conversion.images import respell_ome
from ..conversion.portable import Portable, portable
from ..errors import ChunkscopeError
from ..nodes import Array, Node
from ..text import shape_text
from .pairing import same_number

_DECODING_NAMES = {
    *("_FillValue", "missing_value", "valid_min", "valid_max", "valid_range"),
    *("scale_factor", "add_offset", "_Unsigned", "_Encoding", "dtype"),
}
_CLOCK_NAMES = {"units", "calendar"}
_GEOMETRY_NAMES = {"resolution", "offset", "units"}
# What netCDF, which needs a name for every dimension, is given where there was none.
_STAND_IN = re.compile(r"(phony_)?dim_\d+(_\d+)*")


class MetadataDifference(NamedTuple):
    """None stands for "not there"."""

    subject: str
    a: str | None
    b: str | None
    is_encoding: bool = False
    """Whether it changes only how the data is stored, and not what it means."""


def compare_metadata(a: Node, b: Node, decoded: bool, converts_times: bool = False) -> list[MetadataDifference]:
    """`decoded` says that the values were found to mean the same, so packing and masks are only their encoding."""
    free_a, free_b = _format_free(a), _format_free(b)
    attributes = [_attributes(free) for free in (free_a, free_b)]
    one_sided = attributes[0].keys() ^ attributes[1].keys()
    found, spelling = [], set()
    if isinstance(a, Array) and isinstance(b, Array):
        found = [*_array_differences(a, b, free_a, free_b), *_geometry_differences(a, b)]
        spelling |= _DECODING_NAMES if decoded else set()
        spelling |= _CLOCK_NAMES if converts_times else set()
        spelling |= _markers(a, b) & one_sided
        if a.factory.name != b.factory.name and all(g and g.scale for g in (geometry_of(a), geometry_of(b))):
            spelling |= {name for name in _GEOMETRY_NAMES & one_sided if _is_list(name, attributes)}
    elif any(node.factory.first_axis_is_x and _is_pyramid(node) for node in (a, b)):
        spelling |= {"multiscales"} & one_sided if a.factory.name != b.factory.name else set()
    for name in attributes[0] | attributes[1]:
        first, second = (side.get(name) for side in attributes)
        if first and second and _same_value(first.value, second.value):
            if first.type != second.type and a.factory.attributes.types(a.record) == b.factory.attributes.types(
                b.record
            ):
                found.append(MetadataDifference(f"type of attribute {name}", first.type, second.type, True))
        else:
            found.append(MetadataDifference(f"attribute {name}", *_texts(first, second), name in spelling))
    return sorted(found, key=lambda difference: difference.is_encoding)


def _format_free(node: Node) -> Portable:
    try:
        free = portable(node, node.path, node.factory, None)
    except ChunkscopeError:  # its chunks cannot be read, which the comparison of values reports
        return Portable(node.path, dict(node.record.attributes), node.spec if isinstance(node, Array) else None)
    if free.spec is None:
        respell_ome(free, "0.4", [])
    return free


def _attributes(free: Portable) -> dict[str, Attribute]:
    """With the mask among them, wherever the format keeps it. One of NaN masks nothing that is not NaN anyway."""
    attributes, mask = dict(free.attributes), free.mask
    if isinstance(mask, np.integer | np.floating):
        attributes |= {} if np.isnan(mask) else {"_FillValue": Attribute.from_numbers(mask)}
    elif mask is not None:
        attributes["_FillValue"] = Attribute("text", value_text(mask))
    return attributes


def _array_differences(a: Array, b: Array, free_a: Portable, free_b: Portable) -> Iterator[MetadataDifference]:
    described = [described_encoding(array.spec) for array in (a, b)]
    shapes, names = zip(*(_meant_dimensions(*side) for side in ((a, free_a), (b, free_b))), strict=True)
    if shapes[0] != shapes[1]:
        yield MetadataDifference("shape", shape_text(shapes[0]), shape_text(shapes[1]))
        del described[0]["shape"]
    if names[0] != names[1] and (any(names[0]) or any(names[1])):
        texts = (", ".join(name or "(unnamed)" for name in side) if any(side) else None for side in names)
        given = [[None if _STAND_IN.fullmatch(name or "") else name for name in side] for side in names]
        yield MetadataDifference("dimension names", next(texts), next(texts), given[0] == given[1])
    fields = [array.dtype.names for array in (a, b)]
    if fields[0] and fields[1] and set(fields[0]) != set(fields[1]):
        yield MetadataDifference("fields", ", ".join(fields[0]), ", ".join(fields[1]))
    if _labels(a) != _labels(b) and any((array.dtype.metadata or {}).get("enum") for array in (a, b)):
        texts = (", ".join(f"{name} = {n}" for n, name in x.meaning.labels.items()) or None for x in (a, b))
        yield MetadataDifference("members", next(texts), next(texts))
    for side, array in zip(described, (a, b), strict=True):
        side["unlimited"] = ", ".join(array.dimension_labels[axis] for axis in sorted(array.spec.unlimited)) or "none"
    for subject, text in described[0].items():
        if text != described[1][subject]:
            yield MetadataDifference(
                "stored shape" if subject == "shape" else subject, text, described[1][subject], True
            )


def _meant_dimensions(array: Array, free: Portable) -> tuple[tuple[int, ...], tuple[str | None, ...]]:
    """Without the dimension that spells out text."""
    assert free.spec
    rank = free.spec.rank - (array.meaning.joins_chars and free.spec.rank > 0)
    return free.spec.shape[:rank], free.spec.dimension_names[:rank]


def _geometry_differences(a: Array, b: Array) -> Iterator[MetadataDifference]:
    """Across formats, where no one attribute holds it on both sides."""
    first, second = geometry_of(a), geometry_of(b)
    if a.factory.name != b.factory.name and first and second and first.scale and second.scale:
        offsets = (level.translation or (0.0,) * len(level.scale) for level in (first, second))
        for subject, pair in (("voxel size", (first.scale, second.scale)), ("voxel offset", tuple(offsets))):
            if pair[0] != pair[1]:
                texts = (", ".join(map(number_text, numbers)) for numbers in pair)
                yield MetadataDifference(subject, next(texts), next(texts))


def _markers(a: Array, b: Array) -> set[str]:
    """The attributes that stand in, on one side, for a type that the other side has."""
    names = {"flag_values", "flag_meanings"} if _labels(a) and _labels(a) == _labels(b) else set()
    return names | ({"units", "dtype"} if (a.dtype.kind == "m") != (b.dtype.kind == "m") else set())


def _labels(array: Array) -> dict[int, str]:
    """As `flag_meanings` must spell them."""
    return {value: "_".join(name.split()) for value, name in array.meaning.labels.items()}


def _is_list(name: str, attributes: list[dict[str, Attribute]]) -> bool:
    return any(name in side and isinstance(side[name].plain, list) for side in attributes)


def _is_pyramid(group: Node) -> bool:
    return any(child.name == "s0" for child in group.children())


def _same_value(a: Any, b: Any) -> bool:
    """netCDF cannot tell one number from a list of one."""
    a, b = (list(value) if isinstance(value, np.ndarray) and value.ndim else value for value in (a, b))
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_same_value(a[key], b[key]) for key in a)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(_same_value, a, b))
    if isinstance(a, list) or isinstance(b, list):
        items, other = (a, b) if isinstance(a, list) else (b, a)
        return isinstance(other, np.number) and len(items) == 1 and _same_value(items[0], other)
    if isinstance(a, np.void) or isinstance(b, np.void):
        a, b = (Attribute("json", value).plain for value in (a, b))
        return _same_value(a, b)
    return isinstance(a, bool) == isinstance(b, bool) and same_number(a, b)


def _texts(a: Attribute | None, b: Attribute | None) -> tuple[str | None, str | None]:
    if a and b and a.text == b.text:
        return f"{a.text} ({a.type})", f"{b.text} ({b.type})"
    return a and a.text, b and b.text
