import json
import pickle
import shutil
import warnings
import zipfile

import numcodecs
import numpy as np
import pytest
import tensorstore
import zarr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from chunkscope.io import BadMetadata, BrokenNode, DamagedChunk, EncodingRequest, Reencode, open_store
from chunkscope.io.storage import DirectoryStorage
from support import VALUES, edit, foreign_store, read

BYTES = {"name": "bytes", "configuration": {"endian": "little"}}
CRC = {"name": "crc32c"}


def sharding(shape, codecs, location="end"):
    configuration = {"chunk_shape": shape, "codecs": codecs, "index_codecs": [BYTES, CRC], "index_location": location}
    return {"name": "sharding_indexed", "configuration": configuration}


def transpose(*order):
    return {"name": "transpose", "configuration": {"order": list(order)}}


def tensorstore_array(path, **more):
    spec = {"driver": "zarr3", "kvstore": {"driver": "file", "path": str(path)}}
    if not more:
        return tensorstore.open(spec, read=True).result()
    grid = {"name": "regular", "configuration": {"chunk_shape": [4, 8, 12]}}
    spec["metadata"] = {"shape": VALUES.shape, "data_type": "int16", "chunk_grid": grid, **more}
    array = tensorstore.open(spec, create=True).result()
    array.write(VALUES).result()
    return array


def v2_by_hand(path, values, filters=None, compressor=None, dtype=None, order="C"):
    """One chunk, encoded by numcodecs alone, for what zarr-python 3 no longer writes."""
    path.mkdir()
    data = values.ravel(order)
    for codec in [*(filters or []), *filter(None, [compressor])]:
        data = codec.encode(data)
    (path / ".".join("0" * values.ndim)).write_bytes(numcodecs.compat.ensure_bytes(data))
    document = {
        "zarr_format": 2,
        "shape": values.shape,
        "chunks": values.shape,
        "fill_value": None,
        "order": order,
        "dtype": dtype or values.dtype.str,
        "filters": filters and [codec.get_config() for codec in filters],
        "compressor": compressor and compressor.get_config(),
    }
    (path / ".zarray").write_text(json.dumps(document))
    return path


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("separator", "./")
@pytest.mark.parametrize("dtype", ["<i2", ">f8"])
def test_v2_layouts(tmp_path, order, separator, dtype):
    keys = {"name": "v2", "separator": separator}
    zarr.create_array(
        tmp_path, data=VALUES.astype(dtype), chunks=(3, 7, 9), zarr_format=2, order=order, chunk_key_encoding=keys
    )
    np.testing.assert_array_equal(read(tmp_path), VALUES)


@pytest.mark.parametrize(
    "codec",
    [
        *(numcodecs.Zlib(), numcodecs.GZip(), numcodecs.BZ2(), numcodecs.LZMA(), numcodecs.LZ4(), numcodecs.Blosc()),
        numcodecs.LZMA(format=3, filters=[{"id": 3, "dist": 2}, {"id": 33, "preset": 1}]),
        *(numcodecs.Zstd(checksum=True), numcodecs.Shuffle(2), numcodecs.Delta("<i2"), numcodecs.Base64()),
        *(numcodecs.CRC32(), numcodecs.CRC32(location="end"), numcodecs.Adler32(), numcodecs.Fletcher32()),
        *(numcodecs.CRC32C(), numcodecs.JenkinsLookup3(), numcodecs.AsType("<i4", "<i2")),
        numcodecs.FixedScaleOffset(3, 2, "<i2", "<i4"),
    ],
    ids=repr,
)
def test_v2_codecs(tmp_path, codec):
    np.testing.assert_array_equal(read(v2_by_hand(tmp_path / "a", VALUES, [codec], numcodecs.Zlib())), VALUES)


def test_v2_objects_and_inner_arrays(tmp_path):
    ragged = np.array([np.arange(2), np.arange(0), np.arange(5)], object)
    found = read(v2_by_hand(tmp_path / "ragged", ragged, [numcodecs.VLenArray("<i8")]))
    assert [list(row) for row in found] == [[0, 1], [], [0, 1, 2, 3, 4]]
    mixed = np.array([{"a": 1}, "b", None], object)
    for codec in (numcodecs.JSON(), numcodecs.MsgPack()):
        assert list(read(v2_by_hand(tmp_path / codec.codec_id, mixed, [codec]))) == list(mixed)

    records = np.zeros((2, 3), [("id", ">u2"), ("grid", "<f4", (2, 2))])
    records["id"], records["grid"] = [[1, 2, 3], [4, 5, 6]], np.arange(24).reshape(2, 3, 2, 2)
    found = read(v2_by_hand(tmp_path / "records", records, dtype=records.dtype.descr, order="F"))
    np.testing.assert_array_equal(found, records)


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize(
    "values",
    [
        np.array([1 + 2j, np.nan, -3j], "complex64"),
        np.array(["2001-03-04", "NaT", "1600-01-01"], "datetime64[s]"),
        np.array([5, -7, 0], "timedelta64[ms]"),
        np.array(["é", "", "three"]),
        np.array(["é", "", "three"], np.dtypes.StringDType()),
        np.array([b"a", b"", b"xyz"]),
        np.array([(1, 2.5), (3, -1), (0, 0)], [("a", "<i2"), ("b", "<f8")]),
        np.array(7.5),
        np.zeros((0, 4), "uint8"),
    ],
    ids=lambda values: f"{values.dtype}{values.shape}",
)
def test_types(tmp_path, version, values):
    zarr.create_array(tmp_path, data=values, chunks=(2,) * values.ndim, zarr_format=version)
    found = read(tmp_path)
    assert found.shape == values.shape
    np.testing.assert_array_equal(found, values.astype(object) if values.dtype.kind == "T" else values)


CHAINS = {
    "transposed twice": [transpose(1, 2, 0), transpose(0, 2, 1), {"name": "bytes", "configuration": {"endian": "big"}}],
    "index first": [sharding([2, 4, 6], [BYTES, {"name": "zstd"}, CRC], "start")],
    "nested": [sharding([2, 8, 6], [sharding([1, 4, 3], [transpose(2, 0, 1), BYTES], "start")])],
    "transposed outside the shard": [transpose(2, 0, 1), sharding([6, 2, 4], [BYTES, {"name": "gzip"}])],
}


@pytest.mark.parametrize("codecs", CHAINS.values(), ids=CHAINS)
def test_v3_chains_are_read_and_keep_their_shape_through_a_reencode(tmp_path, codecs):
    path = tmp_path / "a.zarr"
    tensorstore_array(path, codecs=codecs, chunk_key_encoding={"name": "v2"})
    np.testing.assert_array_equal(read(path), VALUES)

    before = json.loads((path / "zarr.json").read_text())
    edit(path, Reencode("", EncodingRequest(codecs=["blosc:zstd"])))
    np.testing.assert_array_equal(tensorstore_array(path).read().result(), VALUES)
    after = json.loads((path / "zarr.json").read_text())
    assert after["chunk_key_encoding"] == before["chunk_key_encoding"]
    for word in ("sharding_indexed", "transpose", "start"):
        assert str(after["codecs"]).count(word) == str(before["codecs"]).count(word)


def test_v3_numcodecs_and_a_checksum_around_the_shard(tmp_path):
    with warnings.catch_warnings(action="ignore"):
        from zarr.codecs import Crc32cCodec, ShardingCodec
        from zarr.codecs.numcodecs import LZMA, Delta, Shuffle

        filters, compressors = [Delta(dtype="int16")], [Shuffle(elementsize=2), LZMA()]
        zarr.create_array(tmp_path / "a", data=VALUES, chunks=(2, 8, 8), filters=filters, compressors=compressors)
        serializer = ShardingCodec(chunk_shape=(1, 4, 4))
        zarr.create_array(
            tmp_path / "b", data=VALUES, chunks=(2, 8, 8), serializer=serializer, compressors=Crc32cCodec()
        )
        edit(tmp_path / "b", Reencode("", EncodingRequest(codecs=["zstd"])))
        np.testing.assert_array_equal(zarr.open_array(tmp_path / "b", mode="r")[...], VALUES)
    for name in "ab":
        np.testing.assert_array_equal(read(tmp_path / name), VALUES)


def test_only_the_needed_ranges_of_a_shard_are_read(tmp_path, monkeypatch):
    tensorstore_array(tmp_path, codecs=[sharding([1, 4, 4], [BYTES])])
    lengths, plain_read = [], DirectoryStorage.read
    with open_store(tmp_path) as store:
        array = store[""]
        monkeypatch.setattr(DirectoryStorage, "read", lambda *a: lengths.append(len(data := plain_read(*a))) or data)
        assert array[1, 2, 3] == VALUES[1, 2, 3]
    assert lengths == [16 * 4 * 2 * 3 + 4, 4 * 4 * 2]


def test_rectilinear_grid(tmp_path):
    values, edges = np.arange(70, dtype="<i2").reshape(10, 7), [0, 1, 4, 7, 12]
    grid = {"name": "rectilinear", "configuration": {"kind": "inline", "chunk_shapes": [[1, [3, 2], 5], 7]}}
    document = {"zarr_format": 3, "node_type": "array", "shape": [10, 7], "data_type": "int16", "fill_value": 0}
    document |= {"chunk_grid": grid, "chunk_key_encoding": "default", "codecs": [BYTES]}
    (tmp_path / "zarr.json").write_text(json.dumps(document))
    for at in range(4):
        (tmp_path / f"c/{at}").mkdir(parents=True)
        (tmp_path / f"c/{at}/0").write_bytes(np.resize(values, (12, 7))[edges[at] : edges[at + 1]].tobytes())
    with open_store(tmp_path) as store:
        np.testing.assert_array_equal(store[""][::3, 2:], values[::3, 2:])


@pytest.fixture(scope="module", params=["zarr3", "n5", "netcdf4", "netcdf3"])
def indexed(request, tmp_path_factory):
    with open_store(foreign_store(tmp_path_factory.mktemp("indexed"), request.param)) as store:
        yield store["tas"]


@given(st.data())
def test_indexing_agrees_with_numpy(indexed, data):
    key = data.draw(arrays.basic_indices(VALUES.shape, allow_newaxis=True))
    np.testing.assert_array_equal(indexed[key], VALUES[key], strict=True)


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[::-1]])
@pytest.mark.parametrize("compressor", [None, numcodecs.Zlib(), numcodecs.GZip(), numcodecs.Zstd(), numcodecs.Blosc()])
def test_a_damaged_chunk_is_named_and_a_missing_one_is_fill(tmp_path, compressor, damage):
    zarr.create_array(tmp_path, data=VALUES, chunks=(2, 9, 25), zarr_format=2, compressors=compressor, fill_value=-1)
    chunk = tmp_path / "1.0.0"
    chunk.write_bytes(damage(chunk.read_bytes()) + b"\0" * (compressor is None))
    (tmp_path / "0.1.0").unlink()
    with open_store(tmp_path) as store:
        with pytest.raises(DamagedChunk, match=r"chunk 1\.0\.0"):
            store[""][...]
        assert (store[""][0, 9:] == -1).all()


def test_a_chunk_that_is_a_dead_link_is_not_taken_for_missing(tmp_path):
    zarr.create_array(tmp_path, data=VALUES, zarr_format=2)
    (tmp_path / "0.0.0").unlink()
    (tmp_path / "0.0.0").symlink_to("not-fetched")
    with pytest.raises(DamagedChunk, match="leads nowhere"):
        read(tmp_path)


def test_broken_nodes_are_marked_and_their_siblings_work(tmp_path):
    class Trap:
        def __reduce__(self):
            return (open, (str(tmp_path / "sprung"), "w"))

    path = foreign_store(tmp_path, "zarr2")
    document = v2_by_hand(path / "pickled", np.array([None]), [numcodecs.JSON()]) / ".zarray"
    document.write_text(json.dumps(json.loads(document.read_text()) | {"filters": [{"id": "pickle"}]}))
    (path / "pickled/0").write_bytes(pickle.dumps(Trap()))
    shutil.copytree(path / "tas", path / "cut")
    (path / "cut/.zarray").write_text('{"shape": [4')
    (path / "loop").symlink_to(path)
    with open_store(path) as store:
        problems = {node.path: node.problem for node in store.walk() if node.problem}
        assert problems.keys() == {"pickled", "cut", "loop"}
        assert isinstance(store["cut"], BrokenNode)
        assert store["cut"].metadata_text()[".zarray"] == '{"shape": [4'
        with pytest.raises(BadMetadata, match="run code"):
            store["pickled"][...]
        np.testing.assert_array_equal(store["tas"][...], VALUES)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("folder", ["", "inner.zarr/"])
def test_zips(tmp_path, compression, folder):
    tensorstore_array(tmp_path / "a", codecs=[sharding([1, 4, 4], [BYTES])])
    with zipfile.ZipFile(tmp_path / "a.bin", "w", compression) as archive:
        archive.writestr("__MACOSX/._zarr.json", "")
        for file in (tmp_path / "a").rglob("*"):
            archive.write(file, folder + file.relative_to(tmp_path / "a").as_posix())
    np.testing.assert_array_equal(read(tmp_path / "a.bin"), VALUES)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("checksum", [False, True])
def test_decoding_only_the_start_of_a_zstd_chunk_hides_no_cut_and_skips_no_checksum(tmp_path, order, checksum):
    values = np.random.default_rng(0).integers(0, 50, (64, 96, 64), "uint16")
    codec = numcodecs.Zstd(checksum=checksum)
    zarr.create_array(tmp_path, data=values, chunks=values.shape, zarr_format=2, order=order, compressors=codec)
    with open_store(tmp_path) as store:
        for key in (0, 40, np.s_[..., 9], np.s_[3:20:4, 50:, :33]):
            np.testing.assert_array_equal(store[""][key], values[key])
        stored = (tmp_path / "0.0.0").read_bytes()
        (tmp_path / "0.0.0").write_bytes(stored[:-1] + bytes([stored[-1] ^ 1]) if checksum else stored[:-9])
        with pytest.raises(DamagedChunk):
            store[""][0, 0, 0]


@given(st.data(), st.sampled_from(["zstd", "checked", "gzip", "none", "sharded", "transposed"]))
def test_rows_of_small_chunks_read_as_numpy_indexes_them(tmp_path_factory, data, kind):
    values, path = np.arange(1, 1 + 9 * 20 * 31, dtype="u2").reshape(9, 20, 31), tmp_path_factory.mktemp("rows")
    values[:2, :3, 8:12] = 0  # a chunk that is left out
    layout = {
        "checked": {"compressors": zarr.codecs.ZstdCodec(checksum=True)},
        "gzip": {"compressors": [zarr.codecs.GzipCodec(), zarr.codecs.Crc32cCodec()]},
        "none": {"compressors": None, "serializer": zarr.codecs.BytesCodec(endian="big")},
        "sharded": {"shards": (4, 12, 12)},
        "transposed": {"filters": zarr.codecs.TransposeCodec(order=(2, 0, 1))},
    }.get(kind, {})
    zarr.create_array(path, data=values, chunks=(2, 3, 4), **layout)
    with open_store(path) as store:
        np.testing.assert_array_equal(store.root[...], values)
        for _ in range(10):
            key = tuple(data.draw(st.one_of(st.slices(size), st.integers(0, size - 1))) for size in values.shape)
            np.testing.assert_array_equal(store.root[key], values[key])


@pytest.mark.parametrize("spoil", [lambda b: b[:-1], lambda b: b + b"junk", lambda b: b + b, lambda b: b""])
@pytest.mark.parametrize("compressors", ["auto", None])
def test_one_bad_chunk_in_a_row_is_named_and_moves_no_other(tmp_path, spoil, compressors):
    values = np.arange(1, 201, dtype="u2")
    zarr.create_array(tmp_path, data=values, chunks=(10,), compressors=compressors)
    (tmp_path / "c/7").write_bytes(spoil((tmp_path / "c/7").read_bytes()))
    with open_store(tmp_path) as store:
        reading = store.root.read((range(200),), tolerant=True)
    assert [error.key for _, error in reading.damaged] == ["c/7"]
    np.testing.assert_array_equal(np.delete(reading.values, range(70, 80)), np.delete(values, range(70, 80)))


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    ("name", "shuffle", "block"), [("lz4", 1, 0), ("zstd", 2, 5000), ("zlib", 0, 4096), ("blosclz", 1, 999)]
)
def test_any_part_of_a_blosc_chunk_decodes_alone(tmp_path, name, shuffle, block, order):
    values = np.random.default_rng(0).integers(0, 9, (37, 101, 103)).astype("f4")
    codec = numcodecs.Blosc(name, 5, shuffle, block)
    zarr.create_array(tmp_path, data=values, chunks=values.shape, compressors=codec, order=order, zarr_format=2)
    with open_store(tmp_path) as store:
        for key in [*range(37), (36, 100, 102), (0, 0, 0), (slice(9, 20), 5), (..., 102), (..., 50)]:
            np.testing.assert_array_equal(store.root[key], values[key])
