import cftime
import netCDF4
import numpy as np
import pytest
import xarray
import zarr

from chunkscope.io import open_store
from chunkscope.io.conventions.axes import axes_of


def variable(path, values, **attributes):
    with netCDF4.Dataset(path, "w") as file:
        file.createDimension("x", len(values))
        made = file.createVariable("x", values.dtype, ("x",), fill_value=attributes.pop("_FillValue", None))
        made[:] = values
        made.setncatts(attributes)
    return path


def decoded(path, name="x"):
    with open_store(path) as store:
        return store[name].decoded[...]


@pytest.mark.parametrize(
    "attributes",
    [
        {"scale_factor": np.float32(0.1), "add_offset": np.float32(5), "_FillValue": -1},
        {"missing_value": np.int16([3, 9]), "scale_factor": 0.25},
        {"valid_range": np.int16([0, 9])},
        {"_Unsigned": "true", "_FillValue": -1},
        {"_Unsigned": "true", "valid_max": np.int16(-2)},
    ],
    ids=lambda attributes: " ".join(attributes),
)
def test_masking_and_packing_agree_with_netcdf4(tmp_path, attributes):
    path = variable(tmp_path / "a.nc", np.int16([-1, -300, 0, 3, 9, 400]), **attributes)
    with netCDF4.Dataset(path) as file:
        expected = file["x"][:]
    assert (decoded(path).tolist(), decoded(path).dtype) == (expected.tolist(), expected.dtype)


@pytest.mark.parametrize("calendar", ["standard", "proleptic_gregorian", "NOLEAP", "all_leap", "360_day", "julian"])
def test_times_in_every_calendar(tmp_path, calendar):
    numbers, units = np.array([0, 59.5, 200_000]), "days since 1500-01-01"
    path = variable(tmp_path / "a.nc", numbers, units=units, calendar=calendar)
    expected = cftime.num2date(numbers, units, calendar.lower())
    assert list(decoded(path)) == list(expected)
    with open_store(path) as store:
        assert axes_of(store["x"])[0].label(1) == str(expected[1])


def test_attributes_that_cannot_be_applied_are_reported_and_left_out(tmp_path):
    path = variable(tmp_path / "a.nc", np.int8([1, 2]), scale_factor="0.1", units="days since then")
    with open_store(path) as store:
        assert store["x"].decoded[:].tolist() == [1, 2]
        assert len(store["x"].meaning.ignored) == 2


def test_the_bool_marker(tmp_path):
    assert decoded(variable(tmp_path / "a.nc", np.int8([0, 1, 2]), dtype="bool")).tolist() == [False, True, True]


@pytest.mark.parametrize("version", [2, 3])
def test_each_zarr_version_keeps_the_mask_in_its_own_place(tmp_path, version):
    dataset = xarray.Dataset({"v": ("x", np.float32([0, np.nan, 2]))})
    dataset.to_zarr(tmp_path, zarr_format=version, encoding={"v": {"_FillValue": -9}}, mode="w")
    assert decoded(tmp_path, "v").tolist() == [0, None, 2]


def test_outside_xarrays_conventions_a_zero_is_a_zero(tmp_path):
    group = zarr.create_group(tmp_path, zarr_format=2)
    group.create_array("plain", data=np.uint8([0, 1]), fill_value=0)
    group.create_array("level", data=np.uint8([0, 1]), fill_value=0, attributes={"_ARRAY_DIMENSIONS": ["x"]})
    group.attrs["multiscales"] = [{"datasets": [{"path": "level"}]}]
    assert decoded(tmp_path, "plain").tolist() == decoded(tmp_path, "level").tolist() == [0, 1]
