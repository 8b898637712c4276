"""A new store is made out of sight, and gets its name only when it is whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import Cancelled, Refusal, SaveFailed, explain
from .files import remove, sync
from .locks import writer_lock

PARTIAL_SUFFIX = ".chunkscope-partial"


def check_destination(target: Path, source: Path | None) -> None:
    if os.path.lexists(target):
        raise Refusal(f"{target} exists already, and is never overwritten. Choose another name, or remove it first.")
    if source and target.resolve().is_relative_to(source):
        raise Refusal(f"{target} lies inside the store that it is made from. Choose a place outside it.")
    if not target.parent.is_dir():
        raise Refusal(f"The folder {target.parent} does not exist. Make it first.")


@contextmanager
def new_destination(target: Path, source: Path | None = None, job: str | None = None) -> Iterator[Path]:
    """The path to build at, and to sync. If a `job` is interrupted, the same job finds its work again."""
    check_destination(target, source)
    folder = target.with_name(target.name + PARTIAL_SUFFIX)
    draft, label, lock = folder / "store", folder / "job", folder / "lock"
    try:
        folder.mkdir(exist_ok=True)
        with writer_lock(lock, target):
            resumable = False
            try:
                if job is None or not label.exists() or label.read_text("ascii") != job:
                    _empty(folder, lock)
                    label.write_text(job or "", "ascii")
                yield draft
                check_destination(target, source)
                os.rename(draft, target)
                sync(target.parent)
            except (Cancelled, KeyboardInterrupt):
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


def _empty(folder: Path, keeping: Path) -> None:
    for path in folder.iterdir():
        if path != keeping:
            remove(path)
