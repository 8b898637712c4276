import json
import shutil

import netCDF4
import numpy as np
import pytest
import xarray

from chunkscope.io import EncodingRequest, Reencode, open_store, save
from chunkscope.io.changes.dimensions import plan_rename
from chunkscope.io.conventions.axes import axes_of
from support import (
    FORMATS,
    VALUES,
    contents,
    foreign_store,
    netcdf4_with_every_type,
    netcdf_description,
    read_elsewhere,
)


@pytest.mark.parametrize("kind", FORMATS)
def test_set_rename_and_delete_are_one_save(tmp_path, run, kind):
    path = foreign_store(tmp_path, kind)
    before = contents(path)
    words = ["--node", "tas", "--set", "comment=1", "--set", "count=3", "--set", f"notes={'long ' * 900}é"]
    assert "(none) → 3" in run("attrs", path, *words, "--dry-run").stdout
    assert (contents(path), len(list(tmp_path.iterdir()))) == (before, 1)

    run("attrs", path, *words, "--rename", "long_name=title")
    run("attrs", path / "tas", "--delete", "comment", "--set", "valid_range=0,999")
    values, attributes = read_elsewhere(path, kind)
    np.testing.assert_array_equal(values, VALUES)
    assert (attributes["title"], attributes["count"], attributes["notes"][-2:]) == ("air", 3, " é")
    assert list(attributes["valid_range"]) == [0, 999]
    assert not {"comment", "long_name"} & attributes.keys()

    assert "2 saves" in run("history", path).stdout
    run("revert", path)
    assert read_elsewhere(path, kind)[1]["comment"] == "1"
    run("revert", path)
    assert (contents(path), len(list(tmp_path.iterdir()))) == (before, 1)
    assert "no save" in run("revert", path, status=2).stderr


def test_values_take_the_type_of_their_convention_then_their_own(tmp_path, run):
    path = foreign_store(tmp_path, "netcdf4")
    settings = ["units=1", "missing_value=−7", "scale_factor=2", "level:float32=1.5", "steps=[1, 2]", "who:string=a"]
    run("attrs", path, "--node", "tas", *(word for setting in settings for word in ("--set", setting)))
    run("attrs", path, "--node", "tas", "--set", "level=3")
    found = {name: repr(value) for name, value in read_elsewhere(path, "netcdf4")[1].items()}
    expected = {"units": "1", "long_name": "air", "missing_value": np.int16(-7), "scale_factor": np.float64(2)}
    expected |= {"level": np.float32(3), "steps": np.int32([1, 2]), "who": "a"}
    assert list(found.items()) == [(name, repr(value)) for name, value in expected.items()]


@pytest.mark.parametrize(
    ("kind", "setting", "reason"),
    [
        ("netcdf3", f"big={2**40}", "has no int64 attributes"),
        ("netcdf3", f"big:int32={2**40}", "does not fit int32"),
        ("netcdf3", "names:string=a", "store it as text"),
        ("netcdf4", 'nested={"a": 1}', "flat lists"),
        ("netcdf4", "a/b=1", "no slash"),
        ("netcdf4", "DIMENSION_LIST=1", "its own use"),
        ("netcdf4", "_FillValue=40000", "does not fit int16"),
        ("netcdf4", "_FillValue:float32=1", "own type"),
        ("netcdf4", "scale_factor=0,01", "decimal point"),
        ("netcdf4", "x:float33=1", "not a type"),
        ("n5", "dimensions=[1]", "its own metadata"),
        ("n5", 'axes=["x"]', "list of 3 names"),
        ("zarr2", '_ARRAY_DIMENSIONS="x"', "list of 3 names"),
        ("zarr3", "gain=NaN", "JSON has no NaN"),
        ("zarr3", "no equals sign", "NAME=VALUE"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(tmp_path, run, kind, setting, reason):
    path = foreign_store(tmp_path, kind)
    before = contents(tmp_path)
    assert reason in run("attrs", path, "--node", "tas", "--set", "fine=1", "--set", setting, status=2).stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize(("kind", "file"), [("zarr2", ".zattrs"), ("zarr3", "zarr.json"), ("n5", "attributes.json")])
def test_json_that_was_not_edited_survives_to_the_digit(tmp_path, run, kind, file):
    path = foreign_store(tmp_path, kind) / "tas"
    odd = '"z": 123456789012345678901234567890, "y": [1.10, 1e400, -0.0, {"b": null, "a": "\\u00e9"}], "long_name"'
    text = json.dumps(json.loads((path / file).read_text())).replace('"long_name"', odd)
    text = text.replace('"shape"', '"unknown": {"must_understand": false}, "shape"')
    (path / file).write_text(text)
    run("attrs", path, "--set", "long_name=wind")
    assert (path / file).read_text() == text.replace('"air"', '"wind"')


def test_all_else_in_a_netcdf4_file_survives_an_edit_and_a_rewrite(tmp_path, run):
    path = netcdf4_with_every_type(tmp_path / "a.nc")
    expected = shutil.copy(path, tmp_path / "expected.nc")
    with netCDF4.Dataset(expected, "a") as file:
        file.renameAttribute("names", "words")
        file["x"].units = "m"
    run("attrs", path, "--rename", "names=words")
    run("attrs", path, "--node", "x", "--set", "units=m")
    assert netcdf_description(path) == netcdf_description(expected)
    run("recode", path, "--codec", "shuffle", "--codec", "zstd")
    assert netcdf_description(path) == netcdf_description(expected)
    with netCDF4.Dataset(path, "a") as file:
        assert file["long"].filters()["zstd"]
        file["long"][5] = 1
        assert len(file.dimensions["time"]) == 6


@pytest.mark.parametrize("value", ["-9", "NaN"])
def test_a_v3_fill_attribute_is_spelled_as_xarray_needs_it(tmp_path, run, value):
    path = tmp_path / "a.zarr"
    xarray.Dataset({"v": ("x", np.float32([-9, 1]))}).to_zarr(path, zarr_format=3)
    run("attrs", path, "--node", "v", "--set", "_FillValue=5")
    run("attrs", path, "--node", "v", "--set", f"_FillValue={value}")
    assert xarray.load_dataset(path)["v"].isnull().values.tolist() == [value == "-9", False]


def test_nczarr_keeps_its_list_of_types(tmp_path, run):
    path = foreign_store(tmp_path, "zarr2") / "tas"
    document = json.loads((path / ".zattrs").read_text()) | {"gain": 1, "_nczarr_attr": {"types": {"gain": "<i2"}}}
    (path / ".zattrs").write_text(json.dumps(document))
    assert "does not fit int16" in run("attrs", path, "--set", "gain=70000", status=2).stderr
    run("attrs", path, "--rename", "gain=boost", "--set", "bias:float32=2")
    assert json.loads((path / ".zattrs").read_text())["_nczarr_attr"]["types"] == {"boost": "<i2", "bias": "<f4"}


def test_a_zip_saves_as_a_copy(tmp_path, run):
    archive = shutil.make_archive(tmp_path / "a", "zip", foreign_store(tmp_path, "zarr3"))
    words = ["attrs", archive, "--node", "tas", "--set", "units=m"]
    assert "--output" in run(*words, status=2).stderr
    run(*words, "--output", tmp_path / "copy.zarr")
    assert read_elsewhere(tmp_path / "copy.zarr", "zarr3")[1]["units"] == "m"
    assert {path.name for path in tmp_path.iterdir()} == {"a.zip", "foreign.zarr3", "copy.zarr"}


@pytest.mark.parametrize("kind", FORMATS)
def test_renaming_dimensions_with_and_without_coordinates(tmp_path, run, kind):
    path = foreign_store(tmp_path, kind)
    run("attrs", path, "--node", "tas", "--rename-dimension", "y=row")
    run("attrs", path, "--node", "tas", "--rename-dimension", "time=step")
    with open_store(path) as store:
        assert store["tas"].dimension_names == ("step", "row", "x")
        assert axes_of(store["tas"])[0].label(1) == ("" if kind == "n5" else "2001-03-02")
    if kind != "n5":
        tas = xarray.load_dataset(path, engine="zarr" if "zarr" in kind else None)["tas"]
        assert (tas.dims, tas["time"].dims, tas.values.tolist()) == (("step", "row", "x"), ("step",), VALUES.tolist())
    if kind.startswith("netcdf"):
        with netCDF4.Dataset(path, "a") as file:
            file["tas"][4] = 0
            assert (len(file.dimensions["step"]), file["time"].shape) == (5, (5,))


@pytest.mark.parametrize(("axis", "names"), [(0, ("new", "y", "x")), (1, ("time", "new", "x"))])
def test_a_dimension_is_renamed_in_the_save_that_rewrites_a_netcdf4_file(tmp_path, axis, names):
    path = foreign_store(tmp_path, "netcdf4")
    with open_store(path) as store:
        save(
            store.with_changes([*plan_rename(store["tas"], axis, "new"), Reencode("tas", EncodingRequest(["zlib:7"]))])
        )
    with netCDF4.Dataset(path) as file:
        tas = file["tas"]
        assert (tas.dimensions, tas.filters()["complevel"], tas[:].tolist()) == (names, 7, VALUES.tolist())


@pytest.mark.parametrize("first_chunk", [np.nan, 5], ids=["missing", "stored"])
def test_in_zarr_v2_the_fill_attribute_is_the_arrays_own_fill_value(tmp_path, run, first_chunk):
    path = tmp_path / "a.zarr"
    dataset = xarray.Dataset({"v": ("x", np.float32([first_chunk, -9, 1]))})
    dataset.to_zarr(path, zarr_format=2, encoding={"v": {"chunks": (1,), "write_empty_chunks": False}})
    chunk = (path / "v/1").stat().st_ino
    run("attrs", path, "--node", "v", "--set", "_FillValue=-9")
    np.testing.assert_array_equal(xarray.load_dataset(path)["v"], [first_chunk, np.nan, 1])
    np.testing.assert_array_equal(read_elsewhere(path, "zarr2", "v")[0], [first_chunk, -9, 1])
    assert ((path / "v/1").stat().st_ino == chunk) == (first_chunk == 5)
