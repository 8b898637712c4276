"""Writing a new store, from a conversion's plan or from arrays in memory."""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import dtypes, paths
from ..attributes.value import Attribute
from ..engine.outlet import FolderOutlet, SharedOutlet
from ..engine.reader import Reader
from ..engine.work import HERE, Runner
from ..errors import SaveFailed, shown_path
from ..formats.detect import DIALECTS, Found, local_path, open_backend
from ..formats.dialect import Dialect, KeyedAttributes
from ..formats.registry import factory_for
from ..nodes import Array
from ..progress import Progress
from ..remote.url import Location, Url
from ..saving.destination import new_destination, open_gate
from ..saving.files import sync_trees
from ..saving.staging import require_space
from ..spec import Adjustment, ArraySpec
from ..store import Store
from ..transfer.copy import DEFAULT_MEMORY
from .fitting import NewNode, fit_nodes
from .portable import Portable, memory_feed
from .writer import Writer, documents_of, make_folders, write_documents

if TYPE_CHECKING:
    from ..saving.upload import Upload


def write_store(
    destination: Location,
    nodes: Sequence[NewNode],
    progress: Progress,
    memory: int,
    source: Store | None = None,
    job: str | None = None,
    needed_bytes: int = 0,
    last_check: Callable[[], None] = lambda: None,
    runner: Runner = HERE,
) -> None:
    """netCDF is always written here, and to a file."""
    factory = nodes[0].record.factory
    dialect = next((dialect for dialect in DIALECTS if dialect.factory is factory), None)
    reading = runner.reading(source) if source else runner
    if isinstance(destination, Url):
        from ..saving.upload import new_upload

        assert dialect and job
        arrays = [node.record.path for node in nodes if node.record.encoding]
        others = [paths.join(node.record.path, name) for node in nodes for name in node.other_files]
        files = [*documents_of(nodes, dialect), *others]
        with new_upload(destination, job, arrays, files, not runner.is_local, progress) as upload:
            writer = Writer(upload.folder / "store", nodes, progress, memory, reading)
            with writer.keeping_work():
                _upload(writer, dialect, upload, runner, last_check)
        return
    with new_destination(destination, source.location if source else None, job) as draft:
        if not draft.exists():
            require_space(draft.parent, needed_bytes)
        writer = Writer(draft, nodes, progress, memory, reading)
        with writer.keeping_work():
            _write_draft(writer, dialect)
            with ThreadPoolExecutor(1) as beside, Store(open_backend(Found(draft, "", dialect))) as written:
                flushed = beside.submit(sync_trees, [draft])  # the disk works while the processor reads back
                _verify(writer, written, lambda array: array.stored, runner)
                progress.begin("Flushing to disk")
                flushed.result()
            last_check()


def _write_draft(writer: Writer, dialect: Dialect | None) -> None:
    if dialect:
        make_folders(writer.path, writer.nodes)
        if writer.runner.is_local:
            writer.fill_tree(FolderOutlet(writer.path))
        else:
            with open_gate(writer.path.parent) as gate:
                writer.fill_tree(SharedOutlet(writer.path, gate), SharedOutlet(gate, gate))
        write_documents(writer.path, writer.nodes, dialect)
    elif writer.nodes[0].record.factory.name == "netcdf4":
        from ..formats.netcdf4.creating import write_netcdf4

        write_netcdf4(writer)
    else:
        from ..formats.netcdf3.creating import write_classic

        write_classic(writer)


def _upload(writer: Writer, dialect: Dialect, upload: "Upload", runner: Runner, last_check: Callable[[], None]) -> None:
    """The chunks are read back by the metadata that is still on this machine."""

    def uploaded(array: Array) -> Reader:
        encoding = array.encoding
        assert isinstance(encoding, KeyedAttributes)
        source = encoding.source(upload.outlet.storage, array.path)
        return Reader(array.path, source, encoding.pipeline, encoding.spec.dtype, encoding.spec.fill)

    make_folders(writer.path, writer.nodes)
    write_documents(writer.path, writer.nodes, dialect)
    writer.fill_tree(upload.outlet, None if runner.is_local else upload.temporary)
    with Store(open_backend(Found(writer.path, "", dialect))) as written:
        _verify(writer, written, uploaded, runner)
    last_check()
    upload.publish(writer.path, writer.progress)


def _verify(writer: Writer, written: Store, reader_of: Callable[[Array], Reader], runner: Runner) -> None:
    for record in (node.record for node in writer.nodes):
        found = written[record.path]
        texts = [{name: a.text.rstrip("\0") for name, a in r.attributes.items()} for r in (record, found.record)]
        if found.problem or texts[0] != texts[1]:
            why = found.problem or "its attributes differ from those written"
            raise SaveFailed(f"{shown_path(record.path)} cannot be read back: {why}. Nothing was left behind.")
    for path, transfer in writer.transfers.items():
        transfer.verify(reader_of(written.array(path)), writer.progress, runner)


def new_group(path: str, attributes: Mapping[str, Any] | None = None) -> Portable:
    """Attribute values are JSON values or numpy numbers."""
    typed = {
        name: Attribute.from_numbers(value) if isinstance(value, np.ndarray | np.number) else Attribute.from_json(value)
        for name, value in (attributes or {}).items()
    }
    return Portable(paths.normalise(path), typed)


def new_array(
    path: str,
    values: np.ndarray,
    spec: ArraySpec | None = None,
    attributes: Mapping[str, Any] | None = None,
    sparse: bool = False,
) -> Portable:
    """`_FillValue` among the attributes goes wherever the format keeps it. `sparse` leaves out all-fill chunks."""
    node = new_group(path, attributes)
    node.spec = spec or ArraySpec(values.shape, values.dtype)
    if mask := node.attributes.pop("_FillValue", None):
        node.mask = node.spec.dtype.type(mask.value)
        node.spec = replace(node.spec, fill=node.mask) if node.spec.fill is None else node.spec
    node.feed = memory_feed(node.path, values.astype(dtypes.native(node.spec.dtype), copy=False), node.spec, sparse)
    return node


def create_store(destination: str | os.PathLike[str], to: str, nodes: Sequence[Portable]) -> list[Adjustment]:
    """Write a store from `new_array` and `new_group` nodes. Groups that are only implied are made too."""
    by_path = {node.path: node for node in nodes}
    for path in {above for node in nodes for above in paths.ancestors(node.path)} - by_path.keys():
        by_path[path] = new_group(path)
    for node in by_path.values():
        holders = (by_path[above].attributes for above in paths.ancestors(node.path))
        node.in_image = node.spec is not None and any("multiscales" in names or "ome" in names for names in holders)
        node.names_are_own = not node.in_image
    ordered = sorted(by_path.values(), key=lambda node: node.path.count("/") + bool(node.path))
    fitted = fit_nodes(ordered, factory_for(to), [], None)
    write_store(local_path(destination), fitted, Progress(), DEFAULT_MEMORY)
    return [adjustment for node in fitted for adjustment in node.record.adjustments]
