import pytest
from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QDockWidget

from chunkscope.gui import window_layout
from chunkscope.gui.main_window import MainWindow
from chunkscope.model.recent import settings
from support import foreign_store

Area = Qt.DockWidgetArea


def arrangement(window):
    stores, attributes = (window.findChild(QDockWidget, name) for name in ("Stores", "Attributes"))
    return window.height(), window.dockWidgetArea(stores), stores.width(), attributes.isVisible(), window.panels.is_open


def next_run(app, path, **options):
    window = MainWindow(**options)
    window.show()
    assert not window.tree_panel.isVisible()
    document = app.finish(window.workspace.open(path))
    found = arrangement(window)
    app.finish(window.workspace.close(document))
    window.close()
    window.deleteLater()
    return found


def test_the_layout_is_remembered_and_can_be_reset(app, tmp_path):
    path, window = foreign_store(tmp_path, "zarr3"), app.window
    app.open(path)
    usual = arrangement(window)
    assert window.nodes.tabs.currentIndex() == 0
    window.resize(780, 700)
    stores = window.findChild(QDockWidget, "Stores")
    window.addDockWidget(Area.RightDockWidgetArea, stores)
    window.findChild(QDockWidget, "Attributes").close()
    window.panels.set_open(True)
    app.settle()
    window.resizeDocks([stores], [150], Qt.Orientation.Horizontal)
    app.settle()
    moved = arrangement(window)
    assert all(now != before for now, before in zip(moved, usual, strict=True))
    window.arrangement.store()

    assert next_run(app, path, remember_layout=False) == usual
    assert next_run(app, path) == moved
    assert next_run(app, path) == moved  # that run ended on the start page, with every dock hidden

    next(action for action in window.menus.view.actions() if action.text() == "&Reset Layout").trigger()
    app.settle()
    assert arrangement(window) == usual
    settings().setValue("window/docks", "garbage")
    assert next_run(app, path)[3]


@pytest.mark.parametrize(("screen", "fills_it"), [(QSize(1280, 800), True), (QSize(1920, 1080), False)])
def test_the_window_never_opens_larger_than_the_screen(app, monkeypatch, screen, fills_it):
    monkeypatch.setattr(window_layout, "_screen_size", lambda _: screen)
    window = MainWindow()
    assert window.isMaximized() == fills_it
    assert window.height() < 780 if fills_it else window.size() == QSize(1280, 800)
    window.deleteLater()


def test_the_heading_and_the_empty_panels_say_what_there_is(app, samples):
    window = app.window
    app.open(samples / "climate.zarr", "tas")
    assert window.nodes.storage.text() == "zarr v3 · chunks 6×45×60 in 24×90×180 · blosc"
    window.panels.show_panel(window.changes)
    assert window.changes.table.empty.isVisible()
    window.attributes.model.add("comment", "new", None)
    app.settle()
    assert not window.changes.table.empty.isVisible()
