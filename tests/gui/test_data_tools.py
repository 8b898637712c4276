"""Colours, profiles, going to a place, statistics and exports in the Data tab."""

import csv

import netCDF4
import numpy as np
import pytest
import xarray
import zarr
from PySide6.QtCore import QItemSelection, QItemSelectionModel, QPointF, Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QMenu

from chunkscope.gui.data.statistics_dialog import StatisticsDialog
from chunkscope.model.cells import State
from chunkscope.model.slicing import Mode
from support import FORMATS, VALUES, contents, foreign_store


def point_of(view, row, column):
    return view.mapFromScene(view.box.mapViewToScene(QPointF(column, row)))


def colour_at(view, row, column):
    return view.grab().toImage().pixelColor(point_of(view, row, column)).getRgb()[:3]


def choose(app, text):
    actions = (action for menu in app.window.menuBar().findChildren(QMenu) for action in menu.actions())
    actions = [*actions, *(a for menu in app.window.findChildren(QMenu) for a in menu.actions())]
    action = next(action for action in actions if action.text().replace("&", "").rstrip("…") == text)
    assert action.isEnabled()
    action.trigger()


def type_answer(app, text):
    dialog = app.dialog()
    dialog.findChild(QLineEdit).setText(text)
    app.qtbot.keyClick(dialog.findChild(QLineEdit), Qt.Key.Key_Return)
    return dialog


def export(app, text, path):
    choose(app, text)
    dialog = app.dialog(QFileDialog)
    dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
    dialog.accept()


def test_three_bytes_to_a_cell_are_its_colour(app, tmp_path):
    values = np.zeros((9, 9, 3), "u1")
    values[2, 2], values[6, 6] = (255, 128, 0), (0, 64, 255)
    zarr.create_array(tmp_path / "a", data=values)
    app.open(tmp_path / "a")
    tab = app.tab("data")
    np.testing.assert_allclose([colour_at(tab.image, at, at) for at in (2, 6)], values[[2, 6], [2, 6]], atol=2)
    tab.channels.switches[0].click()
    app.settle()
    np.testing.assert_allclose(colour_at(tab.image, 2, 2), (0, 128, 0), atol=2)
    tab.model.set_role(2, "slice")
    app.settle()
    assert not tab.channels.isVisible()


def ome_image(path, values, names, **attributes):
    group = zarr.create_group(path, zarr_format=2)
    group.create_array("0", data=values, chunks=(1, *values.shape[1:]) if "c" in names else values.shape)
    image = {"version": "0.4", "axes": [{"name": name} for name in names], "datasets": [{"path": "0"}]}
    group.attrs.update({"multiscales": [image], **attributes})
    return path


def test_channels_take_their_colours_and_windows_from_the_store_and_add_up(app, tmp_path):
    values = np.ones((3, 9, 9), "u2")
    values[:, 2, 2] = 500, 40, 900
    channels = [
        {"label": "<b>DAPI", "color": "0000FF", "window": {"start": 0, "end": 1000}},
        {"label": "actin", "color": "FF8000", "window": {"start": 20, "end": 40}},
        {"label": "off", "color": "FFFFFF", "active": False},
    ]
    app.open(ome_image(tmp_path / "a", values, "cyx", omero={"channels": channels}))
    tab = app.tab("data")
    assert [(s.text(), s.isChecked()) for s in tab.channels.switches] == [
        ("<b>DAPI", True),
        ("actin", True),
        ("off", False),
    ]
    np.testing.assert_allclose(colour_at(tab.image, 2, 2), (255, 128, 128), atol=2)
    tab.image.histogram.region.setRegion((0, 500))
    np.testing.assert_allclose(colour_at(tab.image, 2, 2), (255, 128, 255), atol=2)


def test_labels_keep_their_colours_from_slice_to_slice(app, tmp_path):
    values = np.zeros((2, 9, 9), "u8")
    values[:, 1, 1:5], values[1, 7, 7] = (7, 2**60, 2**60 + 1, 3), 99
    labelling = {"image-label": {"colors": [{"label-value": 7, "rgba": [10, 200, 30, 255]}]}}
    app.open(ome_image(tmp_path / "a", values, "zyx", **labelling))
    tab = app.tab("data")
    colours = [colour_at(tab.image, 1, column) for column in range(5)]
    assert colours[:2] == [(0, 0, 0), (10, 200, 30)]
    assert len(set(colours)) == 5
    tab.model.move_to(0, 0)
    app.settle()
    assert [colour_at(tab.image, 1, column) for column in range(5)] == colours
    assert tab.controls.colour_map.currentText() == "Labels"


def test_percentiles_a_typed_range_and_the_log_scale(app, tmp_path):
    values = np.logspace(-3, 3, 10_000).reshape(100, 100)
    zarr.create_array(tmp_path / "a", data=values)
    app.open(tmp_path / "a")
    tab = app.tab("data")
    choose(app, "2% to 98%")
    app.settle()
    np.testing.assert_allclose(tab.image.histogram.region.getRegion(), np.percentile(values, [2, 98]), rtol=0.01)
    choose(app, "Log Scale")
    choose(app, "Fixed Range")
    dialog = type_answer(app, "0,01 100")
    assert dialog.isVisible()
    type_answer(app, "0.01 to 100")
    app.settle()
    layer = tab.image.pictures[-1][0]
    expected = np.clip((np.log10(values) + 2) / 4, 0, 1) * 246
    np.testing.assert_allclose(layer.frame.colour_indices(layer.levels), expected, atol=1.01)


def test_a_click_gives_the_series_through_the_point(app, tmp_path):
    app.open(foreign_store(tmp_path, "netcdf4"))
    tab = app.tab("data")
    tab.controls.profile.click()
    app.qtbot.wait(10)
    app.qtbot.mouseClick(tab.image.viewport(), Qt.MouseButton.LeftButton, pos=point_of(tab.image, 3, 20))
    app.settle()
    line = tab.profile.line
    assert tab.profile.along.currentText() == "time"
    np.testing.assert_array_equal(line.curve.yData, VALUES[:, 3, 20])
    app.qtbot.mouseClick(line.viewport(), Qt.MouseButton.LeftButton, pos=point_of(line, VALUES[1, 3, 20], 2))
    assert app.workspace.element == (2, 3, 20)
    tab.profile.along.activated.emit(2)
    app.qtbot.keyClick(tab.image, Qt.Key.Key_Down)
    app.settle()
    np.testing.assert_array_equal(line.curve.yData, VALUES[2, 4])


def test_playback_shows_every_slice_in_turn_and_wraps(app, tmp_path):
    app.open(foreign_store(tmp_path, "zarr3"))
    tab, seen = app.tab("data"), []
    tab.model.frame_changed.connect(lambda: seen.append(int(tab.model.frame.numbers[0, 0])))
    choose(app, "60 a Second")
    choose(app, "Play or Stop")
    app.qtbot.waitUntil(lambda: len(seen) >= 5, timeout=10_000)
    choose(app, "Play or Stop")
    assert seen[:5] == VALUES[[1, 2, 3, 0, 1], 0, 0].tolist()


def test_uneven_and_falling_coordinates_are_drawn_where_they_lie(app, tmp_path):
    depth, x = [0.0, 10, 20, 100], [30.0, 20, 10]
    values = np.arange(12.0).reshape(4, 3)
    coordinates = {"depth": ("depth", depth, {"positive": "down", "units": "m"}), "x": x}
    xarray.Dataset({"t": (("depth", "x"), values)}, coordinates).to_netcdf(tmp_path / "a.nc")
    app.open(tmp_path / "a.nc")
    image = app.tab("data").image
    upright, across = image.sides()
    assert np.diff([upright.pixel(row) for row in range(4)]) / (upright.pixel(1) - upright.pixel(0)) == pytest.approx(
        [1, 1, 8]
    )
    assert upright.pixel(0) < upright.pixel(3)
    assert across.pixel(2) < across.pixel(0)
    at_55_metres = point_of(image, 3 * 0.55, 0)
    app.qtbot.mouseClick(image.viewport(), Qt.MouseButton.LeftButton, pos=at_55_metres)
    assert app.workspace.element == (2, 0)
    choose(app, "True Spacing of Uneven Coordinates")
    assert np.ptp(np.diff([image.sides()[0].pixel(row) for row in range(4)])) < 1e-6


def test_going_to_coordinates_and_dates(app, samples):
    app.open(samples / "climate.zarr", "tas")
    tab = app.tab("data")
    choose(app, "Go To")
    assert type_answer(app, "lat=100").isVisible()
    type_answer(app, "time=2001-03-01, lat=30.4S")
    app.settle()
    assert app.workspace.element == (4, 59, 180)
    field = tab.dimensions.rows[2].coordinate
    field.selectAll()
    app.qtbot.keyClicks(field, "350.6")
    app.qtbot.keyClick(field, Qt.Key.Key_Return)
    assert (app.workspace.element[2], field.text()) == (170, "-9.5 °E")


def test_statistics_of_the_view_and_of_the_whole_array(app, samples):
    app.open(samples / "climate.zarr", "sst")
    sst = xarray.open_zarr(samples / "climate.zarr")["sst"]
    tab = app.tab("data")
    tab.image.look_at(range(60, 90), range(100, 130))
    app.qtbot.wait(5)
    choose(app, "Statistics")
    dialog = app.dialog(StatisticsDialog)
    rows, columns, _ = tab.model.viewport
    for scope, values in (("In view", sst[0, rows, columns]), ("The whole array", sst)):
        dialog.scope.setCurrentText(scope)
        app.qtbot.waitUntil(lambda: bool(dialog.rows))
        figures = dict(dialog.rows)
        assert float(figures["Mean"].split()[0]) == pytest.approx(float(values.mean()))
        assert figures["Values"].startswith(f"{int(values.count()):,} ")


def test_exports_hold_the_values_and_never_land_in_the_store(app, samples, tmp_path):
    app.open(samples / "climate.zarr", "sst")
    sst = xarray.open_zarr(samples / "climate.zarr")["sst"]
    for text, name in (("Whole Array as NPY", "all"), ("Slice as CSV", "map"), ("Picture as PNG", "map")):
        export(app, text, tmp_path / name)
        app.settle()
    np.testing.assert_allclose(np.load(tmp_path / "all.npy"), sst)
    with open(tmp_path / "map.csv", encoding="utf-8-sig", newline="") as file:
        heading, *rows = csv.reader(file)
    assert list(map(float, heading[1:])) == sst.lon.values.tolist()
    np.testing.assert_allclose([[float(cell or "nan") for cell in row[1:]] for row in rows], sst[0], rtol=1e-6)
    assert QImage(str(tmp_path / "map.png")).size() == app.tab("data").image.viewport().size()

    before = contents(samples / "climate.zarr")
    export(app, "Slice as CSV", samples / "climate.zarr/sst/map.csv")
    assert "part of the store" in app.answer("OK")
    assert contents(samples / "climate.zarr") == before


def test_copying_the_selected_cells_of_the_table(app, tmp_path):
    zarr.create_array(tmp_path / "a", data=np.array([["a", "=1+1", "c"], ["d", "e\tf", "g"]]))
    app.open(tmp_path / "a")
    tab = app.tab("data")
    assert tab.model.slicing.mode == Mode.TABLE
    block = QItemSelection(tab.model.table.index(0, 0), tab.model.table.index(1, 1))
    tab.table.selectionModel().select(block, QItemSelectionModel.SelectionFlag.ClearAndSelect)
    choose(app, "Copy")
    app.settle()
    assert QApplication.clipboard().text() == "a\t'=1+1\nd\te\\tf"


@pytest.mark.parametrize("kind", FORMATS)
def test_a_value_that_stands_apart_becomes_the_fill_value(app, tmp_path, kind):
    values = VALUES.copy()
    values[:, :5, :5] = -32767
    app.open(path := foreign_store(tmp_path, kind, values))
    tab = app.tab("data")
    assert "-32767" in tab.legend.remark.text()
    tab.legend.fill_button.click()
    app.settle()
    assert tab.legend.states == {State.MASKED}
    assert not tab.legend.fill_button.isVisible()
    app.save()
    if kind.startswith("netcdf"):
        with netCDF4.Dataset(path) as file:
            assert file["tas"]._FillValue == -32767
    if kind != "n5":
        with xarray.open_dataset(path, engine="zarr" if "zarr" in kind else "netcdf4") as dataset:
            np.testing.assert_array_equal(dataset["tas"], np.where(values == -32767, np.nan, values))


@pytest.mark.parametrize("version", [2, 3])
def test_the_fill_value_also_masks_an_array_with_no_dimension_names(app, tmp_path, version):
    values = VALUES[0].copy()
    values[:5] = -32767
    zarr.create_array(tmp_path / "a", data=values, zarr_format=version)
    app.open(tmp_path / "a")
    tab = app.tab("data")
    tab.legend.fill_button.click()
    app.settle()
    assert tab.legend.states == {State.MASKED}
    app.save()
    np.testing.assert_array_equal(zarr.open_array(tmp_path / "a", mode="r")[...], values)
