import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from support import FORMATS, VALUES, foreign_store, read_elsewhere


def first_column(table):
    return [table.topLevelItem(row).text(0) for row in range(table.topLevelItemCount())]


def show(app, path, page):
    app.open(path, "tas")
    app.workspace.select_element((1, 9, 12))
    tab = app.tab("dimensions")
    tab.arrange({"page": page})
    app.settle()
    return tab


def test_n5_is_stored_the_other_way_round_from_how_it_is_declared(app, tmp_path):
    page = show(app, foreign_store(tmp_path, "n5"), "order").order
    assert first_column(page.declared.table) == ["0  time", "1  y", "2  x"]
    assert first_column(page.storage.table) == ["x", "y", "time"]
    assert "0/1/1" in page.keys.note.text()
    assert b"is number 35, byte 70" in page.path.picture("svg")
    cell = next(area for area, inside in page.path.cells if inside == (0, 2, 1))
    app.qtbot.mouseClick(page.path, Qt.MouseButton.LeftButton, pos=cell.center().toPoint())
    assert app.workspace.element == (0, 10, 11)


def test_an_index_is_copied_as_the_chosen_library_counts(app, tmp_path):
    tab = show(app, foreign_store(tmp_path, "netcdf4"), "libraries")
    page = tab.libraries
    page.table.setCurrentItem(page.table.topLevelItem(first_column(page.table).index("Fortran: netCDF")))
    tab.element.boxes[0].setValue(3)
    page.copy_index.click()
    assert QApplication.clipboard().text() == "[13, 10, 4]"
    page.copy_code.click()
    assert "start=[13, 10, 4]" in QApplication.clipboard().text()


@pytest.mark.parametrize("kind", FORMATS)
def test_a_dimension_is_renamed(app, tmp_path, kind):
    page = show(app, foreign_store(tmp_path, kind), "change").change
    page.axis.setCurrentIndex(2)
    app.qtbot.keyClicks(page.name, "east")
    app.settle()
    page.rename.stage.click()
    app.settle()
    app.save()
    assert app.workspace.document.store["tas"].dimension_names == ("time", "y", "east")


@pytest.mark.parametrize(("section", "saved"), [("reorder", VALUES), ("transpose", VALUES.transpose(2, 1, 0))])
def test_storage_order_keeps_the_indices_and_a_transpose_moves_them(app, tmp_path, section, saved):
    path = foreign_store(tmp_path, "zarr2")
    page = show(app, path, "change").change
    for arrangement in (page.order, page.axes):
        arrangement.boxes[0].setCurrentIndex(2)
    app.settle()
    assert "[1, 9, 12] stays [1, 9, 12]" in page.reorder.outcome.text()
    assert "[1, 9, 12] becomes [12, 9, 1]" in page.transpose.outcome.text()
    getattr(page, section).stage.click()
    app.settle()
    app.save()
    assert np.array_equal(read_elsewhere(path, "zarr2")[0], saved)
    assert app.workspace.view.array.spec.order_name == ("F" if section == "reorder" else "C")


def test_an_order_that_the_format_lacks_is_refused_with_the_reason(app, tmp_path):
    page = show(app, foreign_store(tmp_path, "netcdf4"), "change").change
    page.order.set_axes((2, 1, 0))
    app.settle()
    assert "only in C order" in page.reorder.outcome.text()
    assert not page.reorder.stage.isEnabled()


@pytest.mark.parametrize("key", ["dimensions", "layout"])
@pytest.mark.parametrize(("node", "rank"), [("time", 1), ("", 0)])
def test_a_half_typed_index_does_not_reach_the_next_node(app, tmp_path, key, node, rank):
    app.open(foreign_store(tmp_path, "zarr3"), "tas")
    box = app.tab(key).element.boxes[1]
    box.selectAll()
    app.qtbot.keyClicks(box, "5")
    app.select(node)
    assert len(app.workspace.element) == rank
