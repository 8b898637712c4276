"""Fitting a node's attributes to the target. Nothing is dropped: what cannot be said is left as a hint."""

import re
import unicodedata

import numpy as np

from .. import jsontext
from ..attributes.parsing import STORED_TYPE_NAMES
from ..attributes.value import JSON_TYPES, NUMBER_TYPES, Attribute, number_text
from ..errors import Refusal
from ..record import Record
from .portable import Portable


def fit_attributes(node: Portable, record: Record, own: dict[str, Attribute]) -> dict[str, Attribute]:
    """`own` are those that the format needs to carry the array's meaning; they win any clash of names."""
    fitted: dict[str, Attribute] = {}
    for name, attribute in node.attributes.items():
        if name in own and own[name].text == attribute.text:
            continue
        stored_name = _free_name(node, record, name, attribute, own)
        if (adopted := _adopted(node, record, stored_name, attribute)) is not None:
            fitted[stored_name] = adopted
    for name, attribute in own.items():
        if (adopted := _adopted(node, record, name, attribute)) is not None:
            fitted[name] = adopted
    return fitted


def legal_netcdf_name(name: str) -> str:
    name = re.sub(r"[/\x00-\x1f\x7f]|^(?!\w)[\x00-\x7f]| $", "_", unicodedata.normalize("NFC", name)) or "_"
    return name.encode("utf-8", "replace")[:240].decode("utf-8", "ignore")


def _free_name(node: Portable, record: Record, name: str, attribute: Attribute, own: dict[str, Attribute]) -> str:
    factory = record.factory
    is_value_units = name == "units" and record.encoding and isinstance(attribute.value, str)
    if is_value_units and factory.units_name not in node.attributes:
        node.adjust(
            "attribute units", f"is stored as {factory.units_name}", f"{factory.title} keeps `units` for the axes"
        )
        return factory.units_name
    try:
        if name in own:
            raise Refusal(f"{factory.title} needs that name to carry the array's meaning")
        factory.attributes.check_name(record, name)
        if (name == "_FillValue" and not factory.keeps_attribute(attribute)) or factory.attributes.is_structured(
            record, name
        ):
            factory.attributes.adopt(record, name, attribute)
        return name
    except Refusal as refusal:
        stored = legal_netcdf_name(name)
        while stored in node.attributes or stored in node.hints.names:
            stored += "_original"
        node.hints.names[stored] = name
        node.adjust(f"attribute {name}", f"is stored as {stored}", str(refusal).partition(";")[0])
        return stored


def _adopted(node: Portable, record: Record, name: str, attribute: Attribute) -> Attribute | None:
    rules, title = record.factory.attributes, record.factory.title
    if "json" in rules.types(record):
        return _as_json(node, record, name, attribute)

    value = attribute.plain
    if attribute.type in JSON_TYPES and isinstance(value, list) and len(value) == 1:
        node.hints.types[name] = "list"
    if record.factory.keeps_attribute(attribute):
        return Attribute(attribute.type, attribute.value)
    for candidate in _candidates(record, name, attribute):
        try:
            adopted = rules.adopt(record, name, candidate)
        except Refusal:
            continue
        if attribute.type in (*NUMBER_TYPES, "string") and adopted.type != attribute.type:
            node.hints.types[name] = attribute.type
            node.adjust(f"attribute {name}", f"{attribute.type} is stored as {adopted.type}", f"{title} has no other")
        return adopted
    node.hints.types[name] = "json"
    node.adjust(f"attribute {name}", "is stored as JSON text", f"{title} holds only text and flat lists of numbers")
    return Attribute("text", jsontext.dumps(value))


def _candidates(record: Record, name: str, attribute: Attribute) -> list[Attribute]:
    """Ways to say the same value in netCDF, best first."""
    value = attribute.plain
    items = value if isinstance(value, list) else [value]
    if attribute.type == "string" and isinstance(value, str):
        return [attribute, Attribute("text", value)]
    if not items or not all(type(item) is int or isinstance(item, float) for item in items):
        return [attribute] if items or attribute.type in NUMBER_TYPES else []
    if any(isinstance(item, float) for item in items) and any(
        type(item) is int and abs(item) > 2**53 for item in items
    ):
        return []  # as floats, the integers would round
    exact = [Attribute.from_json(value)]
    dtype = record.encoding.spec.dtype if record.encoding else None
    if attribute.type in JSON_TYPES and name in STORED_TYPE_NAMES and dtype is not None and dtype.name in NUMBER_TYPES:
        try:
            with np.errstate(all="raise"):
                typed = np.array(items, dtype.name)
            if dtype.kind == "f" or typed.tolist() == items:
                exact.insert(0, Attribute.from_numbers(typed))
        except (OverflowError, ValueError, FloatingPointError):
            pass  # it does not fit the array's type, so it keeps one of its own
    return exact if attribute.type in JSON_TYPES else [attribute, *exact]


def _as_json(node: Portable, record: Record, name: str, attribute: Attribute) -> Attribute | None:
    rules, value = record.factory.attributes, attribute.plain
    if isinstance(value, str) and name != "_FillValue" and re.search("[\udc80-\udcff]", value):
        node.hints.types[name] = "latin-1"
        node.adjust(f"attribute {name}", "is read as Latin-1", "it is not UTF-8, and JSON must be")
        return Attribute("text", value.encode("utf-8", "surrogateescape").decode("latin-1"))
    if attribute.type in NUMBER_TYPES:
        dtype = record.encoding.spec.dtype.name if record.encoding and name in STORED_TYPE_NAMES else None
        if value == [] or attribute.type != (dtype or ("float64" if "float" in attribute.type else "int32")):
            node.hints.types[name] = attribute.type
    elif attribute.type == "string" and isinstance(value, str):
        node.hints.types[name] = "string"
    try:
        return rules.adopt(record, name, attribute)
    except Refusal:
        is_numbers = all(isinstance(item, int | float) for item in (value if isinstance(value, list) else [value]))
        if not is_numbers or (attribute.type in JSON_TYPES and rules.readers_take_nan):
            return Attribute.from_json(value)  # a NaN that the source's own JSON held already
    node.hints.types |= {name: attribute.type} if attribute.type == "float32" and name != "_FillValue" else {}
    node.hints.values[name] = [number_text(n) for n in value] if isinstance(value, list) else number_text(value)
    if name != "_FillValue":
        node.adjust(f"attribute {name}", "is kept only for the way back", "JSON has no NaN or infinity")
    return None
