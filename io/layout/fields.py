"""Names for the bytes of headers, indexes and checksums. These describe; they never judge or raise."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from ..codecs.compressors import Checksum
from ..codecs.stages import FixedBytes
from ..engine.grid import Index
from ..engine.shards import ABSENT, ShardLevel
from ..formats.n5.blocks import N5Lz4
from .placement import strides

_MOST_INDEX_ENTRIES = 4096
_BLOSC_COMPRESSORS = ("blosclz", "lz4", "snappy", "zlib", "zstd")
_BLOSC_FLAGS = {1: "byte shuffle", 2: "stored uncompressed", 4: "bit shuffle"}

# Each field's length and label. Those in _NUMBERS are little-endian numbers; the rest are shown as they are.
_NUMBERS = ("size", "length", "time", "version")
_HEADERS = {
    "blosc": (
        *((1, "format version"), (1, "compressor version"), (1, "flags"), (1, "element size")),
        *((4, "decoded size"), (4, "block size"), (4, "stored size")),
    ),
    "gzip": ((2, "magic"), (1, "method"), (1, "flags"), (4, "time"), (1, "extra flags"), (1, "operating system")),
    "zlib": ((1, "method and window"), (1, "flags")),
    "zstd": ((4, "magic"), (1, "frame descriptor")),
    "bz2": ((3, "magic"), (1, "level")),
    "lz4": ((4, "decoded size"),),
    "LZ4Block": ((8, "magic"), (1, "method and level"), (4, "stored size"), (4, "decoded size"), (4, "checksum")),
    "vlen-utf8": ((4, "array length"),),
    "vlen-bytes": ((4, "array length"),),
    "vlen-array": ((4, "array length"),),
}
_TRAILERS = {"gzip": ((4, "CRC-32"), (4, "decoded size")), "zlib": ((4, "Adler-32"),)}


class Field(NamedTuple):
    start: int
    length: int
    label: str
    value: str
    element: Index | None = None
    """The first element of the chunk that an index entry points to."""


def codec_fields(stage: object, data: memoryview) -> list[Field]:
    """The known fields of bytes that a stage is about to undo."""
    name = getattr(stage, "name", "")
    if isinstance(stage, Checksum):
        return list(_laid(data, 0 if stage.at_start else len(data) - 4, name, ((4, "checksum"),)))
    if isinstance(stage, N5Lz4):
        name = "LZ4Block" if data[:8] == b"LZ4Block" else ""
    trailer = _TRAILERS.get(name, ())
    head = list(_laid(data, 0, name, _HEADERS.get(name, ())))
    tail_start = len(data) - sum(length for length, _ in trailer)
    return head + [
        field for field in _laid(data, tail_start, name, trailer) if field.start >= sum(f.length for f in head)
    ]


def _laid(data: memoryview, start: int, name: str, parts: tuple[tuple[int, str], ...]) -> Iterator[Field]:
    for length, label in parts:
        if 0 <= start <= len(data) - length:
            part = data[start : start + length]
            value = f"{int.from_bytes(part, 'little'):,}" if label.endswith(_NUMBERS) else part.hex(" ")
            if (name, label) == ("blosc", "flags"):
                compressor = _BLOSC_COMPRESSORS[part[0] >> 5 :][:1]
                value = ", ".join([*compressor, *(word for bit, word in _BLOSC_FLAGS.items() if part[0] & bit)])
            yield Field(start, length, f"{name} {label}", value)
        start += length


def n5_fields(data: memoryview, labels: tuple[str, ...]) -> list[Field]:
    """Read by what the array's rank calls for, so that a wrong header is labelled too."""
    mode = int.from_bytes(data[:2], "big")
    sized = [(2, "rank"), *((4, f"size along {label}") for label in labels), *[(4, "element count")] * (mode == 1)]
    parts = [(2, "mode"), *([(4, "byte count")] if mode == 2 else sized)]
    starts = itertools.accumulate((length for length, _ in parts), initial=0)
    return [
        Field(start, length, f"N5 {label}", f"{int.from_bytes(data[start : start + length], 'big'):,}")
        for start, (length, label) in zip(starts, parts, strict=False)
        if start + length <= len(data)
    ]


def index_fields(data: memoryview, level: ShardLevel, origin: Index, extent: Index, wanted: Index) -> list[Field]:
    """A shard index's entries: all of a small one, and the `wanted` one of a large one."""
    pipeline, counts = level.index_pipeline, level.counts(extent)
    stages, serializer = pipeline.byte_stages, pipeline.serializer
    found = codec_fields(stages[-1], data) if stages else []
    keeps_places = all(isinstance(stage, Checksum) and not stage.at_start for stage in stages)
    if pipeline.array_stages or not keeps_places or not isinstance(serializer, FixedBytes):
        return found
    steps, endian = strides(counts, level.order, 16), "big" if serializer.dtype.str[0] == ">" else "little"
    entries = itertools.product(*map(range, counts)) if math.prod(counts) <= _MOST_INDEX_ENTRIES else [wanted]
    for entry in entries:
        first = tuple(start + at * size for start, at, size in zip(origin, entry, level.inner, strict=True))
        start = sum(at * step for at, step in zip(entry, steps, strict=True))
        for at, what in ((start, "offset"), (start + 8, "length")):
            if at + 8 <= len(data):
                number = int.from_bytes(data[at : at + 8], endian)
                value = "absent" if number == ABSENT else f"{number:,}"
                found.append(Field(at, 8, f"{what} of {list(entry)}", value, first))
    return sorted(found)
