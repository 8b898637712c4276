"""A new store is made out of sight, and gets its name only when it is whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from ..errors import Cancelled, Interrupted, Refusal, SaveFailed, explain
from ..remote.url import Location
from .files import remove, sync
from .locks import writer_lock

PARTIAL_SUFFIX = ".chunkscope-partial"
KEEPS_WORK = (Cancelled, KeyboardInterrupt, Interrupted)


def check_destination(target: Path, source: Location | None) -> None:
    if os.path.lexists(target):
        raise Refusal(f"{target} exists already, and is never overwritten. Choose another name, or remove it first.")
    if isinstance(source, Path) and target.resolve().is_relative_to(source):
        raise Refusal(f"{target} lies inside the store that it is made from. Choose a place outside it.")
    if not target.parent.is_dir():
        raise Refusal(f"The folder {target.parent} does not exist. Make it first.")


@contextmanager
def new_destination(target: Path, source: Location | None = None, job: str | None = None) -> Iterator[Path]:
    """The path to build at, and to sync. If a `job` is interrupted, the same job finds its work again."""
    check_destination(target, source)
    folder = target.with_name(target.name + PARTIAL_SUFFIX)
    draft, label, lock = folder / "store", folder / "job", folder / "lock"
    try:
        folder.mkdir(exist_ok=True)
        with writer_lock(lock, target):
            resumable = False
            try:
                _close_gates(folder)  # of a run that was killed, whose workers may go on
                if job is None or not label.exists() or label.read_text("ascii") != job:
                    _empty(folder, lock)
                    label.write_text(job or "", "ascii")
                yield draft
                check_destination(target, source)
                os.rename(draft, target)
                sync(target.parent)
            except KEEPS_WORK:
                resumable = job is not None
                raise
            finally:
                if not resumable:
                    _empty(folder, lock)
    except OSError as error:
        raise SaveFailed(f"Cannot write {target} ({explain(error)}). Nothing was left behind.") from error
    finally:
        with suppress(OSError):
            if os.listdir(folder) in ([], [lock.name]):
                remove(folder)


@contextmanager
def open_gate(folder: Path) -> Iterator[Path]:
    """A new folder in `folder` for other machines to write through. Afterwards it is gone."""
    gate = folder / f"gate-{uuid4().hex}"
    gate.mkdir()
    try:
        yield gate
    finally:
        _close_gates(folder)


def _close_gates(folder: Path) -> None:
    for gate in list(folder.glob("gate-*")):
        # Renamed first, which shuts out every writer at once.
        shutil.rmtree(gate.rename(folder / f"closed-{uuid4().hex}"), ignore_errors=True)


def _empty(folder: Path, keeping: Path) -> None:
    for path in folder.iterdir():
        if path != keeping:
            remove(path)
