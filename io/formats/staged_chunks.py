"""Making the files that staged edits to chunk files come to."""

import os
import shutil
from pathlib import Path

from .. import paths
from ..engine.pool import for_each
from ..errors import SaveFailed, shown_path
from ..saving.files import copy_permissions, is_chunk_name
from ..saving.staging import Staging
from ..storage import Storage
from ..storage.staged import Layer


def write_staged_chunks(layer: Layer, disk: Storage, staging: Staging) -> tuple[Path, set[str]]:
    """A folder of new chunks, and the names in the array's folder that it replaces.

    A folder of chunks is swapped whole, so the chunks in it that stay as they are get linked into the new one.
    """
    path, new_chunks = layer.folder, staging.new_path()
    folder = staging.location / path
    before, after = ({key for key, _ in storage.files(path) if is_chunk_name(key)} for storage in (disk, layer))
    candidates, written = sorted(filter(layer.may_differ, after)), set[str]()
    new_chunks.mkdir()
    staging.progress.begin(f"Mending the chunks of {shown_path(path)}", len(candidates))

    def write(key: str) -> None:
        data = layer.read(paths.join(path, key))
        if data is not None and (key not in before or data != disk.read(paths.join(path, key))):
            staging.require_space(len(data))
            (new_chunks / key).parent.mkdir(parents=True, exist_ok=True)
            (new_chunks / key).write_bytes(data)
            if (new_chunks / key).read_bytes() != data:
                raise SaveFailed(f"{shown_path(path)}: the new chunk {key} reads back differently. Check the disk.")
            written.add(key)
        staging.progress.advance()

    for_each(write, candidates)
    copy_permissions(new_chunks, next(filter(Path.is_file, folder.iterdir()), folder), folder)
    replaced = {_top(key) for key in written | (before - after)}
    for key in after - written:
        if _top(key) in replaced:
            (new_chunks / key).parent.mkdir(parents=True, exist_ok=True)
            try:
                os.link(folder / key, new_chunks / key, follow_symlinks=False)
            except (OSError, NotImplementedError):  # a file system without hard links
                shutil.copy2(folder / key, new_chunks / key, follow_symlinks=False)
    return new_chunks, replaced


def _top(key: str) -> str:
    return key.partition("/")[0]
