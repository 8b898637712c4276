"""Every tab, panel and dialog, as someone with only a keyboard or a screen reader meets them."""

import re
from collections import Counter

import numpy as np
import pytest
import zarr
from PySide6.QtCore import Qt
from PySide6.QtGui import QAccessible
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QCommandLinkButton,
    QDialog,
    QDialogButtonBox,
    QDockWidget,
    QFileDialog,
    QHeaderView,
    QLabel,
    QLineEdit,
    QMenuBar,
    QMessageBox,
    QPlainTextEdit,
    QSlider,
    QTabBar,
    QTabWidget,
    QToolBar,
    QWidget,
)

from chunkscope.gui.button_menu import ButtonMenu
from chunkscope.gui.layout.chunk_map import ChunkMap
from chunkscope.gui.problems.panel import ProblemsPanel

INPUTS = (QAbstractButton, QAbstractSpinBox, QComboBox, QLineEdit, QSlider)
VIEWS = (QAbstractItemView, QPlainTextEdit)
# What Qt builds inside these is Qt's to describe.
WHOLES = (QAbstractSpinBox, QComboBox, QLineEdit, QTabBar, QMenuBar, QToolBar, QDialogButtonBox, QAbstractItemView)


def lineage(widget):
    while widget := widget.parentWidget():
        yield widget


def faults(top):
    found, labels = set(), {label.buddy(): label.text() for label in top.findChildren(QLabel)}
    for widget in top.findChildren(QWidget):
        parents = list(lineage(widget))
        is_qts = isinstance(parents[0], QDockWidget) or any(isinstance(parent, WHOLES) for parent in parents)
        if not isinstance(widget, INPUTS + VIEWS) or isinstance(widget, QHeaderView) or is_qts:
            continue
        if not widget.isVisibleTo(top):
            continue
        name = widget.accessibleName() or labels.get(widget, "")
        if not name and not isinstance(widget, QComboBox):  # whose name would be its current choice
            name = QAccessible.queryAccessibleInterface(widget).text(QAccessible.Text.Name)
        owner = next(type(p).__name__ for p in parents if type(p).__module__.startswith("chunkscope"))
        where = f"{owner}: {type(widget).__name__} {name!r}"
        if not re.search(r"\w", name):
            found.add(f"{where} has no name")
        if isinstance(widget, INPUTS) and not isinstance(widget, QCommandLinkButton) and not widget.toolTip():
            found.add(f"{where} has no tooltip")
        is_grouped = isinstance(widget, QAbstractButton) and (widget.group() or widget.autoExclusive())
        is_label = isinstance(widget, QLineEdit) and widget.isReadOnly()
        if not (widget.focusPolicy() & Qt.FocusPolicy.TabFocus or is_grouped or is_label):
            found.add(f"{where} cannot be reached with Tab")
        if isinstance(widget, QPlainTextEdit) and not (widget.isReadOnly() or widget.tabChangesFocus()):
            found.add(f"{where} cannot be left with Tab")
    return found


def faults_on_every_page(app, top):
    found = faults(top)
    for tabs in top.findChildren(QTabWidget):
        for at in range(tabs.count()) if tabs.isVisibleTo(top) else ():
            tabs.setCurrentIndex(at)
            app.settle()
            found |= faults_on_every_page(app, tabs.currentWidget())
    return found


def menus_of(window):
    pending = [action.menu() for action in window.menuBar().actions()]
    while pending:
        yield (menu := pending.pop())
        pending += [action.menu() for action in menu.actions() if action.menu()]


def test_the_start_page(app):
    assert faults(app.window) == set()


@pytest.mark.parametrize(
    ("store", "node"), [("climate.zarr", "tas"), ("cells.ome.zarr", None), ("stations.nc", None), ("ocean.nc", "/")]
)
def test_every_tab_and_panel(app, samples, store, node):
    app.open(samples / store, node)
    app.window.panels.set_open(True)
    found = faults_on_every_page(app, app.window)
    app.window.tree_panel.filter.setText("a")
    found |= faults(app.window)
    assert not found, "\n".join(sorted(found))


def test_every_dialog_that_a_menu_opens(app, samples):
    app.open(samples / "broken.zarr")
    panel = app.window.findChild(ProblemsPanel)
    panel.table.setCurrentItem(panel.table.topLevelItem(1))  # one that has a repair
    app.settle()
    seen, found = set(), set()
    actions = [a for menu in menus_of(app.window) for a in menu.actions() if re.search("…$|Playground", a.text())]
    for action in actions:
        action.trigger()
        app.qtbot.wait(150)
        for top in QApplication.topLevelWidgets():
            if top.isVisible() and top is not app.window:
                if not isinstance(top, QFileDialog | QMessageBox):
                    seen.add(type(top).__name__)
                    found |= faults(top)
                    for page in (
                        tabs.widget(at) for tabs in top.findChildren(QTabWidget) for at in range(tabs.count())
                    ):
                        found |= faults(page)
                top.reject() if isinstance(top, QDialog) else top.close()
        app.settle()
    assert not found, "\n".join(sorted(found))
    assert seen >= {"AttributeDialog", "CompareDialog", "ConvertDialog", "RepairDialog", "PlaygroundWindow"}


def test_menus_hold_every_action_and_no_key_is_taken_twice(app, samples):
    app.open(samples / "climate.zarr")
    menus = list(menus_of(app.window))
    actions = {action for menu in menus for action in menu.actions()}
    assert [
        action.text() for action in app.window.menus.toolbar.actions() if action.text() and action not in actions
    ] == []
    keys = Counter(key.toString() for action in actions for key in action.shortcuts())
    for menu in menus:
        letters = (re.search(r"&(\w)", action.text()) for action in menu.actions())
        keys.update(f"{menu.title()} {letter[1].lower()}" for letter in letters if letter)
    assert [key for key, count in keys.items() if count > 1] == []


def test_thin_chunks_get_fewer_lines_and_the_keyboard_zooms_in_on_them(app, tmp_path):
    zarr.create_array(tmp_path / "a.zarr", shape=(2000, 40), chunks=(1, 20), dtype="u1")[1000] = 1
    app.open(tmp_path / "a.zarr")
    drawing = app.tab("layout").findChild(ChunkMap)
    rows = drawing.sheet.y
    step = drawing.line_step(rows, True)
    gaps = np.abs(np.diff(drawing.borders(drawing.sheet.grid, rows, True, step)))
    assert step > 1 and 10 <= gaps.min() <= gaps.max() <= 26
    app.qtbot.keyClicks(drawing, "+++++")
    assert drawing.line_step(rows, True) == 1 and drawing.shown.top() < 1000 < drawing.shown.bottom()
    app.qtbot.keyClicks(drawing, "0")
    assert drawing.shown.height() == 2000


def test_the_buttons_of_a_page_have_menu_entries(app, samples):
    app.open(samples / "climate.zarr", "sst")
    tab = app.tab("layout")
    tab.arrange({"page": "cost"})
    app.settle()
    menu = app.window.findChild(ButtonMenu)
    menu.aboutToShow.emit()
    entries = {action.text(): action for action in menu.actions()}
    assert "Suggest" in entries and "Stage" not in entries
    entries["Re-encode…"].trigger()
    app.settle()
    menu.aboutToShow.emit()
    assert "Stage" in [action.text() for action in menu.actions()]
