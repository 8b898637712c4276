"""Writing a new store, from a conversion's plan or from arrays in memory."""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import dtypes, paths
from ..attributes.value import Attribute
from ..errors import SaveFailed, shown_path
from ..formats.detect import DIALECTS, Found, local_path, open_backend
from ..formats.registry import factory_for
from ..progress import Progress
from ..saving.destination import new_destination
from ..saving.files import sync_trees
from ..saving.staging import require_space
from ..spec import Adjustment, ArraySpec
from ..store import Store
from ..transfer.copy import DEFAULT_MEMORY
from .fitting import NewNode, fit_nodes
from .portable import Portable, memory_feed
from .writer import Writer, write_tree


def write_store(
    destination: Path,
    nodes: Sequence[NewNode],
    progress: Progress,
    memory: int,
    source: Path | None = None,
    job: str | None = None,
    needed_bytes: int = 0,
    last_check: Callable[[], None] | None = None,
) -> None:
    factory = nodes[0].record.factory
    dialect = next((dialect for dialect in DIALECTS if dialect.factory is factory), None)
    with new_destination(destination, source, job) as draft:
        if not draft.exists():
            require_space(draft.parent, needed_bytes)
        writer = Writer(draft, nodes, progress, memory)
        if dialect:
            write_tree(writer, dialect)
        elif factory.name == "netcdf4":
            from ..formats.netcdf4.creating import write_netcdf4

            write_netcdf4(writer)
        else:
            from ..formats.netcdf3.creating import write_classic

            write_classic(writer)
        with ThreadPoolExecutor(1) as beside, Store(open_backend(Found(draft, "", dialect))) as written:
            flushed = beside.submit(sync_trees, [draft])  # the disk works while the processor reads back
            _verify(writer, written)
            progress.begin("Flushing to disk")
            flushed.result()
        if last_check:
            last_check()


def _verify(writer: Writer, written: Store) -> None:
    for record in (node.record for node in writer.nodes):
        found = written[record.path]
        texts = [{name: a.text.rstrip("\0") for name, a in r.attributes.items()} for r in (record, found.record)]
        if found.problem or texts[0] != texts[1]:
            why = found.problem or "its attributes differ from those written"
            raise SaveFailed(f"{shown_path(record.path)} cannot be read back: {why}. Nothing was left behind.")
    for path, transfer in writer.transfers.items():
        transfer.verify(written.array(path).stored, writer.progress)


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
