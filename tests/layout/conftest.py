"""Arrays written by other libraries in every format, order and sharding, each with a decoder that is not ours."""

import gzip
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import netCDF4
import numcodecs
import numpy as np
import pytest
import tensorstore
import zarr
from zarr.codecs import BytesCodec, Crc32cCodec, GzipCodec, ShardingCodec, TransposeCodec

SHAPE, CHUNKS, SHARDS = (5, 7, 9), (2, 3, 4), (4, 6, 8)
VALUES = (np.arange(np.prod(SHAPE)).reshape(SHAPE) * 67 + 1).astype("int32")


class Case(NamedTuple):
    path: Path
    node: str
    dtype: str
    undo: Callable[[bytes], bytes]
    values: np.ndarray = VALUES


def _zarr(path, version, chunks=CHUNKS, **options):
    group = zarr.open_group(path, mode="w", zarr_format=version)
    dtype = options.pop("dtype", "<i4")
    group.create_array("v", shape=SHAPE, chunks=chunks, dtype=dtype, fill_value=0, **options)[...] = VALUES


def _n5(path, compression, crop=False):
    path.mkdir()
    (path / "attributes.json").write_text('{"n5": "4.0.0"}')
    metadata = {"blockSize": CHUNKS, "compression": {"type": compression}}
    spec = {"driver": "n5", "kvstore": {"driver": "file", "path": str(path / "v")}, "metadata": metadata}
    tensorstore.open(spec, create=True, shape=SHAPE, dtype="int32").result().write(VALUES).result()
    for file in (path / "v").glob("*/*/*") if crop else ():
        block = VALUES[
            tuple(slice(int(at) * n, (int(at) + 1) * n) for at, n in zip(file.parts[-3:], CHUNKS, strict=True))
        ]
        file.write_bytes(b"\0\0\0\3" + np.array(block.shape, ">u4").tobytes() + block.astype(">i4").tobytes("F"))


def _netcdf(path, kind, records=False, **options):
    with netCDF4.Dataset(path, "w", format=kind) as dataset:
        for name, size in zip("tyx", SHAPE, strict=True):
            dataset.createDimension(name, None if records and name == "t" else size)
        dataset.createVariable("before", "i2", ("t",))[:] = range(5)
        dataset.createVariable("v", "i4", tuple("tyx"), **options)[:] = VALUES
        dataset.createVariable("x", "f8", ("x",))[:] = range(9)


def _sharded(path, inner, filters=(), compressors=None, **options):
    _zarr(path, 3, SHARDS, filters=filters, compressors=compressors, serializer=ShardingCodec(codecs=inner, **options))


def _unshuffled(data):
    return bytes(numcodecs.Shuffle(4).decode(zlib.decompress(data)))


_TURN = TransposeCodec(order=(2, 0, 1))
_NESTED = [ShardingCodec(chunk_shape=CHUNKS, codecs=[BytesCodec()])]
CASES = {
    "zarr2 C": (lambda p: _zarr(p, 2, compressors=None), "<i4", bytes),
    "zarr2 F zlib": (
        lambda p: _zarr(p, 2, order="F", dtype=">i4", compressors=numcodecs.Zlib()),
        ">i4",
        zlib.decompress,
    ),
    "zarr2 shuffle": (
        lambda p: _zarr(p, 2, filters=[numcodecs.Shuffle(4)], compressors=numcodecs.Zlib()),
        "<i4",
        _unshuffled,
    ),
    "zarr3 checksum": (lambda p: _zarr(p, 3, compressors=[Crc32cCodec()]), "<i4", lambda data: data[:-4]),
    "zarr3 transposed": (lambda p: _zarr(p, 3, filters=[_TURN], compressors=[GzipCodec()]), "<i4", gzip.decompress),
    "zarr3 shards": (lambda p: _zarr(p, 3, shards=SHARDS, compressors=[GzipCodec()]), "<i4", gzip.decompress),
    "zarr3 shards, index first": (
        lambda p: _sharded(p, [_TURN, BytesCodec(endian="big")], chunk_shape=CHUNKS, index_location="start"),
        ">i4",
        bytes,
    ),
    "zarr3 transposed shards": (
        lambda p: _sharded(p, [BytesCodec()], [_TURN], chunk_shape=(2, 2, 2)),
        "<i4",
        bytes,
    ),
    "zarr3 nested shards": (lambda p: _sharded(p, _NESTED, chunk_shape=(4, 3, 8)), "<i4", bytes),
    "n5 padded gzip": (lambda p: _n5(p, "gzip"), ">i4", lambda data: gzip.decompress(data[16:])),
    "n5 cropped": (lambda p: _n5(p, "raw", crop=True), ">i4", lambda data: data[16:]),
    "netcdf4 deflate": (lambda p: _netcdf(p, "NETCDF4", True, zlib=True, chunksizes=CHUNKS), "<i4", _unshuffled),
    "netcdf4 contiguous": (lambda p: _netcdf(p, "NETCDF4", contiguous=True), "<i4", bytes),
    "netcdf3 fixed": (lambda p: _netcdf(p, "NETCDF3_CLASSIC"), ">i4", bytes),
    "netcdf3 records": (lambda p: _netcdf(p, "NETCDF3_64BIT_DATA", True), ">i4", bytes),
}


@pytest.fixture
def make(tmp_path):
    def make(name):
        write, dtype, undo = CASES[name]
        write(tmp_path / "store")
        return Case(tmp_path / "store", "v", dtype, undo)

    return make


@pytest.fixture(params=CASES)
def case(request, make):
    return make(request.param)
