import netCDF4
import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit

from chunkscope.gui.attributes.dialog import AttributeDialog
from chunkscope.model.attribute_tree import NAME, TYPE, VALUE
from support import foreign_store

NAMES = [f"t{number:02}" for number in range(20)]
Modifier = Qt.KeyboardModifier


@pytest.fixture
def path(app, tmp_path):
    with netCDF4.Dataset(tmp_path / "many.nc", "w") as file:
        file.createDimension("x", 2)
        for at, name in enumerate(NAMES):
            file.createVariable(name, "i2" if at == 1 else "f4", ("x",)).setncatts({"units": "Kelvin", "number": at})
        file.createVariable("rain", "f4", ("x",)).units = "mm"
        file.createVariable("bare", "f4", ("x",))
    app.open(tmp_path / "many.nc", "rain")
    return tmp_path / "many.nc"


def click(app, name, modifier=Modifier.NoModifier, document=None):
    view = app.window.tree_panel.view
    place = view.visualRect(app.window.tree.reveal(document or app.workspace.document, name)).center()
    app.qtbot.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, modifier, place)
    app.settle()


def rows(app):
    model = app.window.attributes.model
    return {model.index(at, NAME).data(): model.index(at, VALUE).data() for at in range(model.rowCount())}


def cell(app, name, column=VALUE):
    return app.window.attributes.model.index(list(rows(app)).index(name), column)


def saved(app, path, name):
    app.save()
    with netCDF4.Dataset(path) as file:
        return {key: variable.getncattr(name) for key, variable in file.variables.items() if name in variable.ncattrs()}


def test_correcting_the_units_of_twenty_variables(app, path):
    panel, attributes = app.window.tree_panel, app.window.attributes
    app.qtbot.keyClicks(panel.filter, "kelvin")
    app.qtbot.keyClick(panel.filter, Qt.Key.Key_Return)
    app.settle()
    assert (panel.status.text(), panel.results.index(0, 1).data()) == ("20 nodes found", "units = Kelvin")
    assert (rows(app)["units"], attributes.scope.text()[:8]) == ("Kelvin", "20 nodes")

    attributes.view.edit(cell(app, "units"))
    editor = attributes.view.findChild(QLineEdit)
    app.qtbot.keyClicks(editor, "K")
    app.qtbot.keyClick(editor, Qt.Key.Key_Return)
    app.settle()
    stack = app.workspace.document.undo_stack
    assert (stack.count(), stack.undoText(), rows(app)["units"]) == (1, "set units on 20 nodes", "K")
    assert (panel.results.rowCount(), panel.results.index(0, 1).data()) == (20, "no longer matches")
    stack.undo()
    assert app.workspace.document.differences == []
    stack.redo()
    assert saved(app, path, "units") == {**dict.fromkeys(NAMES, "K"), "rain": "mm"}

    panel.filter.clear()
    app.settle()
    assert len(panel.view.selectionModel().selectedRows()) == 20


def test_the_panel_shows_where_nodes_differ_and_edits_them_together(app, path):
    attributes = app.window.attributes
    click(app, "t00")
    click(app, "t02", Modifier.ShiftModifier)
    click(app, "bare", Modifier.ControlModifier)
    assert rows(app) == {"units": "Kelvin (3), not set (1)", "number": "0 (1), 1 (1), 2 (1), not set (1)"}

    attributes.edit(cell(app, "number"))
    dialog = app.dialog(AttributeDialog)
    dialog.name.setText("rank")
    dialog.accept()
    app.settle()
    assert attributes.model.setData(cell(app, "rank", TYPE), "float32")
    app.settle()
    ranks = saved(app, path, "rank")
    assert (ranks, type(ranks["t02"])) == ({"t00": 0, "t01": 1, "t02": 2}, np.float32)

    attributes.add()
    dialog = app.dialog(AttributeDialog)
    dialog.name.setText("valid_max")
    dialog.value.setPlainText("0.5")
    dialog.accept()
    assert (dialog.notice.text()[:16], app.workspace.document.differences) == ("/t01: cannot set", [])
    dialog.value.setPlainText("7")
    dialog.accept()
    app.settle()
    assert cell(app, "valid_max", TYPE).data() == "mixed"
    attributes.view.setCurrentIndex(cell(app, "units"))
    attributes.delete()
    assert saved(app, path, "units").keys() == {*NAMES[3:], "rain"}

    click(app, "t01")
    assert (rows(app), attributes.scope.isVisible()) == ({"rank": "1.0", "valid_max": "7"}, False)


def test_a_selection_stays_within_one_store(app, path, tmp_path):
    first = app.workspace.document
    app.open(foreign_store(tmp_path, "zarr3"), "tas")
    click(app, "rain", Modifier.ControlModifier, first)
    assert (app.workspace.document, app.window.selection.paths) == (first, ["rain"])
    assert len(app.window.tree_panel.view.selectionModel().selectedRows()) == 1

    panel = app.window.tree_panel
    panel.filter.setText("units=K*")
    app.settle()
    assert panel.results.index(20, 1).data() == "units = K  ·  foreign.zarr3"
    panel.select_all.click()
    app.settle()
    assert app.window.selection.paths == NAMES
    app.finish(app.workspace.close(first))
    assert [name for _, name in panel.results.locations] == ["tas"]


def test_the_keys_of_the_search_field_work_only_there(app, path):
    panel = app.window.tree_panel
    app.window.activateWindow()
    app.qtbot.waitUntil(app.window.isActiveWindow)
    panel.filter.setText("kelvin")
    app.settle()
    panel.filter.setFocus()
    app.qtbot.keyClick(panel.filter, Qt.Key.Key_Down)
    assert panel.found.hasFocus()
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Down, Qt.Key.Key_Escape):
        app.qtbot.keyClick(panel.found, key)
    assert (app.workspace.path, panel.filter.text()) == ("t02", "kelvin")
    panel.filter.setFocus()
    app.qtbot.keyClick(panel.filter, Qt.Key.Key_Escape)
    assert panel.filter.text() == ""
