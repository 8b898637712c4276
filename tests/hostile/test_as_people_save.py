"""Files and input as they come from editors, Finder and keyboards give the same results as clean ones."""

import json
import shutil
import zipfile

import numpy as np
import pytest

from chunkscope.io import open_store
from support import VALUES, contents, foreign_store, read, read_elsewhere

TREES = ("zarr2", "zarr3", "n5")
APPLE_DOUBLE = b"\0\5\x16\7\0\2\0\0Mac OS X        "


def litter(store):
    for path in list(store.rglob("*")):
        path.with_name("._" + path.name).write_bytes(APPLE_DOUBLE)
        for name in (".DS_Store", "Thumbs.db"):
            (path.parent / name).write_bytes(b"\0\0\0\1Bud1")
    (store / "__MACOSX" / "tas").mkdir(parents=True, exist_ok=True)
    (store / "__MACOSX" / "tas" / "._0").write_bytes(APPLE_DOUBLE)


def as_notepad_saves(store):
    for path in store.rglob("*"):
        if path.suffix == ".json" or path.name.startswith(".z"):
            path.write_text(json.dumps(json.loads(path.read_bytes()), indent="\t") + "\n", "utf-8-sig", newline="\r\n")


@pytest.mark.parametrize("kind", TREES)
@pytest.mark.parametrize("change", [litter, as_notepad_saves])
def test_the_same_results(tmp_path, run, run_any, kind, change):
    results = []
    for name in ("clean", "Données d'été 数据"):
        (folder := tmp_path / name).mkdir()
        store = foreign_store(folder, kind)
        if name != "clean":
            change(store)
        typed = str(store) + "/" * (name != "clean")
        said = [run(*words).output for words in (("info", typed), ("info", typed + "/tas/"))]
        findings = json.loads(run_any("check", typed, "--deep", "--json").stdout)["findings"]
        run("attrs", typed, "--node", "/tas/", "--set", "title=°C")
        run("recode", typed, "--node", "tas", "--chunks", "4,9,25")
        np.testing.assert_array_equal(read(store, "tas"), VALUES)
        said.append(run("convert", typed, folder / "out.zarr", "--dry-run").output)
        run("convert", typed, f"{folder / 'out.zarr'}/")
        if change is litter and name != "clean":
            (store / "tas" / "._new").write_bytes(APPLE_DOUBLE)
            for path in [path for path in (store / "tas").rglob("[0-9]") if path.is_file()]:
                path.with_name("._" + path.name).write_bytes(APPLE_DOUBLE * 2)
        run("revert", typed)
        rules = [(finding["node"], finding["rule"]) for finding in findings if finding["rule"] != "byte-order-mark"]
        results.append(([text.replace(name, "") for text in said], rules, contents(folder / "out.zarr")))
    assert results[0] == results[1]


@pytest.mark.parametrize("spelling", ["5E-01", "0.50", "5.0e-1"])
def test_a_number_is_one_however_it_is_spelled(tmp_path, run, spelling):
    store = foreign_store(tmp_path, "n5")
    file = store / "tas" / "attributes.json"
    file.write_text(file.read_text().replace("{", f'{{"scale_factor": {spelling}, "missing_value": -9.00,', 1))
    assert json.loads(run("check", store, "--json").stdout)["findings"] == []


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_zip_as_finder_makes_it(tmp_path, method):
    store = foreign_store(tmp_path, "zarr3")
    shutil.move(store / "tas", store / "té__")
    litter(store)
    with zipfile.ZipFile(zipped := tmp_path / "store.zip", "w", method) as archive:
        for name, data in contents(store).items():
            archive.writestr("store.zarr/" + name.replace("é", "@@"), data)
        archive.writestr("._store.zarr", APPLE_DOUBLE)
    zipped.write_bytes(zipped.read_bytes().replace(b"t@@__", "té__".encode()))  # UTF-8, without the flag for it
    with open_store(zipped) as opened:
        assert [node.path for node in opened.walk()] == ["", "time", "té__"]
        np.testing.assert_array_equal(opened["té__"][...], VALUES)


@pytest.mark.parametrize(
    "chunks", ["4x6x5", "4 X 6 X 5", "4×6×5", "4, 6, 5", "(4, 6, 5)", "4 6 5", "time = 4, y = 6, x = 5"]
)
def test_typed_shapes_and_codecs(tmp_path, run, chunks):
    store = foreign_store(tmp_path, "zarr2")
    run("convert", store, tmp_path / "out", "--to", "Zarr3", "--chunks", chunks, "--codec", " ZSTD: 5", "--order", "f")
    with open_store(tmp_path / "out") as opened:
        spec = opened["tas"].spec
    assert (spec.chunks, spec.order_name, spec.codecs[0].name, spec.codecs[0].settings["level"]) == (
        (4, 6, 5),
        "F",
        "zstd",
        5,
    )


@pytest.mark.parametrize("index", ["1,2,3", "1 2 3", "[1; 2; 3]"])
def test_a_typed_index(tmp_path, run, index):
    said = run("locate", foreign_store(tmp_path, "zarr2"), "--node", "tas", "--index", index, "--json").stdout
    assert json.loads(said)["element_offset"] == 2 * (80 + 2 * 10 + 3)


@pytest.mark.parametrize("kind", ["zarr2", "netcdf4"])
def test_a_decimal_comma_is_never_stored(tmp_path, run, kind):
    store = foreign_store(tmp_path, kind)
    run("attrs", store, "--node", "tas", "--set", "height=2.5", "--set", "steps:float64=[0.5, 1]")
    before = contents(store)
    for name in ("scale_factor", "height", "new", "new:float32"):
        for value in ("0,5", "-0,5", ",5", "1,5e-3", "1.234,5", "1 234,5", "1,234.5", "0,5; 1,5", "0,5 2"):
            assert "decimal point" in run("attrs", store, "--node", "tas", "--set", f"{name}={value}", status=2).output
    assert "decimal point" in run("recode", store, "--node", "tas", "--scale", "0,5", status=2).output
    assert contents(store) == before
    run(
        "attrs",
        store,
        "--node",
        "tas",
        "--set",
        "new:text=0,5",
        "--set",
        "valid_range=0,5",
        "--set",
        "list:float64=1, 2",
    )
    stored = read_elsewhere(store, kind)[1]
    assert (stored["new"], list(stored["valid_range"]), list(stored["list"])) == ("0,5", [0, 5], [1, 2])
