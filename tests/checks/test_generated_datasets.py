"""A generated dataset is written sound and broken. Once repaired, xarray must read the two alike."""

import shutil
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pytest
import xarray
import zarr
from hypothesis import given
from hypothesis import strategies as st
from repairing import CODECS, TYPES, cases, edit_json, few, fix, opened, problems, repair, write

from support import contents

pytestmark = pytest.mark.filterwarnings("ignore")
ZARR, NETCDF = ("zarr2", "zarr3"), ("netcdf4", "netcdf3")
FLOATS, SIGNED = ("float32", "float64"), ("int16", "int32", "int64", "float32", "float64")
SINCE = {"units": "days since 1990-01-21"}
PACKED = {"scale_factor": 0.25, "add_offset": 100.0}
BREAKS = {}


@dataclass
class Variable:
    values: np.ndarray
    attributes: dict = field(default_factory=dict)
    fill: object = None

    def write(self, folder, case):
        folder.mkdir()
        axes = "wzyx"[-len(case.shape) :]
        others = {axis: ((axis,), np.arange(size) * 1.5, {}) for axis, size in zip(axes, case.shape, strict=True)}
        others["latitude"] = ("x",), np.linspace(10, 50, case.shape[-1]), {}
        others["crs"] = ("one",), np.ones(1, "i2"), {"grid_mapping_name": "latitude_longitude"}
        return write(folder, case.format, self.values, self.attributes, self.fill, others=others, case=case)


@st.composite
def datasets(draw, formats=ZARR + NETCDF, types=TYPES, ranks=(1, 2, 3, 4)):
    kind = draw(st.sampled_from(formats))
    return replace(draw(cases([kind if kind in ZARR else "zarr2"], types, ranks, [False])), format=kind)


def breaks(rule, choice=None, **kinds):
    """The decorated function gives the sound variable and the broken one."""

    def register(pair):
        BREAKS[pair.__name__] = pair, rule, choice, datasets(**kinds)
        return pair

    return register


def relabelled(values, sound, broken):
    return Variable(values, sound), Variable(values, broken)


def holed(case, marker):
    values = case.values
    values.flat[case.seed % 7 :: 11] = marker
    return values, values.dtype.type(marker)


@breaks("bool-marker", "add")
def lost_bool(case):
    return relabelled((case.values > case.values.mean()).astype("i1"), {"dtype": "bool"}, {})


@breaks("duration-marker", "add", types=["int64"])
def lost_duration(case):
    return relabelled(case.values, {"units": "hours", "dtype": "timedelta64[ns]"}, {"units": "hours"})


@breaks("unsigned-marker", "add", types=["uint16", "uint32"])
def lost_unsigned(case):
    top = np.iinfo(case.dtype).max
    values = (case.values / case.values.max() * (top - 9)).astype(case.dtype).view(case.dtype[1:])
    return relabelled(values, {"_Unsigned": "true"}, {"valid_max": top - 1})


@breaks("fill-masks-data", "null", formats=["zarr2"], types=TYPES[:6])
def fill_masks_zeros(case):
    values, _ = holed(case, 0)
    return Variable(values), Variable(values, fill=0)


@breaks("fill-not-masked", "declare", formats=["zarr3"], types=SIGNED)
def fill_not_masked(case):
    values, marker = holed(case, -9999)
    return Variable(values, {"missing_value": marker}, marker), Variable(values, fill=marker)


@breaks("marker-as-text", types=SIGNED)
def marker_as_text(case):
    values, marker = holed(case, -5 - case.seed)
    return relabelled(values, {"missing_value": marker}, {"missing_value": str(marker)})


@breaks("marker-type", formats=NETCDF, types=["float32"])
def marker_of_another_type(case):
    values, marker = holed(case, -88.8 - case.seed)
    return relabelled(values, {"_FillValue": marker}, {"_FillValue": -88.8 - case.seed})


@breaks("marker-precision", types=["float64"])
def marker_of_another_precision(case):
    values, marker = holed(case, np.float32(-88.8 - case.seed))
    return relabelled(values, {"missing_value": marker}, {"missing_value": -88.8 - case.seed})


@breaks("marker-out-of-range", types=TYPES[:5])
def marker_out_of_range(case):
    return relabelled(case.values, {}, {"missing_value": 1e20})


@breaks("marker-misnamed", "", types=SIGNED)
def marker_misnamed(case):
    values, marker = holed(case, -5)
    return relabelled(values, {"missing_value": marker}, {"missingValue": marker})


@breaks("marker-conflict", "replace", formats=NETCDF, types=SIGNED)
def markers_in_conflict(case):
    values, marker = holed(case, -1)
    mixed = np.where((values == marker) & (np.indices(case.shape)[-1] % 2 == 0), 2 * marker, values)
    return Variable(values, {"_FillValue": marker}), Variable(
        mixed, {"_FillValue": marker, "missing_value": 2 * marker}
    )


@breaks("undeclared-sentinel", "declare", types=SIGNED)
def undeclared_sentinel(case):
    values, marker = holed(case, 1e20 if case.dtype in FLOATS else -9999 if case.dtype == "int16" else -99999)
    return relabelled(values, {"missing_value": marker}, {})


@breaks("default-fill", types=FLOATS)
def default_fill(case):
    values, marker = holed(case, 9.969209968386869e36)
    return relabelled(values, {"missing_value": marker}, {})


@breaks("packing-as-text", types=TYPES[:4])
def packing_as_text(case):
    return relabelled(case.values, PACKED, {name: str(number) for name, number in PACKED.items()})


@breaks("packed-twice", "remove", types=FLOATS)
def packed_twice(case):
    values = case.values.round() * PACKED["scale_factor"] + PACKED["add_offset"]
    return Variable(values), Variable(values, PACKED)


@breaks("valid-range", types=["int16", "int32"])
def range_in_unpacked_units(case):
    packing = {"scale_factor": 0.25, "add_offset": -9000.0}
    return relabelled(case.values, packing, packing | {"valid_min": -9000.0, "valid_max": -4000.0})


@breaks("time-units", types=TYPES[:6])
def time_units_misspelled(case):
    return relabelled(case.values, SINCE, {"units": ("days Since 1990-01-21", "days_since_1990-01-21")[case.seed % 2]})


@breaks("time-calendar", types=TYPES[:6])
def calendar_misspelled(case):
    right, wrong = (("proleptic_gregorian", "Proleptic Gregorian"), ("360_day", "360 day"))[case.seed % 2]
    return relabelled(case.values, SINCE | {"calendar": right}, SINCE | {"calendar": wrong})


@breaks("time-in-months", "days", types=SIGNED)
def months_as_a_unit(case):
    months, start = case.values.astype(int) % 600, np.datetime64("1990-01")
    days = ((start + months).astype("M8[D]") - start).astype(case.dtype)
    return (
        Variable(days, {"units": "days since 1990-01-01"}),
        Variable(months.astype(case.dtype), {"units": "months since 1990-01-01"}),
    )


@breaks("time-overflow", "declare", types=FLOATS)
def sentinel_that_is_no_date(case):
    values, marker = holed(case, 1e30)
    return relabelled(values.round(), SINCE | {"missing_value": marker}, SINCE)


@breaks("dangling-link", "use")
def dangling_link(case):
    link, target = (("coordinates", "latitude"), ("grid_mapping", "crs"))[case.seed % 2]
    return relabelled(case.values, {link: target}, {link: "lat"})


def assert_read_alike(path, sound):
    found, expected = (
        xarray.load_dataset(each, engine="zarr" if each.is_dir() else "netcdf4", decode_coords="all")["v"]
        for each in (path, sound)
    )
    xarray.testing.assert_equal(found, expected)
    assert found.dtype.kind == expected.dtype.kind


@pytest.mark.parametrize("name", BREAKS)
@few
@given(data=st.data())
def test_a_fault_of_meaning_gives_the_sound_values_back(name, data):
    pair, rule, choice, kinds = BREAKS[name]
    case = data.draw(kinds)
    with tempfile.TemporaryDirectory() as folder:
        sound, broken = (each.write(Path(folder, str(at)), case) for at, each in enumerate(pair(case)))
        assert [(found.rule, found.message) for found in problems(sound)] == []
        repair(broken, rule, choice)
        assert_read_alike(broken, sound)


def unconsolidate(case, path):
    if case.format == "zarr2":
        (path / ".zmetadata").unlink()
    else:
        edit_json(path / "zarr.json", lambda document: document.pop("consolidated_metadata"))


@pytest.mark.parametrize("how", ["missing", "too few", "too many", "reversed"])
@few
@given(case=datasets(ZARR, ranks=(2, 3, 4)))
def test_dimension_names_come_back(how, case):
    names = list("wzyx"[-len(case.shape) :])
    wrong = {"missing": None, "too few": names[1:], "too many": ["t", *names], "reversed": names[::-1]}[how]
    file, key = ("v/.zattrs", "_ARRAY_DIMENSIONS") if case.format == "zarr2" else ("v/zarr.json", "dimension_names")
    with tempfile.TemporaryDirectory() as folder:
        sound, broken = (Variable(case.values).write(Path(folder, name), case) for name in "ab")
        unconsolidate(case, broken)
        edit_json(broken / file, {key: wrong} if wrong else lambda document: document.pop(key))
        repair(broken, "dimension-sizes" if how == "reversed" else "dimension-names", "")
        assert_read_alike(broken, sound)


@few
@given(case=datasets(ZARR, TYPES[:4]))
def test_stale_consolidated_metadata_is_rebuilt(case):
    with tempfile.TemporaryDirectory() as folder:
        sound = Variable(case.values, PACKED | {"units": "K"}).write(Path(folder, "a"), case)
        broken = Variable(case.values).write(Path(folder, "b"), case)
        shutil.copytree(sound / "v", broken / "v", dirs_exist_ok=True)
        repair(broken, "stale-consolidated")
        assert_read_alike(broken, sound)


@few
@given(case=datasets(ZARR))
def test_a_lost_group_file_is_written(case):
    with tempfile.TemporaryDirectory() as folder:
        sound, broken = (Variable(case.values).write(Path(folder, name), case) for name in "ab")
        unconsolidate(case, broken)
        (broken / (".zgroup" if case.format == "zarr2" else "zarr.json")).unlink()
        repair(broken, "missing-group-file", "write")
        assert_read_alike(broken, sound)


@few
@given(case=datasets(NETCDF), encoding=st.sampled_from(["cp1251", "cp1252"]))
def test_text_comes_back_in_its_encoding(case, encoding):
    word = {"cp1251": "Пермь", "cp1252": "Évora"}[encoding]
    words = np.array([f"{word} {number % 10}" for number in case.values.astype(int).flat]).reshape(case.shape)
    chars = np.char.encode(words, encoding)[..., None].view("S1")
    others = {"site": ((*"abcd"[: words.ndim], "length"), chars, {})}
    with tempfile.TemporaryDirectory() as folder:
        path = write(Path(folder), case.format, [1.5, 2], {}, others=others)
        repair(path, "text-encoding", encoding)
        assert opened(path, "site").tolist() == words.tolist()


def overflowed(case):
    ramp = np.linspace(24000, 40000, case.shape[-1]) + case.values / case.values.max() * 200
    return {"values": ramp.astype(int).astype("i2"), "attributes": PACKED, "case": case}


def repeated(case):
    stamps = np.arange(1, 1 + case.shape[-1]).astype(case.dtype)
    stamps[1 + case.seed % (len(stamps) - 1)] -= 1
    return {"values": stamps, "attributes": SINCE, "name": "time"}


@pytest.mark.parametrize(("spoil", "rule"), [(overflowed, "packed-overflow"), (repeated, "time-repeats")])
@few
@given(case=datasets(types=SIGNED))
def test_lost_values_are_reported_and_left_alone(spoil, rule, case):
    with tempfile.TemporaryDirectory() as folder:
        path = write(Path(folder), case.format, **spoil(case), others={"other": (("n",), np.arange(2.0), {})})
        before = contents(path)
        assert [(found.rule, found.repairs) for found in problems(path)] == [(rule, ())]
        assert (fix(path), contents(path)) == ([], before)


@few
@given(case=datasets(["zarr2"]))
def test_a_v3_group_file_that_hides_the_arrays_is_moved_aside(case):
    with tempfile.TemporaryDirectory() as folder:
        sound, broken = (Variable(case.values).write(Path(folder, name), case) for name in "ab")
        (broken / "zarr.json").write_text('{"zarr_format": 3, "node_type": "group"}')
        repair(broken, "two-zarr-versions", "keep-v2")
        assert_read_alike(broken, sound)


@few
@given(case=datasets(NETCDF, ranks=(2, 3, 4)))
def test_a_cut_netcdf_file_is_reported_and_left_alone(case):
    with tempfile.TemporaryDirectory() as folder:
        path = write(Path(folder), case.format, case.values, {}, case=case)
        path.write_bytes(path.read_bytes()[: -5 - case.seed % 200])
        before = contents(path)
        assert {found.rule for found in problems(path)} == {"cut-file"}
        assert (fix(path), contents(path)) == ([], before)


@pytest.mark.parametrize("rule", ["ome-axes", "ome-scale"])
@few
@given(case=datasets(ZARR, ranks=(2, 3, 4)))
def test_ome_metadata_comes_back(rule, case):
    axes = list("tzyx"[-len(case.shape) :])
    levels = {"0": case.values, "1": case.values[..., ::2, ::2]}

    def metadata(names, scales):
        datasets = [
            {"path": name, "coordinateTransformations": [{"type": "scale", "scale": scale}]}
            for name, scale in zip(levels, scales, strict=True)
        ]
        image = {"multiscales": [{"axes": [{"name": name} for name in names], "datasets": datasets}]}
        return image if case.format == "zarr2" else {"ome": image}

    scales = [[3] * (len(axes) - 2) + [side, side] for side in (0.5, 1)]
    wrong = (axes[::-1], [scale[::-1] for scale in scales]) if rule == "ome-axes" else (axes, [scales[0]] * 2)
    named = {"dimension_names": axes} if case.format == "zarr3" else {"attributes": {"_ARRAY_DIMENSIONS": axes}}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "image.zarr")
        group = zarr.create_group(path, zarr_format=int(case.format[-1]), attributes=metadata(*wrong))
        for name, values in levels.items():
            group.create_array(name, data=values, compressors=CODECS[case.format][case.codec], **named)
        repair(path, rule, "")
        assert dict(zarr.open_group(path, mode="r").attrs) == metadata(axes, scales)
