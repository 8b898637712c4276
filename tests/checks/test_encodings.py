"""Generated stores are broken in each way, and must give another reader the original values once repaired."""

import gzip
import itertools
import json
import os
import shutil
import struct
import tempfile
import zlib
from dataclasses import replace
from pathlib import Path

import google_crc32c
import numcodecs
import numpy as np
import pytest
import zarr
from hypothesis import assume, given
from hypothesis import strategies as st
from repairing import CODECS, FILES, TYPES, V2_CODECS, Case, cases, few, fix, problems, repair

from chunkscope.io import SaveFailed, open_store
from support import contents

WIDE = TYPES[1:]
BREAKS = {}


def breaks(rule, choice=None, **kinds):
    def register(damage):
        BREAKS[damage.__name__] = damage, rule, choice, cases(**kinds)
        return damage

    return register


def inner_codecs(document):
    first = document["codecs"][0]
    return first["configuration"]["codecs"] if first["name"] == "sharding_indexed" else document["codecs"]


def other_codec(case, folder):
    names = list(CODECS[case.format])
    other = replace(case, codec=names[(names.index(case.codec) + 1 + case.seed % (len(names) - 1)) % len(names)])
    return other.write(folder / "other")


def boxes(case):
    for chunk in itertools.product(*(range(-(-n // c)) for n, c in zip(case.shape, case.chunks, strict=True))):
        yield chunk, tuple(slice(at * side, (at + 1) * side) for at, side in zip(chunk, case.chunks, strict=True))


def v2_chunk(case, values):
    codec = V2_CODECS[case.codec]
    return bytes(codec.encode(np.ascontiguousarray(values))) if codec else values.tobytes()


@breaks("wrong-compressor")
def wrong_compressor(case, folder):
    path = case.write(folder)
    shutil.copy(other_codec(case, folder) / FILES[case.format], path)
    return path


@breaks("mixed-compressors", "recompress")
def mixed_compressors(case, folder):
    path, other = case.write(folder), other_codec(case, folder)
    assume(len(files := case.chunk_files(other)) > 1)
    target = path / files[0].relative_to(other)
    assume(files[0].stat().st_size != target.stat().st_size)  # or it may pass for an uncompressed chunk
    shutil.copy(files[0], target)
    return path


@breaks("n5-header-in-zarr", formats=["zarr2"])
def n5_blocks_in_zarr(case, folder):
    big = np.dtype(case.dtype).newbyteorder(">")
    path = case.write(folder, dtype=big)
    for chunk, box in boxes(case):
        block = case.values[box].astype(big)
        header = struct.pack(f">HH{block.ndim}I", 0, block.ndim, *block.shape[::-1])
        (path / ".".join(map(str, chunk))).write_bytes(header + v2_chunk(case, block))
    return path


@breaks("n5-header-in-zarr", "", formats=["zarr2"], types=WIDE)
def n5_blocks_in_little_endian_zarr(case, folder):
    path = n5_blocks_in_zarr(case, folder)
    case.edit(path, {"dtype": np.dtype(case.dtype).str})
    return path


@breaks("wrong-order", ":C", formats=["n5"], ranks=(2, 3))
def c_order_in_n5_blocks(case, folder):
    case.codec = "none"
    path = case.write(folder)
    for chunk, box in boxes(case):
        block = case.values[box].astype(np.dtype(case.dtype).newbyteorder(">"))
        header = struct.pack(f">HH{block.ndim}I", 0, block.ndim, *block.shape)
        path.joinpath(*map(str, chunk)).write_bytes(header + block.tobytes())
    return path


@breaks("wrong-keys", formats=["zarr2"])
def v3_keys_in_v2(case, folder):
    path = case.write(folder)
    for file in case.chunk_files(path):
        os.renames(file, path.joinpath("c", *file.name.split(".")))
    return path


@breaks("wrong-keys", "rename", formats=["zarr2"], ranks=(2, 3))
def mixed_separators(case, folder):
    path = case.write(folder)
    file = case.chunk_files(path)[-1]
    os.renames(file, path.joinpath(*file.name.split(".")))
    return path


@breaks("n5-header-missing", formats=["n5"])
def n5_blocks_without_headers(case, folder):
    path = case.write(folder)
    for file in case.chunk_files(path):
        file.write_bytes(file.read_bytes()[4 + 4 * len(case.shape) :])
    return path


@breaks("unpadded-edges", formats=["zarr2"])
def unpadded_edges(case, folder):
    assume(any(size % side for size, side in zip(case.shape, case.chunks, strict=True)))
    path = case.write(folder)
    for chunk, box in boxes(case):
        (path / ".".join(map(str, chunk))).write_bytes(v2_chunk(case, case.values[box]))
    return path


@breaks("codec-spelling")
def foreign_codec_spelling(case, folder):
    path = case.write(folder)
    name = {"none": "raw", "bz2": "bzip2", "lzma": "xz"}.get(case.codec, case.codec)
    if case.format == "zarr2":
        case.edit(path, {"compressor": {"type": name}})
    elif case.format == "n5":
        case.edit(path, {"compression": {"id": case.codec}})
    else:
        assume(case.codec != "none")
        case.edit(path, lambda document: inner_codecs(document).__setitem__(-1, {"id": case.codec}))
    return path


@breaks("codec-settings")
def mistyped_settings(case, folder):
    assume(case.codec in ("gzip", "zlib", "zstd", "blosc"))
    path, wrong = case.write(folder), {"clevel" if case.codec == "blosc" else "level": "3", "speed": 1}
    if case.format == "zarr3":
        case.edit(path, lambda document: inner_codecs(document)[-1]["configuration"].update(wrong))
    else:
        case.edit(path, lambda document: document["compression" if case.format == "n5" else "compressor"].update(wrong))
    return path


@breaks("wrong-shuffle", "relabel", formats=["zarr2"], types=WIDE)
def undeclared_shuffle(case, folder):
    path = case.write(folder, filters=[numcodecs.Shuffle(np.dtype(case.dtype).itemsize)])
    case.edit(path, {"filters": None})
    return path


@breaks("wrong-shuffle", "relabel", formats=["zarr2"], types=WIDE)
def wrong_shuffle_size(case, folder):
    size = np.dtype(case.dtype).itemsize
    path = case.write(folder, filters=[numcodecs.Shuffle(size)])
    case.edit(path, {"filters": [{"id": "shuffle", "elementsize": 2 if size == 4 else 4}]})
    return path


@breaks("undeclared-delta", "declare", formats=["zarr2"], types=["int16", "uint16", "int32", "int64"])
def undeclared_delta(case, folder):
    path = case.write(folder, filters=[numcodecs.Delta(case.dtype)])
    case.edit(path, {"filters": None})
    return path


@breaks("undeclared-checksum", formats=["zarr3"])
def undeclared_checksum(case, folder):
    case.codec = "gzip" if case.seed % 2 else "blosc"  # both decode in spite of what follows them
    codecs = [CODECS["zarr3"][case.codec], zarr.codecs.Crc32cCodec()]
    path = case.write(folder, compressors=codecs)
    case.edit(path, lambda document: inner_codecs(document).pop())
    return path


@breaks("wrong-byte-order", "swap", types=WIDE)
def wrong_byte_order(case, folder):
    return case.write(folder, case.values.byteswap())


@breaks("wrong-order", ":C", formats=["zarr2", "zarr3"], ranks=(2, 3, 4))
def c_order_declared_f(case, folder):
    path, transpose = (
        case.write(folder),
        {"name": "transpose", "configuration": {"order": [*range(len(case.shape))][::-1]}},
    )
    case.edit(path, {"order": "F"} if case.format == "zarr2" else lambda d: inner_codecs(d).insert(0, transpose))
    return path


@breaks("wrong-order", ":F", formats=["zarr2"], ranks=(2, 3, 4))
def f_order_declared_c(case, folder):
    path = case.write(folder, order="F")
    case.edit(path, {"order": "C"})
    return path


@breaks("reversed-shape", formats=["n5"], ranks=(2, 3, 4))
def reversed_n5_dimensions(case, folder):
    assume(case.chunks != case.chunks[::-1])
    path = case.write(folder)
    case.edit(path, {"dimensions": case.shape[::-1], "blockSize": case.chunks[::-1]})
    return path


@breaks("item-size", "")
def wrong_item_size(case, folder):
    assume(case.dtype in ("uint16", "float32", "float64", "uint8"))
    path, wrong = (
        case.write(folder),
        np.dtype({"float64": "float32", "float32": "float64", "uint16": "uint32"}.get(case.dtype, "uint16")),
    )
    case.edit(
        path,
        {"zarr2": {"dtype": wrong.str}, "zarr3": {"data_type": wrong.name}, "n5": {"dataType": wrong.name}}[
            case.format
        ],
    )
    if case.format == "zarr3":
        case.edit(path, lambda document: inner_codecs(document)[0].update(configuration={"endian": "little"}))
    return path


@breaks("wrong-keys", ranks=(2, 3, 4))
def wrong_keys(case, folder):
    path = case.write(folder)
    if case.format == "n5":
        for file in case.chunk_files(path):
            file.rename(path / ".".join(file.relative_to(path).parts))
    else:
        keys = {"name": "v2"} if case.seed % 2 else {"name": "default", "configuration": {"separator": "."}}
        case.edit(path, {"dimension_separator": "/"} if case.format == "zarr2" else {"chunk_key_encoding": keys})
    return path


@breaks("chunks-outside-shape", "grow", sharded=[False])
def shape_too_small(case, folder):
    path = case.write(folder)
    case.edit(path, {"dimensions" if case.format == "n5" else "shape": [case.chunks[0], *case.shape[1:]]})
    return path


@breaks("fill-spelling", formats=["zarr2", "zarr3"])
def quoted_fill(case, folder):
    path = case.write(folder)
    case.edit(path, {"fill_value": "0"})
    return path


@breaks("draft-v3", formats=["zarr3"])
def draft_spellings(case, folder):
    path = case.write(folder)
    case.edit(path, lambda document: inner_codecs(document)[0].update(name="endian"))
    case.edit(path, lambda d: inner_codecs(d).insert(0, {"name": "transpose", "configuration": {"order": "C"}}))
    return path


@breaks("damaged-json")
def damaged_json(case, folder):
    file = case.write(folder) / FILES[case.format]
    text = file.read_text().rstrip()
    spoilt = (text + ": 3}}", text + "\0\0", text[:-1] + ",}", "// edited\n" + text, repr(json.loads(text)))
    file.write_text(spoilt[case.seed % len(spoilt)])
    return file.parent


def sharding(case, folder, change):
    path = case.write(folder)
    case.edit(path, lambda document: document["codecs"][0]["configuration"].update(change))
    return path


@breaks("shard-index", formats=["zarr3"], sharded=[True])
def index_at_the_other_end(case, folder):
    return sharding(case, folder, {"index_location": "start"})


@breaks("shard-index", formats=["zarr3"], sharded=[True])
def index_checksum_undeclared(case, folder):
    return sharding(case, folder, {"index_codecs": [{"name": "bytes", "configuration": {"endian": "little"}}]})


@breaks("shard-index", formats=["zarr3"], sharded=[True])
def index_signed_with_crc32(case, folder):
    path, size = case.write(folder), 16 * 2 ** len(case.shape)
    for file in case.chunk_files(path)[:: 1 + case.seed % 2]:
        data = file.read_bytes()[:-4]
        file.write_bytes(data + struct.pack("<I", zlib.crc32(data[-size:])))
    return path


@breaks("shard-index", formats=["zarr3"], sharded=[True])
def index_moved_without_its_offsets(case, folder):
    path, size = sharding(case, folder, {"index_location": "start"}), 16 * 2 ** len(case.shape) + 4
    for file in case.chunk_files(path):
        data = file.read_bytes()
        file.write_bytes(data[-size:] + data[:-size])
    return path


@breaks("shard-index", formats=["zarr3"], sharded=[True], ranks=(1,))
def empty_entry_with_an_offset(case, folder):
    path = case.write(folder)
    data = (path / "c/1").read_bytes()
    index = data[-36:-20] + struct.pack("<QQ", 35, 2**64 - 1)
    (path / "c/1").write_bytes(data[:-36] + index + struct.pack("<I", google_crc32c.value(index)))
    return path


@breaks("wrong-compressor", formats=["zarr2"], ranks=(2, 3))
def four_faults_at_once(case, folder):
    path = case.write(folder)
    shutil.copy(other_codec(case, folder) / ".zarray", path)
    case.edit(path, {"dimension_separator": "/", "fill_value": "0"})
    (path / ".zarray").write_text((path / ".zarray").read_text() + "}")
    return path


@pytest.mark.parametrize("name", BREAKS)
@few
@given(data=st.data())
def test_a_broken_store_gives_its_values_back_and_reverts(name, data):
    damage, rule, choice, kinds = BREAKS[name]
    case = data.draw(kinds)
    with tempfile.TemporaryDirectory() as folder:
        path = damage(case, Path(folder))
        broken = contents(path)
        repair(path, rule, choice)
        values = case.read(path)
        assert values.dtype.name == case.dtype
        np.testing.assert_array_equal(values, case.values)
        with open_store(path) as store:
            store.history.revert()
        assert contents(path) == broken


@few
@given(cases(formats=["zarr2"], ranks=(2, 3, 4)))
def test_a_reversed_zarr_shape_is_among_the_offers(case):
    assume(case.chunks != case.chunks[::-1])
    with tempfile.TemporaryDirectory() as folder:
        path = case.write(Path(folder))
        case.edit(path, {"shape": case.shape[::-1], "chunks": case.chunks[::-1]})
        assert fix(path) == []
        fix(path, next(offer.id for found in problems(path) for offer in found.repairs if "reverse@" in offer.id))
        np.testing.assert_array_equal(case.read(path), case.values)


LOOKS = {
    "smooth": lambda case, random: case.values,
    "noise": lambda case, random: random.integers(0, 120 if case.dtype == "uint8" else 30000, case.shape),
    "normal": lambda case, random: np.abs(random.normal(0, 20, case.shape)),
    "counting": lambda case, random: np.arange(np.prod(case.shape)).reshape(case.shape),
    "counting in F order": lambda case, random: np.arange(np.prod(case.shape)).reshape(case.shape, order="F"),
    "labels": lambda case, random: random.integers(0, 120, 200)[(case.values / case.values.max() * 12).astype(int)],
    "sparse": lambda case, random: case.values * (random.random(case.shape) < 0.03),
    "half empty": lambda case, random: case.values * (np.indices(case.shape)[0] % case.chunks[0] < case.chunks[0] / 2),
    "unrelated rows": lambda case, random: case.values // 4 + random.integers(0, 60, (*case.shape[:-1], 1)),
    "widened bytes": lambda case, random: (case.values / case.values.max() * 120).astype(int) * (257 - case.seed % 2),
    "constant": lambda case, random: np.full(case.shape, 7),
}


@pytest.mark.parametrize("look", LOOKS)
@few
@given(case=cases())
def test_an_unbroken_store_raises_nothing(look, case):
    with tempfile.TemporaryDirectory() as folder:
        values = LOOKS[look](case, np.random.default_rng(case.seed)).astype(case.dtype)
        options = {"order": "F"} if case.format == "zarr2" and case.seed % 3 == 0 else {}
        path = case.write(Path(folder), values, **options)
        assert [(found.rule, found.message) for found in problems(path) + problems(path, deep=False)] == []


@pytest.mark.parametrize("how", ["empty", "cut", "corrupt"])
@few
@given(case=cases())
def test_a_loss_is_named_and_never_repaired(how, case):
    assume(how != "corrupt" or case.codec in ("gzip", "zlib", "bz2", "lzma"))  # the others have no checksum
    with tempfile.TemporaryDirectory() as folder:
        path = case.write(Path(folder))
        file = (files := case.chunk_files(path))[case.seed % len(files)]
        data = bytearray(file.read_bytes())
        data[len(data) // 3] ^= 0xFF * (how == "corrupt")
        file.write_bytes(data[: {"empty": 0, "cut": len(data) * 2 // 3 + 1, "corrupt": None}[how]])
        (found,) = problems(path)
        assert (found.rule, found.keys, found.repairs) == ("damaged-chunks", [file.relative_to(path).as_posix()], ())


CASE = Case("zarr2", "uint16", (160, 128), (16, 16), "zlib", 1)


def test_one_disagreeing_chunk_outside_the_sample_keeps_a_relabel_from_being_certain(tmp_path):
    path = CASE.write(tmp_path)
    CASE.edit(path, {"compressor": {"id": "gzip", "level": 3}})
    (path / "0.0").write_bytes(b"lost")
    (quick,) = problems(path, deep=False)
    assert (quick.repairs[0].certain, quick.repairs[0].awaits_deep_check) == (False, True)
    assert fix(path, deep=False) == []
    assert {found.rule: found.keys[:1] for found in problems(path)} == {
        "wrong-compressor": ["0.1"],
        "damaged-chunks": ["0.0"],
    }


def test_a_quick_fix_reads_every_chunk_before_it_relabels(tmp_path):
    path = CASE.write(tmp_path)
    CASE.edit(path, {"compressor": {"id": "gzip", "level": 3}})
    before = contents(path)
    assert fix(path, deep=False) == ["wrong-compressor"]
    assert [name for name, data in contents(path).items() if data != before[name]] == [".zarray"]


def test_recompressing_leaves_a_damaged_chunk_as_it_is(tmp_path):
    path = CASE.write(tmp_path)
    (path / "0.1").write_bytes(numcodecs.Zstd().encode(CASE.values[:16, 16:32].copy()))
    (path / "0.2").write_bytes(b"lost")
    fix(path, "mixed-compressors:recompress@/")
    assert (path / "0.2").read_bytes() == b"lost"
    np.testing.assert_array_equal(zarr.open_array(path, mode="r")[:, :32], CASE.values[:, :32])


@pytest.mark.parametrize("signed", [False, True])
def test_a_shard_entry_that_points_nowhere_is_a_loss(tmp_path, signed):
    path = replace(CASE, format="zarr3", codec="gzip", sharded=True).write(tmp_path)
    data = bytearray((path / "c/1/1").read_bytes())
    data[-68:-60] = struct.pack("<Q", 10**9)
    if signed:
        data[-4:] = struct.pack("<I", google_crc32c.value(bytes(data[-68:-4])))
    (path / "c/1/1").write_bytes(data)
    (found,) = problems(path)
    assert (found.rule, found.keys, len(found.chunks), found.repairs) == (
        "damaged-chunks",
        ["c/1/1"],
        1 if signed else 4,
        (),
    )


@pytest.mark.parametrize("shape", [(16, 16), (32, 32)])
@pytest.mark.parametrize("codec", CODECS["zarr3"])
def test_a_failed_checksum_is_never_dropped_or_signed_again(tmp_path, shape, codec):
    case = replace(CASE, format="zarr3", shape=shape, codec=codec)
    path = case.write(tmp_path, compressors=[*filter(None, [CODECS["zarr3"][codec]]), zarr.codecs.Crc32cCodec()])
    data = bytearray((path / "c/0/0").read_bytes())
    data[-20 if codec == "blosc" else -2] ^= 1
    (path / "c/0/0").write_bytes(data)
    assert [(found.rule, found.repairs) for found in problems(path)] == [("damaged-chunks", ())]


def test_a_compressed_chunk_as_long_as_its_values_does_not_pass_for_raw(tmp_path):
    path = replace(CASE, shape=(16, 32), codec="gzip").write(tmp_path)
    values = np.zeros((16, 16), "u2")
    packed = gzip.compress(values.tobytes())
    name = b"n" * (values.nbytes - len(packed) - 1) + b"\0"  # gzip's optional file name pads it
    (path / "0.0").write_bytes(packed[:3] + b"\x08" + packed[4:10] + name + packed[10:])
    CASE.edit(path, {"compressor": None})
    repair(path, "wrong-compressor")
    np.testing.assert_array_equal(CASE.read(path)[:, :16], values)


def test_a_repair_that_fails_at_any_step_leaves_the_store_as_it_was(tmp_path, monkeypatch):
    case = Case("n5", "uint16", (26, 58), (16, 24), "gzip", 1)
    path = n5_blocks_without_headers(case, tmp_path)
    broken, rename = contents(path), os.rename
    for failing in itertools.count():
        calls = itertools.count()

        def flaky(*names, calls=calls, failing=failing):
            if next(calls) == failing:
                raise OSError("the disk is gone")
            rename(*names)

        monkeypatch.setattr(os, "rename", flaky)
        try:
            fix(path)
            break
        except (OSError, SaveFailed):
            assert contents(path) == broken
    assert failing > 4
    np.testing.assert_array_equal(case.read(path), case.values)
