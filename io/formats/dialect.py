"""What zarr v2, zarr v3 and N5 share: JSON documents in folders, and chunks under keys."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from .. import jsontext
from ..attributes.value import Attribute
from ..engine.grid import ChunkGrid, ChunkShape
from ..engine.keyed import KeyedSource, KeyScheme
from ..engine.keyed_sink import KeyedSink, ShardSink
from ..engine.outlet import Outlet
from ..engine.shards import ShardedSource, ShardLevel
from ..errors import BadMetadata
from ..limits import MAX_RANK
from ..record import Record
from ..storage import Storage
from .factory import ArrayAttributes, Factory

Document = dict[str, Any]


@dataclass(frozen=True, eq=False)
class KeyedAttributes(ArrayAttributes):
    document: Document
    """The array's metadata as the format spells it."""
    keys: KeyScheme

    @property
    def shard_levels(self) -> Sequence[ShardLevel]:
        return ()

    @property
    def file_grid(self) -> ChunkGrid:
        """The grid of what is stored under one key: shards if there are any, else chunks."""
        return ChunkGrid(self.spec.shape, self.spec.shards or self.spec.chunks or ())

    def source(self, storage: Storage, folder: str) -> KeyedSource | ShardedSource:
        files = KeyedSource(storage, folder, self.keys, self.file_grid)
        return ShardedSource(files, self.shard_levels) if self.spec.shards else files

    def sink(self, outlet: Outlet, folder: str) -> KeyedSink:
        if self.spec.shards:
            return ShardSink(outlet, folder, self.spec, self.pipeline, self.keys, self.shard_levels)
        return KeyedSink(outlet, folder, self.spec, self.pipeline, self.keys)


class Dialect(ABC):
    """How one format spells a node in JSON documents."""

    factory: Factory
    array_file: ClassVar[str]
    group_file: ClassVar[str]
    attribute_file: ClassVar[str]
    consolidated_file: ClassVar[str | None] = None

    @property
    def node_files(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((self.array_file, self.group_file, self.attribute_file)))

    @abstractmethod
    def parse(self, documents: Mapping[str, Document]) -> tuple[dict[str, Attribute], KeyedAttributes | None]:
        """A node's attributes and, for an array, its encoding. Raises BadMetadata."""

    @abstractmethod
    def compose(self, record: Record, stored: Mapping[str, Document]) -> dict[str, Document]:
        """The node's documents, keeping all of `stored` that the record does not speak of."""

    def reconsolidate(self, consolidated: Document, path: str, changed: Mapping[str, Document]) -> None:
        """Put a node's changed documents into the consolidated metadata of a group above it."""
        raise NotImplementedError

    def is_consolidated(self, document: Document) -> bool:
        return isinstance(document.get("metadata"), dict)

    def render(self, record: Record) -> dict[str, bytes]:
        """The files that differ from those that the record was read from."""
        stored = {name: jsontext.load_object(data, name) for name, data in record.documents.items()}
        return {
            name: jsontext.dump_like(document, record.documents.get(name))
            for name, document in self.compose(record, stored).items()
            if name not in stored or not jsontext.same(document, stored[name])
        }


def json_attributes(document: Any, where: str) -> dict[str, Attribute]:
    if not isinstance(document, dict):
        raise BadMetadata(f"{where} must be a JSON object")
    return {name: Attribute.from_json(value, name) for name, value in document.items()}


def attribute_document(record: Record) -> Document:
    return {name: attribute.value for name, attribute in record.attributes.items()}


def required(document: Mapping[str, Any], key: str) -> Any:
    if key not in document:
        raise BadMetadata(f"the key {key!r} is missing")
    return document[key]


def sizes(value: Any, key: str, smallest: int, rank: int | None = None) -> tuple[int, ...]:
    """A list of whole numbers. Some writers spell them as 10.0."""
    whole = isinstance(value, list) and all(type(n) is int or (isinstance(n, float) and n.is_integer()) for n in value)
    if not whole or not all(smallest <= n < 2**63 for n in value):
        raise BadMetadata(f"{key} must be a list of whole numbers from {smallest} up, not {jsontext.dumps(value)[:80]}")
    if len(value) > MAX_RANK:
        raise BadMetadata(f"{key} has {len(value)} dimensions, past the limit of {MAX_RANK}")
    if rank is not None and len(value) != rank:
        raise BadMetadata(f"{key} has {len(value)} dimensions but the shape has {rank}")
    return tuple(map(int, value))


def chunk_sizes(value: Any, key: str, shape: tuple[int, ...]) -> ChunkShape:
    """Empty arrays are often given chunks of size zero, which is harmless."""
    return tuple(max(1, size) for size in sizes(value, key, 0 if 0 in shape else 1, len(shape)))


def names_in(value: Any, rank: int) -> tuple[str | None, ...]:
    if isinstance(value, list) and len(value) == rank:
        return tuple(name if isinstance(name, str) and name else None for name in value)
    return (None,) * rank


def patched(stored: Document, before: Document, after: Document) -> Document:
    """`stored` with only those keys replaced that an edit changed, so that the rest keeps its spelling."""
    changed = {key: value for key, value in after.items() if key not in before or not jsontext.same(value, before[key])}
    return {key: value for key, value in stored.items() if key in after or key not in before} | changed
