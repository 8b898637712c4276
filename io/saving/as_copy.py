"""Saving staged changes to a copy, for a store that cannot or should not be changed."""

from functools import partial
from pathlib import Path

from .. import paths
from ..engine.keyed import KeyedSource
from ..engine.pool import REQUESTS, for_each
from ..errors import Refusal, shown_path
from ..formats.detect import Found, local_path, open_backend
from ..formats.dialect import KeyedAttributes
from ..formats.netcdf import FileBackend
from ..formats.tree import TreeBackend
from ..progress import Progress
from ..storage import Storage
from ..store import Store
from ..transfer.copy import DEFAULT_MEMORY
from .destination import new_destination
from .files import copy_file, copy_range, sync_trees
from .history import check_whole
from .save import save
from .staging import require_space

_DOWNLOAD_BLOCK = 2**23


def save_copy(
    preview: Store,
    destination: str | Path,
    progress: Progress | None = None,
    memory: int = DEFAULT_MEMORY,
    force: bool = False,
) -> Path:
    """Copy the store file by file, then save the changes into the copy. A zip becomes a folder."""
    progress, target = progress or Progress(), local_path(destination)
    check_whole(preview.location)
    with new_destination(target, preview.location if isinstance(preview.location, Path) else None) as draft:
        backend = preview.backend
        if isinstance(backend, FileBackend):
            require_space(draft.parent, backend.file.size)
            with open(draft, "wb") as file:
                copy_range(backend.file, 0, backend.file.size, file, progress)
        else:
            assert isinstance(backend, TreeBackend)
            _copy_files(backend, _files_of(preview, backend), draft, progress)
        dialect = backend.dialects[0] if isinstance(backend, TreeBackend) else None
        with Store(open_backend(Found(draft, "", dialect))) as copy:
            save(copy.with_changes(preview.changes), progress, memory, force)
        sync_trees([draft])
    return target


def _files_of(preview: Store, backend: TreeBackend) -> dict[str, int | None]:
    """Each file's size. Where the server does not list, each key that there could be, with None."""
    if backend.storage.can_list:
        return dict(backend.storage.files(""))
    keys, records = [], [node.record for node in preview.with_changes(()).walk()]
    backend.listing_caveat(record.path for record in records if not record.encoding and not record.problem)
    for record in records:
        if record.problem:
            raise Refusal(
                f"{shown_path(record.path)} cannot be read ({record.problem}), and the server does not list its files, "
                "so they cannot be copied. Convert the other nodes with --node."
            )
        keys += [paths.join(record.path, name) for name in (*record.documents, *backend.files_in(record.path))]
        if isinstance(encoding := record.encoding, KeyedAttributes):
            source = KeyedSource(backend.storage, record.path, encoding.keys, encoding.file_grid)
            keys += map(source.file, source.to_probe(source.grid.count))
        elif consolidated := backend.dialect_of(record).consolidated_file:
            keys.append(paths.join(record.path, consolidated))
    return dict.fromkeys(keys)


def _copy_files(backend: TreeBackend, files: dict[str, int | None], draft: Path, progress: Progress) -> None:
    storage = backend.storage
    require_space(draft.parent, sum(size or 0 for size in files.values()))
    progress.begin("Copying the store", sum(size or 1 for size in files.values()))
    draft.mkdir()

    def copy(key: str) -> None:
        if not all(map(paths.is_file_name, key.split("/"))):
            raise Refusal(f"The name {key!r} would lead outside the copy.")
        size = storage.size(key) if files[key] is None else files[key]
        if size is not None:
            (draft / key).parent.mkdir(parents=True, exist_ok=True)
            if storage.is_remote:
                _download(storage, key, size, draft / key, progress)
            else:
                copy_file(partial(storage.read, key), draft / key)
        progress.advance(files[key] or 1)

    for_each(copy, files, REQUESTS if storage.is_remote else 1)


def _download(storage: Storage, key: str, size: int, target: Path, progress: Progress) -> None:
    with open(target, "xb") as file:  # where case is ignored, two keys may come to one name
        while file.tell() < size:
            progress.check()
            if not (block := storage.read(key, file.tell(), _DOWNLOAD_BLOCK)):
                raise Refusal(f"{key!r} was removed or cut while the store was being copied. Try again later.")
            file.write(block)
