"""Codecs that are named or set in a way that their format's readers refuse."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ... import jsontext
from ...codecs.catalog import BLOSC_SHUFFLES, CATALOG, Codec, Parameter
from ...errors import BadMetadata
from ...formats.zarr3.datatypes import parse_data_type
from ..codec_entries import RAW, codec_entries, spelled, understood, with_entry
from ..finding import Severity
from ..registry import Fault, Proof, Stage, rule
from ..subject import Subject

_N5_TYPES = ("raw", "gzip", "bzip2", "xz", "lz4", "blosc", "zstd")
_V3_NAMES = ("gzip", "zstd", "blosc", "crc32c", "bitround", "packbits")
_ALSO_KNOWN = {"lzma": {"format", "check", "filters"}} | {name: {"location"} for name in ("crc32", "adler32", "crc32c")}
_N5_ALSO_KNOWN = {"gzip": {"useZlib"}, "zlib": {"useZlib"}, "bz2": {"blockSize"}, "lz4": {"blockSize"}}
_WRITTEN_BY_N5_LIBRARIES = {"nthreads", "typesize", "nbWorkers"}
_V3_REQUIRED = {"gzip": ("level",), "zstd": ("level",), "blosc": ("cname", "clevel", "shuffle")}
# Readers take more than the catalogue offers for writing.
_READABLE = {
    ("zstd", "level"): {"bounds": (-(2**17), 22)},
    ("blosc", "shuffle"): {"choices": (-1, 0, 1, 2)},
    ("blosc", "cname"): {"choices": ("lz4", "lz4hc", "zstd", "zlib", "blosclz", "snappy")},
    ("gzip", "level"): {"bounds": (-1, 9)},
    ("zlib", "level"): {"bounds": (-1, 9)},
    ("lzma", "preset"): {"bounds": (0, 2**32)},
    ("lz4", "acceleration"): {"bounds": (-(2**31), 2**31)},
    ("shuffle", "elementsize"): {"bounds": (0, 2**20)},
}


def _itemsize(subject: Subject) -> int:
    if subject.record.encoding:
        return subject.record.encoding.spec.dtype.itemsize
    try:
        return parse_data_type(subject.array_document.get("data_type")).itemsize
    except BadMetadata:
        return 1


def _is_native(entry: Any, codec: Codec, format_name: str) -> bool:
    if not isinstance(entry, dict):
        return format_name == "zarr3" and entry == "crc32c"
    if format_name == "n5":
        return entry.get("type") in _N5_TYPES and "configuration" not in entry
    if format_name == "zarr2":
        return entry.get("id") == codec.name != RAW and entry.keys().isdisjoint(
            ("useZlib", "blockSize", "configuration")
        )
    names = (f"numcodecs.{codec.name}", codec.name if codec.name in _V3_NAMES else None)
    return "name" in entry and entry["name"] in names and entry.keys() <= {"name", "configuration", "must_understand"}


@rule("codec-spelling", Stage.SPELLING, Severity.ERROR, "zarr-python, tensorstore, the N5 libraries", blocks=True)
def codec_spelling(subject: Subject) -> Iterator[Fault]:
    """A codec is spelled as another format spells it, such as N5's `{"type": "raw"}` in zarr, or goes by an alias.
    Respelling it is certain once every chunk decodes.
    """
    document = subject.array_document
    for place, entry in codec_entries(document, subject.format):
        codec = understood(entry)
        if codec is None or _is_native(entry, codec, subject.format):
            continue
        right = spelled(codec, subject.format, _itemsize(subject))
        if subject.format != "n5" or right["type"] in _N5_TYPES:
            summary = f"Write {jsontext.dumps(right)}" if right or len(place) == 1 else "Leave the entry out"
            yield Fault(
                f"{place[0]} has {jsontext.dumps(entry)}, which is not how {subject.node.factory.title} spells "
                f"{'no compression' if codec.name == RAW else codec.name}.",
                [subject.editing("respell", summary, with_entry(document, place, right), Proof.CHUNKS)],
                topic=codec.name,
            )


@rule("codec-settings", Stage.SPELLING, Severity.ERROR, "tensorstore; zarr-python too, for most", blocks=True)
def codec_settings(subject: Subject) -> Iterator[Fault]:
    """A codec has a setting that strict readers do not know, lacks one that they need, or has one of the wrong type
    or range. Correcting it is certain once every chunk decodes. Settings that the format's own libraries write, such
    as `nthreads` in N5, are a note.
    """
    document = subject.array_document
    for place, entry in codec_entries(document, subject.format):
        codec = understood(entry)
        if (
            codec is None
            or codec.name == RAW
            or not isinstance(entry, dict)
            or not _is_native(entry, codec, subject.format)
        ):
            continue
        is_v3 = subject.format == "zarr3"
        given = (
            dict(entry.get("configuration") or {})
            if is_v3 and isinstance(entry.get("configuration") or {}, dict)
            else dict(entry)
        )
        right, faults, advice = _corrected(subject, codec, given, is_v3 and entry["name"] == codec.name)
        if faults or advice:
            updates = with_entry(document, place, entry | {"configuration": right} if is_v3 else right)
            guessed = codec.name == "shuffle" and right.get("elementsize") != _as_typed(given.get("elementsize"))
            yield Fault(
                f"In the settings of {codec.name}, {'; '.join(faults + advice)}.",
                [
                    subject.editing(
                        "correct", f"Write {jsontext.dumps(right)}", updates, Proof.NONE if guessed else Proof.CHUNKS
                    )
                ],
                None if faults else Severity.NOTE,
                topic=codec.name,
            )


def _corrected(
    subject: Subject, codec: Codec, given: dict[str, Any], is_core: bool
) -> tuple[dict[str, Any], list[str], list[str]]:
    parameters = {p.name: replace(p, **_READABLE.get((codec.name, p.name), {})) for p in CATALOG[codec.name].parameters}
    known = {"type" if subject.format == "n5" else "id", *parameters, *_ALSO_KNOWN.get(codec.name, ())}
    if subject.format == "n5":
        known |= _N5_ALSO_KNOWN.get(codec.name, set())
        parameters["useZlib"] = Parameter("useZlib", bool, False, "")
        parameters["blockSize"] = Parameter("blockSize", int, 9 if codec.name == "bz2" else 2**16, "", (1, 2**25))
    elif subject.format == "zarr3" and codec.name == "blosc":
        known.add("typesize")
        parameters["typesize"] = Parameter("typesize", int, _itemsize(subject), "", (0, 2**31))
        if is_core:
            parameters["shuffle"] = Parameter("shuffle", str, "shuffle", "", choices=tuple(BLOSC_SHUFFLES))
    right, faults, advice = {}, [], []
    for key, value in given.items():
        parameter = parameters.get(key)
        if key not in known:
            is_usual = subject.format == "n5" and key in _WRITTEN_BY_N5_LIBRARIES
            (advice if is_usual else faults).append(
                f"{key} is unknown to {'tensorstore' if is_usual else 'strict readers'}"
            )
        elif parameter and (value is not None or codec.name != "lzma") and (wanted := _fault(parameter, value)):
            faults.append(f"{key} is {jsontext.dumps(value)} but must be {wanted}")
            right[key] = _nearest(parameter, value, _itemsize(subject))
        else:
            right[key] = value
    for key in _V3_REQUIRED.get(codec.name, ()) if is_core else ():
        if key not in given:
            faults.append(f"{key} is missing")
            right[key] = parameters[key].default
    if codec.name == "shuffle" and right.get("elementsize") == 0 and _itemsize(subject) > 1:
        faults.append("elementsize is 0, which netCDF-C takes for the item size and zarr-python for no shuffle")
        right["elementsize"] = _itemsize(subject)
    return right, faults, advice


def _fault(parameter: Parameter, value: Any) -> str | None:
    return None if value is None and parameter.default is None else parameter.fault(value)


def _as_typed(value: Any) -> Any:
    if isinstance(value, str):
        try:
            value = jsontext.loads(value.lower())
        except ValueError:
            return value.lower()
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _nearest(parameter: Parameter, value: Any, itemsize: int) -> Any:
    typed = _as_typed(value)
    if parameter.name == "shuffle":
        names = {number: name for name, number in BLOSC_SHUFFLES.items()}
        table: dict[Any, Any] = names if parameter.kind is str else BLOSC_SHUFFLES
        typed = table.get(typed, typed) if isinstance(typed, int | str) else typed
    if parameter.kind in (int, bool) and isinstance(typed, int):
        typed = parameter.kind(typed)
    if parameter.fault(typed) is None:
        return typed
    return itemsize if parameter.name == "elementsize" else parameter.default
