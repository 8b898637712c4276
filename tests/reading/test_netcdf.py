import h5py
import netCDF4
import numpy as np
import pytest

from chunkscope.io import DamagedChunk, NotAStore, open_store
from chunkscope.io.formats.netcdf4.sources import ChunkIndex
from support import VALUES, foreign_store, netcdf4_with_every_type, read


@pytest.mark.parametrize("version", ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"])
@pytest.mark.parametrize("record_variables", [1, 3])
def test_classic_records(tmp_path, version, record_variables):
    with netCDF4.Dataset(tmp_path / "a", "w", format=version) as file:
        file.createDimension("time", None)
        file.createDimension("x", 3)
        file.createVariable("fixed", "f8", ("x",))[:] = [0.5, 1.5, 2.5]
        file.createVariable("scalar", "i4")[...] = 7
        for number in range(record_variables):
            file.createVariable(f"v{number}", "i2", ("time", "x"))[:] = VALUES[number, :5, :3]
    with open_store(tmp_path / "a") as store:
        assert (list(store["fixed"][:]), store["scalar"][()]) == ([0.5, 1.5, 2.5], 7)
        for number in range(record_variables):
            np.testing.assert_array_equal(store[f"v{number}"][...], VALUES[number, :5, :3])


def test_a_cut_classic_file_keeps_its_first_records(tmp_path):
    path = foreign_store(tmp_path, "netcdf3")
    path.write_bytes(path.read_bytes()[:-100])
    with open_store(path) as store:
        np.testing.assert_array_equal(store["tas"][:3], VALUES[:3])
        with pytest.raises(DamagedChunk, match="ends at byte"):
            store["tas"][3]
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(NotAStore, match="header"):
        open_store(path)


@pytest.mark.parametrize("compression", [None, "zlib", "szip", "bzip2", "zstd", "blosc_lz4", "blosc_zstd"])
@pytest.mark.parametrize("checked", [False, True])
def test_filters(tmp_path, compression, checked):
    if checked and compression and compression[:4] in ("szip", "blos"):
        pytest.skip("netCDF-C cannot write this pair")
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        names = [file.createDimension(name, size) for name, size in zip("tyx", VALUES.shape, strict=True)]
        file.createVariable("v", "f8", names, compression, fletcher32=checked, chunksizes=(3, 9, 16))[:] = VALUES
    np.testing.assert_array_equal(read(tmp_path / "a.nc", "v"), VALUES)


def test_groups_types_and_unlimited_dimensions(tmp_path):
    with open_store(netcdf4_with_every_type(tmp_path / "a.nc")) as store:
        paths = [node.path for node in store.walk()]
        assert paths == [
            "",
            "long",
            "short",
            "x",
            "text",
            "chars",
            "cloud",
            "ragged",
            "inner",
            "inner/pairs",
            "inner/y",
        ]
        assert list(store["short"][:]) == [1, 2, -9, -9, -9]
        assert list(store["text"][:]) == ["é", "", "three"]
        assert list(store["chars"].decoded[:]) == ["ab", "c", ""]
        assert store["cloud"].meaning.labels == {0: "clear", 7: "stratus"}
        assert [list(row) for row in store["ragged"][:]] == [[], [0], [0, 1]]
        assert store["inner/pairs"][:].tolist() == [(0, 0.5), (1, 1.5), (2, 2.5)]
        assert (store["inner/pairs"].dimension_names, store["inner/y"].dimension_names) == (("x",), ("x", "y"))
        assert "time = UNLIMITED ; // (5 currently)" in store.root.metadata_text()["CDL"]


def test_plain_hdf5(tmp_path):
    path = tmp_path / "plain.dat"
    with h5py.File(path, "w", libver="latest", userblock_size=512) as file:
        file.create_dataset("grown", data=VALUES, chunks=(2, 4, 5), maxshape=(4, None, 25), compression="gzip")
        file.create_dataset("lzf", data=VALUES, compression="lzf")
        file.create_dataset("scaled", data=VALUES, scaleoffset=0)
        file.create_dataset("sparse", (4, 18), "i2", chunks=(2, 4), maxshape=(4, None), fillvalue=-1)[2:, 4:8] = 5
        file["plain"], file["opaque"] = VALUES, np.array([b"\1\2"], "V2")
        file["loop"], file["outside"] = file["/"], h5py.ExternalLink("other.h5", "/")
        file["dangling"] = h5py.SoftLink("/nothing")
    with open_store(path) as store, h5py.File(path) as file:
        for name in ("grown", "lzf", "scaled", "sparse", "plain", "opaque"):
            np.testing.assert_array_equal(store[name][...], file[name][...])
        assert {node.path for node in store.walk() if node.problem} == {"loop", "outside", "dangling"}


def test_a_chunk_whose_filter_was_skipped(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        dataset = file.create_dataset("v", (4,), "<i2", chunks=(4,), compression="gzip")
        dataset.id.write_direct_chunk((0,), np.arange(4, dtype="<i2").tobytes(), filter_mask=1)
    assert list(read(tmp_path / "a.h5", "v")) == [0, 1, 2, 3]


@pytest.mark.parametrize("is_cut", [False, True])
def test_a_long_chunk_index_is_not_listed_for_a_few_chunks_nor_trusted_past_a_cut(tmp_path, monkeypatch, is_cut):
    values, path = np.arange(1, 1 + 3000 * 400, dtype="i4").reshape(3000, 400), tmp_path / "a.nc"
    with netCDF4.Dataset(path, "w") as file:
        names = [file.createDimension(name, size) for name, size in zip("yx", values.shape, strict=True)]
        file.createVariable("v", "i4", names, chunksizes=(1, 400), fill_value=-1)[1:] = values[1:]
    values[0] = -1
    if is_cut:
        path.write_bytes(path.read_bytes()[:-800])
    listed, plain = [], ChunkIndex._list
    monkeypatch.setattr(ChunkIndex, "_list", lambda index, limit=None: listed.append(limit) or plain(index, limit))
    with open_store(path) as store:
        np.testing.assert_array_equal(store["v"][:20], values[:20])
        if is_cut:
            with pytest.raises(DamagedChunk):
                store["v"][-1]
        else:
            assert None not in listed
            np.testing.assert_array_equal(store["v"][...], values)
            assert len(list(store["v"].source.present())) == 2999
