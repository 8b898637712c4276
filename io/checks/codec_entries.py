"""Where each format lists its codecs, and how any format's entry is read."""

import copy
from collections.abc import Iterator
from typing import Any

from ..codecs.catalog import BLOSC_SHUFFLES, CATALOG, Codec
from ..formats.dialect import Document
from ..formats.n5.metadata import spell_compression
from ..formats.zarr3.chain import SHARDING, spell_codec

Place = tuple[str | int, ...]
RAW = "raw"
_OTHER_NAMES = {
    "none": RAW,
    "null": RAW,
    "uncompressed": RAW,
    "": RAW,
    "bzip2": "bz2",
    "xz": "lzma",
    "deflate": "zlib",
    "zstandard": "zstd",
    "gz": "gzip",
}


def codec_entries(document: Document, format_name: str) -> Iterator[tuple[Place, Any]]:
    if format_name == "zarr3":
        yield from _v3_entries(document.get("codecs"), ("codecs",))
    elif format_name == "n5":
        if "compression" in document:
            yield ("compression",), document["compression"]
    else:
        if isinstance(document.get("filters"), list):
            yield from ((("filters", at), entry) for at, entry in enumerate(document["filters"]))
        if document.get("compressor") is not None:
            yield ("compressor",), document["compressor"]


def _v3_entries(entries: Any, place: Place) -> Iterator[tuple[Place, Any]]:
    for at, entry in enumerate(entries if isinstance(entries, list) else ()):
        yield (*place, at), entry
        if isinstance(entry, dict) and entry.get("name") == SHARDING and isinstance(entry.get("configuration"), dict):
            for key in ("codecs", "index_codecs"):
                yield from _v3_entries(entry["configuration"].get(key), (*place, at, "configuration", key))


def with_entry(document: Document, place: Place, value: Any) -> dict[str, Any]:
    """The top-level key that changes when a value is put in a place. None leaves a list's item out."""
    top = {place[0]: copy.deepcopy(document[str(place[0])])}
    holder: Any = top
    for step in place[:-1]:
        holder = holder[step]
    if value is None and isinstance(holder, list):
        del holder[int(place[-1])]
    else:
        holder[place[-1]] = value
    return {str(key): None if key == "filters" and not item else item for key, item in top.items()}


def understood(entry: Any) -> Codec | None:
    """The codec that an entry means, in whichever format's spelling. None unless it is one of the catalogue's."""
    settings = dict(entry) if isinstance(entry, dict) else {"id": entry}
    names = [settings.pop(key) for key in ("id", "name", "type") if key in settings]
    if isinstance(nested := settings.pop("configuration", None), dict):
        settings |= {key: value for key, value in nested.items() if key != "id"}
    if not names or not isinstance(names[0], str | None):
        return None
    name = (names[0] or RAW).strip().lower().removeprefix("numcodecs.")
    name = _OTHER_NAMES.get(name, name)
    if name == "gzip" and settings.pop("useZlib", False) in (True, "true"):
        name = "zlib"
    if "blockSize" in settings and name in ("bz2", "lz4"):
        size = settings.pop("blockSize")
        settings |= {"level": size} if name == "bz2" else {}
    if name == "blosc" and isinstance(settings.get("shuffle"), str):
        settings["shuffle"] = BLOSC_SHUFFLES.get(settings["shuffle"].lower(), settings["shuffle"])
    return Codec(name, settings) if name in CATALOG or name == RAW else None


def spelled(codec: Codec, format_name: str, itemsize: int) -> Any:
    """A codec as a format spells it, with only the settings that its readers know."""
    if codec.name == RAW:
        return {"type": RAW} if format_name == "n5" else None
    defaults = {p.name: p.default for p in CATALOG[codec.name].parameters if p.default is not None}
    settings = {**defaults, **codec.settings}
    settings = {key: value for key, value in settings.items() if key not in ("nthreads", "typesize")}
    if settings.get("level") == -1 and format_name != "n5" and codec.name != "zstd":
        settings["level"] = defaults["level"]
    if format_name == "zarr3":
        return spell_codec(Codec(codec.name, settings), itemsize)
    settings = {key: value for key, value in settings.items() if key != "checksum" or (value and format_name != "n5")}
    if format_name == "n5":
        return spell_compression(Codec(codec.name, {} if codec.name == "lz4" else settings))
    return {"id": codec.name, **settings}
