import asyncio
import gc
import time

import pytest
import qasync
from PySide6.QtCore import QEvent, QSettings
from PySide6.QtWidgets import QApplication, QDialog, QMessageBox

from chunkscope.gui.main_window import MainWindow
from chunkscope.model.background import is_idle, spawn


class Driver:
    """A window, with ways to wait for it as a user would."""

    def __init__(self, qtbot, window):
        self.qtbot, self.window, self.workspace = qtbot, window, window.workspace

    def settle(self):
        """Wait until all loading has ended."""
        quiet = 0
        while quiet < 3:
            if not is_idle():
                self._wait_until_idle()
                quiet = 0
            QApplication.processEvents()
            quiet += 1

    def _wait_until_idle(self):
        deadline = time.monotonic() + 60
        while not is_idle():
            assert time.monotonic() < deadline, "still loading"
            self.qtbot.wait(1)

    def finish(self, coroutine):
        task = spawn(coroutine)
        self.qtbot.waitUntil(task.done, timeout=30_000)
        self.settle()
        return task.result()

    def open(self, path, node=None):
        return self.finish(self.workspace.open(path, node))

    def select(self, path):
        self.workspace.select(self.workspace.document, path)
        self.settle()

    def tab(self, key):
        tab = self.window.nodes.show_tab(key)
        self.settle()
        return tab

    def dialog(self, kind=QDialog):
        """The dialog that is open, or soon will be."""

        def found():
            return [dialog for dialog in self.window.findChildren(kind) if dialog.isVisible()]

        self.qtbot.waitUntil(lambda: bool(found()), timeout=30_000)
        return found()[-1]

    def answer(self, choice):
        """Click a button in the message box, and return the box's text."""
        box = self.dialog(QMessageBox)
        text = box.text()
        next(button for button in box.buttons() if button.text().replace("&", "") == choice).click()
        return text

    def save(self):
        assert self.window.menus.save.isEnabled()
        self.window.menus.save.trigger()
        self.settle()


@pytest.fixture
def app(qapp, qtbot, tmp_path, monkeypatch):
    qapp.setQuitOnLastWindowClosed(False)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / "settings"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    loop = qasync.QEventLoop(qapp, already_running=True)
    asyncio.set_event_loop(loop)
    asyncio.events._set_running_loop(loop)
    gc.disable()  # as in the program: a collection on a worker thread would destroy Qt objects there
    window = MainWindow()
    window.show()
    driver = Driver(qtbot, window)
    yield driver
    for dialog in window.findChildren(QDialog):
        dialog.reject()
    driver.settle()
    for document in list(window.workspace.documents):
        driver.finish(window.workspace.close(document))
    window.close()
    window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    asyncio.events._set_running_loop(None)
    asyncio.set_event_loop(None)
    gc.collect()
    gc.enable()
