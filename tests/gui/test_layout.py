import xml.etree.ElementTree as ElementTree

import netCDF4
import numpy as np
import pytest
import zarr
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QFileDialog, QMenu

from chunkscope.gui import theme
from chunkscope.gui.layout import colours
from chunkscope.gui.layout.drawing import Drawing
from chunkscope.io import EncodingRequest, Reencode, open_store
from chunkscope.io.layout.census import Census, Listing
from chunkscope.io.layout.stored import Layout
from chunkscope.model.layout.plane import Colouring, Plane, Scale
from chunkscope.model.layout.sheet import Sheet
from support import FORMATS, VALUES, foreign_store

LEFT = Qt.MouseButton.LeftButton


def rows(table):
    items = map(table.topLevelItem, range(table.topLevelItemCount()))
    return [[item.text(column) for column in range(table.columnCount())] for item in items]


def show(app, path, node=None, **view):
    tab = app.tab("layout")
    app.open(path, node)
    tab.arrange(view)
    app.settle()
    return tab


def click(app, widget, area):
    app.qtbot.mouseClick(widget, LEFT, pos=area.center().toPoint())
    app.settle()


def one(*element):
    return tuple(range(at, at + 1) for at in element)


@pytest.fixture
def sharded(tmp_path):
    path = tmp_path / "sharded.zarr"
    options = {"chunks": (2, 4, 5), "shards": (4, 8, 10), "compressors": None, "dimension_names": ("time", "y", "x")}
    zarr.create_array(path, data=VALUES, **options)
    return path


@pytest.mark.parametrize("kind", FORMATS)
def test_a_click_on_the_map_leads_to_the_element_s_bytes(app, tmp_path, kind):
    tab = show(app, foreign_store(tmp_path, kind), "tas", rows="y", columns="x")
    app.workspace.select_element((3, 0, 0))
    app.settle()
    click(app, tab.chunks.map, tab.chunks.map.area(one(3, 17, 22)))
    assert app.workspace.element == (3, 17, 22)
    assert f"tas[3, 17, 22] = {VALUES[3, 17, 22]}" in tab.way.text()
    tab.arrange({"page": "bytes", "stage": tab.model.trace.plain.title})
    app.settle()
    dump, marked = tab.bytes.hex.dump, sorted(tab.bytes.hex.marked)
    stored = bytes.fromhex("".join(map(dump.text, marked)))
    assert np.frombuffer(stored, tab.model.layout.spec.dtype)[0] == VALUES[3, 17, 22]


def test_a_byte_leads_back_to_its_element(app, sharded):
    tab = show(app, sharded, page="bytes")
    app.workspace.select_element((0, 0, 0))
    app.settle()
    click(app, tab.bytes.hex, tab.bytes.hex.area(2 * 27 + 1))
    assert app.workspace.element == (1, 1, 2)
    click(app, tab.bytes.byte_map, tab.bytes.byte_map.area(tab.model.byte_map.of_chunk[1, 0, 1]))
    assert tab.model.location.chunk == (1, 0, 1)
    assert tab.model.location.file_offset > tab.model.location.offset
    tab.bytes.stages.setCurrentItem(tab.bytes.stages.topLevelItem(0))
    click(app, tab.bytes.hex, tab.bytes.hex.area(16 * 2))
    assert app.workspace.element == (0, 4, 0)


def test_a_byte_of_another_variable_selects_that_variable(app, tmp_path):
    tab = show(app, foreign_store(tmp_path, "netcdf3"), "tas", page="bytes")
    tab.model.select_byte(next(r.start for r in tab.model.byte_map.regions if r.title == "/time record 2"))
    app.settle()
    assert (app.workspace.path, app.workspace.element) == ("time", (2,))


def test_the_map_tells_present_missing_and_damaged_apart(app, tmp_path):
    path = foreign_store(tmp_path, "zarr2")
    (path / "tas/0.0.0").unlink()
    (path / "tas/0.0.1").write_bytes(b"")
    (path / "tas/0.0.2").write_bytes(b"not a chunk at all")
    tab = show(app, path, "tas")
    assert rows(tab.chunks.table)[1][:3] == ["chunk", "2×8×10", "17 of 18"]
    app.workspace.document.mark({}, {"tas": {(0, 2, 0), (1, 2, 1)}})
    app.workspace.select_element((0, 0, 24))
    app.settle()
    states = [tab.model.plane.describe((0, *at)).rpartition(" ")[2] for at in [(0, 0), (0, 1), (0, 2), (2, 0), (2, 1)]]
    assert states == ["missing", "damaged", "damaged", "damaged", "bytes"]
    assert rows(tab.bytes.stages)[-1][1] == "fails"
    assert "Reading stops at blosc" in tab.bytes.notice.text()


def test_a_million_chunks_are_drawn_where_they_are(app, tmp_path):
    zarr.create_array(tmp_path / "vast", shape=(4000, 4000), chunks=(4, 4), dtype="u1")
    view = show(app, tmp_path / "vast").chunks.map
    with open_store(tmp_path / "vast") as store:
        layout = Layout(store[""])
    chunks = np.argwhere(np.ones((1000, 1000), bool))
    listing = Listing.of(chunks, np.where(chunks[:, 1] < 500, 10, 20), 2)
    scale = Scale(Census(layout, listing, Listing.joined([], 2), True), Colouring.SIZE)
    view.show_plane(Plane(scale, Sheet(layout.grid, None, ("y", "x"), 0, 1), (0, 0), {(900, 100)}))
    image = view.grab().toImage()
    assert image.pixelColor(view.area(one(500, 500)).center().toPoint()) == colours.colour(0)
    assert image.pixelColor(view.area(one(500, 3500)).center().toPoint()) == colours.colour(1)
    spot = view.area(one(3600, 400)).center().toPoint()
    assert theme.danger() in [image.pixelColor(spot.x() + step, spot.y()) for step in range(-6, 7)]


def test_dragging_prices_a_box_and_the_proposal_reaches_the_editor(app, sharded):
    page = show(app, sharded, page="cost").cost
    app.qtbot.mousePress(page.today, LEFT, pos=page.today.area(one(0, 1, 1)).center().toPoint())
    app.qtbot.mouseRelease(page.today, LEFT, pos=page.today.area(one(0, 6, 11)).center().toPoint())
    page.proposal.clear()
    app.qtbot.keyClicks(page.proposal, "y=9,x=-1")
    app.settle()
    assert page.selection.text() == "0, 1:7, 1:12"
    assert [row[:3] for row in rows(page.table)] == [["Today", "6", "10"], ["Proposed", "1", "3"]]
    page.reencode.click()
    app.settle()
    app.window.nodes.tab("encoding").stage.click()
    app.settle()
    assert (app.workspace.view.array.chunks, app.workspace.view.array.spec.shards) == ((2, 9, 25), (4, 9, 25))


def test_a_suggestion_serves_the_read_and_bad_input_says_why(app, sharded):
    page = show(app, sharded, page="cost", read="Series along time").cost
    page.suggest.click()
    app.settle()
    assert page.proposal.text().startswith("4,")
    for text, cause in (("0,0,0", "at least 1"), ("1,2", "3 sizes"), ("none", "at least 1")):
        page.model.propose(text)
        app.settle()
        assert cause in page.notice.text()
        assert not page.reencode.isEnabled()


def test_under_a_staged_transpose_the_layout_is_that_on_disk(app, sharded):
    tab = show(app, sharded)
    app.workspace.document.stage([Reencode("", EncodingRequest(transpose=(1, 2, 0)))])
    app.settle()
    app.workspace.select_element((17, 22, 3))
    app.settle()
    assert tab.model.location.value == str(VALUES[3, 17, 22])
    assert "on disk now" in tab.notice.text()
    tab.element.boxes[0].setValue(1)
    assert app.workspace.element == (17, 22, 1)


def test_odd_arrays_can_be_selected_on_every_page(app, tmp_path):
    with netCDF4.Dataset(tmp_path / "odd.nc", "w") as dataset:
        dataset.createDimension("none", None)
        dataset.createDimension("n<b>", 2)
        dataset.createVariable("scalar", "f8")[...] = 2.5
        dataset.createVariable("empty", "i2", ("none",))
        dataset.createVariable("text", str, ("n<b>",))[:] = np.array(["a", "<i>b"], object)
        dataset.createVariable("unwritten", "i2", ("n<b>",) * 6)
    app.open(tmp_path / "odd.nc")
    said = {}
    for node in ("scalar", "empty", "text", "unwritten", ""):
        app.select(node)
        for tab in map(app.tab, ("dimensions", "layout")):
            for page in range(tab.pages.count()):
                tab.pages.setCurrentIndex(page)
                app.settle()
                tab.grab()
        said[node] = tab.way.text() or tab.message.text()
    wanted = {"scalar": "= 2.5", "empty": "is empty", "text": "= <i>b", "unwritten": "never written", "": "Select an"}
    assert all(text in said[node] for node, text in wanted.items()), said


def test_every_drawing_exports(app, sharded, tmp_path):
    tab = show(app, sharded)
    exported = []
    for page in ("chunks", "bytes", "cost"):
        tab.arrange({"page": page})
        app.settle()
        for drawing in (drawing for drawing in tab.findChildren(Drawing) if drawing.isVisible()):
            assert QImage.fromData(drawing.picture("png")).size() == drawing.size() * 2
            exported.append("".join(ElementTree.fromstring(drawing.picture("svg")).itertext()))
    assert len(exported) == 7
    assert all(any(text in svg for svg in exported) for text in ("shard edge", "time 4", "index 132 B", "Today"))
    tab.cost.today.findChild(QMenu).actions()[1].trigger()
    dialog = app.dialog(QFileDialog)
    dialog.findChild(type(tab.cost.proposal)).setText(str(tmp_path / "cost"))
    dialog.accept()
    app.settle()
    assert "Today" in (tmp_path / "cost.svg").read_text("utf-8")
