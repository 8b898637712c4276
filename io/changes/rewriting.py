"""Repairs that no relabel can express, so that the chunks must be written anew."""

from dataclasses import dataclass, replace

from ..engine.mapping import Step, ValueMapping
from ..errors import Refusal
from ..formats.factory import ArrayAttributes
from ..record import Record, Reencoding
from .base import Change


@dataclass(frozen=True, eq=False)
class _Rewrite(Change):
    title: str

    @property
    def summary(self) -> str:
        return self.title

    def _encoding(self, record: Record) -> ArrayAttributes:
        if record.encoding is None:
            raise Refusal("it is a group, and only arrays have values")
        return record.encoding


@dataclass(frozen=True, eq=False)
class ReplaceValues(_Rewrite):
    """Each stored value goes through a function that keeps its type."""

    step: Step

    def _apply(self, record: Record) -> Record:
        stored, mapping = record.reencoding or (self._encoding(record), ValueMapping())
        return replace(
            record, reencoding=Reencoding(stored, mapping.then(ValueMapping(None, (self.step,), self.title)))
        )


@dataclass(frozen=True, eq=False)
class ReadAs(_Rewrite):
    """The chunks are as `stored` says, which the format cannot state. They are rewritten to match the metadata."""

    stored: ArrayAttributes

    def _apply(self, record: Record) -> Record:
        self._encoding(record)
        if record.reencoding:
            raise Refusal("a re-encode is staged; undo or save it first")
        return replace(record, reencoding=Reencoding(self.stored, ValueMapping(description=self.title)))
