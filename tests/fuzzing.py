"""The fuzz targets. Each takes any bytes, and may fail only with an error that is fit to show.

`scripts/fuzz.py` drives them with atheris; `hostile/test_fuzz_finds.py` replays their seeds and past finds.
"""

import json
import struct
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash

from chunkscope.io import Array, ChunkscopeError, Store, paths, plan_conversion
from chunkscope.io.checks import check_store, plan_fix
from chunkscope.io.formats.detect import N5, ZARR2, ZARR3
from chunkscope.io.formats.n5.blocks import N5Lz4
from chunkscope.io.formats.netcdf3.backend import Netcdf3Backend
from chunkscope.io.formats.netcdf3.header import Header, RawAttribute, Variable, header_bytes
from chunkscope.io.formats.tree import TreeBackend
from chunkscope.io.storage.base import Entry, Storage
from chunkscope.io.summary import columns, encoding_chain, facts, headline

PAYLOAD = np.arange(6, dtype=">u2").tobytes()


class Target(NamedTuple):
    run: Callable[[bytes], None]
    seeds: list[bytes]
    is_json: bool = False


class Folder(Storage):
    def __init__(self, files):
        self._files = files

    def read(self, key, start=0, length=None):
        return self._files[key][start:][:length] if key in self._files else None

    def size(self, key):
        return len(self._files[key]) if key in self._files else None

    def entries(self, folder):
        below = [key.partition("/") for key, _ in self.files(folder)]
        return list({Entry(name, bool(slash)) for name, slash, _ in below}) or None

    def files(self, folder):
        inside = (key for key in self._files if key != folder and paths.is_within(key, folder))
        return ((paths.relative(key, folder), len(self._files[key])) for key in inside)

    def close(self):
        pass


class File:
    def __init__(self, data):
        self._data, self.size = data, len(data)

    def read(self, start, length):
        return self._data[start : start + length]

    def close(self):
        pass


def look_at(store):
    """What `info` and a first glance in the window ask of every node."""
    for node in store.walk():
        assert store[node.path] is node
        facts(node), columns(node), node.metadata_text()
        if isinstance(node, Array):
            headline(node), encoding_chain(node)
            corner = tuple(range(min(size, 4 if axis < 2 else 1)) for axis, size in enumerate(node.shape))
            with suppress(ChunkscopeError):
                node.meaning.decode(node.read(corner, tolerant=True).values)


def tree(dialect, files):
    return Store(TreeBackend(Path("fuzz"), Folder(files), [dialect], None))


def n5_block(*shape, mode=0, body=PAYLOAD):
    counts = [len(body) // 2] * mode
    return struct.pack(f">HH{len(shape) + mode}I", mode, len(shape), *shape, *counts) + body


def documents(*values):
    return [json.dumps(value).encode() for value in values]


def metadata_target(dialect, chunk_key, chunk, *seeds):
    def run(data):
        look_at(tree(dialect, {dialect.array_file: data, chunk_key: chunk}))

    return Target(run, documents(*seeds), True)


def codec(name, **configuration):
    return {"name": name, "configuration": configuration}


def sharding(inner, *codecs, location="end"):
    index = [codec("bytes", endian="little")]  # with no checksum, which would keep the fuzzer out
    return codec("sharding_indexed", chunk_shape=inner, codecs=codecs, index_codecs=index, index_location=location)


BYTES = codec("bytes", endian="big")
V2 = {"zarr_format": 2, "shape": [4, 3], "chunks": [2, 3], "dtype": ">u2", "fill_value": 0, "order": "C"}
V3 = {
    "zarr_format": 3,
    "node_type": "array",
    "shape": [4, 3],
    "data_type": "uint16",
    "chunk_grid": codec("regular", chunk_shape=[2, 3]),
    "chunk_key_encoding": codec("default", separator="/"),
    "fill_value": 0,
    "codecs": [BYTES],
}
DATASET = {"dimensions": [4, 3], "blockSize": [2, 3], "dataType": "uint16", "compression": {"type": "raw"}}
MEANING = {"scale_factor": 0.5, "add_offset": 1, "_FillValue": 3, "valid_range": [0, 9], "_Unsigned": "true"}
MEANING |= {"units": "days since 2000-01-01", "calendar": "noleap", "flag_values": [1, 2], "flag_meanings": "a b"}
V2_CODECS = [
    {"id": "delta", "dtype": ">u2", "astype": ">u2"},
    {"id": "shuffle", "elementsize": 2},
    {"id": "fixedscaleoffset", "scale": 2, "offset": 1, "dtype": ">u2", "astype": "<u2"},
    {"id": "quantize", "digits": 2, "dtype": "<f2"},
    {"id": "astype", "encode_dtype": "<u2", "decode_dtype": ">u2"},
    {"id": "categorize", "labels": ["a"], "dtype": "<U1", "astype": "|u1"},
    {"id": "bitround", "keepbits": 3},
    {"id": "packbits"},
    {"id": "lzma", "format": 3, "filters": [{"id": 33}]},
    {"id": "blosc", "cname": "lz4", "clevel": 5, "shuffle": 1},
    {"id": "crc32", "location": "end"},
    {"id": "imagecodecs_delta", "shape": [2, 3], "dtype": "<u2"},
]
V2_TYPES = [
    {"dtype": [["a", "<i2", [2]], ["b", "|S3"]], "fill_value": "AAAAAAAAAA=="},
    {"dtype": "<M8[s]", "fill_value": "NaT", "order": "F", "dimension_separator": "."},
    {"dtype": "<c8", "fill_value": [1.50, "NaN"]},
    {"dtype": "|O", "filters": [{"id": "vlen-utf8"}]},
    {"dtype": "|O", "filters": [{"id": "vlen-array", "dtype": "<i4"}]},
    {"dtype": "|O", "filters": [{"id": "json2", "encoding": "utf-8"}]},
]
V3_VARIANTS = [
    {"attributes": MEANING, "dimension_names": ["y", None]},
    {"codecs": [codec("transpose", order=[1, 0]), BYTES, codec("zstd", level=1), "crc32c"]},
    {"codecs": [sharding([1, 3], sharding([1, 1], BYTES)), codec("gzip", level=1)]},
    {"codecs": [codec("numcodecs.delta", dtype="<u2"), BYTES, codec("blosc", shuffle="bitshuffle")]},
    {"chunk_grid": codec("rectilinear", kind="inline", chunk_shapes=[[2, [1, 2]], 3])},
    {"data_type": codec("numpy.datetime64", unit="s", scale_factor=1), "fill_value": "NaT"},
    {"data_type": codec("struct", fields=[{"name": "a", "data_type": "float16"}]), "fill_value": {"a": "0x7e00"}},
    {"data_type": codec("fixed_length_utf32", length_bytes=8), "fill_value": "a"},
    {"data_type": "r16", "fill_value": [0, 1]},
    {"data_type": "string", "codecs": ["vlen-utf8"], "fill_value": ""},
]
N5_VARIANTS = [
    MEANING | {"axes": ["x", "y"], "n5": "4.0.0"},
    {"compression": {"type": "gzip", "useZlib": True}, "transform": {"axes": ["y", "x"], "ordering": "C"}},
    {"compression": {"type": "lz4", "blockSize": 64}, "dataType": "string"},
    {"compression": {"type": "xz", "preset": 6}, "compressionType": "bzip2"},
]


AXES = [{"name": name, "type": "space", "unit": "micrometer"} for name in "yx"]
PLACING = [{"type": "scale", "scale": [1, 0.5]}, {"type": "translation", "translation": [0, 1]}]
IMAGE = {
    "multiscales": [{"version": "0.4", "axes": AXES, "datasets": [{"path": "a", "coordinateTransformations": PLACING}]}]
}
LINKS = {"coordinates": "x", "bounds": "x", "missing_value": 2, "dtype": "bool", "actual_range": [0, 1]}
GEOMETRY = {"axes": ["x", "y"], "units": ["nm", "nm"], "resolution": [1, 2], "downsamplingFactors": [1, 1]}
GEOMETRY |= {"pixelResolution": {"dimensions": [1, 2], "unit": "nm"}}
GEOMETRY |= {"transform": {"axes": ["y", "x"], "scale": [2, 1], "translate": [0, 0], "units": ["nm", "nm"]}}
NCZARR = {"_nczarr_array": {"dimension_references": ["/y", "/x"]}, "_nczarr_attr": {"types": {"add_offset": "<f4"}}}
V3_GROUP = {"zarr_format": 3, "node_type": "group"}
LISTING = {"kind": "inline", "must_understand": False, "metadata": {"a": V3}}
TREES = [
    {".zgroup": {"zarr_format": 2}, ".zattrs": IMAGE, "a/.zarray": V2, ".zmetadata": {"metadata": {"a/.zarray": V2}}},
    {
        ".zgroup": {"zarr_format": 2},
        "a/.zarray": V2 | {"filters": V2_CODECS[:2], "compressor": None},
        "a/.zattrs": MEANING | LINKS | NCZARR | {"_ARRAY_DIMENSIONS": ["y", "x"]},
        "x/.zarray": V2 | {"shape": [3], "chunks": [3]},
        "x/.zattrs": {"_ARRAY_DIMENSIONS": ["x"], "units": "months since 2000-01-01"},
    },
    {"zarr.json": V3_GROUP | {"attributes": {"ome": IMAGE | {"version": "0.5"}}}, "a/zarr.json": V3 | V3_VARIANTS[1]},
    {"zarr.json": V3_GROUP | {"consolidated_metadata": LISTING}, "a/zarr.json": V3 | V3_VARIANTS[0]},
    {"zarr.json": V3_GROUP, "a/zarr.json": V3 | {"codecs": [sharding([1, 3], BYTES)]}},
    {"attributes.json": {"n5": "4.0.0", "scales": [[1, 1]]}, "s0/attributes.json": DATASET | GEOMETRY},
]


def run_tree(data):
    """A whole store's metadata, by file name, through the checks and the planning of a conversion."""
    try:
        found = json.loads(data)
        names = {name for seed in TREES for name in seed}
        files = {name: documents(document)[0] for name, document in found.items() if name in names}
    except (ValueError, AttributeError, RecursionError):
        return
    dialect = ZARR3 if "zarr.json" in files else N5 if "attributes.json" in files else ZARR2
    chunks = {
        ZARR2: {"a/0.0": PAYLOAD, "x/0": PAYLOAD[:6]},
        ZARR3: {"a/c/0/0": PAYLOAD},
        N5: {"s0/0/0": n5_block(2, 3)},
    }
    store = tree(dialect, files | chunks[dialect])
    look_at(store)
    with suppress(ChunkscopeError):
        plan_fix(store, [], True)
    for finding in check_store(store):
        for repair in finding.repairs:
            with suppress(ChunkscopeError):
                look_at(store.with_changes(repair.changes))
    for to in ("zarr3", "zarr2", "n5", "netcdf4"):
        with suppress(ChunkscopeError):
            plan_conversion(store.root, "never-written", to)


def run_n5_block(data):
    for variant in ({}, {"dataType": "string"}, {"compression": {"type": "gzip"}}):
        array = tree(N5, {"attributes.json": documents(DATASET | variant)[0], "0/0": data}).root
        array.read((range(4), range(3)), tolerant=True)
        with suppress(ChunkscopeError):
            array.block((0, 0))


def run_lz4(data):
    for kind in ("uint16", "string"):
        (document,) = documents(DATASET | {"dataType": kind, "compression": {"type": "lz4"}})
        with suppress(ChunkscopeError):
            tree(N5, {"attributes.json": document, "0/0": n5_block(2, 3, body=data)}).root[...]
    assert bytes(N5Lz4({}).decode(N5Lz4({"blocksize": 64}).encode(data), len(data))) == data


def lz4_piece(body, original):
    checksum = xxhash.xxh32_intdigest(original, seed=0x9747B28C) & 0x0FFFFFFF
    return struct.pack("<8sBIII", b"LZ4Block", 0x20, len(body), len(original), checksum) + body


def run_shard(data):
    inner = sharding([1, 1], BYTES)
    for outer in (sharding([1, 3], BYTES), sharding([1, 3], BYTES, location="start"), sharding([1, 3], inner)):
        array = tree(ZARR3, {"zarr.json": documents(V3 | {"codecs": [outer]})[0], "c/0/0": data}).root
        array.read((range(4), range(3)), tolerant=True)
        for chunk, _ in array.source.present():
            with suppress(ChunkscopeError):
                array.source.locate(chunk)


def index(*numbers):
    return np.array(numbers, "<u8").tobytes()


def run_classic(data):
    with suppress(ChunkscopeError):
        store = Store(Netcdf3Backend(Path("fuzz"), File(data)))
        look_at(store)


def classic(version, name="tas", size=3):
    attributes = {"units": RawAttribute(np.dtype("S1"), b"K"), "_FillValue": RawAttribute(np.dtype(">i2"), b"\0\1")}
    variables = [Variable(name, [0, 1], attributes, np.dtype(">i2"), 8), Variable("x", [1], {}, np.dtype("i1"), 4)]
    header = Header(version, 2, [("time", 0), ("x", size)], attributes, variables)
    variables[1].begin = len(header_bytes(header))
    variables[0].begin = variables[1].begin + 4
    return header_bytes(header) + b"\1\2\3\0" + PAYLOAD


_BARE_LZ4, _LZ4_END = b"\xc0" + PAYLOAD, struct.pack("<8sB12x", b"LZ4Block", 0x10)
_INNER_SHARD = PAYLOAD[:6] + index(0, 2, 2, 2, 4, 2)
TARGETS = {
    "zarr2": metadata_target(
        ZARR2, "0.0", PAYLOAD, *(V2 | {"filters": [entry]} for entry in V2_CODECS), *(V2 | kind for kind in V2_TYPES)
    ),
    "zarr3": metadata_target(ZARR3, "c/0/0", PAYLOAD, *(V3 | variant for variant in V3_VARIANTS)),
    "n5": metadata_target(N5, "0/0", n5_block(2, 3), *(DATASET | variant for variant in N5_VARIANTS)),
    "tree": Target(run_tree, documents(*TREES), True),
    "n5-block": Target(run_n5_block, [n5_block(2, 3), n5_block(2, 3, mode=1), n5_block(1, 2, body=b"a\0b\0")]),
    "lz4": Target(run_lz4, [_BARE_LZ4, lz4_piece(_BARE_LZ4, PAYLOAD) + _LZ4_END, bytes(N5Lz4({}).encode(b"a\0" * 6))]),
    "shard": Target(
        run_shard,
        [PAYLOAD + index(0, 6, 6, 6), index(32, 6, 38, 6) + PAYLOAD, _INNER_SHARD + index(0, 54, *[2**64 - 1] * 2)],
    ),
    "classic": Target(run_classic, [classic(1), classic(2), classic(5)]),
}
