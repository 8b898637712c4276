import os
from contextlib import ExitStack, suppress
from datetime import datetime

from ..changes.base import node_differences
from ..changes.planning import check_relabels
from ..errors import Cancelled, ChunkscopeError, Refusal, shown_path
from ..progress import Progress
from ..store import Store
from ..transfer.copy import DEFAULT_MEMORY
from .files import remove, sync, sync_trees
from .history import History
from .journal import SWAPPING, Save
from .staging import Edit, Staging
from .steps import new


def save(
    preview: Store, progress: Progress | None = None, memory: int = DEFAULT_MEMORY, force: bool = False
) -> Save | None:
    """Write a preview's staged changes, all or none. None if they come to nothing.

    Afterwards the store must be opened again: what was read of it is out of date.
    `force` saves a relabel even if the chunks cannot be read under it.
    """
    edits = [Edit(preview.stored_record(path), preview[path]) for path in preview.edited_paths]
    edits = [edit for edit in edits if any(node_differences(edit.stored, edit.node.record))]
    if not edits:
        return None
    check_savable(preview, force)

    history = preview.history
    with history.writing(), ExitStack() as held:
        if (last := history.last()) and last.is_interrupted:
            history.undo(last)
        staging = Staging(history.location, history.work, progress or Progress(), memory, held)
        try:
            preview.backend.prepare_save(edits, staging)
            saved = _journal(history, staging, [f"{shown_path(c.path)}: {c.summary}" for c in preview.changes])
        except (Cancelled, KeyboardInterrupt):
            _keep_only_resumable(staging)
            raise
        except BaseException:
            remove(history.work)
            raise
        remove(history.work)
        _swap(saved)
    return saved


def check_savable(preview: Store, force: bool = False) -> None:
    if reason := preview.backend.read_only_reason:
        raise Refusal(f"{preview.location} cannot be changed: {reason}.")
    if not force:
        check_relabels(preview)


def recover(history: History) -> bool:
    """Undo an interrupted save, if there is one. A store is opened for editing only after this."""
    if not history.is_interrupted:
        return False
    history.revert()
    return True


def _journal(history: History, staging: Staging, summary: list[str]) -> Save:
    staging.progress.begin("Flushing to disk")
    sync_trees(path for _, path in staging.steps if path)
    staging.progress.begin("Swapping")
    for check in staging.checks:
        check()
    staging.forget_checkpoints()
    time = datetime.now().astimezone().isoformat(timespec="seconds")
    steps = [step for step, _ in staging.steps]
    saved = Save(history.location, history.new_save_folder(), SWAPPING, time, summary, steps, {})
    for position, (_, path) in enumerate(staging.steps):
        if path:
            os.rename(path, new(saved.slot(position)))
    saved.watched = {array: saved.unmoved_chunks_digest(array) for array in staging.watched}
    for folder in (saved.folder, saved.folder.parent, history.folder, history.folder.parent):
        sync(folder)
    return saved


def _swap(saved: Save) -> None:
    try:
        saved.swap()
    except BaseException:
        # If this fails too, the journal stays, and the next write or revert tries again.
        with suppress(OSError, ChunkscopeError):
            saved.state = SWAPPING
            saved.undo()
        raise


def _keep_only_resumable(staging: Staging) -> None:
    for path in staging.folder.glob("new-*"):
        remove(path)
