import csv

import pytest
import tensorstore
import zarr


def listed(run, path):
    run("check", path, "--deep", "--chunk-list", path.with_suffix(".csv"))
    with open(path.with_suffix(".csv"), newline="") as file:
        return [(row["key"], row["chunk"], row["rule"]) for row in csv.DictReader(file)]


@pytest.mark.parametrize(
    ("options", "key", "chunk"),
    [({"zarr_format": 2}, "1.0", "1 0"), ({}, "c/1/0", "1 0"), ({"shards": (4, 4)}, "c/1/0", "")],
)
def test_a_lost_file_is_listed(run, tmp_path, options, key, chunk):
    path = tmp_path / "a.zarr"
    zarr.create_array(path, shape=(8, 8), chunks=(2, 2), dtype="u1", **options)[:] = 1
    (path / key).unlink()
    assert listed(run, path) == [(key, chunk, "missing-chunks")]


def test_a_lost_n5_block_is_listed(run, tmp_path):
    path = tmp_path / "a.n5"
    metadata = {"dimensions": [8, 6], "blockSize": [2, 2], "dataType": "uint8", "compression": {"type": "raw"}}
    spec = {"driver": "n5", "kvstore": {"driver": "file", "path": str(path)}, "metadata": metadata}
    tensorstore.open(spec, create=True).result().write(1).result()
    (path / "3/1").unlink()
    assert listed(run, path) == [("3/1", "3 1", "missing-chunks")]


def test_a_shard_with_gaps_is_not_a_lost_file(run, tmp_path):
    zarr.create_array(tmp_path / "a.zarr", shape=(8,), chunks=(2,), shards=(4,), dtype="u1")[::4] = 1
    assert listed(run, tmp_path / "a.zarr") == []


def test_a_vast_empty_grid_is_counted_and_not_listed(run, tmp_path):
    zarr.create_array(tmp_path / "a.zarr", shape=(10**6, 10**6), chunks=(1, 1), dtype="u1")[0, 0] = 1
    assert "999,999,999,999 of" in run("check", tmp_path / "a.zarr").stdout
    assert listed(run, tmp_path / "a.zarr") == []
