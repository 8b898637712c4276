import re

import netCDF4
import numpy as np
import pytest
import xarray
import zarr

from chunkscope.io import EncodingRequest, open_store, plan_recoding
from support import contents

XARRAY_FORMATS = ("zarr2", "zarr3", "netcdf4", "netcdf3")
FIELD = np.random.default_rng(0).normal(280, 15, (3, 40)).astype("float32")
FIELD[1, 5:9] = np.nan


def written(folder, kind, dataset=None, **encoding):
    if dataset is None:
        hours = np.array(["2001-01-01T00", "2001-01-01T06", "2001-01-03T00"], "datetime64[ns]")
        bounds = np.stack([hours, hours + np.timedelta64(6, "h")], axis=1)
        variables = {"v": (("time", "x"), FIELD, {"units": "K"}), "time_bnds": (("time", "two"), bounds)}
        dataset = xarray.Dataset(variables, {"time": ("time", hours, {"bounds": "time_bnds"}), "x": np.arange(40) / 7})
        dataset["time"].encoding = {"units": "hours since 2001-01-01", "dtype": "int32"}
    path = folder / f"a.{kind}"
    if kind.startswith("zarr"):
        dataset.to_zarr(path, zarr_format=int(kind[-1]), encoding={"v": encoding})
    else:
        form = "NETCDF4" if kind == "netcdf4" else "NETCDF3_64BIT"
        dataset.to_netcdf(path, format=form, engine="netcdf4", encoding={"v": encoding})
    return path


def loaded(path):
    return xarray.load_dataset(path, engine="zarr" if path.is_dir() else "netcdf4")


def stated_error(result):
    return float(re.search(r"by up to (\S+) K", result.output)[1])


@pytest.mark.parametrize("kind", XARRAY_FORMATS)
@pytest.mark.parametrize("words", ["--pack int16", "--pack int8", "--keepbits 9", "--dtype int16 --scale 0.5 --lossy"])
def test_a_lossy_change_states_its_true_error_and_keeps_the_mask(tmp_path, run, kind, words):
    path = written(tmp_path, kind, _FillValue=np.float32(-999))
    before = loaded(path)
    error = stated_error(run("recode", path, *words.split()))
    after = loaded(path)
    assert np.array_equal(after["v"].isnull(), np.isnan(FIELD))
    assert np.nanmax(abs(after["v"] - before["v"])) == pytest.approx(error, rel=0.02, abs=1e-4)
    xarray.testing.assert_identical(after.drop_vars("v"), before.drop_vars("v"))


@pytest.mark.parametrize("kind", XARRAY_FORMATS)
@pytest.mark.parametrize("words", ["--dtype float32 --scale 1 --offset 0", "--dtype int32", "--fill 12345"])
def test_a_lossless_change_needs_no_permission(tmp_path, run, kind, words):
    packing = {"dtype": "int16", "scale_factor": np.float32(0.25), "add_offset": np.float32(256), "_FillValue": -32768}
    path = written(tmp_path, kind, **packing)
    before = loaded(path)
    assert "no value changes" in run("recode", path, "--node", "v", *words.split()).stdout
    xarray.testing.assert_equal(loaded(path), before)


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("--dtype int16", "by up to 0.5 K.*--lossy"),
        ("--dtype int8 --lossy", "116 values would overflow int8"),
        ("--dtype int16 --fill 280 --lossy", "would equal the fill value 280"),
        ("--dtype int16 --fill none --lossy", "4 masked values would become real"),
        ("--scale 0", "not zero"),
        ("--keepbits 40", "23 mantissa bits"),
        ("--time-units days", "no time since a date"),
    ],
)
def test_a_loss_is_never_silent(tmp_path, run, words, reason):
    path = written(tmp_path, "zarr3", _FillValue=np.float32(-999))
    before = contents(tmp_path)
    assert re.search(reason, run("recode", path, "--node", "v", *words.split(), status=2).stderr)
    assert contents(tmp_path) == before


def test_64_bit_integers_are_not_rounded_on_the_way(tmp_path, run):
    values = np.array([2**63 - 1, 2**53 + 1, 0], "uint64")
    zarr.create_array(tmp_path / "a.zarr", data=values)
    assert "by up to 1" in run("recode", tmp_path / "a.zarr", "--dtype", "float64", status=2).stderr
    run("recode", tmp_path / "a.zarr", "--dtype", "int64")
    assert zarr.open_array(tmp_path / "a.zarr", mode="r")[...].tolist() == values.tolist()


def test_a_lossy_codec_is_surveyed_like_any_other_loss(tmp_path, run):
    path = written(tmp_path, "zarr2")
    error = stated_error(run("recode", path, "--codec", "quantize:1", "--codec", "zlib"))
    assert np.nanmax(abs(loaded(path)["v"] - FIELD)) == pytest.approx(error, rel=0.02)
    np.testing.assert_array_equal(loaded(path)["x"], np.arange(40) / 7)


@pytest.mark.parametrize("kind", XARRAY_FORMATS)
def test_time_units_take_their_bounds_along(tmp_path, run, kind):
    path = written(tmp_path, kind)
    before = loaded(path)
    assert (
        "0.25 days" in run("recode", path, "--node", "time", "--time-units", "days since 2001-01-01", status=2).stderr
    )
    run("recode", path, "--node", "time", "--time-units", "minutes since 2000-12-31")
    xarray.testing.assert_equal(loaded(path), before)
    assert loaded(path)["time"].encoding["units"] == "minutes since 2000-12-31"


@pytest.mark.parametrize("kind", XARRAY_FORMATS)
def test_a_relabel_changes_the_meaning_and_no_stored_value(tmp_path, run, kind):
    dataset = xarray.Dataset({"v": ("x", np.int16([0, 0, -1, 4]))})
    path = written(tmp_path, kind, dataset, **({"chunks": (2,), "write_empty_chunks": False} if "zarr" in kind else {}))
    run("recode", path, "--node", "v", "--relabel", "--fill", "-1", "--scale", "0.5", "--offset", "10")
    np.testing.assert_array_equal(loaded(path)["v"], [10, 10, np.nan, 12])


@pytest.mark.parametrize("kind", XARRAY_FORMATS)
def test_the_same_bytes_as_another_type(tmp_path, run, kind):
    path = written(tmp_path, kind, xarray.Dataset({"v": ("x", np.float32([1.5, -2]).view("int32"))}))
    run("recode", path, "--node", "v", "--relabel", "--dtype", "float32")
    assert loaded(path)["v"].values.tolist() == [1.5, -2]


def test_the_preview_shows_the_values_that_a_save_will_give(tmp_path):
    with open_store(written(tmp_path, "netcdf4")) as store:
        request = EncodingRequest(pack="int8", transpose="1,0")
        preview = store.with_changes(plan_recoding(store["v"], request, relabel=False).changes)["v"]
        assert (preview.dtype, preview.shape) == (np.dtype("int8"), (40, 3))
        np.testing.assert_allclose(preview.decoded[...].filled(np.nan), FIELD.T, atol=0.2)


def netcdf(path, values, dtype, size=None, **attributes):
    with netCDF4.Dataset(path, "w") as file:
        file.createDimension("x", size or len(values))
        variable = file.createVariable("v", dtype, ("x",), fill_value=attributes.pop("_FillValue", None))
        variable[: len(values)] = values
        variable.setncatts(attributes)
    return path


def masked(path):
    with netCDF4.Dataset(f"{path.as_uri()}#mode=nczarr,file" if path.is_dir() else path) as file:
        return file["v"][:].astype(float).filled(np.nan)


@pytest.mark.parametrize("words", ["--pack int16", "--dtype float64", "--dtype int16", "--scale 2", "--keepbits 12"])
@pytest.mark.parametrize("hidden", ["never written", "out of range"])
def test_cells_that_netcdf4_masks_stay_masked_and_do_not_spoil_the_rest(tmp_path, run, words, hidden):
    if hidden == "never written":
        path = netcdf(tmp_path / "a.nc", [1, 2, 3], "f4", size=4)
    else:
        path = netcdf(tmp_path / "a.nc", [1, 2, 3, 30_000], "f4", valid_range=np.float32([0, 10]))
    run("recode", path, "--node", "v", *words.split())
    np.testing.assert_allclose(masked(path), [1, 2, 3, np.nan], atol=1e-4)


def test_no_value_crosses_into_or_out_of_a_mask(tmp_path, run):
    path = netcdf(tmp_path / "a.nc", [9.99, 1], "f4", valid_max=np.float32(9.99))
    run("recode", path, "--node", "v", "--keepbits", "3")
    assert masked(path).tolist() == [10, 1]
    path = netcdf(tmp_path / "b.nc", [9.99, 10.01], "f4", valid_max=np.float32(9.99))
    assert "valid range" in run("recode", path, "--node", "v", "--keepbits", "3", status=2).stderr
    path = netcdf(tmp_path / "c.nc", [-32767], "i4")
    assert "fill value -32767" in run("recode", path, "--node", "v", "--dtype", "int16", status=2).stderr


def test_a_relabelled_type_masks_the_same_cells(tmp_path, run):
    path = netcdf(tmp_path / "a.nc", [-1, -2], "i2", _FillValue=-1)
    run("recode", path, "--node", "v", "--relabel", "--dtype", "uint16")
    np.testing.assert_array_equal(loaded(path)["v"], [np.nan, 65534])


def test_nczarr_stays_right_for_netcdf_c(tmp_path, run):
    path = tmp_path / "a.zarr"
    with netCDF4.Dataset(f"{path.as_uri()}#mode=nczarr,file", "w") as file:
        names = [file.createDimension(name, 2) for name in "yx"]
        file.createVariable("v", "f4", names, fill_value=-9)[:] = [[1, 2], [3, -9]]
    run("recode", path, "--node", "v", "--pack", "int16")
    np.testing.assert_allclose(masked(path), [[1, 2], [3, np.nan]], atol=1e-4)
    assert "NCZarr" in run("recode", path, "--order", "F", status=2).stderr


@pytest.mark.parametrize("words", ["", "--dtype float64", "--dtype int32"])
def test_not_a_time_stays_not_a_time(tmp_path, run, words):
    times = np.array(["2001-01-01", "NaT", "2001-01-05"], "datetime64[ns]")
    path = written(tmp_path, "zarr3", xarray.Dataset({"v": ("x", times)}))
    run("recode", path, "--node", "v", "--time-units", "hours since 2000-01-01", *words.split())
    np.testing.assert_array_equal(loaded(path)["v"], times)


def test_bounds_follow_their_coordinate(tmp_path, run):
    path = tmp_path / "a.nc"
    with netCDF4.Dataset(path, "w") as file:
        names = [file.createDimension(name, 2) for name in ("time", "vertex")]
        file.createVariable("time", "f8", ("time",))[:] = [0, 1]
        file.createVariable("edges", "f8", names)[:] = [[0, 1], [1, 2]]
        file.createVariable("v", "f8", names)[:] = 0
        file["time"].setncatts({"units": "days since 2000-01-01", "calendar": "360_day", "bounds": "edges"})
        file["edges"].units = file["time"].units
    assert (
        "bounds of /time"
        in run("recode", path, "--node", "edges", "--time-units", "days since 2001-1-1", status=2).stderr
    )
    run("recode", path, "--time-units", "days since 2001-01-01", "--transpose", "reverse")
    with netCDF4.Dataset(path) as file:
        assert (file["edges"][:].tolist(), file["v"].dimensions) == ([[-360, -359], [-359, -358]], ("vertex", "time"))
