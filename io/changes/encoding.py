"""The two ways to change an encoding, which must never be confused."""

from dataclasses import dataclass, replace

from ..engine.mapping import ValueMapping
from ..errors import BadMetadata, Refusal
from ..formats.factory import ArrayAttributes
from ..record import Record, Reencoding
from .base import Change
from .request import EncodingRequest, parse_dtype


def _encoding_of(record: Record) -> ArrayAttributes:
    if record.encoding is None:
        raise Refusal("it is a group, and only arrays have an encoding")
    return record.encoding


@dataclass(frozen=True, eq=False)
class Relabel(Change):
    """The metadata was wrong. The chunks keep their bytes and are read in a new way."""

    request: EncodingRequest

    @property
    def summary(self) -> str:
        return f"relabel as {self.request}"

    def _apply(self, record: Record) -> Record:
        encoding, request = _encoding_of(record), self.request
        if record.reencoding:
            raise Refusal("a re-encode is staged; undo or save it first")
        if request.codecs is not None and (reason := record.factory.why_no_relabel(encoding.spec)):
            raise Refusal(reason)
        spec = encoding.spec
        if request.dtype is not None:
            spec = spec.asking(dtype=parse_dtype(request.dtype, spec.dtype))
        spec = request.laid_out(spec, spec.dimension_labels, record.factory)
        made, adjustments = record.factory.create(spec, encoding)
        return replace(record, encoding=made.with_attributes(record.attributes), adjustments=adjustments)


@dataclass(frozen=True, eq=False)
class Reencode(Change):
    """The values stay. The chunks are written anew."""

    request: EncodingRequest

    @property
    def summary(self) -> str:
        return f"re-encode with {self.request}"

    def _apply(self, record: Record) -> Record:
        encoding, factory = _encoding_of(record), record.factory
        stored = record.reencoding.stored if record.reencoding else encoding
        spec = self.request.laid_out(encoding.spec, encoding.spec.dimension_labels, factory)
        if "codecs" in spec.asked and spec.codecs and (reason := factory.why_no_codecs(spec)):
            raise Refusal(reason)
        for codec in spec.codecs:
            info = factory.codecs.get(codec.name)
            if info and info.lossy and codec not in stored.spec.codecs:
                raise Refusal(f"{codec.name} would change the values, and a re-encode keeps them")
        made, adjustments = factory.create(spec, encoding)
        try:
            _ = made.pipeline
        except BadMetadata as error:
            raise Refusal(str(error)) from error
        if made.spec.stores_like(stored.spec):
            return replace(record, encoding=stored.with_attributes(record.attributes), reencoding=None, adjustments=())
        reencoding = Reencoding(stored, ValueMapping())
        return replace(
            record, encoding=made.with_attributes(record.attributes), reencoding=reencoding, adjustments=adjustments
        )
