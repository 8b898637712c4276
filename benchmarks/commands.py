"""Each command from start to exit on a small store, beside a zarr-python script that does the nearest thing."""

import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import zarr
from harness import race

OPEN = "import sys, zarr; group = zarr.open_group(sys.argv[1], mode='r+'); a = group['a0']; "
READ_ALL = "[array[...] for _, array in group.arrays()]"
COPY = "[zarr.from_array(sys.argv[2], name=n, data=x, {}) for n, x in group.arrays()]"
SET = "a.attrs['units'] = 'K'"
# The command's words, and the peer's program.
CASES = {
    "info": ("", "[print(array.info) for _, array in group.arrays()]"),
    "locate": ("--node a0 --index 3,4", "print(a.metadata.encode_chunk_key((0, 0)), a[3, 4])"),
    "attrs": ("--node a0 --set units=K", SET),
    "recode": ("--node a0 --codec gzip", "zarr.from_array(sys.argv[2], data=a, compressors=zarr.codecs.GzipCodec())"),
    "convert": ("{out} --to zarr2", COPY.format("zarr_format=2")),
    "check": ("--deep", READ_ALL),
    "fix": ("", "list(group.arrays())"),
    "diff": ("{store}", "[(x[...] == group[n][...]).all() for n, x in group.arrays()]"),
    "history": ("", "print(a.nbytes_stored())"),
    "revert": ("", SET),
}


def start_up(folder: Path, scale: int) -> None:
    original, store, out = folder / "original.zarr", folder / "a.zarr", folder / "out.zarr"
    group = zarr.create_group(original)
    for number in range(5 * scale):
        group.create_array(f"a{number}", data=np.arange(10**4).reshape(100, 100), chunks=(50, 50))
    run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
    ours = [sys.executable, "-m", "chunkscope.cli"]

    def reset(with_a_save: bool) -> None:
        for path in (store, out, folder / "a.zarr.chunkscope"):
            shutil.rmtree(path, ignore_errors=True)
        shutil.copytree(original, store)
        if with_a_save:
            run([*ours, "attrs", store, "--set", "title=edited"])

    for command, (words, program) in CASES.items():
        tidy = partial(reset, command in ("history", "revert"))
        arguments = [word.format(store=store, out=out) for word in words.split()]
        runners = {
            "chunkscope": partial(run, [*ours, command, store, *arguments]),
            "zarr-python": partial(run, [sys.executable, "-c", OPEN + program, store, out]),
        }
        tidy()
        race(f"`{command}`, {5 * scale} small arrays", runners, lambda done: done.check_returncode(), tidy=tidy)
