"""Learning what a store holds: its arrays, and the sizes of its chunks."""

import itertools
import shutil
from functools import partial
from pathlib import Path

import netCDF4
import numpy as np
import zarr
from harness import flush_to_disk, race

from chunkscope.io import Array, ArraySpec, open_store
from chunkscope.io.conversion.creating import create_store, new_array
from chunkscope.io.layout.census import take_census
from chunkscope.io.layout.stored import Layout


def our_arrays(path: Path) -> list[tuple]:
    with open_store(path) as store:
        return [(node.shape, node.attrs["units"]) for node in store.walk() if isinstance(node, Array)]


def walk(folder: Path, scale: int) -> None:
    path = folder / "many.zarr"
    group = zarr.create_group(path).create_group("0")
    for number in range(100):  # no two alike in their attributes, and ten encodings
        attributes = {"units": "K", "long_name": f"variable {number}"}
        group.create_array(str(number), shape=(9, 9), chunks=(9, 1 + number % 10), dtype="u2", attributes=attributes)
    for number in range(1, 100 * scale):
        shutil.copytree(path / "0", path / str(number))
    flush_to_disk()

    def with_zarr() -> list[tuple]:
        members = zarr.open_group(path, mode="r").members(max_depth=None)
        return [(node.shape, node.attrs["units"]) for _, node in members if isinstance(node, zarr.Array)]

    runners = {"chunkscope": partial(our_arrays, path), "zarr-python": with_zarr}
    check = partial(np.testing.assert_equal, desired=[((9, 9), "K")] * 10_000 * scale)
    race(f"Walk {10_000 * scale:,} arrays", runners, check, {"zarr-python": 10})


def variables(folder: Path, scale: int) -> None:
    def with_netcdf4() -> list[tuple]:
        with netCDF4.Dataset(path) as file:
            return [(variable.shape, variable.units) for variable in file.variables.values()]

    for kind, name in (("NETCDF4", "netCDF-4"), ("NETCDF3_64BIT_OFFSET", "classic netCDF")):
        path, count = folder / kind, 5000 * scale
        _write_variables(path, kind, count)
        runners = {"chunkscope": partial(our_arrays, path), "netCDF4": with_netcdf4}
        race(
            f"List {count:,} variables, {name}",
            runners,
            partial(np.testing.assert_equal, desired=[((9, 9), "K")] * count),
        )


def _write_variables(path: Path, kind: str, count: int) -> None:
    pairs = [(f"y{number // 1000}", f"x{number // 1000}") for number in range(count)]
    if kind == "NETCDF4":
        with netCDF4.Dataset(path, "w") as file:
            for name in dict.fromkeys(itertools.chain(*pairs)):
                file.createDimension(name, 9)
            for number, pair in enumerate(pairs):
                file.createVariable(f"v{number}", "i2", pair).units = "K"
        return
    # netCDF4 rewrites a classic file's header for every variable that it adds.
    values = np.zeros((9, 9), "i2")
    specs = (ArraySpec(values.shape, values.dtype, dimension_names=pair) for pair in pairs)
    create_store(path, "netcdf3", [new_array(f"v{n}", values, spec, {"units": "K"}) for n, spec in enumerate(specs)])


def chunk_sizes(folder: Path, scale: int) -> None:
    """Neither side reads a chunk, so the files need only have sizes."""
    path, counts, total = folder / "many.zarr", (10 * scale, 100, 100), 0
    zarr.create_array(path, shape=tuple(8 * count for count in counts), chunks=(8, 8, 8), dtype="uint16")
    for plane, row in itertools.product(*map(range, counts[:2])):
        (path / f"c/{plane}/{row}").mkdir(parents=True)
        for column in range(counts[2]):
            with open(path / f"c/{plane}/{row}/{column}", "wb") as file:
                total += file.truncate(1 + (plane + 3 * row + 7 * column) % 200)
    flush_to_disk()

    def with_chunkscope() -> int:
        with open_store(path) as store:
            return take_census(Layout(store[""])).stored_bytes

    def with_zarr() -> int:
        return zarr.open_array(path, mode="r").nbytes_stored() - (path / "zarr.json").stat().st_size

    runners = {"chunkscope": with_chunkscope, "zarr-python": with_zarr}
    check = partial(np.testing.assert_equal, desired=total)
    race(f"Sizes of {100_000 * scale:,} chunks", runners, check, {"zarr-python": 20})
