from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from .. import dtypes, jsontext, paths
from ..attributes.value import Attribute
from ..codecs.catalog import chain_text
from ..conventions.display import value_text
from ..engine.mapping import ValueMapping
from ..errors import BadMetadata, Refusal, shown_path
from ..record import Record
from ..spec import ArraySpec
from ..text import shape_text

if TYPE_CHECKING:
    from ..store import Store


@dataclass(frozen=True, eq=False)
class Change(ABC):
    path: str
    mends: ClassVar[bool] = False
    """Whether it can be applied to a node whose metadata is broken."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "path", paths.normalise(self.path))

    @property
    @abstractmethod
    def summary(self) -> str:
        """What the change does, to follow "Undo" or "Cannot"."""

    @abstractmethod
    def _apply(self, record: Record) -> Record: ...

    def applied(self, record: Record) -> Record:
        """The node after the change, or a Refusal. This never touches storage."""
        try:
            if record.problem and not self.mends:
                raise Refusal(f"its metadata must be mended first ({record.problem})")
            return self._apply(record)
        except Refusal as refusal:
            raise Refusal(f"{shown_path(self.path)}: cannot {self.summary}: {refusal}.") from None


class Difference(NamedTuple):
    """One line of the diff between a store and its preview. None stands for "not there"."""

    path: str
    subject: str
    before: str | None
    after: str | None
    effect: str


def differences(preview: "Store") -> list[Difference]:
    """The net effect of the staged changes."""
    return [
        difference
        for path in preview.edited_paths
        for difference in node_differences(preview.stored_record(path), preview[path].record)
    ]


def node_differences(stored: Record, edited: Record) -> Iterator[Difference]:
    yield from _file_differences(stored, edited)
    for name in () if stored.problem else {**stored.attributes, **edited.attributes}:
        before, after = _attribute(stored, name), _attribute(edited, name)
        if before is None or not before.same_as(after):
            typed = bool(before and after and before.type != after.type)
            texts = (a and (f"{a.text} ({a.type})" if typed else a.text) for a in (before, after))
            yield Difference(stored.path, f"attribute {name}", next(texts), next(texts), "metadata")
    if list(stored.dimensions) != list(edited.dimensions):
        yield Difference(
            stored.path, "dimensions", ", ".join(stored.dimensions), ", ".join(edited.dimensions), "metadata"
        )
    if stored.encoding and edited.encoding:
        before, after = (", ".join(record.spec.dimension_labels) for record in (stored.encoding, edited.encoding))
        if before != after:
            yield Difference(stored.path, "dimension names", before, after, "metadata")
    if stored.encoding and edited.encoding and encoding_changed(stored, edited):
        before, after = (
            described_encoding(r.encoding.spec) | _described_values(r) for r in (stored, edited) if r.encoding
        )
        effect = "re-encode" if edited.reencoding else "relabel"
        changed = [subject for subject in before if before[subject] != after[subject]]
        for subject in changed:
            yield Difference(stored.path, subject, before[subject], after[subject], effect)
        if not changed:
            replaces = ", with values replaced" * bool(edited.reencoding and edited.reencoding.mapping.steps)
            now = f"written anew{replaces}" if edited.reencoding else "described anew"
            yield Difference(stored.path, "chunks", "as stored", now, effect)


def _described_values(record: Record) -> dict[str, str]:
    """What a staged re-encode does that its new metadata need not show."""
    mapping = record.reencoding.mapping if record.reencoding else ValueMapping()
    errors = [f"{error:.3g}" for step in mapping.steps if (error := getattr(step, "largest_error", 0))]
    is_moved = mapping.axes and list(mapping.axes) != sorted(mapping.axes)
    return {
        "axes": f"transposed {','.join(map(str, mapping.axes or ()))}" if is_moved else "as stored",
        "values": f"changed by up to {', then '.join(errors)}" if errors else "as stored",
    }


def _file_differences(stored: Record, edited: Record) -> Iterator[Difference]:
    if edited.folder is None:
        return
    for name, data in edited.folder.written.items():
        old = stored.documents.get(name)
        if data is None:
            yield Difference(stored.path, name, "in the store", None, "metadata")
        elif old is None:
            yield Difference(stored.path, name, None, "written anew", "metadata")
        elif old != data:
            for subject, before, after in _key_differences(name, old, data) or [(name, "as stored", "written anew")]:
                yield Difference(stored.path, subject, before, after, "metadata")
    for title in edited.folder.chunk_edits:
        yield Difference(stored.path, "chunk files", "as stored", title, "rewrite")


def _key_differences(file: str, old: bytes, new: bytes) -> list[tuple[str, str | None, str | None]]:
    try:
        before, after = (
            {key: jsontext.dumps(value) for key, value in jsontext.load_object(data, file).items()}
            for data in (old, new)
        )
    except BadMetadata:
        return [(file, "damaged JSON", "mended")]
    keys = [key for key in before | after if before.get(key) != after.get(key)]
    return [(f"{key} in {file}", before.get(key), after.get(key)) for key in keys]


def encoding_changed(stored: Record, edited: Record) -> bool:
    if stored.encoding is None or edited.encoding is None:
        return False
    return edited.reencoding is not None or not stored.encoding.spec.stores_like(edited.encoding.spec)


def _attribute(record: Record, name: str) -> Attribute | None:
    return record.factory.attributes.understood(record, name) if name in record.attributes else None


def described_encoding(spec: ArraySpec) -> dict[str, str]:
    return {
        "shape": shape_text(spec.shape),
        "type": dtypes.type_name(spec.dtype),
        "byte order": dtypes.byte_order(spec.dtype) or "none",
        "fill value": "none" if spec.fill is None else value_text(spec.fill),
        "chunks": "contiguous" if spec.chunks is None else shape_text(spec.chunks),
        "shards": "none" if spec.shards is None else shape_text(spec.shards),
        "order": spec.order_name,
        "codecs": chain_text(spec.codecs),
    }
