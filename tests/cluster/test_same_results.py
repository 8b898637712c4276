"""A cluster writes and finds what this machine would."""

import json
import os
import shutil

import netCDF4
import numpy as np
import pytest
import xarray
import zarr

from chunkscope.io import DamagedChunk, EncodingRequest, open_store, plan_conversion, plan_recoding
from chunkscope.io.checks import check_store, plan_fix
from chunkscope.io.engine.reader import Reader
from clusters import Midway
from support import FORMATS, VALUES, contents, foreign_store, netcdf4_with_every_type, read_elsewhere


@pytest.mark.parametrize("to", FORMATS[:3])
@pytest.mark.parametrize("kind", FORMATS)
def test_workers_convert_every_format(run, cluster, tmp_path, kind, to):
    source, before = foreign_store(tmp_path, kind), cluster.tasks_run()
    options = ["--to", to, "--chunks", "x=7", "--transpose", "reverse"]
    output = run("convert", source, tmp_path / "there", *options, "--scheduler", cluster.address).output
    assert f"The cluster at {cluster.address} does the work, with 2 workers" in output
    np.testing.assert_array_equal(read_elsewhere(tmp_path / "there", to)[0], VALUES.T)
    assert all(cluster.tasks_run()[name] > before.get(name, 0) for name in ("chunkscope-write", "chunkscope-verify"))
    run("convert", source, tmp_path / "here", *options)
    assert contents(tmp_path / "there") == contents(tmp_path / "here")
    assert sorted(os.listdir(tmp_path)) == [source.name, "here", "there"]


def test_this_machine_decodes_nothing(cluster, tmp_path, monkeypatch):
    with open_store(foreign_store(tmp_path, "zarr3")) as store:
        plan = plan_conversion(store.root, tmp_path / "b.n5", scheduler=cluster.address)
        monkeypatch.delattr(Reader, "decode")
        plan.run()
    np.testing.assert_array_equal(read_elsewhere(tmp_path / "b.n5", "n5")[0], VALUES)


def test_a_zip_of_shards_becomes_other_shards_and_keeps_its_gaps(run, cluster, tmp_path):
    array = zarr.create_array(
        tmp_path / "a", shape=(64, 64), chunks=(4, 4), shards=(8, 16), dtype="i4", fill_value=-1, name="v"
    )
    array[8:20, 30:50] = np.arange(240).reshape(12, 20)
    zipped = shutil.make_archive(tmp_path / "a", "zip", tmp_path / "a")
    run("convert", zipped, tmp_path / "b.zarr", "--shards", "16,32", "--scheduler", cluster.address)
    np.testing.assert_array_equal(read_elsewhere(tmp_path / "b.zarr", "zarr3", "v")[0], array[...])
    assert sorted(contents(tmp_path / "b.zarr/v/c")) == ["0/0", "0/1", "1/0", "1/1"]


def test_text_and_ragged_netcdf_variables_reach_the_workers(run, cluster, tmp_path):
    source = netcdf4_with_every_type(tmp_path / "a.nc")
    for name, values in {"text": ["é", "", "three"], "short": [1, 2, -9, -9, -9], "cloud": [7, 0, 7]}.items():
        run("convert", source, tmp_path / f"{name}.zarr", "--node", name, "--scheduler", cluster.address)
        inside = name if (tmp_path / f"{name}.zarr" / name).exists() else ""
        assert read_elsewhere(tmp_path / f"{name}.zarr", "zarr3", inside)[0].tolist() == values


def test_maps_become_series_through_shared_scratch_files(cluster, tmp_path):
    maps = np.random.default_rng(0).integers(0, 999, (61, 130, 127), "int32")
    zarr.create_array(tmp_path / "a.zarr", data=maps, chunks=(1, 130, 127))
    with open_store(tmp_path / "a.zarr") as store:
        request = EncodingRequest(chunks="-1,8,8")
        plan_conversion(store.root, tmp_path / "b.zarr", None, request, None, cluster.address).run(p := Midway(), 2**20)
    assert p.activities[0] == "Decoding /"
    np.testing.assert_array_equal(zarr.open_array(tmp_path / "b.zarr")[...], maps)
    assert sorted(os.listdir(tmp_path)) == ["a.zarr", "b.zarr"]


@pytest.mark.parametrize("kind", ["zarr2", "netcdf4"])
def test_staged_and_asked_value_changes_reach_the_workers(cluster, tmp_path, kind):
    with open_store(foreign_store(tmp_path, kind)) as store:
        relabel = plan_recoding(store["tas"], EncodingRequest(scale="0.5"), relabel=True).changes
        recode = plan_recoding(
            store.with_changes(relabel)["tas"], EncodingRequest(dtype="int32"), relabel=False
        ).changes
        preview, request = store.with_changes([*relabel, *recode]), EncodingRequest(scale="0.25")
        plan_conversion(preview["tas"], tmp_path / "b.zarr", "zarr3", request, scheduler=cluster.address).run()
    np.testing.assert_array_equal(read_elsewhere(tmp_path / "b.zarr", "zarr3")[0], VALUES.astype("i4") * 2, strict=True)
    np.testing.assert_array_equal(xarray.open_zarr(tmp_path / "b.zarr").tas, VALUES / 2)


def test_staged_repairs_reach_the_workers(cluster, samples, tmp_path):
    with open_store(samples / "broken.zarr") as store:
        chosen = [f.repairs[0].id for f in check_store(store, deep=True) if f.repairs and f.is_problem]
        preview = store.with_changes(plan_fix(store, chosen, deep=True).changes)
        mended = [preview[path] for path in preview.edited_paths if preview[path].record.encoding]
        assert len(mended) > 3
        for array in mended:
            plan_conversion(array, target := tmp_path / array.name, "zarr3", scheduler=cluster.address).run()
            inside = array.name if (target / array.name).exists() else ""
            np.testing.assert_array_equal(read_elsewhere(target, "zarr3", inside)[0], array[...])


def test_a_repair_that_consults_its_open_file_reaches_the_workers(cluster, tmp_path):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        time = file.createVariable("time", "f8", (file.createDimension("time", 3),))
        time[:], time.units = [0, 1, 2], "months since 2004-01-01"
    with open_store(tmp_path / "a.nc") as store:
        repairs = [repair for finding in check_store(store, True) for repair in finding.repairs]
        preview = store.with_changes(next(r for r in repairs if "days" in r.summary).changes)
        plan_conversion(preview.root, tmp_path / "b.zarr", scheduler=cluster.address).run()
    assert read_elsewhere(tmp_path / "b.zarr", "zarr3", "time")[0].tolist() == [0, 31, 60]


def test_netcdf_has_one_writer(run, cluster, tmp_path):
    before = cluster.tasks_run()
    output = run("convert", foreign_store(tmp_path, "n5"), tmp_path / "b.nc", "--scheduler", cluster.address).output
    assert "netCDF has one writer" in output
    assert cluster.tasks_run() == before
    np.testing.assert_array_equal(read_elsewhere(tmp_path / "b.nc", "netcdf4")[0], VALUES)


def test_a_deep_check_finds_the_same(run, cluster, samples):
    stores, before = sorted(samples.iterdir()), cluster.tasks_run().get("chunkscope-check", 0)
    here = json.loads(run("check", *stores, "--deep", "--json", status=1).stdout)
    there = json.loads(run("check", *stores, "--deep", "--json", "--scheduler", cluster.address, status=1).stdout)
    assert there == here
    assert any(finding["chunks"] for finding in there["findings"])
    assert cluster.tasks_run()["chunkscope-check"] > before


def test_values_are_counted_across_tasks(cluster, tmp_path):
    values = np.random.default_rng(0).normal(280, 5, (40, 50)).astype("f4")
    values[::3, 7] = -9999
    zarr.create_array(tmp_path / "a.zarr", name="t", data=values, chunks=(2, 50), dimension_names=["y", "x"])
    with open_store(tmp_path / "a.zarr") as store:
        findings = check_store(store, deep=True, scheduler=cluster.address)
        assert [f.message for f in findings] == [f.message for f in check_store(store, deep=True)]
    assert any("14 " in finding.message and "-9999" in finding.message for finding in findings)


def test_a_damaged_chunk_stops_the_job_and_is_named(cluster, tmp_path):
    source = foreign_store(tmp_path, "zarr3")
    (source / "tas/c/1/2/0").write_bytes(b"nonsense")
    with open_store(source) as store:
        plan = plan_conversion(store.root, tmp_path / "b.zarr", scheduler=cluster.address)
        with pytest.raises(DamagedChunk, match="/tas: chunk c/1/2/0 cannot be read") as damage:
            plan.run()
    assert (damage.value.key, os.listdir(tmp_path)) == ("c/1/2/0", [source.name])
