"""N5's block header, its strings, and its two lz4 framings."""

import math
import struct
from dataclasses import dataclass
from typing import NamedTuple

import imagecodecs
import numpy as np
import xxhash

from ... import dtypes
from ...codecs.compressors import Compressor
from ...codecs.pipeline import Pipeline, Watcher
from ...codecs.stages import Buffer, FixedBytes, Form, Serializer, as_bytes, check_claim, room_for
from ...errors import DecodeFailure, Refusal
from ...limits import inflation_limit
from ...text import shape_text

DEFAULT_MODE, VARLENGTH_MODE, OBJECT_MODE = 0, 1, 2


class BlockHeader(NamedTuple):
    mode: int
    shape: tuple[int, ...]
    elements: int
    length: int

    @property
    def name(self) -> str:
        return "N5 header"


def parse_header(data: memoryview) -> BlockHeader:
    try:
        (mode,) = struct.unpack_from(">H", data)
        if mode == OBJECT_MODE:
            return BlockHeader(mode, (), struct.unpack_from(">I", data, 2)[0], 6)
        if mode not in (DEFAULT_MODE, VARLENGTH_MODE):
            raise DecodeFailure("N5 header", f"its mode is {mode}, and only 0, 1 and 2 exist")
        (rank,) = struct.unpack_from(">H", data, 2)
        numbers = struct.unpack_from(f">{rank + mode}I", data, 4)
    except struct.error as error:
        raise DecodeFailure("N5 header", f"{len(data)} bytes are too few for it") from error
    shape = numbers[:rank]
    return BlockHeader(mode, shape, numbers[rank] if mode else math.prod(shape), 4 + 4 * len(numbers))


class N5Pipeline(Pipeline):
    """Each block states its own shape, since writers differ on whether edge blocks are cropped or padded."""

    crops_edges = True

    def decode(
        self,
        data: Buffer,
        shape: tuple[int, ...],
        within: tuple[slice, ...] | None = None,
        skipped: int = 0,
        watch: Watcher | None = None,
    ) -> np.ndarray:
        data = as_bytes(data)
        header = parse_header(data)
        if len(header.shape) != len(shape) or any(a > b for a, b in zip(header.shape, shape, strict=True)):
            found = shape_text(header.shape[:8])
            raise DecodeFailure("N5 header", f"it states a block of {found}, but blockSize is {shape_text(shape)}")
        if not self.dtype.hasobject and header.elements != math.prod(header.shape):
            raise DecodeFailure(
                "N5 header",
                f"a varlength block of {header.elements:,} elements does not fill {shape_text(header.shape)}",
            )
        if watch:
            watch(header, data[header.length :])
        values = super().decode(data[header.length :], header.shape, watch=watch)
        if header.shape != shape and not (
            within and all(s.stop <= n for s, n in zip(within, header.shape, strict=True))
        ):
            values = dtypes.padded(values, shape, dtypes.native(self.dtype), None)
        return values[within] if within else values

    def elements(self, data: Buffer, shape: tuple[int, ...], skipped: int = 0) -> np.ndarray:
        """As many as the header counts, which in a varlength block need not fill its shape."""
        data = as_bytes(data)
        header = parse_header(data)
        if self.dtype.hasobject and header.mode != OBJECT_MODE:
            return self.decode(data, header.shape).ravel("F")
        dtype = np.dtype("u1") if self.dtype.hasobject else self.dtype
        if header.elements * dtype.itemsize > max(math.prod(shape) * dtype.itemsize, inflation_limit(len(data))):
            raise DecodeFailure("N5 header", f"it counts {header.elements:,} elements, past the limit for a chunk")
        flat = Pipeline(dtype, [], FixedBytes(dtype), self.byte_stages)
        return flat.decode(data[header.length :], (header.elements,))

    def encode(self, values: np.ndarray) -> memoryview:
        counts = [len(self.serializer.encode(values))] if self.dtype.hasobject else []
        header = struct.pack(f">HH{values.ndim + len(counts)}I", len(counts), values.ndim, *values.shape, *counts)
        return memoryview(b"".join((header, super().encode(values))))


@dataclass
class N5Strings(Serializer):
    name = "NUL-terminated UTF-8"

    def decode(self, data: Buffer, form: Form) -> np.ndarray:
        text = str(as_bytes(data), "utf-8", "surrogateescape").removesuffix("\0")
        if (count := text.count("\0") + 1) != form.count:
            raise ValueError(f"it holds {count:,} strings where the shape needs {form.count:,}")
        return np.array(text.split("\0"), object).reshape(form.shape)

    def encode(self, values: np.ndarray) -> Buffer:
        if any("\0" in text for text in values.flat):
            raise Refusal("An N5 string cannot hold a NUL character. Keep this array in zarr.")
        return "".join(text + "\0" for text in values.flat).encode("utf-8", "surrogateescape")


class N5Lz4(Compressor):
    """Reads lz4-java's LZ4Block stream and z5py's bare block; writes the former, as N5's own library does."""

    name = "lz4"
    _magic = b"LZ4Block"
    _header = struct.Struct("<8sBIII")
    _stored, _compressed = 0x10, 0x20

    def decode(self, data: Buffer, size: int | None) -> Buffer:
        whole = data = as_bytes(data)
        room = room_for(data, size)
        if data[:8] != self._magic:
            return imagecodecs.lz4_decode(data, out=min(255 * len(data), room))
        result = bytearray()
        while len(data) >= self._header.size:
            magic, token, stored, original, checksum = self._header.unpack_from(data)
            body, data = data[self._header.size :][:stored], data[self._header.size + stored :]
            if magic != self._magic or token & 0xF0 not in (self._stored, self._compressed):
                raise ValueError("a piece does not begin with an LZ4Block header")
            if original == 0:
                return result
            if len(result) + original > room:
                check_claim(len(result) + original, whole, size)
            piece = body if token & self._stored else imagecodecs.lz4_decode(body, out=original)
            if self._checksum(piece) != checksum:
                raise ValueError("a piece does not match its checksum")
            result += piece
        raise ValueError("the stream ends early")

    def encode(self, data: Buffer) -> Buffer:
        data, result = as_bytes(data), bytearray()
        piece_size = self.settings.get("blocksize", 2**16)
        level = max(0, (piece_size - 1).bit_length() - 10)
        for start in range(0, len(data), piece_size):
            piece = data[start : start + piece_size]
            packed = imagecodecs.lz4_encode(piece)
            method, body = (self._compressed, packed) if len(packed) < len(piece) else (self._stored, piece)
            result += self._header.pack(self._magic, method | level, len(body), len(piece), self._checksum(piece))
            result += body
        return result + self._header.pack(self._magic, self._stored | level, 0, 0, 0)

    @staticmethod
    def _checksum(piece: Buffer) -> int:
        return xxhash.xxh32_intdigest(as_bytes(piece), seed=0x9747B28C) & 0x0FFFFFFF
