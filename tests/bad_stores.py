"""Small stores that claim or inflate to gigabytes, or whose links never end, each with what must be said of it."""

import bz2
import functools
import gzip
import itertools
import json
import lzma
import os
import struct
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import h5py
import imagecodecs
import msgpack
import numpy as np
import zstandard
from fuzzing import BYTES, DATASET, V2, V3, classic, codec, index, n5_block, sharding

PIECE = bytes(2**22)
PIECES = 2**10  # which makes 4 GiB
GIB = 2**30


class Case(NamedTuple):
    make: Callable[[Path], Path]
    said: str


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return folder


@functools.cache
def bomb(name, pieces=PIECES):
    if name == "zlib":
        stream = zlib.compressobj()
        first, next_one = (stream.compress(PIECE) + stream.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
        return first + next_one * (pieces - 1) + b"\3\0" + struct.pack(">HH", pieces * len(PIECE) % 65521, 1)
    if name == "bare lz4":
        return b"\x1f\0\1\0" + b"\xff" * (GIB // 255) + b"\0\x50" + bytes(5)
    if name == "unsized zstd":
        return zstandard.ZstdCompressor(write_content_size=False).compress(PIECE) * pieces
    packers = {"gzip": gzip.compress, "bz2": bz2.compress, "lzma": lzma.compress, "zstd": zstandard.compress}
    return packers[name](PIECE) * pieces


def claiming(data, at, layout, *numbers):
    return data[:at] + struct.pack(layout, *numbers) + data[at + struct.calcsize(layout) :]


def blosc_bomb():
    return claiming(imagecodecs.blosc_encode(PIECE), 4, "<I", 2 * GIB - 64)


def picture_bomb(name):
    side = 40_000
    data = getattr(imagecodecs, f"{name}_encode")(np.zeros((64, 64, 3), "u1"))
    if name == "png":
        header = claiming(data[12:29], 4, ">II", side, side)
        return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]
    if name == "jpeg":
        return claiming(data, data.index(b"\xff\xc0") + 5, ">HH", side, side)
    if name == "jpeg2k":
        data = claiming(data, data.index(b"ihdr") + 4, ">II", side, side)
        return claiming(data, data.index(b"\xff\x4f\xff\x51") + 8, ">6I", side, side, 0, 0, side, side)
    if name == "avif":
        return claiming(data, data.index(b"ispe") + 8, ">II", 16_000, 16_000)
    return getattr(imagecodecs, f"{name}_encode")(np.zeros((512, 512, 3), "u1"))


def zarr2(chunk=bytes(12), **fields):
    return lambda folder: write(folder, {".zarray": V2 | fields, "0.0": chunk() if callable(chunk) else chunk})


def zarr3(chunk=bytes(12), **fields):
    return lambda folder: write(folder, {"zarr.json": V3 | fields, "c/0/0": chunk() if callable(chunk) else chunk})


def n5(block, **fields):
    return lambda folder: write(folder, {"attributes.json": DATASET | fields, "0/0": block()})


def texts(chunk, *filters, kind="vlen-utf8"):
    return zarr2(chunk, dtype="|O", filters=[{"id": name} for name in (kind, *filters)])


def group(attributes):
    return lambda folder: write(folder, {".zgroup": {"zarr_format": 2}, ".zattrs": attributes()})


def long_attributes(folder):
    texts = {"units": "a" + "_" * 10**5, "calendar": " " * 10**5 + "a", "coordinates": "a " * 10**4}
    names = {"_ARRAY_DIMENSIONS": ["time", "x"]}
    spaced = {"units": "days since 1" + " " * 10**5 + "x", "cell_methods": "a" * 10**5}
    files = {"time/.zarray": V2, "time/.zattrs": texts | names, "b/.zarray": V2, "b/.zattrs": spaced | names}
    return write(folder, {".zgroup": {"zarr_format": 2}} | files)


def sparse(name, size):
    def make(folder):
        os.truncate(zarr2()(folder) / name, size)
        return folder

    return make


def zipped(method, entry, name="0.0", declared=None):
    """An entry whose stored bytes are given as they are."""

    def make(folder):
        with zipfile.ZipFile(path := folder / "store.zip", "w") as archive:
            archive.writestr(".zarray", json.dumps(V2))
            archive.writestr(name, entry())
            info = archive.getinfo(name)
            info.compress_type, info.file_size = method, declared or 2 * GIB - 1
        return path

    return make


def netcdf3(edit):
    return lambda folder: write(folder, {"file.nc": edit()}) / "file.nc"


def hdf5(fill):
    def make(folder):
        with h5py.File(path := folder / "file.h5", "w") as file:
            edit = fill(file)
        if callable(edit):
            path.write_bytes(edit(path.read_bytes()))
        return path

    return make


def hdf5_chunk(chunk, dtype="u2", **options):
    def fill(file):
        dataset = file.create_dataset("a", (4, 16), dtype, chunks=(2, 16), allow_unknown_filter=True, **options)
        dataset.id.write_direct_chunk((0, 0), chunk())

    return hdf5(fill)


def long_strings(file, **options):
    file.create_dataset("a", data=["x" * 77] * 6, dtype=h5py.string_dtype(), **options)
    return lambda data: data.replace(
        b"\x4d\0\0\0" + (heap := struct.pack("<Q", data.index(b"GCOL"))), b"\0\0\0\x70" + heap
    )


def doubling(file, link):
    """Two links from each of 40 groups to the next: 2⁴⁰ paths."""
    groups = [file.create_group(f"g{number}") for number in range(40)]
    for above, below in itertools.pairwise(groups):
        above["a"], above["b"] = link(below), link(below)


def soft_loops(file):
    file["self"], file["one"], file["other"] = (h5py.SoftLink(path) for path in ("/self", "/other", "/one"))
    file["dot"] = h5py.SoftLink("/")
    for number in range(12):  # each is resolved through eight of the one before
        file[f"n{number}"] = h5py.SoftLink("/".join([f"n{number - 1}" if number else "dot"] * 8))


def hard_loop(file):
    inner = file.create_group("a/b")
    inner["up"] = inner.parent


def linked(*links, top=None):
    def make(folder):
        write(folder, top or {".zgroup": {"zarr_format": 2}})
        for name, target in links:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).symlink_to(target)
        return folder

    return make


def doubling_links(prefix=""):
    return [(f"{prefix}{number}/{name}", f"../{number + 1}") for number in range(30) for name in "01"]


ARRAY = {".zarray": V2 | {"dimension_separator": "/"}, "0/0": bytes(12)}
MORE, PAST, PROMISES = "more bytes than", "past the limit", "header promises"
STREAMS = ("gzip", "zlib", "bz2", "lzma")
HUGE_SHARD = {"shape": [2**20] * 2, "chunk_grid": codec("regular", chunk_shape=[2**20] * 2)}
CASES = {
    **{name: Case(zarr2(lambda n=name: bomb(n), compressor={"id": name}), MORE) for name in STREAMS},
    "zstd": Case(zarr2(lambda: bomb("zstd"), compressor={"id": "zstd"}), "too small"),
    "blosc": Case(zarr2(blosc_bomb, compressor={"id": "blosc"}), PROMISES),
    "lz4": Case(zarr2(lambda: struct.pack("<I", GIB) + bomb("bare lz4"), compressor={"id": "lz4"}), PROMISES),
    "empty gzip members": Case(zarr2(lambda: gzip.compress(b"") * 10**5, compressor={"id": "gzip"}), "0 bytes where"),
    **{
        f"{name} around zlib": Case(
            zarr2(lambda n=name: bomb(n), filters=[{"id": "zlib"}], compressor={"id": name}), PAST
        )
        for name in (*STREAMS, "zstd")
    },
    "blosc around zlib": Case(zarr2(blosc_bomb, filters=[{"id": "zlib"}], compressor={"id": "blosc"}), PAST),
    **{
        f"image {name}": Case(zarr2(lambda n=name: picture_bomb(n), compressor={"id": f"imagecodecs_{name}"}), said)
        for names, said in ((("png", "jpeg", "jpegls", "jpegxl", "webp"), "buffer"), (("jpeg2k", "avif"), PROMISES))
        for name in names
    },
    **{
        f"imagecodecs {name}": Case(zarr2(lambda n=name: bomb(n), compressor={"id": f"imagecodecs_{name}"}), name)
        for name in ("zlib", "zstd", "lzma")
    },
    "zfp": Case(
        zarr2(lambda: imagecodecs.zfp_encode(np.zeros((999, 999), "f4")), dtype="<f4", compressor={"id": "zfpy"}),
        "buffer",
    ),
    "widening filter": Case(
        zarr2(bytes(2**20), filters=[{"id": "astype", "encode_dtype": "u1", "decode_dtype": "S4096"}]), MORE
    ),
    "text in gzip": Case(texts(lambda: bomb("gzip"), "gzip"), PAST),
    "text in zstd": Case(texts(lambda: bomb("unsized zstd"), "zstd"), "too small"),
    "text in blosc": Case(texts(blosc_bomb, "blosc"), PAST),
    "text count": Case(texts(struct.pack("<I", 2**31)), "2,147,483,648 elements"),
    "text length": Case(texts(struct.pack("<II", 6, 2**31 - 1) + bytes(20)), "vlen-utf8"),
    "json shape": Case(texts(b'["|O",[50000,50000]]', kind="json2"), "2,500,000,000 elements"),
    "msgpack shape": Case(texts(msgpack.packb(["|O", [50000, 50000]]), kind="msgpack2"), "2,500,000,000 elements"),
    "chunk size": Case(zarr2(shape=[2**20] * 2, chunks=[2**20] * 2), "2.0 TiB, past the limit"),
    "chunk file size": Case(sparse("0.0", 8 * GIB), PAST),
    "element size": Case(zarr2(dtype="|S2000000000", fill_value="AA=="), "limit of 16.0 MiB"),
    "rank": Case(zarr2(shape=[1] * 33, chunks=[1] * 33), "limit of 32"),
    "codec count": Case(zarr2(filters=[{"id": "shuffle"}] * 33), "limit of 32"),
    "metadata size": Case(sparse(".zarray", 8 * GIB), "limit of 256 MiB"),
    "metadata values": Case(group(lambda: b'{"a": [' + b"[]," * 2**23 + b"0]}"), "limit of 10,000,000 values"),
    "metadata nesting": Case(group(lambda: b'{"a":' + b"[" * 400 + b"]" * 400 + b"}"), "limit of 128 levels"),
    "metadata nesting past Python's": Case(group(lambda: b'{"a":' * 10**6), "limit of 128 levels"),
    "unclosed strings": Case(group(lambda: b'{"' + b'\\"' * 10**5), "not valid JSON"),
    "unclosed comments": Case(group(lambda: b"{" + b"/* " * 10**5), "not valid JSON"),
    "long attributes": Case(long_attributes, ""),
    "huge and empty": Case(zarr2(shape=[2**62, 2**62]), ""),
    "tree depth": Case(lambda folder: write(folder, {f"{'g/' * n}.zgroup": V2 for n in range(70)}), "limit of 64"),
    "uneven chunks": Case(
        zarr3(chunk_grid=codec("rectilinear", kind="inline", chunk_shapes=[[2, [1, 2**40]], 3])), "limit of 1,000,000"
    ),
    "shard size": Case(zarr3(codecs=[sharding([1, 1], BYTES)], **HUGE_SHARD), "limit of 4,194,304"),
    "shard entry": Case(zarr3(index(0, 2**40, 2**63, 2**63), codecs=[sharding([1, 3], BYTES)]), "it lists"),
    "shard nesting": Case(
        zarr3(codecs=[functools.reduce(lambda inner, _: sharding([1, 1], inner), range(9), BYTES)]), "limit of 8"
    ),
    "shard in gzip": Case(zarr3(lambda: bomb("gzip"), codecs=[sharding([1, 3], BYTES), "gzip"]), PAST),
    "n5 block shape": Case(n5(lambda: n5_block(2**31, 2**31)), "states a block of"),
    "n5 varlength": Case(n5(lambda: claiming(n5_block(2, 3, mode=1), 12, ">I", GIB - 1)), "varlength"),
    "n5 xz": Case(n5(lambda: n5_block(2, 3, body=bomb("lzma")), compression={"type": "xz"}), MORE),
    "n5 bare lz4": Case(n5(lambda: n5_block(2, 3, body=bomb("bare lz4")), compression={"type": "lz4"}), "lz4"),
    "n5 lz4 piece": Case(
        n5(
            lambda: n5_block(2, 3, body=struct.pack("<8sBIII", b"LZ4Block", 0x20, 0, 2**31 - 1, 0)),
            compression={"type": "lz4"},
            dataType="string",
        ),
        PAST,
    ),
    "n5 strings": Case(
        n5(lambda: n5_block(2, 3, body=bomb("gzip", 16)), compression={"type": "gzip"}, dataType="string"),
        "strings where",
    ),
    "zip deflate": Case(zipped(zipfile.ZIP_DEFLATED, lambda: bomb("zlib")[2:]), PAST),
    "zip deflate understated": Case(zipped(zipfile.ZIP_DEFLATED, lambda: bomb("zlib")[2:], declared=12), "CRC"),
    "zip bzip2 understated": Case(zipped(zipfile.ZIP_BZIP2, lambda: bomb("bz2"), declared=12), MORE),
    "zip metadata": Case(zipped(zipfile.ZIP_DEFLATED, lambda: bomb("zlib", 128)[2:], ".zattrs"), PAST),
    "zip depth": Case(zipped(zipfile.ZIP_STORED, bytes, "a/" * 30_000 + "0", 1), "limit of 64"),
    "classic records": Case(netcdf3(lambda: claiming(classic(1), 4, ">I", 2**31)), "header claims"),
    "classic dimension": Case(netcdf3(lambda: classic(5, size=2**60)), "header claims"),
    "classic list": Case(netcdf3(lambda: claiming(classic(1), 12, ">I", 2**31)), "no valid list"),
    "classic name": Case(netcdf3(lambda: claiming(classic(1), 16, ">I", 2**31)), "past the end"),
    "classic entries": Case(
        netcdf3(lambda: claiming(classic(1), 12, ">I", 2**21) + bytes(2**24)), "limit of 1,000,000"
    ),
    "hdf5 deflate": Case(hdf5_chunk(lambda: bomb("zlib"), compression="gzip"), MORE),
    "hdf5 szip": Case(hdf5_chunk(lambda: struct.pack("<I", 2 * GIB) + bytes(99), compression="szip"), PROMISES),
    "hdf5 lz4": Case(hdf5_chunk(lambda: struct.pack(">QI", 2**40, GIB) + bytes(99), compression=32004), PROMISES),
    "hdf5 text in deflate": Case(hdf5_chunk(lambda: bomb("zlib"), h5py.string_dtype(), compression="gzip"), PAST),
    "hdf5 scaleoffset in deflate": Case(hdf5_chunk(lambda: bomb("zlib"), scaleoffset=0, compression="gzip"), PAST),
    "hdf5 text in lzf": Case(
        hdf5_chunk(lambda: imagecodecs.lzf_encode(PIECE), h5py.string_dtype(), compression="lzf"), "lzf"
    ),
    "hdf5 text lengths": Case(hdf5(long_strings), "elements claim"),
    "hdf5 chunked text lengths": Case(hdf5(lambda file: long_strings(file, chunks=(3,))), "elements claim"),
    "hdf5 chunk size": Case(hdf5(lambda file: file.create_dataset("a", (3 * GIB,), "u1", chunks=(3 * GIB,))), PAST),
    "hdf5 hard loop": Case(hdf5(hard_loop), "a group that contains it"),
    "hdf5 soft loops": Case(hdf5(soft_loops), "in a loop"),
    "hdf5 doubling hard links": Case(hdf5(lambda file: doubling(file, lambda below: below)), "limit of 1,000 times"),
    "hdf5 doubling soft links": Case(
        hdf5(lambda file: doubling(file, lambda below: h5py.SoftLink(below.name))), "limit of 1,000 times"
    ),
    "hdf5 depth": Case(hdf5(lambda file: file.create_group("g/" * 1200)), "limit of 64"),
    "link to the root": Case(linked(("a/up", "..")), "a group that contains it"),
    "links to each other": Case(linked(("a/x", "../b"), ("b/y", "../a")), "a group that contains it"),
    "link to itself": Case(linked(("1/0", "0"), ("self", "self"), top=ARRAY), "symbolic links"),
    "doubling links": Case(linked(*doubling_links()), "limit of 1,000 times"),
    "doubling links among chunks": Case(linked(*doubling_links("1/"), top=ARRAY), "limit of 1,000 times"),
}


# Markup, a mnemonic, terminal escapes, a direction override, shell characters and a formula, all in one name.
MARKUP = "<img src=x>"
NASTY = f"=1+{MARKUP}&amp;Z\x1b[2J\x9b\a\r\n\u202e$(touch pwned)`touch pwned`;'\"!"


def nasty_store(folder):
    """Wherever a store can hold text. The array NASTY has a damaged chunk and a stray file."""
    texts = dict.fromkeys(("units", "long_name", "standard_name", "coordinates", "calendar", NASTY), NASTY)
    flags = {"flag_values": [0, 1], "flag_meanings": f"{MARKUP.replace(' ', '/')} \x1b", "nested": {NASTY: [NASTY]}}
    names = {"_ARRAY_DIMENSIONS": [NASTY, "x" + MARKUP]}
    label = np.array([NASTY] * 3, "<U60")
    files = {".zgroup": {"zarr_format": 2}, ".zattrs": texts}
    for name, document, attributes, chunk in (
        (NASTY, V2, texts | names, bytes(12)),
        ("flags", V2, flags | names, bytes(12)),
        ("x" + MARKUP, V2 | {"shape": [3], "chunks": [3], "dtype": "<U60"}, {"_ARRAY_DIMENSIONS": ["x" + MARKUP]}, b""),
        (
            "cube",
            V2 | {"shape": [4, 3, 2], "chunks": [2, 3, 2]},
            texts | {"_ARRAY_DIMENSIONS": [NASTY, MARKUP, "b" + NASTY]},
            b"",
        ),
        ("fields", V2 | {"dtype": [[NASTY, "u1"], [MARKUP, "u1"]], "fill_value": None}, {}, bytes(12)),
        ("codec", V2 | {"compressor": {"id": NASTY, NASTY: NASTY}}, {}, bytes(12)),
        ("setting", V2 | {"compressor": {"id": "zlib", "level": NASTY, NASTY: 1}}, {}, zlib.compress(bytes(12))),
        ("broken", V2 | {"dtype": NASTY}, {}, b""),
    ):
        files |= {f"{name}/.zarray": document, f"{name}/.zattrs": attributes} | (
            {f"{name}/0.0": chunk} if chunk else {}
        )
    files |= {f"x{MARKUP}/0": label.tobytes(), f"{NASTY}/1.0": b"cut", f"{NASTY}/{NASTY}": b"", "cube/0.0.0": bytes(24)}
    return write(folder / f"{NASTY}.zarr", files)
