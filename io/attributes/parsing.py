"""From typed text to a typed attribute, alike for the editor and the command line."""

import math
import re
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np

from .. import jsontext
from ..errors import Refusal
from ..record import Record
from .value import JSON_TYPES, NUMBER_TYPES, Attribute

_TEXT_NAMES = {
    *("units", "long_name", "standard_name", "calendar", "axis", "positive", "comment", "title", "history", "source"),
    *("institution", "references", "Conventions", "coordinates", "bounds", "grid_mapping", "cell_methods"),
    *("cell_measures", "ancillary_variables", "flag_meanings", "formula_terms", "_Unsigned", "_Encoding", "dtype"),
}
STORED_TYPE_NAMES = {
    "_FillValue",
    "missing_value",
    "valid_min",
    "valid_max",
    "valid_range",
    "flag_values",
    "flag_masks",
}
PACKING_NAMES = ("scale_factor", "add_offset")
_COUNTS = {"_FillValue": 1, "valid_min": 1, "valid_max": 1, "scale_factor": 1, "add_offset": 1}
_COUNTS |= {"valid_range": 2, "actual_range": 2}
_DECIMAL_COMMA = r"[-+−]?(?:\d*|\d{1,3}(?:[.'\s]\d{3})+),\d+(?:[eE][-+]?\d+)?"
_ONE_NUMBER_WITH_COMMA = re.compile(rf"{_DECIMAL_COMMA}|[-+−]?\d{{1,3}}(?:,\d{{3}})+(?:\.\d*)?")
# Such as "0,5; 1,5" or "0,5 2": something else parts the numbers, so the comma may not.
_SEVERAL_WITH_COMMAS = re.compile(r"(?=.*\d,\d)(?=.*\d,?[;\s])[-+−\d,;\seE]+")
_TYPE_ALIASES = {
    "str": "text",
    "char": "text",
    "int": "integer",
    "bool": "boolean",
    "double": "float64",
    "number": "float",
    "byte": "int8",
    "ubyte": "uint8",
    "short": "int16",
    "ushort": "uint16",
    "uint": "uint32",
    **{np.dtype(name).str[1:]: name for name in NUMBER_TYPES},
}


def known_type(word: str) -> str | None:
    word = word.strip().lower()
    word = _TYPE_ALIASES.get(word, word)
    return word if word in (*JSON_TYPES, *NUMBER_TYPES, "string") else None


def implied_type(record: Record, name: str) -> str | None:
    """The type that the name's convention gives, else the one that the attribute has now."""
    present = record.factory.attributes.understood(record, name) if name in record.attributes else None
    dtype = record.encoding.spec.dtype if record.encoding else None
    if record.factory.attributes.is_structured(record, name):
        return "json"
    if name in _TEXT_NAMES and not (present and present.type in ("string", "json")):
        return "text"
    packed = any(key in record.attributes for key in PACKING_NAMES)
    if dtype is not None and (name in STORED_TYPE_NAMES or (name == "actual_range" and not packed)):
        if dtype.kind in "iuf":
            return dtype.name if dtype.name in NUMBER_TYPES else "float"
        if name == "_FillValue" and dtype.kind in "bSUO":
            return {"b": "boolean", "S": "text"}.get(dtype.kind, "string")
    if name in PACKING_NAMES:
        floats = [record.attributes[key].type for key in (name, *PACKING_NAMES) if key in record.attributes]
        return next((kind for kind in floats if kind.startswith("float")), "float")
    if present and present.type == "integer":
        return "number"  # JSON has one number type, so a whole number may become 1.5
    return known_type(present.type) if present else None


def parse_attribute(record: Record, name: str, text: str, type_name: str | None = None) -> Attribute:
    return parse_as(type_name or implied_type(record, name), name, text, record.attributes.get(name))


def parse_as(kind: str | None, name: str, text: str, present: Attribute | None) -> Attribute:
    if kind is None:
        try:
            return Attribute.from_json(jsontext.loads(text))
        except ValueError:
            if _ONE_NUMBER_WITH_COMMA.fullmatch(text.strip()) or _SEVERAL_WITH_COMMAS.fullmatch(text.strip()):
                raise _ambiguous(text.strip(), "; to store it as it is, give it the type text") from None
            return Attribute("text", text)
    if kind == "text":
        return Attribute("text", text)
    if kind == "string":
        return Attribute("string", _strings(text))
    if kind == "boolean":
        if text.strip().lower() not in ("true", "false"):
            raise Refusal(f"{text!r} is neither true nor false; to store it anyway, give it the type text")
        return Attribute("boolean", text.strip().lower() == "true")
    if kind == "json":
        try:
            return Attribute.from_json(jsontext.loads(text))
        except ValueError as error:
            raise Refusal(f"{text!r} is not JSON ({error}); to store it anyway, give it the type text") from error
    return _numbers(name, text, kind, present)


def _ambiguous(text: str, otherwise: str = "") -> Refusal:
    return Refusal(
        f"{text!r} could hold a decimal comma or several numbers; write a decimal point and no thousands separator, "
        f"or [{text}] for a list{otherwise}"
    )


def _strings(text: str) -> str | list[str]:
    try:
        value = jsontext.loads(text)
    except ValueError:
        return text
    return value if isinstance(value, list) and value and all(isinstance(item, str) for item in value) else text


def _numbers(name: str, text: str, kind: str, present: Attribute | None) -> Attribute:
    text = text.strip()
    takes_many = (
        _COUNTS.get(name, 0) > 1
        or name.startswith("flag_")
        or (present and isinstance(present.value, list | np.ndarray))
    )
    if _ONE_NUMBER_WITH_COMMA.fullmatch(text) and not takes_many and (present or name in _COUNTS or "int" not in kind):
        raise _ambiguous(text)
    if "int" not in kind and _SEVERAL_WITH_COMMAS.fullmatch(text):
        raise _ambiguous(text)
    words = [word for word in re.split(r"[,;\s]+", text.removeprefix("[").removesuffix("]")) if word]
    if not words:
        raise Refusal("a number is needed; to store nothing, give it the type text, or delete it")
    if len(words) != _COUNTS.get(name, len(words)):
        raise Refusal(f"it takes {'one number' if _COUNTS[name] == 1 else 'two numbers'}, not {text!r}")
    numbers = [parse_number(word, kind) for word in words]
    if kind in NUMBER_TYPES:
        return Attribute.from_numbers(np.array(numbers, kind))
    return Attribute.from_json(numbers if len(numbers) > 1 or text.startswith("[") else numbers[0])


def parse_number(word: str, kind: str) -> Any:
    """One number of a numpy type, or of `integer`, `float` or `number`. It is refused unless it fits."""
    word = word.strip().replace("−", "-")
    try:
        exact = Decimal(word)
        rounded = float(exact)
    except (InvalidOperation, ValueError):
        way_out = "write a decimal point and no comma" if "," in word else "to store it anyway, give it the type text"
        raise Refusal(f"{word!r} is not a number; {way_out}") from None
    if kind == "number":
        kind = "integer" if re.fullmatch(r"[-+]?\d+", word) else "float"
    if "int" not in kind:
        with np.errstate(over="ignore"):
            held = np.dtype(kind).type(rounded)
        if exact.is_finite() and (math.isinf(held) or (held == 0 and exact != 0)):
            raise Refusal(f"{word} is beyond the range of {kind}")
        return rounded
    if not math.isfinite(rounded) or exact != exact.to_integral_value():
        raise Refusal(f"{word} is not a whole number, so it does not fit {kind}; give it a float type")
    if kind != "integer" and not np.iinfo(kind).min <= exact <= np.iinfo(kind).max:
        raise Refusal(f"{word} does not fit {kind}, which runs from {np.iinfo(kind).min} to {np.iinfo(kind).max}")
    return int(exact)
