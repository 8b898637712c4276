"""One plane from a loopback HTTP server that delays each reply by 50 ms. Needs fsspec and aiohttp for zarr-python."""

import multiprocessing
import sys
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
import zarr
from datasets import VOLUME_CHUNKS, volume
from harness import race

from chunkscope.io import open_store
from chunkscope.io.engine.pool import REQUESTS

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from servers import WebServer

DELAY = 0.05
PLANE = 31
TARGETS = {"zarr-python over fsspec": 2}
LAYOUTS = {
    "zarr v3, 256 chunks of 64³": {"chunks": VOLUME_CHUNKS},
    "zarr v3, 64 chunks of 8×128×128": {"chunks": (8, 128, 128)},
    "zarr v3, 256 chunks of 8×64×64 in 16 shards": {"chunks": (8, 64, 64), "shards": (64, 256, 256)},
}


def serve(folder: Path, parent: Connection) -> None:
    """In a process of its own, so that it does not share an interpreter with the readers."""
    with WebServer(folder, DELAY) as server:
        parent.send(server.url)
        parent.recv()


def our_plane(url: str) -> np.ndarray:
    with open_store(url) as store:
        return store[""][PLANE]


def zarr_plane(url: str, **settings: int) -> np.ndarray:
    with zarr.config.set({f"async.{name}": value for name, value in settings.items()}):
        return zarr.open_array(url, mode="r")[PLANE]


def delayed_plane(folder: Path, _: int) -> None:
    values = volume()[:64]
    here, there = multiprocessing.Pipe()
    server = multiprocessing.get_context("spawn").Process(target=serve, args=(folder, there), daemon=True)
    server.start()
    address = here.recv()
    for number, (title, layout) in enumerate(LAYOUTS.items()):
        zarr.create_array(Path(folder, f"{number}.zarr"), data=values, **layout)
        url = f"{address}/{number}.zarr"
        runners = {
            "chunkscope": partial(our_plane, url),
            "zarr-python over fsspec": partial(zarr_plane, url),
            f"the same, raised to {REQUESTS} requests": partial(zarr_plane, url, concurrency=REQUESTS),
        }
        race(
            f"One plane at 50 ms delay, {title}",
            runners,
            partial(np.testing.assert_equal, desired=values[PLANE]),
            TARGETS,
        )
    here.send(None)
    server.join()
