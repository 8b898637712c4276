"""Saving edits to a classic file: a patched header where it fits, else a copy with the data moved along."""

import copy
from collections.abc import Sequence
from contextlib import closing

from ...errors import Refusal, SaveFailed
from ...saving.files import copy_range, range_digest
from ...saving.single_file import guard_file, stage_patched
from ...saving.staging import Edit, Staging
from ...storage import OpenFile
from ...storage.ranges import PatchedFile
from ...store import Store
from ...transfer.checkpoint import Checkpoint
from ..netcdf import check_attributes_written
from .attributes import raw_attributes
from .backend import Netcdf3Backend
from .header import Header, header_bytes
from .writing import HEADER_SLACK, ClassicSink, lay_out


def prepare_save(backend: Netcdf3Backend, edits: Sequence[Edit], staging: Staging) -> None:
    guard_file(backend.file, staging)
    header = _edited_header(backend, edits)
    data_start = min((variable.begin for variable in header.variables), default=backend.file.size)
    if any(edit.node.record.reencoding for edit in edits):
        _rewrite(backend, header, edits, staging)
    elif len(new := header_bytes(header)) <= data_start:
        patched = PatchedFile(backend.file)
        patched.write(0, new.ljust(backend.header_length, b"\0"))
        check_attributes_written(Netcdf3Backend(backend.location, patched), edits)
        stage_patched(patched, 0, staging)
    else:
        _move_data(backend, header, data_start, edits, staging)


def _edited_header(backend: Netcdf3Backend, edits: Sequence[Edit]) -> Header:
    header = copy.deepcopy(backend.header)
    variables = header.by_path()
    for record in (edit.node.record for edit in edits):
        owner = variables[record.path] if record.path else header
        owner.attributes = raw_attributes(record.attributes, owner.attributes)
        if record.encoding:
            variables[record.path].dtype = record.encoding.spec.dtype
        if record.reencoding:
            variable = variables[record.path]
            variable.dimension_ids = list(record.reencoding.mapping.moved(tuple(variable.dimension_ids)))
        if not record.path:
            header.dimensions = [
                (new, size) for new, (_, size) in zip(record.dimensions, header.dimensions, strict=True)
            ]
    return header


def _move_data(backend: Netcdf3Backend, header: Header, start: int, edits: Sequence[Edit], staging: Staging) -> None:
    shift = len(header_bytes(header)) - start + HEADER_SLACK * bool(header.variables)
    for variable in header.variables:
        variable.begin += shift
    try:
        new = header_bytes(header)
    except OverflowError:
        raise Refusal("The larger header would push data past CDF-1's 2 GiB limit. Convert it to netCDF-4.") from None
    length = max(0, backend.file.size - start)
    staging.require_space(start + shift + length)
    path = staging.new_path()
    with open(path, "wb") as file:
        file.write(new.ljust(start + shift, b"\0"))
        digest = copy_range(backend.file, start, length, file, staging.progress)
    with closing(Netcdf3Backend(path, OpenFile(path))) as written:
        check_attributes_written(written, edits)
        if range_digest(written.file, start + shift, length) != digest:
            raise SaveFailed("The copy reads back differently from the file. Check the disk and try again.")
    staging.replace("", path)


def _rewrite(backend: Netcdf3Backend, header: Header, edits: Sequence[Edit], staging: Staging) -> None:
    header.records = backend.header.record_count(backend.file.size)
    for variable in header.variables:
        if any(header.dimensions[at][1] == 0 for at in variable.dimension_ids[1:]):
            raise Refusal(f"/{variable.name}: in classic netCDF the unlimited dimension must stay first.")
    store, path, size = edits[0].node.store, staging.new_path(), lay_out(header)
    staging.require_space(size)
    transfers = {}
    with open(path, "wb") as file:
        file.write(header_bytes(header))
        file.truncate(size)
        for name, variable in header.by_path().items():
            transfer = store.array(name).transfer(ClassicSink(file, header, variable), staging.memory)
            transfer.run(staging.folder, Checkpoint(None), staging.progress)
            transfers[name] = transfer
    with Store(Netcdf3Backend(path, OpenFile(path))) as written:
        check_attributes_written(written.backend, edits)
        for name, transfer in transfers.items():
            transfer.verify(written.array(name).stored, staging.progress)
    staging.replace("", path)
