"""Finding the store that a path belongs to, and its format, from the content."""

import itertools
import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from .. import jsontext, paths
from ..errors import BadMetadata, NotAStore, Refusal
from ..limits import MAX_METADATA_BYTES
from ..remote.url import Access, Location, Url, is_url
from ..storage import DirectoryStorage, OpenFile, RangeFile, Storage, ZipStorage
from .backend import Backend
from .dialect import Dialect
from .n5.dialect import N5Dialect
from .n5.metadata import VERSION_KEY, is_dataset
from .tree import HISTORY_SUFFIX, TreeBackend
from .zarr2.dialect import Zarr2Dialect
from .zarr3.dialect import Zarr3Dialect

ZARR3, ZARR2, N5 = Zarr3Dialect(), Zarr2Dialect(), N5Dialect()
DIALECTS = (ZARR3, ZARR2, N5)
FAMILIES: dict[Dialect, Sequence[Dialect]] = {ZARR3: (ZARR3, ZARR2), ZARR2: (ZARR2, ZARR3), N5: (N5,)}
STORE_SUFFIXES = (".zarr", ".n5")
_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_FOLDERS_SEARCHED = 200
_ZIP_IS_READ_ONLY = "a zip is read-only; save the changes as a copy (--output, or File > Save a Copy)"


class Found(NamedTuple):
    root: Path
    node: str
    """The path inside the store that was asked for. It may go on past a node, to a chunk or a metadata file."""
    dialect: Dialect | None = None


def parse_location(location: str | os.PathLike[str] | Url, access: Access | None = None) -> Location:
    if isinstance(location, Url):
        return replace(location, access=access) if access else location
    return Url.parse(location, access) if isinstance(location, str) and is_url(location) else local_path(location)


def local_path(location: str | os.PathLike[str] | Url) -> Path:
    if isinstance(location, Url) or is_url(location):
        raise Refusal(f"{parse_location(location)} is remote, and this needs a local file or folder.")
    text = os.fspath(location)
    if text.startswith("file://"):
        from urllib.request import url2pathname

        text = url2pathname(urlsplit(text).path)
    if not text:
        raise NotAStore("No store was named. Give the path of a file or folder.")
    return Path(os.path.abspath(os.path.expanduser(text)))


def find_store(path: Path) -> Found:
    existing = next(candidate for candidate in (path, *path.parents) if candidate.exists())
    if existing.is_file() and _file_kind(existing):
        return Found(existing.resolve(), "" if existing == path else path.relative_to(existing).as_posix())
    if existing != path:
        raise NotAStore(f"{path} does not exist. Check the path.")
    if any(part.endswith(HISTORY_SUFFIX) for part in path.parts):
        raise NotAStore(f"{path} is part of a store's save history. Open the store beside it.")
    # A link from outside may lead into a store, and a link inside a store may lead out of it.
    found = [_find_tree(candidate) for candidate in dict.fromkeys((path, path.resolve()))]
    best = max(filter(None, found), key=lambda store: bool(store.node), default=None)
    if best is None:
        raise NotAStore(
            f"{path} is not an N5, zarr or netCDF store, nor inside one. Open a netCDF or HDF5 file, a zip, "
            "or a folder with zarr.json, .zgroup, .zarray or attributes.json."
        )
    return best._replace(root=best.root.resolve())


def open_backend(found: Found) -> Backend:
    root = found.root
    if found.dialect:
        return TreeBackend(root, DirectoryStorage(root), FAMILIES[found.dialect], None)
    kind = _file_kind(root)
    if kind == "zip":
        return zip_backend(root, ZipStorage(root), _ZIP_IS_READ_ONLY)
    return file_backend(root, OpenFile(root), kind)


def zip_backend(root: Location, storage: ZipStorage, read_only: str) -> Backend:
    dialect = _dialect_at(storage, "") or dialect_below(storage, None)
    if dialect is None:
        storage.close()
        raise NotAStore(f"{root} is a zip with no zarr or N5 store in it. If it holds netCDF files, unpack it.")
    return TreeBackend(root, storage, FAMILIES[dialect], read_only)


def file_backend(root: Location, file: RangeFile, kind: str | None) -> Backend:
    # Imported here, so that a store pays only for its own format's libraries.
    if kind == "hdf5":
        from .netcdf4.backend import Netcdf4Backend as FileBackend
    else:
        from .netcdf3.backend import Netcdf3Backend as FileBackend
    try:
        return FileBackend(root, file)
    except BaseException:
        file.close()
        raise


def _file_kind(path: Path) -> str | None:
    with closing(OpenFile(path)) as file:
        return file_kind(file)


def file_kind(file: RangeFile) -> str | None:
    magic = file.read(0, 4)
    if magic in (b"CDF\x01", b"CDF\x02", b"CDF\x05"):
        return "classic"
    if magic in (b"PK\x03\x04", b"PK\x05\x06"):
        return "zip"
    return "hdf5" if _has_hdf5_signature(file) else None


def _has_hdf5_signature(file: RangeFile) -> bool:
    """It stands at the start, or after a user block of 512 bytes times a power of two."""
    offsets = itertools.takewhile(lambda at: at < file.size, (at and 256 << at for at in itertools.count()))
    return any(file.read(offset, 8) == _HDF5_SIGNATURE for offset in offsets)


def _dialect_at(storage: Storage, folder: str) -> Dialect | None:
    for dialect in DIALECTS:
        try:
            if any(
                storage.size(paths.join(folder, name)) is not None for name in (dialect.array_file, dialect.group_file)
            ):
                return dialect
        except OSError:
            continue
    return None


def dialect_below(storage: Storage, shown: Location | None) -> Dialect | None:
    """For a root with no metadata of its own, as N5 allows and as a lost group file leaves."""
    for folder in itertools.islice(_folders_by_depth(storage), _FOLDERS_SEARCHED):
        if dialect := _dialect_at(storage, folder):
            if folder.endswith(STORE_SUFFIXES) and shown and shown.suffix not in STORE_SUFFIXES:
                raise NotAStore(f"{shown} is a folder of stores. Open one of them, such as {shown / folder}.")
            return dialect
    return None


def _folders_by_depth(storage: Storage) -> Iterator[str]:
    queue = [""]
    for folder in queue:
        yield folder
        try:
            entries = sorted(storage.entries(folder) or ())
        except OSError:
            continue
        queue += [paths.join(folder, e.name) for e in entries if e.is_folder and not e.name.endswith(HISTORY_SUFFIX)]


def _find_tree(path: Path) -> Found | None:
    folder = path if path.is_dir() else path.parent
    line = [(above, _dialect_at(DirectoryStorage(above), "")) for above in (folder, *folder.parents)]
    start = next((at for at, (above, dialect) in enumerate(line) if dialect or above.suffix in STORE_SUFFIXES), None)
    if start is None or line[start][1] is None:
        top = folder if start is None else line[start][0]
        dialect = dialect_below(DirectoryStorage(top), top) if path.is_dir() or start is not None else None
        return dialect and Found(top, _inside(path, top), dialect)

    root, dialect = line[start]
    assert dialect
    gap = False
    for above, other in line[start + 1 :]:
        if dialect is N5 and _holds_n5_root(root):
            break
        if other in FAMILIES[dialect]:
            # Past a folder with no metadata, only a sure sign of a root counts: a stray file must not claim a disk.
            is_root = _holds_n5_root(above) if dialect is N5 else (above / ".zmetadata").exists()
            if not gap or is_root or above.suffix in STORE_SUFFIXES:
                root, dialect, gap = above, other, False
        elif other is None and above.suffix in STORE_SUFFIXES and root.suffix not in STORE_SUFFIXES:
            root = above
        else:
            gap = True
        assert dialect
    return Found(root, _inside(path, root), dialect)


def _inside(path: Path, root: Path) -> str:
    return paths.normalise(path.relative_to(root).as_posix())


def _holds_n5_root(folder: Path) -> bool:
    try:
        return is_n5_root(DirectoryStorage(folder).read(N5.group_file, 0, MAX_METADATA_BYTES) or b"")
    except OSError:
        return False


def is_n5_root(attributes: bytes) -> bool:
    try:
        document = jsontext.load_object(attributes, N5.group_file)
    except BadMetadata:
        return False
    return VERSION_KEY in document and not is_dataset(document)
