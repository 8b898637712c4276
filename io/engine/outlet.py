"""Where new files go. Nobody reads them before the job is over."""

import os
import shutil
from abc import ABC, abstractmethod
from pathlib import Path
from uuid import uuid4

from ..storage import DirectoryStorage, Storage

Bytes = bytes | memoryview


class Outlet(ABC):
    """Files under slash-separated keys. Safe to call from several threads."""

    in_flight = 0
    """How many writes are worth waiting for at once, where that is not a matter of cores."""
    takes_late_writes = False
    """Whether a worker that was given up on could still replace a file, which must then get the very same bytes."""

    @abstractmethod
    def put(self, key: str, data: Bytes) -> None: ...

    @abstractmethod
    def spool(self, key: str) -> Path:
        """A file on this machine, for content that comes piece by piece."""

    @abstractmethod
    def put_spooled(self, key: str, spool: Path) -> None: ...

    @abstractmethod
    def discard(self, folder: str) -> None:
        """Remove temporary files, as far as that is possible."""

    @property
    @abstractmethod
    def storage(self) -> Storage:
        """For reading back."""


class FolderOutlet(Outlet):
    """A folder that one process writes to. It must exist."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._made = {""}

    def put(self, key: str, data: Bytes) -> None:
        with open(self._file(key), "wb") as file:
            file.write(data)

    def spool(self, key: str) -> Path:
        return Path(self._file(key))

    def put_spooled(self, key: str, spool: Path) -> None:
        """It was built in place."""

    def discard(self, folder: str) -> None:
        shutil.rmtree(self.folder / folder, ignore_errors=True)
        self._made = {""}

    @property
    def storage(self) -> Storage:
        return DirectoryStorage(self.folder)

    def _file(self, key: str) -> str:
        parent = key.rpartition("/")[0]
        if parent not in self._made:
            Path(self._file(parent)).mkdir(exist_ok=True)
            self._made.add(parent)
        return os.path.join(self.folder, key)


class SharedOutlet(FolderOutlet):
    """A folder that many machines write to. Each file is made in `gate` and then moved into place, whole.

    Taking the gate away therefore stops every writer, even one that cannot be reached any more.
    """

    def __init__(self, folder: Path, gate: Path) -> None:
        super().__init__(folder)
        self._gate = gate

    def put(self, key: str, data: Bytes) -> None:
        spool = self.spool(key)
        spool.write_bytes(data)
        self.put_spooled(key, spool)

    def spool(self, key: str) -> Path:
        return self._gate / uuid4().hex

    def put_spooled(self, key: str, spool: Path) -> None:
        with open(spool, "r+b") as file:
            os.fsync(file.fileno())  # no other machine can flush this one's cache
        os.replace(spool, self._file(key))
