"""Taking apart a chunk that its metadata does not describe.

A signature only says which codec to try. It is the complete decode, to a size that fits the array, that counts.
"""

import math
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..codecs.catalog import CATALOG, Codec, Role
from ..codecs.compressors import CHECKSUMS
from ..codecs.pipeline import Pipeline
from ..codecs.registry import byte_stage, byte_stages
from ..codecs.stages import AtMost, Buffer, ByteStage, FixedBytes, Serializer, as_bytes, transposition
from ..engine.grid import Index, box_shape
from ..engine.pool import for_each
from ..engine.source import ChunkSource, Source
from ..errors import DamagedChunk, DecodeFailure, shown_path
from ..formats.n5.blocks import BlockHeader, N5Lz4, parse_header
from ..limits import MAX_CHUNK_BYTES, inflation_limit
from ..nodes import Array
from ..progress import Progress

_SIGNATURES = {
    "gzip": (b"\x1f\x8b",),
    "zlib": (b"\x78", b"\x68", b"\x58", b"\x48", b"\x38", b"\x28", b"\x18", b"\x08"),
    "zstd": (b"\x28\xb5\x2f\xfd",),
    "blosc": (b"\x02\x01",),
    "bz2": (b"BZh",),
    "lzma": (b"\xfd7zXZ",),
}
_BLOSC_INNER = ("blosclz", "lz4", "snappy", "zlib", "zstd")
_BYTES = np.dtype("u1")
_WIDEST_ITEM = 16
_LAYERS = 3
JAVA_LZ4 = "N5's lz4"


class Anatomy(NamedTuple):
    header: BlockHeader | None
    wrappers: tuple[Codec, ...]
    """The compressors and checksums, in the order that writing applied them."""
    size: int
    """Of what is inside them."""
    shape: tuple[int, ...] | None
    """The shape whose elements make exactly that size: the chunk's own, or only its part inside the array."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(codec.name for codec in self.wrappers)


def is_wrapper(codec: Codec) -> bool:
    return codec.name in CATALOG and CATALOG[codec.name].role in (Role.COMPRESSOR, Role.CHECKSUM)


def stage_for(codec: Codec) -> ByteStage:
    return N5Lz4({}) if codec.name == JAVA_LZ4 else byte_stage(codec, _BYTES)


class Dissector:
    """Knows what one array's chunks should come to inside their compressors and checksums."""

    def __init__(self, array: Array) -> None:
        self.spec, self.grid = array.spec, array.grid
        self.is_n5 = array.factory.name == "n5"
        self.filters = tuple(codec for codec in self.spec.codecs if not is_wrapper(codec))
        self.declared = tuple(
            Codec(JAVA_LZ4) if self.is_n5 and codec.name == "lz4" else codec
            for codec in self.spec.codecs
            if is_wrapper(codec)
        )
        self.declared_names = tuple(codec.name for codec in self.declared)
        dtype = self.spec.dtype
        serializer: Serializer = array.encoding.pipeline.serializer if dtype.hasobject else FixedBytes(dtype)
        self.inner = Pipeline(dtype, transposition(self.spec.order), serializer, byte_stages(self.filters, dtype))

    def dissect(self, chunk: Index, data: Buffer) -> tuple[Anatomy, memoryview] | None:
        """The chunk's make-up and what is inside its wrappers. None if nothing explains it."""
        data, extent = as_bytes(data), self.grid.extent(chunk)
        header, odd = self._header(data), None
        for head in (header, None) if header else (None,):
            shapes = [head.shape] if head else [extent, box_shape(self.grid.box(chunk))]
            sizes = [self.inner.encoded_size(shape) for shape in shapes]
            room = _WIDEST_ITEM * max(math.prod(extent), head.elements if head else 0)
            for wrappers, payload in unwrappings(data[head.length if head else 0 :], sizes, room):
                if not wrappers and self._begins_as_declared(payload):
                    continue  # a damaged stream may happen to have the size of the values
                shape = next((s for s in shapes if self._fits(payload, s)), None)
                found = Anatomy(head, wrappers, len(payload), shape), payload
                if shape is not None:
                    return found
                if odd is None and (wrappers or not self.declared):
                    odd = found
        return odd

    def _fits(self, payload: memoryview, shape: tuple[int, ...]) -> bool:
        if (size := self.inner.encoded_size(shape)) is not None:
            return size == len(payload)
        try:
            self.inner.decode(payload, shape)
        except DecodeFailure:
            return False
        return True

    def _header(self, data: memoryview) -> BlockHeader | None:
        try:
            header = parse_header(data)
        except DecodeFailure:
            return None
        is_block = len(header.shape) == self.spec.rank > 0 and all(header.shape) and header.elements < 2**31
        return header if is_block else None

    def _begins_as_declared(self, data: memoryview) -> bool:
        if not self.declared:
            return False
        outermost = self.declared[-1].name
        if outermost == "zlib":
            return data[:2] in (b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")
        return bytes(data[:8]).startswith(_SIGNATURES.get(outermost, ()))


def anatomies(array: Array, chunks: Collection[Index], progress: Progress) -> dict[Index, Anatomy]:
    if not chunks or array.record.reencoding or not isinstance(array.stored.source, ChunkSource):
        return {}
    dissector, found = Dissector(array), dict[Index, Anatomy]()

    def dissect(chunk: Index) -> None:
        progress.advance()
        try:
            stored = array.stored.fetch(chunk)
        except DamagedChunk:
            return
        if stored and len(stored.data) and (parts := dissector.dissect(chunk, stored.data)):
            found[chunk] = parts[0]

    progress.begin(f"Diagnosing {shown_path(array.path)}", len(chunks))
    for_each(dissect, chunks)
    return dict(sorted(found.items()))


def wrappers_of(source: Source, chunk: Index, layers: int = _LAYERS) -> tuple[Codec, ...]:
    """The compressors and checksums around a chunk, whatever its size should be."""
    stored = source.fetch(chunk) if isinstance(source, ChunkSource) else None
    data = as_bytes(stored.data if stored else b"")
    with suppress(DecodeFailure):
        header = parse_header(data)
        data = data[header.length :] if len(header.shape) == len(chunk) > 0 else data
    return next(unwrappings(data, [], 0, layers))[0]


def unwrappings(
    data: memoryview, sizes: list[int | None], room: int, layers: int = _LAYERS
) -> Iterator[tuple[tuple[Codec, ...], memoryview]]:
    """Each way to take compressors and checksums off the data, the most thorough first."""
    for codec in _candidates(data, room) if layers else ():
        if (inside := _decoded(codec, data, sizes)) is not None:
            for wrappers, payload in unwrappings(inside, sizes, room, layers - 1):
                yield (*wrappers, codec), payload
    yield (), data


def _candidates(data: memoryview, room: int) -> Iterator[Codec]:
    if len(data) > 4 and any(data[-4:]):
        yield from (Codec(name) for name in ("crc32c", "fletcher32"))
    if len(data) > 4 and any(data[:4]):
        yield from (Codec(name) for name in ("crc32", "adler32"))
    start = bytes(data[:8])
    for name, signatures in _SIGNATURES.items():
        if start.startswith(signatures):
            yield _blosc(start) if name == "blosc" else Codec(name)
    if start == b"LZ4Block":
        yield Codec(JAVA_LZ4)
    elif len(data) > 4 and 0 < int.from_bytes(start[:4], "little") <= min(max(room, 2**24), 255 * len(data)):
        yield Codec("lz4")


def _blosc(start: bytes) -> Codec:
    flags = start[2] if len(start) > 2 else 0
    inner = _BLOSC_INNER[flags >> 5] if flags >> 5 < len(_BLOSC_INNER) else "lz4"
    return Codec("blosc", {"cname": inner, "shuffle": 2 if flags & 4 else flags & 1})


def _decoded(codec: Codec, data: memoryview, sizes: list[int | None]) -> memoryview | None:
    """None unless the stream takes up all the data: what follows it may be a checksum that has failed."""
    stage = stage_for(codec)
    if codec.name in CHECKSUMS:
        return _attempt(stage, data, None)
    # The metadata may be wrong about the size, but not by any amount.
    largest = max((size or MAX_CHUNK_BYTES for size in sizes), default=MAX_CHUNK_BYTES)
    bound = AtMost(min(max(2**24, 64 * largest), inflation_limit(len(data))))
    for size in (*dict.fromkeys(filter(None, sizes)), bound):
        if (inside := _attempt(stage, data, size)) is not None:
            return inside if _attempt(stage, data[:-1], size) != inside else None
    return None


def _attempt(stage: ByteStage, data: memoryview, size: int | None) -> memoryview | None:
    try:
        return as_bytes(stage.decode(data, size))
    except Exception:  # each library has its own exceptions for bad input
        return None
