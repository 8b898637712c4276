import shutil

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from chunkscope.gui.conversion.dialog import ConvertDialog
from chunkscope.io import open_store
from clusters import dask_cluster, wait_until
from support import VALUES, foreign_store, read_elsewhere


def planned(app, dialog):
    app.qtbot.waitUntil(lambda: dialog.conversion.plan is not None or dialog.conversion.is_refusal, timeout=30_000)
    return dialog.plan.toPlainText()


def test_the_dialog_shows_the_plan_and_then_converts(app, tmp_path):
    app.open(foreign_store(tmp_path, "netcdf4"))
    next(action for action in app.window.menus.tools.actions() if action.iconText().startswith("Convert")).trigger()
    dialog = app.dialog(ConvertDialog)
    dialog.format.setCurrentText("N5")
    assert not dialog.form.fields["shards"].isEnabled()
    dialog.form.fields["chunks"].setText("depth=3")
    assert ("no dimension 'depth'" in planned(app, dialog), dialog.convert.isEnabled()) == (True, False)

    dialog.form.fields["chunks"].setText("x=5")
    dialog.form.fields["transpose"].setText("reverse")
    plan = planned(app, dialog)
    assert all(words in plan for words in ("25×18×4 int16, chunks 5×8×2", "shuffle is left out", "tensorstore: yes"))
    dialog.copy.click()
    assert QApplication.clipboard().text().endswith("--to n5 --chunks x=5 --transpose reverse")
    dialog.convert.click()
    app.settle()
    assert app.workspace.document.name == "foreign-n5.n5"
    np.testing.assert_array_equal(read_elsewhere(tmp_path / "foreign-n5.n5", "n5")[0], VALUES.T)


def test_the_dialog_converts_into_a_bucket_on_a_cluster(app, s3, tmp_path):
    app.open(foreign_store(tmp_path, "netcdf4"))
    with dask_cluster(tmp_path) as workers:
        workers.add()
        next(action for action in app.window.menus.tools.actions() if action.iconText().startswith("Convert")).trigger()
        dialog, url = app.dialog(ConvertDialog), s3.new_url("b.zarr")
        for field, text in ((dialog.destination, url), (dialog.scheduler, workers.address)):
            field.selectAll()
            app.qtbot.keyClicks(field, text)
            dialog.memory.setText(dialog.memory.text() or "64MiB")
            app.qtbot.wait(400)
            assert (dialog.plan.toPlainText()[:11], dialog.convert.isEnabled()) == ("Press Enter", False)
            app.qtbot.keyClick(field, Qt.Key.Key_Return)
            plan = planned(app, dialog)
        assert f"The cluster at {workers.address} does the work, with 1 worker." in plan
        dialog.copy.click()
        assert (
            QApplication.clipboard().text().endswith(f"{url} --to zarr3 --memory 64MiB --scheduler {workers.address}")
        )
        dialog.convert.click()
        # Waiting inside Qt would keep the GIL from the scheduler, which runs in this process.
        wait_until(lambda: QApplication.processEvents() or str(app.workspace.document.location) == url)
        assert workers.tasks_run()["chunkscope-write"]
    np.testing.assert_array_equal(read_elsewhere(s3.download(url, tmp_path / "b"), "zarr3")[0], VALUES)


def test_a_trial_is_adopted_with_one_click_and_gives_its_ratio(app, tmp_path, samples):
    path = shutil.copy(samples / "ocean.nc", tmp_path)
    app.open(path, "thetao")
    tab = app.tab("encoding")
    tab.pages.setCurrentWidget(tab.trials)
    tab.trials.start.click()
    app.settle()
    table, trials = tab.trials.table, tab.trials.model.trials
    assert len(trials) == len(tab.trials.points.points()) > 15
    assert "lzma" not in str(trials)  # netCDF-4 has none
    best = max(trials, key=lambda trial: trial.ratio)
    assert table.model().index(0, 0).data() == best.codecs
    assert best.largest_error > 0

    app.qtbot.mouseClick(
        table.viewport(), Qt.MouseButton.LeftButton, pos=table.visualRect(table.model().index(0, 0)).center()
    )
    app.settle()
    assert "values change by up to" in tab.verdict.toPlainText()
    assert 0 < tab.errors.image.frame.extent[1] <= best.largest_error * 2
    tab.stage.click()
    app.settle()
    app.save()
    with open_store(path) as store:
        assert 0.6 < store["thetao"].spec.nbytes / store["thetao"].stored_bytes() / best.ratio < 1.6
