"""Each kind of save is stopped at every write. The store must end as the old one or the new one, whole."""

import errno
import io
import itertools
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress

import numpy as np
import pytest
import zarr

from chunkscope.io import ChunkscopeError, EncodingRequest, Reencode, SetAttribute, open_store
from chunkscope.io.saving import single_file, steps
from chunkscope.io.saving.history import History
from support import VALUES, contents, edit, foreign_store, read_elsewhere

SMALL = VALUES[:2, :9, :11]
NOTE = SetAttribute("tas", "long_name", "new")
RECODE = Reencode("tas", EncodingRequest(["gzip:1"], chunks="1,9,11"))
SAVES = {
    "one attribute in zarr v2": ("zarr2", [NOTE]),
    "attributes of two nodes in zarr v2": ("zarr2", [NOTE, SetAttribute("", "title", "new")]),
    "a re-encode in zarr v2": ("zarr2", [NOTE, RECODE]),
    "a re-encode in zarr v3": ("zarr3", [NOTE, RECODE]),
    "a re-encode in N5": ("n5", [NOTE, RECODE]),
    "an attribute in netCDF-4": ("netcdf4", [NOTE]),
    "an attribute in netCDF-4, in place": ("netcdf4", [NOTE, SetAttribute("", "history", "long " * 3000)]),
    "a rewrite of netCDF-4": ("netcdf4", [NOTE, RECODE]),
    "a grown classic header": ("netcdf3", [NOTE, SetAttribute("", "history", "long " * 100)]),
    "a classic header, in place": ("netcdf3", [NOTE]),
}
WRITES = {"os.rename", "os.link", "os.remove", "os.mkdir", "os.rmdir", "os.utime", "os.truncate", "shutil.rmtree"}

listeners, inside, one_at_a_time = [], threading.local(), threading.RLock()


def before_write():
    if listeners and not getattr(inside, "listener", False):
        with one_at_a_time:
            inside.listener = True
            try:
                listeners[0]()
            finally:
                inside.listener = False


def audit(event, arguments):
    if listeners and (event in WRITES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))):
        before_write()


sys.addaudithook(audit)


class WatchedFile(io.FileIO):
    def write(self, data):
        before_write()
        return super().write(data)


@contextmanager
def before_every_write(listener):
    listeners.append(listener)
    try:
        yield
    finally:
        listeners.clear()


@pytest.fixture(params=SAVES)
def case(request, tmp_path, monkeypatch):
    kind, changes = SAVES[request.param]
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)  # no power is cut here, and it is most of the time
    monkeypatch.setattr(steps, "open", lambda path, mode, **_: WatchedFile(path, mode.replace("b", "")), raising=False)
    if "in place" in request.param:
        monkeypatch.setattr(single_file, "IN_PLACE_ABOVE", 0)
    (tmp_path / "live").mkdir()
    return foreign_store(tmp_path / "live", kind, SMALL), kind, changes


def check_other_readers(path, kind):
    """They may fail, but what they do read is right."""
    for read in (lambda: read_elsewhere(path, kind), lambda: unconsolidated(path, kind)):
        try:
            values, attributes = read()
        except Exception:
            continue
        np.testing.assert_array_equal(values, SMALL)
        assert attributes["long_name"] in ("air", "new")


def unconsolidated(path, kind):
    array = zarr.open_array(path / "tas", mode="r")
    return array[...], array.attrs


@pytest.mark.parametrize("action", ["save", "revert"])
def test_a_crash_at_any_write_loses_nothing(case, tmp_path, run, action):
    path, kind, changes = case
    old, snapshots = contents(path), []

    def snapshot():
        """What a process killed at this moment would leave."""
        snapshots.append(tmp_path / str(len(snapshots)))
        with suppress(shutil.Error):  # another thread may be busy in the work folder
            shutil.copytree(path.parent, snapshots[-1])

    if action == "revert":
        edit(path, *changes)
        new = contents(path)
    with before_every_write(snapshot):
        edit(path, *changes) if action == "save" else History(path).revert()
    new = contents(path) if action == "save" else new

    torn = 0
    for copy in (folder / path.name for folder in snapshots):
        check_other_readers(copy, kind)
        if History(copy).is_interrupted:
            torn += contents(copy) not in (old, new)
            assert "interrupted" in run("history", copy).stdout
            run("revert", copy)
            assert contents(copy) == old
        assert contents(copy) in (old, new)
    assert len(snapshots) > 5
    assert torn or (kind.startswith("netcdf") and single_file.IN_PLACE_ABOVE)


def test_a_full_disk_at_any_write_loses_nothing(case):
    path, kind, changes = case
    old, failures = contents(path), 0
    for doomed in itertools.count():
        writes = itertools.count()

        def fail_once(writes=writes, doomed=doomed):
            if next(writes) == doomed:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        try:
            with before_every_write(fail_once):
                edit(path, *changes)
        except ChunkscopeError as error:
            assert "No space left" in str(error)
            failures += 1
        else:  # that write was not needed, or there are no more
            assert read_elsewhere(path, kind)[1]["long_name"] == "new"
            History(path).revert()
        assert contents(path) == old
        if next(writes) <= doomed:
            break
    assert failures > 5


def test_the_next_write_recovers_first(tmp_path, run):
    (tmp_path / "live").mkdir()
    path = foreign_store(tmp_path / "live", "zarr3", SMALL)

    def snapshot():
        if not (path / "zarr.json").exists() and not (tmp_path / "torn").exists():
            shutil.copytree(path.parent, tmp_path / "torn")

    with before_every_write(snapshot):
        edit(path, RECODE)
    torn = tmp_path / "torn" / path.name
    assert "interrupted" in run("info", torn).stderr
    assert "revert" in run("convert", torn, tmp_path / "copy.zarr", status=2).stderr
    assert "undone first" in run("attrs", torn, "--node", "tas", "--set", "units=m").stdout
    values, attributes = read_elsewhere(torn, "zarr3")
    assert (values.tolist(), attributes["units"]) == (SMALL.tolist(), "m")


KILLED_AT_RENAME = """
import os, signal, sys
from chunkscope.cli import main
left = [int(sys.argv.pop(1))]
def hook(event, arguments):
    if event == "os.rename":
        left[0] -= 1
        if not left[0]:
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(hook)
main()
"""


@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
@pytest.mark.parametrize(("kind", "renames"), [("zarr3", (3, 6, 8, 10, 12)), ("netcdf4", (2, 4, 5))])
def test_real_kills_during_the_swap(tmp_path, run, kind, renames):
    path = foreign_store(tmp_path, kind, SMALL)
    old, words = contents(path), ["recode", path, "--node", "tas", "--codec", "zlib:9"]
    for rename in renames:
        killed = subprocess.run([sys.executable, "-c", KILLED_AT_RENAME, str(rename), *words], capture_output=True)
        assert killed.returncode == -signal.SIGKILL
        check_other_readers(path, kind)
        if History(path).last():
            run("revert", path)
        assert contents(path) == old


@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
@pytest.mark.parametrize("verb", ["recode", "convert"])
def test_a_killed_job_goes_on_where_it_stopped(tmp_path, run, verb):
    path, result = tmp_path / "a.zarr", tmp_path / ("a.zarr" if verb == "recode" else "b.zarr")
    values = np.random.default_rng(0).integers(0, 900, (16, 512, 1024), "uint16")
    zarr.create_array(path, data=values, chunks=(1, 512, 1024), compressors=None)
    old, words = contents(path), [verb, *dict.fromkeys((path, result)), "--codec", "bz2"]
    job = subprocess.Popen([sys.executable, "-m", "chunkscope.cli", *words], stdout=subprocess.DEVNULL)
    while not any(log.stat().st_size for log in tmp_path.glob("*.chunkscope*/**/log-*")):
        assert job.poll() is None
        time.sleep(0.005)
    job.kill()
    assert job.wait() == -signal.SIGKILL
    assert contents(path) == old

    begun = {(file.stat().st_ino, file.stat().st_mtime_ns) for file in tmp_path.glob("*.chunkscope*/**/c/*/0/0")}
    run(*words)
    assert begun & {(file.stat().st_ino, file.stat().st_mtime_ns) for file in result.glob("c/*/0/0")}
    np.testing.assert_array_equal(zarr.open_array(result, mode="r")[...], values)
    with open_store(result) as store:
        assert [codec.name for codec in store[""].spec.codecs] == ["bz2"]
