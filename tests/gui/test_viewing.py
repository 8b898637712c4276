import shutil
import subprocess
import sys
import threading

import numpy as np
import pytest
import zarr
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QImage
from PySide6.QtWidgets import QLabel

from chunkscope.io import open_store
from chunkscope.io.samples import SAMPLE_NOTES
from chunkscope.io.storage import DirectoryStorage, OpenFile
from chunkscope.model.cells import State
from chunkscope.model.slicing import Mode
from support import VALUES, foreign_store, netcdf4_with_every_type


def tree_names(app, parent=None):
    model = app.window.tree
    rows = [model.index(row, 0, *filter(None, [parent])) for row in range(model.rowCount(*filter(None, [parent])))]
    return [name for index in rows for name in (index.data(), *tree_names(app, index))]


def colours_at(view, cell, reach=6):
    centre = view.mapFromScene(view.box.mapViewToScene(QPointF(cell[1], cell[0])))
    image = view.grab().toImage()
    around = range(-reach, reach)
    return frozenset(image.pixel(centre.x() + dx, centre.y() + dy) for dx in around for dy in around)


@pytest.mark.parametrize("name", SAMPLE_NOTES)
def test_every_node_of_every_sample_shows_in_every_tab(app, samples, name):
    app.open(samples / name)
    assert app.tab("data").model.frame
    with open_store(samples / name) as store:
        paths = [node.path for node in store.walk()]
    for key in app.window.nodes.keys:
        app.tab(key)
        for path in paths:
            app.select(path)
            assert (app.workspace.view.path, app.workspace.load_error) == (path, None)


def test_the_first_picture_has_north_at_the_top_and_real_coordinates(app, samples):
    app.open(samples / "climate.zarr", "tas")
    tab = app.tab("data")
    assert not tab.image.box.yInverted()
    time = tab.dimensions.rows[0]
    time.slider.setValue(4)
    app.settle()
    assert (time.name.text(), time.role.currentText(), time.coordinate.text()) == ("time", "slice", "2001-03-02")

    stored = zarr.open_array(samples / "climate.zarr/tas", mode="r")[4, 30, 200]
    point = tab.image.mapFromScene(tab.image.box.mapViewToScene(QPointF(200, 30)))
    app.qtbot.mouseClick(tab.image.viewport(), Qt.MouseButton.LeftButton, pos=point)
    app.settle()
    readout = app.window.readout.text()
    assert readout.startswith(f"tas[4, 30, 200] = {stored / 100 + 273.15:.5g} K (stored {stored}) · lat -59.5 °N")
    tab.controls.stored.click()
    app.settle()
    assert tab.model.frame.numbers[30, 200] == stored


def test_n5_opens_on_its_x_y_plane(app, samples):
    app.open(samples / "neurons.n5")
    slicing = app.tab("data").model.slicing
    assert (app.workspace.path, slicing.x, slicing.y) == ("raw/s0", 0, 1)


def test_masked_missing_damaged_and_zero_all_look_different(app, tmp_path):
    values = np.zeros((20, 20), "float32")
    values[:10, 10:], values[0, 0], values[10:] = np.nan, 1, 2
    zarr.create_array(tmp_path / "a", data=values, chunks=(10, 10))
    (tmp_path / "a/c/1/0").unlink()
    (tmp_path / "a/c/1/1").write_bytes(b"junk")
    app.open(tmp_path / "a")
    tab = app.tab("data")
    assert len({colours_at(tab.image, cell) for cell in ((5, 5), (5, 15), (15, 5), (15, 15))}) == 4
    assert tab.legend.states == {State.MASKED, State.MISSING, State.DAMAGED}
    assert "chunk c/1/1" in tab.legend.remark.text()

    tab.controls.modes[Mode.TABLE].click()
    app.settle()
    table = tab.model.table
    table.index(0, 0).data()
    app.settle()
    assert [table.index(*cell).data() for cell in ((5, 5), (5, 15), (15, 5), (15, 15))] == [
        "0.0",
        "NaN",
        "missing",
        "damaged",
    ]


@pytest.mark.parametrize(
    ("values", "mode", "words"),
    [
        (np.array(7.5), Mode.TABLE, "= 7.5"),
        (np.array(["a", "<b>b</b>"]), Mode.TABLE, "= <b>b</b>"),
        (np.array([(1, 2.5)] * 2, [("a", "i2"), ("b", "f4")]), Mode.TABLE, "{a: 1, b: 2.5}"),
        (np.full((3, 3), 3 + 4j), Mode.IMAGE, "Every value here is 5"),
        (np.full((3, 3), np.nan), Mode.IMAGE, "masked or NaN"),
        (np.array([[-1e308, np.inf], [1e308, 5e-324]]), Mode.IMAGE, "5e-324"),
        (np.array([[0, 1], [2, 2**64 - 1]], "uint64"), Mode.IMAGE, str(2**64 - 1)),
        (np.array(["NaT", "2001-03-04", "2002-01-01"], "datetime64[s]"), Mode.LINE, "= 2001-03-04"),
        (np.eye(3, dtype=bool), Mode.IMAGE, "= True"),
        (np.zeros((0, 3)), None, "empty"),
    ],
    ids=lambda value: str(getattr(value, "dtype", "")),
)
def test_every_kind_of_array_gets_a_sensible_view(app, tmp_path, values, mode, words):
    zarr.create_array(tmp_path / "a", data=values, zarr_format=2)
    app.open(tmp_path / "a")
    tab = app.tab("data")
    assert (tab.model.slicing and tab.model.slicing.mode) == mode
    labels = [label for label in app.window.findChildren(QLabel) if label.isVisible() and words in label.text()]
    assert labels
    assert all(label.textFormat() == Qt.TextFormat.PlainText for label in labels)
    for switch in tab.controls.modes.values():
        switch.click()
        app.settle()
        app.window.grab()
        assert tab.model.error is None


def test_a_huge_array_loads_only_what_is_on_show(app, tmp_path, monkeypatch):
    array = zarr.create_array(tmp_path / "a", shape=(2**34, 10**6), chunks=(512, 512), dtype="u1")
    array[2**33 + 5, 77] = 9
    reads, plain_read = [], DirectoryStorage.read
    monkeypatch.setattr(DirectoryStorage, "read", lambda *arguments: reads.append(1) or plain_read(*arguments))
    app.open(tmp_path / "a")
    tab = app.tab("data")
    assert tab.model.frame.extent == (0, 9)
    assert tab.image.overview.isVisible()
    tab.controls.modes[Mode.TABLE].click()
    tab.dimensions.rows[0].index.setValue(2**33 + 5)
    tab.dimensions.rows[1].index.setValue(77)
    app.window.grab()
    app.settle()
    assert tab.table.currentIndex().data() == "9"
    assert len(reads) < 300


@pytest.mark.parametrize("kind", ["zarr3", "netcdf4"])
def test_the_gui_thread_never_reads_storage(app, tmp_path, monkeypatch, kind):
    threads = set()
    for owner, name in (
        (DirectoryStorage, "read"),
        (DirectoryStorage, "size"),
        (DirectoryStorage, "entries"),
        (OpenFile, "read"),
    ):
        plain = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, plain=plain: threads.add(threading.current_thread()) or plain(*a))
    app.open(foreign_store(tmp_path, kind))
    for key in app.window.nodes.keys:
        app.tab(key)
        for path in ("", "time", "tas"):
            app.select(path)
    app.window.attributes.model.add("gain", "2", None)
    app.settle()
    app.save()
    assert threads
    assert threading.main_thread() not in threads


def test_a_slow_answer_never_replaces_a_newer_one(app, tmp_path, monkeypatch):
    zarr.create_array(tmp_path / "a", data=VALUES, chunks=(1, 18, 25))
    app.open(tmp_path / "a")
    tab, waiting, release, plain_read = app.tab("data"), threading.Event(), threading.Event(), DirectoryStorage.read

    def slow_read(storage, key, *range_):
        if key == "c/1/0/0":
            waiting.set()
            release.wait(10)
        return plain_read(storage, key, *range_)

    monkeypatch.setattr(DirectoryStorage, "read", slow_read)
    tab.model.move_to(0, 1)
    app.qtbot.waitUntil(waiting.is_set)
    tab.model.move_to(0, 3)
    app.qtbot.waitUntil(lambda: not tab.model.is_loading)
    release.set()
    app.settle()
    np.testing.assert_array_equal(tab.model.frame.numbers, VALUES[3])


def test_the_tree_holds_several_stores_and_filters_into_closed_groups(app, tmp_path):
    broken = foreign_store(tmp_path, "zarr3")
    (broken / "time/zarr.json").write_text("<b>oops")
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path) for path in (netcdf4_with_every_type(tmp_path / "a.nc"), broken)])
    event = QDropEvent(
        QPointF(), Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    )
    app.window.dropEvent(event)
    app.settle()
    assert "pairs" not in tree_names(app)
    assert app.workspace.recent.locations == [str(broken), str(tmp_path / "a.nc")]

    app.select("time")
    assert "not valid JSON" in app.tab("data").message.text()
    assert app.tab("metadata").text.toPlainText() == "<b>oops"
    app.qtbot.keyClicks(app.window.tree_panel.filter, "PAIRS")
    app.settle()
    assert [path for _, path in app.window.tree_panel.results.locations] == ["inner/pairs"]
    assert app.workspace.path == "time"


def test_the_encoding_tab_lists_the_chain_from_meaning_to_bytes(app, samples):
    app.open(samples / "climate.zarr", "tas")
    chain = app.tab("encoding").chain
    rows = {chain.topLevelItem(at).text(0): chain.topLevelItem(at) for at in range(chain.topLevelItemCount())}
    assert list(rows) == [
        "Meaning",
        "Packing",
        "Masked",
        "Stored type",
        "Chunks",
        "Order",
        "Compressor",
        "Shards",
        "On disk",
    ]
    assert rows["Packing"].text(1) == "stored × 0.01 + 273.15"
    assert "96 of 96 chunks stored, compressed" in rows["On disk"].text(2)


def test_a_sample_opens_from_the_start_page(app):
    app.window.start_page.samples["stations.nc"].click()
    app.settle()
    assert app.workspace.view.title == "stations.nc / temperature"


def test_a_store_can_be_closed_while_it_loads(app, samples, tmp_path):
    document = app.open(shutil.copy(samples / "ocean.nc", tmp_path))
    app.tab("data").model.move_to(0, 3)
    app.workspace.select(document, "cruise/ship")
    app.finish(app.workspace.close(document))
    assert app.window.pages.currentWidget() is app.window.start_page
    assert tree_names(app) == []


def test_the_screenshot_command(samples, tmp_path):
    command = [sys.executable, "-m", "chunkscope.cli", "view", samples / "ocean.nc", "--screenshot", tmp_path / "a.png"]
    subprocess.run(command, check=True, timeout=60)
    image = QImage(str(tmp_path / "a.png"))
    assert len({image.pixel(x, 350) for x in range(400, 800)}) > 10
    failed = subprocess.run([*command, "--node", "nothing"], capture_output=True, text=True, timeout=60)
    assert (failed.returncode, "no node /nothing" in failed.stderr) == (2, True)
