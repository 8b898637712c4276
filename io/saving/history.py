"""The folder `STORE.chunkscope/`, beside the store."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

from .. import paths
from ..errors import Refusal, SaveFailed, explain
from ..formats.tree import HISTORY_SUFFIX
from ..remote.url import Location
from .files import remove, tree_size, write_durably
from .journal import JOURNAL, Save
from .locks import hdf5_lock, writer_lock
from .steps import Patch

FORMAT_VERSION = 1
_FORMAT_FILE, _LOCK_FILE = "format.json", "lock"


class History:
    def __init__(self, location: Path) -> None:
        self.location = location
        self.folder = location.with_name(location.name + HISTORY_SUFFIX)
        self.work = self.folder / "work"
        """New data in the making. Nothing in it is part of the store yet."""
        self._saves = self.folder / "saves"

    def saves(self) -> list[Save]:
        """Oldest first."""
        return [Save.load(self.location, folder) for folder in self._journalled()]

    def last(self) -> Save | None:
        folders = self._journalled()
        return Save.load(self.location, folders[-1]) if folders else None

    @property
    def is_interrupted(self) -> bool:
        last = self.last()
        return last is not None and last.is_interrupted

    @property
    def size(self) -> int:
        return sum(tree_size(folder) for folder in (self._saves, self.work) if folder.exists())

    def revert(self) -> Save:
        """Undo the last save or, if it was interrupted, the part of it that happened."""
        if self.last() is None:
            raise Refusal(f"{self.location} has no save to revert.")
        with self.writing():
            last = self.last()
            if last is None:
                raise Refusal(f"{self.location} has no save to revert.")
            self.undo(last)
        return last

    def discard(self) -> int:
        """Free the history's space, and return how much that was. The saves can no longer be reverted."""
        if not self.folder.exists():
            return 0
        with self.writing():
            size, saves = self.size, self.saves()
            if saves and saves[-1].is_interrupted:
                raise Refusal(
                    f"A save to {self.location} was interrupted, and the history holds part of the store. "
                    "Run `chunkscope revert` first."
                )
            for save in saves:
                save.discard()
            remove(self.work)
        return size

    def undo(self, save: Save) -> None:
        """Only while `writing`."""
        with hdf5_lock(self.location, exclusive=any(isinstance(step, Patch) for step in save.steps)):
            save.undo()

    def new_save_folder(self) -> Path:
        last = self.last()
        folder = self._saves / f"{last.number + 1 if last else 1:06}"
        folder.mkdir(parents=True)
        return folder

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the store's lock. A system error inside becomes one that says what to do."""
        try:
            self._make_folder()
            with writer_lock(self.folder / _LOCK_FILE, self.location):
                try:
                    self._check_version()
                    if not (self.folder / _FORMAT_FILE).exists():
                        write_durably(self.folder / _FORMAT_FILE, json.dumps({"version": FORMAT_VERSION}).encode())
                    self._sweep()
                    yield
                finally:
                    with contextlib.suppress(OSError, Refusal):
                        self._remove_if_unused()
        except OSError as error:
            outcome = (
                "Run `chunkscope revert` to make the store whole" if self.is_interrupted else "The store is unchanged"
            )
            raise SaveFailed(f"Cannot write to {self.location} or beside it ({explain(error)}). {outcome}.") from error
        finally:
            if paths.IS_WINDOWS:  # where the lock's file can go only once it is released
                with contextlib.suppress(OSError):
                    self.folder.rmdir()

    def _make_folder(self) -> None:
        if not self.folder.exists():
            # It will hold the store's own data, so it must not be open to more people than the store is.
            mode = self.location.stat().st_mode & 0o777
            self.folder.mkdir(mode | 0o700 | (mode & 0o044) >> 2, exist_ok=True)

    def _journalled(self) -> list[Path]:
        self._check_version()
        names = os.listdir(self._saves) if self._saves.is_dir() else []
        return [self._saves / n for n in sorted(names) if n.isdecimal() and (self._saves / n / JOURNAL).exists()]

    def _check_version(self) -> None:
        try:
            version = json.loads((self.folder / _FORMAT_FILE).read_bytes())["version"]
        except (FileNotFoundError, NotADirectoryError):
            return
        except (ValueError, KeyError, TypeError):
            version = None
        if version != FORMAT_VERSION:
            raise Refusal(f"{self.folder} is in a format that this Chunkscope does not know. Upgrade Chunkscope.")

    def _sweep(self) -> None:
        journalled = self._journalled()
        for folder in self._saves.iterdir() if self._saves.is_dir() else ():
            if folder.name.isdecimal() and folder not in journalled:
                remove(folder)

    def _remove_if_unused(self) -> None:
        self._sweep()
        for folder in (self._saves, self.work):
            if folder.exists():
                folder.rmdir()
        for name in (_FORMAT_FILE, _FORMAT_FILE + ".draft", _LOCK_FILE):
            (self.folder / name).unlink(missing_ok=True)
        self.folder.rmdir()


def interrupted_store(path: Location) -> Path | None:
    """The store at or above a path whose last save was cut short."""
    if not isinstance(path, Path):
        return None
    path = path.resolve()
    for location in (path, *path.parents)[:-1]:
        with contextlib.suppress(OSError, Refusal, SaveFailed):
            if History(location).is_interrupted:
                return location
    return None


def check_whole(location: Location) -> None:
    """A copy of a torn store would silently lack what the history holds."""
    if interrupted_store(location) == location:
        raise Refusal(f"A save to {location} was interrupted. Run `chunkscope revert` first, to make it whole.")
