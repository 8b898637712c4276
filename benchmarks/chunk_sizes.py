"""The size of each of 100,000 chunks, as the chunk map needs them, against zarr-python."""

import itertools
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import zarr
from harness import flush_to_disk, race

from chunkscope.io import open_store
from chunkscope.io.layout.census import take_census
from chunkscope.io.layout.stored import Layout

COUNTS = (10, 100, 100)


def write_store(path: Path) -> None:
    """Neither side reads a chunk, so the files need only have sizes."""
    zarr.create_array(path, shape=tuple(8 * count for count in COUNTS), chunks=(8, 8, 8), dtype="uint16")
    for plane, row in itertools.product(*map(range, COUNTS[:2])):
        folder = path / f"c/{plane}/{row}"
        folder.mkdir(parents=True)
        for column in range(COUNTS[2]):
            (folder / str(column)).write_bytes(bytes(1 + (plane + 3 * row + 7 * column) % 200))


def with_chunkscope(path: Path) -> int:
    with open_store(path) as store:
        census = take_census(Layout(store[""]))
    assert len(census.listing) == census.layout.grid.count
    return census.stored_bytes


def with_zarr(path: Path) -> int:
    return zarr.open_array(path, mode="r").nbytes_stored() - (path / "zarr.json").stat().st_size


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_store(path := Path(folder, "many.zarr"))
        runners = {"chunkscope": partial(with_chunkscope, path), "zarr-python": partial(with_zarr, path)}
        total = sum(file.stat().st_size for file in path.glob("c/*/*/*"))
        flush_to_disk()
        race("sizes of 100,000 chunks", runners, partial(np.testing.assert_equal, desired=total), 3)


if __name__ == "__main__":
    main()
