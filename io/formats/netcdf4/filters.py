"""HDF5 filters as codecs and stages."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import imagecodecs

from ... import dtypes
from ...codecs.catalog import Codec
from ...codecs.registry import byte_stage
from ...codecs.stages import Buffer, ByteStage, as_bytes, check_claim
from ...engine.grid import largest
from ...errors import BadMetadata
from ...spec import ArraySpec

DEFLATE, SHUFFLE, FLETCHER32, SZIP, BZIP2, BLOSC, LZ4, ZSTD = 1, 2, 3, 4, 307, 32001, 32004, 32015
# These have no decoder outside HDF5 and h5py, so h5py reads such datasets.
BUILT_IN = {5: "nbit", 6: "scaleoffset", 32000: "lzf"}
_LEVELLED = {DEFLATE: "zlib", BZIP2: "bz2", ZSTD: "zstd"}
_OTHERS = {FLETCHER32: "fletcher32", LZ4: "lz4", 32008: "bitshuffle", 32013: "zfp", 32026: "blosc2", **BUILT_IN}
_BLOSC_NAMES = ("blosclz", "lz4", "lz4hc", "snappy", "zlib", "zstd")
SZIP_CODINGS = {"ec": 4, "nn": 32}


class Filter(NamedTuple):
    id: int
    values: tuple[int, ...] = ()


def to_codec(entry: Filter) -> Codec:
    values = entry.values
    if entry.id in _LEVELLED:
        level = {"level": values[0] - 2**32 * (values[0] >= 2**31)} if values else {}
        return Codec(_LEVELLED[entry.id], level)
    if entry.id == SHUFFLE:
        return Codec("shuffle", {"elementsize": values[0] if values else 0})
    if entry.id == SZIP and len(values) == 4:
        return Codec(
            "szip", {"coding": "nn" if values[0] & SZIP_CODINGS["nn"] else "ec", "pixels_per_block": values[1]}
        )
    if entry.id == BLOSC:
        level, shuffle, code = (*values[4:7], *(5, 1, 0)[len(values[4:7]) :])
        return Codec("blosc", {"cname": _BLOSC_NAMES[code % len(_BLOSC_NAMES)], "clevel": level, "shuffle": shuffle})
    return Codec(_OTHERS.get(entry.id, f"HDF5 filter {entry.id}"))


def to_filter(codec: Codec, spec: ArraySpec) -> Filter:
    settings, width = codec.settings, spec.dtype.itemsize
    if codec.name == "shuffle":
        return Filter(SHUFFLE, (width,))
    if codec.name == "fletcher32":
        return Filter(FLETCHER32)
    if codec.name == "blosc":
        chosen = (settings["clevel"], settings["shuffle"], _BLOSC_NAMES.index(settings["cname"]))
        return Filter(BLOSC, (2, 2, width if width < 256 else 1, spec.chunk_bytes, *chosen))
    if codec.name == "szip":
        # As HDF5 will work them out: raw coding, k13 allowed, and the type's byte order.
        mask = 128 | 1 | SZIP_CODINGS[settings["coding"]] | (16 if dtypes.byte_order(spec.dtype) == "big" else 8)
        chunks, block = largest(spec.chunks or ()), settings["pixels_per_block"]
        return Filter(
            SZIP, (mask, block, 8 * width, min(128 * block, chunks[-1] if chunks[-1] >= block else math.prod(chunks)))
        )
    return Filter(next(key for key, name in _LEVELLED.items() if name == codec.name), (settings["level"] % 2**32,))


def to_stage(entry: Filter, spec: ArraySpec) -> ByteStage:
    codec = to_codec(entry)
    if codec.name == "szip":
        return Szip(entry.values)
    if entry.id == LZ4:
        return Hdf5Lz4()
    if entry.id not in (*_LEVELLED, SHUFFLE, FLETCHER32, BLOSC):
        raise BadMetadata(
            f"{codec.name} is a filter that Chunkscope cannot decode; h5repack with its plugin can remove it"
        )
    if entry.id == BLOSC and len(entry.values) > 2:
        codec = Codec("blosc", {**codec.settings, "typesize": entry.values[2]})
    return byte_stage(codec, spec.dtype)


@dataclass
class Szip(ByteStage):
    options: tuple[int, ...]
    name = "szip"

    def decode(self, data: Buffer, size: int | None) -> Buffer:
        data = as_bytes(data)
        claimed = int.from_bytes(data[:4], "little")
        check_claim(claimed, data, size)
        return imagecodecs.szip_decode(data[4:], *self.options, out=claimed)

    def encode(self, data: Buffer) -> Buffer:
        data = as_bytes(data)
        return len(data).to_bytes(4, "little") + imagecodecs.szip_encode(data, *self.options, out=2 * len(data) + 1024)


@dataclass
class Hdf5Lz4(ByteStage):
    name = "lz4"

    def decode(self, data: Buffer, size: int | None) -> Buffer:
        data = as_bytes(data)
        check_claim(int.from_bytes(data[:8], "big"), data, size)
        return imagecodecs.lz4h5_decode(data)
