"""Saving edits to a tree of folders."""

import os
import shutil
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .. import jsontext, paths
from ..engine.outlet import FolderOutlet
from ..engine.reader import Reader
from ..errors import BadMetadata, Refusal, SaveFailed, shown_path
from ..nodes import Array
from ..saving.files import chunk_listing_digest, copy_permissions, is_chunk_name
from ..saving.staging import Edit, Staging
from ..storage import DirectoryStorage
from ..storage.staged import Layer
from ..transfer.estimate import estimated_bytes
from .dialect import Dialect, KeyedAttributes
from .staged_chunks import write_staged_chunks
from .tree import TreeBackend

_ARRAY_FILES = (".zarray", "zarr.json")


@dataclass
class _NodeSave:
    path: str
    defining_file: str
    """The file without which no reader takes the folder for a node."""
    documents: Mapping[str, bytes]
    """The node's own metadata files, as they will be."""
    changed: dict[str, bytes]
    removed: list[str]
    new_chunks: Path | None = None
    replaced_chunks: Collection[str] | None = None
    """The names in the array's folder that `new_chunks` takes the place of, if not all chunks."""


def prepare_tree_save(backend: TreeBackend, edits: Sequence[Edit], staging: Staging) -> None:
    _check_unchanged(backend, edits)
    staging.check_before_swap(lambda: _check_unchanged(backend, edits))
    saves = [_prepare_node(backend, edit, staging) for edit in edits]
    consolidated = _refreshed_consolidated(backend, edits, saves)

    if sum(len(save.changed) for save in saves) <= 1 and not any(save.new_chunks or save.removed for save in saves):
        files = {paths.join(save.path, name): data for save in saves for name, data in save.changed.items()}
        for key, data in (files | consolidated).items():
            staging.replace(key, staging.write(data))
        return

    # Several files cannot change at once. So each node first loses the file that makes it a node, and gets it
    # back last: other programs then meet an error, never a mixture of old and new.
    defining, others = dict(consolidated), {}
    for save in saves:
        key = paths.join(save.path, save.defining_file)
        if (data := save.documents.get(save.defining_file)) is not None:
            defining.setdefault(key, data)
        others |= {
            paths.join(save.path, name): data
            for name, data in save.changed.items()
            if paths.join(save.path, name) not in defining
        }
    for key in (*defining, *(paths.join(save.path, name) for save in saves for name in save.removed)):
        staging.take_out(key)
    for key, data in others.items():
        staging.replace(key, staging.write(data))
    for save in saves:
        if save.new_chunks:
            _swap_chunks(save.path, save.new_chunks, save.replaced_chunks, staging)
    for key, data in reversed(defining.items()):
        staging.put_in(key, staging.write(data))


def _check_unchanged(backend: TreeBackend, edits: Sequence[Edit]) -> None:
    for edit in edits:
        now = backend.record(edit.stored.path)
        if now is None or now.documents != edit.stored.documents:
            raise Refusal(
                f"{shown_path(edit.stored.path)} has been changed by another program since it was opened. "
                "Reload the store, then save again."
            )


def _prepare_node(backend: TreeBackend, edit: Edit, staging: Staging) -> _NodeSave:
    node, dialect, files = edit.node, backend.dialect_of(edit.node.record), edit.node.record.folder
    assert files
    documents = files.documents(node.record)
    differing = {
        name: data
        for name, data in {**files.written, **documents}.items()
        if data != backend.storage.read(paths.join(node.path, name))
    }
    save = _NodeSave(
        node.path,
        dialect.array_file if dialect.array_file in documents else dialect.group_file,
        documents,
        {name: data for name, data in differing.items() if data is not None},
        [name for name, data in differing.items() if data is None],
    )
    if not edit.stored.problem and (problem := files.parsed(node.path, dialect, documents).problem):
        raise Refusal(f"{shown_path(node.path)}: the edited metadata would not be valid: {problem}.")
    if isinstance(node, Array) and (edit.changes_encoding or files.chunk_edits):
        folder = staging.location / node.path
        for name in _ARRAY_FILES:
            if name != dialect.array_file and name not in save.removed and (folder / name).exists():
                raise Refusal(
                    f"{shown_path(node.path)} is also described by {name}, whose readers would get wrong values "
                    "after this change. Remove the metadata that you no longer use, then try again."
                )
        staging.watch(node.path)
        if node.needs_new_chunks():
            save.new_chunks = _write_chunks(node, folder, save, staging)
        elif isinstance(files.storage, Layer):
            _guard_chunks(node.path, folder, staging)
            save.new_chunks, save.replaced_chunks = write_staged_chunks(files.storage, backend.storage, staging)
    return save


def _guard_chunks(path: str, folder: Path, staging: Staging) -> str:
    listing = chunk_listing_digest(folder)

    def check_chunks_unchanged() -> None:
        if chunk_listing_digest(folder) != listing:
            raise Refusal(f"Another program wrote to {shown_path(path)} during the save. Try again when it is done.")

    staging.check_before_swap(check_chunks_unchanged)
    return listing


def _write_chunks(array: Array, folder: Path, save: _NodeSave, staging: Staging) -> Path:
    encoding, listing = array.encoding, _guard_chunks(array.path, folder, staging)
    assert isinstance(encoding, KeyedAttributes)
    mapping = array.feed().mapping
    job = repr(
        (
            array.path,
            listing,
            dict(save.documents),
            array.record.folder and array.record.folder.chunk_edits,
            encoding.document,
            mapping.description,
            array.stored_encoding.spec,
            staging.memory,
        )
    )
    new_chunks, checkpoint = staging.resumable_folder(job)
    transfer = array.transfer(encoding.sink(FolderOutlet(new_chunks), ""), staging.memory)
    if not checkpoint.digests:
        staging.require_space(estimated_bytes(transfer.feed, encoding, transfer.keeps_gaps) + transfer.scratch_bytes)
    transfer.run(staging.folder, checkpoint, staging.progress)
    source = encoding.source(DirectoryStorage(new_chunks), "")
    transfer.verify(
        Reader(array.path, source, encoding.pipeline, encoding.spec.dtype, encoding.spec.fill), staging.progress
    )
    copy_permissions(new_chunks, folder / save.defining_file, folder)
    return new_chunks


def _swap_chunks(path: str, new_chunks: Path, replaced: Collection[str] | None, staging: Staging) -> None:
    folder = staging.location / path
    for name in sorted(filter(is_chunk_name, os.listdir(folder)) if replaced is None else replaced):
        _carry_unrelated(folder, name, new_chunks)
        staging.take_out(paths.join(path, name))
    for name in sorted(os.listdir(new_chunks)):
        staging.put_in(paths.join(path, name), new_chunks / name)


def _carry_unrelated(folder: Path, top: str, new_chunks: Path) -> None:
    """Files that someone keeps among the chunks stay where they are."""
    for parent, _, names in os.walk(folder / top):
        for name in names:
            key = Path(parent, name).relative_to(folder)
            if not is_chunk_name(key.as_posix()):
                (new_chunks / key).parent.mkdir(parents=True, exist_ok=True)
                (new_chunks / key).unlink(missing_ok=True)
                shutil.copy2(folder / key, new_chunks / key, follow_symlinks=False)


def _refreshed_consolidated(backend: TreeBackend, edits: Sequence[Edit], saves: list[_NodeSave]) -> dict[str, bytes]:
    """Each consolidated file at or above an edited node, outermost first. Until refreshed, it hides the edit."""
    pending = {paths.join(save.path, name): data for save in saves for name, data in save.changed.items()}
    holders: dict[tuple[str, Dialect], list[_NodeSave]] = {}
    for edit, save in zip(edits, saves, strict=True):
        for group in (save.path, *paths.ancestors(save.path)):
            holders.setdefault((group, backend.dialect_of(edit.node.record)), []).append(save)

    removed = {paths.join(save.path, name) for save in saves for name in save.removed}

    refreshed = {}
    for (group, dialect), below in sorted(holders.items(), key=lambda item: len(item[0][0])):
        key = paths.join(group, dialect.consolidated_file or "")
        data = (pending.get(key) or backend.storage.read(key)) if dialect.consolidated_file else None
        if data is None or key in removed:
            continue
        try:
            document = jsontext.load_object(data, key)
        except BadMetadata as error:
            if dialect.consolidated_file == dialect.group_file:
                continue  # no reader can open this group, so none can be misled by it
            raise SaveFailed(
                f"{error}, so it cannot be kept up to date. Mend or remove it, then save again."
            ) from error
        if dialect.is_consolidated(document):
            for save in below:
                with suppress(BadMetadata):  # a file that is still damaged keeps its last good copy
                    documents = {name: jsontext.load_object(text, name) for name, text in save.documents.items()}
                    dialect.reconsolidate(document, paths.relative(save.path, group), documents)
            refreshed[key] = jsontext.dump_like(document, data)
    return refreshed
