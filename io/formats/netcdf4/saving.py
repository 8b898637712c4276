"""Saving edits to a netCDF-4 file: attributes as a patch, anything else as a rewrite."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

from ...errors import SaveFailed, explain
from ...nodes import Array
from ...saving.single_file import guard_file, stage_patched
from ...saving.staging import Edit, Staging
from ...storage import OpenFile
from ...storage.ranges import PatchedFile, RangeStream
from ...store import Store
from ...transfer.checkpoint import Checkpoint
from ...transfer.estimate import estimated_bytes
from ..netcdf import check_attributes_written
from .attributes import edit_attributes
from .backend import Netcdf4Backend
from .dimensions import rename_dimensions
from .factory import Netcdf4Attributes
from .hdf5 import h5
from .rewrite import Rewrite
from .writing import dataset_sink


def prepare_save(backend: Netcdf4Backend, edits: Sequence[Edit], staging: Staging) -> None:
    guard_file(backend.file, staging)
    try:
        if any(edit.changes_encoding for edit in edits):
            _rewrite(backend, edits, staging)
        else:
            _patch(backend, edits, staging)
    except (RuntimeError, KeyError, ValueError, TypeError) as error:
        raise SaveFailed(f"HDF5 could not write the changes ({explain(error)}).") from error


def _patch(backend: Netcdf4Backend, edits: Sequence[Edit], staging: Staging) -> None:
    patched = PatchedFile(backend.file)
    with h5.File(RangeStream(patched), "r+") as file:
        for edit in edits:
            edit_attributes(file[backend.structure.open(edit.node.path).name], edit.node.record.attributes)
        _rename_dimensions(file, edits)
    with closing(Netcdf4Backend(backend.location, patched)) as written:
        check_attributes_written(written, edits)
    stage_patched(patched, backend.hdf5.userblock_size, staging)


def _rename_dimensions(file: Any, edits: Sequence[Edit]) -> None:
    for edit in (edit for edit in edits if edit.stored.dimensions):
        rename_dimensions(file[edit.node.path or "/"], edit.stored.dimensions, edit.node.record.dimensions)


def _rewrite(backend: Netcdf4Backend, edits: Sequence[Edit], staging: Staging) -> None:
    arrays = [edit.node for edit in edits if isinstance(edit.node, Array) and edit.node.record.reencoding]
    growth = sum(estimated_bytes(array.feed(), array.encoding) - array.stored_bytes() for array in arrays)
    staging.require_space(backend.file.size + growth)
    path, transfers = staging.new_path(), {}
    rewrite = Rewrite(backend, {edit.node.path: edit.node.record for edit in edits}, path, staging.progress)
    with rewrite.file:
        rewrite.copy()
        _rename_dimensions(rewrite.file, edits)
        for array in arrays:
            assert isinstance(array.encoding, Netcdf4Attributes)
            transfer = array.transfer(dataset_sink(rewrite.emptied[array.path], array.encoding), staging.memory)
            staging.require_space(transfer.scratch_bytes)
            transfer.run(staging.folder, Checkpoint(None), staging.progress)
            transfers[array.path] = transfer
    with open(path, "r+b") as file:
        file.write(backend.file.read(0, backend.hdf5.userblock_size))

    written = Netcdf4Backend(path, OpenFile(path))
    with Store(written) as store:
        check_attributes_written(written, edits)
        rewrite.verify(written.hdf5)
        for name, transfer in transfers.items():
            transfer.verify(store.array(name).stored, staging.progress)
    staging.replace("", path)
