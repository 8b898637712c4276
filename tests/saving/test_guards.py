import json
import os
import shutil
import stat
import tarfile
import tempfile
from collections import namedtuple
from pathlib import Path

import netCDF4
import numpy as np
import pytest
import zarr

from chunkscope.io import Cancelled, EncodingRequest, Progress, Reencode, Refusal, SetAttribute, open_store, save
from chunkscope.io.saving import single_file
from chunkscope.io.saving.history import History
from support import CHUNKED_FORMATS, FORMATS, VALUES, contents, edit, foreign_store, read_elsewhere

NOTE = SetAttribute("tas", "long_name", "new")
RECODE = Reencode("tas", EncodingRequest(["bz2"]))


def write_elsewhere(path, kind):
    """Another program changes the metadata of tas."""
    if kind.startswith("netcdf"):
        with netCDF4.Dataset(path, "a") as file:
            file["tas"].owner = "someone else"
        return
    file = path / "tas" / {"zarr2": ".zattrs", "zarr3": "zarr.json", "n5": "attributes.json"}[kind]
    file.write_text(file.read_text().replace('"long_name"', '"owner": "someone else", "long_name"'))


@pytest.fixture(params=[*FORMATS, "netcdf4 in place"])
def kind(request, monkeypatch):
    if "in place" in request.param:
        monkeypatch.setattr(single_file, "IN_PLACE_ABOVE", 0)
    return request.param.split()[0]


def test_a_store_changed_since_it_was_opened_is_not_saved_over(tmp_path, kind):
    path = foreign_store(tmp_path, kind)
    with open_store(path) as store:
        preview = store.with_changes([NOTE])
        write_elsewhere(path, kind)
        theirs = contents(tmp_path)
        with pytest.raises(Refusal, match="another program"):
            save(preview)
    assert contents(tmp_path) == theirs


def test_a_revert_never_overwrites_what_another_program_wrote(tmp_path, run, kind):
    path = foreign_store(tmp_path, kind)
    edit(path, NOTE)
    write_elsewhere(path, kind)
    theirs = contents(path)
    assert "Another program" in run("revert", path, status=2).stderr
    assert contents(path) == theirs
    assert "Discarded 1 save" in run("history", path, "--discard").stdout
    assert list(tmp_path.iterdir()) == [path]


def test_a_revert_does_not_strand_chunks_written_under_the_new_codec(tmp_path, run):
    path = tmp_path / "a.zarr"
    zarr.create_array(path, shape=(4,), chunks=(2,), dtype="u1", zarr_format=2)[0] = 1
    run("recode", path, "--codec", "bz2")
    zarr.open_array(path, mode="r+")[3] = 7
    assert "Another program" in run("revert", path, status=2).stderr


def test_a_chunk_written_during_the_save_stops_it(tmp_path):
    path = foreign_store(tmp_path, "zarr2")

    class Meddling(Progress):
        def begin(self, activity, total=0):
            if activity.startswith("Reading back"):
                zarr.open_array(path / "tas", mode="r+")[0, 0, 0] = 999

    with pytest.raises(Refusal, match="during the save"):
        edit(path, RECODE, progress=Meddling())
    assert read_elsewhere(path, "zarr2")[0][0, 0, 0] == 999


def test_one_writer_at_a_time(tmp_path, run):
    path = foreign_store(tmp_path, "zarr3")
    with History(path).writing():
        assert "Another Chunkscope" in run("attrs", path, "--set", "a=1", status=2).stderr


@pytest.mark.skipif(os.name == "nt", reason="HDF5 locks with flock only on POSIX")
@pytest.mark.parametrize(("mode", "limit"), [("a", single_file.IN_PLACE_ABOVE), ("r", 0)])
def test_hdf5s_own_lock_is_respected(tmp_path, monkeypatch, mode, limit):
    monkeypatch.setattr(single_file, "IN_PLACE_ABOVE", limit)
    path = foreign_store(tmp_path, "netcdf4")
    with open_store(path) as store, netCDF4.Dataset(path, mode), pytest.raises(Refusal, match="Close it there"):
        save(store.with_changes([NOTE]))


def test_free_space_is_checked_first(tmp_path, monkeypatch, run):
    path = foreign_store(tmp_path, "zarr3")
    before = contents(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("usage", "free")(100))
    assert "100 B is free" in run("recode", path, "--codec", "none", status=2).stderr
    assert "100 B is free" in run("convert", path, tmp_path / "b.nc", status=2).stderr
    assert contents(tmp_path) == before


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
@pytest.mark.parametrize("locked", ["", "foreign.zarr2/tas"])
def test_a_read_only_folder_gets_a_clear_message(run, locked):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        path = foreign_store(folder, "zarr2")
        run("attrs", path, "--set", "warm=up")  # root then gives up its rights, and could import nothing more
        run("history", path, "--discard")
        before, user = contents(folder), os.geteuid()
        for item in (folder, *folder.rglob("*")):
            item.chmod(0o777)
        (folder / locked).chmod(0o555)
        os.setresuid(user or 65534, user or 65534, user)
        try:
            message = run("attrs", path, "--node", "tas", "--set", "a=1", status=2).stderr
        finally:
            os.setresuid(user, user, user)
            (folder / locked).chmod(0o755)
        assert "read-only" in message or "Permission denied" in message
        assert contents(folder) == before


@pytest.mark.skipif(os.name == "nt", reason="needs links and POSIX permissions")
@pytest.mark.parametrize("kind", CHUNKED_FORMATS)
def test_links_permissions_and_unrelated_files_survive(tmp_path, run, kind):
    path = foreign_store(tmp_path, kind)
    link = tmp_path / "link"
    link.symlink_to(path)
    strangers = []
    if path.is_dir():
        strangers = [folder / "notes.txt" for folder in (path, *path.rglob("*")) if folder.is_dir()]
        for stranger in strangers:
            stranger.write_text("mine")
        (path / "tas/latest").symlink_to("notes.txt")
    everything = [path, *path.rglob("*")]
    for item in everything:
        item.chmod(0o750 if item.is_dir() else 0o640)

    run("recode", link, "--node", "tas", "--codec", "bz2")
    np.testing.assert_array_equal(read_elsewhere(link, kind)[0], VALUES)
    assert link.is_symlink() and (path.is_file() or (path / "tas/latest").is_symlink())
    assert [stranger.read_text() for stranger in strangers] == ["mine"] * len(strangers)
    assert {stat.S_IMODE(item.stat().st_mode) for item in (path, *path.rglob("*"))} <= {0o750, 0o640}
    assert not History(path).folder.stat().st_mode & 0o007


@pytest.mark.parametrize("form", ["NETCDF4", "NETCDF3_64BIT_DATA"])
def test_an_attribute_edit_in_a_2_gb_file_does_not_copy_it(tmp_path, run, form):
    path = tmp_path / "big.nc"
    with netCDF4.Dataset(path, "w", format=form) as file:
        file.set_fill_off()
        file.title = "a title of some length"
        file.createDimension("x", 2**28)
        file.createVariable("v", "f8", ("x",))[-1] = 7
    before = path.stat()
    assert before.st_size > 2**31
    run("attrs", path, "--set", "title=shorter")
    assert (path.stat().st_ino, History(path).size < 2**17) == (before.st_ino, True)
    for title in ("shorter", "a title of some length"):
        with netCDF4.Dataset(path) as file:
            assert (file.title, file["v"][-1]) == (title, 7)
        run("revert", path, status=0 if title == "shorter" else 2)


def test_a_cancelled_save_changes_nothing(tmp_path):
    class Impatient(Progress):
        def advance(self, amount=1):
            self.cancel()
            super().advance(amount)

    path = foreign_store(tmp_path, "zarr3")
    before = contents(path)
    with pytest.raises(Cancelled):
        edit(path, RECODE, progress=Impatient())
    assert (contents(path), History(path).saves()) == (before, [])


@pytest.mark.parametrize("name", ["a.zarr", "a.nc", "patched.nc"])
def test_a_history_of_format_1_can_still_be_reverted(tmp_path, run, name):
    """The archive holds stores with saves, as the first release left them, beside their originals."""
    with tarfile.open(Path(__file__).with_name("history-format-1.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    for _ in json.loads(run("history", tmp_path / name, "--json").stdout)["saves"]:
        assert contents(tmp_path / name) != contents(tmp_path / "originals" / name)
        run("revert", tmp_path / name)
    assert contents(tmp_path / name) == contents(tmp_path / "originals" / name)


def test_a_history_of_a_later_format_is_left_alone(tmp_path, run):
    path = foreign_store(tmp_path, "zarr2")
    edit(path, NOTE)
    (History(path).folder / "format.json").write_text('{"version": 2}')
    before = contents(tmp_path)
    for words in (["revert"], ["history", "--discard"], ["attrs", "--set", "a=1"]):
        assert "Upgrade" in run(words[0], path, *words[1:], status=2).stderr
    assert contents(tmp_path) == before
    assert "tas" in run("info", path).stdout
