import json
import threading
from pathlib import Path

from ..engine.grid import Index


class Checkpoint:
    """The blocks that are finished, with the digest of their values, so that a job can go on where it stopped.

    It is not synced to disk. Whatever it wrongly holds finished after a power cut fails the read-back.
    """

    def __init__(self, file: Path | None) -> None:
        self._file = file
        self._lock = threading.Lock()
        self.digests: dict[Index, int] = {}
        if file and file.exists():
            whole_lines = file.read_bytes().rpartition(b"\n")[0]
            try:
                self.digests = {tuple(block): digest for block, digest in map(json.loads, whole_lines.splitlines())}
            except ValueError:
                whole_lines = b""
            file.write_bytes(whole_lines + b"\n" * bool(whole_lines))

    def add(self, block: Index, digest: int) -> None:
        with self._lock:
            self.digests[block] = digest
            if self._file:
                with open(self._file, "a", encoding="ascii") as log:
                    log.write(json.dumps([block, digest]) + "\n")
