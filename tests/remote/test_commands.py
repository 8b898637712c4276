import json
import shutil

import numpy as np
import pytest
import zarr

from chunkscope.io import open_store, save_copy
from chunkscope.io.checks import check_store
from chunkscope.io.remote import clients
from support import FORMATS, VALUES, contents, foreign_store, read_elsewhere


@pytest.fixture(params=["web", "s3"])
def serve(request, web):
    """From a store in `web.folder` to its URL."""
    web.has_index_pages = True
    return request.getfixturevalue("s3").upload if request.param == "s3" else lambda path: f"{web.url}/{path.name}"


@pytest.mark.parametrize("kind", FORMATS)
def test_commands_say_of_a_url_what_they_say_of_a_path(run, web, serve, kind):
    path = foreign_store(web.folder, kind)
    url = serve(path)
    for command, *options in (
        ["info"],
        ["info", "--node", "tas", "--json"],
        ["locate", "--node", "tas", "--index", "3,9,11", "--json"],
        ["attrs", "--node", "tas"],
        ["check", "--json"],
        ["check", "--deep", "--json"],
    ):
        assert run(command, url, *options).stdout.replace(url, str(path)) == run(command, path, *options).stdout
    run("diff", url, path)


@pytest.mark.parametrize("kind", FORMATS)
def test_edits_are_refused_in_place_and_saved_as_a_copy(run, web, serve, tmp_path, kind):
    path = foreign_store(web.folder, kind)
    url, edit = serve(path), ("--node", "tas", "--set", "long_name=edited")
    assert "read-only; save the changes as a copy" in run("attrs", url, *edit, status=2).stderr
    for command in ("revert", "history"):
        assert "read-only" in run(command, url, status=2).stderr
    run("attrs", url, *edit, "--output", tmp_path / "copy")
    values, attributes = read_elsewhere(tmp_path / "copy", kind)
    np.testing.assert_array_equal(values, VALUES)
    assert attributes["long_name"] == "edited"
    assert contents(tmp_path / "copy").keys() == contents(path).keys()


@pytest.mark.parametrize("kind", FORMATS)
def test_convert_reads_from_a_url(run, web, serve, tmp_path, kind):
    run("convert", serve(foreign_store(web.folder, kind)), tmp_path / "out.zarr", "--to", "zarr3")
    np.testing.assert_array_equal(read_elsewhere(tmp_path / "out.zarr", "zarr3")[0], VALUES)


@pytest.mark.parametrize("shards", [None, (2, 18, 25)])
def test_a_sparse_array_that_cannot_be_listed_is_copied_with_its_gaps(run, web, tmp_path, shards):
    source = web.folder / "a.zarr"
    array = zarr.create_array(source, shape=(200, 18, 25), dtype="i2", chunks=(1, 9, 25), shards=shards, fill_value=-1)
    array[101:105] = VALUES
    run("convert", f"{web.url}/a.zarr", tmp_path / "out.zarr", "--codec", "gzip")
    run("attrs", f"{web.url}/a.zarr", "--set", "a=1", "--output", tmp_path / "copy.zarr")
    for name in ("out.zarr", "copy.zarr"):
        np.testing.assert_array_equal(zarr.open_array(tmp_path / name)[...], array[...])
        assert contents(tmp_path / name).keys() == contents(source).keys()


def test_a_group_whose_members_are_unknown_is_not_copied_in_part(run, web, tmp_path):
    path = foreign_store(web.folder, "zarr2")
    (path / ".zmetadata").unlink()
    url, out = f"{web.url}/{path.name}", tmp_path / "out.zarr"
    assert "does not list" in run("convert", url, out, status=2).stderr
    assert "does not list" in run("convert", f"{url}/tas", out, "--node", "/", status=2).stderr
    assert "does not list" in run("attrs", f"{url}/tas", "--set", "a=1", "--output", out, status=2).stderr
    assert not out.exists()
    run("convert", f"{url}/tas", out)
    np.testing.assert_array_equal(read_elsewhere(out, "zarr2")[0], VALUES)


def test_a_server_error_is_no_finding_and_leaves_no_copy(run, web, tmp_path, monkeypatch):
    monkeypatch.setattr(clients, "RETRIES", 0)
    path = foreign_store(web.folder, "zarr2")
    url, out = f"{web.url}/{path.name}", tmp_path / "out.zarr"
    web.fail("tas/1.1.1", 500)
    for words in (["check", url, "--deep"], ["convert", url, out], ["attrs", url, "--set", "a=1", "--output", out]):
        said = run(*words, status=2).output
        assert "500" in said
        assert "Restore" not in said
    assert not out.exists()


def test_real_damage_on_a_server_is_found(run, web, serve):
    path = foreign_store(web.folder, "zarr2")
    (path / "tas/1.1.1").write_bytes(b"junk")
    findings = json.loads(run("check", serve(path), "--deep", "--json", status=1).stdout)["findings"]
    assert [(f["rule"], f["chunks"]) for f in findings if f["severity"] == "error"] == [("damaged-chunks", ["1.1.1"])]


def test_a_repair_takes_no_chunk_for_absent_that_a_quick_check_did_not_ask_for(web, tmp_path):
    values = np.arange(800, dtype="i2").reshape(100, 8) % 5
    values[50] = 0
    group = zarr.open_group(web.folder / "a.zarr", mode="w", zarr_format=2)
    group.create_array("v", data=values, chunks=(1, 8), fill_value=0, attributes={"_ARRAY_DIMENSIONS": ["y", "x"]})
    zarr.consolidate_metadata(group.store)
    with open_store(f"{web.url}/a.zarr") as store:
        [repair] = [r for finding in check_store(store) for r in finding.repairs if "absent chunk" in r.summary]
        save_copy(store.with_changes(repair.changes), tmp_path / "copy.zarr")
    np.testing.assert_array_equal(read_elsewhere(tmp_path / "copy.zarr", "zarr2", "v")[0], values)


def test_describing_a_vast_array_asks_for_few_chunks(run, web):
    zarr.create_array(web.folder / "a.zarr", shape=(10**6, 10**6), dtype="u1", chunks=(100, 100))
    assert "not counted" in run("info", f"{web.url}/a.zarr").stdout
    run("info", f"{web.url}/a.zarr", "--json")
    assert not web.paths("/c/")
    run("check", f"{web.url}/a.zarr")
    assert len(web.paths("/c/")) < 200
    assert "past the limit" in run("check", f"{web.url}/a.zarr", "--deep", status=2).stderr


def test_no_command_prints_a_secret(run, web, tmp_path):
    path = foreign_store(web.folder, "zarr2")
    shutil.copytree(path, tmp_path / "same.zarr")
    for name, status in ((path.name, 0), ("absent.zarr", 2)):
        url = f"{web.url}/{name}?token=s3cr3t".replace("//", "//me:s3cr3t@")
        for command, *options in (
            ["info", "--json"],
            ["check"],
            ["check", "--json"],
            ["fix", "--dry-run"],
            ["diff", tmp_path / "same.zarr"],
            ["diff", tmp_path / "same.zarr", "--json"],
            ["convert", tmp_path / "out.n5", "--dry-run"],
        ):
            assert "s3cr3t" not in run(command, url, *options, status=status).output
        assert "s3cr3t" not in run("attrs", path, "--set", "a=1", "--output", url, status=2).output


def test_a_bucket_key_never_leads_a_copy_outside_itself(run, s3, tmp_path, monkeypatch):
    url = s3.upload(foreign_store(tmp_path, "zarr2"))
    monkeypatch.setattr("chunkscope.io.remote.storage.RemoteStorage.files", lambda *_: iter([("../../escaped", 1)]))
    monkeypatch.setattr("chunkscope.io.remote.storage.RemoteStorage.can_list", True)
    assert "outside" in run("attrs", url, "--set", "a=1", "--output", tmp_path / "copy", status=2).stderr
    assert not list(tmp_path.parent.rglob("escaped"))
