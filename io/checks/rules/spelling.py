"""Array metadata in a spelling that its format does not allow."""

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from ... import dtypes, jsontext
from ...attributes.value import NUMBER_TYPES
from ...changes.files import REMOVE
from ...errors import BadMetadata
from ...formats.dialect import Document
from ...formats.fills import parse_fill, spell_fill
from ...formats.zarr3.chain import SHARDING
from ...formats.zarr3.metadata import KNOWN_KEYS
from ..codec_entries import codec_entries, with_entry
from ..finding import Severity
from ..registry import Fault, Offer, Proof, Stage, rule
from ..subject import Subject
from ..tally import casts, numbers_of

_NAMED_FLOATS = ("NaN", "Infinity", "-Infinity")
_DRAFT_URL = re.compile(r"https://purl\.org/zarr/spec/codecs?/(\w+)/[\d.]+")
_DRAFT_NAMES = {"endian": "bytes", "sharding": SHARDING}
_AHEAD_OF_BYTES = re.compile(r"transpose|(numcodecs\.)?(delta|bitround|quantize|fixedscaleoffset|astype|packbits)")
_BYTE_CODECS = re.compile(r"(numcodecs\.)?(gzip|zlib|zstd|blosc|lz4|bz2|lzma|shuffle|crc32c?|adler32|fletcher32)")
_TYPE_KEYS = {"zarr2": "dtype", "zarr3": "data_type", "n5": "dataType"}


def _numpy_type(value: Any) -> np.dtype | None:
    """A number type in any spelling. Names such as "float", whose width differs between languages, do not count."""
    text = value.strip() if isinstance(value, str) else ""
    if not re.fullmatch(r"[<>|=]?[biufc][0-9]+|bool|(u?int|float|complex)[0-9]+", text, re.IGNORECASE):
        return None
    try:
        return np.dtype(text.lower())
    except TypeError:
        return None


def _declared_type(subject: Subject) -> np.dtype | None:
    value = subject.array_document.get(_TYPE_KEYS.get(subject.format, ""))
    dtype = None if isinstance(value, str) and re.fullmatch("[<>|]?[US][0-9]+", value) else _numpy_type(value)
    return dtype if dtype is not None and dtype.kind in "biufc" else None


def _name(entry: Any) -> str:
    return str(entry.get("name") if isinstance(entry, dict) else entry)


@rule("draft-v3", Stage.SPELLING, Severity.ERROR, "zarr-python 3, tensorstore", blocks=True)
def draft_v3(subject: Subject) -> Iterator[Fault]:
    """A `zarr.json` follows a draft of zarr v3: the `endian` codec, a transpose order of `"C"` or `"F"`, codecs
    named by URL, a `compressor` or `chunk_memory_layout` key, or a chunk grid with `type` and `separator`.
    """
    if subject.format != "zarr3" or not (stored := subject.array_document):
        return
    document, found = dict(stored), []
    grid, rank = document.get("chunk_grid"), len(document["shape"]) if isinstance(document["shape"], list) else 0
    if isinstance(grid, dict) and "chunk_shape" in grid:
        found.append("chunk_grid has no configuration")
        document["chunk_grid"] = {"name": "regular", "configuration": {"chunk_shape": grid["chunk_shape"]}}
        keys = {"name": "default", "configuration": {"separator": grid.get("separator", "/")}}
        document.setdefault("chunk_key_encoding", keys)
    if isinstance(document.setdefault("codecs", []), list):
        if (layout := document.pop("chunk_memory_layout", None)) is not None:
            found.append("it has chunk_memory_layout")
            document["codecs"] = [{"name": "transpose", "configuration": {"order": "F"}}] * (layout == "F") + document[
                "codecs"
            ]
        if isinstance(compressor := document.get("compressor"), dict) and "codec" in compressor:
            found.append("it has a compressor")
            entry = {"name": document.pop("compressor")["codec"], "configuration": compressor.get("configuration", {})}
            document["codecs"] = [*document["codecs"], entry]
    if document.get("extensions") == []:
        found.append("it has a list of extensions")
        del document["extensions"]
    while step := next(_draft_codecs(document, rank), None):
        found.append(step[0])
        document |= step[1]
    if found:
        document = {"zarr_format": 3, "node_type": "array"} | document
        updates = dict.fromkeys(stored.keys() - document.keys(), REMOVE) | document
        yield Fault(
            f"It follows a draft of zarr v3: {'; '.join(dict.fromkeys(found))}.",
            [subject.editing("respell", "Use the final spelling, with the same meaning", updates, Proof.CHUNKS)],
        )


def _draft_codecs(document: Document, rank: int) -> Iterator[tuple[str, Document]]:
    for place, entry in codec_entries(document, "zarr3"):
        name, url = _name(entry), _DRAFT_URL.fullmatch(_name(entry))
        settings = entry.get("configuration") if isinstance(entry, dict) else None
        if url or name in _DRAFT_NAMES:
            final = url[1] if url else _DRAFT_NAMES[name]
            right = (entry if isinstance(entry, dict) else {}) | {"name": final}
            yield f"the codec {final} is called {name}", with_entry(document, place, right)
        elif name == "transpose" and isinstance(settings, dict) and settings.get("order") in ("C", "F"):
            axes = list(range(rank + ("index_codecs" in place)))[:: 1 if settings["order"] == "C" else -1]
            right = entry | {"configuration": {"order": axes}}
            yield f'the transpose order is "{settings["order"]}"', with_entry(document, place, right)


@rule("bytes-codec", Stage.SPELLING, Severity.ERROR, "zarr-python, tensorstore", blocks=True)
def bytes_codec(subject: Subject) -> Iterator[Fault]:
    """A v3 codec list lacks the `bytes` codec, or that lacks its byte order. For a one-byte type adding it is
    certain; otherwise the user picks the byte order.
    """
    document = subject.array_document
    if subject.format != "zarr3" or not document or (dtype := _declared_type(subject)) is None:
        return
    place, entries = ("codecs",), document.get("codecs") or []
    while isinstance(entries, list) and SHARDING in (names := list(map(_name, entries))):
        settings = entries[at := names.index(SHARDING)]
        settings = settings.get("configuration") if isinstance(settings, dict) else None
        place, entries = (
            (*place, at, "configuration", "codecs"),
            settings.get("codecs") if isinstance(settings, dict) else None,
        )
    if not isinstance(entries, list):
        return
    names = list(map(_name, entries))
    at = next((at for at, name in enumerate(names) if not _AHEAD_OF_BYTES.fullmatch(name)), len(names))
    if all(_BYTE_CODECS.fullmatch(name) for name in names[at:]):
        message, rest = "No codec turns its values into bytes: the list lacks the bytes codec.", entries[at:]
    elif names[at] == "bytes" and dtype.itemsize > 1 and "endian" not in jsontext.dumps(entries[at]):
        message, rest = f"The bytes codec does not give the byte order of its {dtype.name} values.", entries[at + 1 :]
    else:
        return

    def adding(endian: str | None) -> Offer:
        entry = {"name": "bytes"} | ({"configuration": {"endian": endian}} if endian else {})
        updates = with_entry({"codecs": []} | document, place, [*entries[:at], entry, *rest])
        summary = f"Declare the values {endian}-endian" if endian else "Add the bytes codec"
        return subject.editing(endian or "add", summary, updates, Proof.NONE if endian else Proof.CHUNKS)

    yield Fault(message, [adding(None)] if dtype.itemsize == 1 else [adding("little"), adding("big")])


@rule("type-spelling", Stage.SPELLING, Severity.ERROR, "tensorstore, the N5 libraries, zarr-python 3", blocks=True)
def type_spelling(subject: Subject) -> Iterator[Fault]:
    """The type is spelled as another format spells it, such as `<u2` in zarr v3 or N5, or `uint16` in zarr v2.
    Where the spelling leaves the byte order open, the user picks it.
    """
    if (dtype := _declared_type(subject)) is None:
        return
    key = _TYPE_KEYS[subject.format]
    text = subject.array_document[key]
    message = f"{key} is {jsontext.dumps(text)}, which {subject.node.factory.title} does not allow."
    if subject.format == "zarr2":
        if not re.fullmatch("[<>][biufc][0-9]+|[|][biu]1", text):
            spellings = dict.fromkeys((dtype.newbyteorder("<").str, dtype.newbyteorder(">").str))
            proof = Proof.CHUNKS if len(spellings) == 1 else Proof.NONE
            names = {"<": "little", ">": "big", "|": "respell"}
            yield Fault(message, [subject.editing(names[s[0]], f'Write "{s}"', {key: s}, proof) for s in spellings])
    elif text != dtype.name and (subject.format == "zarr3" or dtype.name in NUMBER_TYPES):
        stated = (
            "big"
            if subject.format == "n5" or '"big"' in jsontext.dumps(subject.array_document.get("codecs"))
            else "little"
        )
        agrees = text[0] not in "<>" or dtypes.byte_order(dtype) in (None, stated)
        offer = subject.editing(
            "respell", f'Write "{dtype.name}"', {key: dtype.name}, Proof.CHUNKS if agrees else Proof.NONE
        )
        yield Fault(message, [offer])


@rule("key-spelling", Stage.SPELLING, Severity.ERROR, "tensorstore; zarr-python too, for most", blocks=True)
def key_spelling(subject: Subject) -> Iterator[Fault]:
    """A required key of the array's metadata is missing, or a size, version or order is written as the wrong kind
    of value, such as `"64"` for `64`.
    """
    document = subject.array_document
    if not document:
        return
    required: Document = {
        "zarr2": {"zarr_format": 2, "compressor": None, "filters": None, "fill_value": None},
        "zarr3": {"zarr_format": 3, "node_type": "array", "chunk_key_encoding": {"name": "default"}},
        "n5": {},
    }[subject.format]
    updates = {key: value for key, value in required.items() if key not in document}
    found = [f"{key} is missing" for key in updates]
    for key in ("zarr_format", "shape", "chunks", "chunk_grid", "dimensions", "blockSize", "order"):
        if key in document:
            right = document[key].upper() if document[key] in ("c", "f") else _with_integers(document[key])
            if not jsontext.same(right, document[key]):
                updates[key] = right
                found.append(f"{key} is {jsontext.dumps(document[key])}")
    if found:
        summary = "Write " + ", ".join(f"{key} as {jsontext.dumps(value)}" for key, value in updates.items())
        yield Fault(
            f"In {subject.dialect.array_file}, {'; '.join(found)}.",
            [subject.editing("correct", summary, updates, Proof.CHUNKS)],
        )
    if subject.format == "zarr2" and "order" not in document:
        offers = [subject.editing(order, f"Declare {order} order", {"order": order}) for order in "CF"]
        yield Fault("In .zarray, order is missing.", offers, topic="order")


def _with_integers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_integers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_integers(item) for item in value]
    is_whole = (isinstance(value, str) and re.fullmatch("[0-9]{1,19}", value)) or (
        isinstance(value, float) and value.is_integer()
    )
    return int(value) if is_whole else value


@rule("unknown-field", Stage.STRUCTURE, Severity.ERROR, "zarr-python, tensorstore")
def unknown_field(subject: Subject) -> Iterator[Fault]:
    """An array's `zarr.json` has a top-level key that zarr v3 does not define, which readers must refuse. It can be
    moved among the attributes.
    """
    document = subject.array_document if subject.format == "zarr3" and subject.is_readable else {}
    unknown = {
        key: value
        for key, value in document.items()
        if key not in KNOWN_KEYS and not (isinstance(value, dict) and value.get("must_understand") is False)
    }
    if unknown:
        updates = dict.fromkeys(unknown, REMOVE) | {"attributes": unknown | dict(subject.attrs)}
        offer = subject.editing("move", f"Move {', '.join(unknown)} into the attributes", updates)
        yield Fault(f"zarr.json has {', '.join(unknown)} at its top level, which zarr v3 does not define.", [offer])


@rule("fill-spelling", Stage.SPELLING, Severity.ERROR, "tensorstore; zarr-python too, for some", blocks=True)
def fill_spelling(subject: Subject) -> Iterator[Fault]:
    """`fill_value` is not a legal spelling for the type: a quoted number, `nan` for `"NaN"`, `null` in zarr v3, or a
    number that the type cannot hold. Respelling the same value is certain; choosing another is not.
    """
    document, is_v3 = subject.array_document, subject.format == "zarr3"
    if subject.format == "n5" or (dtype := _declared_type(subject)) is None or not (is_v3 or "fill_value" in document):
        return
    value, native = document.get("fill_value"), dtypes.native(dtype)
    if (value is None and not is_v3) or _is_legal(value, native, is_v3):
        return
    message = (
        f"fill_value is {jsontext.dumps(value)}, which {subject.node.factory.title} does not allow for {dtype.name}."
    )
    try:
        fill = parse_fill(value, native)
    except BadMetadata:
        fill = None
    if fill is not None and (dtype.kind != "b" or str(value).lower() in ("0", "1", "0.0", "1.0", "true", "false")):
        right = spell_fill(fill, native)
        yield Fault(
            message,
            [subject.editing("respell", f"Write {jsontext.dumps(right)}", {"fill_value": right}, Proof.METADATA)],
        )
        return
    choices: list[Any] = [spell_fill(native.type(0), native) if is_v3 else None]
    if dtype.kind == "f":
        choices.append("NaN")
    elif dtype.kind in "iu" and numbers_of(value) == [value]:
        choices += casts(value, native)
    texts = {jsontext.dumps(choice): choice for choice in choices}
    offers = [
        subject.editing(text.strip('"').replace(" ", ""), f"Write {text}", {"fill_value": c})
        for text, c in texts.items()
    ]
    yield Fault(f"{message} It decides what absent chunks read as.", offers)


def _is_legal(value: Any, dtype: np.dtype, is_v3: bool) -> bool:
    if dtype.kind == "c":
        parts = value if isinstance(value, list) and len(value) == 2 else [None] if is_v3 else [value]
        return all(_is_legal(part, np.dtype(f"f{dtype.itemsize // 2}"), is_v3) for part in parts)
    if dtype.kind == "b":
        return isinstance(value, bool)
    if isinstance(value, str):
        is_hex = is_v3 and re.fullmatch(f"0x[0-9a-fA-F]{{{2 * dtype.itemsize}}}", value)
        return dtype.kind == "f" and (value in _NAMED_FLOATS or bool(is_hex))
    if (
        isinstance(value, bool)
        or not isinstance(value, int | float)
        or (isinstance(value, float) and not math.isfinite(value))
    ):
        return False
    return dtype.kind == "f" or (value == int(value) and np.iinfo(dtype).min <= value <= np.iinfo(dtype).max)


@rule("bare-nan", Stage.STRUCTURE, Severity.NOTE, "tensorstore and other strict JSON parsers")
def bare_nan(subject: Subject) -> Iterator[Fault]:
    """An attribute is a bare `NaN` or `Infinity`, as xarray writes it. Python reads it, but it is not JSON."""
    names = [name for name, value in subject.attrs.items() if isinstance(value, float) and not math.isfinite(value)]
    if names and subject.folder:
        yield Fault(f"{', '.join(names)} holds a bare NaN or Infinity, which is not JSON.")
