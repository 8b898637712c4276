import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import Refusal


@contextmanager
def writer_lock(file: Path, store: Path) -> Iterator[None]:
    """One Chunkscope writes to a store at a time. The system frees the lock if its process dies."""
    import filelock

    lock = filelock.FileLock(file, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise Refusal(f"Another Chunkscope is writing to {store}. Try again when it has finished.") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def hdf5_lock(file: Path, exclusive: bool) -> Iterator[None]:
    """The lock that HDF5 itself takes: shared by readers, exclusive for a writer."""
    if os.name == "nt" or not file.is_file():  # Windows itself refuses to replace or patch a file in use
        yield
        return
    import fcntl

    with open(file, "rb") as handle:
        try:
            fcntl.flock(handle, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Refusal(f"Another program has {file} open. Close it there, then try again.") from None
        except OSError:
            pass  # a file system without locks, where HDF5 takes none either
        yield
