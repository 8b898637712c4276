import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .. import paths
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
    if not file.is_file():
        yield
        return
    with open(file, "rb") as handle:
        if not (_is_free_on_windows(handle.fileno()) if paths.IS_WINDOWS else _flock(handle.fileno(), exclusive)):
            raise Refusal(f"Another program has {file} open. Close it there, then try again.")
        if paths.IS_WINDOWS:
            handle.close()  # or the file could not be replaced
        yield


def _flock(descriptor: int, exclusive: bool) -> bool:
    import fcntl

    try:
        fcntl.flock(descriptor, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    except OSError as error:  # any other error is from a file system without locks, where HDF5 takes none either
        return not isinstance(error, BlockingIOError)
    return True


def _is_free_on_windows(descriptor: int) -> bool:
    """A lock there would keep out our own reads and writes too, so it is only tried."""
    msvcrt: Any = importlib.import_module("msvcrt")
    try:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    except OSError as error:
        return not isinstance(error, PermissionError)
    msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)
    return True
