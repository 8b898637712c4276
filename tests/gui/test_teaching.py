import json

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QAbstractItemView, QApplication, QLabel, QMenu, QPlainTextEdit, QTreeView, QWidget

from chunkscope.gui.layout.hex_view import HexView
from chunkscope.gui.teaching.guide import Guide
from chunkscope.model.teaching.lessons import lessons
from chunkscope.model.teaching.specimen import Settings, Specimen
from support import FORMATS, read_elsewhere


def rows_of(model, parent):
    for row in range(model.rowCount(parent)):
        cells = [model.index(row, column, parent) for column in range(model.columnCount(parent))]
        yield " ".join(str(cell.data() or "") for cell in cells)
        yield from rows_of(model, cells[0])


def text_on_screen(window):
    lines = []
    for widget in window.findChildren(QWidget):
        if not widget.isVisible():
            continue
        if isinstance(widget, QLabel):
            lines.append(widget.text())
        elif isinstance(widget, QPlainTextEdit):
            lines.append(widget.toPlainText())
        elif isinstance(widget, HexView):
            lines.append(widget.caption)
        elif isinstance(widget, QTreeView):
            lines += rows_of(widget.model(), QAbstractItemView.rootIndex(widget))
    return "\n".join(lines)


def start(app, title):
    menu = app.window.findChild(QMenu, "lessons")
    menu.aboutToShow.emit()
    next(action for action in menu.actions() if action.text() == title).trigger()
    app.settle()
    return app.window.findChild(Guide)


@pytest.fixture
def playground(app):
    next(action for action in app.window.menus.tools.actions() if action.text() == "&Playground").trigger()
    app.settle()
    return app.window.findChild(Guide).playground


def hover(widget, point):
    none = Qt.MouseButton.NoButton
    event = QMouseEvent(
        QEvent.Type.MouseMove, QPointF(point), QPointF(point), none, none, Qt.KeyboardModifier.NoModifier
    )
    QApplication.sendEvent(widget, event)


@pytest.mark.parametrize("lesson", lessons(), ids=lambda lesson: lesson.title)
def test_each_step_of_a_lesson_shows_what_it_says(app, lesson):
    guide = start(app, lesson.title)
    for step in lesson.steps:
        app.settle()
        panel = guide.playground_panel if step.playground is not None else guide.panel
        assert panel.isVisible()
        assert panel.title.text() == step.title
        assert not panel.window().grab().isNull()
        shown = text_on_screen(app.window)
        assert [text for text in step.expect if text not in shown] == [], f"{step.title}:\n{shown}"
        panel.next.click()
    folders = [document.location for document in app.workspace.documents]
    guide.panel.end.click()
    app.settle()
    assert (guide.isVisible(), app.workspace.documents, app.workspace.recent.locations) == (False, [], [])
    assert not any(folder.exists() for folder in folders)


def test_hurrying_through_a_lesson_ends_on_the_right_step(app):
    guide = start(app, "Packing, fill values and bool")
    for button in [guide.panel.next] * 5 + [guide.panel.back]:
        button.click()
    app.settle()
    assert (app.workspace.document.name, app.workspace.path) == ("sea.zarr", "land")


@pytest.mark.parametrize("kind", FORMATS)
def test_the_playground_saves_what_it_shows(app, playground, tmp_path, kind):
    playground.model.change(format=kind, shape="2,5,7", chunks="1,3,4", order="F", codecs="gzip")
    app.settle()
    path = app.finish(playground.model.save(str(tmp_path / "saved")))
    assert np.array_equal(read_elsewhere(path, kind, "numbers")[0], np.arange(70).reshape(2, 5, 7))
    for name, content in playground.model.specimen.files.items():
        assert (path / name).stat().st_size == len(content)


@pytest.mark.parametrize("settings", [{"format": kind} for kind in FORMATS] + [{"shards": "6,4", "order": "F"}])
def test_elements_and_bytes_point_at_each_other(settings):
    specimen = Specimen(Settings(shape="5,7", endian="big", **settings))
    for element in np.ndindex(5, 7):
        focus = specimen.at_element(element)
        own = specimen.in_file(focus)[1]
        assert int.from_bytes(bytes(specimen.files[focus.file][at] for at in own), "big") == element[0] * 7 + element[1]
        assert specimen.at_byte(focus.file, own[1], None) == focus


def test_hovering_links_the_grid_the_files_and_the_bytes(app, playground):
    playground.form.boxes["order"].setCurrentText("F")
    app.settle()
    metadata = json.loads(playground.metadata.toPlainText().partition("\n")[2])
    assert metadata["codecs"][0]["name"] == "transpose"
    assert playground.metadata.extraSelections()
    hover(playground.grid, playground.grid.cells()[4, 6].center())
    assert (playground.files.currentItem().text(0), playground.stored.marked) == ("numbers/c/1/1", {14, 15})
    hover(playground.stored, playground.stored.area(2).center())
    assert playground.grid.focus.element == (4, 4)
    hover(playground.decoded, playground.decoded.area(6).center())
    assert playground.grid.focus.element == (3, 5)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("shape", "99,99", "at most"),
        ("chunks", "3", "2 sizes"),
        ("chunks", "9999,9999", "at most"),
        ("codecs", "zip", "zip"),
    ],
)
def test_a_bad_setting_says_why_and_keeps_the_last_picture(app, playground, name, text, cause):
    playground.form.boxes[name].setCurrentText(text)
    app.settle()
    assert cause in playground.notice.text()
    assert playground.grid.specimen.values.shape == (6, 8)
    assert not playground.save.isEnabled()
