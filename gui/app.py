"""Starting the window."""

import asyncio
import ctypes
import gc
import os
import signal
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import TracebackType

import qasync
from PySide6.QtCore import Qt, QTimer, qInstallMessageHandler
from PySide6.QtWidgets import QApplication, QMessageBox

from ..model.background import settled, spawn
from ..model.vocabulary import Location, Refusal
from .dialogs import message_box
from .main_window import MainWindow

_M_ARENA_MAX = -8


def run(stores: Sequence[str | Location], node: str | None, tab: str, screenshot: str | None) -> None:
    """Show the window until it is closed or, with `screenshot`, until it has loaded and been saved."""
    _choose_platform(screenshot)
    with started(remember_layout=not screenshot) as (loop, window):
        if screenshot:
            loop.run_until_complete(_take_screenshot(window, stores, node, tab, screenshot))
        else:
            sys.excepthook = lambda *error: _report(window, *error)
            signal.signal(signal.SIGINT, lambda *_: window.close())
            loop.run_until_complete(_until_closed(window, stores, node, tab))


@contextmanager
def started(remember_layout: bool) -> Iterator[tuple[asyncio.AbstractEventLoop, MainWindow]]:
    _share_one_heap()
    qInstallMessageHandler(_print_qt_message)
    application = QApplication(["chunkscope"])
    application.setApplicationName("chunkscope")
    application.setDesktopFileName("chunkscope")
    application.setQuitOnLastWindowClosed(False)
    loop = qasync.QEventLoop(application)
    asyncio.set_event_loop(loop)
    collect_garbage_on_gui_thread(application)
    # One repaint takes the GIL back hundreds of times, and by default waits 5 ms for a busy worker at each.
    sys.setswitchinterval(0.0002)
    window = MainWindow(remember_layout=remember_layout)
    window.show()
    with loop:
        try:
            yield loop, window
        finally:
            window.hide()  # while its widgets can still answer, which they cannot once Python shuts down


def _share_one_heap() -> None:
    """glibc gives each thread a heap, and what the cache frees in one is then no use to another."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_ARENA_MAX, 1)


def _choose_platform(screenshot: str | None) -> None:
    has_display = sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")))
    if not has_display and not screenshot:
        raise Refusal("There is no display to open a window on. Set DISPLAY, or use `chunkscope info` or --screenshot.")
    if not has_display:
        os.environ["QT_QPA_PLATFORM"] = "offscreen"


def _print_qt_message(_kind: object, _context: object, message: str) -> None:
    if not message.startswith("This plugin does not support"):  # the offscreen platform's remarks about itself
        sys.stderr.write(message + "\n")


def collect_garbage_on_gui_thread(application: QApplication) -> None:
    """A collection that starts on a worker thread would destroy Qt objects there, which crashes."""

    def collect() -> None:
        counts, thresholds = gc.get_count(), gc.get_threshold()
        if counts[0] > thresholds[0]:
            gc.collect(2 if counts[2] > thresholds[2] else 1 if counts[1] > thresholds[1] else 0)

    gc.disable()
    gc.freeze()  # the libraries' own objects never die, and scanning them is most of a collection
    timer = QTimer(application, interval=500)
    timer.timeout.connect(collect)
    timer.start()


async def _until_closed(window: MainWindow, stores: Sequence[str | Location], node: str | None, tab: str) -> None:
    closed = asyncio.Event()
    window.closed.connect(closed.set)
    spawn(window.commands.open(stores, node))
    if tab != "data":
        window.nodes.show_tab(tab)
    await closed.wait()
    for document in list(window.workspace.documents):
        await window.workspace.close(document)


async def _take_screenshot(
    window: MainWindow, stores: Sequence[str | Location], node: str | None, tab: str, file: str
) -> None:
    window.nodes.show_tab(tab)
    for store in stores:
        await window.workspace.open(store, node, remember=False)
    await settled()
    window.grab()  # a table loads the cells that painting asks for
    await settled()
    if not window.grab().save(file):
        raise Refusal(f"Cannot write {file}. Name a file that ends in .png, in a folder that exists.")


def _report(window: MainWindow, kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    details = "".join(traceback.format_exception(kind, error, trace))
    sys.stderr.write(details)
    if window.findChild(QMessageBox, "unexpected") is None:
        text = (
            f"Chunkscope met an unexpected error: {error!r}\n\nYour staged changes are kept. The details can be copied."
        )
        box = message_box(window, QMessageBox.Icon.Critical, "Unexpected error", text)
        box.setObjectName("unexpected")
        box.setDetailedText(details)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.open()
