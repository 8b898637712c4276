"""One node under examination, with all that several rules want to know of it, each worked out once."""

import itertools
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any

from .. import jsontext
from ..attributes.value import Attribute
from ..cached import cached_property
from ..changes import Change, DeleteAttribute, RenameAttribute, SetAttribute
from ..changes.files import EditDocument
from ..changes.repairs import itself
from ..engine.grid import Index
from ..engine.shards import ShardedSource
from ..engine.source import REMOTE_GLANCE
from ..engine.work import HERE, Runner
from ..errors import BadMetadata, Refusal
from ..formats.dialect import Dialect, Document, KeyedAttributes
from ..formats.n5.metadata import is_dataset
from ..formats.netcdf import default_fill
from ..formats.zarr2.metadata import DIMENSIONS_KEY
from ..nodes import Array, Node
from ..progress import Progress
from ..saving.files import is_chunk_name
from .anatomy import Anatomy, anatomies
from .blocks import Blocks, sample_blocks
from .registry import Offer, Proof
from .scan import QUICK_LISTING, Scan, scan_array

Scans = dict[Hashable, Scan]
_ATTRIBUTE_CHANGES = (SetAttribute, DeleteAttribute, RenameAttribute)


class Subject:
    def __init__(self, node: Node, deep: bool, progress: Progress, scans: Scans, runner: Runner = HERE) -> None:
        self._runner = runner
        self.node, self.deep, self.progress, self._scans = node, deep, progress, scans
        self.store, self.path, self.record = node.store, node.path, node.record
        self.format, self.folder, self.attrs = node.factory.name, node.record.folder, node.attrs
        self.explained: set[Index] = set()
        """Unreadable chunks that a rule has found the reason for. The others are damaged."""
        self.is_misread = False
        """Whether a rule has found a better reading of the bytes, so that the others need not guess too."""

    def about(self, node: Node) -> "Subject":
        return Subject(node, self.deep, self.progress, self._scans, self._runner)

    def after(self, changes: Sequence[Change]) -> "Subject":
        return self.about(self.store.with_more(changes)[self.path])

    def claim(self, chunks: Collection[Index]) -> list[Index]:
        """Mark unreadable chunks as explained, so that no other rule reports them."""
        self.explained.update(chunks)
        return list(chunks)

    def accepts(self, changes: Sequence[Change]) -> bool:
        try:
            self.store.with_more(changes)
        except (Refusal, BadMetadata):
            return False
        return True

    @property
    def is_readable(self) -> bool:
        return isinstance(self.node, Array) and not self.node.problem

    @property
    def array(self) -> Array:
        assert isinstance(self.node, Array)
        return self.node

    @property
    def keyed(self) -> KeyedAttributes | None:
        """The encoding of a zarr or N5 array whose chunk files are to stay."""
        encoding = self.record.encoding
        return encoding if isinstance(encoding, KeyedAttributes) and not self.record.reencoding else None

    @property
    def is_netcdf(self) -> bool:
        return self.format.startswith("netcdf")

    @cached_property
    def follows_cf(self) -> bool:
        """Whether readers apply netCDF's and xarray's conventions to it."""
        return self.is_netcdf or (self.format != "n5" and self.array.follows_xarray)

    @cached_property
    def dialect(self) -> Dialect:
        assert self.folder
        return self.folder.backend.dialect_of(self.record)

    @cached_property
    def documents(self) -> dict[str, bytes]:
        return (
            self.folder.documents(self.record) if self.folder and self.node.is_edited else dict(self.record.documents)
        )

    @cached_property
    def array_document(self) -> Document:
        """An array's metadata as it is spelled, valid or not. Empty for anything else."""
        if self.folder is None or self.dialect.array_file not in self.documents:
            return {}
        try:
            document = jsontext.load_object(self.documents[self.dialect.array_file], self.dialect.array_file)
        except BadMetadata:
            return {}
        is_array = {"zarr2": True, "zarr3": "shape" in document, "n5": is_dataset(document)}[self.format]
        return document if is_array and document.get("node_type") != "group" else {}

    def editing(self, name: str, summary: str, updates: dict[str, Any], proof: Proof = Proof.NONE) -> Offer:
        """The offer to change keys of the array's metadata."""
        change = EditDocument(self.path, as_title(summary), self.dialect.array_file, updates)
        return Offer(name, summary, [change], proof)

    def chunk_keys(self, all_of_them: bool = False) -> list[str]:
        """Every file that is named like a chunk, under any key encoding. A quick check lists only so many."""
        keys, is_complete = self._listing
        return self._list(None)[0] if all_of_them and not is_complete else keys

    @cached_property
    def _listing(self) -> tuple[list[str], bool]:
        assert self.folder
        return self._list(None if self.deep else REMOTE_GLANCE if self.folder.storage.is_remote else QUICK_LISTING)

    def _list(self, limit: int | None) -> tuple[list[str], bool]:
        """The keys, and whether they are all."""
        assert self.folder
        if not self.folder.storage.can_list:
            if not isinstance(self.node, Array):
                return [], True
            source = self.node.source
            files = source.shards if isinstance(source, ShardedSource) else source
            chunks, is_complete = files.survey(limit, self.progress)
            return sorted(files.key(chunk) for chunk, _ in chunks), is_complete
        keys = (key for key, _ in self.folder.storage.files(self.path) if is_chunk_name(key))
        found = sorted(itertools.islice(keys, limit))
        return found, len(found) != limit

    @cached_property
    def scan(self) -> Scan:
        meaning = self.array.meaning
        changes = tuple(
            c for c in map(itself, self.store.changes_at(self.path)) if not isinstance(c, _ATTRIBUTE_CHANGES)
        )
        counted = [repr(self.attrs.get(name)) for name in ("_FillValue", "missing_value", "scale_factor", "add_offset")]
        key = (self.path, changes, meaning.view, self.follows_cf, *counted)
        known = self._scans.get(key)
        if known is None or (self.deep and not known.is_complete):
            known = self._scans[key] = scan_array(self.array, self.deep, self.follows_cf, self.progress, self._runner)
        return known

    @cached_property
    def anatomies(self) -> dict[Index, Anatomy]:
        """How the chunks that cannot be read are really made up, as far as that can be told."""
        scan = self.scan
        found = anatomies(self.array, scan.damaged.keys() - self.explained, self.progress)
        if not self.array.spec.codecs and any(anatomy.wrappers for anatomy in found.values()):
            # A compressed chunk that is by chance as long as its values passes for an uncompressed one.
            for chunk, anatomy in anatomies(self.array, scan.sound, self.progress).items():
                if anatomy.wrappers and anatomy.shape is not None:
                    found[chunk], scan.damaged[chunk] = anatomy, "it is compressed"
        return found

    @cached_property
    def blocks(self) -> Blocks:
        return sample_blocks(self.array, self.scan)

    @property
    def declared_names(self) -> Any:
        """A zarr array's dimension names as they are spelled, whether or not they fit it."""
        return self.array_document.get("dimension_names") if self.format == "zarr3" else self.attrs.get(DIMENSIONS_KEY)

    def setting(self, name: str, summary: str, values: Mapping[str, Any], proof: Proof = Proof.NONE) -> Offer:
        """The offer to set attributes, or to delete those whose value is None. Text is taken as it is."""
        changes = [
            DeleteAttribute(self.path, key)
            if value is None
            else SetAttribute(self.path, key, Attribute("text", value) if isinstance(value, str) else value)
            for key, value in values.items()
        ]
        return Offer(name, summary, changes, proof)

    def text(self, name: str) -> str:
        """An attribute that should be text. Empty if it is anything else."""
        value = self.attrs.get(name)
        return value if isinstance(value, str) else ""

    @cached_property
    def holds_no_data(self) -> bool:
        """A variable that was never written, or that is only there to carry attributes."""
        if not self.is_readable or (self.folder and self.array.name in self.array.dimension_names):
            return False  # zarr does not store a coordinate that is only 0
        if (not self.scan.stored and self.scan.is_complete) or (
            self.array.ndim == 0 and "grid_mapping_name" in self.attrs
        ):
            return True
        tally, fill = self.scan.tally, self.array.spec.fill
        if not (self.scan.is_complete and tally) or self.scan.damaged:
            return False
        return tally.total in (tally.count(default_fill(self.array.dtype)), tally.count(None if fill == 0 else fill))

    def siblings(self) -> list[Array]:
        parent = self.node.parent
        return [n for n in (parent.children() if parent else ()) if isinstance(n, Array) and n.path != self.path]


def as_title(summary: str) -> str:
    """An offer's summary as a change's, which follows "Undo"."""
    return summary[0].lower() + summary[1:]
