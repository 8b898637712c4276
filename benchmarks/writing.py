"""Re-encoding and rechunking. Chunkscope reads back and syncs all that it writes."""

import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import netCDF4
import numpy as np
import zarr
from datasets import climate_map, tensorstore_at, volume_at, write_climate, write_volume
from harness import flush_to_disk, race
from zarr.codecs import GzipCodec, ZstdCodec

from chunkscope.io import EncodingRequest, open_store, plan_conversion

CODECS = {"gzip": GzipCodec(level=5), "zstd": ZstdCodec(level=3)}


def convert(source: Path, target: Path, request: EncodingRequest) -> None:
    with open_store(source) as store:
        plan_conversion(store.root, target, request=request).run()


def discard(path: Path) -> None:
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    flush_to_disk()


def reencode(folder: Path, scale: int) -> None:
    _reencode(folder, scale, "gzip", "zstd", {"zarr-python": 1.5})
    _reencode(folder, scale, "zstd", "gzip", {"zarr-python": 2, "tensorstore": 1.3, "tensorstore with fsync": 1.3})


def _reencode(folder: Path, scale: int, old: str, new: str, targets: dict[str, float]) -> None:
    source, target = write_volume(folder / "source.zarr", scale, compressors=CODECS[old]), folder / "target.zarr"

    def with_zarr() -> None:
        zarr.from_array(target, data=zarr.open_array(source, mode="r"), compressors=CODECS[new])

    def with_tensorstore(sync: bool) -> None:
        array = tensorstore_at(source)
        metadata = array.spec().to_json()["metadata"] | {"codecs": ["bytes", CODECS[new].to_dict()]}
        metadata["codecs"][0] = {"name": "bytes", "configuration": {"endian": "little"}}
        tensorstore_at(target, create=True, metadata=metadata, context={"file_io_sync": sync}).write(array).result()

    runners = {
        "chunkscope": partial(convert, source, target, EncodingRequest([f"{new}:{CODECS[new].level}"])),
        "zarr-python": with_zarr,
        "tensorstore": partial(with_tensorstore, False),
        "tensorstore with fsync": partial(with_tensorstore, True),
    }

    def check(_: None) -> None:
        key = (slice(None), slice(-1024, None), slice(-1024, None))
        np.testing.assert_array_equal(zarr.open_array(target, mode="r")[key], volume_at(key, scale))

    race(f"Re-encode {old} to {new}", runners, check, targets, partial(discard, target))
    discard(source)


def rechunk(folder: Path, scale: int) -> None:
    if not shutil.which("nccopy"):
        print("Rechunking is left out: it needs nccopy, from Debian's netcdf-bin.", file=sys.stderr)
        return
    source, target = write_climate(folder / "source.nc", scale), folder / "target.nc"
    command = ["nccopy", "-h", "1G", "-e", "10000", "-c", "time/120,lat/32,lon/32", source, target]
    runners = {
        "chunkscope": partial(convert, source, target, EncodingRequest(chunks="120,32,32")),
        "nccopy": partial(subprocess.run, command, check=True),
    }

    def check(_: None) -> None:
        with netCDF4.Dataset(target) as file:
            assert file["tas"].chunking() == [120, 32, 32]
            np.testing.assert_array_equal(file["tas"][77], climate_map(77))

    race("Rechunk the climate file to 120×32×32", runners, check, {"nccopy": 3}, partial(discard, target))
