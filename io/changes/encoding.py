"""The two ways to change an encoding, which must never be confused."""

from dataclasses import dataclass, replace

from ..codecs.catalog import Codec, chain_text, parse_codecs
from ..engine.mapping import ValueMapping
from ..errors import BadMetadata, Refusal
from ..formats.factory import ArrayAttributes
from ..record import Record, Reencoding
from .base import Change


@dataclass(frozen=True, eq=False)
class _EncodingChange(Change):
    codecs: tuple[Codec | str, ...] | list[Codec | str]
    """Codec objects, or words such as "zstd:3"."""

    def _chain(self, record: Record) -> tuple[Codec, ...]:
        offered = record.factory.codecs
        return tuple(c for item in self.codecs for c in (parse_codecs([item], offered) if isinstance(item, str) else [item]))

    @property
    def _chain_text(self) -> str:
        return " → ".join(map(str, self.codecs)) or chain_text(())


def _encoding_of(record: Record) -> ArrayAttributes:
    if record.encoding is None:
        raise Refusal("it is a group, and only arrays have codecs")
    return record.encoding


@dataclass(frozen=True, eq=False)
class Relabel(_EncodingChange):
    """The metadata was wrong. The chunks keep their bytes and are read in a new way."""

    @property
    def summary(self) -> str:
        return f"relabel as {self._chain_text}"

    def _apply(self, record: Record) -> Record:
        encoding = _encoding_of(record)
        if record.reencoding:
            raise Refusal("a re-encode is staged; undo or save it first")
        if reason := record.factory.why_no_relabel(encoding.spec):
            raise Refusal(reason)
        made, adjustments = record.factory.create(encoding.spec.asking(codecs=self._chain(record)), encoding)
        return replace(record, encoding=made.with_attributes(record.attributes), adjustments=adjustments)


@dataclass(frozen=True, eq=False)
class Reencode(_EncodingChange):
    """The values stay. The chunks are written anew."""

    @property
    def summary(self) -> str:
        return f"re-encode with {self._chain_text}"

    def _apply(self, record: Record) -> Record:
        encoding, chain = _encoding_of(record), self._chain(record)
        stored = record.reencoding.stored if record.reencoding else encoding
        if chain and (reason := record.factory.why_no_codecs(encoding.spec)):
            raise Refusal(reason)
        for codec in chain:
            info = record.factory.codecs.get(codec.name)
            if info and info.lossy and codec not in stored.spec.codecs:
                raise Refusal(f"{codec.name} would change the values, and a re-encode keeps them")
        made, adjustments = record.factory.create(encoding.spec.asking(codecs=chain), encoding)
        try:
            _ = made.pipeline
        except BadMetadata as error:
            raise Refusal(str(error)) from error
        if made.spec.stores_like(stored.spec):
            return replace(record, encoding=stored.with_attributes(record.attributes), reencoding=None, adjustments=())
        reencoding = Reencoding(stored, ValueMapping())
        return replace(record, encoding=made.with_attributes(record.attributes), reencoding=reencoding, adjustments=adjustments)
