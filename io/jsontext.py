"""JSON that survives a rewrite: key order, large integers, each number's digits, the file's indentation."""

import json
import re
from typing import Any

from .errors import BadMetadata
from .limits import MAX_METADATA_NESTING, MAX_METADATA_VALUES


class _SpelledFloat(float):
    __slots__ = ("spelling",)
    spelling: str


def _float(text: str) -> float:
    number = float(text)
    if repr(number) != text:
        number = _SpelledFloat(text)
        number.spelling = text
    return number


_decoder = json.JSONDecoder(parse_float=_float)


class PastLimit(ValueError):
    """JSON that may well be valid, but is too much to work with."""


def loads(text: str) -> Any:
    check_value_count(text)
    try:
        value = _decoder.decode(text)
        if text.count("[") + text.count("{") <= MAX_METADATA_NESTING or not _is_too_deep(value):
            return value
    except RecursionError:
        pass
    raise PastLimit(f"is nested deeper than the limit of {MAX_METADATA_NESTING} levels")


def check_value_count(text: str, expected: int = 0) -> None:
    """Before parsing, since three bytes of text can become a hundred in memory."""
    limit = MAX_METADATA_VALUES + expected
    if len(text) > limit and sum(map(text.count, ",[{")) > limit:
        raise PastLimit(f"holds more than the limit of {limit:,} values")


def _is_too_deep(value: Any) -> bool:
    level = [value] if type(value) in (dict, list) else []
    for _ in range(MAX_METADATA_NESTING):
        members = (outer.values() if type(outer) is dict else outer for outer in level)
        if not (level := [inner for items in members for inner in items if type(inner) in (dict, list)]):
            return False
    return True


def load_object(data: bytes, file: str) -> dict[str, Any]:
    try:
        document = loads(data.decode("utf-8-sig"))
    except PastLimit as error:
        raise BadMetadata(f"{file} {error}") from error
    except ValueError as error:
        raise BadMetadata(f"{file} is not valid JSON ({error})") from error
    if not isinstance(document, dict):
        raise BadMetadata(f"{file} does not hold a JSON object")
    return document


def dumps(value: Any, indent: str | None = None, ascii_only: bool = False, _margin: str = "\n") -> str:
    if isinstance(value, _SpelledFloat):
        return value.spelling
    if not isinstance(value, dict | list | tuple) or not value:
        return json.dumps(value, ensure_ascii=ascii_only)
    inner = _margin + (indent or "")
    if isinstance(value, dict):
        brackets = "{}"
        items = [f"{dumps(str(k), None, ascii_only)}: {dumps(v, indent, ascii_only, inner)}" for k, v in value.items()]
    else:
        brackets, items = "[]", [dumps(item, indent, ascii_only, inner) for item in value]
    body = ", ".join(items) if indent is None else inner + ("," + inner).join(items) + _margin
    return brackets[0] + body + brackets[1]


def dump_like(document: Any, original: bytes | None) -> bytes:
    """A document laid out as the file that it replaces was."""
    if original is None or len(original.strip()) <= 2:
        return dumps(document, "  ", ascii_only=True).encode()
    indent = re.match(rb"[^{]*\{\r?\n([ \t]*)", original)
    text = dumps(document, indent[1].decode() if indent else None, original.isascii())
    text += "\n" * original.endswith(b"\n")
    # A lone surrogate can only stand inside a string, where this spells it as its JSON escape.
    return (text.replace("\n", "\r\n") if b"\r\n" in original else text).encode("utf-8", "backslashreplace")


def same(one: Any, other: Any) -> bool:
    """Equality that tells 1 from 1.0 and from true, and holds NaN equal to itself."""
    return dumps(one) == dumps(other)
