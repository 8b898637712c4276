import json
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..engine.grid import Index

LOG_PREFIX = "log-"


class Checkpoint:
    """The blocks that are finished, with the digest of their values, so that a job can go on where it stopped.

    It is not synced to disk. Whatever it wrongly holds finished after a power cut fails the read-back.
    """

    def __init__(self, file: Path | None) -> None:
        self._file = file
        self.digests: dict[Index, int] = {}
        if file and file.exists():
            whole_lines = file.read_bytes().rpartition(b"\n")[0]
            try:
                self.digests = {tuple(block): digest for block, digest in map(json.loads, whole_lines.splitlines())}
            except ValueError:
                whole_lines = b""
            file.write_bytes(whole_lines + b"\n" * bool(whole_lines))

    @contextmanager
    def recording(self) -> Iterator[Callable[[Index, int], None]]:
        """Gives the function that notes a finished block."""
        lock = threading.Lock()
        with open(self._file or os.devnull, "ab", buffering=0) as log:

            def add(block: Index, digest: int) -> None:
                with lock:
                    self.digests[block] = digest
                    log.write(json.dumps([block, digest]).encode() + b"\n")

            yield add
