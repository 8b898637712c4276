"""HDF5 refuses a file that is shorter than its superblock says, though all before the cut is sound."""

import re
from dataclasses import dataclass

from ...storage import RangeFile


@dataclass
class CutFile:
    """Claims the full length. What lies past the cut fails to read, and never passes for zeros."""

    file: RangeFile
    size: int

    @classmethod
    def behind(cls, error: OSError, file: RangeFile) -> "CutFile | None":
        """None if HDF5 refused the file for another reason."""
        match = re.search(r"truncated file: .*base_addr = (\d+), stored_eof = (\d+)", str(error))
        return match and cls(file, int(match[1]) + int(match[2]))

    def read(self, start: int, length: int) -> bytes:
        if start + length > self.file.size:
            raise OSError(f"the file ends at byte {self.file.size:,}, before byte {start + length:,}")
        return self.file.read(start, length)

    def close(self) -> None:
        """The file below belongs to whoever opened it."""
