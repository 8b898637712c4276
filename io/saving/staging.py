"""What a format's backend is given to prepare a save with."""

import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import xxhash

from ..changes.base import encoding_changed
from ..errors import Refusal
from ..nodes import Node
from ..progress import Progress
from ..record import Record
from ..text import byte_size
from ..transfer.checkpoint import Checkpoint
from .files import content_digest, copy_permissions, remove
from .steps import PutIn, Replace, Step, TakeOut

_SPACE_MARGIN = 1.1


@dataclass
class Edit:
    stored: Record
    node: Node
    """The node with its staged changes."""

    @property
    def changes_encoding(self) -> bool:
        return encoding_changed(self.stored, self.node.record)


class WorkFolder:
    """Where new data is made, out of every reader's sight."""

    def __init__(self, folder: Path, progress: Progress, memory: int) -> None:
        self.folder, self.progress, self.memory = folder, progress, memory
        self._count = 0
        folder.mkdir(exist_ok=True)

    def new_path(self) -> Path:
        self._count += 1
        path = self.folder / f"new-{self._count}"
        remove(path)
        return path

    def write(self, data: bytes) -> Path:
        path = self.new_path()
        path.write_bytes(data)
        return path

    def resumable_folder(self, job: str) -> tuple[Path, Checkpoint]:
        """A folder that the same job finds again after an interruption, and what is finished in it."""
        name = xxhash.xxh3_128_hexdigest(job.encode("utf-8", "backslashreplace"))
        folder, log = self.folder / f"job-{name}", self.folder / f"log-{name}"
        if not folder.exists():
            remove(log)
            folder.mkdir()
        return folder, Checkpoint(log)

    def forget_checkpoints(self) -> None:
        for log in self.folder.glob("log-*"):
            log.unlink()

    def require_space(self, needed: int) -> None:
        require_space(self.folder, needed)


def require_space(folder: Path, needed: int) -> None:
    free = shutil.disk_usage(folder).free
    if needed * _SPACE_MARGIN > free:
        raise Refusal(
            f"This needs about {byte_size(needed)} of disk space, but {byte_size(free)} is free. Make room first."
        )


class Staging(WorkFolder):
    """Collects the steps that will swap the new data in."""

    def __init__(self, location: Path, folder: Path, progress: Progress, memory: int, held: ExitStack) -> None:
        super().__init__(folder, progress, memory)
        self.location = location
        self.held = held
        """Locks, kept until the swap is over."""
        self.steps: list[tuple[Step, Path | None]] = []
        self.watched: list[str] = []
        self.checks: list[Callable[[], None]] = []

    def check_before_swap(self, check: Callable[[], None]) -> None:
        self.checks.append(check)

    def watch(self, array: str) -> None:
        """Refuse to revert this save once another program has written chunks of the array."""
        self.watched.append(array)

    def take_out(self, path: str) -> None:
        if os.path.lexists(self.location / path):
            self.add(TakeOut(path))

    def put_in(self, path: str, new: Path) -> None:
        self._add_new(PutIn, path, new)

    def replace(self, path: str, new: Path) -> None:
        self._add_new(Replace if os.path.lexists(self.location / path) else PutIn, path, new)

    def _add_new(self, kind: type[PutIn], path: str, new: Path) -> None:
        target = self.location / path
        if new.is_file() and target.is_file():
            copy_permissions(new, target, target.parent)
        self.add(kind(path, content_digest(new)), new)

    def add(self, step: Step, new: Path | None = None) -> None:
        target = self.location / step.path
        for needed in (target.parent, target):
            if needed.exists() and not needed.is_symlink() and not os.access(needed, os.W_OK):
                raise Refusal(f"{needed} is read-only. Make it writable, or save the changes as a copy.")
        if target.parent.stat().st_dev != self.folder.stat().st_dev:
            raise Refusal(
                f"{target.parent} is on another file system than {self.folder.parent}, so no safe swap is possible. "
                "Save the changes as a copy."
            )
        self.steps.append((step, new))
