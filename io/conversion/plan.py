"""A conversion, worked out in full before anything is written."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import xxhash

from .. import paths
from ..attributes.rules import netcdf_name_fault
from ..cached import cached_property
from ..changes.request import EncodingRequest
from ..changes.resolving import resolve, share_out
from ..cluster import runner_at
from ..conventions.links import companions
from ..errors import Refusal, shown_path
from ..formats.factory import METADATA_FILES, Factory
from ..formats.netcdf3.creating import laid_out
from ..formats.netcdf3.factory import FACTORIES as CLASSIC
from ..formats.registry import FACTORIES, factory_for
from ..formats.tree import TreeBackend
from ..nodes import Array, Node
from ..progress import Progress
from ..remote.url import Location, Url
from ..saving.files import chunk_listing_digest, is_chunk_name
from ..saving.history import check_whole
from ..spec import Adjustment
from ..store import Store
from ..text import shortened
from ..transfer.copy import DEFAULT_MEMORY
from ..transfer.estimate import estimated_bytes
from ..transfer.feed import Feed
from .creating import write_store
from .fitting import NewNode, fit_nodes
from .places import cluster_notes, destination_for, destination_notes
from .portable import Portable, portable

_SUFFIXES = {".zarr": "zarr3", ".n5": "n5", ".nc": "netcdf4", ".nc4": "netcdf4", ".h5": "netcdf4", ".cdf": "netcdf3"}


@dataclass
class Conversion:
    source: Node
    destination: Location
    factory: Factory
    nodes: list[NewNode]
    notes: list[str]
    request: EncodingRequest
    scheduler: str | None = None
    """The address of the Dask cluster that does the work."""

    @cached_property
    def estimated_bytes(self) -> int:
        """From encoding a few chunks of each array."""
        arrays = ((node.feed, node.record.encoding) for node in self.nodes)
        return sum(estimated_bytes(feed, encoding) for feed, encoding in arrays if feed and encoding)

    def run(self, progress: Progress | None = None, memory: int = DEFAULT_MEMORY) -> None:
        """Write the store, read it back, and only then give it its name. An interrupted run goes on when repeated."""
        before = self._source_state()

        def check_source() -> None:
            if self._source_state() != before:
                raise Refusal(f"Another program wrote to {self.source.store.location} meanwhile. Try again later.")

        store = self.source.store
        arrays = [
            (node.record.path, node.record.encoding.spec, node.feed.mapping.description, _reading(store, node.feed))
            for node in self.nodes
            if node.record.encoding and node.feed
        ]
        job = repr((str(store.location), self.source.path, before, self.factory.title, arrays, memory))
        with runner_at(self.scheduler) as runner:
            write_store(
                self.destination,
                self.nodes,
                progress or Progress(),
                memory,
                source=self.source.store,
                job=xxhash.xxh3_128_hexdigest(job.encode("utf-8", "backslashreplace")),
                needed_bytes=self._bytes_to_reserve(),
                last_check=check_source,
                runner=runner,
            )

    def _bytes_to_reserve(self) -> int:
        """The data is sampled only if it might not fit uncompressed."""
        if isinstance(self.destination, Url):
            return 0
        specs = [node.record.encoding.spec for node in self.nodes if node.record.encoding]
        plain, free = sum(spec.nbytes for spec in specs), shutil.disk_usage(self.destination.parent).free
        return plain if 2 * plain < free else self.estimated_bytes

    def _source_state(self) -> list[object]:
        location = self.source.store.location
        if isinstance(location, Url):
            from ..remote.state import remote_state

            return remote_state(self.source.store.backend, [node.feed.reader.path for node in self.nodes if node.feed])
        if location.is_file():
            return [location.stat().st_size, location.stat().st_mtime_ns]
        folders = (location / node.feed.reader.path for node in self.nodes if node.feed)
        return [chunk_listing_digest(folder) for folder in folders if folder.is_dir()]


def _reading(store: Store, feed: Feed) -> object:
    """How a source's bytes are understood. A relabel or a repair changes that, though no chunk changes."""
    array = store.array(feed.reader.path)
    repairs = [change.summary for change in store.changes_at(array.path)]
    return array.stored_encoding.spec, getattr(array.stored_encoding, "document", None), repairs


def format_for(destination: Location, source: Store) -> str:
    """The format that a name suggests. Within one family, as for .zarr, the source's own version stays."""
    suggested = _SUFFIXES.get(destination.suffix.lower())
    if suggested is None:
        raise Refusal(f"The name {destination.name!r} tells no format. Give --to with one of {', '.join(FACTORIES)}.")
    is_same_family = suggested[:4] == source.format[:4] and destination.suffix.lower() in (".zarr", ".nc")
    return source.format if is_same_family else suggested


def plan_conversion(
    node: Node,
    destination: str | os.PathLike[str] | Url,
    to: str | None = None,
    request: EncodingRequest | None = None,
    progress: Progress | None = None,
    scheduler: str | None = None,
) -> Conversion:
    """Staged changes are converted along. Raises a Refusal for what the target cannot hold."""
    target, request = destination_for(destination, node.store.location), request or EncodingRequest()
    if target.suffix.lower() == ".zip":
        raise Refusal("A zip cannot be written. Convert to a folder, and zip that.")
    factory = factory_for(to or format_for(target, node.store))
    progress = progress or Progress()
    notes = destination_notes(target, node.store.location, factory)
    check_whole(node.store.location)
    if scheduler:
        notes += cluster_notes(scheduler, (node.store.location, target), factory)
    layout = _layout(node, factory)
    for source in layout:
        if source.problem:
            raise Refusal(
                f"{shown_path(source.path)} cannot be read: {source.problem}. "
                "Mend it first, or convert the other nodes with --node."
            )
    arrays = [source for source in layout if isinstance(source, Array)]
    resolved = resolve(share_out(node, arrays, request, factory, notes), factory, notes, progress)

    def fitted(factory: Factory, notes: list[str]) -> list[NewNode]:
        nodes = [] if "" in layout.values() else [_holding_group(node)]
        for source, path in layout.items():
            nodes.append(portable(source, path, factory, resolved.arrays.get(source)))  # pyright: ignore[reportArgumentType]
            if source is node and isinstance(node, Array) and node.path:
                nodes[-1].leaves_group, nodes[-1].in_image, nodes[-1].names_are_own = True, False, True
            nodes[-1].attributes |= resolved.groups.get(source.path, {})
        return fit_nodes(nodes, factory, notes, progress)

    if factory.name == "netcdf3":
        factory, nodes = _fitted_classic(node, fitted, notes)
    else:
        nodes = fitted(factory, notes)
    _carry_other_files(layout, nodes, notes)
    if caveat := node.store.backend.listing_caveat(source.path for source in layout if not isinstance(source, Array)):
        notes.append(caveat)
    for feed in (new.feed for new in nodes if new.feed and new.feed.reader.source.is_remote):
        progress.begin(f"Listing {shown_path(feed.reader.path)}")
        feed.survey(progress)
    crosses_n5 = factory.first_axis_is_x != node.factory.first_axis_is_x
    if crosses_n5 and not request.transpose and any(array.ndim > 1 for array in arrays):
        notes.append(
            "The axes keep their order. N5 tools list x first, and Python tools such as z5py and napari list it "
            "last, so you may want to reverse them (--transpose reverse, or Transpose in the dialog)."
        )
    return Conversion(node, target, factory, nodes, notes, request, None if factory.is_one_file else scheduler)


def _layout(top: Node, factory: Factory) -> dict[Node, str]:
    """Each node's path in the new store. Coordinates that lie outside the part come along into its root."""
    inside = list(top.store.walk(top.path))
    needed = [node for node in inside if isinstance(node, Array)]
    for array in needed:
        needed += [other for other in dict.fromkeys(companions(array)) if other not in needed] if top.path else []
    outside = [array for array in needed if not paths.is_within(array.path, top.path)]
    if isinstance(top, Array) and (outside or factory.is_one_file):
        stem = top.store.location.name.partition(".")[0]
        layout: dict[Node, str] = {top: top.name or ("data" if netcdf_name_fault(stem) else stem)}
    else:
        layout = {node: paths.relative(node.path, top.path) for node in inside}
    return layout | {array: array.name for array in outside if array.name not in layout.values()}


def _carry_other_files(layout: dict[Node, str], nodes: list[NewNode], notes: list[str]) -> None:
    """Tables, OME-XML and notes that are kept among a store's metadata."""
    by_path, left = {node.record.path: node for node in nodes}, []
    for source, path in layout.items():
        backend = source.store.backend
        if isinstance(backend, TreeBackend):
            for name in backend.files_in(source.path):
                is_chunk = isinstance(source, Array) and is_chunk_name(name)
                if not (is_chunk or name in METADATA_FILES or paths.is_clutter(name)):
                    key = paths.join(source.path, name)
                    by_path[path].other_files[name] = partial(backend.storage.read, key)
                    left.append(key)
    if left:
        fate = (
            "cannot go into netCDF, and stay behind"
            if nodes[0].record.factory.is_one_file
            else "are copied as they are"
        )
        notes.append(f"Files that belong to no array {fate}: {shortened(', '.join(left), 300)}.")


def _holding_group(array: Node) -> Portable:
    """The root around an array that cannot stand alone. It takes the plain attributes of the array's own group."""
    attributes = portable(array.parent, "", array.factory, None).attributes if array.parent else {}
    return Portable("", {name: attribute for name, attribute in attributes.items() if attribute.type != "json"})


def _fitted_classic(source: Node, fitted: "Fitter", notes: list[str]) -> tuple[Factory, list[NewNode]]:
    """The source's own CDF version, else CDF-2; and a later one where types or sizes need it."""
    first = source.factory if source.factory.name == "netcdf3" else CLASSIC[2]
    reason = None
    for factory in (f for f in CLASSIC.values() if f.version >= getattr(first, "version", 2)):
        own_notes: list[str] = []
        try:
            nodes = fitted(factory, own_notes)
            laid_out([node.record for node in nodes])
        except Refusal as refusal:
            if factory.version == 5:
                raise
            reason = str(refusal).partition(";")[0]
            continue
        if reason:
            upgrade = Adjustment("format", f"CDF-{factory.version} is used", reason)
            nodes[0].record = replace(nodes[0].record, adjustments=(upgrade, *nodes[0].record.adjustments))
        notes += own_notes
        return factory, nodes
    raise AssertionError("CDF-5 either fits or refuses")


Fitter = Callable[[Factory, list[str]], list[NewNode]]
