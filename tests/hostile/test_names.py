"""No name from a store leads a read or a write outside it."""

import json
import os
import sys
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from bad_stores import write
from fuzzing import PAYLOAD, V2, V3, classic

from chunkscope.io import open_store, paths
from chunkscope.io.storage import DirectoryStorage
from support import contents, read

GROUP = {"zarr_format": 2}
ESCAPES = ("../secret", "a/../../secret", "..\\secret", "{outside}/secret")
_opened = []
sys.addaudithook(
    lambda event, given: _opened[-1].append(str(given[0])) if _opened and event in ("open", "os.scandir") else None
)


@pytest.fixture
def outside(tmp_path):
    """A folder for the store, beside an array that nothing may touch."""
    secret = write(tmp_path / "secret", {".zarray": V2, "zarr.json": V3, "0.0": PAYLOAD})
    before = contents(secret)
    _opened.append([])
    yield tmp_path
    assert not [path for path in _opened.pop() if Path(os.path.abspath(path)).is_relative_to(secret)]
    assert contents(secret) == before
    assert {path.name.partition(".")[0] for path in tmp_path.iterdir()} <= {"secret", "store", "out"}


def every_repair(run_any, store):
    findings = json.loads(run_any("check", store, "--deep", "--json").stdout)["findings"]
    for repair in (repair for finding in findings for repair in finding["repairs"]):
        if "Saved" in run_any("fix", store, "--only", "--apply", repair["id"]).output:
            assert run_any("revert", store).exit_code == 0


@pytest.mark.parametrize("escape", ESCAPES)
@pytest.mark.parametrize("version", [2, 3])
def test_paths_in_metadata_stay_inside(outside, run_any, escape, version):
    escape = escape.format(outside=outside)
    axes = [{"name": name, "type": "space"} for name in "yx"]
    scale = [{"type": "scale", "scale": [1, 1]}]
    levels = [{"path": path, "coordinateTransformations": scale} for path in ("0", escape)]
    image = {"multiscales": [{"version": "0.4", "axes": axes, "datasets": levels}], "labels": [escape]}
    links = {"coordinates": escape, "bounds": escape, "grid_mapping": escape, "units": f"days since {escape}"}
    if version == 2:
        listing = {".zgroup": GROUP, f"{escape}/.zarray": V2, f"0/{escape}": {}, escape: {}}
        files = {".zgroup": GROUP, ".zattrs": image, ".zmetadata": {"metadata": listing}, "0/.zarray": V2}
        files |= {"0/.zattrs": links | {"_ARRAY_DIMENSIONS": [escape, "x"]}, "0/0.0": PAYLOAD}
    else:
        listing = {"kind": "inline", "must_understand": False, "metadata": {escape: V3}}
        root = {"zarr_format": 3, "node_type": "group", "attributes": {"ome": image}, "consolidated_metadata": listing}
        files = {"zarr.json": root, "0/zarr.json": V3 | {"attributes": links, "dimension_names": [escape, "x"]}}
    store = write(outside / "store.zarr", files)
    every_repair(run_any, store)
    for target in ("out.zarr", "out.n5", "out.nc"):
        run_any("convert", store, outside / target)
    assert run_any("info", store, "--node", escape).exit_code == 2
    assert run_any("attrs", store, "--node", "0", "--set", "a=1").exit_code == 0


@pytest.mark.parametrize("on_windows", [False, True])
def test_zip_entries_stay_inside(outside, run, monkeypatch, on_windows):
    monkeypatch.setattr(paths, "IS_WINDOWS", on_windows)
    with zipfile.ZipFile(store := outside / "store.zip", "w") as archive:
        for name in ("", "../up/", "a/../../up/", "..\\up\\", "/rooted/", "C:/drive/", ".. /up/"):
            archive.writestr(name + ".zgroup", json.dumps(GROUP))
        archive.writestr("D:notes.txt", "")
    run("attrs", store, "--set", "a=1", "--output", outside / "out.zarr")
    run("convert", store, outside / "out.n5")
    harmless_here = set() if on_windows else {"C:", ".. ", "D:notes.txt"}
    assert {path.name for path in (outside / "out.zarr").iterdir()} == {".zgroup", ".zattrs", "rooted"} | harmless_here


def test_a_backslash_leads_nowhere_on_windows(tmp_path, monkeypatch):
    storage = DirectoryStorage(write(tmp_path, {"..\\up/0": b"data"}))
    assert storage.read("..\\up/0") == b"data"
    monkeypatch.setattr(paths, "IS_WINDOWS", True)
    assert (storage.read("..\\up/0"), storage.size("..\\up/0"), storage.entries("..\\up")) == (None, None, None)


def test_hdf5_never_opens_another_file(tmp_path, run_any):
    with h5py.File(tmp_path / "other.h5", "w") as other:
        other["a"] = np.full(4, 31337, "<i4")
    (tmp_path / "raw").write_bytes(np.full(4, 31337, "<i4").tobytes())
    with h5py.File(store := tmp_path / "store.h5", "w") as file:
        file["own"] = np.arange(4)
        file["linked"], file["root"] = (h5py.ExternalLink(tmp_path / "other.h5", path) for path in ("a", "/"))
        file["through"] = h5py.SoftLink("/root/a")
        file.create_dataset("external", (4,), "<i4", external=[(tmp_path / "raw", 0, 16)])
        layout = h5py.VirtualLayout((4,), "<i4")
        layout[:] = h5py.VirtualSource(tmp_path / "other.h5", "a", (4,))
        file.create_virtual_dataset("virtual", layout)
    before = contents(tmp_path)
    with open_store(store) as opened:
        problems = {node.path: node.problem for node in opened.walk() if node.problem}
    assert problems.keys() == {"linked", "root", "through", "external", "virtual"}
    assert all("not followed" in problem for problem in problems.values())
    for name in problems:
        assert run_any("recode", store, "--node", name, "--codec", "zlib").exit_code == 2
        assert run_any("attrs", store, "--node", name, "--set", "a=1").exit_code == 2
        assert run_any("convert", store, tmp_path / "out.zarr", "--node", name).exit_code == 2
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("stored", "node"),
    [("..", "%2E%2E"), (".", "%2E"), ("", "%00"), ("../../up", "..%2F..%2Fup"), ("/up", "%2Fup"), ("x", "x")],
)
def test_a_classic_name_that_is_no_path_is_spelled_out(outside, run, stored, node):
    store = write(outside, {"store.nc": classic(1, stored)}) / "store.nc"
    values = np.arange(6).reshape(2, 3)
    run("attrs", store, "--node", node, "--set", "title=kept")
    run("recode", store, "--node", node, "--dtype", "int32")
    run("convert", store, outside / "out.zarr")
    for path in (store, outside / "out.zarr"):
        np.testing.assert_array_equal(read(path, node), values)
        assert list(read(path, "x~1" if stored == "x" else "x")) == [1, 2, 3]


def test_an_hdf5_name_that_is_no_path_is_spelled_out(outside, run):
    with h5py.File(store := outside / "store.h5", "w") as file:
        file.create_group("..")["_nc4_non_coord_"] = [1, 2]
    run("attrs", store, "--node", "%2E%2E/%00", "--set", "title=kept")
    run("convert", store, outside / "out.zarr")
    assert list(read(outside / "out.zarr", "%2E%2E/%00")) == [1, 2]


@pytest.mark.parametrize(
    ("name", "on_windows"),
    [
        *((name, False) for name in ("..\\up", "zarr.json", "ZARR.JSON", ".zattrs", "attributes.json", "__MACOSX")),
        *((name, True) for name in ("C:", "D:up", "a:stream", "NUL", "con.txt", ".. ", "zarr.json.")),
    ],
)
@pytest.mark.parametrize("target", ["out.zarr", "out.n5"])
def test_a_name_that_no_folder_can_have_is_refused(outside, run, monkeypatch, name, on_windows, target):
    store = write(outside, {"store.nc": classic(1, name)}) / "store.nc"
    monkeypatch.setattr(paths, "IS_WINDOWS", on_windows)
    assert "cannot have this name" in run("convert", store, outside / target, status=2).output
    assert not (outside / target).exists()


@pytest.mark.parametrize("path", ["../victim", "link/victim"])
def test_a_history_that_came_along_cannot_replace_other_files(tmp_path, run, path):
    store = write(tmp_path / "store.zarr", {".zgroup": GROUP})
    (store / "link").symlink_to(tmp_path)
    journal = {"state": "swapping", "time": "", "summary": [], "watched": {}, "steps": [{"kind": "out", "path": path}]}
    write(tmp_path / "store.zarr.chunkscope", {"saves/000001/journal.json": journal, "saves/000001/0.old": b"planted"})
    assert "leads outside" in run("revert", store, status=2).output
    assert not (tmp_path / "victim").exists()
