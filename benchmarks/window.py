"""Launch to first picture beside a bare pyqtgraph window, and stepping through planes. Offscreen by default."""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import zarr
from harness import VOLUME_CHUNKS, race, volume

BARE = """
import os, numpy, pyqtgraph
pyqtgraph.mkQApp()
view = pyqtgraph.ImageView()
view.setImage(numpy.ones((1024, 1024)))
view.show()
view.grab()
os._exit(0)
"""
# The real command, stopped as soon as the picture has been painted.
OURS = """
import os
from chunkscope.cli import main
from chunkscope.gui.data.tab import DataTab
show = DataTab._show_frame
DataTab._show_frame = lambda tab: (show(tab), tab.grab(), os._exit(0 if tab.model.frame else 1))
main()
"""


def launch(store: Path) -> None:
    runners = {
        name: partial(subprocess.run, [sys.executable, "-c", program, store], check=True)
        for name, program in (("chunkscope", OURS), ("a bare pyqtgraph window", BARE))
    }
    race("launch to first picture", runners, lambda done: done.check_returncode(), 7)


def stepping(store: Path) -> None:
    import qasync
    from PySide6.QtWidgets import QApplication

    from chunkscope.gui.app import collect_garbage_on_gui_thread
    from chunkscope.gui.main_window import MainWindow
    from chunkscope.model.background import settled

    async def step() -> None:
        window = MainWindow()
        window.show()
        await window.workspace.open(store, remember=False)
        await settled()
        tab, shown = window.nodes.tab("data"), asyncio.Event()
        tab.model.frame_changed.connect(shown.set)
        start = time.perf_counter()
        for index in range(128):
            shown.clear()
            tab.model.move_to(0, index)
            await shown.wait()
            tab.image.viewport().repaint()
        print(f"| stepping through 1024² planes | {128 / (time.perf_counter() - start):.0f} a second | |")
        await settled()

    application = QApplication([])
    collect_garbage_on_gui_thread(application)
    with qasync.QEventLoop(application) as loop:
        asyncio.set_event_loop(loop)
        loop.run_until_complete(step())


def main() -> None:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CONFIG_HOME"] = folder
        zarr.create_array(store := Path(folder, "a.zarr"), data=volume(), chunks=VOLUME_CHUNKS)
        launch(store)
        stepping(store)


if __name__ == "__main__":
    main()
