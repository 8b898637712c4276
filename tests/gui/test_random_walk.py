"""A seeded walk of clicks, keys and menu entries over sound and broken stores."""

import gc
import os
import random
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
import zarr
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractScrollArea,
    QAbstractSlider,
    QApplication,
    QComboBox,
    QDialog,
    QDoubleSpinBox,
    QFileDialog,
    QMenu,
    QMessageBox,
    QSpinBox,
    QTabBar,
    QWidget,
)

from chunkscope.gui import app as launcher
from chunkscope.gui.layout.drawing import Drawing
from chunkscope.io import Array, ChunkscopeError, Refusal, Store, open_store
from chunkscope.model.background import is_idle, spawn
from chunkscope.model.document import Document
from support import netcdf4_with_every_type

STEPS, SEED = 5000, int(os.environ.get("CHUNKSCOPE_SEED", "1"))
# No text is typed, so nothing names a server. These would leave the walk's own folder, or end it.
LEFT_ALONE = ("Quit", "Open File", "Open Folder", "Open URL", "Browse", "GiB")
KEYS = [getattr(Qt.Key, f"Key_{name}") for name in ("Up", "Down", "Left", "Right", "PageDown", "Home", "End")]
CONTROLS = QAbstractButton, QComboBox, QAbstractSlider, QSpinBox, QDoubleSpinBox, QTabBar, QAbstractScrollArea, Drawing


@pytest.fixture
def stores(samples, tmp_path):
    """Each store with its nodes."""
    folder = shutil.copytree(samples, tmp_path / "stores")
    netcdf4_with_every_type(folder / "types.nc")
    for name in ("ocean.nc", "stations.nc"):
        data = (folder / name).read_bytes()
        (folder / f"cut-{name}").write_bytes(data[: len(data) * 2 // 3])
    torn = shutil.copytree(folder / "neurons.n5", folder / "torn.n5")
    (torn / "raw/s0/1/1/1").write_bytes(b"junk")
    (torn / "raw/s1/attributes.json").write_text("{")
    zarr.create_array(folder / "vast.zarr", shape=(3, 2**33, 10**5), chunks=(1, 500, 500), dtype="f4")[1, 5, 5] = 1
    found = {}
    for path in sorted(folder.iterdir()):
        try:
            with open_store(path) as store:
                found[path] = [node.path for node in store.walk()]
        except ChunkscopeError:
            found[path] = [""]
    return found


class Walker:
    def __init__(self, app, stores):
        self.app, self.stores, self.random = app, stores, random.Random(SEED)
        self.window, self.workspace = app.window, app.workspace

    def step(self):
        dialogs = [w for w in QApplication.topLevelWidgets() if isinstance(w, QDialog) and w.isVisible()]
        if dialogs:
            dialog = QApplication.activeModalWidget() or dialogs[-1]
            if isinstance(dialog, QFileDialog) or self.random.random() < 0.2:
                dialog.reject()
            else:
                self.use(dialog)
        elif not self.workspace.document:
            self.open()
        else:
            actions = {self.open: 2, self.close: 2, self.select: 10, self.choose: 20, lambda: self.use(self.window): 66}
            self.random.choices(list(actions), list(actions.values()))[0]()
        # Mostly too short for a load to end, so that the next step meets it under way.
        self.app.qtbot.wait(self.random.choice((1, 1, 1, 2, 15)))

    def open(self):
        spawn(self.window.commands.open([str(self.random.choice(list(self.stores)))]))

    def close(self):
        self.select()
        if not self.workspace.document.is_busy:
            spawn(self.workspace.close(self.workspace.document))

    def select(self):
        document = self.random.choice(self.workspace.documents)
        self.workspace.select(document, self.random.choice(self.stores.get(document.location, [""])))

    def choose(self):
        menu = self.random.choice(self.window.menuBar().actions()).menu()
        while isinstance(menu, QMenu):
            menu.aboutToShow.emit()
            entries = [entry for entry in menu.actions() if entry.isEnabled() and is_allowed(entry.text())]
            if not entries:
                return
            entry = self.random.choice(entries)
            menu = entry.menu() or entry.trigger()

    def use(self, top):
        shown = [w for w in top.findChildren(QWidget) if isinstance(w, CONTROLS) and w.isVisible() and w.isEnabled()]
        widget, pick = self.random.choice(shown or [None]), self.random
        if isinstance(widget, QAbstractButton):
            if is_allowed(widget.text() or "?") and not getattr(widget, "menu", lambda: None)():
                widget.click()
        elif isinstance(widget, QComboBox):
            QTest.keyClick(widget, pick.choice(KEYS))
        elif isinstance(widget, QAbstractSlider | QSpinBox | QDoubleSpinBox):
            widget.setValue(pick.randint(int(widget.minimum()), int(widget.maximum())))
        elif isinstance(widget, QTabBar):
            widget.setCurrentIndex(pick.randrange(max(1, widget.count())))
        elif widget:
            self.point_at(widget)

    def point_at(self, widget):
        surface, pick = widget.viewport() if isinstance(widget, QAbstractScrollArea) else widget, self.random
        height = min(surface.height(), 150) if isinstance(widget, QAbstractItemView) else surface.height()
        point, kind = QPoint(pick.randint(0, surface.width()), pick.randint(0, height)), pick.random()
        if kind < 0.5:
            QTest.mouseClick(surface, Qt.MouseButton.LeftButton, pos=point)
        elif kind < 0.7:
            QTest.keyClick(widget, pick.choice(KEYS))
        else:
            places, turn = (QPointF(point), QPointF(surface.mapToGlobal(point))), QPoint(0, pick.randint(-900, 900))
            rest = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False
            QApplication.sendEvent(surface, QWheelEvent(*places, QPoint(), turn, *rest))

    def close_everything(self):
        while self.workspace.documents or not is_idle():
            self.workspace.jobs.cancel_all()
            for widget in QApplication.topLevelWidgets():
                if widget is not self.window and widget.isVisible():
                    widget.close()
            for document in [document for document in self.workspace.documents if not document.is_busy]:
                spawn(self.workspace.close(document))
            self.app.qtbot.wait(5)


def require_gone(app, folder):
    """No store from the folder is left in memory. A thread may hold its last answer for a moment."""

    def check():
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()
        alive = [str(item.location) for item in gc.get_objects() if type(item) in (Store, Document)]
        ours = [Path(place) for place in alive if place.startswith(str(folder.resolve()))]
        assert [place for place in ours if place.stem != "playground"] == []
        assert len(ours) <= 1  # the playground keeps the array that it shows

    app.qtbot.waitUntil(check, timeout=20_000)


def is_allowed(text):
    return bool(text) and not any(word in text.replace("&", "") for word in LEFT_ALONE)


def test_a_random_walk_raises_nothing_and_leaves_nothing_behind(app, stores, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    walker, counts = Walker(app, stores), []
    for step in range(1, STEPS + 1):
        walker.step()
        if step % 100 == 0:
            gc.collect(1)
        if step % 1000 == 0:
            walker.close_everything()
            require_gone(app, tmp_path)
            kept = [type(dialog) for dialog in app.window.findChildren(QDialog)]
            assert len(kept) == len(set(kept))
            counts.append((len(gc.get_objects()), len(QApplication.allWidgets())))
    # By the second count, nearly every view and module has been made once.
    (objects, widgets), last = counts[1], counts[-1]
    assert last[0] < objects * 1.1
    assert last[1] < widgets * 1.5


def test_hidden_tabs_let_go_of_a_closed_store_while_another_stays_open(app, samples, tmp_path):
    app.open(samples / "stations.nc")
    document = app.open(shutil.copy(samples / "ocean.nc", tmp_path))
    for key in app.window.nodes.keys:
        app.tab(key)
    app.finish(app.workspace.close(document))
    del document
    require_gone(app, tmp_path)


def test_a_store_can_be_closed_while_it_is_reloaded_or_opened_again(app, samples, tmp_path):
    path = shutil.copy(samples / "ocean.nc", tmp_path)
    document = app.open(path)
    spawn(document.reload())
    spawn(app.workspace.close(document))
    app.workspace.start(app.window.commands.reload)
    again = app.open(path)
    assert app.workspace.documents == [again] != [document]
    assert app.workspace.view.document is again
    with pytest.raises(Refusal, match="closed"):
        document.stage([])


def test_an_attribute_meant_for_one_node_never_lands_on_another(app, samples, tmp_path):
    document = app.open(shutil.copy(samples / "ocean.nc", tmp_path), "thetao")
    app.workspace.select(document, "")
    app.window.attributes.add()
    dialog = app.dialog()
    app.settle()
    dialog.name.setText("remark")
    dialog.value.setPlainText("about thetao")
    dialog.accept()
    assert dialog.isVisible()
    assert "Another node" in dialog.notice.text()
    assert not document.differences


def test_an_unexpected_error_shows_its_details_and_staged_changes_survive(app, samples, tmp_path, monkeypatch):
    document = app.open(shutil.copy(samples / "ocean.nc", tmp_path))
    app.window.attributes.model.add("comment", "kept", None)
    monkeypatch.setattr(sys, "excepthook", lambda *error: launcher._report(app.window, *error))

    async def fail():
        raise ZeroDivisionError("<b>no</b>")

    spawn(fail())
    box = app.dialog(QMessageBox)
    assert "<b>no</b>" in box.text()
    assert "Traceback" in box.detailedText()
    box.reject()
    app.save()
    assert document.store["thetao"].attrs["comment"] == "kept"


@pytest.mark.parametrize("name", ["ocean.nc", "stations.nc"])
@pytest.mark.parametrize("was_read", [False, True])
def test_a_load_that_outlives_its_file_is_told_so(samples, name, was_read):
    with open_store(samples / name) as store:
        array = max((node for node in store.walk() if isinstance(node, Array)), key=lambda node: node.size)
        if was_read:
            array[...]
    with pytest.raises(ChunkscopeError, match="has been closed"):
        array[...]
