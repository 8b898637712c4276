"""The window: launch beside its peers, and the viewer on arrays far larger than memory."""

import itertools
import json
import os
import subprocess
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import zarr
from datasets import volume, write_volume
from harness import duration, marked, race, report

from chunkscope.resources import FOLDER

BARE = """
import os, numpy, pyqtgraph
pyqtgraph.mkQApp()
view = pyqtgraph.ImageView()
view.setImage(numpy.ones((1024, 1024)))
view.show()
view.grab()
os._exit(0)
"""
# Each is the real program, stopped as soon as it has painted the picture.
# ndv fetches its icons from the internet. It gets a local one, as if they were cached, and may reach nothing.
NDV = f"""
import os, pathlib, sys, pyconify
sys.addaudithook(lambda event, _: event in ("socket.getaddrinfo", "socket.gethostbyname") and os._exit(3))
pyconify.svg_path = lambda *_, **__: pathlib.Path({str(FOLDER / "icons" / "array.svg")!r})
import ndv, zarr
viewer = ndv.ArrayViewer(zarr.open_array(sys.argv[1], mode="r"))
viewer.show()
while not any(controller.handles for controller in viewer._lut_controllers.values()):
    ndv.process_events()
viewer.widget().grab()
os._exit(0)
"""
OURS = """
import os, sys
from chunkscope.cli import main
def watch(event, arguments):
    if event == "import" and arguments[0] == "chunkscope.gui.data.image_view":
        from chunkscope.gui.data import rendering
        paint = rendering.paint_layers
        def stop(painter, layers, *more):
            paint(painter, layers, *more)
            if not layers[0].frame.states:
                os._exit(0)
        rendering.paint_layers = stop
sys.addaudithook(watch)
main()
"""
CACHE_MB, MOST_MORE_MB, MOST_STALL, LEAST_RATE, MOST_SLOWER = 2**29 / 1e6, 400, 0.05, 60, 1.5


def launch(folder: Path, scale: int) -> None:
    programs = {"chunkscope": OURS, "a bare pyqtgraph window": BARE}
    if find_spec("ndv") and os.environ.get("DISPLAY"):
        programs["ndv"] = NDV
    else:
        print("ndv is left out: it must be installed, and needs a display with OpenGL.", file=sys.stderr)
    store = write_volume(folder / "a.zarr", scale)
    run = partial(subprocess.run, check=True, timeout=120, stderr=subprocess.DEVNULL)
    runners = {name: partial(run, [sys.executable, "-c", program, store]) for name, program in programs.items()}
    race(
        "Launch to first picture",
        runners,
        lambda done: done.check_returncode(),
        {"a bare pyqtgraph window": 0.8, "ndv": 2},
    )


def session(*words: object) -> dict:
    command = [sys.executable, Path(__file__).with_name("session.py"), *words]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def stall(figures: dict) -> str:
    return marked(f"longest stall {duration(figures['stall'])}", figures["stall"] <= MOST_STALL)


def stepping(folder: Path, scale: int) -> None:
    """Ten times the size is ten times as many planes."""
    store = write_volume(folder / "a.zarr", 1)
    zarr.open_array(store).resize((128 * scale, 1024, 1024))
    for layer in range(2, 2 * scale):
        (store / f"c/{layer}").symlink_to(str(layer % 2))
    figures = session("step", store)
    rate = marked(f"{figures['rate']:.0f} a second (target {LEAST_RATE})", figures["rate"] >= LEAST_RATE)
    report("Step through 1024² planes", duration(1 / figures["rate"]), f"{rate}, {stall(figures)}")


def _write_repeating(path: Path, shape: tuple[int, ...], chunks: tuple[int, ...], written: list[range]) -> Path:
    """The chunks at these positions are links to a few real ones, each of which is decoded anew."""
    array = zarr.create_array(path, shape=shape, chunks=chunks, dtype="u2")
    originals = []
    for number, chunk in enumerate(itertools.product(*written)):
        key = path / "c" / "/".join(map(str, chunk))
        if len(originals) < 16:
            values = volume()[number:, : chunks[-2], : chunks[-1]]
            array.blocks[chunk] = np.resize(values[: chunks[0] if len(chunks) == 3 else 1], array.blocks[chunk].shape)
            originals.append(key)
        else:
            key.parent.mkdir(parents=True, exist_ok=True)
            os.link(originals[number % 16], key)
    return path


def huge_arrays(folder: Path, _: int) -> None:
    flat, cube = (500, 500), (64, 64, 64)
    cases = {
        "100,000 × 100,000, all written": ((10**5,) * 2, flat, [range(200)] * 2),
        "2³⁴ × 1000": ((2**34, 1000), flat, [range(2**33 // 500 - 9, 2**33 // 500 + 9), range(2)]),
        "10¹² elements, sparse": ((10**4,) * 3, cube, [range(78, 79), range(62, 94), range(62, 94)]),
    }
    small = {
        flat: _write_repeating(folder / "flat", (1000, 1000), flat, [range(2)] * 2),
        cube: _write_repeating(folder / "cube", (64, 512, 512), cube, [range(1), range(8), range(8)]),
    }
    for number, (name, (shape, chunks, written)) in enumerate(cases.items()):
        store = _write_repeating(folder / str(number), shape, chunks, written)
        figures = session("open", store, small[chunks])
        ratio = figures["huge"] / figures["small"]
        against = marked(f"{ratio:.2f} of a small array's time (target {MOST_SLOWER})", ratio <= MOST_SLOWER)
        report(f"First picture, {name}", duration(figures["huge"]), against)
    figures = session("pan", folder / "0")
    most = CACHE_MB + MOST_MORE_MB
    peak = marked(f"peak memory {figures['peak']:.0f} MB (target {most:.0f})", figures["peak"] <= most)
    report(
        f"Pan and zoom over {figures['decoded'] / 1e9:.1f} GB of the first",
        duration(figures["seconds"]),
        f"{peak}, {stall(figures)}",
    )
