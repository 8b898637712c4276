"""Reaching the tools without a mouse."""

from PySide6.QtCore import Qt


def entry(menu, text):
    return next(action for action in menu.actions() if action.text().replace("&", "") == text)


def test_the_pages_inside_tabs_have_menu_entries(app, samples):
    tools, nodes = app.window.menus.tools, app.window.nodes
    pages = {"Chunk Map": "Chunks", "Bytes of the Selected Value": "Bytes", "Read Cost": "Read cost"}
    assert not any(entry(tools, text).isEnabled() for text in (*pages, "Compare Codecs", "Export Drawing…"))
    app.open(samples / "climate.zarr", "tas")
    for text, title in pages.items():
        entry(tools, text).trigger()
        app.settle()
        shown = nodes.tab("layout").pages
        assert shown.isVisible() and shown.tabText(shown.currentIndex()) == title
    entry(tools, "Compare Codecs").trigger()
    app.settle()
    trials = nodes.tab("encoding").trials
    assert trials.model.trials and app.window.focusWidget() is trials.table


def test_the_keyboard_goes_round_the_panes(app, samples):
    window = app.window
    app.open(samples / "climate.zarr", "tas")
    window.panels.set_open(True)
    window.tree_panel.view.setFocus()
    for pane in (window.nodes, window.attributes, window.panels, window.tree_panel):
        entry(window.menus.view, "Next Pane").trigger()
        assert pane.isAncestorOf(window.focusWidget())
    entry(window.menus.view, "Previous Pane").trigger()
    assert window.panels.isAncestorOf(window.focusWidget())


def test_f2_edits_an_attributes_value_and_not_its_name(app, samples):
    app.window.activateWindow()
    app.open(samples / "climate.zarr", "tas")
    view = app.window.attributes.view
    view.setFocus()
    app.qtbot.keyClick(view, Qt.Key.Key_Down)
    app.qtbot.keyClick(view, Qt.Key.Key_F2)
    editor = app.window.focusWidget()
    app.qtbot.keyClicks(editor, "kelvin")
    app.qtbot.keyClick(editor, Qt.Key.Key_Return)
    app.settle()
    assert app.workspace.view.node.attrs["units"] == "kelvin"


def test_a_check_leaves_the_node_in_view(app, samples):
    app.window.activateWindow()
    app.open(samples / "broken.zarr", "wind")
    entry(app.window.menus.tools, "Check").trigger()
    app.settle()
    table = app.window.focusWidget()
    table.clearFocus()
    table.setFocus(Qt.FocusReason.ActiveWindowFocusReason)
    app.settle()
    assert table.accessibleName() == "Problems" and app.workspace.path == "wind"
