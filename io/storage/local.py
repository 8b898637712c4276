import errno
import itertools
import operator
import os
import stat
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

from .. import paths
from ..errors import Refusal
from ..limits import MAX_STORED_BYTES
from ..links import TOO_MANY_LINKS, Visits
from ..text import byte_size
from .base import Entry, Storage

# O_NONBLOCK keeps a stray named pipe from hanging the reader; it has no effect on files.
_READ_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0)
_SMALL_RANGE = 2**22
_BATCH = 1024

Fact = TypeVar("Fact")


class DirectoryStorage(Storage):
    def __init__(self, root: Path) -> None:
        self.root = root
        self._prefix = os.path.join(root, "")
        self._visits = Visits()

    def _path(self, key: str) -> str:
        # Node paths hold no "..", but Windows also finds one behind a backslash.
        if paths.IS_WINDOWS and key and not all(map(paths.is_file_name, key.split("/"))):
            raise FileNotFoundError(errno.ENOENT, "no file can have this name", key)
        return self._prefix + key

    def read(self, key: str, start: int = 0, length: int | None = None) -> bytes | None:
        try:
            descriptor = os.open(self._path(key), _READ_FLAGS)
        except (FileNotFoundError, NotADirectoryError):
            return _absent(self._prefix + key)
        try:
            # Each system call hands over the GIL, so a small range is read in one.
            is_small = length is not None and length <= _SMALL_RANGE and hasattr(os, "pread")
            if length and is_small and len(data := os.pread(descriptor, length, start)) == length:
                return data
            available = max(0, os.fstat(descriptor).st_size - start)
            wanted = available if length is None else min(length, available)
            if wanted > MAX_STORED_BYTES:
                raise OSError(f"the file takes {byte_size(wanted)}, past the limit for a chunk")
            if start and wanted:
                os.lseek(descriptor, start, os.SEEK_SET)
            data = os.read(descriptor, wanted)
            while len(data) < wanted and (more := os.read(descriptor, wanted - len(data))):
                data += more
            return data
        finally:
            os.close(descriptor)

    def read_each(self, key: str, spans: Sequence[tuple[int, int]]) -> list[bytes | None]:
        if not hasattr(os, "pread") or any(length > _SMALL_RANGE for _, length in spans):
            return super().read_each(key, spans)
        descriptor = os.open(self._path(key), _READ_FLAGS)
        try:
            return [os.pread(descriptor, length, start) for start, length in spans]
        finally:
            os.close(descriptor)

    def size(self, key: str) -> int | None:
        try:
            return os.stat(self._path(key)).st_size
        except (FileNotFoundError, NotADirectoryError):
            return _absent(self._prefix + key)

    def entries(self, folder: str) -> list[Entry] | None:
        try:
            with os.scandir(self._path(folder)) as found:
                return [Entry(entry.name, _is_folder(entry)) for entry in found]
        except (FileNotFoundError, NotADirectoryError):
            return None

    def files(self, folder: str) -> Iterator[tuple[str, int]]:
        listings = _listings(self._path(folder), operator.attrgetter("st_size"))
        return itertools.chain.from_iterable(listings)

    def is_loop(self, folder: str) -> bool:
        return _is_loop(self._path(folder), self._visits)

    def close(self) -> None:
        """Nothing is held open between reads."""


def file_statuses(folder: str | Path) -> Iterator[tuple[str, os.stat_result]]:
    """Every file below a folder, following links as a reader would."""
    return itertools.chain.from_iterable(_listings(folder, lambda status: status))


def _listings(folder: str | Path, fact: Callable[[os.stat_result], Fact]) -> Iterator[list[tuple[str, Fact]]]:
    """In batches, since a generator step for each file costs a good part of its stat."""
    pending, visits = [(os.fspath(folder), "")], Visits()
    while pending:
        path, prefix = pending.pop()
        with _scanned(path) as found:
            while entries := list(itertools.islice(found, _BATCH)):
                try:
                    files = [(prefix + entry.name, fact(entry.stat())) for entry in entries if entry.is_file()]
                except OSError:  # among them is a link that leads to itself, so each must be looked at
                    files = []
                listed = {key for key, _ in files} if len(files) < len(entries) else None
                for entry in () if listed is None else (e for e in entries if prefix + e.name not in listed):
                    below = os.path.join(path, entry.name)
                    if not _is_folder(entry):
                        files.append((prefix + entry.name, fact(entry.stat(follow_symlinks=os.path.isfile(below)))))
                    elif not _is_loop(below, visits):
                        pending.append((below, f"{prefix}{entry.name}/"))
                yield files


@contextmanager
def _scanned(path: str) -> Iterator[Iterator[os.DirEntry[str]]]:
    """Through a descriptor where the system can, which spares each file's stat the walk down the path."""
    with ExitStack() as stack:
        folder: int | str = path
        if os.scandir in os.supports_fd:
            folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
            stack.callback(os.close, folder)
        yield stack.enter_context(os.scandir(folder))


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link that leads to itself
        return False


def _is_loop(path: str, visits: Visits) -> bool:
    """Raises OSError once links have led to the same folders too often."""
    try:
        status = os.lstat(path)
    except FileNotFoundError:
        return False
    # A Windows junction is no symbolic link, but it too is a reparse point.
    if stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0):
        status = os.stat(path)
        if any(os.path.samestat(status, above.stat()) for above in Path(path).parents):
            return True
    if status.st_ino and not visits.admit((status.st_dev, status.st_ino), path):
        raise OSError(TOO_MANY_LINKS)
    return False


def _absent(path: str) -> None:
    # Data that was never fetched (git-annex, DVC) must not pass for a chunk that was never written.
    if os.path.islink(path):
        raise OSError(errno.ENOENT, "the link leads nowhere", path)


class OpenFile:
    """Ranges of one file from any thread. It stays the same file even if its name is given to another."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.stream = open(path, "rb", buffering=0)  # noqa: SIM115 - closed by close()
        self.status = os.fstat(self.stream.fileno())
        self.size = self.status.st_size
        self._lock = threading.RLock()
        self._is_set_aside = False
        _open_files.add(self)

    def read(self, start: int, length: int) -> bytes:
        length = min(length, self.size - start)
        if length <= 0:
            return b""
        try:
            data = self._read_once(start, length)
            while len(data) < length and (more := self._read_once(start + len(data), length - len(data))):
                data += more
        except ValueError:
            if not self.stream.closed:
                raise
            raise Refusal(f"{self.path.name} has been closed or read anew since this began. Begin again.") from None
        return data

    def _read_once(self, start: int, length: int) -> bytes:
        if hasattr(os, "pread"):
            return os.pread(self.stream.fileno(), length, start)
        with self._lock:
            if self._is_set_aside:
                self._open_again()
            self.stream.seek(start)
            return self.stream.read(length)

    @property
    def is_unchanged(self) -> bool:
        """Whether its name still leads to this file, as it was when opened."""
        then, now = self.status, os.stat(self.path)
        return (then.st_ino, then.st_size, then.st_mtime_ns) == (now.st_ino, now.st_size, now.st_mtime_ns)

    @contextmanager
    def set_aside(self) -> Iterator[None]:
        """Closed for now. It opens again when it is next read, if it is still the same file."""
        with self._lock:
            self._is_set_aside |= not self.stream.closed
            self.stream.close()
            yield

    def _open_again(self) -> None:
        if not self.is_unchanged:
            raise OSError("the file has been replaced since it was opened; open it again")
        self.stream, self._is_set_aside = open(self.path, "rb", buffering=0), False  # noqa: SIM115 - as above

    def close(self) -> None:
        with self._lock:
            self._is_set_aside = False
            self.stream.close()


_open_files: "weakref.WeakSet[OpenFile]" = weakref.WeakSet()


def replace_file(new: Path, target: Path) -> None:
    """Windows cannot replace a file that is open, so there this program's readers let go of it first."""
    with ExitStack() as stack:
        for file in list(_open_files) if paths.IS_WINDOWS else ():
            if file.path == target:
                stack.enter_context(file.set_aside())
        os.replace(new, target)
