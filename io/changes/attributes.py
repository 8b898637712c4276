from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..attributes.parsing import known_type, parse_attribute
from ..attributes.value import Attribute
from ..errors import Refusal
from ..record import Record
from .base import Change
from .encoding import Relabel
from .request import EncodingRequest


def with_attributes(record: Record, attributes: Mapping[str, Attribute]) -> Record:
    encoding = record.encoding and record.encoding.with_attributes(attributes)
    return replace(record, attributes=attributes, encoding=encoding)


def _has_own_mask(record: Record) -> bool:
    """Whether readers would ignore the attribute, and mask the array's own fill value."""
    is_number = record.encoding is not None and record.encoding.spec.dtype.kind in "iuf"
    return is_number and not record.reencoding and record.factory.fill_is_mask(record.factory.names_dimensions(record))


def _existing(record: Record, name: str) -> Attribute:
    record.factory.attributes.check_name(record, name)
    if name not in record.attributes:
        raise Refusal(f"there is no such attribute; it has {', '.join(record.attributes) or 'none'}")
    return record.attributes[name]


@dataclass(frozen=True, eq=False)
class SetAttribute(Change):
    """Add or replace an attribute.

    A str is read as a user would type it: in `type` if that is given, else in the type that the name's convention
    or the present attribute has. Any other value, or an Attribute, is taken as it is.
    """

    name: str
    value: Any
    type: str | None = None

    @property
    def summary(self) -> str:
        return f"set {self.name}"

    def _apply(self, record: Record) -> Record:
        rules = record.factory.attributes
        rules.check_name(record, self.name)
        if self.name == "_FillValue" and _has_own_mask(record):
            return Relabel(self.path, EncodingRequest(fill=self._typed(record).text)).with_mask(record)
        attribute = rules.adopt(record, self.name, self._typed(record))
        if attribute.same_as(record.attributes.get(self.name)):
            return record
        return with_attributes(record, {**record.attributes, self.name: attribute})

    def _typed(self, record: Record) -> Attribute:
        kind = self.type and known_type(self.type)
        if self.type and not kind:
            raise Refusal(
                f"there is no type {self.type!r}; choose from {', '.join(record.factory.attributes.types(record))}"
            )
        if isinstance(self.value, Attribute):
            return self.value
        if isinstance(self.value, str):
            return parse_attribute(record, self.name, self.value, kind)
        is_numpy = isinstance(self.value, np.ndarray | np.number) and self.value.dtype.kind in "iuf"
        attribute = Attribute.from_numbers(self.value) if is_numpy else Attribute.from_json(self.value)
        return parse_attribute(record, self.name, attribute.text, kind) if kind else attribute


@dataclass(frozen=True, eq=False)
class DeleteAttribute(Change):
    name: str

    @property
    def summary(self) -> str:
        return f"delete {self.name}"

    def _apply(self, record: Record) -> Record:
        _existing(record, self.name)
        return with_attributes(record, {name: value for name, value in record.attributes.items() if name != self.name})


@dataclass(frozen=True, eq=False)
class RenameAttribute(Change):
    """The attribute keeps its place, type and value."""

    name: str
    new_name: str

    @property
    def summary(self) -> str:
        return f"rename {self.name} to {self.new_name}"

    def _apply(self, record: Record) -> Record:
        attribute, rules = _existing(record, self.name), record.factory.attributes
        if self.new_name in record.attributes:
            raise Refusal(f"{self.new_name} exists already; delete it first")
        rules.check_name(record, self.new_name)
        if self.new_name == "_FillValue" or rules.is_structured(record, self.new_name):
            attribute = rules.adopt(record, self.new_name, attribute)
        elif (understood := rules.understood(record, self.name)) is not attribute:
            attribute = rules.adopt(record, self.new_name, understood)
        renamed = (
            (self.new_name, attribute) if name == self.name else (name, a) for name, a in record.attributes.items()
        )
        return with_attributes(record, dict(renamed))
