"""Run the benchmarks beside their peers, and print the table of docs/performance.md."""

import argparse
import os
import tempfile
from pathlib import Path

import checking
import commands
import large_rechunk
import listing
import reading
import remote
import window
import writing

SCALED = (
    *(reading.netcdf, reading.planes, reading.layouts, listing.walk, listing.variables, listing.chunk_sizes),
    *(checking.deep_check, writing.reencode, writing.rechunk, commands.start_up, window.launch, window.stepping),
)
FIXED = (window.huge_arrays, remote.delayed_plane, large_rechunk.maps_to_series)


def main() -> None:
    parts = {part.__name__: part for part in (*SCALED, *FIXED)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"Default: all of {', '.join(parts)}.")
    parser.add_argument("--scale", type=int, choices=(1, 10), help="Only the usual size, or only ten times that.")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()!r}")
    if not os.environ.get("DISPLAY"):
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    for scale in [options.scale] if options.scale else (1, 10):
        print(f"\n| {'Usual size' if scale == 1 else 'Ten times the size'} | Time | Against |\n| --- | --- | --- |")
        for part in (parts[name] for name in options.parts or parts):
            if scale == 1 or part in SCALED:
                with tempfile.TemporaryDirectory() as folder:
                    os.environ["XDG_CONFIG_HOME"] = folder
                    part(Path(folder), scale)


if __name__ == "__main__":
    main()
