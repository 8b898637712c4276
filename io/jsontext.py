"""JSON that survives a rewrite: key order, large integers, each number's digits, the file's indentation."""

import json
import re
from typing import Any

from .errors import BadMetadata


class _SpelledFloat(float):
    spelling: str


def _float(text: str) -> float:
    number = float(text)
    if repr(number) != text:
        number = _SpelledFloat(text)
        number.spelling = text
    return number


_decoder = json.JSONDecoder(parse_float=_float)


def loads(text: str) -> Any:
    try:
        return _decoder.decode(text)
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error


def load_object(data: bytes, file: str) -> dict[str, Any]:
    try:
        document = loads(data.decode("utf-8-sig"))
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
