"""Small generated stores, one in each format."""

from pathlib import Path

SAMPLE_NOTES = {
    "climate.zarr": "zarr v3: packed temperatures in shards, with dates and a land mask",
    "cells.ome.zarr": "zarr v2: a two-channel OME-Zarr volume with sparse labels",
    "neurons.n5": "N5: a pyramid with its axes and voxel size, x first",
    "ocean.nc": "netCDF-4: groups, a 360-day calendar, strings and compound values",
    "stations.nc": "netCDF classic: records, char arrays and a bool stored as bytes",
    "broken.zarr": "zarr v2: five faults to find and repair with Check",
}


def write_sample(name: str, folder: Path) -> Path:
    from .stores import WRITERS

    folder.mkdir(parents=True, exist_ok=True)
    WRITERS[name](folder / name)
    return folder / name
