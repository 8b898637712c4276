"""Saving staged changes to a copy, for a store that cannot or should not be changed."""

from functools import partial
from pathlib import Path

from ..errors import Refusal
from ..formats.detect import Found, local_path, open_backend
from ..formats.netcdf import FileBackend
from ..formats.tree import TreeBackend
from ..progress import Progress
from ..store import Store
from ..transfer.copy import DEFAULT_MEMORY
from .destination import new_destination
from .files import copy_file, copy_range, sync_trees
from .history import check_whole
from .save import save
from .staging import require_space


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
    with new_destination(target, preview.location) as draft:
        backend = preview.backend
        if isinstance(backend, FileBackend):
            require_space(draft.parent, backend.file.size)
            with open(draft, "wb") as file:
                copy_range(backend.file, 0, backend.file.size, file, progress)
        else:
            assert isinstance(backend, TreeBackend)
            _copy_files(backend, draft, progress)
        dialect = backend.dialects[0] if isinstance(backend, TreeBackend) else None
        with Store(open_backend(Found(draft, "", dialect))) as copy:
            save(copy.with_changes(preview.changes), progress, memory, force)
        sync_trees([draft])
    return target


def _copy_files(backend: TreeBackend, draft: Path, progress: Progress) -> None:
    files = dict(backend.storage.files(""))
    require_space(draft.parent, sum(files.values()))
    progress.begin("Copying the store", sum(files.values()))
    draft.mkdir()
    for key, size in files.items():
        if not (draft / key).is_relative_to(draft):
            raise Refusal(f"The name {key!r} would lead outside the copy.")
        (draft / key).parent.mkdir(parents=True, exist_ok=True)
        copy_file(partial(backend.storage.read, key), draft / key)
        progress.advance(size)
