"""One plane from each kind of store, opened anew each time, and a walk over many arrays."""

import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import zarr
from harness import VOLUME_CHUNKS, climate_map, race, tensorstore_at, volume, write_climate
from zarr.codecs import BloscCodec, GzipCodec, ZstdCodec

from chunkscope.io import open_store

# Evenly spread through a chunk's depth, since a zstd stream is decoded only as far as needed.
PLANES = range(3, 64, 8)
OPENERS = {"h5py": h5py.File, "netCDF4": netCDF4.Dataset}


def our_planes(path: Path, name: str = "") -> list[np.ndarray]:
    def read(plane: int) -> np.ndarray:
        with open_store(path) as store:
            return store[name][plane]

    return each_plane(read)


def each_plane(read: Callable[[int], np.ndarray]) -> list[np.ndarray]:
    return [read(plane) for plane in PLANES]


def planes(folder: Path) -> None:
    values = volume()
    check = partial(np.testing.assert_array_equal, desired=values[PLANES])
    layouts = {
        "gzip": {"chunks": VOLUME_CHUNKS, "compressors": GzipCodec(level=5)},
        "zstd": {"chunks": VOLUME_CHUNKS, "compressors": ZstdCodec(level=3)},
        "blosc": {"chunks": VOLUME_CHUNKS, "compressors": BloscCodec(cname="lz4", shuffle="shuffle")},
        "sharded zstd": {"chunks": (32, 32, 32), "shards": (128, 256, 256), "compressors": ZstdCodec(level=3)},
    }
    for name, layout in layouts.items():
        zarr.create_array(path := folder / name, data=values, **layout)
        runners = {
            "chunkscope": partial(our_planes, path),
            "zarr-python": lambda path=path: each_plane(lambda at: zarr.open_array(path, mode="r")[at]),
            "tensorstore": lambda path=path: each_plane(lambda at: tensorstore_at(path)[at].read().result()),
        }
        race(f"one plane, zarr {name}", runners, check, 3, per=len(PLANES))

    n5 = folder / "n5"
    metadata = {"dimensions": values.shape, "dataType": "uint16", "blockSize": VOLUME_CHUNKS}
    tensorstore_at(n5, "n5", create=True, metadata=metadata | {"compression": {"type": "gzip"}}).write(values).result()
    runners = {
        "chunkscope": partial(our_planes, n5),
        "tensorstore": lambda: each_plane(lambda at: tensorstore_at(n5, "n5")[at].read().result()),
    }
    race("one plane, N5 gzip", runners, check, 3, per=len(PLANES))


def time_step(folder: Path) -> None:
    path = write_climate(folder / "climate.nc")

    def with_peer(opener: type, step: int) -> np.ndarray:
        with opener(path) as file:
            return file["tas"][step]

    runners = {"chunkscope": partial(our_planes, path, "tas")}
    runners |= {kind: partial(each_plane, partial(with_peer, opener)) for kind, opener in OPENERS.items()}
    check = partial(np.testing.assert_array_equal, desired=each_plane(climate_map))
    race("one time step, netCDF-4", runners, check, 3, per=len(PLANES))


def walk(folder: Path) -> None:
    path = folder / "many.zarr"
    zarr.create_group(path).create_group("0").create_array("0", shape=(9, 9), dtype="u2")
    for number in range(1, 100):
        shutil.copytree(path / "0/0", path / f"0/{number}")
    for number in range(1, 100):
        shutil.copytree(path / "0", path / str(number))
    runners = {
        "chunkscope": lambda: sum(1 for _ in open_store(path).walk()) - 1,
        "zarr-python": lambda: len(zarr.open_group(path, mode="r").members(max_depth=None)),
    }
    race("walk 10,000 arrays", runners, partial(np.testing.assert_equal, desired=10_100), 3)


def main() -> None:
    for part in (time_step, planes, walk):
        with tempfile.TemporaryDirectory() as folder:
            part(Path(folder))


if __name__ == "__main__":
    main()
