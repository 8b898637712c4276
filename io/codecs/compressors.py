"""Compressors and checksums. Each decodes into no more room than the chunk should need."""

import bz2
import lzma
import struct
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import imagecodecs
import numpy as np

from .stages import Buffer, ByteStage, as_bytes, check_claim, decoded_within, is_exact, overflow, room_for


@dataclass
class Compressor(ByteStage):
    # Levels do not change how a stream decodes, so two stages that differ only in them are equal.
    settings: Mapping[str, Any] = field(compare=False)


def _streamed(start: Callable[[], Any], data: Buffer, size: int | None) -> bytes:
    """Decompress one stream, or several that follow each other."""
    data = as_bytes(data)
    left = room = room_for(data, size)
    at, step, parts = 0, len(data), []
    while not parts or (at < len(data) and left):
        stream = start()
        while not stream.eof:
            if at >= len(data):
                raise ValueError("the stream ends early")
            parts.append(stream.decompress(piece := data[at : at + step], left + 1))
            left -= len(parts[-1])
            if left < 0:
                raise overflow(room, size)
            at += len(piece) - len(stream.unused_data)
        step = 2**12  # each stream copies what it leaves unused, which must not be all the rest each time
    return b"".join(parts)


class Zlib(Compressor):
    name = "zlib"
    _window_bits = 15

    def decode(self, data: Buffer, size: int | None) -> Buffer:
        if size and is_exact(size):
            try:
                result = self._decode_whole(as_bytes(data), size)
                if len(result) == size:
                    return result
            except RuntimeError:
                pass  # libdeflate is the fast one; zlib says what is wrong, and reads multi-member gzip
        return _streamed(lambda: zlib.decompressobj(self._window_bits), data, size)

    def _decode_whole(self, data: memoryview, size: int) -> Buffer:
        return imagecodecs.deflate_decode(data, out=size)

    def encode(self, data: Buffer) -> Buffer:
        return imagecodecs.deflate_encode(as_bytes(data), self._level)

    @property
    def _level(self) -> int:
        level = self.settings.get("level", 6)
        return 6 if level < 0 else level


class Gzip(Zlib):
    name = "gzip"
    _window_bits = 31

    def _decode_whole(self, data: memoryview, size: int) -> Buffer:
        if data[:2] != b"\x1f\x8b":
            raise ValueError("it does not begin with a gzip header")
        return imagecodecs.gzip_decode(data, out=size)

    def encode(self, data: Buffer) -> Buffer:
        return imagecodecs.gzip_encode(as_bytes(data), self._level)


class Bzip2(Compressor):
    name = "bz2"

    def decode(self, data: Buffer, size: int | None) -> Buffer:
        return _streamed(bz2.BZ2Decompressor, data, size)

    def encode(self, data: Buffer) -> Buffer:
        return bz2.compress(as_bytes(data), self.settings.get("level", 9))


@dataclass
class Lzma(Compressor):
    container: int = lzma.FORMAT_XZ
    filters: list[dict[str, Any]] | None = None
    name = "lzma"

    def decode(self, data: Buffer, size: int | None) -> Buffer:
        filters = self.filters if self.container == lzma.FORMAT_RAW else None
        return _streamed(lambda: lzma.LZMADecompressor(self.container, filters=filters), data, size)

    def encode(self, data: Buffer) -> Buffer:
        preset = None if self.filters else self.settings.get("preset")
        return lzma.compress(as_bytes(data), self.container, self.settings.get("check", -1), preset, self.filters)


class Zstd(Compressor):
    name = "zstd"
    _block = 2**17

    def decode(self, data: Buffer, size: int | None) -> Buffer:
        data = as_bytes(data)
        if len(data) < 5:
            raise ValueError("the stream ends early")
        if size and is_exact(size):
            return imagecodecs.zstd_decode(data, out=size)
        import zstandard

        if (claimed := zstandard.frame_content_size(data)) >= 0:
            check_claim(claimed, data, size)
            with suppress(RuntimeError):  # more frames may follow
                return imagecodecs.zstd_decode(data, out=claimed or 1)
        return decoded_within(lambda out: imagecodecs.zstd_decode(data, out=out), data, size)

    def decode_each(self, streams: Sequence[Buffer], size: int | None) -> Sequence[Buffer]:
        """In one call, with one context and one release of the GIL."""
        import zstandard

        if not (size and is_exact(size) and all(self._is_plain_frame(as_bytes(data), size, True) for data in streams)):
            return super().decode_each(streams, size)
        decoded: Any = zstandard.ZstdDecompressor().multi_decompress_to_buffer(list(streams))  # pyright: ignore[reportArgumentType]
        return [decoded[at] for at in range(len(streams))]

    def decode_part(self, data: Buffer, size: int, wanted: range) -> Buffer:
        data = as_bytes(data)
        if wanted.stop > size - self._block or not self._is_plain_frame(data, size, False):
            return self.decode(data, size)
        import zstandard

        result = np.empty(size, np.uint8)
        if (
            zstandard.ZstdDecompressor().stream_reader(data, len(data)).readinto(result[: wanted.stop].data)
            < wanted.stop
        ):
            raise ValueError("the stream ends early")
        return result

    @staticmethod
    def _is_plain_frame(data: memoryview, size: int, may_have_checksum: bool) -> bool:
        """Whether it is one whole frame of the right size."""
        import zstandard

        try:
            frame, at = zstandard.get_frame_parameters(data), zstandard.frame_header_size(data)
        except zstandard.ZstdError:
            return False
        while at + 3 <= len(data):
            header = int.from_bytes(data[at : at + 3], "little")
            is_last, is_one_byte = header & 1, header >> 1 & 3 == 1
            at += 3 + (1 if is_one_byte else header >> 3)
            if is_last:
                is_whole = at + 4 * frame.has_checksum == len(data) and frame.content_size == size
                return is_whole and (may_have_checksum or not frame.has_checksum)
        return False

    def encode(self, data: Buffer) -> Buffer:
        import zstandard

        level, checksum = self.settings.get("level", 3), bool(self.settings.get("checksum"))
        return zstandard.ZstdCompressor(level, write_checksum=checksum).compress(as_bytes(data))


class Blosc(Compressor):
    name = "blosc"
    _header = struct.Struct("<4xI4xI")
    _is_uncompressed = 0x02

    def decode(self, data: Buffer, size: int | None) -> Buffer:
        data = as_bytes(data)
        if len(data) < self._header.size or data[0] != 2:
            raise ValueError("it does not begin with a blosc header")
        decoded, stored = self._header.unpack_from(data)
        if stored > len(data):  # blosc itself would read past the end
            raise ValueError(f"it is cut to {len(data):,} of {stored:,} bytes")
        check_claim(decoded, data, size)
        return imagecodecs.blosc_decode(data, numthreads=1) if decoded else b""

    def decode_part(self, data: Buffer, size: int, wanted: range) -> Buffer:
        """Blosc compresses block by block, so the wanted blocks under a new header are a stream of their own."""
        data = as_bytes(data)
        if len(data) < self._header.size or data[0] != 2 or data[2] & self._is_uncompressed:
            return self.decode(data, size)
        decoded, block, stored = struct.unpack_from("<III", data, 4)
        count = -(-size // max(1, block))
        if decoded != size or not 0 < block < size or not 16 + 4 * count <= stored <= len(data):
            return self.decode(data, size)
        # A stream cannot consist of the short last block alone.
        first, last = min(wanted.start // block, size // block - 1), -(-wanted.stop // block)
        starts = np.frombuffer(data, "<u4", count, 16).tolist()
        if last - first == count or starts != sorted(starts) or not 16 + 4 * count <= starts[0] <= starts[-1] < stored:
            return self.decode(data, size)
        body, result = data[starts[first] : starts[last] if last < count else stored], np.empty(size, np.uint8)
        part, head = result[first * block : last * block], 16 + 4 * (last - first)
        moved = (start - starts[first] + head for start in starts[first:last])
        header = struct.pack(f"<4s{3 + last - first}I", bytes(data[:4]), len(part), block, head + len(body), *moved)
        imagecodecs.blosc_decode(header + body, numthreads=1, out=part.data)
        return result

    def encode(self, data: Buffer) -> Buffer:
        width = self.settings.get("typesize") or (data.itemsize if isinstance(data, np.ndarray) else 1)
        shuffle = self.settings.get("shuffle", 1)
        data = as_bytes(data)
        # imagecodecs takes the element size from its input, whatever it is told.
        elements: Any = np.frombuffer(data, f"V{1 if len(data) % width else width}")
        return imagecodecs.blosc_encode(
            elements,
            self.settings.get("clevel", 5),
            compressor=self.settings.get("cname", "lz4"),
            shuffle=(2 if width == 1 else 1) if shuffle == -1 else shuffle,
            blocksize=self.settings.get("blocksize", 0),
            numthreads=1,
        )


class Lz4(Compressor):
    """numcodecs' framing: the decoded length, then one block."""

    name = "lz4"

    def decode(self, data: Buffer, size: int | None) -> Buffer:
        data = as_bytes(data)
        claimed = int.from_bytes(data[:4], "little")
        check_claim(claimed, data, size)
        return imagecodecs.lz4_decode(data[4:], out=claimed)

    def encode(self, data: Buffer) -> Buffer:
        return imagecodecs.lz4_encode(as_bytes(data), self.settings.get("acceleration", 1), header=True)


@dataclass
class Checksum(ByteStage):
    """Four little-endian bytes before or after the data."""

    name: str
    at_start: bool = False

    def encoded_size(self, size: int) -> int:
        return size + 4

    def decode(self, data: Buffer, size: int | None) -> Buffer:
        data = as_bytes(data)
        if len(data) < 4:
            raise ValueError("it is too short to hold a checksum")
        stored, body = (data[:4], data[4:]) if self.at_start else (data[-4:], data[:-4])
        if stored != (computed := self._of(body)):
            raise ValueError(f"the stored checksum is {stored.hex()}, but the data gives {computed.hex()}")
        return body

    def encode(self, data: Buffer) -> Buffer:
        body = as_bytes(data)
        return b"".join((self._of(body), body) if self.at_start else (body, self._of(body)))

    def _of(self, body: memoryview) -> bytes:
        return CHECKSUMS[self.name](body).to_bytes(4, "little")


def _crc32c(data: memoryview) -> int:
    import google_crc32c

    return google_crc32c.value(bytes(data))


CHECKSUMS: dict[str, Callable[[memoryview], int]] = {
    "crc32c": _crc32c,
    "crc32": zlib.crc32,
    "adler32": zlib.adler32,
    "fletcher32": lambda data: imagecodecs.h5checksum_fletcher32(data),
}
