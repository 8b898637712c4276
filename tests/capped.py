"""Trying every way into a store, in a process that has little memory and time."""

import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from click.testing import CliRunner

from chunkscope.cli import main
from chunkscope.io import Array, ChunkscopeError, open_store

ADDRESS_SPACE, CPU_SECONDS = 3 * 2**30, 60


def in_capped_process(work, *arguments):
    """The work's result, and the most memory that it held."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "chunkscope.cli.check", "chunkscope.cli.convert", "h5py"])
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(_capped, work, *arguments).result()


def _capped(work, *arguments):
    held = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (held + ADDRESS_SPACE,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS,) * 2)
    return work(*arguments), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def try_everything(store, scratch):
    """What Python says of the store, and what the commands do. Any error that is not fit to show is raised."""
    said, nodes = [], [""]
    try:
        with open_store(store) as opened:
            for node in opened.walk():
                said.append(node.problem or "")
                if isinstance(node, Array):
                    nodes.append(node.path)
                    if not node.problem:
                        reading = node.read(tuple(range(min(4, size)) for size in node.shape), tolerant=True)
                        said += [str(damage) for _, damage in reading.damaged]
                        node.stored_bytes()
    except (ChunkscopeError, OSError) as error:
        said.append(str(error))
    node = ["--node", nodes[:2][-1]]
    commands = [
        *(["info"], ["info", "--json"], ["info", *node], ["attrs"], ["history"], ["revert"]),
        *(["diff", store], ["info", "--find", "a"]),
        *(["locate", *node, "--index", index] for index in ("0", "0,0")),
        *(["locate", *node, "--byte", "1"], ["check"], ["fix", "--deep", "--dry-run"]),
        *(["convert", scratch / name] for name in ("out.zarr", "out.nc")),
        *(["recode", *node, "--codec", "zstd"], ["attrs", "--set", "a=1"]),
    ]
    runs = [
        CliRunner().invoke(main, [verb, str(store), *map(str, rest)], catch_exceptions=False)
        for verb, *rest in commands
    ]
    return "\n".join(said), "\n".join(run.output for run in runs)
