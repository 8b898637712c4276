"""Workers and schedulers that die, freeze, or are not what they should be."""

import os
import shutil
import signal
import socket
import sys
from pathlib import Path

import numpy as np
import pytest
import zarr

import chunkscope.io
from chunkscope.io import Cancelled, ClusterFailed, EncodingRequest, SaveFailed, plan_conversion
from chunkscope.io.checks import check_store
from chunkscope.io.cluster import connection
from chunkscope.io.engine.outlet import SharedOutlet
from chunkscope.io.saving.destination import open_gate
from clusters import CUBE, LOOPBACK, Midway, wait_until
from support import VALUES, contents, foreign_store, read_elsewhere

SHARDED = EncodingRequest(["gzip:6"], chunks="2,64,64", shards="2,256,256")


def convert(store, target, workers, progress):
    plan_conversion(store.root, target, None, SHARDED, scheduler=workers and workers.address).run(progress)


def assert_whole(target):
    np.testing.assert_array_equal(read_elsewhere(target, "zarr3", "v")[0], CUBE)
    assert (os.listdir(target.parent), len(contents(target))) == ([target.name], 48 + 2)


def test_a_worker_killed_mid_job_loses_nothing(own_cluster, cube, tmp_path):
    victim, _ = own_cluster.add(2)
    convert(cube, tmp_path / "b.zarr", own_cluster, Midway(lambda _: victim.kill()))
    assert victim.wait(1) != 0
    assert_whole(tmp_path / "b.zarr")


def test_a_check_counts_each_chunk_once_though_its_only_worker_is_replaced(own_cluster, cube):
    (victim,) = own_cluster.add()

    def replace(_):
        victim.kill()
        wait_until(lambda: not own_cluster.client.nthreads())
        own_cluster.add()

    progress = Midway(replace, "Checking", 0.1)
    assert check_store(cube, True, progress, own_cluster.address) == check_store(cube, True)
    assert (progress.has_acted, progress.done) == (True, len(CUBE))


@pytest.mark.skipif(os.name == "nt", reason="needs SIGSTOP")
def test_a_worker_that_wakes_after_it_was_given_up_changes_nothing(own_cluster, cube, tmp_path):
    (sleeper,), (address,) = own_cluster.add(), own_cluster.client.nthreads()

    def freeze(_):
        gate = next(tmp_path.glob("*partial/gate-*"))
        while True:  # until it is caught in the middle of a shard
            sleeper.send_signal(signal.SIGSTOP)
            if os.listdir(gate):
                break
            sleeper.send_signal(signal.SIGCONT)
            wait_until(lambda: os.listdir(gate))
        own_cluster.add()
        own_cluster.client.sync(own_cluster.scheduler.remove_worker, address=address, stimulus_id="frozen", close=False)

    convert(cube, target := tmp_path / "b.zarr", own_cluster, Midway(freeze, share=0.1))
    before = {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*")}
    sleeper.send_signal(signal.SIGCONT)
    sleeper.wait(120)  # it finds itself dismissed
    assert {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*")} == before
    assert_whole(target)


def test_nothing_passes_a_closed_gate(tmp_path):
    (tmp_path / "store").mkdir()
    with open_gate(tmp_path) as gate:
        outlet = SharedOutlet(tmp_path / "store", gate)
        outlet.put("c/0", b"first")
        (spool := outlet.spool("c/0")).write_bytes(b"late")
    for write in (lambda: outlet.put_spooled("c/0", spool), lambda: outlet.put("c/1/0", b"late")):
        with pytest.raises(FileNotFoundError):
            write()
    assert (contents(tmp_path), os.listdir(tmp_path / "store/c")) == ({"store/c/0": b"first"}, ["0"])


@pytest.mark.parametrize("goes_on_there", [True, False])
def test_a_cancelled_job_goes_on_there_or_here(cluster, cube, tmp_path, goes_on_there):
    with pytest.raises(Cancelled):
        convert(cube, tmp_path / "b.zarr", cluster, Midway(lambda progress: progress.cancel()))
    assert [path.name for path in tmp_path.glob("*/store/*")] == ["v"]
    wait_until(lambda: not cluster.scheduler.tasks)
    convert(cube, tmp_path / "b.zarr", goes_on_there and cluster, second := Midway())
    assert 0 < second.written < CUBE.size
    assert_whole(tmp_path / "b.zarr")


def test_the_work_outlasts_the_scheduler(own_cluster, cube, tmp_path):
    own_cluster.add()
    with pytest.raises(SaveFailed, match=r"stopped answering.*go on where it stopped"):
        convert(cube, tmp_path / "b.zarr", own_cluster, Midway(lambda _: own_cluster.stop_scheduler(), share=0.1))
    convert(cube, tmp_path / "b.zarr", None, second := Midway())
    assert 0 < second.written < CUBE.size
    assert_whole(tmp_path / "b.zarr")


def test_with_no_worker_the_job_says_so_and_can_be_cancelled(own_cluster, cube, tmp_path):
    class Impatient(Midway):
        def check(self):
            self.cancelled = self.activity.endswith("waiting for a worker")
            super().check()

    plan = plan_conversion(cube.root, tmp_path / "b.zarr", scheduler=own_cluster.address)
    assert "once it has a worker" in plan.notes[0]
    with pytest.raises(Cancelled):
        plan.run(Impatient())


def hide(folder, shown_instead):
    """Make a worker find something else under a path, as a machine with other mounts would."""
    import builtins
    import io

    def redirected(function):
        def call(path, *arguments, **options):
            if isinstance(path, str | os.PathLike) and os.fspath(path).startswith(folder):
                path = shown_instead + os.fspath(path).removeprefix(folder)
            return function(path, *arguments, **options)

        return call

    for module, name in ((os, "stat"), (os, "open"), (os, "scandir"), (io, "open"), (builtins, "open")):
        setattr(module, name, redirected(getattr(module, name)))


def test_a_worker_with_other_files_is_an_error_and_never_a_missing_chunk(run, own_cluster, tmp_path):
    own_cluster.add()
    here, there, out = (tmp_path / name for name in ("here", "there", "out"))
    stores = {}
    for case in ("absent", "gap", "stale", "netcdf", "unmounted"):
        (here / case).mkdir(parents=True)
        stores[case] = foreign_store(here / case, "netcdf4" if case == "netcdf" else "zarr3")
    shutil.copytree(here, there)
    shutil.rmtree(there / "absent")
    (there / "gap/foreign.zarr3/tas/c/1/2/2").unlink()
    zarr.open_array(there / "stale/foreign.zarr3/tas")[3, 17, 24] = 0
    foreign_store(there / "netcdf", "netcdf4", VALUES + 1)
    out.mkdir()
    for folder, instead in ((here, there), (out, tmp_path / "nowhere")):
        own_cluster.call(hide, str(folder), str(instead))

    option = ("--scheduler", own_cluster.address)
    assert "no problems" in run("check", stores["unmounted"], "--deep", *option).output
    output = run("convert", stores.pop("unmounted"), out / "b.zarr", *option, status=2).stderr
    assert "Every worker must have the source and the destination under the same paths" in output
    for store in stores.values():
        for command in (("check", store, "--deep"), ("convert", store, tmp_path / "b.zarr")):
            result = run(*command, *option, status=2)
            assert "does not see the same files" in result.stderr
            assert "[" not in result.stdout  # no finding
    assert (os.listdir(out), sorted(os.listdir(tmp_path))) == ([], ["here", "out", "there"])


@pytest.mark.parametrize("words", ["has Chunkscope 0", "has no Chunkscope"])
def test_a_worker_with_another_chunkscope_is_refused(run, own_cluster, tmp_path, words):
    other = shutil.copytree(Path(chunkscope.io.__file__).parent, tmp_path / "site/chunkscope/io")
    (other.parent / "__init__.py").touch()
    if "no" in words:
        (other / "cluster/version.py").unlink()
    else:
        (other / "limits.py").write_text((other / "limits.py").read_text() + "\nOTHER = 1\n")
    own_cluster.add(PYTHONPATH=str(tmp_path / "site"))
    source = foreign_store(tmp_path, "zarr2")
    assert words in run("convert", source, tmp_path / "b.zarr", "--scheduler", own_cluster.address, status=2).stderr
    assert sorted(os.listdir(tmp_path)) == [source.name, "site"]


@pytest.mark.parametrize("listens", [False, True])
def test_no_scheduler_at_the_address(run, tmp_path, monkeypatch, listens):
    monkeypatch.setattr(connection, "PATIENCE", 0.5)
    source = foreign_store(tmp_path, "zarr2")
    with socket.socket() as silent:
        silent.bind((LOOPBACK, 0))
        if listens:
            silent.listen()
        option = ("--scheduler", f"{LOOPBACK}:{silent.getsockname()[1]}")
        for command in (("check", source, "--deep"), ("convert", source, tmp_path / "b.zarr")):
            assert f"No Dask scheduler answers at tcp://{option[1]}" in run(*command, *option, status=2).stderr
    assert os.listdir(tmp_path) == [source.name]


@pytest.mark.parametrize(
    "address", ["", "http://127.0.0.1:8787/status", "tcp://me:hunter2@127.0.0.1:1", "127.0.0.1:99999"]
)
def test_what_is_no_address(run, tmp_path, address):
    output = run("convert", tmp_path, tmp_path / "b.zarr", "--scheduler", address, status=2).output
    assert ("no scheduler's address" in output, "hunter2" in output) == (True, False)


def test_a_quick_check_takes_no_scheduler(run, cluster, tmp_path):
    assert "Add --deep" in run("check", tmp_path, "--scheduler", cluster.address, status=2).output


def test_without_dask(cluster, cube, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ClusterFailed, match=r"pip install 'chunkscope\[cluster\]'"):
        plan_conversion(cube.root, tmp_path / "b.zarr", scheduler=cluster.address)
