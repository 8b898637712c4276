"""Which programs will read a store. The table is data; tests hold it against the readers that are installed."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .. import dtypes, paths
from ..engine.grid import largest
from ..errors import shown_path
from ..record import Record


@dataclass(frozen=True)
class Support:
    """What one reader makes of one format. Each name is a codec, a family of types, or a trait from `traits`."""

    lacks: frozenset[str] = frozenset()
    only_codecs: frozenset[str] | None = None
    needs: Mapping[str, str] = field(default_factory=dict)
    """What is readable only with something more."""


def _support(lacks: str = "", only_codecs: str | None = None, needs: Mapping[str, str] | None = None) -> Support:
    codecs = None if only_codecs is None else frozenset(only_codecs.split())
    return Support(frozenset(filter(None, lacks.split(", "))), codecs, needs or {})


_NOT_FOR_XARRAY = "an array at the root, unnamed dimensions, conflicting dimension sizes"
_NOT_IN_ZARR_PYTHON = "variable-length arrays, JSON objects, structs with inner arrays"
_NESTED = {"nested structs": "a zarr-python newer than 3.1"}
_NOT_PLAIN = "strings, fixed-length text, byte strings, times, variable-length arrays, JSON objects"
_PLUGINS: dict[str, str] = dict.fromkeys(
    ("zstd", "blosc", "bz2"), "its filter plugin, which the netCDF4 wheel and conda include"
)
_NETCDF4 = _support(needs=_PLUGINS)
_ADD_ONS = {"blosc": "n5-blosc", "zstd": "n5-zstandard"}
_JAVA_LACKS = "fixed-length text, byte strings, times, variable-length arrays, JSON objects, structs, opaque bytes"

READERS: Mapping[str, Mapping[str, Support]] = {
    "zarr-python": {
        "zarr2": _support(_NOT_IN_ZARR_PYTHON, needs=_NESTED),
        "zarr3": _support(
            needs={"uneven chunks": "a release newer than 3.1, and its setting array.rectilinear_chunks"}
        ),
    },
    "xarray": {
        "zarr2": _support(f"{_NOT_FOR_XARRAY}, {_NOT_IN_ZARR_PYTHON}", needs=_NESTED),
        "zarr3": _support(f"{_NOT_FOR_XARRAY}, uneven chunks"),
        "netcdf4": _support("opaque bytes", needs=_PLUGINS),
        "netcdf3": _support(),
    },
    "tensorstore": {
        "zarr2": _support(
            f"{_NOT_PLAIN}, nested structs, several codecs, checked zstd, NaN in attributes", "blosc bz2 zlib gzip zstd"
        ),
        "zarr3": _support(
            f"{_NOT_PLAIN}, chars, structs, uneven chunks, repeated dimension names, NaN in attributes",
            "blosc gzip zstd crc32c",
        ),
        "n5": _support("strings, repeated dimension names, NaN in attributes", "blosc bz2 zlib gzip zstd lzma"),
    },
    "netCDF-C": {
        "zarr2": _support(
            f"{_NOT_PLAIN}, bools, float16, complex numbers, structs, opaque bytes, F order, "
            "conflicting dimension sizes",
            "zlib shuffle fletcher32 zstd blosc bz2",
            {"any array": "NCZarr, and a URL that ends in #mode=zarr,file"},
        ),
        "netcdf4": _NETCDF4,
        "netcdf3": _support(),
    },
    "N5 Java": {
        "zarr2": _support(f"{_JAVA_LACKS}, several codecs", "blosc bz2 zlib gzip zstd", {"any array": "n5-zarr"}),
        "zarr3": _support(
            f"{_JAVA_LACKS}, strings, chars, bools, float16, complex numbers, uneven chunks",
            "blosc gzip zstd crc32c",
            {"any array": "n5-zarr 2 or newer"},
        ),
        "n5": _support(needs=_ADD_ONS),
    },
}


class Verdict(NamedTuple):
    reader: str
    reads: bool
    detail: str


def verdicts(records: Sequence[Record]) -> list[Verdict]:
    """For a whole store, given as its records, the root first."""
    factory = records[0].factory
    found = [(trait, record.path) for record in records for trait in traits(record)] + list(_group_traits(records))
    codecs = [(codec.name, r.path) for r in records if r.encoding for codec in r.encoding.spec.codecs]
    result = []
    for reader, formats in READERS.items():
        support = formats.get(factory.name)
        if support is None:
            result.append(Verdict(reader, False, f"it does not read {factory.title}"))
            continue
        lacking = [(name, path) for name, path in found if name in support.lacks]
        lacking += [(name, path) for name, path in codecs if support.only_codecs and name not in support.only_codecs]
        first_uses = dict(reversed(lacking))
        needs = dict.fromkeys(support.needs[name] for name, _ in (*found, *codecs) if name in support.needs)
        if first_uses:
            uses = (f"{name} ({shown_path(path)})" for name, path in reversed(first_uses.items()))
            result.append(Verdict(reader, False, "it cannot read " + ", ".join(uses)))
        else:
            result.append(Verdict(reader, True, "with " + "; ".join(needs) if needs else ""))
    return result


def readers_lost(changed: Sequence[tuple[Record, Record]]) -> list[str]:
    """A line for each program that reads an array now, and would not after a change. Each is given before and after."""
    lost: dict[str, str] = {}
    for before, after in changed:
        for now, then in zip(verdicts([before]), verdicts([after]), strict=True):
            if now.reads and not then.reads:
                lost.setdefault(then.reader, then.detail)
    return [f"{reader} will no longer open this: {why}." for reader, why in lost.items()]


def traits(record: Record) -> Iterator[str]:
    try:
        json.dumps([attribute.plain for attribute in record.attributes.values()], allow_nan=False)
    except ValueError:
        yield "NaN in attributes"
    if record.encoding is None:
        return
    spec = record.encoding.spec
    names = [name for name in spec.dimension_names if name]
    yield from ("any array", _family(spec.dtype))
    conditions = {
        "nested structs": any(spec.dtype[name].names for name in spec.dtype.names or ()),
        "structs with inner arrays": any(spec.dtype[name].shape for name in spec.dtype.names or ()),
        "an array at the root": not record.path,
        "unnamed dimensions": len(names) < spec.rank and "/" not in record.path,
        "repeated dimension names": len(set(names)) < len(names),
        "uneven chunks": any(sizes and sizes != largest(sizes) for sizes in (spec.chunks, spec.shards)),
        "F order": spec.order != spec.c_order,
        "several codecs": len(spec.codecs) > 1,
        "checked zstd": any(codec.settings.get("checksum") for codec in spec.codecs),
    }
    yield from (name for name, holds in conditions.items() if holds)


def _group_traits(records: Sequence[Record]) -> Iterator[tuple[str, str]]:
    sizes: dict[tuple[str, str], int] = {}
    for record in records:
        spec = record.encoding.spec if record.encoding else None
        for name, size in zip(spec.dimension_names, spec.shape, strict=True) if spec else ():
            if name and sizes.setdefault((paths.parent(record.path), name), size) != size:
                yield "conflicting dimension sizes", record.path


def _family(dtype: np.dtype) -> str:
    if dtype.kind == "O":
        vlen = dtypes.vlen_of(dtype)
        return "variable-length arrays" if isinstance(vlen, np.dtype) else _OBJECTS[vlen]
    if dtype.kind == "V":
        return "structs" if dtype.names else "opaque bytes"
    return "float16" if dtype.name == "float16" else _KINDS.get(dtype.kind, "numbers")


_OBJECTS = {str: "strings", bytes: "byte strings", None: "JSON objects"}
_KINDS = {"b": "bools", "c": "complex numbers", "M": "times", "m": "times", "U": "fixed-length text", "S": "chars"}
