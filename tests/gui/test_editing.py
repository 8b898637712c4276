import numpy as np
import pytest
from PySide6.QtCore import Qt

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
