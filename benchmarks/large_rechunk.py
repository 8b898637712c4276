"""8 GB from one-map chunks to one-series chunks, through the command line, under the default memory budget.

It needs about 20 GB of disk, and Linux to report the peak memory.
"""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import zarr
from datasets import climate_map
from harness import duration, flush_to_disk, report
from zarr.codecs import BloscCodec

STEPS = 1930
# The child reports its own high-water mark; the system's count for children includes what they inherit.
MEASURED = """
import atexit, re, sys
from chunkscope.cli import main
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], file=sys.stderr))
main()
"""


def maps_to_series(folder: Path, _: int) -> None:
    source, target = folder / "maps.zarr", folder / "series.zarr"
    codec, base = BloscCodec(cname="lz4", shuffle="shuffle"), climate_map(0)
    maps = zarr.create_array(source, shape=(STEPS, *base.shape), chunks=(1, *base.shape), dtype="f4", compressors=codec)
    for step in range(STEPS):
        maps[step] = base + np.float32(step / 100)
    flush_to_disk()

    start = time.perf_counter()
    command = [sys.executable, "-c", MEASURED, "convert", source, target, "--chunks", "-1,16,16"]
    peak_kib = int(subprocess.run(command, check=True, capture_output=True).stderr)
    seconds = time.perf_counter() - start
    expected = base[400, 900] + (np.arange(STEPS) / 100).astype("float32")
    np.testing.assert_array_equal(zarr.open_array(target, mode="r")[:, 400, 900], expected)
    report(
        f"Rechunk {maps.nbytes / 1e9:.1f} GB from maps to series",
        duration(seconds),
        f"peak memory {peak_kib / 1024:.0f} MiB",
    )
