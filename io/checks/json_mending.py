"""Ways to read a metadata file that is not valid JSON."""

import ast
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from .. import jsontext
from ..limits import MAX_METADATA_NESTING
from ..text import shortened

# What is never closed runs to the end. Were it not to match, it would be tried again from each character.
_OPEN_STRING = r'"(?:[^"\\]++|\\[\s\S]?)*+'
_STRING = _OPEN_STRING + '"?'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?\*/|(/\*.*)", re.DOTALL)
_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*[}}\]])")
_PYTHON_WORD = re.compile(rf"({_STRING})|\b(True|False|None|nan|inf)\b")
_JSON_WORDS = {"True": "true", "False": "false", "None": "null", "nan": '"NaN"', "inf": '"Infinity"'}
_TOKEN = re.compile(rf'{_OPEN_STRING}"|[{{}}\[\],]|"')
# Python's parser takes hundreds of bytes for each that it reads.
_LONGEST_LITERAL = 2**20


class Mending(NamedTuple):
    name: str
    summary: str
    data: bytes
    loses_nothing: bool
    """Whether the file can mean nothing else."""


def mendings(data: bytes) -> Iterator[Mending]:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        yield from _other_encodings(data)
        text = data.decode("utf-8-sig", "surrogateescape")
    yield from _without_tail(text)
    plain = _LAST_COMMA.sub(lambda m: m[1] or "", _COMMENT.sub(lambda m: m[1] or m[2] or "", text))
    plain = _PYTHON_WORD.sub(lambda m: m[1] or _JSON_WORDS[m[2]], plain)
    if _is_object(plain):
        yield Mending("syntax", "Spell it as JSON, without comments or final commas", plain.encode(), True)
    elif (document := _python_literal(text)) is not None:
        yield Mending("syntax", "Spell the Python dictionary as JSON", jsontext.dump_like(document, None), True)
    elif closed := _closed(text):
        yield Mending("close", "Keep the entries that are whole and close the brackets", closed.encode(), False)


def _is_object(text: str) -> bool:
    try:
        return isinstance(jsontext.loads(text), dict) and bool(text.encode())
    except ValueError:
        return False


def _other_encodings(data: bytes) -> Iterator[Mending]:
    encoding = "utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "latin-1"
    text = data.decode(encoding, "replace")
    if _is_object(text):
        yield Mending(encoding, f"Read it as {encoding} and store it as UTF-8", text.encode(), encoding == "utf-16")


def _without_tail(text: str) -> Iterator[Mending]:
    text = text.lstrip()
    try:
        end = json.JSONDecoder().raw_decode(text)[1]
    except (ValueError, RecursionError):
        return
    head, tail = text[:end], text[end:].strip()
    if tail and _is_object(head):
        is_rival = _is_object(tail) and not jsontext.same(jsontext.loads(tail), jsontext.loads(head))
        summary = f"Keep the first complete document and set aside what follows: {shortened(tail, 40)!r}"
        joined = head[:-1] + tail
        closes_early = tail.startswith(",") and _is_object(joined)
        yield Mending("first", summary, head.encode(), not (is_rival or closes_early))
        if closes_early:
            yield Mending("join", "Remove the brace that closes it too early", joined.encode(), False)
        if is_rival:
            yield Mending("second", "Keep the second of the two documents", tail.encode(), False)


def _python_literal(text: str) -> Any:
    if len(text) > _LONGEST_LITERAL:
        return None
    try:
        document = ast.literal_eval(text.strip())
        return json.loads(json.dumps(document, allow_nan=False)) if isinstance(document, dict) else None
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None


def _closed(text: str) -> str | None:
    """A file that was cut short, up to its last whole entry."""
    closers, best = "", None
    for token in _TOKEN.finditer(text):
        if token[0] == '"' or len(closers) > MAX_METADATA_NESTING:
            break
        if token[0] in "{[":
            closers = {"{": "}", "[": "]"}[token[0]] + closers
        elif token[0] in "}]":
            closers = closers[1:]
            best = (token.end(), closers) if "]" not in closers else best
        elif token[0] == "," and "]" not in closers:
            best = (token.start(), closers)
    closed = best and text[: best[0]] + best[1]
    return closed if closed and closers and _is_object(closed) else None
