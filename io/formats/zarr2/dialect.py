from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ... import paths
from ...attributes.value import NUMBER_TYPES, Attribute
from ...record import Record
from ..dialect import Dialect, Document, KeyedAttributes, attribute_document, json_attributes
from .factory import FACTORY, NCZARR_TYPES_KEYS
from .metadata import parse_array

_NCZARR_NUMBERS = {np.dtype(name).str[1:]: name for name in NUMBER_TYPES}


class Zarr2Dialect(Dialect):
    factory = FACTORY
    array_file = ".zarray"
    group_file = ".zgroup"
    attribute_file = ".zattrs"
    consolidated_file = ".zmetadata"

    def parse(self, documents: Mapping[str, Document]) -> tuple[dict[str, Attribute], KeyedAttributes | None]:
        attributes = json_attributes(documents.get(".zattrs", {}), ".zattrs")
        for name, code in _nczarr_types(documents.get(".zattrs", {})).items():
            kind = _NCZARR_NUMBERS.get(str(code)[1:])
            if kind and name in attributes and _holds(kind, attributes[name].value):
                attributes[name] = replace(attributes[name], type=kind)
        return attributes, parse_array(documents[".zarray"]) if ".zarray" in documents else None

    def compose(self, record: Record, stored: Mapping[str, Document]) -> dict[str, Document]:
        documents: dict[str, Document] = {}
        if isinstance(record.encoding, KeyedAttributes):
            documents[".zarray"] = record.encoding.document
        else:
            documents[".zgroup"] = stored.get(".zgroup", {"zarr_format": 2})
        if record.attributes or ".zattrs" in stored:
            documents[".zattrs"] = _with_nczarr_types(attribute_document(record), record, stored.get(".zattrs", {}))
        return documents

    def reconsolidate(self, consolidated: Document, path: str, changed: Mapping[str, Document]) -> None:
        listing = consolidated["metadata"]
        if any(paths.join(path, name) in listing for name in (".zarray", ".zgroup")) or any(
            paths.is_within(key, path) for key in listing
        ):
            listing.update({paths.join(path, name): document for name, document in changed.items()})


def _holds(kind: str, value: object) -> bool:
    items = value if isinstance(value, list) else [value]
    if "int" in kind:
        return all(type(item) is int and np.iinfo(kind).min <= item <= np.iinfo(kind).max for item in items)
    return all(isinstance(item, float) or (isinstance(item, int) and abs(item) < 2**128) for item in items)


def _nczarr_types(attributes: Document) -> Document:
    for key in NCZARR_TYPES_KEYS:
        if isinstance(attributes.get(key), dict) and isinstance(attributes[key].get("types"), dict):
            return attributes[key]["types"]
    return {}


def _with_nczarr_types(document: Document, record: Record, stored: Document) -> Document:
    """NCZarr lists each attribute's type apart from its value, and netCDF-C trusts the list."""
    key = next((key for key in NCZARR_TYPES_KEYS if isinstance(document.get(key), dict)), None)
    if key is None:
        return document
    before = _nczarr_types(stored)
    types = {name: code for name, code in before.items() if name in document or name not in stored}
    for name, attribute in record.attributes.items():
        if attribute.stored_as is None:
            types[name] = _nczarr_code(attribute)
        elif attribute.stored_as in before:
            types[name] = before[attribute.stored_as]
    return document | {key: document[key] | {"types": types}}


def _nczarr_code(attribute: Attribute) -> str:
    if attribute.type in NUMBER_TYPES:
        return "<" + np.dtype(attribute.type).str[1:]
    return {"text": ">S1", "integer": "<i8", "float": "<f8"}.get(attribute.type, "|J0")
