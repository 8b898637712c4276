import configparser
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="desktop entries are for Linux")


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    return tmp_path / "applications" / "chunkscope.desktop"


def entry(file):
    parser = configparser.ConfigParser(interpolation=None)
    parser.read(file, encoding="utf-8")
    return parser["Desktop Entry"]


def test_the_entry_starts_this_installation_and_can_be_removed(run, file, samples, tmp_path):
    run("desktop", "--dry-run")
    assert not file.exists()
    run("desktop")
    assert Path(entry(file)["Icon"]).is_file()
    *command, stores = shlex.split(entry(file)["Exec"])
    assert stores == "%F"
    subprocess.run([*command, samples / "stations.nc", "--screenshot", tmp_path / "a.png"], check=True)
    assert (tmp_path / "a.png").exists()
    run("desktop", "--remove")
    assert not file.exists()


def test_an_awkward_path_is_quoted_as_the_specification_asks(run, file, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/my env/$5 100%/python")
    run("desktop")
    assert entry(file)["Exec"].startswith(r'"/my env/\\$5 100%%/python" ')
