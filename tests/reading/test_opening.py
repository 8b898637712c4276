import json
import subprocess
import sys

import numpy as np
import pytest

from chunkscope.io import NodeNotFound, NotAStore, open_store
from support import FORMATS, VALUES, contents, foreign_store


@pytest.mark.parametrize("kind", FORMATS)
def test_the_format_comes_from_the_content_and_looking_writes_nothing(tmp_path, kind, run):
    path = foreign_store(tmp_path, kind).rename(tmp_path / "misleading name é.nc")
    before = contents(tmp_path)
    with open_store(f"{path}/") as store:
        assert store.format == kind
        assert store["tas"].dimension_names == ("time", "y", "x")
        np.testing.assert_array_equal(store["/tas/"][...], VALUES)
    nodes = {node["path"]: node for node in json.loads(run("info", path, "--json").stdout)["nodes"]}
    assert (nodes["tas"]["shape"], nodes["tas"]["dtype"]) == ([4, 18, 25], "int16")
    assert "time 4 × y 18 × x 25" in run("info", path, "--node", "tas").stdout
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("kind", "inside"),
    [("zarr2", "tas/.zarray"), ("zarr2", "tas/0.1.0"), ("zarr3", "tas/c/0"), ("n5", "tas/1/0/2"), ("netcdf4", "tas")],
)
def test_a_path_inside_a_store_opens_it_at_that_node(tmp_path, kind, inside):
    path = foreign_store(tmp_path, kind)
    with open_store(path / inside) as store:
        assert (store.location, store.opened_at) == (path, "tas")


def test_an_n5_root_needs_no_attributes(tmp_path):
    path = foreign_store(tmp_path, "n5")
    (path / "attributes.json").unlink()
    for location in (path, path / "tas"):
        with open_store(location) as store:
            assert [node.path for node in store.walk()] == ["", "tas"]


def test_what_is_no_store_says_so(tmp_path, run):
    (tmp_path / "notes.txt").write_text("hello")
    for path, words in ((tmp_path / "notes.txt", "not an N5"), (tmp_path, "not an N5"), (tmp_path / "no", "not exist")):
        with pytest.raises(NotAStore, match=words):
            open_store(path)
    path = foreign_store(tmp_path, "zarr3")
    assert "has no node /nothing" in run("info", path, "--node", "nothing", status=2).stderr
    with open_store(path) as store, pytest.raises(NodeNotFound):
        store["../foreign.zarr3/tas"]


def test_metadata_as_windows_saves_it(tmp_path, run):
    path = foreign_store(tmp_path, "zarr2")
    for file in (path / "tas/.zarray", path / "tas/.zattrs"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    run("attrs", path, "--node", "tas", "--set", "units=°C")
    with open_store(path) as store:
        assert (store["tas"].attrs["units"], store["tas"][0, 0, 0]) == ("°C", VALUES[0, 0, 0])


def test_text_from_a_store_cannot_steer_the_terminal(tmp_path, run):
    path = foreign_store(tmp_path, "zarr3")
    run("attrs", path, "--set", "title=\x1b]0;owned\x07[bold]")
    for words in (("info",), ("attrs",), ("info", "--json"), ("history",)):
        assert "\x1b" not in run(words[0], path, *words[1:]).output


def test_python_needs_no_qt(tmp_path):
    program = "import sys, chunkscope.io as c; c.open_store(sys.argv[1])['tas'][0]; print('PySide6' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", program, foreign_store(tmp_path, "netcdf4")], capture_output=True)
    assert (done.returncode, done.stdout.strip()) == (0, b"False")
