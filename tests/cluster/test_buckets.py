"""Converting from servers and into buckets, here and on a cluster. The bucket is a real S3 server's."""

import copy
import json
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
import tensorstore
import xarray

from chunkscope.io import (
    Access,
    Cancelled,
    ClusterFailed,
    DamagedChunk,
    EncodingRequest,
    NotAStore,
    Refusal,
    RemoteFailure,
    SaveFailed,
    open_store,
    plan_conversion,
)
from chunkscope.io.cluster import runner
from chunkscope.io.remote.bucket import Bucket
from chunkscope.io.remote.url import Url
from chunkscope.io.saving import upload
from clusters import CUBE, Midway, dask_cluster, wait_until
from support import FORMATS, VALUES, contents, foreign_store, read_elsewhere

SHARDED = EncodingRequest(chunks="1,128,128", shards="2,256,256")


@pytest.fixture(scope="module")
def cloud(s3_server, tmp_path_factory):
    """Two workers with credentials of their own."""
    with dask_cluster(tmp_path_factory.mktemp("dask")) as workers:
        workers.add(2, **s3_server.environment)
        yield workers


@pytest.fixture(params=["here", "on a cluster"])
def scheduler(request):
    return None if request.param == "here" else request.getfixturevalue("cloud").address


@pytest.fixture(autouse=True)
def _short_claims(monkeypatch):
    monkeypatch.setattr(upload, "RENEWAL_SECONDS", 0.4)


def options(scheduler):
    return ["--scheduler", scheduler] if scheduler else []


def convert(store, url, progress=None, scheduler=None, request=SHARDED, memory=2**24):
    plan_conversion(store.root, url, None, request, scheduler=scheduler).run(progress, memory)


def assert_cube_at(s3, url, folder, files=48):
    np.testing.assert_array_equal(read_elsewhere(s3.download(url, folder), "zarr3", "v")[0], CUBE)
    assert len(s3.keys(url)) == files + 2


def cancel(progress):
    progress.cancel()


@pytest.mark.parametrize("to", FORMATS[:3])
def test_a_bucket_gets_the_files_that_a_folder_would(run, s3, tmp_path, scheduler, to):
    source, url = foreign_store(tmp_path, "zarr2"), s3.new_url("new store é")
    (source / "tas/notes.txt").write_text("kept")
    assert f"Wrote {url}" in run("convert", source, url, "--to", to, "--codec", "gzip", *options(scheduler)).output
    run("convert", source, tmp_path / "local", "--to", to, "--codec", "gzip")
    assert contents(s3.download(url, tmp_path / "fetched")) == contents(tmp_path / "local")
    np.testing.assert_array_equal(read_elsewhere(tmp_path / "fetched", to)[0], VALUES)


@pytest.mark.parametrize("kind", [*FORMATS, "zip"])
def test_from_bucket_to_bucket(run, s3, tmp_path, scheduler, kind):
    source = foreign_store(tmp_path, "zarr3" if kind == "zip" else kind)
    source = tmp_path / shutil.make_archive(source, "zip", source) if kind == "zip" else source
    run(
        "convert",
        s3.upload(source),
        url := s3.new_url("b.zarr"),
        "--to",
        "zarr3",
        "--shards",
        "-1,-1,-1",
        "--node",
        "tas",
        *options(scheduler),
    )
    fetched = s3.download(url, tmp_path / "b")
    values = xarray.open_zarr(fetched).tas if kind != "n5" else read_elsewhere(fetched, "zarr3", "")[0]
    np.testing.assert_array_equal(values, VALUES)


@pytest.mark.parametrize("to", ["n5", "netcdf4"])
def test_from_a_server_that_lists_nothing(run, web, tmp_path, scheduler, to):
    source = foreign_store(web.folder, "zarr3")
    (source / "tas/c/1/0/2").unlink()
    expected = read_elsewhere(source, "zarr3")[0]
    run("convert", f"{web.url}/{source.name}", tmp_path / "b", "--to", to, *options(scheduler))
    np.testing.assert_array_equal(read_elsewhere(tmp_path / "b", to)[0], expected)
    (source / "tas/c/0/1/1").write_bytes(b"nonsense")
    found = json.loads(
        run("check", f"{web.url}/{source.name}", "--deep", "--json", *options(scheduler), status=1).stdout
    )
    assert [f["chunks"] for f in found["findings"] if f["severity"] == "error"] == [["c/0/1/1"]]


def test_a_failing_server_costs_no_finished_work(tmp_path, s3, cube):
    url = s3.upload(cube.location)
    with open_store(url) as store:

        def break_server(_):
            patch.setattr(type(store.backend.storage), "read", refuse)

        def refuse(self, *_):
            raise RemoteFailure("The server answered 503.", 503)

        with pytest.MonkeyPatch.context() as patch, pytest.raises(SaveFailed, match=r"503.*go on where it stopped"):
            convert(store, tmp_path / "b.zarr", Midway(break_server))
    with open_store(url) as store:
        convert(store, tmp_path / "b.zarr", second := Midway())
    assert 0 < second.written < CUBE.size
    np.testing.assert_array_equal(read_elsewhere(tmp_path / "b.zarr", "zarr3", "v")[0], CUBE)


def test_maps_become_series(s3, tmp_path, cube, scheduler):
    convert(cube, url := s3.new_url("b.zarr"), progress := Midway(), scheduler, EncodingRequest(chunks="-1,32,32"))
    assert progress.activities[0] == "Decoding /v"
    assert_cube_at(s3, url, tmp_path, files=64)


def test_a_shard_larger_than_memory_goes_up_in_parts(s3, tmp_path, cube):
    request = EncodingRequest(["none"], chunks="8,64,64", shards="-1,-1,-1")
    convert(cube, url := s3.new_url("b.zarr"), request=request)
    assert_cube_at(s3, url, tmp_path, files=1)
    spec = {"driver": "zarr3", "kvstore": {"driver": "file", "path": str(tmp_path / "v")}}
    np.testing.assert_array_equal(tensorstore.open(spec).result().read().result(), CUBE)
    index = np.frombuffer((tmp_path / "v/c/0/0/0").read_bytes()[-192 * 16 - 4 : -4], "<u8")
    assert (np.diff(index[::2].astype("i8")) > 0).all()  # so that a second try writes the same bytes


def test_chunks_go_up_side_by_side_and_are_read_back_before_any_metadata(s3, tmp_path, monkeypatch):
    events, flying, put = [], [], Bucket._put

    def slowly(self, key, *arguments, **options):
        flying.append(key)
        events.append((key, len(flying)))
        time.sleep(0.2 * ("/" in key))
        flying.remove(key)
        return put(self, key, *arguments, **options)

    monkeypatch.setattr(Bucket, "_put", slowly)
    url = s3.new_url("b.zarr")
    progress = Midway(lambda _: events.append(("read back", 0)), "Reading back /tas", 1)
    with open_store(foreign_store(tmp_path, "zarr2")) as store:
        convert(store, url, progress, request=EncodingRequest(), memory=2**30)
    keys = [key for key, _ in events if "partial" not in key]
    assert all(key.rpartition("/")[2][0].isdigit() for key in keys[: keys.index("read back")])
    assert keys[-1] == ".zgroup"
    assert keys.index("tas/.zattrs") < keys.index("tas/.zarray") < keys.index(".zmetadata")
    assert max(count for key, count in events if key.startswith("tas/1")) > 8


def test_a_chunk_that_arrives_wrong_is_caught_and_nothing_stays(s3, tmp_path, monkeypatch):
    put = Bucket._put
    monkeypatch.setattr(
        Bucket,
        "_put",
        lambda self, key, data, **o: put(self, key, bytes(len(data)) if key == "tas/1.1.1" else data, **o),
    )
    with open_store(foreign_store(tmp_path, "zarr2")) as store, pytest.raises(SaveFailed, match="read back from"):
        convert(store, url := s3.new_url("b.zarr"), request=EncodingRequest(["none"]))
    assert s3.keys(url) == []


def test_a_damaged_source_leaves_nothing(s3, tmp_path, scheduler):
    source = foreign_store(tmp_path, "zarr2")
    (source / "tas/1.2.2").write_bytes(b"nonsense")
    with open_store(source) as store, pytest.raises(DamagedChunk, match=r"1\.2\.2"):
        convert(store, url := s3.new_url("b.zarr"), None, scheduler, EncodingRequest())
    assert s3.keys(url) == []


def test_a_cancelled_upload_is_no_store_and_goes_on(s3, tmp_path, cube, scheduler):
    with pytest.raises(Cancelled):
        convert(cube, url := s3.new_url("b.zarr"), Midway(cancel), scheduler)
    assert [key for key in s3.keys(url) if not key.startswith(("v/c/", ".chunkscope-partial/"))] == []
    with pytest.raises(NotAStore):
        open_store(url)
    assert "unfinished upload" in plan_conversion(cube.root, url).notes[0]
    convert(cube, url, second := Midway(), scheduler)
    assert 0 < second.written < CUBE.size
    assert_cube_at(s3, url, tmp_path)


def test_a_killed_upload_is_finished_by_the_same_command(run, s3, tmp_path, cube):
    url = s3.new_url("b.zarr")
    words = ["convert", str(cube.location), url, "--chunks", "1,256,256", "--memory", "2MiB"]
    process = subprocess.Popen([sys.executable, "-m", "chunkscope.cli", *words], stdout=subprocess.DEVNULL)
    wait_until(lambda: len(s3.keys(url)) > 10)
    process.kill()
    process.wait()
    assert not any(key.endswith(".json") for key in s3.keys(url))
    run(*words)
    assert_cube_at(s3, url, tmp_path, files=96)


def test_another_conversion_replaces_an_unfinished_one_but_no_other_files(s3, tmp_path, cube):
    with pytest.raises(Cancelled):
        convert(cube, url := s3.new_url("b.zarr"), Midway(cancel), request=EncodingRequest(chunks="1,128,256"))
    stray = {"Bucket": "private", "Key": url.split("/", 3)[3] + "/v/thesis.txt"}
    s3.client.put_object(**stray, Body=b"mine")
    before = s3.keys(url)
    with pytest.raises(Refusal, match="exists already"):
        convert(cube, url)
    assert s3.keys(url) == before
    s3.client.delete_object(**stray)
    convert(cube, url)
    assert_cube_at(s3, url, tmp_path)


def test_a_second_writer_is_refused(s3, tmp_path, cube, monkeypatch):
    monkeypatch.setattr(upload, "RENEWAL_SECONDS", 2)  # a busy machine must have time to renew

    def intrude(_):
        with pytest.raises(Refusal, match="Another Chunkscope is writing"):
            convert(cube, url)

    convert(cube, url := s3.new_url("b.zarr"), progress := Midway(intrude))
    assert progress.has_acted
    assert_cube_at(s3, url, tmp_path)


def test_a_store_made_meanwhile_is_neither_overwritten_nor_removed(s3, tmp_path):
    url = s3.new_url("b.zarr")
    theirs = {".zgroup": b'{"zarr_format":2}', "tas/0.0.0": b"theirs"}

    def intrude(_):
        for key, data in theirs.items():
            s3.client.put_object(Bucket="private", Key=f"{url.split('/', 3)[3]}/{key}", Body=data)

    with open_store(foreign_store(tmp_path, "zarr2")) as store, pytest.raises(Refusal, match="exists already"):
        convert(store, url, Midway(intrude, "Reading back /time", 1), request=EncodingRequest())
    assert theirs.items() <= contents(s3.download(url, tmp_path / "b")).items()


def test_a_late_writer_neither_replaces_nor_adds(s3):
    url = Url.parse(s3.new_url("b.zarr"))
    with upload.new_upload(url, "job", [""], [], True, Midway()) as job:
        job.outlet.put("c/0", b"first")
        job.outlet.put("c/0", b"again")
        late = copy.copy(job.outlet)
    with pytest.raises(upload.ClaimLost):
        late.put("c/1", b"late")
    assert (s3.keys(str(url)), Bucket(url).get("c/0")) == (["c/0"], b"first")


def test_a_worker_killed_during_an_upload_loses_nothing(s3, own_cluster, tmp_path, cube):
    victim, _ = own_cluster.add(2)
    convert(cube, url := s3.new_url("b.zarr"), Midway(lambda _: victim.kill()), own_cluster.address)
    assert victim.wait(1) != 0
    assert_cube_at(s3, url, tmp_path)


def test_refusals(run, s3, web, tmp_path):
    source = foreign_store(tmp_path, "zarr3")
    store, file = s3.upload(source), s3.upload(foreign_store(tmp_path, "netcdf3"))
    before = s3.keys(store)
    for origin, target, words in (
        (source, store, "exists already"),
        (source, file, "exists already"),
        (source, store.rpartition("/")[0], "exists already"),
        (store, store + "/copy", "lies inside the store"),
        (source, f"{web.url}/b.zarr", "cannot be written. Write to a folder, or to an s3://"),
        (source, "s3://no-such-bucket/b.zarr", "no-such-bucket"),
    ):
        assert words in run("convert", origin, target, "--to", "zarr3", status=2).stderr
    assert "netCDF cannot be written to a bucket" in run("convert", source, s3.new_url("b.nc"), status=2).stderr
    assert "403" in run("convert", source, s3.new_url("b.zarr", "public"), "--anonymous", status=2).stderr
    run("convert", source, dry := s3.new_url("b.zarr"), "--dry-run")
    assert (s3.keys(store), s3.keys(dry), web.requests) == (before, [], [])


def test_secrets_reach_no_task(s3_server, cloud, cluster, tmp_path, monkeypatch):
    sent, submit = [], runner.Cluster.submit
    monkeypatch.setattr(runner.Cluster, "submit", lambda self, *parts: sent.append(parts) or submit(self, *parts))
    access = Access(s3_server.endpoint, key=s3_server.KEY, secret=s3_server.SECRET)
    with open_store(s3_server.upload(foreign_store(tmp_path, "zarr3")), access) as store:
        plan = plan_conversion(store.root, url := s3_server.new_url("b.n5"), scheduler=cloud.address)
        assert "Each worker uses those of its own environment" in plan.notes[1]
        plan.run()
        np.testing.assert_array_equal(read_elsewhere(s3_server.download(url, tmp_path / "b"), "n5")[0], VALUES)
        with pytest.raises(ClusterFailed, match="credentials for any bucket in its own environment"):
            plan_conversion(store.root, tmp_path / "c.zarr", scheduler=cluster.address).run()
    everything = b"".join(part for parts in sent for part in parts[1:])
    assert s3_server.endpoint.encode() in everything
    assert not any(secret.encode() in everything for secret in (s3_server.KEY, s3_server.SECRET))


def test_a_worker_that_cannot_find_a_chunk_does_not_take_it_for_missing(web, cluster, tmp_path):
    source = foreign_store(web.folder, "zarr3")
    with open_store(f"{web.url}/{source.name}") as store:
        plan = plan_conversion(store.root, tmp_path / "b.zarr", scheduler=cluster.address)
        assert plan.estimated_bytes
        web.fail("tas/c/1/1/1", 404, times=2)
        with pytest.raises(
            (ClusterFailed, SaveFailed), match="cannot get chunk c/1/1/1 of /tas, though this machine can"
        ):
            plan.run()
    assert not (tmp_path / "b.zarr").exists()
