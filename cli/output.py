"""Printing. Everything passes through `printable`, so text from a store cannot steer the terminal."""

import json
import math
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ..io.progress import Progress
from ..io.text import printable


def say(text: str = "") -> None:
    _write(sys.stdout, text)


def complain(text: str) -> None:
    _write(sys.stderr, f"chunkscope: {text}")


def _write(stream: Any, text: str) -> None:
    encoding = stream.encoding or "utf-8"
    stream.write(printable(text).encode(encoding, "backslashreplace").decode(encoding) + "\n")


def say_table(rows: Iterable[Sequence[str]], indent: str = "") -> None:
    """Columns padded to fit, and never cut: the output may be going to grep."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [
        max(len(cell) for cell in column if len(cell) <= 60 or cell is column[0]) for column in zip(*cells, strict=True)
    ]
    for row in cells:
        say(indent + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def say_json(value: Any) -> None:
    sys.stdout.write(json.dumps(_strict(value), indent=2) + "\n")


def _strict(value: Any) -> Any:
    """JSON has no NaN, so it is spelled as zarr spells it."""
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else value


@contextmanager
def shown_progress() -> Iterator[Progress]:
    """A progress bar on standard error, if that is a terminal."""
    progress = Progress()
    if not sys.stderr.isatty():
        yield progress
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TextColumn("{task.fields[left]}"),
    )
    finished = threading.Event()
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None, left="")

        def follow() -> None:
            while not finished.wait(0.1):
                activity, total = printable(progress.activity), progress.total or None
                bar.update(task, description=activity, total=total, completed=progress.done, left=progress.status)

        threading.Thread(target=follow, daemon=True).start()
        try:
            yield progress
        finally:
            finished.set()
