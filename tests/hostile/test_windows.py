"""The Windows paths, run against stand-ins for what Windows refuses. No test here has run on Windows itself."""

import os
import re
import sys
import types
from pathlib import Path

import numpy as np
import pytest
from fuzzing import classic

from chunkscope.io import EncodingRequest, Refusal, SetAttribute, open_store, paths, plan_recoding, save
from chunkscope.io.shell import quoted
from support import FORMATS, VALUES, contents, foreign_store, read_elsewhere

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-ins read /proc")


@pytest.fixture
def windows(monkeypatch):
    def refusing_open_files(move):
        def moved(source, target):
            held = {os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()}
            if any(Path(file).is_relative_to(path) for file in held for path in (source, target)):
                raise PermissionError(13, "The file is in use", str(target))
            move(source, target)

        return moved

    def fsync(descriptor, real=os.fsync):
        assert not os.path.isdir(f"/proc/self/fd/{descriptor}")
        real(descriptor)

    msvcrt = types.SimpleNamespace(LK_NBLCK=2, LK_UNLCK=0, locking=lambda *_: None)

    def begin():
        monkeypatch.setattr(paths, "IS_WINDOWS", True)
        monkeypatch.setitem(sys.modules, "msvcrt", msvcrt)
        monkeypatch.setattr(os, "supports_fd", set())
        monkeypatch.setattr(os, "fsync", fsync)
        for name in ("replace", "rename"):
            monkeypatch.setattr(os, name, refusing_open_files(getattr(os, name)))
        for name in ("pread", "chown", "geteuid", "O_DIRECTORY"):
            monkeypatch.delattr(os, name)
        return msvcrt

    return begin


@pytest.mark.parametrize("kind", FORMATS)
def test_saving_and_reverting_while_the_store_is_open(tmp_path, windows, run, kind):
    path = foreign_store(tmp_path, kind)
    before = contents(path)
    windows()
    run("convert", path, tmp_path / "out.nc")
    with open_store(path) as watcher, open_store(path) as store:
        watcher["tas"][...]
        save(store.with_changes(plan_recoding(store["tas"], EncodingRequest(dtype="int32"), relabel=False).changes))
        values, _ = read_elsewhere(path, kind)
        assert values.dtype == "int32"
        np.testing.assert_array_equal(values, VALUES)
        with open_store(path) as reopened:
            reopened.history.revert()
    assert contents(path) == before


def test_a_store_still_reads_after_a_swap_that_failed(tmp_path, windows):
    path = foreign_store(tmp_path, "netcdf3")
    windows()
    with open_store(path) as store, open(path, "rb"):
        with pytest.raises(Exception, match="in use"):
            save(store.with_changes([SetAttribute("tas", "units", "C")]))
        np.testing.assert_array_equal(store["tas"][...], VALUES)


def test_names_that_differ_only_in_case_never_share_a_folder(tmp_path, run, monkeypatch):
    def mkdir(path, *given, real=Path.mkdir, **options):
        if path.name in ("X", "x") and (other := path.with_name(path.name.swapcase())).exists():
            return path.symlink_to(other)
        return real(path, *given, **options)

    (tmp_path / "file.nc").write_bytes(classic(1, "X"))
    monkeypatch.setattr(Path, "mkdir", mkdir)
    assert "ignores case" in run("convert", tmp_path / "file.nc", tmp_path / "out.zarr", status=2).output
    assert [path.name for path in tmp_path.iterdir()] == ["file.nc"]


def test_a_lock_that_hdf5_holds_is_respected(tmp_path, windows):
    def locking(*_):
        raise PermissionError

    path = foreign_store(tmp_path, "netcdf4")
    windows().locking = locking
    with open_store(path) as store, pytest.raises(Refusal, match="Another program has"):
        save(store.with_changes([SetAttribute("tas", "units", "C")]))


@pytest.mark.parametrize(
    "word", ["C:\\my data\\", "4,6,5", "a&b|c %PATH% $(x) `n !y^;<>", "'\"“‘", "\x1b\n😀", "-1.5", ""]
)
def test_a_word_for_powershell(windows, word):
    windows()
    spelled = quoted(word)
    assert spelled[0] == spelled[-1] == '"'
    unit = r"\$\(\[char\]0x(\w{4})\)"
    assert not re.search('[$`"“%&|<>^!;]', re.sub(unit, "", spelled[1:-1]))
    units = re.sub(unit, lambda found: chr(int(found[1], 16)), spelled[1:-1])
    assert units.encode("utf-16", "surrogatepass").decode("utf-16") == word
