"""Re-encoding and rechunking. Chunkscope reads back and syncs all that it writes; the peers do neither."""

import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import netCDF4
import numpy as np
import zarr
from harness import VOLUME_CHUNKS, climate_map, flush_to_disk, race, tensorstore_at, volume, write_climate
from zarr.codecs import GzipCodec, ZstdCodec

from chunkscope.io import EncodingRequest, open_store, plan_conversion

CODECS = {"gzip": GzipCodec(level=5), "zstd": ZstdCodec(level=3)}


def convert(source: Path, target: Path, request: EncodingRequest) -> None:
    with open_store(source) as store:
        plan_conversion(store.root, target, request=request).run()


def discard(path: Path) -> None:
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    flush_to_disk()


def reencode(folder: Path, old: str, new: str) -> None:
    values, source, target = volume(), folder / "source.zarr", folder / "target.zarr"
    zarr.create_array(source, data=values, chunks=VOLUME_CHUNKS, compressors=CODECS[old])
    flush_to_disk()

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
        np.testing.assert_array_equal(zarr.open_array(target, mode="r")[...], values)

    race(f"re-encode {old} to {new}", runners, check, tidy=partial(discard, target))


def rechunk(folder: Path) -> None:
    if not shutil.which("nccopy"):
        sys.exit("The rechunking row needs nccopy, from Debian's netcdf-bin.")
    source, target = write_climate(folder / "source.nc"), folder / "target.nc"
    flush_to_disk()
    command = ["nccopy", "-h", "1G", "-e", "10000", "-c", "time/120,lat/32,lon/32", source, target]
    runners = {
        "chunkscope": partial(convert, source, target, EncodingRequest(chunks="120,32,32")),
        "nccopy": partial(subprocess.run, command, check=True),
    }

    def check(_: None) -> None:
        with netCDF4.Dataset(target) as file:
            assert file["tas"].chunking() == [120, 32, 32]
            np.testing.assert_array_equal(file["tas"][77], climate_map(77))

    race("rechunk the climate file to 120×32×32", runners, check, 5, partial(discard, target))


def main() -> None:
    for part in (partial(reencode, old="gzip", new="zstd"), partial(reencode, old="zstd", new="gzip"), rechunk):
        with tempfile.TemporaryDirectory() as folder:
            part(Path(folder))


if __name__ == "__main__":
    main()
