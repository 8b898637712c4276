"""Drives the real window in a process of its own, and prints what it measured as JSON. window.py runs it."""

import asyncio
import json
import re
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtCore import QPointF, Qt, QTimer

from chunkscope.gui.app import started
from chunkscope.gui.data import image_view
from chunkscope.gui.main_window import MainWindow
from chunkscope.io.engine.reader import Reader
from chunkscope.model.background import settled


@contextmanager
def watching_for_stalls(figures: dict) -> Iterator[None]:
    """The longest that a timer on the GUI thread has to wait."""
    beats, timer = [time.perf_counter()], QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: beats.append(time.perf_counter()))
    timer.start()
    yield
    timer.stop()
    figures["stall"] = max(later - earlier for earlier, later in zip(beats, beats[1:], strict=False))  # noqa: RUF007
    figures["seconds"] = beats[-1] - beats[0]


async def painted(window: MainWindow) -> None:
    """Until Qt has painted the picture that is wanted, of its own accord."""
    tab, done, paint = window.nodes.tab("data"), asyncio.Event(), image_view.paint_layers

    def watched(painter: object, layers: list, *more: object) -> None:
        paint(painter, layers, *more)
        if not tab.model.is_loading and layers[0].frame is tab.model.frame:
            done.set()

    image_view.paint_layers = watched
    if tab.model.frame and not tab.model.is_loading:
        tab.image.redraw()
    await done.wait()
    image_view.paint_layers = paint
    assert tab.model.frame.extent


async def first_pictures(window: MainWindow, huge: str, small: str) -> dict:
    times = {huge: [], small: []}
    for store in [huge, small] * 9:
        start = time.perf_counter()
        document = await window.workspace.open(store, remember=False)
        await painted(window)
        times[store].append(time.perf_counter() - start)
        await window.workspace.close(document)
        await settled()
    return {"huge": statistics.median(times[huge]), "small": statistics.median(times[small])}


async def step(window: MainWindow, store: str) -> dict:
    await window.workspace.open(store, remember=False)
    await settled()
    model, figures = window.nodes.tab("data").model, {}
    count = model.slicing.shape[0]
    with watching_for_stalls(figures):
        for _ in range(count):
            model.move_to(0, (window.workspace.element[0] + 1) % count)
            await painted(window)
    return figures | {"rate": count / figures["seconds"]}


async def pan(window: MainWindow, store: str) -> dict:
    """A drag of 40 pixels a frame at each of several zooms, then a rest until the picture is whole."""
    await window.workspace.open(store, remember=False)
    await settled()
    image, figures, decode = window.nodes.tab("data").image, {"decoded": 0}, Reader.decode

    def counted(reader: Reader, chunk: tuple, *more: object) -> object:
        figures["decoded"] += 500 * 500 * 2
        return decode(reader, chunk, *more)

    Reader.decode = counted
    with watching_for_stalls(figures):
        for zoom in (1, 1 / 4, 1 / 4, 1 / 3, 48):
            image.zoom(zoom)
            for frame in range(240):
                area, way = image.box.viewRect(), [(1, 0), (0, 1), (-1, 0), (0, -1)][frame // 60]
                centre = area.center() + QPointF(*way) * 40 * area.width() / image.box.width()
                image.centre_on(QPointF(min(max(centre.x(), 0), 10**5), min(max(centre.y(), 0), 10**5)))
                await asyncio.sleep(1 / 60)
            await painted(window)
    return figures | {"peak": int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6}


def main() -> None:
    task, *stores = sys.argv[1:]
    with started(remember_layout=False) as (loop, window):
        figures = loop.run_until_complete({"open": first_pictures, "step": step, "pan": pan}[task](window, *stores))
        loop.run_until_complete(settled())
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
