"""Only "not found" is a missing chunk. Whatever else goes wrong is an error, and never called damage."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import zarr

from chunkscope.io import Cancelled, NotAStore, Progress, open_store
from chunkscope.io.engine.grid import whole
from chunkscope.io.remote import clients, connection, files
from chunkscope.io.remote.errors import Forbidden, RemoteFailure
from chunkscope.io.remote.url import Access
from servers import WebServer
from support import FORMATS, VALUES, foreign_store, read

FAULTS = {401: "401", 403: "403", 429: "429", 500: "500", 503: "503", "cut": "cut short", "stall": "in time"}


@pytest.fixture
def small_pages(monkeypatch):
    """So that a small file is not read whole on opening."""
    monkeypatch.setattr(files, "_HEAD_BYTES", 16)
    monkeypatch.setattr(files, "_PAGE", 256)


@pytest.fixture
def no_retries(monkeypatch):
    monkeypatch.setattr(clients, "RETRIES", 0)


@pytest.mark.parametrize(("kind", "fault"), [*(("zarr2", f) for f in FAULTS), *((k, 500) for k in FORMATS[1:])])
def test_a_failed_request_is_an_error_and_is_not_remembered(web, small_pages, no_retries, kind, fault):
    path = foreign_store(web.folder, kind)
    with open_store(f"{web.url}/{path.name}", Access(timeout=2 if fault == "stall" else 20)) as store:
        array = store["tas"]
        web.fail("", fault)
        with pytest.raises(RemoteFailure, match=FAULTS[fault]) as failure:
            array.read(whole(array.shape), tolerant=True)
        assert "Restore" not in str(failure.value)
        web.faults.clear()
        np.testing.assert_array_equal(array[...], VALUES)


def test_a_failed_shard_index_is_neither_damage_nor_absence(web, no_retries):
    zarr.create_array(web.folder / "a.zarr", data=VALUES, chunks=(1, 9, 25), shards=(2, 18, 25))
    with open_store(f"{web.url}/a.zarr") as store:
        web.fail("c/1", 500)
        for work in (lambda: store[""].read(whole(VALUES.shape), tolerant=True), store[""].source.survey):
            with pytest.raises(RemoteFailure, match="500"):
                work()


@pytest.mark.parametrize("name", [".zattrs", ".zarray", ".zmetadata"])
def test_failed_metadata_is_not_taken_for_none(web, no_retries, name):
    path = foreign_store(web.folder, "zarr2")
    web.fail(name, 500)
    with pytest.raises(RemoteFailure, match="500"), open_store(f"{web.url}/{path.name}") as store:
        list(store.walk())


def test_only_not_found_is_missing(web):
    path = foreign_store(web.folder, "zarr2")
    (path / "tas/0.0.0").unlink()
    with open_store(f"{web.url}/{path.name}") as store:
        assert store["tas"].read(whole(VALUES.shape)).missing == [(slice(0, 2), slice(0, 8), slice(0, 10))]


def test_retries_are_made_and_bounded(web):
    path = foreign_store(web.folder, "zarr2")
    web.fail("tas/0.0.0", 503, times=2)
    web.fail("tas/0.0.1", "cut", times=1)
    np.testing.assert_array_equal(read(f"{web.url}/{path.name}", "tas"), VALUES)
    web.fail("tas/1.0.0", 503)
    web.forget()
    with pytest.raises(RemoteFailure, match="Try again later"):
        read(f"{web.url}/{path.name}", "tas")
    assert len(web.paths("tas/1.0.0")) == 1 + clients.RETRIES


def test_a_server_that_is_down_is_not_called_no_store(tmp_path, no_retries):
    with WebServer(tmp_path) as gone:
        pass
    with pytest.raises(RemoteFailure, match="connection was refused"):
        open_store(f"{gone.url}/a.zarr")


@pytest.mark.parametrize("kind", ["zarr2", "zarr3", "n5"])
def test_403_is_missing_only_by_choice(web, kind):
    path = foreign_store(web.folder, kind)
    (path / "tas" / {"zarr2": "0.0.0", "zarr3": "c/0/0/0", "n5": "0/0/0"}[kind]).unlink()
    web.absent_status, url = 403, f"{web.url}/{path.name}/tas"
    with open_store(url) as store:
        assert store["tas"][3, 17, 24] == VALUES[3, 17, 24]
        with pytest.raises(Forbidden, match=r"absent key in a bucket that may not be listed.*--forbidden-is-missing"):
            store["tas"][...]
    with open_store(url, Access(forbidden_is_missing=True)) as store:
        np.testing.assert_array_equal(store["tas"][...], read(path, "tas"))


def test_refused_attributes_are_not_taken_for_none_and_hide_no_sibling(web):
    path = foreign_store(web.folder, "zarr2")
    web.fail("tas/.zattrs", 403)
    with open_store(f"{web.url}/{path.name}") as store:
        assert {node.path: "403" in (node.problem or "") for node in store.root.children()} == {
            "tas": True,
            "time": False,
        }


def test_a_file_that_changes_on_the_server_gives_no_mixed_values(web, small_pages):
    path = foreign_store(web.folder, "netcdf3")
    with open_store(f"{web.url}/{path.name}") as store:
        path.write_bytes(path.read_bytes() + b"more")
        with pytest.raises(RemoteFailure, match="has changed on the server"):
            store["tas"][3]


def test_without_ranges_a_file_is_fetched_once_up_to_a_limit(web, small_pages, monkeypatch):
    path = foreign_store(web.folder, "netcdf4")
    web.honours_ranges = False
    np.testing.assert_array_equal(read(f"{web.url}/{path.name}", "tas"), VALUES)
    assert len(web.requests) == 2
    monkeypatch.setattr(connection, "MAX_WHOLE_BYTES", 1000)
    with pytest.raises(RemoteFailure, match="ignores byte ranges"):
        open_store(f"{web.url}/{path.name}")


@pytest.mark.parametrize(("encoding", "message"), [("br", "sent as 'br'"), ("gzip", "sent as gzip, but is not")])
def test_an_encoding_that_cannot_be_undone_is_an_error(web, encoding, message):
    zarr.create_array(web.folder / "a.zarr", data=VALUES, compressors=None)
    with open_store(f"{web.url}/a.zarr") as store:
        web.extra_headers = {"Content-Encoding": encoding}
        with pytest.raises(RemoteFailure, match=message):
            store[""][...]


def test_a_login_page_is_not_taken_for_metadata(web):
    (web.folder / "a.zarr").mkdir()
    (web.folder / "a.zarr/zarr.json").write_text("<!DOCTYPE html><title>Sign in</title>")
    with pytest.raises(RemoteFailure, match="web page"):
        open_store(f"{web.url}/a.zarr")


@pytest.mark.parametrize("text", ["ftp://host/a.nc", "https://", "s3:///a.zarr", "https://a b/c", "s3://b/a?X-Sig=1"])
def test_a_bad_url_is_refused_before_any_request(text):
    with pytest.raises(NotAStore):
        open_store(text)


@pytest.mark.parametrize("ending", ["cancel", "close"])
def test_waiting_for_a_server_can_be_given_up(web, ending):
    path = foreign_store(web.folder, "zarr2")
    web.fail("tas/[0-9]", "stall")
    progress = Progress()
    with ThreadPoolExecutor() as pool, open_store(f"{web.url}/{path.name}", Access(timeout=600)) as store:
        waiting = pool.submit(progress.run, lambda _: store["tas"][...])
        assert web.stalled.wait(30)
        (progress.cancel if ending == "cancel" else store.close)()
        assert isinstance(waiting.exception(30), Cancelled)


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
@pytest.mark.parametrize("command", ["info", "view"])
def test_the_program_ends_while_a_server_is_silent(web, tmp_path, command):
    web.fail("", "stall")
    words = [sys.executable, "-m", "chunkscope.cli", command, f"{web.url}/a.zarr", "--timeout", "600"]
    # A test run in the background ignores SIGINT, and the program would inherit that.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    program = subprocess.Popen(words, env=os.environ | {"XDG_CONFIG_HOME": str(tmp_path)})
    signal.signal(signal.SIGINT, before)
    with program:
        try:
            assert web.stalled.wait(60)
            program.send_signal(signal.SIGINT)
            assert program.wait(60) == (2 if command == "info" else 0)
        finally:
            program.kill()


def test_a_server_that_fails_on_folders_still_serves_a_store(web, no_retries):
    path = foreign_store(web.folder, "zarr3")
    web.fail(r"(zarr3|tas)$", 500)
    np.testing.assert_array_equal(read(f"{web.url}/{path.name}/tas", "tas"), VALUES)


def test_consolidated_metadata_tells_an_absent_node_from_a_refused_one(web):
    web.absent_status = 403
    with open_store(f"{web.url}/{foreign_store(web.folder, 'zarr2').name}") as store:
        assert "x" not in store
        web.fail("time", 403)
        with pytest.raises(Forbidden):
            store["time"]
