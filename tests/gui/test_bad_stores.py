import os
from xml.etree import ElementTree

import pytest
import shiboken6
from bad_stores import CASES, MARKUP, NASTY, nasty_store
from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QComboBox,
    QDialog,
    QGraphicsTextItem,
    QGraphicsView,
    QLabel,
    QTabWidget,
)

from chunkscope.gui.layout.drawing import Drawing
from chunkscope.io import ChunkscopeError, DeleteAttribute

pytestmark = pytest.mark.skipif(os.name == "nt", reason="these stores need POSIX names and links")
ONE_OF_EACH_KIND = (
    *("gzip", "image png", "text count", "chunk size", "chunk file size", "element size", "metadata nesting"),
    *(
        "huge and empty",
        "shard entry",
        "n5 varlength",
        "zip deflate",
        "classic records",
        "classic list",
        "classic dimension",
    ),
    *("hdf5 text lengths", "hdf5 chunk size", "hdf5 soft loops", "link to itself", "links to each other"),
)


def pages(app):
    """Show each page of each tab."""
    for key in app.window.nodes.keys:
        tab = app.tab(key)
        yield
        for book in tab.findChildren(QTabWidget):
            for page in range(book.count()):
                book.setCurrentIndex(page)
                app.settle()
                yield


@pytest.mark.parametrize("name", CASES if os.environ.get("CHUNKSCOPE_ALL_BAD_STORES") else ONE_OF_EACH_KIND)
def test_every_tab_loads_a_bad_store(app, tmp_path, name):
    (folder := tmp_path / "store").mkdir()

    async def opened():
        try:
            return await app.workspace.open(CASES[name].make(folder))
        except ChunkscopeError as error:
            return error

    if isinstance(document := app.finish(opened()), ChunkscopeError):
        assert CASES[name].said in str(document)
        return
    app.select(next((node.path for node in document.store.root.children()), ""))
    for _ in pages(app):
        app.window.grab()
        assert not [label.text() for label in app.window.findChildren(QLabel) if "not enough memory" in label.text()]


def item_texts(model, role, parent=QModelIndex()):  # noqa: B008 - an invalid index holds nothing
    columns = 1 if model.inherits("QAbstractListModel") else model.columnCount(parent)
    for row in range(min(20, model.rowCount(parent))):
        if model.inherits("QAbstractTableModel"):
            yield model.headerData(row, Qt.Orientation.Vertical, role)
        for column in range(min(20, columns)):
            yield from (
                model.index(row, column, parent).data(role),
                model.headerData(column, Qt.Orientation.Horizontal, role),
            )
        if not (model.inherits("QAbstractTableModel") or model.inherits("QAbstractListModel")):
            yield from item_texts(model, role, model.index(row, 0, parent))


def faults_on_screen(window):
    """Each place where Qt would take the store's text for markup, a mnemonic or a control character."""
    # A field that is typed into shows no markup, and has to hold a name exactly.
    typed_into = [box.model() for box in window.findChildren(QComboBox) if box.isEditable()]
    for widget in QApplication.allWidgets():
        may_be_rich, has_mnemonics, plain = [widget.toolTip(), widget.whatsThis()], [], [widget.windowTitle()]
        if isinstance(widget, QLabel):
            (plain if widget.textFormat() == Qt.TextFormat.PlainText else may_be_rich).append(widget.text())
        elif isinstance(widget, QAbstractButton):
            has_mnemonics.append(widget.text())
        elif isinstance(widget, QAbstractItemView | QComboBox) and widget.model():
            may_be_rich += item_texts(widget.model(), Qt.ItemDataRole.ToolTipRole)
            if widget.model() not in typed_into:
                plain += item_texts(widget.model(), Qt.ItemDataRole.DisplayRole)
        elif isinstance(widget, QGraphicsView):
            plain += [item.toPlainText() for item in widget.items() if isinstance(item, QGraphicsTextItem)]
            may_be_rich += [item.toolTip() for item in widget.items()]
            may_be_rich += [
                item.toHtml().replace('"', "").replace(" /", "")
                for item in widget.items()
                if isinstance(item, QGraphicsTextItem)
            ]
        elif isinstance(widget, Drawing) and widget.isVisible():
            assert not [
                part for part in ElementTree.fromstring(widget.picture("svg")).iter() if part.tag.endswith("img")
            ]
        for action in window.findChildren(QAction) if widget is window else widget.actions():
            has_mnemonics.append(action.text())
            may_be_rich.append(action.toolTip() if action.toolTip() != action.iconText() else "")
        texts = [(text, MARKUP) for text in may_be_rich] + [(text, ">&amp") for text in has_mnemonics]
        texts += [(text, sign) for text in (*may_be_rich, *has_mnemonics, *plain) for sign in "\x1b\u202e"]
        yield from (f"{type(widget).__name__}: {text!r:.120}" for text, sign in texts if sign in str(text))


def test_text_from_a_store_stays_text(app, tmp_path):
    document = app.open(nasty_store(tmp_path))
    document.stage([DeleteAttribute(NASTY, NASTY)])
    faults = set()
    for node in document.store.walk():
        app.select(node.path)
        for _ in pages(app):
            faults.update(faults_on_screen(app.window))
    assert any(MARKUP in label.text() for label in app.window.findChildren(QLabel))
    app.select(NASTY)
    for action in filter(shiboken6.isValid, app.window.findChildren(QAction)):  # closing the store empties some menus
        if action.menu():
            action.menu().aboutToShow.emit()
        elif action.text().replace("&", "").startswith(("Convert", "Interpret", "Add Attribute", "Close", "Compare")):
            action.trigger()
            app.qtbot.wait(200)
            faults.update(faults_on_screen(app.window))
            for dialog in app.window.findChildren(QDialog):
                dialog.reject()
            app.settle()
    assert faults.union(faults_on_screen(app.window)) == set()
