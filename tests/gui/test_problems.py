import csv
import json

import numpy as np
import pytest
import zarr
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QLineEdit
from repairing import Case

from chunkscope.gui.problems.interpret_dialog import InterpretDialog
from chunkscope.gui.problems.panel import ProblemsPanel
from chunkscope.gui.problems.repair_dialog import RepairDialog
from chunkscope.io.commands import change_commands
from chunkscope.io.samples.broken import write_broken_sample
from support import contents

CASE = Case("zarr2", "uint16", (26, 58), (16, 24), "zlib", 1)


@pytest.fixture
def panel(app):
    panel = app.window.findChild(ProblemsPanel)
    app.window.panels.show_panel(panel)
    return panel


def click(app, widget):
    assert widget.isEnabled()
    app.qtbot.mouseClick(widget, Qt.MouseButton.LeftButton)


def rows(panel):
    return [
        tuple(panel.table.topLevelItem(at).text(c) for c in range(3)) for at in range(panel.table.topLevelItemCount())
    ]


def choose(app, panel, rule):
    item = panel.table.topLevelItem([row[1] for row in rows(panel)].index(rule))
    panel.table.scrollToItem(item)
    app.qtbot.mouseClick(
        panel.table.viewport(), Qt.MouseButton.LeftButton, pos=panel.table.visualItemRect(item).center()
    )
    app.settle()


def test_from_a_black_picture_to_a_saved_repair(app, panel, tmp_path):
    path = CASE.write(tmp_path, chunk_key_encoding={"name": "v2", "separator": "/"})
    CASE.edit(path, lambda document: document.pop("dimension_separator"))
    broken, document = contents(path), app.open(path)
    assert not CASE.read(path).any()
    assert app.tab("data").model.frame.extent is None
    assert rows(panel) == [("/", "wrong-keys", "certain")]
    assert document.badges[""].severity == "error"

    choose(app, panel, "wrong-keys")
    assert "where readers look for 0.0" in panel.detail.toPlainText()
    click(app, panel.repair_button)
    dialog = app.dialog(RepairDialog)
    app.qtbot.waitUntil(lambda: dialog.after.side.frame is not None)
    assert dialog.before.side.frame.extent is None
    np.testing.assert_array_equal(dialog.after.side.frame.numbers, CASE.values)
    click(app, dialog.stage_button)
    app.settle()
    np.testing.assert_array_equal(app.tab("data").model.frame.numbers, CASE.values)
    assert (rows(panel), document.badges, contents(path)) == ([], {}, broken)

    assert change_commands(document.preview) == [f"chunkscope fix {path} --deep --only --apply wrong-keys:declare@/"]

    app.window.menus.undo.trigger()
    app.settle()
    assert rows(panel) == [("/", "wrong-keys", "certain")]
    app.window.menus.redo.trigger()
    app.save()
    np.testing.assert_array_equal(CASE.read(path), CASE.values)
    assert rows(panel) == []


def test_the_sample_is_checked_repaired_and_its_loss_exported(app, panel, tmp_path):
    path = write_broken_sample(tmp_path)
    document = app.open(path)
    next(action for action in app.window.menus.tools.actions() if action.text() == "&Check").trigger()
    app.settle()
    assert sorted(rows(panel)) == [
        ("/cloud", "damaged-chunks", "none"),
        ("/elevation", "wrong-compressor", "certain"),
        ("/rain", "wrong-byte-order", "your choice"),
        ("/snow", "undeclared-sentinel", "your choice"),
        ("/wind", "wrong-order", "your choice"),
    ]
    assert "every chunk" in panel.status.text()
    click(app, panel.certain_button)
    app.settle()
    assert document.preview.edited_paths == ["elevation"]
    assert document.damaged_chunks == {"cloud": {(1, 1)}}

    click(app, panel.export_button)
    chooser = app.dialog(QFileDialog)
    chooser.findChild(QLineEdit).setText(str(tmp_path / "lost.csv"))
    chooser.accept()
    app.settle()
    with open(tmp_path / "lost.csv", newline="") as file:
        assert [(row["node"], row["key"]) for row in csv.DictReader(file)] == [("/cloud", "1.1")]
    app.save()
    assert zarr.open_array(path / "elevation", mode="r")[...].std() > 100


def test_a_deep_check_finds_what_the_sample_of_chunks_missed(app, panel, tmp_path):
    path = Case("zarr2", "uint16", (160, 128), (16, 16), "zlib", 1).write(tmp_path)
    (path / "0.1").write_bytes(b"")
    document = app.open(path)
    assert rows(panel) == []
    app.finish(panel.check(document))
    assert document.damaged_chunks == {"": {(0, 1)}}


def test_interpreting_ranks_the_true_reading_first_and_stages_it(app, panel, tmp_path):
    case = Case("zarr2", "float32", (26, 58), (16, 24), "zstd", 1)
    path = case.write(tmp_path, dtype=">f4", order="F")
    case.edit(path, {"dtype": "<i4", "order": "C", "compressor": {"id": "mystery"}})
    app.open(path)
    click(app, panel.interpret_button)
    dialog = app.dialog(InterpretDialog)
    app.qtbot.waitUntil(lambda: bool(dialog.readings))
    assert dialog.reading.title == "float32, big-endian, F order, zstd"
    dialog.filters["type"].setCurrentText("uint32")
    assert dialog.reading.parts["type"] == "uint32"
    dialog.filters["type"].setCurrentIndex(0)
    click(app, dialog.stage_button)
    app.settle()
    app.save()
    np.testing.assert_array_equal(case.read(path), case.values)


def test_damaged_json_is_edited_as_text_with_validation(app, tmp_path):
    path = CASE.write(tmp_path)
    whole = (path / ".zarray").read_text()
    (path / ".zarray").write_text(whole.replace('"chunks":', '"chunks"'))
    (path / ".zattrs").write_text('{"note": "a\u00a0b"}', "utf-8")
    app.open(path)
    tab = app.tab("metadata")
    click(app, tab.edit_button)
    assert "not valid JSON" in tab.verdict.text() and not tab.stage_button.isEnabled()
    tab.text.setPlainText(json.dumps(json.loads(whole) | {"chunks": [16]}))
    assert "chunks has 1 dimensions" in tab.verdict.text() and not tab.stage_button.isEnabled()
    tab.text.setPlainText(whole)
    click(app, tab.stage_button)
    app.settle()
    tab.files.setCurrentIndex(1)
    click(app, tab.edit_button)
    tab.text.setPlainText(tab.text.toPlainText().replace("note", "remark"))
    click(app, tab.stage_button)
    app.settle()
    app.save()
    np.testing.assert_array_equal(CASE.read(path), CASE.values)
    assert dict(zarr.open_array(path, mode="r").attrs) == {"remark": "a\u00a0b"}


def test_a_failed_transfer_is_shown_and_its_keys_are_exported(app, panel, tmp_path):
    group = zarr.create_group(tmp_path / "a.zarr")
    group.create_array("large", shape=(8, 90, 90), dtype="u1")[:] = 1
    group.create_array("v", shape=(8, 8, 8), chunks=(2, 4, 4), dtype="u1")[:] = 1
    (tmp_path / "a.zarr/v/c/1/0/1").unlink()
    (tmp_path / "a.zarr/v/c/3/1/0").write_bytes(b"cut")
    document = app.open(tmp_path / "a.zarr", "large")
    app.finish(panel.check(document))
    assert app.window.focusWidget() is panel.table
    app.qtbot.keyClick(panel.table, Qt.Key.Key_Home)
    app.settle()
    assert (app.workspace.path, app.workspace.element) == ("v", (6, 4, 0))

    (tmp_path / "a.zarr/v/c/3/1/0").unlink()
    app.finish(document.reload())
    click(app, panel.export_button)
    dialog = app.dialog(QFileDialog)
    dialog.findChild(QLineEdit).setText(str(tmp_path / "keys.csv"))
    dialog.accept()
    app.qtbot.waitUntil(lambda: "keys.csv" in app.window.statusBar().currentMessage())
    with open(tmp_path / "keys.csv", newline="") as file:
        assert [row["key"] for row in csv.DictReader(file)] == ["c/1/0/1", "c/3/1/0"]
