import json
import os

import netCDF4
import numpy as np
import pytest
import xarray
import zarr

from chunkscope.io import open_store
from support import (
    FORMATS,
    VALUES,
    contents,
    foreign_store,
    netcdf4_with_every_type,
    netcdf_description,
    read,
    read_elsewhere,
)


def test_every_netcdf4_type_survives(tmp_path, run):
    path = netcdf4_with_every_type(tmp_path / "a.nc")
    run("convert", path, tmp_path / "b.nc")
    assert netcdf_description(tmp_path / "b.nc") == netcdf_description(path)


@pytest.mark.parametrize("via", ["zarr2", "zarr3", "n5", "netcdf3"])
def test_attribute_types_and_unlimited_dimensions_come_back(tmp_path, run, via):
    path = tmp_path / "a.nc"
    with netCDF4.Dataset(path, "w") as file:
        file.setncatts({"short": np.int16(3), "single": np.float32([0.1, 2]), "big": np.uint64(2**64 - 1)})
        file.createDimension("time", None)
        file.createDimension("unused", 4)
        variable = file.createVariable("v", "i2", ("time",), fill_value=-9)
        variable[:] = [1, -9, 3]
        variable.setncatts({"units": "K", "scale_factor": np.float32(0.1), "nothing": np.float32("nan")})
        variable.setncatts({"empty": np.int16([]), "axes": "some text"})
    run("convert", path, tmp_path / "via", "--to", via)
    run("convert", tmp_path / "via", tmp_path / "b.nc", "--to", "netcdf4")
    with netCDF4.Dataset(path) as before, netCDF4.Dataset(tmp_path / "b.nc") as after:
        for one, other in ((before, after), (before["v"], after["v"])):
            assert {k: repr(v) for k, v in other.__dict__.items()} == {k: repr(v) for k, v in one.__dict__.items()}
        assert repr(after.dimensions) == repr(before.dimensions)


@pytest.mark.parametrize("via", ["netcdf4", "netcdf3", "n5"])
def test_json_attributes_come_back(tmp_path, run, via):
    attributes = {"nested": {"a": [1, None]}, "flag": True, "one": ["x"], "huge": 10**30, "a/b": 1, "dimensions": 2}
    group = zarr.create_group(tmp_path / "a.zarr")
    group.create_array("v", data=np.arange(3), attributes=attributes)
    run("convert", tmp_path / "a.zarr", tmp_path / "via", "--to", via)
    run("convert", tmp_path / "via", tmp_path / "b.zarr")
    assert json.dumps(read_elsewhere(tmp_path / "b.zarr", "zarr3", "v")[1]) == json.dumps(attributes)


@pytest.mark.parametrize("kind", ["zarr2", "netcdf4", "netcdf3"])
def test_no_real_zero_becomes_masked(tmp_path, run, kind):
    group = zarr.create_group(tmp_path / "a.zarr")
    group.create_array("v", data=np.int16([0, 0, 0, 5]), chunks=(2,), fill_value=0, dimension_names=["x"])
    run("convert", tmp_path / "a.zarr", tmp_path / "b", "--to", kind)
    dataset = xarray.load_dataset(tmp_path / "b", engine="zarr" if kind == "zarr2" else "netcdf4")
    assert dataset["v"].values.tolist() == [0, 0, 0, 5]


@pytest.mark.parametrize(("kind", "fill", "stored"), [("n5", 0, 1), ("n5", 7, 3), ("zarr2", 7, 1), ("netcdf4", 7, 1)])
def test_missing_chunks_are_written_only_where_they_would_read_differently(tmp_path, run, kind, fill, stored):
    zarr.create_group(tmp_path / "a.zarr").create_array("v", shape=(6,), chunks=(2,), dtype="i2", fill_value=fill)[
        2
    ] = 1
    run("convert", tmp_path / "a.zarr", tmp_path / "b", "--to", kind)
    assert read_elsewhere(tmp_path / "b", kind, "v")[0].tolist() == [fill, fill, 1, fill, fill, fill]
    with open_store(tmp_path / "b") as store:
        assert len(list(store["v"].source.present())) == stored


@pytest.mark.parametrize("kind", ["netcdf4", "netcdf3"])
@pytest.mark.parametrize(
    "values",
    [
        np.array(["2001-03-04T05", "NaT"], "datetime64[s]"),
        np.array([90, -1], "timedelta64[s]"),
        np.array(["é", "longer"]),
        np.float16([0.1, 3]),
    ],
    ids=lambda values: str(values.dtype),
)
def test_types_that_netcdf_lacks_mean_the_same_to_xarray(tmp_path, run, kind, values):
    zarr.create_group(tmp_path / "a.zarr").create_array("v", data=values, dimension_names=["x"])
    run("convert", tmp_path / "a.zarr", tmp_path / "b", "--to", kind)
    np.testing.assert_array_equal(xarray.load_dataset(tmp_path / "b", engine="netcdf4")["v"].values, values)


def test_classic_keeps_its_version_and_grows_only_for_its_types(tmp_path, run):
    def version(source):
        result = run("convert", source, target := tmp_path / f"{source.name}.nc", "--to", "netcdf3")
        return target.read_bytes()[3], "CDF-5 is used" in result.stdout

    xarray.Dataset({"v": ("x", np.int32([1]))}).to_netcdf(tmp_path / "one", format="NETCDF3_CLASSIC", engine="netcdf4")
    zarr.create_array(tmp_path / "small", data=np.int16([1]))
    zarr.create_array(tmp_path / "wide", data=np.uint16([1]))
    assert [version(tmp_path / name) for name in ("one", "small", "wide")] == [(1, False), (2, False), (5, True)]


def test_chunks_that_need_no_change_are_copied_as_bytes(tmp_path, run):
    path = foreign_store(tmp_path, "netcdf4")
    run("convert", path, tmp_path / "a.zarr", "--to", "zarr2")
    run("convert", tmp_path / "a.zarr", tmp_path / "b.zarr", "--to", "zarr3")
    assert (tmp_path / "b.zarr/tas/c/1/1/1").read_bytes() in path.read_bytes()

    run("convert", foreign_store(tmp_path, "zarr3"), tmp_path / "sharded.zarr", "--node", "tas", "--shards", "4,16,20")
    assert (tmp_path / "foreign.zarr3/tas/c/0/0/0").read_bytes() in (tmp_path / "sharded.zarr/tas/c/0/0/0").read_bytes()


def test_an_array_takes_its_coordinates_along(tmp_path, run, samples):
    run("convert", samples / "ocean.nc", tmp_path / "a.zarr", "--node", "thetao")
    found, source = xarray.load_dataset(tmp_path / "a.zarr"), xarray.load_dataset(samples / "ocean.nc")
    xarray.testing.assert_identical(found, source)


def test_axes_stay_unless_asked_and_n5_plans_point_out_the_reversal(tmp_path, run):
    path = foreign_store(tmp_path, "n5")
    assert "--transpose reverse" in run("convert", path, tmp_path / "same.zarr", "--to", "zarr2").stdout
    run("convert", path, tmp_path / "reversed.zarr", "--to", "zarr2", "--transpose", "reverse")
    for name, values, order in (("same", VALUES, "F"), ("reversed", VALUES.T, "C")):
        array = zarr.open_array(tmp_path / f"{name}.zarr/tas", mode="r")
        assert (array[...].tolist(), array.order) == (values.tolist(), order)


def test_an_n5_pyramid_becomes_a_sharded_ome_image(tmp_path, run, samples):
    words = ["--node", "raw", "--transpose", "reverse", "--shards", "-1,128,128"]
    run("convert", samples / "neurons.n5", tmp_path / "a.zarr", *words)
    group = zarr.open_group(tmp_path / "a.zarr", mode="r")
    image = group.attrs["ome"]["multiscales"][0]
    assert [(axis["name"], axis["unit"]) for axis in image["axes"]] == [(name, "nanometer") for name in "zyx"]
    assert image["datasets"][2]["coordinateTransformations"][0]["scale"] == [8, 16, 16]
    assert (group["s1"].metadata.dimension_names, group["s1"].shards) == (("z", "y", "x"), (24, 128, 128))
    np.testing.assert_array_equal(group["s1"][...], read(samples / "neurons.n5", "raw/s1").T)


def test_ome_metadata_follows_the_zarr_version(tmp_path, run, samples):
    run("convert", samples / "cells.ome.zarr", tmp_path / "v3", "--to", "zarr3")
    new = zarr.open_group(tmp_path / "v3", mode="r")
    assert (list(new.attrs), new.attrs["ome"]["version"]) == (["source", "ome"], "0.5")
    assert new["labels"].attrs["ome"]["labels"] == ["nuclei"]
    assert new["0"].metadata.dimension_names == tuple("czyx")

    run("convert", tmp_path / "v3", tmp_path / "v2", "--to", "zarr2")
    for path in ("", "labels", "labels/nuclei"):
        attributes = [
            dict(zarr.open_group(root / path, mode="r").attrs) for root in (tmp_path / "v2", samples / "cells.ome.zarr")
        ]
        assert attributes[0] == attributes[1]

    run("convert", tmp_path / "v3", tmp_path / "a.n5")
    attributes = read_elsewhere(tmp_path / "a.n5", "n5", "1")[1]
    assert (attributes["axes"], attributes["resolution"]) == (list("czyx"), [1, 1, 1, 1])


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("--to n5 --shards 4,16,20", "no shards"),
        ("--to netcdf3 --codec zlib", "no codecs"),
        ("--to netcdf4 --order F", "only in C order"),
        ("--to zarr3 --chunks depth=3", "no dimension 'depth'"),
        ("--to zarr3 --chunks 3,3", "can take the chunks"),
        ("--to zarr3 --memory 1KiB", "--memory"),
        ("", "--to"),
    ],
)
def test_a_refusal_leaves_nothing_behind(tmp_path, run, words, reason):
    path = foreign_store(tmp_path, "zarr2")
    assert reason in run("convert", path, tmp_path / "out", *words.split(), status=2).stderr
    assert os.listdir(tmp_path) == [path.name]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_dry_run_an_existing_destination_and_a_damaged_chunk(tmp_path, run, kind):
    path, words = foreign_store(tmp_path, "zarr2"), [tmp_path / "out", "--to", kind]
    plan = run("convert", path, *words, "--dry-run").stdout
    assert all(word in plan for word in ("about", "zarr-python", "xarray", "tensorstore", "netCDF-C", "N5 Java"))
    assert "inside the store" in run("convert", path, path / "out", "--to", kind, status=2).stderr
    assert "exists already" in run("convert", path, path, "--to", kind, status=2).stderr
    (path / "tas/0.0.0").write_bytes(b"junk")
    before = contents(tmp_path)
    assert "/tas: chunk 0.0.0" in run("convert", path, *words, status=2).stderr
    assert (contents(tmp_path), os.listdir(tmp_path)) == (before, [path.name])


def test_files_that_belong_to_no_array_come_along_or_are_named(tmp_path, run):
    path = foreign_store(tmp_path, "zarr2")
    (path / "table.csv").write_text("a,b")
    run("convert", path, tmp_path / "a.n5")
    assert (tmp_path / "a.n5/table.csv").read_text() == "a,b"
    assert "stay behind: table.csv" in run("convert", path, tmp_path / "a.nc").stdout


@pytest.mark.parametrize(
    ("name", "node", "sizes"), [("neurons.n5", "raw/s1", [8, 8, 8]), ("cells.ome.zarr", "1", [1] * 4)]
)
def test_a_level_taken_out_of_its_pyramid_keeps_its_voxel_size(tmp_path, run, samples, name, node, sizes):
    run("convert", samples / name, tmp_path / "a", "--node", node, "--to", "zarr3")
    array = zarr.open_array(tmp_path / "a", mode="r")
    assert (array.attrs["resolution"], all(array.metadata.dimension_names)) == (sizes, True)
    assert array.attrs["resolution_units"][-1] in ("nm", "micrometer")
