"""The steps of a swap. Whether each has happened can be told from the disk alone, so any prefix can be undone."""

import base64
import os
import shutil
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar

from .. import paths
from ..storage.local import replace_file
from .files import content_digest, sync

# FAT keeps times to two seconds, given here in nanoseconds.
_COARSEST_CLOCK = 2 * 10**9
# Some journals of format 1 hold digests that left out only Finder's own file.
_IGNORED_IN_DIGESTS = (paths.is_clutter, ".DS_Store".__eq__)


@dataclass
class Step(ABC):
    kind: ClassVar[str]
    path: str
    """Inside the store; empty for a store that is one file."""

    @abstractmethod
    def do(self, target: Path, slot: Path) -> None:
        """`slot` with the suffix .new holds what goes in, and with .old receives what comes out."""

    @abstractmethod
    def undo(self, target: Path, slot: Path) -> None: ...

    @abstractmethod
    def is_in_effect(self, target: Path, slot: Path) -> bool: ...

    @abstractmethod
    def is_intact(self, target: Path, slot: Path) -> bool:
        """Whether the target is as this step left it."""

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **asdict(self)}


def old(slot: Path) -> Path:
    return slot.with_suffix(".old")


def new(slot: Path) -> Path:
    return slot.with_suffix(".new")


@dataclass
class TakeOut(Step):
    kind = "out"

    def do(self, target: Path, slot: Path) -> None:
        os.rename(target, old(slot))

    def undo(self, target: Path, slot: Path) -> None:
        os.rename(old(slot), target)

    def is_in_effect(self, target: Path, slot: Path) -> bool:
        return os.path.lexists(old(slot))

    def is_intact(self, target: Path, slot: Path) -> bool:
        return not os.path.lexists(target) and target.parent.is_dir()


@dataclass
class PutIn(Step):
    kind = "in"
    digest: str

    def do(self, target: Path, slot: Path) -> None:
        os.rename(new(slot), target)

    def undo(self, target: Path, slot: Path) -> None:
        os.rename(target, new(slot))

    def is_in_effect(self, target: Path, slot: Path) -> bool:
        return not os.path.lexists(new(slot))

    def is_intact(self, target: Path, slot: Path) -> bool:
        return os.path.lexists(target) and any(
            content_digest(target, is_ignored) == self.digest for is_ignored in _IGNORED_IN_DIGESTS
        )


@dataclass
class Replace(PutIn):
    """One file for another, with no moment between."""

    kind = "replace"

    def do(self, target: Path, slot: Path) -> None:
        try:
            os.link(target, old(slot), follow_symlinks=False)
        except (OSError, NotImplementedError):  # a file system without hard links
            shutil.copy2(target, old(slot), follow_symlinks=False)
            sync(old(slot))
        sync(slot.parent)
        replace_file(new(slot), target)

    def undo(self, target: Path, slot: Path) -> None:
        replace_file(old(slot), target)

    def is_in_effect(self, target: Path, slot: Path) -> bool:
        return not os.path.lexists(new(slot)) and os.path.lexists(old(slot))


@dataclass
class Patch(Step):
    """A few pages of a large file, written in place.

    The format's signature is blanked first and restored last, so no program opens the file in between.
    """

    kind = "patch"
    signature_at: int
    signature: str
    sizes: list[int]
    """Before and after."""
    times: list[int]
    """The modification time before and after. Any later write by another program shows in it."""
    pages: list[list[Any]]
    """Offset, old bytes and new bytes, in base64."""

    def do(self, target: Path, slot: Path) -> None:
        old(slot).touch()
        sync(slot.parent)
        self._write(target, slot, 1)

    def undo(self, target: Path, slot: Path) -> None:
        self._write(target, slot, 0)
        old(slot).unlink()

    def is_in_effect(self, target: Path, slot: Path) -> bool:
        return old(slot).exists()

    def is_intact(self, target: Path, slot: Path) -> bool:
        if not target.is_file():
            return False
        status, blank = target.stat(), bytes(len(base64.b64decode(self.signature)))
        with open(target, "rb") as file:
            file.seek(self.signature_at)
            if file.read(len(blank)) == blank:
                return min(self.sizes) <= status.st_size <= max(self.sizes)
            for side in (0, 1):
                pages = [(page[0], base64.b64decode(page[1 + side])) for page in self.pages]
                if status.st_size == self.sizes[side] and all(
                    file.seek(at) == at and file.read(len(data)) == data for at, data in pages
                ):
                    return side == 0 or self._is_last_write(status.st_mtime_ns, slot)
        return False

    def _is_last_write(self, modified: int, slot: Path) -> bool:
        if new(slot).exists():  # the crash came between the last write and the setting of the time
            return abs(modified - new(slot).stat().st_mtime_ns) <= _COARSEST_CLOCK
        return abs(modified - self.times[1]) <= (_COARSEST_CLOCK if modified % 10**9 == 0 else 1000)

    def _write(self, target: Path, slot: Path, side: int) -> None:
        signature = base64.b64decode(self.signature)
        with open(target, "r+b", buffering=0) as file:

            def write(at: int, data: bytes) -> None:
                file.seek(at)
                while data:
                    data = data[file.write(data) :]

            write(self.signature_at, bytes(len(signature)))
            os.fsync(file.fileno())
            for at, *sides in self.pages:
                data, start = bytearray(base64.b64decode(sides[side])), self.signature_at - at
                if 0 <= start < len(data):
                    data[start : start + len(signature)] = bytes(len(signature))
                write(at, bytes(data))
            file.truncate(self.sizes[side])
            os.fsync(file.fileno())
            new(slot).touch()
            write(self.signature_at, signature)
            os.utime(target, ns=(target.stat().st_atime_ns, self.times[side]))
            os.fsync(file.fileno())
        new(slot).unlink()


def step_from_json(entry: dict[str, Any]) -> Step:
    kinds = {kind.kind: kind for kind in (TakeOut, PutIn, Replace, Patch)}
    return kinds[entry["kind"]](**{key: value for key, value in entry.items() if key != "kind"})
