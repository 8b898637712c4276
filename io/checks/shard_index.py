"""Reading a shard's index in the ways that faulty writers make them."""

import zlib
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..codecs.compressors import CHECKSUMS
from ..engine.shards import ABSENT, ShardLevel

_SIGNATURES = {
    "crc32c": lambda body: CHECKSUMS["crc32c"](body).to_bytes(4, "little"),
    "a plain CRC-32": lambda body: zlib.crc32(body).to_bytes(4, "little"),
    "a big-endian CRC-32C": lambda body: CHECKSUMS["crc32c"](body).to_bytes(4, "big"),
}


class Quirks(NamedTuple):
    """How a shard's index differs from what the metadata declares."""

    at_start: bool
    checksum: str | None
    endian: str
    wrapped_markers: bool = False
    """An empty entry has lost the all-ones offset that goes with its all-ones length."""
    shifted: bool = False
    """The offsets count from the end of the index."""


class IndexReader:
    """For one level of shards whose index is plain numbers, with or without a CRC-32C."""

    def __init__(self, level: ShardLevel, extent: tuple[int, ...]) -> None:
        self.level, self.extent = level, extent
        pipeline = level.index_pipeline
        checksum = "crc32c" if pipeline.byte_stages else None
        self.declared = Quirks(level.index_at_start, checksum, "<" if pipeline.dtype.str[0] == "<" else ">")
        self._bare = level.index_size(extent) - 4 * bool(checksum)

    @staticmethod
    def suits(level: ShardLevel) -> bool:
        names = [stage.name for stage in level.index_pipeline.byte_stages]
        return not level.wrapping and not level.index_pipeline.array_stages and names in ([], ["crc32c"])

    def read(self, shard: bytes) -> tuple[Quirks, np.ndarray] | None:
        """The one reading under which the checksum holds and the entries fit the shard."""
        declared = self.declared
        for at_start in (declared.at_start, not declared.at_start):
            for checksum in dict.fromkeys((declared.checksum, *_SIGNATURES, None)):
                for endian in dict.fromkeys((declared.endian, "<", ">")):
                    if found := self._read_as(shard, Quirks(at_start, checksum, endian)):
                        return found
        return None

    def mended(self, key: str, shard: bytes) -> bytes:
        """The shard as the metadata declares it. One that cannot be explained stays as it is."""
        found = self.read(shard)
        if found is None or found[0] == self.declared:
            return shard
        quirks, index = found
        size = self._bare + 4 * bool(quirks.checksum)
        body = shard[size:] if quirks.at_start else shard[: len(shard) - size]
        present = index[..., 1] != ABSENT
        index[present, 0] -= np.uint64(size * quirks.at_start)
        index[present, 0] += np.uint64(self.level.index_size(self.extent) * self.declared.at_start)
        encoded = bytes(replace(self.level, order=tuple(range(len(self.extent)))).encode_index(index))
        return encoded + body if self.declared.at_start else body + encoded

    def _read_as(self, shard: bytes, quirks: Quirks) -> tuple[Quirks, np.ndarray] | None:
        size = self._bare + 4 * bool(quirks.checksum)
        if len(shard) < size:
            return None
        data = memoryview(shard)[:size] if quirks.at_start else memoryview(shard)[len(shard) - size :]
        if quirks.checksum and _SIGNATURES[quirks.checksum](data[: self._bare]) != data[self._bare :]:
            return None
        index = np.frombuffer(data[: self._bare], quirks.endian + "u8").astype(np.uint64)
        index = index.reshape(self.level.index_shape(self.extent))
        empty = index[..., 1] == ABSENT
        quirks = quirks._replace(wrapped_markers=bool((index[empty, 0] != ABSENT).any()))
        index[empty] = ABSENT
        spans = sorted({(offset, offset + length) for offset, length in index[~empty].tolist()})
        first, end = (size, len(shard)) if quirks.at_start else (0, len(shard) - size)
        if quirks.at_start and _tile(spans, 0, end - size):
            index[~empty, 0] += np.uint64(size)
            return quirks._replace(shifted=bool(spans)), index
        # With no checksum to vouch for it, a reading counts only if it accounts for every byte.
        if quirks.checksum is None and quirks[:3] != self.declared[:3]:
            return (quirks, index) if _tile(spans, first, end) else None
        return (quirks, index) if all(first <= start and stop <= end for start, stop in spans) else None


def _tile(spans: list[tuple[int, int]], first: int, end: int) -> bool:
    return [first, *(stop for _, stop in spans)] == [*(start for start, _ in spans), end]
