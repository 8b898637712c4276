"""Faults of meaning, in stores that xarray and netCDF4 wrote. They also judge the repairs."""

import base64
import struct

import netCDF4
import numpy as np
import pytest
import xarray
import zarr
from repairing import edit_json, findings, fix, opened, problems, repair, write

from support import contents

pytestmark = pytest.mark.filterwarnings("ignore")
KINDS = ("zarr2", "zarr3", "netcdf4", "netcdf3")
NAN = np.nan


def f4(*numbers):
    return np.array(numbers, "f4")


def i2(*numbers):
    return np.array(numbers, "i2")


def days(*dates):
    return np.array(dates, "M8[ns]")


SINCE = {"units": "days since 2004-01-01"}
PACKED = {"scale_factor": 0.5, "add_offset": 100.0}
NETCDF = KINDS[2:]
# Stored values and attributes; the rule; the choice, or None where the repair is certain; what xarray then reads.
FAULTS = {
    "bool": (np.array([1, 0, 0, 1], "i1"), {}, "bool-marker", "add", np.array([True, False, False, True])),
    "duration": (np.array([1, 5], "i8"), {"units": "hours"}, "duration-marker", "add", np.array([1, 5], "m8[h]")),
    "unsigned": (i2(3, -2), {"valid_max": 65534}, "unsigned-marker", "add", np.array([3, 65534], "u2")),
    "unsigned spelling": (i2(3, -2), {"_Unsigned": "True"}, "unsigned-marker", None, np.array([3, 65534], "u2")),
    "marker as text": (f4(1, -5, 2), {"missing_value": "-5"}, "marker-as-text", None, f4(1, NAN, 2)),
    "marker out of range": (i2(1, 2), {"missing_value": 1e20}, "marker-out-of-range", None, i2(1, 2)),
    "marker precision": ([1, float(np.float32(-88.8))], {"missing_value": -88.8}, "marker-precision", None, [1, NAN]),
    "narrow marker": ([1, -88.8], {"missing_value": np.float32(-88.8)}, "marker-precision", None, [1, NAN]),
    "widened sentinel": ([1, 2, float(np.float32(1e20))], {}, "undeclared-sentinel", "declare", [1, 2, NAN]),
    "marker cast": (i2(1, -32768, 2), {"missing_value": -99999}, "marker-out-of-range", "use", f4(1, NAN, 2)),
    "marker misnamed": (f4(1, -5, 2), {"missingValue": np.float32(-5)}, "marker-misnamed", "", f4(1, NAN, 2)),
    "sentinel": (f4(1, -9999, 2, 3), {}, "undeclared-sentinel", "declare", f4(1, NAN, 2, 3)),
    "sentinel below heights": (
        f4(0, -9999, 8800, 12000),
        {},
        "undeclared-sentinel",
        "declare",
        f4(0, NAN, 8800, 12000),
    ),
    "integer sentinel": (i2(1, -999, 2, 3), {}, "undeclared-sentinel", "declare", f4(1, NAN, 2, 3)),
    "second sentinel": (
        f4(1, 1e20, -5, 3),
        {"missing_value": np.float32(-5)},
        "undeclared-sentinel",
        "replace",
        f4(1, NAN, NAN, 3),
    ),
    "default fill": (f4(1, 9.969209968386869e36, 2), {}, "default-fill", None, f4(1, NAN, 2)),
    "packing as text": (i2(2, 4), {"scale_factor": "0.5", "add_offset": "1e2"}, "packing-as-text", None, [101.0, 102]),
    "packed twice": (f4(101.5, 102, 104.5), PACKED, "packed-twice", "remove", f4(101.5, 102, 104.5)),
    "range unpacked": (i2(2, 4), PACKED | {"valid_min": 90.0, "valid_max": 110.0}, "valid-range", None, [101.0, 102]),
    "range reversed": (f4(2, 4), {"valid_range": f4(9, 0)}, "valid-range", "swap", f4(2, 4)),
    "calendar": ([1.0], SINCE | {"calendar": "Proleptic Gregorian"}, "time-calendar", None, days("2004-01-02")),
    "calendar slip": ([1.0], SINCE | {"calendar": "gregorain"}, "time-calendar", "", days("2004-01-02")),
    "since": ([1.0], {"units": "days Since 2004-01-01"}, "time-units", None, days("2004-01-02")),
    "spacing": ([1.0], {"units": "days_since_2004-01-01"}, "time-units", None, days("2004-01-02")),
    "unit": ([1.0], {"units": "dais since 2004-01-01"}, "time-units", "days", days("2004-01-02")),
    "date": ([1.0], {"units": "days since 31/01/2004"}, "time-units", "2004-01-31", days("2004-02-01")),
    "years": (
        i2(0, 1),
        {"units": "years since 2004-01-01"},
        "time-in-months",
        "days",
        days("2004-01-01", "2005-01-01"),
    ),
    "half months": ([1.5], {"units": "months since 2004-01-01"}, "time-in-months", "days", days("2004-02-15T12")),
    "no date": ([1, 1e30], SINCE, "time-overflow", "declare", days("2004-01-02", "NaT")),
    "coordinates": (f4(1, 2), {"coordinates": "gone"}, "dangling-link", "remove", f4(1, 2)),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_of_meaning_is_repaired(tmp_path, kind, fault):
    values, attributes, rule, choice, expected = FAULTS[fault]
    path = write(tmp_path, kind, values, attributes)
    repair(path, rule, choice)
    found = opened(path)
    assert found.dtype.kind == np.asarray(expected).dtype.kind
    np.testing.assert_array_equal(found, expected)
    if kind in NETCDF and found.dtype.kind == "f":
        with netCDF4.Dataset(path) as file:
            np.testing.assert_array_equal(np.ma.getmaskarray(file["v"][:]), np.isnan(found))


HEALTHY = {
    "count": (np.array([0, 1, 1], "i1"), {"units": "1"}),
    "flags": (np.array([0, 1, 1], "i1"), {"flag_values": np.array([0, 1], "i1"), "flag_meanings": "no yes"}),
    "described days": (np.array([3, 9], "i8"), {"units": "days", "long_name": "frost days"}),
    "deep sea": (f4(-9999, -8000, 200, 4000), {}),
    "saturated": (i2(5, 20000, 32767), {}),
    "declared": (f4(1, -9999, 2), {"missing_value": np.float32(-9999)}),
    "out of the valid range": (f4(1, -9999, 2), {"valid_min": np.float32(0)}),
    "packed range": (i2(2, 4), PACKED | {"valid_range": i2(0, 10)}),
    "scaled floats": (f4(2, 4, 7), PACKED),
    "wind direction": (
        i2(*range(30000, 32767, 400), -32500, -32100),
        {"scale_factor": 360 / 65536, "units": "degrees"},
    ),
    "thirty-day months": ([0.0, 1], {"units": "months since 2004-01-01", "calendar": "360_day"}),
    "lenient units": ([0.0, 1], {"units": "hrs since 2004-1-1 00:00:00 UTC", "calendar": "NOLEAP"}),
    "plain bytes": (np.frombuffer(bytes(range(128, 256)), "S1"), {}),
    "never written before it was converted": (f4(*[9.969209968386869e36] * 2), {}),
    "no time": ([0.0, 1], {"units": "days after sowing"}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_healthy_look_alikes_raise_nothing(tmp_path, kind):
    others = {f"v{at}": ((f"x{at}",), np.asarray(values), attrs) for at, (values, attrs) in enumerate(HEALTHY.values())}
    path = write(tmp_path, kind, f4(1, 2), {}, others=others)
    assert [(found.node, found.message) for found in problems(path)] == []


@pytest.mark.parametrize("kind", KINDS)
def test_what_xarray_writes_raises_nothing(tmp_path, kind):
    dataset = xarray.Dataset(
        {
            "mask": ("time", [True, False, True]),
            "lead": ("time", np.array([1, 2, 3], "m8[h]").astype("m8[ns]")),
            "count": ("time", np.array([0, 4, 0], "i4")),
            "air": ("time", [280.5, NAN, 281]),
            "packed": ("time", [280.5, NAN, 281]),
            "seen": ("time", days("2004-01-01", "NaT", "2004-01-03")),
            "name": ("time", ["é", "b", "c"]),
            "crs": ((), 0, {"grid_mapping_name": "latitude_longitude"}),
        },
        {"time": days("2004-01-01", "2004-01-02", "2004-01-03")},
    )
    path, encoding = tmp_path / "data", {"packed": PACKED | {"dtype": "i2", "_FillValue": -1}}
    if kind in NETCDF:
        encoding["seen"] = {"dtype": "f8"}
        dataset.to_netcdf(path, format="NETCDF4" if kind == "netcdf4" else "NETCDF3_64BIT", encoding=encoding)
    else:
        dataset.to_zarr(path, zarr_format=int(kind[-1]), encoding=encoding)
    assert [(found.node, found.message) for found in problems(path)] == []


@pytest.mark.parametrize("kind", NETCDF)
@pytest.mark.parametrize("name", ["_FillValue", "missing_value"])
def test_a_netcdf_marker_takes_its_variables_type(tmp_path, kind, name):
    path = write(tmp_path, kind, f4(1, -88.8), {name: -88.8})
    repair(path, "marker-type")
    with netCDF4.Dataset(path) as file:
        assert (file["v"].getncattr(name).dtype, file["v"][:].mask.tolist()) == ("f4", [False, True])


@pytest.mark.parametrize("kind", NETCDF)
def test_two_markers_that_both_occur_are_merged(tmp_path, kind):
    path = write(tmp_path, kind, f4(1, -1, -2), {"_FillValue": np.float32(-1), "missing_value": np.float32(-2)})
    assert len(problems(path)[0].repairs) == 1
    repair(path, "marker-conflict", "replace")
    np.testing.assert_array_equal(opened(path), [1, NAN, NAN])


@pytest.mark.parametrize("text", ["-5", base64.b64encode(struct.pack("<f", -5)).decode()])
def test_a_v3_fill_attribute_that_stops_xarray(tmp_path, text):
    path = write(tmp_path, "zarr3", f4(1, -5), {"_FillValue": text})
    repair(path, "marker-as-text")
    np.testing.assert_array_equal(opened(path), [1, NAN])


def test_a_fill_that_hints_at_unsigned_values_is_not_removed_unasked(tmp_path):
    path = write(tmp_path, "netcdf3", np.array([3, -100], "i1"), {"_FillValue": np.int16(255)})
    assert fix(path) == []
    repair(path, "unsigned-marker", "add")
    assert opened(path).tolist() == [3, 156]


def test_a_v2_fill_stops_masking_zeros_and_absent_chunks_stay_zero(tmp_path):
    path = write(tmp_path, "zarr2", i2(4, 0, 0, 0, 1), {}, fill=0)
    assert not (path / "v/1").exists()
    repair(path, "fill-masks-data", "null")
    assert (path / "v/1").exists()
    assert opened(path).tolist() == [4, 0, 0, 0, 1]


def test_a_v2_fill_under_a_bool_marker_is_certainly_wrong(tmp_path):
    path = write(tmp_path, "zarr2", np.array([1, 0, 0, 0], "i1"), {"dtype": "bool"}, fill=0)
    repair(path, "fill-masks-data")
    assert opened(path).tolist() == [True, False, False, False]


@pytest.mark.parametrize(("values", "fill"), [(f4(1, 2, -9999, -9999, 3), -9999), (i2(1, 2, -1, -1, 3), -1)])
def test_a_v3_fill_gets_masked(tmp_path, values, fill):
    path = write(tmp_path, "zarr3", values, {}, fill=fill)
    repair(path, "fill-not-masked", "declare")
    np.testing.assert_array_equal(opened(path), [1, 2, NAN, NAN, 3])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("name", "values", "attributes", "rule"),
    [
        ("v", np.arange(30000, 36000, 500).astype("i2"), PACKED, "packed-overflow"),
        ("v", [1.0], {"units": "days since"}, "time-units"),
        ("time", [0.0, 1, 1, 2], SINCE, "time-repeats"),
    ],
)
def test_what_cannot_be_repaired_is_reported(tmp_path, kind, name, values, attributes, rule):
    others = {"unused": (("y",), f4(1, 2), {})}
    path = write(tmp_path, kind, values, attributes, name=name, others=others)
    before = contents(path)
    assert [(found.rule, found.repairs) for found in problems(path)] == [(rule, ())]
    assert (fix(path), contents(path)) == ([], before)


@pytest.mark.parametrize(("third", "rules"), [(3, []), (2, ["time-repeats"])])
def test_repeats_are_sought_in_the_written_part_of_a_time_axis(tmp_path, third, rules):
    path = write(tmp_path, "zarr3", i2(1, 2, third, 0, 0, 0), SINCE, name="time")
    assert not (path / "time/c/2").exists()
    assert [found.rule for found in problems(path)] == rules


@pytest.mark.parametrize("kind", KINDS)
def test_months_are_rewritten_with_their_bounds(tmp_path, kind):
    others = {"edges": (("time", "nv"), np.array([[0.0, 1], [1, 2]]), {})}
    path = write(
        tmp_path, kind, [0.0, 1], {"units": "months since 2004-01-01", "bounds": "edges"}, name="time", others=others
    )
    repair(path, "time-in-months", "days")
    np.testing.assert_array_equal(opened(path, "edges")[:, 1], days("2004-02-01", "2004-03-01"))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("link", "target"), [("bounds", "edges"), ("grid_mapping", "crs"), ("coordinates", "latitude")]
)
def test_a_dangling_link_is_pointed_at_what_fits(tmp_path, kind, link, target):
    others = {
        "elsewhere": (("x", "nv"), np.array([[7.0, 8], [8, 9]]), {}),
        "edges": (("x", "nv"), np.array([[0.5, 1.5], [1.5, 2.5]]), {}),
        "crs": (("one",), i2(1), {"grid_mapping_name": "latitude_longitude"}),
        "latitude": (("x",), f4(50, 51), {}),
    }
    path = write(tmp_path, kind, f4(1, 2), {link: "lat"}, others=others)
    repair(path, "dangling-link", "use")
    with xarray.open_dataset(path, engine="zarr" if path.is_dir() else "netcdf4", decode_cf=False) as dataset:
        assert dataset["v"].attrs[link] == target


@pytest.mark.parametrize("kind", NETCDF)
def test_text_gets_the_encoding_that_is_chosen(tmp_path, kind):
    chars = np.frombuffer("Пермь".encode("cp1251"), "S1")[None]
    path = write(tmp_path, kind, f4(1, 2), {}, others={"site": (("n", "length"), chars, {})})
    repair(path, "text-encoding", "cp1251")
    assert opened(path, "site").tolist() == ["Пермь"]


@pytest.mark.parametrize("kind", NETCDF)
def test_a_variable_that_was_never_written_only_gets_notes(tmp_path, kind):
    path = write(tmp_path, kind, f4(1, 2), {})
    with netCDF4.Dataset(path, "a") as file:
        file.createVariable("empty", "f4", ("x",)).setncatts({"scale_factor": "2", "coordinates": "gone"})
    assert {(found.node, found.severity) for found in findings(path)} == {("empty", "note")}


def grid(tmp_path, kind):
    others = {"y": (("y",), f4(1, 2), {}), "cover": (("y", "x"), np.arange(1.0, 7).reshape(2, 3), {})}
    path = write(tmp_path, kind, f4(1, 2, 3), {}, name="x", others=others)
    if kind == "zarr2":
        (path / ".zmetadata").unlink()
    else:
        edit_json(path / "zarr.json", lambda document: document.pop("consolidated_metadata"))
    return path


@pytest.mark.parametrize("kind", KINDS[:2])
@pytest.mark.parametrize(
    ("names", "rule"),
    [
        (None, "dimension-names"),
        (["y"], "dimension-names"),
        (["t", "y", "x"], "dimension-names"),
        (["x", "y"], "dimension-sizes"),
    ],
)
def test_dimension_names_are_made_to_fit(tmp_path, kind, names, rule):
    path = grid(tmp_path, kind)
    file, key = ("cover/.zattrs", "_ARRAY_DIMENSIONS") if kind == "zarr2" else ("cover/zarr.json", "dimension_names")
    edit_json(path / file, {key: names} if names else lambda document: document.pop(key))
    repair(path, rule, "")
    assert xarray.open_zarr(path)["cover"].dims == ("y", "x")


@pytest.mark.parametrize("kind", KINDS[:2])
def test_a_short_array_is_lengthened(tmp_path, kind):
    path = write(tmp_path, kind, f4(7, 9), {}, fill=NAN, others={"x": (("x",), f4(1, 2, 3), {})})
    repair(path, "dimension-sizes", "lengthen")
    np.testing.assert_array_equal(opened(path), [7, 9, NAN])


def test_a_lost_dimension_is_restored(tmp_path):
    path = grid(tmp_path, "zarr2")
    edit_json(path / "cover/.zarray", {"shape": [2], "chunks": [2]})
    (path / "cover/0.0").rename(path / "cover/0")
    repair(path, "lost-dimension", "restore")
    assert opened(path, "cover").tolist() == [[1, 2, 3], [4, 5, 6]]


def pyramid(folder, kind, axes="zyx", scales=([2, 0.5, 0.5], [2, 1, 1]), listed="01"):
    path = folder / "image.zarr"
    datasets = [
        {"path": name, "coordinateTransformations": [{"type": "scale", "scale": scales[min(at, 1)]}]}
        for at, name in enumerate(listed)
    ]
    image = {"multiscales": [{"axes": [{"name": name} for name in axes], "datasets": datasets}]}
    group = zarr.create_group(path, zarr_format=int(kind[-1]), attributes=image if kind == "zarr2" else {"ome": image})
    for name, shape in (("0", (5, 15, 22)), ("1", (5, 7, 11))):
        named = (
            {"dimension_names": list("zyx")} if kind == "zarr3" else {"attributes": {"_ARRAY_DIMENSIONS": list("zyx")}}
        )
        group.create_array(name, shape=shape, dtype="u1", **named)[...] = 3
    return path


@pytest.mark.parametrize("kind", KINDS[:2])
@pytest.mark.parametrize(
    ("wrong", "rule"),
    [
        ({"axes": "xyz", "scales": ([0.5, 0.5, 2], [1, 1, 2])}, "ome-axes"),
        ({"axes": "tzyx", "scales": ([1, 2, 0.5, 0.5], [1, 2, 1, 1])}, "ome-axes"),
        ({"scales": ([2, 0.5, 0.5], [4, 1, 1])}, "ome-scale"),
        ({"scales": ([2, 0.5, 0.5], [2, 0.5, 0.5])}, "ome-scale"),
        ({"scales": ([1, 2, 0.5, 0.5], [1, 2, 1, 1])}, "ome-scale"),
        ({"listed": "012"}, "ome-missing-level"),
    ],
)
def test_ome_metadata_is_made_to_fit_its_arrays(tmp_path, kind, wrong, rule):
    sound, path = pyramid(tmp_path / "sound", kind), pyramid(tmp_path, kind, **wrong)
    assert problems(sound) == []
    repair(path, rule, "")
    assert dict(zarr.open_group(path, mode="r").attrs) == dict(zarr.open_group(sound, mode="r").attrs)
