"""A deep check, beside peers that only decode every chunk."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import zarr
from datasets import tensorstore_at, write_climate, write_volume
from harness import race

from chunkscope.io import open_store
from chunkscope.io.checks import check_store


def errors_in(path: Path) -> list:
    with open_store(path) as store:
        return [finding for finding in check_store(store, deep=True) if finding.severity == "error"]


def read_in_slabs(read: Callable[[slice], object], length: int, step: int) -> list:
    """A peer tells of damage by raising."""
    for start in range(0, length, step):
        read(slice(start, start + step))
    return []


def deep_check(folder: Path, scale: int) -> None:
    is_sound = partial(np.testing.assert_equal, desired=[])
    path = write_volume(folder / "a.zarr", scale)
    array, peer = zarr.open_array(path, mode="r"), tensorstore_at(path)
    runners = {
        "chunkscope": partial(errors_in, path),
        "zarr-python": partial(read_in_slabs, lambda rows: array[:, rows], array.shape[1], 256),
        "tensorstore": partial(read_in_slabs, lambda rows: peer[:, rows].read().result(), array.shape[1], 256),
    }
    race("Deep check, zarr zstd", runners, is_sound)

    path = write_climate(folder / "a.nc", scale)
    with h5py.File(path) as file:
        tas = file["tas"]
        runners = {
            "chunkscope": partial(errors_in, path),
            "h5py": partial(read_in_slabs, tas.__getitem__, len(tas), 12),
        }
        race("Deep check, netCDF-4", runners, is_sound)
