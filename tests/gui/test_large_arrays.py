"""Cost follows what is on screen."""

import json
import threading

import numpy as np
import pytest
import tensorstore
import zarr
from PySide6.QtCore import QPoint, QPointF, Qt

from chunkscope.gui.data.overlays import scale_bar
from chunkscope.io.storage import DirectoryStorage
from chunkscope.model.cells import State
from chunkscope.model.slicing import Mode


@pytest.fixture
def reads(monkeypatch):
    """The chunk keys that are read, in order."""
    keys, plain = [], DirectoryStorage.read

    def read(storage, key, *span):
        if key[-1].isdigit():
            keys.append(key)
        return plain(storage, key, *span)

    monkeypatch.setattr(DirectoryStorage, "read", read)
    monkeypatch.setattr("chunkscope.model.problems.diagnosis.Diagnosis._check_quickly", lambda *_: None, raising=True)
    return keys


def ramp(rows, columns):
    return (np.add.outer(np.arange(rows) * 7, np.arange(columns)) % 251 + 1).astype("u1")


def drawn(app):
    """The frame's values beside the slices of its array that it claims to show."""
    cells = app.tab("data").model.frame.cells
    return cells.values, tuple(slice(span.start, span.stop, span.step) for span in cells.box)


def look_at(app, rows, columns):
    app.tab("data").image.look_at(rows, columns)
    app.qtbot.wait(5)
    app.settle()


def test_a_plane_too_large_opens_zoomed_in_and_loads_what_is_panned_to(app, tmp_path, reads):
    array = zarr.create_array(tmp_path / "a", shape=(100_000, 100_000), chunks=(500, 500), dtype="u1")
    array[49_000:51_000, 49_000:51_000] = array[:2000, 98_000:] = ramp(2000, 2000)
    app.open(tmp_path / "a")
    tab = app.tab("data")
    values, place = drawn(app)
    np.testing.assert_array_equal(values, array[place])
    assert tab.image.overview.isVisible()
    assert len(reads) <= 9

    corner = tab.image.mapFromScene(
        tab.image.overview.mapToScene(QPointF(tab.image.overview.boundingRect().right() - 6, 0))
    )
    app.qtbot.mouseClick(tab.image.viewport(), Qt.MouseButton.LeftButton, pos=corner + QPoint(0, 0))
    app.qtbot.wait(5)
    app.settle()
    values, place = drawn(app)
    assert (place[0].start, place[1].stop) == (0, 100_000)
    np.testing.assert_array_equal(values, array[place])
    assert app.workspace.element == (50_000, 50_000)
    assert len(reads) <= 18


def test_zooming_out_takes_every_nth_value_and_stays_within_the_budget(app, tmp_path):
    array = zarr.create_array(tmp_path / "a", data=ramp(5000, 5000), chunks=(250, 250), compressors=None)
    app.workspace.cache.resize(2**23)
    app.open(tmp_path / "a")
    tab = app.tab("data")
    assert tab.image.overview.isVisible()
    tab.image.fit()
    look_at(app, range(5000), range(5000))
    values, place = drawn(app)
    assert place[0].step > 1
    np.testing.assert_array_equal(values, array[place])
    assert "one value in every" in tab.legend.remark.text()
    assert 0 < app.workspace.cache.used <= 2**23
    assert "[2500, 2500] = " + str(array[2500, 2500]) in app.window.readout.text()


@pytest.mark.parametrize(
    ("shape", "chunks", "element"),
    [((10**4,) * 3, (64,) * 3, (9000, 17, 4321)), ((2**34, 700), (256, 256), (2**33 + 2**32 + 5, 699))],
)
def test_the_one_written_value_of_a_vast_array_is_found_and_can_be_clicked(app, tmp_path, shape, chunks, element):
    zarr.create_array(tmp_path / "a", shape=shape, chunks=chunks, dtype="u2")[element] = 9
    app.open(tmp_path / "a")
    tab = app.tab("data")
    tab.model.go_to(str(list(element)))
    look_at(app, *(range(at - 3, at + 1) for at in element[-2:]))
    assert tab.model.frame.extent == (0, 9)
    tab.model.select_cell(element[-2] - 1, element[-1] - 1)
    point = tab.image.mapFromScene(tab.image.box.mapViewToScene(QPointF(element[-1], element[-2])))
    assert tab.image.grab().toImage().pixel(point) == tab.image.colours[-1]
    app.qtbot.mouseClick(tab.image.viewport(), Qt.MouseButton.LeftButton, pos=point)
    app.settle()
    assert app.window.readout.text().startswith(f"a{list(element)} = 9 ")


def test_the_middle_arrives_first_and_is_painted_before_the_rest(app, tmp_path, monkeypatch):
    values = ramp(768, 768)
    zarr.create_array(tmp_path / "a", data=np.stack([values, values + 1]), chunks=(1, 256, 256))
    app.open(tmp_path / "a")
    tab, release, plain = app.tab("data"), threading.Event(), DirectoryStorage.read

    def read(storage, key, *span):
        if key != "c/0/1/1":
            release.wait(20)
        return plain(storage, key, *span)

    monkeypatch.setattr(DirectoryStorage, "read", read)
    tab.model.move_to(0, 0)
    try:
        app.qtbot.waitUntil(lambda: State.LOADING in tab.model.frame.states, timeout=10_000)
        frame = tab.image.frame
        np.testing.assert_array_equal(frame.numbers[256:512, 256:512], values[256:512, 256:512])
        assert np.count_nonzero(frame.marks == State.LOADING) == 8 * 256**2
        assert len(tab.image.pictures) == 1  # the slice before does not show through
        assert "Loading" in tab.legend.remark.text()
    finally:
        release.set()
    app.settle()
    np.testing.assert_array_equal(tab.model.frame.numbers, values)


def test_what_has_scrolled_away_is_not_read(app, tmp_path, reads, monkeypatch):
    zarr.create_array(tmp_path / "a", shape=(100_000, 100_000), chunks=(256, 256), dtype="u1")
    app.open(tmp_path / "a")
    tab, release, waiting, counted = app.tab("data"), threading.Event(), threading.Event(), DirectoryStorage.read

    def read(storage, key, *span):
        if int(key.split("/")[1]) < 100:
            waiting.set()
            release.wait(20)
        return counted(storage, key, *span)

    monkeypatch.setattr(DirectoryStorage, "read", read)
    tab.image.look_at(range(10_000), range(10_000))
    app.qtbot.waitUntil(waiting.is_set)
    tab.image.look_at(range(90_000, 90_500), range(500))
    app.qtbot.waitUntil(lambda: 90_000 in tab.model.frame.cells.box[0], timeout=10_000)
    release.set()
    app.settle()
    assert sum(int(key.split("/")[1]) < 100 for key in reads) <= app.workspace.view.array.stored.workers


def test_stepping_reads_ahead_in_its_direction_and_nothing_twice(app, tmp_path, reads):
    zarr.create_array(tmp_path / "a", data=np.stack([ramp(50, 60)] * 40), chunks=(1, 50, 60))
    app.open(tmp_path / "a")
    tab = app.tab("data")
    assert reads == ["c/20/0/0"]
    for _ in range(3):
        tab.dimensions.step(-1)
        app.settle()
    assert sorted(reads) == [f"c/{index}/0/0" for index in range(13, 21)]


def ome_pyramid(path, version, levels):
    group = zarr.create_group(path, zarr_format=2 if version == "0.4" else 3)
    for number, values in enumerate(levels):
        names = {} if version == "0.4" else {"dimension_names": ["y", "x"]}
        group.create_array(f"level{number}", data=values, chunks=(256, 256), **names)
    image = {
        "axes": [{"name": name, "type": "space", "unit": "nanometer"} for name in "yx"],
        "datasets": [
            {"path": f"level{n}", "coordinateTransformations": [{"type": "scale", "scale": [8.0 * 4**n] * 2}]}
            for n in range(len(levels))
        ],
    }
    old, new = {"multiscales": [image | {"version": "0.4"}]}, {"ome": {"version": "0.5", "multiscales": [image]}}
    group.attrs.update(old if version == "0.4" else new)


def n5_pyramid(path, _, levels):
    for number, values in enumerate(levels):
        spec = {"driver": "n5", "kvstore": {"driver": "file", "path": str(path / f"s{number}")}}
        spec["metadata"] = {"blockSize": [256, 256], "downsamplingFactors": [4**number] * 2}
        written = tensorstore.open(spec, create=True, shape=values.shape[::-1], dtype=values.dtype).result()
        written.write(values.T).result()
    (path / "attributes.json").write_text(
        json.dumps({"n5": "4.0.0", "pixelResolution": {"dimensions": [8, 8], "unit": "nm"}})
    )


@pytest.mark.parametrize(("write", "version"), [(ome_pyramid, "0.4"), (ome_pyramid, "0.5"), (n5_pyramid, "")])
def test_the_level_follows_the_zoom_and_every_level_lies_in_the_same_place(app, tmp_path, reads, write, version):
    levels = [np.full((4096 // 4**n, 6144 // 4**n), n + 1, "u1") for n in range(3)]
    for n, level in enumerate(levels):
        level[1024 // 4**n : 2048 // 4**n, 4096 // 4**n : 5120 // 4**n] = 200
    write(tmp_path / "a", version, levels)
    app.open(tmp_path / "a")
    tab = app.tab("data")
    assert len(reads) <= 3  # the coarsest level, and the selected element's own chunk
    for side, level in ((6144, 2), (1600, 1), (300, 0)):
        look_at(app, *(range(max(0, at - side // 2), at + side // 2) for at in (1024, 4096)))
        frame = tab.model.frame
        assert frame.extent == (level + 1, 200)
        assert ("coarser" in tab.legend.remark.text()) == (level > 0)
        rows = frame.cells_along(frame.cells.slicing.y, np.array([1023.0, 1024]))
        columns = frame.cells_along(frame.cells.slicing.x, np.array([4095.0, 4096]))
        assert (frame.numbers[np.ix_(rows, columns)] == 200).tolist() == [[False, False], [False, True]]
        assert " = 1 " in app.window.readout.text()

    across = tab.image.sides()[1]
    pixels, label = scale_bar(tab.image.dimension_across, across)
    assert label == "500 nm"
    assert pixels == pytest.approx(across.pixel(500 / 8) - across.pixel(0))
    tab.image.fit()
    tab.commands.pyramid.trigger()
    look_at(app, range(4096), range(6144))
    assert tab.model.frame.extent == (1, 200)


def test_a_line_longer_than_32_bits_pages_to_the_element(app, tmp_path):
    zarr.create_array(tmp_path / "a", shape=(2**34,), chunks=(2**16,), dtype="i2")[2**34 - 2] = -4
    app.open(tmp_path / "a")
    tab = app.tab("data")
    tab.model.go_to("5")
    app.settle()
    assert (tab.model.slicing.mode, tab.model.frame.extent) == (Mode.LINE, None)
    tab.model.go_to("-2")
    app.settle()
    assert app.window.readout.text().startswith(f"a[{2**34 - 2}] = -4")
    assert tab.line.across.span.stop == 2**34


def test_a_tile_that_the_server_fails_is_neither_missing_nor_damaged_and_is_asked_for_again(app, web):
    values = ramp(60, 90)
    zarr.create_array(web.folder / "a", data=np.stack([values] * 2), chunks=(1, 30, 30))
    web.fail("c/1/0/0", 400)
    app.open(f"{web.url}/a")
    tab = app.tab("data")
    assert tab.legend.states == {State.FAILED}
    assert "400" in tab.legend.remark.text()
    np.testing.assert_array_equal(tab.model.frame.numbers[30:], values[30:])
    web.faults.clear()
    for index in (0, 1):
        tab.model.move_to(0, index)
        app.settle()
    assert tab.legend.states == set()
    np.testing.assert_array_equal(tab.model.frame.numbers, values)
