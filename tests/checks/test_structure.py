"""Faults of a store's files as a whole, and the two commands."""

import bz2
import csv
import gzip
import json
import shutil
import zlib
from pathlib import Path

import h5py
import netCDF4
import numcodecs
import numpy as np
import pytest
import tensorstore
import xarray
import zarr
from repairing import Case, edit_json, findings, fix, problems, repair

from chunkscope.io import open_store, save_copy
from chunkscope.io.checks import plan_fix
from chunkscope.io.checks.reporting import rules_reference
from chunkscope.io.samples import SAMPLE_NOTES, write_sample
from chunkscope.io.samples.broken import write_broken_sample
from support import FORMATS, VALUES, contents, foreign_store, read_elsewhere

pytestmark = pytest.mark.filterwarnings("ignore")
ZARRS = ("zarr2", "zarr3")
ARRAY_FILES = {"zarr2": "tas/.zarray", "zarr3": "tas/zarr.json"}
CASE = Case("zarr2", "uint16", (26, 58), (16, 24), "zlib", 1)


def is_whole(path, kind):
    return np.array_equal(read_elsewhere(path, kind)[0], VALUES)


@pytest.mark.parametrize("kind", FORMATS)
def test_foreign_stores_are_clean_and_checking_writes_nothing(tmp_path, kind, run):
    path = foreign_store(tmp_path, kind)
    before = contents(tmp_path)
    run("check", path, "--deep")
    run("fix", path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", [name for name in SAMPLE_NOTES if name != "broken.zarr"])
def test_the_sound_samples_are_clean(tmp_path, name):
    assert [found.message for found in problems(write_sample(name, tmp_path))] == []


@pytest.mark.parametrize("kind", ZARRS)
def test_stale_consolidated_metadata_is_rebuilt(tmp_path, kind):
    path = foreign_store(tmp_path, kind)
    zarr.open_array(path / "tas", mode="r+").attrs["units"] = "degC"
    zarr.open_group(path, mode="r+", use_consolidated=False).create_group("new").create_array("a", data=np.arange(3))
    shutil.rmtree(path / "time")
    repair(path, "stale-consolidated")
    group = zarr.open_group(path, mode="r", use_consolidated=True)
    assert (sorted(group), group["tas"].attrs["units"], group["new/a"].shape) == (["new", "tas"], "degC", (3,))


@pytest.mark.parametrize("kind", ZARRS)
@pytest.mark.parametrize(("kept", "rule"), [(None, "missing-array-file"), (0, "damaged-json"), (90, "damaged-json")])
def test_lost_metadata_comes_back_from_its_consolidated_copy(tmp_path, kind, kept, rule):
    file = (path := foreign_store(tmp_path, kind)) / ARRAY_FILES[kind]
    file.unlink() if kept is None else file.write_bytes(file.read_bytes()[:kept])
    assert fix(path) == []
    repair(path, rule, "restore")
    assert np.array_equal(zarr.open_array(path / "tas", mode="r")[...], VALUES)


@pytest.mark.parametrize("kind", ZARRS)
def test_consolidated_metadata_that_is_the_only_right_copy_is_not_overwritten_unasked(tmp_path, kind):
    path = foreign_store(tmp_path, kind)
    edit_json(path / ARRAY_FILES[kind], {"dtype": "<i8"} if kind == "zarr2" else {"data_type": "int64"})
    assert fix(path) == []
    repair(path, "item-size", "int16")
    assert is_whole(path, kind)


def test_damaged_consolidated_metadata_and_an_array_are_repaired_in_one_save(tmp_path):
    path = foreign_store(tmp_path, "zarr2")
    (path / ".zmetadata").write_text('{"metadata": {')
    edit_json(path / "tas/.zarray", {"compressor": {"id": "zlib", "level": 1}})
    assert sorted(fix(path)) == ["stale-consolidated", "wrong-compressor"]
    assert np.array_equal(xarray.open_zarr(path, consolidated=True)["tas"], VALUES)


@pytest.mark.parametrize("kind", ZARRS)
def test_a_missing_group_file_is_written_when_asked(tmp_path, kind):
    path = tmp_path / "data.zarr"
    zarr.create_array(path, name="inner/tas", data=VALUES, zarr_format=int(kind[-1]))
    (path / "inner" / (".zgroup" if kind == "zarr2" else "zarr.json")).unlink()
    (path / "notes").mkdir()
    repair(path, "missing-group-file", "write")
    assert np.array_equal(zarr.open_group(path, mode="r")["inner"]["tas"][...], VALUES)


def test_a_v3_group_file_that_hides_v2_nodes_is_moved_aside(tmp_path):
    path = foreign_store(tmp_path, "zarr2")
    (path / "zarr.json").write_text('{"zarr_format": 3, "node_type": "group"}')
    repair(path, "two-zarr-versions", "keep-v2")
    assert is_whole(path, "zarr2")


@pytest.mark.parametrize("keep", ["v2", "v3"])
def test_either_of_two_disagreeing_versions_can_be_kept(tmp_path, keep):
    path, other = CASE.write(tmp_path), Case("zarr3", "float32", (5,), (5,), "gzip", 1)
    shutil.copytree(other.write(tmp_path), path, dirs_exist_ok=True)
    fix(path, f"two-zarr-versions:keep-{keep}@/")
    np.testing.assert_array_equal(CASE.read(path), (CASE if keep == "v2" else other).values)


def test_leftover_chunks_move_into_the_history(tmp_path):
    case = Case("zarr3", "uint16", (26, 58), (16, 24), "gzip", 1)
    path = case.write(tmp_path)
    case.edit(path, {"shape": [16, 58]})
    before = contents(path)
    repair(path, "chunks-outside-shape", "move-out")
    assert sorted(contents(path)) == ["c/0/0", "c/0/1", "c/0/2", "zarr.json"]
    with open_store(path) as store:
        store.history.revert()
    assert contents(path) == before


@pytest.mark.parametrize(
    ("kind", "wrong", "rule", "choice"),
    [
        ("zarr2", {"dtype": "uint16"}, "type-spelling", "little"),
        ("zarr2", {"shape": ["26", 58.0], "order": "c"}, "key-spelling", None),
        ("zarr2", {"fill_value": "NaN"}, "fill-spelling", "null"),
        ("zarr2", {"compressor": {"id": "gzipp"}}, "unreadable", None),
        ("zarr2", {"chunks": [16, 20]}, "chunk-shape", "16x24"),
        ("zarr3", {"data_type": "<u2"}, "type-spelling", None),
        ("zarr3", {"fill_value": None}, "fill-spelling", ":0"),
        ("zarr3", {"codecs": [{"name": "gzip", "configuration": {"level": 3}}]}, "bytes-codec", "little"),
        ("zarr3", {"chunk_grid": {"type": "regular", "chunk_shape": [16, 24], "separator": "/"}}, "draft-v3", None),
        ("zarr3", {"author": "someone"}, "unknown-field", "move"),
        ("n5", {"dataType": "UINT16"}, "type-spelling", None),
        ("n5", {"blockSize": [16, 20]}, "wrong-block-size", "declare"),
        ("n5", {"axes": ["x", "y", "z"]}, "n5-axis-count", "fit"),
    ],
)
def test_a_spelling_that_tensorstore_refuses(tmp_path, kind, wrong, rule, choice):
    case = Case(kind, "uint16", (26, 58), (16, 24), "gzip", 1)
    path = case.write(tmp_path)
    case.edit(path, wrong)

    def read():
        spec = {"driver": kind.removesuffix("2"), "kvstore": {"driver": "file", "path": str(path)}}
        return tensorstore.open(spec, read=True).result().read().result()

    with pytest.raises(ValueError):
        read()
    repair(path, rule, choice)
    np.testing.assert_array_equal(read(), case.values)


def test_a_brace_that_closes_too_early_does_not_cost_the_entries_after_it(tmp_path):
    path = CASE.write(tmp_path)
    (path / ".zattrs").write_text('{"units": "K"}, "note": "kept"}')
    repair(path, "damaged-json", "join")
    assert dict(zarr.open_array(path, mode="r").attrs) == {"units": "K", "note": "kept"}


def test_a_shape_that_alone_is_reversed(tmp_path):
    path = CASE.write(tmp_path)
    CASE.edit(path, {"shape": CASE.shape[::-1]})
    (path / "0.3").write_bytes((path / "0.0").read_bytes())
    assert all("turn" not in offer.id for found in problems(path) for offer in found.repairs)
    (path / "0.3").unlink()
    repair(path, "chunks-outside-shape", "turn")
    np.testing.assert_array_equal(CASE.read(path), CASE.values)


def test_integers_declared_as_floats(tmp_path):
    case = Case("zarr2", "int32", (26, 58), (16, 24), "zlib", 1)
    path = case.write(tmp_path)
    case.edit(path, {"dtype": "<f4"})
    repair(path, "wrong-type", "int32")
    np.testing.assert_array_equal(case.read(path), case.values)


@pytest.mark.parametrize("kind", ["netcdf3", "netcdf4"])
def test_swapped_bytes_in_netcdf(tmp_path, kind):
    values = Case("", "float32", VALUES.shape, (), "", 1).values
    path = foreign_store(tmp_path, kind, values.byteswap())
    repair(path, "wrong-byte-order", "swap")
    np.testing.assert_array_equal(read_elsewhere(path, kind)[0], values)


@pytest.mark.parametrize(
    ("encode", "count", "rule", "choice"),
    [
        (gzip.compress, 4, "wrong-compressor", None),
        (bytes, 4, "wrong-compressor", None),
        (bz2.compress, 1, "mixed-compressors", "recompress"),
        (lambda data: zlib.compress(numcodecs.Shuffle(2).encode(data)), 4, "wrong-shuffle", "relabel"),
    ],
)
def test_netcdf4_chunks_that_were_written_past_their_filters(tmp_path, encode, count, rule, choice):
    path, values = tmp_path / "direct.nc", Case("", "uint16", (32, 48), (), "", 1).values
    with netCDF4.Dataset(path, "w") as file:
        file.createDimension("y", 32), file.createDimension("x", 48)
        file.createVariable("v", "u2", ("y", "x"), zlib=True, shuffle=False, chunksizes=(16, 24))[...] = values
    with h5py.File(path, "r+") as file:
        for y, x in [(0, 0), (0, 24), (16, 0), (16, 24)][:count]:
            file["v"].id.write_direct_chunk((y, x), encode(values[y : y + 16, x : x + 24].tobytes()))
    repair(path, rule, choice)
    np.testing.assert_array_equal(read_elsewhere(path, "netcdf4", "v")[0], values)


def test_an_undeclared_packbits_filter(tmp_path):
    case, mask = Case("zarr2", "bool", (26, 58), (16, 24), "zlib", 1), CASE.values % 3 == 0
    path = case.write(tmp_path, mask, filters=[numcodecs.PackBits()], fill_value=False)
    case.edit(path, {"filters": None})
    repair(path, "item-size", "packbits")
    np.testing.assert_array_equal(case.read(path), mask)


@pytest.mark.parametrize("kind", ZARRS)
@pytest.mark.parametrize(("spelled", "meant"), [("nan", np.nan), (np.nan, np.nan), ("-inf", -np.inf), ("1e3", 1000)])
def test_a_float_fill_keeps_its_value_when_respelled(tmp_path, kind, spelled, meant):
    case = Case(kind, "float32", (26, 58), (16, 24), "gzip", 1)
    path = case.write(tmp_path)
    case.chunk_files(path)[0].unlink()
    case.edit(path, {"fill_value": spelled})
    repair(path, "fill-spelling")
    spec = {"driver": kind.removesuffix("2"), "kvstore": {"driver": "file", "path": str(path)}}
    np.testing.assert_array_equal(tensorstore.open(spec).result()[0, 0].read().result(), meant)


def test_netcdf_cs_shuffle_size_of_zero_is_spelled_out(tmp_path):
    path = CASE.write(tmp_path, filters=[numcodecs.Shuffle(2)])
    CASE.edit(path, {"filters": [{"id": "shuffle", "elementsize": 0}]})
    repair(path, "codec-settings", "correct")
    np.testing.assert_array_equal(CASE.read(path), CASE.values)


@pytest.mark.parametrize("kind", ["zarr2", "netcdf3"])
def test_units_that_name_a_variable_take_its_date(tmp_path, kind):
    dataset = xarray.Dataset({"start": ((), b"2019-06-05 12:00"), "t": ("n", [30.0], {"units": "seconds since start"})})
    dataset.to_zarr(tmp_path / "d", zarr_format=2) if kind == "zarr2" else dataset.to_netcdf(
        tmp_path / "d", format="NETCDF3_64BIT"
    )
    repair(tmp_path / "d", "time-units")
    with xarray.open_dataset(tmp_path / "d", engine="zarr" if kind == "zarr2" else "netcdf4") as repaired:
        assert repaired["t"].values[0] == np.datetime64("2019-06-05T12:00:30")


def test_a_repaired_zip_is_saved_as_a_copy(tmp_path):
    path = CASE.write(tmp_path, chunk_key_encoding={"name": "v2", "separator": "/"})
    CASE.edit(path, lambda document: document.pop("dimension_separator"))
    (path / ".zarray").write_text((path / ".zarray").read_text() + "}")
    with open_store(shutil.make_archive(tmp_path / "data", "zip", path)) as store:
        copy = save_copy(store.with_changes(plan_fix(store).changes), tmp_path / "copy.zarr")
    np.testing.assert_array_equal(CASE.read(copy), CASE.values)


@pytest.mark.parametrize("form", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_a_cut_netcdf_file_names_its_loss_and_keeps_the_rest(tmp_path, form, run):
    path, values = tmp_path / "cut.nc", np.arange(40_000, dtype="f4").reshape(4, -1)
    with netCDF4.Dataset(path, "w", format=form) as file:
        file.createDimension("t", None), file.createDimension("x", values.shape[1])
        file.createVariable("v", "f4", ("t", "x"))[...] = values
    path.write_bytes(path.read_bytes()[:-50_000])
    before = contents(path)
    *whole_file, found = problems(path)
    assert [each.rule for each in whole_file] == ["cut-file"] * (form == "NETCDF4")
    assert (found.rule, found.keys, found.repairs) == ("cut-file", ["2.0", "3.0"], ())
    with open_store(path) as store:
        np.testing.assert_array_equal(store["v"][:2], values[:2])
    run("fix", path, status=1)
    assert contents(path) == before
    path.write_bytes(path.read_bytes()[:30])
    assert "unreadable" in run("check", path, status=1).output


def test_check_takes_many_stores_and_goes_on_past_one_that_is_none(tmp_path, run):
    sound, broken = CASE.write(tmp_path), write_broken_sample(tmp_path)
    run("check", sound)
    first = json.loads(run("check", sound, broken, "--json", status=1).stdout)["findings"]
    assert {found["store"] for found in first} == {str(broken)}
    assert first == json.loads(run("check", broken, "--json", status=1).stdout)["findings"]
    assert "wrong-order" in run("check", tmp_path / "nothing", broken, status=2).stdout
    run("check", broken / "rain", "--ignore", "wrong-byte-order")


def test_fix_makes_one_save_of_the_certain_and_the_chosen(tmp_path, run):
    path = write_broken_sample(tmp_path)
    before = contents(path)
    run("fix", path, "--dry-run", status=1)
    assert "No repair" in run("fix", path, "--apply", "wrong-order:F@/wind", status=2).stderr
    assert contents(path) == before
    run("fix", path, "--only", "--apply", "wrong-order:C@/wind", status=1)
    assert [name for name, data in contents(path).items() if data != before[name]] == ["wind/.zarray"]
    run("revert", path)
    chosen = [offer.id for found in findings(path) for offer in found.repairs[:1] if not offer.certain]
    run("fix", path, *(word for name in chosen for word in ("--apply", name)), status=1)
    assert [found.rule for found in problems(path)] == ["damaged-chunks"]
    run("revert", path)
    assert contents(path) == before


def test_the_chunk_list_keeps_text_from_a_store_as_text(tmp_path, run, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = CASE.write(tmp_path).rename("=1+1\x1b[2J")
    (path / "1.2").write_bytes(b"")
    assert "\x1b" not in run("check", path, "--chunk-list", "lost.csv", status=1).output
    with open("lost.csv", newline="") as file:
        assert list(csv.reader(file))[1:] == [["'=1+1\\x1b[2J", "/", "1.2", "1 2", "damaged-chunks"]]
    run("check", path, "--chunk-list", "lost.csv", status=2)


def test_the_rule_reference_is_current():
    assert (Path(__file__).parents[2] / "docs/rules.md").read_text("utf-8") == rules_reference()
