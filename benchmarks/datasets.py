"""The data that the benchmarks share. At ten times the size it is the usual data repeated, in files of their own."""

import itertools
import json
import shutil
from functools import cache
from pathlib import Path
from typing import Any

import h5py
import netCDF4
import numpy as np
import tensorstore
import zarr
from harness import flush_to_disk

VOLUME_CHUNKS = (64, 64, 64)
CLIMATE_STEPS = 120


def repeats(scale: int) -> tuple[int, int, int]:
    return (1, 1, 1) if scale == 1 else (1, 2, scale // 2)


@cache
def volume() -> np.ndarray:
    """uint16, 128×1024×1024: a smooth field plus noise."""
    z, y, x = (axis.astype("float32") for axis in np.ogrid[:128, :1024, :1024])
    field = 2000 + 900 * np.sin(x / 70) * np.cos(y / 90) + 400 * np.sin(z / 20)
    return field.astype("uint16") + np.random.default_rng(0).integers(0, 64, field.shape, "uint16")


def volume_at(key: tuple, scale: int, depth: int = 128) -> np.ndarray:
    """A part of the repeated volume."""
    base = volume()[:depth]
    spans = zip(key, base.shape, repeats(scale), strict=True)
    picks = [np.arange(size * count)[at] % size for at, size, count in spans]
    return base[np.ix_(*map(np.atleast_1d, picks))].reshape([len(pick) for pick in picks if pick.ndim])


def write_volume(path: Path, scale: int, depth: int = 128, **layout: Any) -> Path:
    layout.setdefault("chunks", VOLUME_CHUNKS)
    array = zarr.create_array(path, data=volume()[:depth], **layout)
    name, spelling = ("zarr.json", "c/{}/{}/{}") if array.metadata.zarr_format == 3 else (".zarray", "{}.{}.{}")
    return _repeated(path, scale, array.shards or array.chunks, name, "shape", spelling)


def write_n5_volume(path: Path, scale: int) -> Path:
    metadata = {"dimensions": volume().shape, "dataType": "uint16", "blockSize": VOLUME_CHUNKS}
    array = tensorstore_at(path, "n5", create=True, metadata=metadata | {"compression": {"type": "gzip"}})
    array.write(volume()).result()
    return _repeated(path, scale, VOLUME_CHUNKS, "attributes.json", "dimensions", "{}/{}/{}")


def _repeated(path: Path, scale: int, unit: tuple[int, ...], name: str, field: str, spelling: str) -> Path:
    document = json.loads((path / name).read_text())
    counts = np.floor_divide(document[field], unit)
    document[field] = np.multiply(document[field], repeats(scale)).tolist()
    (path / name).write_text(json.dumps(document))
    for chunk in itertools.product(*map(range, counts * repeats(scale))):
        if (original := path / spelling.format(*chunk % counts)) != (copy := path / spelling.format(*chunk)):
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(original, copy)
    flush_to_disk()
    return path


def climate_map(step: int) -> np.ndarray:
    step %= CLIMATE_STEPS
    lat, lon = (axis.astype("float32") for axis in np.ogrid[:721, :1440])
    noise = np.random.default_rng(step).standard_normal((721, 1440), "float32")
    return 255 + 45 * np.sin(lat * np.pi / 720) + 5 * np.sin(lon / 60 + step / 9) + noise / 4


@cache
def climate() -> np.ndarray:
    """float32, 120×721×1440."""
    return np.stack([climate_map(step) for step in range(CLIMATE_STEPS)])


def write_climate(path: Path, scale: int, classic: bool = False) -> Path:
    """In chunks of 12×181×180 with shuffle and deflate 4, or as records."""
    with netCDF4.Dataset(path, "w", format="NETCDF3_64BIT_OFFSET" if classic else "NETCDF4") as file:
        sizes = {"time": None if classic else CLIMATE_STEPS * scale, "lat": 721, "lon": 1440}
        names = [file.createDimension(name, size) for name, size in sizes.items()]
        layout = {} if classic else {"compression": "zlib", "complevel": 4, "chunksizes": (12, 181, 180)}
        tas = file.createVariable("tas", "f4", names, fill_value=False, **layout)
        for start in range(0, CLIMATE_STEPS * (scale if classic else 1), CLIMATE_STEPS):
            tas[start : start + CLIMATE_STEPS] = climate()
    if not classic:
        with h5py.File(path, "r+") as file:
            chunks = file["tas"].id
            for origin in [chunks.get_chunk_info(at).chunk_offset for at in range(chunks.get_num_chunks())]:
                for copy in range(1, scale):
                    moved = (origin[0] + copy * CLIMATE_STEPS, *origin[1:])
                    chunks.write_direct_chunk(moved, chunks.read_direct_chunk(origin)[1])
    flush_to_disk()
    return path


def tensorstore_at(path: Path, driver: str = "zarr3", **options: Any) -> Any:
    spec = {"driver": driver, "kvstore": {"driver": "file", "path": str(path)}}
    return tensorstore.open(spec | options).result()
