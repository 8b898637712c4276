"""Planes and series from each kind of store, which is opened anew for every one."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import netCDF4
import numpy as np
import zarr
from datasets import CLIMATE_STEPS, climate, tensorstore_at, volume_at, write_climate, write_n5_volume, write_volume
from harness import race
from zarr.codecs import BloscCodec, GzipCodec, ZstdCodec

from chunkscope.io import open_store

ALL = slice(None)
# Evenly spread through a chunk's depth, since a zstd stream is decoded only as far as needed.
DEPTHS = range(7, 64, 16)
PLANE_TARGETS = {"zarr-python": 2, "tensorstore": 1.2}
ZSTD = ZstdCodec(level=3)
LAYOUTS = {
    "gzip": {"compressors": GzipCodec(level=5)},
    "zstd": {"compressors": ZSTD},
    "blosc": {"compressors": BloscCodec(cname="lz4", shuffle="shuffle")},
    "sharded zstd": {"chunks": (32, 32, 32), "shards": (128, 256, 256), "compressors": ZSTD},
}
CUTS = {
    "plane": [(at, ALL, ALL) for at in DEPTHS],
    "z–x plane": [(ALL, at, ALL) for at in DEPTHS],
    "z–y plane": [(ALL, ALL, at) for at in DEPTHS],
    "series": [(ALL, at + 64, 5 * at) for at in DEPTHS],
}

Reader = Callable[[tuple], np.ndarray]


def ours(path: Path, name: str, key: tuple) -> np.ndarray:
    with open_store(path) as store:
        return store[name][key]


def compare(
    title: str, readers: Mapping[str, Reader], keys: Sequence[tuple], expected: Reader, targets: Any = None
) -> None:
    runners = {name: lambda read=read: [read(key) for key in keys] for name, read in readers.items()}
    race(
        title,
        runners,
        partial(np.testing.assert_array_equal, desired=list(map(expected, keys))),
        targets,
        per=len(keys),
    )


def zarr_readers(path: Path, driver: str = "zarr3") -> dict[str, Reader]:
    readers = {"chunkscope": partial(ours, path, ""), "zarr-python": lambda key: zarr.open_array(path, mode="r")[key]}
    if driver == "n5":
        del readers["zarr-python"]
    return readers | {"tensorstore": lambda key: tensorstore_at(path, driver)[key].read().result()}


def planes(folder: Path, scale: int) -> None:
    expected = partial(volume_at, scale=scale)
    for name, layout in LAYOUTS.items():
        readers = zarr_readers(path := write_volume(folder / "a", scale, **layout))
        for cut, keys in CUTS.items():
            if cut == "plane" or name == "zstd":
                compare(f"One {cut}, zarr {name}", readers, keys, expected, PLANE_TARGETS if cut == "plane" else None)
        shutil.rmtree(path)
    readers = zarr_readers(write_n5_volume(folder / "a", scale), "n5")
    compare("One plane, N5 gzip", readers, CUTS["plane"], expected, PLANE_TARGETS)


def layouts(folder: Path, scale: int) -> None:
    cases = {
        "tiny chunks, 4×16×16": (4, "zarr3", {"chunks": (4, 16, 16), "compressors": ZSTD}),
        "huge chunks, 64×512×1024": (64, "zarr3", {"chunks": (64, 512, 1024), "compressors": ZSTD}),
        "F order, zarr v2 zstd": (64, "zarr", {"zarr_format": 2, "order": "F"}),
    }
    for name, (depth, driver, layout) in cases.items():
        readers = zarr_readers(path := write_volume(folder / "a", scale, depth, **layout), driver)
        keys = [(at * depth // 64, ALL, ALL) for at in DEPTHS]
        compare(f"One plane, {name}", readers, keys, partial(volume_at, scale=scale, depth=depth))
        shutil.rmtree(path)


def netcdf(folder: Path, scale: int) -> None:
    def with_peer(opener: Any, key: tuple) -> np.ndarray:
        with opener(path) as file:
            if opener is netCDF4.Dataset:
                file.set_auto_maskandscale(False)
            return file["tas"][key]

    def expected(key: tuple) -> np.ndarray:
        return climate()[np.arange(CLIMATE_STEPS * scale)[key[0]] % CLIMATE_STEPS, *key[1:]]

    for kind, openers in (("netCDF-4", (h5py.File, netCDF4.Dataset)), ("classic netCDF", (netCDF4.Dataset,))):
        path = write_climate(folder / "climate.nc", scale, classic=len(openers) == 1)
        readers = {"chunkscope": partial(ours, path, "tas")}
        readers |= {opener.__module__.partition(".")[0]: partial(with_peer, opener) for opener in openers}
        compare(f"One time step, {kind}", readers, CUTS["plane"], expected, {"h5py": 5})
        compare(f"One series, {kind}", readers, CUTS["series"], expected)
        path.unlink()
