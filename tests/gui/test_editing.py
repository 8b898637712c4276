import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from chunkscope.gui.attributes.dialog import AttributeDialog
from chunkscope.io import open_store
from support import FORMATS, VALUES, contents, foreign_store, read_elsewhere


def add_attribute(app, name, value, kind=None):
    app.qtbot.mouseClick(app.window.attributes.add_button, Qt.MouseButton.LeftButton)
    dialog = app.dialog(AttributeDialog)
    app.qtbot.keyClicks(dialog.name, name)
    app.qtbot.keyClicks(dialog.value, value)
    if kind:
        dialog.type.setCurrentText(kind)
    app.qtbot.keyClick(dialog.value, Qt.Key.Key_Return)
    refusal = dialog.notice.text() if dialog.isVisible() else None
    dialog.reject()
    app.settle()
    return refusal


def attribute_cell(app, name, column):
    model = app.window.attributes.model
    return model.index(model.findItems(name)[0].row(), column)


def type_in_place(app, index, text):
    view = app.window.attributes.view
    view.edit(index)
    editor = view.indexWidget(index)
    editor.selectAll()
    app.qtbot.keyClicks(editor, text)
    app.qtbot.keyClick(editor, Qt.Key.Key_Return)
    app.settle()


def choose_codec(app, name):
    tab = app.tab("encoding")
    next(action for action in tab.form.codecs.menu.actions() if action.text() == name).trigger()
    app.settle()
    return tab


@pytest.mark.parametrize("kind", FORMATS)
def test_another_library_sees_what_was_edited_through_the_widgets(app, tmp_path, kind):
    path = foreign_store(tmp_path, kind)
    before = contents(path)
    app.open(path)
    assert app.workspace.path == "tas"

    type_in_place(app, attribute_cell(app, "long_name", 2), "air temperature")
    assert add_attribute(app, "height", "1.5") is None
    if kind != "netcdf3":
        tab = choose_codec(app, "bz2" if kind == "n5" else "zstd")
        tab.form.codecs.fields["level"].setValue(7)
        app.settle()
        app.qtbot.mouseClick(tab.stage, Qt.MouseButton.LeftButton)
        app.settle()
    assert contents(path) == before
    app.save()

    values, attributes = read_elsewhere(path, kind)
    np.testing.assert_array_equal(values, VALUES)
    assert (attributes["long_name"], attributes["height"]) == ("air temperature", 1.5)
    with open_store(path) as store:
        last = [str(codec) for codec in store["tas"].spec.codecs][-1:]
    assert last == {"netcdf3": [], "n5": ["bz2:7"]}.get(kind, ["zstd:7"])
    assert not app.workspace.document.differences

    app.window.menus.revert.trigger()
    app.answer("Revert")
    app.settle()
    assert contents(path) == before


def test_edits_are_previewed_listed_and_undone(app, tmp_path):
    app.open(foreign_store(tmp_path, "netcdf4"))
    data, menus, changes = app.tab("data"), app.window.menus, app.window.changes.table
    add_attribute(app, "scale_factor", "0.5")
    np.testing.assert_array_equal(data.model.frame.numbers, VALUES[0] / 2)
    assert [changes.topLevelItem(0).text(column) for column in range(4)] == [
        "/tas",
        "attribute scale_factor",
        "(none)",
        "0.5",
    ]
    assert (menus.save.iconText(), "scale_factor = 0.5" in app.tab("metadata").text.toPlainText()) == ("Save (1)", True)

    menus.undo.trigger()
    np.testing.assert_array_equal(app.tab("data").model.frame.numbers, VALUES[0])
    assert (changes.topLevelItemCount(), menus.save.isEnabled()) == (0, False)
    menus.redo.trigger()
    app.window.changes.copy.click()
    assert QApplication.clipboard().text().endswith("--node tas --set scale_factor:float64=0.5\n")


def test_the_editor_refuses_with_the_reason_and_retypes_and_deletes(app, tmp_path):
    path = foreign_store(tmp_path, "netcdf3")
    app.open(path)
    assert "does not fit int32" in add_attribute(app, "big", str(2**40), "int32")
    add_attribute(app, "count", "3")
    type_in_place(app, attribute_cell(app, "count", 2), "three")
    assert "not a number" in app.window.attributes.notice.text()
    app.window.attributes.model.setData(attribute_cell(app, "count", 1), "float32")
    app.settle()
    type_in_place(app, attribute_cell(app, "count", 0), "total")
    app.window.attributes.view.setCurrentIndex(attribute_cell(app, "units", 0))
    app.window.attributes.delete_button.click()
    app.settle()
    app.save()
    assert repr(read_elsewhere(path, "netcdf3")[1]) == repr({"long_name": "air", "total": np.float32(3)})


def test_nested_json_is_edited_in_its_branches(app, tmp_path):
    path = foreign_store(tmp_path, "zarr3")
    app.open(path)
    add_attribute(app, "camera", '{"gain": 2, "bins": [1, 4]}')
    model = app.window.attributes.model
    model.setData(model.index(0, 2, attribute_cell(app, "camera", 0)), "2.5")
    app.settle()
    model.delete([("camera", "bins", 0)])
    app.settle()
    app.save()
    assert read_elsewhere(path, "zarr3")[1]["camera"] == {"gain": 2.5, "bins": [4]}


def test_a_relabel_brings_a_damaged_picture_back_before_it_is_saved(app, tmp_path):
    path = foreign_store(tmp_path, "n5")
    file = path / "tas/attributes.json"
    file.write_text(file.read_text().replace('"gzip"', '"zstd"'))
    app.open(path)
    assert app.tab("data").model.frame.extent is None
    tab = choose_codec(app, "gzip")
    tab.relabel.click()
    app.settle()
    tab.stage.click()
    np.testing.assert_array_equal(app.tab("data").model.frame.numbers, VALUES[0])
    assert {difference.effect for difference in app.workspace.document.differences} == {"relabel"}


def test_codecs_are_reordered_and_checked_as_they_change(app, tmp_path):
    app.open(foreign_store(tmp_path, "zarr2"))
    tab = choose_codec(app, "shuffle")
    assert [codec.name for codec in tab.draft.chain.codecs] == ["shuffle", "blosc"]
    tab.form.codecs.down.click()
    app.settle()
    assert ("then shuffle, then compressors" in tab.verdict.toPlainText(), tab.stage.isEnabled()) == (True, False)
    tab.form.codecs.remove.click()
    app.settle()
    assert "changes nothing" in tab.verdict.toPlainText()


@pytest.mark.parametrize(("choice", "is_closed", "is_saved"), [("Cancel", 0, 0), ("Discard", 1, 0), ("Save", 1, 1)])
def test_closing_with_unsaved_changes_asks(app, tmp_path, choice, is_closed, is_saved):
    path = foreign_store(tmp_path, "zarr2")
    app.open(path)
    add_attribute(app, "gain", "2")
    app.window.close()
    assert "1 unsaved change" in app.answer(choice)
    app.settle()
    assert (app.window.isHidden(), "gain" in read_elsewhere(path, "zarr2")[1]) == (is_closed, is_saved)


def test_staged_changes_survive_a_refused_save_and_a_reload(app, tmp_path, run):
    path = foreign_store(tmp_path, "zarr3")
    app.open(path)
    add_attribute(app, "mine", "1")
    run("attrs", path, "--node", "tas", "--set", "theirs=2")
    app.window.menus.save.trigger()
    assert "another program" in app.answer("OK")
    app.settle()
    app.window.menus.reload.trigger()
    app.settle()
    app.save()
    assert {"mine", "theirs"} <= read_elsewhere(path, "zarr3")[1].keys()
