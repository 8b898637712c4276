"""File operations that a save depends on: durable writes, digests, permissions."""

import contextlib
import errno
import os
import re
import shutil
import stat
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import xxhash

from .. import paths
from ..engine.pool import for_each
from ..progress import Progress
from ..storage import RangeFile
from ..storage.local import file_statuses

_BLOCK = 2**22
# A compressed zip entry is inflated from its start for each range, so those must be few.
_LARGE_BLOCK = 2**27
_SYNC_THREADS = 8
_CHUNK_NAME = re.compile(r"(?:c|[0-9]+)(?:[./][0-9]+)*")


def is_chunk_name(key: str) -> bool:
    """Whether a key below an array could be a chunk, or a folder of chunks, under any key encoding."""
    return _CHUNK_NAME.fullmatch(key) is not None


def chunk_listing_digest(folder: Path, leaving_out: Collection[str] = ()) -> str:
    """Changes when any chunk is added, removed or written, without reading one."""
    lines = [
        f"{key} {status.st_size} {status.st_mtime_ns}"
        for key, status in file_statuses(folder)
        if is_chunk_name(key) and key.partition("/")[0] not in leaving_out
    ]
    return xxhash.xxh3_128_hexdigest("\n".join(sorted(lines)).encode())


def content_digest(path: Path, is_ignored: Callable[[str], bool] = paths.is_clutter) -> str:
    """Of a file, or of every file in a folder with its name."""
    if path.is_symlink():
        return "link to " + os.readlink(path)
    digest = xxhash.xxh3_128()
    if path.is_dir():
        for name in sorted(os.listdir(path)):
            if not is_ignored(name):  # Finder leaves these in folders that it merely shows
                digest.update(os.fsencode(name) + content_digest(path / name, is_ignored).encode())
    else:
        with open(path, "rb", buffering=0) as file:
            while block := file.read(_BLOCK):
                digest.update(block)
    return digest.hexdigest()


def _blocks(file: RangeFile, start: int, length: int) -> Iterator[bytes]:
    return (file.read(at, min(_BLOCK, start + length - at)) for at in range(start, start + length, _BLOCK))


def copy_range(source: RangeFile, start: int, length: int, target: BinaryIO, progress: Progress) -> str:
    """Copy bytes, and return their digest."""
    digest = xxhash.xxh3_128()
    progress.begin("Copying the file", length)
    for block in _blocks(source, start, length):
        target.write(block)
        digest.update(block)
        progress.advance(len(block))
    return digest.hexdigest()


def copy_file(read: Callable[[int, int], bytes | None], target: Path) -> None:
    """`read` takes a start and a length."""
    with open(target, "wb") as file:
        while block := read(file.tell(), _LARGE_BLOCK):
            file.write(block)


def range_digest(file: RangeFile, start: int, length: int) -> str:
    digest = xxhash.xxh3_128()
    for block in _blocks(file, start, length):
        digest.update(block)
    return digest.hexdigest()


def everything_in(path: Path) -> Iterator[Path]:
    """The path itself and all below it, without following links."""
    yield path
    for parent, folders, files in () if path.is_symlink() else os.walk(path):
        yield from (Path(parent, name) for name in folders + files)


def tree_size(path: Path) -> int:
    statuses = (item.lstat() for item in everything_in(path))
    return sum(status.st_size for status in statuses if not stat.S_ISDIR(status.st_mode))


def sync(path: Path) -> None:
    if path.is_symlink() or (paths.IS_WINDOWS and path.is_dir()):  # Windows cannot sync a folder
        return
    descriptor = os.open(path, os.O_RDWR if paths.IS_WINDOWS else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL or not path.is_dir():  # nor can a Windows share, from any system
            raise
    finally:
        os.close(descriptor)


def sync_trees(tops: Iterable[Path]) -> None:
    # Several at once, so that the file system can commit them together.
    for_each(sync, (item for top in tops for item in everything_in(top)), _SYNC_THREADS)


def write_durably(path: Path, data: bytes) -> None:
    """Afterwards the file holds the old bytes or the new, even across a power cut."""
    draft = path.with_name(path.name + ".draft")
    draft.write_bytes(data)
    sync(draft)
    os.replace(draft, path)
    sync(path.parent)


def copy_permissions(new: Path, file_like: Path, folder_like: Path) -> None:
    """Give new files and folders the mode and owner of those that they stand among."""
    models = {False: file_like.stat(), True: folder_like.stat()}
    for item in everything_in(new):
        status = item.lstat()
        model = models[stat.S_ISDIR(status.st_mode)]
        if stat.S_ISLNK(status.st_mode):
            continue
        if (status.st_uid, status.st_gid) != (model.st_uid, model.st_gid):
            with contextlib.suppress(PermissionError):  # only root may give a file away
                os.chown(item, model.st_uid if os.geteuid() == 0 else -1, model.st_gid)
        if status.st_mode != model.st_mode:
            with contextlib.suppress(PermissionError):  # some network and FAT mounts have no modes
                os.chmod(item, stat.S_IMODE(model.st_mode))


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
