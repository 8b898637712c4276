"""Groups and arrays: what a program or a view holds of a store."""

import math
from dataclasses import replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from . import dtypes, paths
from .cached import cached_property
from .conventions.cf import Meaning
from .conventions.ome import find_multiscale
from .engine.cache import ChunkCache
from .engine.grid import Box, ChunkGrid, ChunkShape, Index, slab_shape
from .engine.mapping import ValueMapping
from .engine.reader import Reader, Reading
from .engine.selection import parse_selection
from .engine.source import ChunkSource, Source
from .engine.strided import SLAB_BYTES
from .errors import BadMetadata, DecodeFailure, shown_path
from .formats.factory import ArrayAttributes, Factory
from .limits import MAX_CHUNK_BYTES, MAX_TREE_DEPTH
from .progress import Progress
from .record import Record
from .spec import ArraySpec, labels
from .text import byte_size
from .transfer.feed import Feed

if TYPE_CHECKING:
    from .engine.sink import Sink
    from .store import Store
    from .transfer.copy import Transfer


class Node:
    def __init__(self, store: "Store", record: Record, is_edited: bool = False) -> None:
        self.store, self.record, self.is_edited = store, record, is_edited
        self.path = record.path

    @property
    def name(self) -> str:
        return paths.name(self.path)

    @property
    def factory(self) -> Factory:
        return self.record.factory

    @property
    def attrs(self) -> MappingProxyType[str, Any]:
        return MappingProxyType({name: attribute.value for name, attribute in self.record.attributes.items()})

    @property
    def problem(self) -> str | None:
        """Why the node cannot be read, if it cannot."""
        return self.record.problem

    @property
    def parent(self) -> "Node | None":
        return self.store[paths.parent(self.path)] if self.path else None

    def children(self) -> list["Node"]:
        return []

    def metadata_text(self) -> dict[str, str]:
        """The stored JSON documents by file name, or CDL for netCDF."""
        return self.store.backend.metadata_text(self)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {shown_path(self.path)!r}>"


class Group(Node):
    def children(self) -> list[Node]:
        return self.store.children_of(self.path)

    def __getitem__(self, path: str) -> Node:
        return self.store[paths.join(self.path, path)]


class BrokenNode(Node):
    """A node whose metadata cannot be used. `problem` says why, and `metadata_text` shows what is there."""

    def children(self) -> list[Node]:
        """A group's damaged metadata does not hide the nodes in it."""
        folder = self.record.folder
        is_group = folder and self.path.count("/") < MAX_TREE_DEPTH and not folder.storage.is_loop(self.path)
        return [child for child in self.store.children_of(self.path) if child.record.documents] if is_group else []

    def _fail(self, *_: Any) -> Any:
        raise BadMetadata(f"{shown_path(self.path)} cannot be read: {self.problem}. Mend its metadata.")

    __getitem__ = _fail
    shape = dtype = property(_fail)


class Array(Node):
    """Index it like a numpy array for its stored values, or index `decoded` for what they mean."""

    @property
    def encoding(self) -> ArrayAttributes:
        assert self.record.encoding
        return self.record.encoding

    @property
    def stored_encoding(self) -> ArrayAttributes:
        """How today's chunks are read. It differs from `encoding` only while a re-encode is staged."""
        return self.record.reencoding.stored if self.record.reencoding else self.encoding

    @property
    def spec(self) -> ArraySpec:
        return self.encoding.spec

    @property
    def shape(self) -> tuple[int, ...]:
        return self.spec.shape

    @property
    def ndim(self) -> int:
        return self.spec.rank

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def dtype(self) -> np.dtype:
        """The stored type, in this machine's byte order."""
        return dtypes.native(self.spec.dtype)

    @property
    def chunks(self) -> ChunkShape | None:
        return self.spec.chunks

    @cached_property
    def dimension_names(self) -> tuple[str | None, ...]:
        """From the array's own metadata, else from the OME image that it is a level of."""
        level = None if any(self.spec.dimension_names) else find_multiscale(self)
        return level.names if level and len(level.names) == self.ndim else self.spec.dimension_names

    @property
    def dimension_labels(self) -> tuple[str, ...]:
        return labels(self.dimension_names)

    @cached_property
    def problem(self) -> str | None:  # pyright: ignore[reportIncompatibleMethodOverride]
        try:
            _ = self.stored
        except BadMetadata as error:
            return str(error.__cause__)
        return None

    @property
    def source(self) -> Source:
        """Where the chunks on disk are, even if their codecs are unknown."""
        return self.store.source_for(self.record, self.stored_encoding)

    @cached_property
    def stored(self) -> Reader:
        """The reader of the chunks as they are on disk."""
        encoding = self.stored_encoding
        try:
            if encoding.spec.chunks and encoding.spec.chunk_bytes > MAX_CHUNK_BYTES:
                size, limit = byte_size(encoding.spec.chunk_bytes), byte_size(MAX_CHUNK_BYTES)
                raise BadMetadata(f"each chunk takes {size}, past the limit of {limit}")
            source = self.source
            pipeline = encoding.pipeline if isinstance(source, ChunkSource) else None
        except BadMetadata as error:
            raise BadMetadata(f"{shown_path(self.path)} cannot be read: {error}.") from error
        return Reader(self.path, source, pipeline, encoding.spec.dtype, encoding.spec.fill)

    @cached_property
    def grid(self) -> ChunkGrid:
        """The chunks or, for contiguous data, slabs of a handy size."""
        return ChunkGrid(self.shape, self.chunks or slab_shape(self.shape, self.spec.dtype.itemsize, SLAB_BYTES))

    @cached_property
    def meaning(self) -> Meaning:
        return Meaning.of(self.record, self.factory.mask_value(self.record, self.follows_xarray))

    @property
    def follows_xarray(self) -> bool:
        """Whether xarray's conventions hold. Elsewhere a fill value only stands for missing chunks."""
        return self.factory.names_dimensions(self.record) and find_multiscale(self) is None

    @property
    def decoded(self) -> "Decoded":
        return Decoded(self)

    def __getitem__(self, key: Any) -> Any:
        box, finish = parse_selection(key, self.shape)
        return self.read(box).values[finish]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[...], dtype)

    def read(
        self, box: Box, *, tolerant: bool = False, cache: ChunkCache | None = None, progress: Progress | None = None
    ) -> Reading:
        """A box's values, with the parts that are missing and, if `tolerant`, those that are damaged."""
        mapping = self._mapping
        reading = self.stored.read(mapping.source_box(box), tolerant=tolerant, cache=cache, progress=progress)
        reading = mapping.transposed(reading)
        reading.values = mapping.convert(reading.values)
        return reading

    def block(self, chunk: Index) -> np.ndarray | None:
        """One chunk's elements, flat and in stored order. This also reads N5's varlength blocks."""
        stored, pipeline = self.stored.fetch(chunk), self.stored_encoding.pipeline
        try:
            return stored and pipeline.elements(stored.data, self.stored.source.grid.extent(chunk), stored.skipped)
        except DecodeFailure as error:
            raise self.stored.damage(chunk, error) from error

    def stored_bytes(self) -> int:
        """The space that the chunks take. This lists them all."""
        return self.source.stored_bytes()

    def feed(self, then: ValueMapping | None = None) -> Feed:
        return Feed(self.stored, self._mapping.then(then) if then else self._mapping)

    def needs_new_chunks(self) -> bool:
        """Whether saving must write chunks. A new fill value alone matters only to missing ones, so this lists them."""
        if self.record.reencoding is None:
            return False
        stored = self.stored_encoding
        only_fill = (
            self._mapping.is_identity
            and stored.spec.stores_like(replace(self.spec, fill=stored.spec.fill))
            and stored.pipeline.stages == self.encoding.pipeline.stages
        )
        return not (only_fill and self.feed().is_dense)

    def transfer(self, sink: "Sink", memory: int) -> "Transfer":
        """The job that writes this array's staged re-encoding."""
        from .transfer.copy import Transfer

        return Transfer(self.feed(), sink, memory, self.spec.codecs == self.stored_encoding.spec.codecs)

    @property
    def _mapping(self) -> ValueMapping:
        return self.record.reencoding.mapping if self.record.reencoding else ValueMapping()


class Decoded:
    """An array's values as the conventions mean them: a masked array, unpacked, with times as dates."""

    def __init__(self, array: Array) -> None:
        self._array = array

    def __getitem__(self, key: Any) -> Any:
        array, meaning = self._array, self._array.meaning
        shape = array.shape[:-1] if meaning.joins_chars else array.shape
        box, finish = parse_selection(key, shape)
        stored = array.read(box + tuple(map(range, array.shape[len(shape) :]))).values
        values = meaning.decode(stored)
        return (meaning.clock.dates(values) if meaning.clock else values)[finish]


def find_node(store: "Store", node: str) -> Node:
    """A path counts from where the store was opened, or from the root if it begins with a slash or is only there."""
    below = paths.join(store.opened_at, paths.normalise(node))
    return store[node if node.startswith("/") or (below not in store and node in store) else below]
