"""A netCDF node's header in CDL, as `ncdump -hs` lays it out."""

import re
from collections.abc import Iterator

import numpy as np

from .. import dtypes, jsontext, paths
from ..attributes.value import Attribute, number_text
from ..codecs.catalog import chain_text
from ..nodes import Array, Group, Node
from ..record import Record

_TYPES = {
    "int8": ("byte", "b"),
    "int16": ("short", "s"),
    "int32": ("int", ""),
    "int64": ("int64", "LL"),
    "uint8": ("ubyte", "UB"),
    "uint16": ("ushort", "US"),
    "uint32": ("uint", "U"),
    "uint64": ("uint64", "ULL"),
    "float32": ("float", "f"),
    "float64": ("double", ""),
}
_MAX_GROUP_DEPTH = 8


def cdl(node: Node, title: str) -> str:
    if isinstance(node, Array):
        spec = node.spec
        sizes = {
            name: (size, axis in spec.unlimited)
            for axis, (name, size) in enumerate(zip(node.dimension_labels, spec.shape, strict=True))
        }
        lines = [
            *_section("types:", [_type(name, dtype) for name, dtype in node.record.user_types.items()]),
            *_section("dimensions:", [_dimension(name, *size) for name, size in sizes.items()]),
            *_section("variables:", list(_variable(node))),
        ]
    elif isinstance(node, Group):
        opening = f"group: {_name(node.name)} {{" if node.path else f"netcdf {_name(title)} {{"
        lines = [opening, *_group(node, 0), "}"]
    else:
        lines = [f"// {node.problem}"]
    return "\n".join(lines)


def _section(heading: str, lines: list[str]) -> list[str]:
    return [heading, *("\t" + line for line in lines)] if lines else []


def _group(group: Group, depth: int) -> Iterator[str]:
    record, children = group.record, group.children()
    yield from _section("types:", [_type(name, dtype) for name, dtype in record.user_types.items()])
    yield from _section("dimensions:", [_dimension(name, *size) for name, size in record.dimensions.items()])
    yield from _section("variables:", [line for c in children if not isinstance(c, Group) for line in _variable(c)])
    heading = "\n// group attributes:" if group.path else "\n// global attributes:"
    yield from _section(heading, list(_attributes(record, "")))
    for child in children:
        if isinstance(child, Group):
            yield f"\ngroup: {_name(child.name)} {{"
            inside = _group(child, depth + 1) if depth < _MAX_GROUP_DEPTH else ["// select the group to see more"]
            yield from ("  " + line.replace("\n", "\n  ") for line in inside)
            yield f"  }} // group {_name(child.name)}"


def _dimension(name: str, size: int, unlimited: bool) -> str:
    return f"{_name(name)} = UNLIMITED ; // ({size} currently)" if unlimited else f"{_name(name)} = {size} ;"


def _variable(node: Node) -> Iterator[str]:
    name = _name(paths.name(node.path))
    if not isinstance(node, Array):
        yield f"// {name}: {node.problem}"
        return
    spec = node.spec
    kind = next(map(_name, node.record.user_types), None) or _type_name(spec.dtype)
    yield f"{kind} {name}" + (f"({', '.join(map(_name, node.dimension_labels))})" if spec.rank else "") + " ;"
    yield from _attributes(node.record, name)
    if spec.chunks:
        yield f"\t{name}:_ChunkSizes = {', '.join(map(str, spec.chunks))} ;"
    if spec.codecs:
        yield f"\t// filters: {chain_text(spec.codecs)}"


def _attributes(record: Record, owner: str) -> Iterator[str]:
    for name, attribute in record.attributes.items():
        kind = "" if attribute.type == "text" or attribute.type in _TYPES else attribute.type + " "
        yield f"\t{kind}{owner}:{_name(name)} = {_values(attribute)} ;"


def _values(attribute: Attribute) -> str:
    if attribute.type in _TYPES:
        return ", ".join(number_text(number) + _TYPES[attribute.type][1] for number in np.ravel(attribute.value))
    plain = attribute.plain
    return ", ".join(map(jsontext.dumps, plain if isinstance(plain, list) else [plain]))


def _type(name: str, dtype: np.dtype) -> str:
    if members := dtypes.enum_of(dtype):
        listed = ", ".join(f"{_name(key)} = {value}" for key, value in sorted(members.items(), key=lambda m: m[1]))
        return f"{_TYPES[dtype.name][0]} enum {_name(name)} {{{listed}}} ;"
    if dtype.names:
        sizes = {key: f"({', '.join(map(str, dtype[key].shape))})" * bool(dtype[key].shape) for key in dtype.names}
        fields = " ".join(f"{_type_name(dtype[key].base)} {_name(key)}{sizes[key]} ;" for key in dtype.names)
        return f"compound {_name(name)} {{ {fields} }} ;"
    if isinstance(element := dtypes.vlen_of(dtype), np.dtype):
        return f"{_type_name(element)}(*) {_name(name)} ;"
    return f"opaque({dtype.itemsize}) {_name(name)} ;"


def _type_name(dtype: np.dtype) -> str:
    return _TYPES[dtype.name][0] if dtype.name in _TYPES else dtypes.type_name(dtype)


def _name(name: str) -> str:
    return re.sub(r"""^\d|[ !"#$&'()*,:;<=>?\[\\\]^`{|}~]""", lambda match: "\\" + match[0], name)
