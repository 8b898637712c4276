"""The size of each of 100,000 chunks, as the chunk map needs them, against zarr-python. Target: 20×."""

import itertools
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import zarr

from chunkscope.io import open_store
from chunkscope.io.layout.census import take_census
from chunkscope.io.layout.stored import Layout

COUNTS = (10, 100, 100)
TARGET = 20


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


def best_of(runs: int, work: Callable[[Path], int], path: Path) -> tuple[float, int]:
    results = []
    for _ in range(runs):
        started = time.perf_counter()
        answer = work(path)
        results.append((time.perf_counter() - started, answer))
    return min(results)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_store(path := Path(folder, "many.zarr"))
        (ours, our_total), (theirs, their_total) = best_of(3, with_chunkscope, path), best_of(3, with_zarr, path)
    assert our_total == their_total, f"the totals differ: {our_total} and {their_total}"
    ratio = f"{theirs / ours:.1f}× (target {TARGET}×)"
    print(f"sizes of 100,000 chunks: Chunkscope {ours:.2f} s, zarr-python {theirs:.2f} s, {ratio}")


if __name__ == "__main__":
    main()
