"""The data that the benchmarks share, and how they are timed. Every figure is a ratio within one run."""

import os
import statistics
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import tensorstore

VOLUME_CHUNKS = (64, 64, 64)


def volume() -> np.ndarray:
    """uint16, 128×1024×1024: a smooth field plus noise."""
    z, y, x = (axis.astype("float32") for axis in np.ogrid[:128, :1024, :1024])
    field = 2000 + 900 * np.sin(x / 70) * np.cos(y / 90) + 400 * np.sin(z / 20)
    return field.astype("uint16") + np.random.default_rng(0).integers(0, 64, field.shape, "uint16")


def climate_map(step: int) -> np.ndarray:
    lat, lon = (axis.astype("float32") for axis in np.ogrid[:721, :1440])
    noise = np.random.default_rng(step).standard_normal((721, 1440), "float32")
    return 255 + 45 * np.sin(lat * np.pi / 720) + 5 * np.sin(lon / 60 + step / 9) + noise / 4


def write_climate(path: Path) -> Path:
    """float32, 120×721×1440, in chunks of 12×181×180 with shuffle and deflate 4."""
    with netCDF4.Dataset(path, "w") as file:
        names = [file.createDimension(name, size) for name, size in (("time", 120), ("lat", 721), ("lon", 1440))]
        tas = file.createVariable("tas", "f4", names, "zlib", complevel=4, chunksizes=(12, 181, 180))
        for start in range(0, 120, 12):
            tas[start : start + 12] = np.stack([climate_map(step) for step in range(start, start + 12)])
    return path


def tensorstore_at(path: Path, driver: str = "zarr3", **options: Any) -> Any:
    spec = {"driver": driver, "kvstore": {"driver": "file", "path": str(path)}}
    return tensorstore.open(spec | options).result()


def race(
    title: str,
    runners: Mapping[str, Callable[[], Any]],
    check: Callable[[Any], None],
    rounds: int = 5,
    tidy: Callable[[], None] = lambda: None,
    per: int = 1,
) -> None:
    """Run each in turn, and print the medians `per` item that a run does. The first runner is Chunkscope."""
    times: dict[str, list[float]] = {name: [] for name in runners}
    for round_number in range(rounds):
        for name, runner in runners.items():
            start = time.perf_counter()
            answer = runner()
            times[name].append(time.perf_counter() - start)
            if round_number == 0:
                check(answer)
            tidy()
    ours, *peers = (statistics.median(taken) for taken in times.values())
    ratios = ", ".join(f"{peer / ours:.2f}× {name}" for name, peer in zip(list(runners)[1:], peers, strict=True))
    print(f"| {title} | {ours * 1000 / per:,.0f} ms | {ratios} |", flush=True)


def flush_to_disk() -> None:
    """So that one runner does not pay for what another left unwritten."""
    if hasattr(os, "sync"):
        os.sync()
