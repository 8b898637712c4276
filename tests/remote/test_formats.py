"""Every format reads from a server as it does from disk, and at a cost that follows what is read."""

import json
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor

import h5py
import netCDF4
import numpy as np
import pytest
import zarr

from chunkscope.io import NodeNotFound, NotAStore, open_store
from chunkscope.io.engine.grid import whole
from chunkscope.io.remote import files
from chunkscope.io.remote.errors import CannotList
from support import FORMATS, VALUES, foreign_store, netcdf4_with_every_type, read

SQUARE = np.arange(256 * 256, dtype="u2").reshape(256, 256)


def description(location):
    with open_store(location) as store:
        return [
            (node.path, node.problem, repr(node.attrs), hasattr(node, "chunks") and repr(node[...].tolist()))
            for node in store.walk()
        ]


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("server", ["ranges", "no ranges", "gzip", "s3"])
def test_a_store_reads_as_it_does_from_disk(kind, server, web, request):
    path = foreign_store(web.folder, kind)
    web.honours_ranges, web.gzips, web.has_index_pages = server != "no ranges", server == "gzip", kind == "n5"
    url = request.getfixturevalue("s3").upload(path) if server == "s3" else f"{web.url}/{path.name}"
    np.testing.assert_array_equal(read(url, "tas"), VALUES)
    assert description(url) == description(path)


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("server", ["web", "s3"])
def test_a_url_may_point_inside_a_store(kind, server, web, request):
    path = foreign_store(web.folder, kind)
    url = request.getfixturevalue("s3").upload(path) if server == "s3" else f"{web.url}/{path.name}"
    files_inside = {"zarr2": ["tas/.zarray", "tas/0.0.0"], "zarr3": ["tas/c/0/0/0"], "n5": ["tas/0/0/0"]}
    for inside in ("tas", "tas/", *files_inside.get(kind, ())):
        with open_store(f"{url}/{inside}") as store:
            assert (str(store.location), store.opened_at) == (url, "tas")
            assert "tas" in [node.path for node in store.walk()]
    with pytest.raises(NodeNotFound, match="has no node /absent"):
        open_store(f"{url}/absent")
    with pytest.raises(NotAStore, match="Check the URL"):
        open_store(url + "-absent")


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_a_zip_is_read_in_parts(web, tmp_path, method):
    values = np.random.default_rng(0).integers(0, 256, (64, 2**15), "u1")
    zarr.create_array(tmp_path / "a", data=values, chunks=(1, 2**14), shards=(1, 2**15), compressors=None)
    with zipfile.ZipFile(web.folder / "a.zip", "w", method) as archive:
        for file in (tmp_path / "a").rglob("*"):
            archive.write(file, file.relative_to(tmp_path))
    with open_store(f"{web.url}/a.zip") as store:
        np.testing.assert_array_equal(store[""][30], values[30])
        assert web.bytes_sent < values.nbytes / 3
        web.delay = 0.05
        np.testing.assert_array_equal(store[""][...], values)
        assert web.most_in_flight > 4


@pytest.mark.parametrize("index_location", ["start", "end"])
def test_a_shard_takes_one_request_for_its_index_and_one_for_neighbouring_chunks(web, index_location):
    shards = {"shape": (128, 128), "index_location": index_location}
    zarr.create_array(web.folder / "a.zarr", data=SQUARE, chunks=(16, 16), shards=shards)
    with open_store(f"{web.url}/a.zarr") as store:
        web.forget()
        np.testing.assert_array_equal(store[""][...], SQUARE)
    ranges = [request.headers["range"] for request in web.requests]
    assert len(ranges) == 8
    assert ranges.count("bytes=-1028" if index_location == "end" else "bytes=0-1027") == 4


def test_damage_in_a_remote_shard_stays_with_its_chunk(web):
    zarr.create_array(web.folder / "a.zarr", data=SQUARE, chunks=(16, 16), shards=(128, 128))
    first, last = web.folder / "a.zarr/c/0/0", web.folder / "a.zarr/c/1/1"
    first.write_bytes(b"junk" + first.read_bytes()[4:])
    last.write_bytes(last.read_bytes()[:-9])
    (web.folder / "a.zarr/c/0/1").unlink()
    with open_store(f"{web.url}/a.zarr") as store:
        reading = store[""].read(whole(SQUARE.shape), tolerant=True)
    assert (len(reading.damaged), len(reading.missing)) == (1 + 64, 64)
    np.testing.assert_array_equal(reading.values[16:, :128], SQUARE[16:, :128])


def test_a_slow_shard_does_not_hold_up_another(web):
    zarr.create_array(web.folder / "a.zarr", data=SQUARE, chunks=(16, 16), shards=(128, 128))
    web.fail("c/0/0", "stall")
    with ThreadPoolExecutor() as pool, open_store(f"{web.url}/a.zarr") as store:
        slow = pool.submit(store[""].__getitem__, (0, 0))
        assert web.stalled.wait(30)
        assert store[""][200, 200] == SQUARE[200, 200]
        assert not slow.done()


def test_chunks_and_children_are_asked_for_side_by_side(web):
    group = zarr.open_group(web.folder / "a.zarr", mode="w")
    for number in range(12):
        group.create_array(f"v{number}", shape=SQUARE.shape, dtype="u2", chunks=(32, 32))
    zarr.consolidate_metadata(group.store)
    with open_store(f"{web.url}/a.zarr") as store:
        web.delay = 0.2
        for work in (store.root.children, lambda: store["v0"][...]):
            web.forget()
            work()
            assert web.most_in_flight >= 8


@pytest.mark.parametrize("page", [64, 1024])
def test_hdf5_comes_to_the_same_wherever_its_reads_are_broken_off(web, monkeypatch, page):
    monkeypatch.setattr(files, "_PAGE", page)
    path = netcdf4_with_every_type(web.folder / "all.nc")
    assert description(f"{web.url}/all.nc") == description(path)


@pytest.mark.parametrize("version", ["earliest", "latest"])
def test_hdf5_chunks_are_found_where_they_are_and_missing_where_they_are_not(web, version):
    with h5py.File(web.folder / "a.h5", "w", libver=version) as file:
        for name, limits in {"fixed": None, "first": (None, 8), "second": (8, None), "both": (None, None)}.items():
            file.create_dataset(name, (8, 8), "i4", chunks=(2, 2), maxshape=limits, fillvalue=7)[2:5, 4:] = 1
        file.create_dataset("unwritten", (8, 8), "i4", chunks=(2, 2))
        file.create_dataset("single", (8, 8), "i4", chunks=(8, 8), compression="gzip")
    with open_store(web.folder / "a.h5") as local, open_store(f"{web.url}/a.h5") as remote:
        for array in local.root.children():
            here, there = (store[array.path].read(whole((8, 8))) for store in (local, remote))
            np.testing.assert_array_equal(there.values, here.values)
            assert (len(there.missing), there.damaged) == (len(here.missing), [])
            source = remote[array.path].source
            if array.path != "second":
                assert list(map(source.locate, source.grid)) == list(map(array.source.locate, source.grid))
            assert sorted(source.present()) == sorted(array.source.present())


def test_one_netcdf4_chunk_does_not_cost_the_whole_index(web):
    values = np.random.default_rng(0).integers(0, 256, (8000, 1024), "u1")
    with netCDF4.Dataset(web.folder / "a.nc", "w") as file:
        dimensions = file.createDimension("t", 8000), file.createDimension("x", 1024)
        file.createVariable("v", "u1", dimensions, chunksizes=(1, 1024))[:] = values
    with open_store(f"{web.url}/a.nc") as store:
        np.testing.assert_array_equal(store["v"][7000], values[7000])
        assert next(store["v"].source.present())[0] == (0, 0)
    assert len(web.requests) < 10


@pytest.mark.parametrize("stage", ["opening", "reading"])
def test_a_slow_netcdf4_file_never_blocks_a_local_one(web, tmp_path, monkeypatch, stage):
    monkeypatch.setattr(files, "_HEAD_BYTES", 16)
    monkeypatch.setattr(files, "_PAGE", 256)
    local = foreign_store(tmp_path, "netcdf4")
    shutil.copy(local, web.folder / "slow.nc")
    with ThreadPoolExecutor() as pool:
        store = open_store(f"{web.url}/slow.nc")
        array = store["tas"]
        web.admits = lambda request: (
            request.headers["range"] == "bytes=0-15" or web.stalled.set() or web.released.wait()
        )
        slow = pool.submit(lambda: read(f"{web.url}/slow.nc", "tas") if stage == "opening" else array[...])
        try:
            assert web.stalled.wait(30)
            np.testing.assert_array_equal(pool.submit(read, local, "tas").result(30), VALUES)
            assert not slow.done()
        finally:
            web.released.set()
        np.testing.assert_array_equal(slow.result(), VALUES)
        store.close()


def ome_image(group, levels=("0", "1")):
    datasets = [{"path": level} for level in levels]
    group.attrs["multiscales"] = [{"version": "0.4", "axes": [{"name": "y"}, {"name": "x"}], "datasets": datasets}]
    for level in levels:
        group.create_array(level, data=SQUARE[:8, :8], chunks=(4, 4))


def test_ome_paths_stand_in_for_a_listing(web):
    plate = zarr.open_group(web.folder / "plate.zarr", mode="w", zarr_format=2)
    plate.attrs["plate"] = {"wells": [{"path": "A/1"}]}
    well = plate.create_group("A/1", attributes={"well": {"images": [{"path": "0"}]}})
    ome_image(well.create_group("0"), ("full", "half"))
    ome_image(well.create_group("0/labels", attributes={"labels": ["cells"]}).create_group("cells"))
    assert description(f"{web.url}/plate.zarr") == description(web.folder / "plate.zarr")
    with open_store(f"{web.url}/plate.zarr/A/1/0/half") as store:
        assert store[store.opened_at].dimension_names == ("y", "x")


@pytest.mark.parametrize("has_root_file", [True, False])
def test_n5_levels_are_found_by_their_names(web, tmp_path, has_root_file):
    source = foreign_store(tmp_path, "n5")
    for level in range(3):
        shutil.copytree(source / "tas", web.folder / f"a.n5/setup0/timepoint0/s{level}")
    for group in ("setup0", "setup0/timepoint0", *[""] * has_root_file):
        (web.folder / "a.n5" / group / "attributes.json").write_text("{}")
    assert description(f"{web.url}/a.n5") == description(web.folder / "a.n5")


def test_what_cannot_be_listed_is_not_called_empty(web):
    zarr.open_group(web.folder / "a.zarr", mode="w").create_array("v", data=SQUARE, chunks=(64, 256))
    (web.folder / "a.zarr/v/c/2/0").unlink()
    with open_store(f"{web.url}/a.zarr") as store:
        with pytest.raises(CannotList, match="by its own URL"):
            store.root.children()
        with pytest.raises(CannotList, match="does not list"):
            list(store["v"].source.present())
        chunks, is_complete = store["v"].source.survey()
    assert ([chunk for chunk, _ in chunks], is_complete) == ([(0, 0), (1, 0), (3, 0)], True)


def test_names_in_metadata_never_lead_outside_the_store(web):
    zarr.create_array(web.folder / "other", data=SQUARE, zarr_format=2)
    ome_image(zarr.open_group(web.folder / "a.zarr", mode="w", zarr_format=2))
    hostile = ["../other", "0/../../other", "..\\other", "%2e%2e/other", f"{web.url}/other", "/other"]
    attributes = json.loads((web.folder / "a.zarr/.zattrs").read_text())
    attributes["multiscales"][0]["datasets"] += [{"path": path} for path in hostile]
    (web.folder / "a.zarr/.zattrs").write_text(json.dumps(attributes))
    (web.folder / "a.zarr/.zmetadata").write_text(json.dumps({"metadata": {f"{p}/.zarray": {} for p in hostile}}))
    with open_store(f"{web.url}/a.zarr") as store:
        assert [node.path for node in store.walk() if hasattr(node, "chunks")] == ["0", "1"]
    assert all(path.startswith("/a.zarr/") and ".." not in path for path in web.paths())
