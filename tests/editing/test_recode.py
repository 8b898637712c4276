import json
import os
import shutil
import subprocess
import sys

import netCDF4
import numpy as np
import pytest
import tensorstore
import xarray
import zarr

from chunkscope.io import (
    DeleteAttribute,
    EncodingRequest,
    RenameAttribute,
    SetAttribute,
    factory_for,
    open_store,
    plan_recoding,
    save,
)
from chunkscope.io.commands import change_commands
from chunkscope.io.summary import facts
from support import CHUNKED_FORMATS, FORMATS, VALUES, contents, foreign_store, read_elsewhere

WRITABLE = [
    (kind, name)
    for kind in CHUNKED_FORMATS
    for name, info in factory_for(kind).codecs.items()
    # No installed reader has N5's lz4; its bytes are held against lz4-java's elsewhere.
    if not info.lossy and name != "packbits" and (kind, name) != ("n5", "lz4")
]


def spec_of(path, name="tas"):
    with open_store(path) as store:
        return store[name].spec


@pytest.mark.parametrize(("kind", "codec"), WRITABLE)
def test_other_readers_see_the_same_values_under_every_codec(tmp_path, run, kind, codec):
    path = foreign_store(tmp_path, kind)
    run("recode", path, "--node", "tas", "--codec", codec)
    assert [found.name for found in spec_of(path).codecs] == [codec]
    np.testing.assert_array_equal(read_elsewhere(path, kind)[0], VALUES)


@pytest.mark.parametrize(
    ("kind", "words", "expected"),
    [
        ("zarr2", "--chunks time=-1,x=4 --order F --endian big", {"chunks": (4, 8, 4), "order": (2, 1, 0)}),
        ("zarr3", "--chunks 1,6,5 --shards 2,-1,10 --order 2,0,1", {"shards": (2, 18, 10), "order": (2, 0, 1)}),
        ("n5", "--chunks 3x5x7 --codec none", {"chunks": (3, 5, 7), "codecs": ()}),
        ("netcdf4", "--chunks 4,3,3 --endian big", {"chunks": (4, 3, 3), "dtype": np.dtype(">i2")}),
    ],
)
def test_a_new_layout_in_place(tmp_path, run, kind, words, expected):
    path = foreign_store(tmp_path, kind)
    before = contents(path)
    run("recode", path, *words.split())
    assert {name: getattr(spec_of(path), name) for name in expected} == expected
    np.testing.assert_array_equal(read_elsewhere(path, kind)[0], VALUES)
    run("revert", path)
    assert contents(path) == before


def test_a_relabel_keeps_the_bytes_and_must_fit_them(tmp_path, run):
    path = foreign_store(tmp_path, "n5")
    file = path / "tas/attributes.json"
    file.write_text(file.read_text().replace('"gzip"', '"mystery"'))
    chunks = {key: data for key, data in contents(path).items() if "json" not in key}
    assert "mystery" in run("recode", path, "--node", "tas", "--codec", "zstd", status=2).stderr
    assert "--force" in run("recode", path, "--node", "tas", "--relabel", "--codec", "zstd", status=2).stderr
    run("recode", path, "--node", "tas", "--relabel", "--codec", "gzip")
    assert {key: data for key, data in contents(path).items() if "json" not in key} == chunks
    np.testing.assert_array_equal(read_elsewhere(path, "n5")[0], VALUES)


def test_a_netcdf4_relabel_copies_the_chunks_as_they_are(tmp_path, run):
    path = foreign_store(tmp_path, "netcdf4")
    run("recode", path, "--node", "tas", "--relabel", "--codec", "zlib")
    assert not np.array_equal(read_elsewhere(path, "netcdf4")[0], VALUES)
    run("recode", path, "--node", "tas", "--relabel", "--codec", "shuffle", "--codec", "zlib")
    np.testing.assert_array_equal(read_elsewhere(path, "netcdf4")[0], VALUES)


def test_missing_chunks_stay_missing_and_a_damaged_one_stops_the_job(tmp_path, run):
    path = tmp_path / "a.zarr"
    zarr.create_array(path, shape=(10**6, 10**6), chunks=(10, 10), dtype="u1", zarr_format=2)[25, 999_999] = 7
    run("recode", path, "--chunks", "20,20", "--codec", "gzip")
    assert [name for name in os.listdir(path) if name[0] != "."] == ["1.49999"]
    (path / "1.49999").write_bytes(b"junk")
    before = contents(path)
    assert "chunk 1.49999" in run("recode", path, "--codec", "zstd", status=2).stderr
    assert contents(path) == before


def test_a_filter_that_would_change_values_is_caught_by_the_read_back(tmp_path, run):
    path = tmp_path / "a.zarr"
    zarr.create_array(path, data=np.float32([1e20, 1, 1e-9, 3]), zarr_format=2)
    before = contents(tmp_path)
    assert "differ from the source" in run("recode", path, "--codec", "delta", status=2).stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize("kind", FORMATS)
def test_a_transpose_moves_the_axes_with_their_names(tmp_path, run, kind):
    path = foreign_store(tmp_path, kind)
    run("attrs", path, "--node", "tas", "--set", "resolution=[1, 2, 3]", "--set", "mystery=[4, 5, 6]")
    assert "check mystery" in run("recode", path, "--node", "tas", "--transpose", "time,x,y").stdout
    values, attributes = read_elsewhere(path, kind)
    np.testing.assert_array_equal(values, VALUES.transpose(0, 2, 1))
    assert (list(attributes["resolution"]), list(attributes["mystery"])) == ([1, 3, 2], [4, 5, 6])
    assert spec_of(path).dimension_names == ("time", "x", "y")
    if kind != "n5":
        assert xarray.load_dataset(path, engine="zarr" if "zarr" in kind else None)["tas"].dims == ("time", "x", "y")


def test_the_record_dimension_of_a_classic_file_stays_first(tmp_path, run):
    path = foreign_store(tmp_path, "netcdf3")
    assert "must stay first" in run("recode", path, "--node", "tas", "--transpose", "reverse", status=2).stderr
    assert "netCDF-4" in run("recode", path, "--node", "tas", "--codec", "zlib", status=2).stderr


def test_the_levels_of_an_image_are_transposed_together(tmp_path, run, samples):
    path = shutil.copytree(samples / "cells.ome.zarr", tmp_path / "a.zarr")
    assert "as a whole" in run("recode", path, "--node", "0", "--transpose", "0,3,2,1", status=2).stderr
    run("recode", path, "--transpose", "c,x,y,z")
    for group, names, scale in (("", "cxyz", [1, 0.5, 0.5, 1]), ("labels/nuclei", "xyz", [0.5, 0.5, 1])):
        image = json.loads((path / group / ".zattrs").read_text())["multiscales"][0]
        assert "".join(axis["name"] for axis in image["axes"]) == names
        assert image["datasets"][0]["coordinateTransformations"][0]["scale"] == scale


@pytest.mark.skipif(not shutil.which("bash"), reason="needs a POSIX shell")
@pytest.mark.parametrize("kind", ["zarr3", "netcdf4"])
def test_staged_changes_copied_as_commands_come_to_the_same_store(tmp_path, kind):
    path = foreign_store(tmp_path, kind)
    with open_store(path) as store:
        changes = [
            SetAttribute("", "title", "it's $(touch pwned)\n\x1b[0m; `x`"),
            RenameAttribute("tas", "units", "old units"),
            DeleteAttribute("tas", "long_name"),
            *plan_recoding(
                store.root, EncodingRequest(["zstd:5"], chunks="x=5", offset=-3, dtype="int32"), False
            ).changes,
        ]
        preview = store.with_changes(changes)
        script = "\n".join(change_commands(preview))
        save(preview)
    expected = described(path)
    open_store(path).history.revert()
    assert "\x1b" not in script
    prelude = f'set -e; chunkscope() {{ "{sys.executable}" -m chunkscope.cli "$@"; }}\n'
    subprocess.run(["bash", "-c", prelude + script], cwd=tmp_path, check=True, capture_output=True)
    assert described(path) == expected
    assert not (tmp_path / "pwned").exists()


def described(path):
    with open_store(path) as store:
        return [facts(node) for node in store.walk()]


def test_a_one_byte_type_gets_a_byte_order_when_it_widens(tmp_path, run):
    zarr.create_array(
        tmp_path / "a", data=np.uint8([1, 2]), chunks=(1,), shards={"shape": (2,), "index_location": "start"}
    )
    run("recode", tmp_path / "a", "--dtype", "int16")
    spec = {"driver": "zarr3", "kvstore": {"driver": "file", "path": str(tmp_path / "a")}}
    assert tensorstore.open(spec).result().read().result().tolist() == [1, 2]
    run("recode", tmp_path / "a", "--relabel", "--endian", "big")
    assert tensorstore.open(spec).result().read().result().tolist() == [256, 512]


def test_a_variable_that_stands_for_a_dimension_keeps_it_first(tmp_path, run):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        file.createVariable("x", "i2", [file.createDimension("x", 2), file.createDimension("n", 3)])[:] = 1
    assert "convert it instead" in run("recode", tmp_path / "a.nc", "--transpose", "reverse", status=2).stderr


def test_n5_geometry_moves_at_every_level_that_states_it(tmp_path, run, samples):
    path = shutil.copytree(samples / "neurons.n5", tmp_path / "a.n5")
    run("attrs", path, "--set", "downsamplingFactors=[[1, 1, 1], [2, 2, 1]]", "--set", "dataType=uint8")
    run("attrs", path / "raw", "--set", "pixelResolution=[4, 5]")
    run("recode", path, "--transpose", "reverse")
    run("convert", path, tmp_path / "b.n5")
    with open_store(tmp_path / "b.n5") as store:
        assert (store.root.attrs["downsamplingFactors"][1], store.root.attrs["dataType"]) == ([1, 2, 2], "uint8")
        assert store["raw"].attrs["pixelResolution"] == [1, 5, 4]
