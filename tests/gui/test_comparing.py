import numpy as np
import pytest
import zarr
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit

from chunkscope.gui.comparing.dialog import CompareDialog
from chunkscope.io import SetAttribute
from chunkscope.io.engine.keyed import KeyedSource
from chunkscope.model.cells import State
from chunkscope.model.samples import SAMPLE_NOTES
from support import VALUES, foreign_store


def compare(app):
    next(action for action in app.window.menus.tools.actions() if action.text() == "Co&mpare…").trigger()
    dialog = app.dialog(CompareDialog)
    dialog.start.click()
    app.settle()
    return dialog


def test_two_formats_are_compared_and_the_picture_starts_at_the_largest_difference(app, tmp_path):
    changed = VALUES.copy()
    changed[1, 2, 3] += 1
    changed[3, 10, 20] -= 40
    app.open(foreign_store(tmp_path, "netcdf4"))
    app.open(foreign_store(tmp_path, "zarr3", changed))
    dialog = compare(app)
    pictures, top = dialog.pictures, dialog.listing.topLevelItem(0)
    assert dialog.verdict.text().startswith("Different, in 1 of 3 nodes")
    assert (top.text(0), top.child(0).text(4)) == ("/tas", "2 of 1,800 differ (0.111%)")
    planes = pictures.triptych.planes
    assert (planes.element, planes.reach, list(pictures.steppers)) == ((3, 10, 20), 40, [0])
    np.testing.assert_array_equal(planes.difference.numbers, changed[3] - VALUES[3])
    assert pictures.triptych.readout.text().endswith("B − A = -40")

    pictures.steppers[0].slider.setValue(2)
    app.settle()
    assert pictures.triptych.remark.text() == "Equal here."
    pictures.to_first.click()
    app.settle()
    assert (pictures.triptych.planes.element, pictures.steppers[0].index.value()) == ((1, 2, 3), 1)
    dialog.copy.click()
    assert "! largest at [3, 10, 20]" in QApplication.clipboard().text()

    dialog.absolute.setText("40")
    dialog.start.click()
    app.settle()
    assert dialog.verdict.text().startswith("The same in meaning")
    dialog.b.node.setEditText("/absent")
    dialog.start.click()
    app.settle()
    assert "has no node /absent" in dialog.verdict.text()


def test_a_difference_deep_in_a_huge_plane_is_shown_where_it_is(app, tmp_path):
    group, place = zarr.create_group(tmp_path / "s.zarr"), (70_000, 91_234)
    for name, value in (("a", 5), ("b", 8)):
        group.create_array(name, shape=(100_000, 100_000), chunks=(512, 512), dtype="u1")[place] = value
    document = app.open(tmp_path / "s.zarr")
    app.window.selection.choose([(document, "a"), (document, "b")], None)
    pictures = compare(app).pictures
    triptych = pictures.triptych
    assert triptych.readout.text() == "At [70000, 91234]:  A = 5  ·  B = 8  ·  B − A = +3"
    assert (triptych.difference.image.selected, list(pictures.steppers)) == (place, [0, 1])
    triptych.a.image.zoom(50)
    triptych.a.image.box.sigRangeChangedManually.emit([True, True])
    rows, columns = (side.visible() for side in triptych.difference.image.sides())
    assert place[0] in rows and place[1] in columns and len(columns) < 200


def test_browsing_opens_the_other_side(app, tmp_path):
    app.open(foreign_store(tmp_path, "zarr3"))
    dialog = compare(app)
    dialog.b.browse.menu().actions()[0].trigger()
    chooser = app.dialog(QFileDialog)
    chooser.findChild(QLineEdit, "fileNameEdit").setText(str(foreign_store(tmp_path, "netcdf3")))
    chooser.accept()
    app.settle()
    assert [side.store.currentText() for side in (dialog.a, dialog.b)] == ["foreign.zarr3", "foreign.netcdf3"]
    assert dialog.b.node.findText("/tas") > 0


def test_stopping_leaves_no_result_and_frees_the_store(app, tmp_path, monkeypatch):
    document = app.open(foreign_store(tmp_path, "zarr3"))
    dialog, fetch = compare(app), KeyedSource.fetch
    monkeypatch.setattr(KeyedSource, "fetch", lambda *given: dialog.session.stop() or fetch(*given))
    dialog.start.click()
    app.settle()
    assert (dialog.verdict.text()[:7], dialog.listing.topLevelItemCount(), document.is_busy) == ("Stopped", 0, False)


def test_staged_changes_are_compared_with_what_is_saved(app, tmp_path):
    document = app.open(foreign_store(tmp_path, "zarr2"))
    document.stage([SetAttribute("tas", "add_offset", "2.5")])
    dialog = compare(app)
    assert [side.store.currentText() for side in (dialog.a, dialog.b)] == [
        "foreign.zarr2 (as saved)",
        "foreign.zarr2 (with staged changes)",
    ]
    assert (dialog.pictures.triptych.planes.difference.numbers == 2.5).all()
    app.save()
    assert (dialog.listing.topLevelItemCount(), dialog.pictures.has_picture) == (0, False)


def test_the_picture_tells_damage_gaps_and_one_sided_data_apart(app, tmp_path):
    group, values = zarr.create_group(tmp_path / "s.zarr"), np.ones((8, 6))
    values[0, :2] = np.nan
    group.create_array("a", data=values, chunks=(2, 6), dimension_names=["y", "x"])
    values[0, 1], values[1, 1], values[2, 2] = 1, np.nan, 3
    group.create_array("b", data=values.T.copy(), chunks=(6, 2), dimension_names=["x", "y"])
    (tmp_path / "s.zarr/b/c/0/3").write_bytes(b"oops")
    document = app.open(tmp_path / "s.zarr")
    app.window.selection.choose([(document, "a"), (document, "b")], None)
    dialog = compare(app)
    difference = dialog.pictures.triptych.planes.difference
    assert dialog.verdict.text().startswith("Incomplete")
    assert [difference.cells.state(*cell) for cell in ((0, 0), (7, 0))] == [State.MASKED, State.DAMAGED]
    assert [difference.numbers[cell] for cell in ((0, 1), (1, 1), (2, 2), (3, 3))] == [2, -2, 2, 0]


@pytest.mark.parametrize("name", SAMPLE_NOTES)
def test_every_node_of_every_sample_has_a_picture_or_says_why_not(app, samples, name):
    app.open(samples / name)
    dialog = compare(app)
    for at in range(dialog.listing.topLevelItemCount()):
        dialog.listing.setCurrentItem(dialog.listing.topLevelItem(at))
        app.settle()
        assert dialog.pictures.has_picture or "picture" in dialog.pictures.message.text()
