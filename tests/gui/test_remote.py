import numpy as np
import pytest
import zarr
from PySide6.QtWidgets import QFileDialog

from chunkscope.gui.problems.panel import ProblemsPanel
from chunkscope.gui.url_dialog import UrlDialog
from chunkscope.io import SetAttribute
from chunkscope.model.background import spawn
from chunkscope.model.recent import RecentStores, settings
from support import FORMATS, VALUES, foreign_store, read_elsewhere


def url_dialog(app, url):
    app.window.menus.open_url.trigger()
    dialog = app.dialog(UrlDialog)
    dialog.url.setText(url)
    return dialog


def confirm(app, dialog):
    dialog.buttons.accepted.emit()
    app.settle()


@pytest.mark.parametrize("kind", FORMATS)
def test_every_tab_works_on_a_url(app, web, kind):
    confirm(app, url_dialog(app, f" {web.url}/{foreign_store(web.folder, kind).name}/tas "))
    assert app.workspace.path == "tas"
    assert app.window.nodes.headline.text().startswith("Remote, read-only")
    for key in app.window.nodes.keys:
        app.tab(key)
    layout = app.tab("layout")
    for page in (layout.bytes, layout.cost):
        layout.pages.setCurrentWidget(page)
        app.settle()
    assert len(layout.model.census.listing) == layout.model.layout.grid.count
    assert (layout.model.trace.state, layout.notice.text()) == ("present", "")
    assert layout.model.byte_map.size > 0
    assert app.workspace.size.value.endswith("B")
    assert not app.window.menus.revert.isEnabled()


def test_a_vast_array_is_listed_and_checked_only_on_request(app, web):
    array = zarr.create_array(web.folder / "a.zarr", shape=(300, 8, 8), dtype="u1", chunks=(1, 8, 8))
    array[7] = 1
    app.open(f"{web.url}/a.zarr")
    layout, problems = app.tab("layout"), app.window.findChild(ProblemsPanel)
    assert len(set(web.paths("/c/"))) < 40
    assert (app.workspace.size.value, layout.model.census) == ("not counted", None)
    assert "only when you ask" in problems.status.text()
    layout.list_all.click()
    problems.quick_button.click()
    app.settle()
    assert layout.model.census.listing.chunks.tolist() == [[7, 0, 0]]
    assert not layout.list_all.isVisible()
    assert problems.status.text().startswith("No problems")


def test_typed_keys_open_a_bucket_and_only_the_endpoint_is_remembered(app, s3_server, tmp_path):
    url = s3_server.upload(foreign_store(tmp_path, "zarr3"))
    dialog = url_dialog(app, url)
    dialog.fields["endpoint"].setText(s3_server.endpoint)
    dialog.buttons.accepted.emit()
    app.qtbot.waitUntil(lambda: "403" in dialog.notice.text(), timeout=30_000)
    dialog.credentials.setCurrentIndex(dialog.credentials.findData("typed"))
    dialog.fields["key"].setText(s3_server.KEY)
    dialog.fields["secret"].setText(s3_server.SECRET)
    confirm(app, dialog)
    np.testing.assert_array_equal(app.workspace.view.array[...], VALUES)
    remembered = RecentStores(app.window).recall(url).access
    assert (remembered.endpoint, remembered.secrets) == (s3_server.endpoint, [])


def test_secrets_stay_out_of_the_window_and_its_settings(app, web):
    path = foreign_store(web.folder, "zarr2")
    web.admits = lambda request: request.query == "token=s3cr3t"
    said = []
    app.window.statusBar().messageChanged.connect(said.append)
    app.finish(app.window.commands.open([f"{web.url}/{path.name}?token=s3cr3t".replace("//", "//me:s3cr3t@")]))
    document = app.workspace.document
    document.stage([SetAttribute("tas", "long_name", "edited")])
    app.finish(document.reload())
    said += [document.commands, app.window.windowTitle(), *(repr(settings().value(k)) for k in settings().allKeys())]
    assert app.workspace.recent.locations == [f"{web.url}/{path.name}"]
    assert "s3cr3t" not in "".join(said)


def test_choosing_403_as_missing_keeps_the_store_and_its_staged_changes(app, web):
    path = foreign_store(web.folder, "zarr2")
    (path / "tas/0.0.0").unlink()
    web.absent_status = 403
    document = app.open(f"{web.url}/{path.name}?token=1")
    document.stage([SetAttribute("tas", "long_name", "edited")])
    app.window.menus.open_url.trigger()
    dialog = app.dialog(UrlDialog)
    dialog.forbidden_is_missing.setChecked(True)
    confirm(app, dialog)
    assert app.workspace.documents == [document]
    assert (document.preview["tas"][0, 0, 0], document.preview["tas"].attrs["long_name"]) == (0, "edited")


def test_arrays_opened_by_their_own_urls_stay_in_a_store_that_cannot_be_listed(app, web):
    path = foreign_store(web.folder, "zarr2")
    (path / ".zmetadata").unlink()
    for inside in ("", "/tas", "/time"):
        document = app.open(f"{web.url}/{path.name}{inside}")
    app.finish(document.reload())
    assert app.workspace.documents == [document]
    assert [node.path for node in document.store.root.children()] == ["tas", "time"]
    assert app.workspace.recent.locations[0] == f"{web.url}/{path.name}/time"


def test_save_asks_for_a_copy(app, web, tmp_path):
    document = app.open(f"{web.url}/{foreign_store(web.folder, 'netcdf4').name}")
    document.stage([SetAttribute("tas", "long_name", "edited")])
    app.window.menus.save.trigger()
    dialog = app.dialog(QFileDialog)
    dialog.selectedFiles = lambda: [str(tmp_path / "copy.nc")]
    dialog.done(QFileDialog.DialogCode.Accepted)
    app.settle()
    assert read_elsewhere(tmp_path / "copy.nc", "netcdf4")[1]["long_name"] == "edited"


def test_silent_servers_do_not_keep_a_local_store_from_opening(app, web, tmp_path):
    web.fail("", "stall")
    waiting = [spawn(app.workspace.open(f"{web.url}/{number}.nc")) for number in range(20)]
    local = spawn(app.workspace.open(foreign_store(tmp_path, "netcdf4")))
    app.qtbot.waitUntil(lambda: local.done() and app.workspace.view is not None, timeout=15_000)
    assert not any(task.done() for task in waiting)
    for task in waiting:
        task.cancel()


def test_cancelling_the_dialog_gives_up_opening(app, web):
    web.fail("", "stall")
    dialog = url_dialog(app, f"{web.url}/{foreign_store(web.folder, 'netcdf3').name}")
    dialog.buttons.accepted.emit()
    app.qtbot.waitUntil(web.stalled.is_set, timeout=30_000)
    dialog.reject()
    web.released.set()
    app.settle()
    assert not app.workspace.documents
