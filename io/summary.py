"""A node in words, for the window and the command line alike."""

from typing import Any, NamedTuple

from . import dtypes
from .attributes.value import number_text, plain
from .codecs.catalog import CATALOG, Codec
from .conventions.display import value_text
from .layout.census import take_census
from .layout.stored import Layout
from .nodes import Array, Group, Node
from .progress import Progress
from .text import byte_size, counted, shape_text


class Link(NamedTuple):
    """One step in the chain from meaning to bytes."""

    stage: str
    value: str
    note: str = ""


def columns(node: Node) -> tuple[str, str, str, str]:
    """Shape, type, chunks and codecs."""
    if not isinstance(node, Array):
        return ("", "", "", "")
    spec = node.spec
    chunks = shape_text(spec.chunks) if spec.chunks else "contiguous" if spec.rank else ""
    in_shards = f" in {shape_text(spec.shards)}" if spec.shards else ""
    kind = next(iter(node.record.user_types), None) or dtypes.type_name(spec.dtype)
    return shape_text(spec.shape), kind, chunks + in_shards, ", ".join(codec.name for codec in spec.codecs)


def headline(array: Array, names: list[str] | None = None) -> str:
    """Such as: time 365 × lat 721 × lon 1440 · int16 → float32 K"""
    sizes = zip(names or array.dimension_labels, array.shape, strict=True)
    meaning = array.meaning
    stored, decoded = dtypes.type_name(array.dtype), "date" if meaning.clock else dtypes.type_name(meaning.dtype)
    types = stored if decoded == stored else f"{stored} → {decoded}"
    units = "" if meaning.clock else meaning.units
    return f"{' × '.join(f'{name} {size}' for name, size in sizes) or 'scalar'} · {types} {units}".rstrip()


def encoding_chain(array: Array) -> list[Link]:
    spec, meaning = array.spec, array.meaning
    decoded = "dates" if meaning.clock else f"{dtypes.type_name(meaning.dtype)} {meaning.units}".strip()
    chain = [Link("Meaning", decoded, "; ".join(meaning.ignored))]
    if meaning.clock:
        chain.append(Link("Time", str(meaning.clock), "Dates are stored as numbers"))
    if meaning.is_packed:
        scale, offset = (number_text(n) for n in (meaning.scale or 1, meaning.offset or 0))
        chain.append(Link("Packing", f"stored × {scale} + {offset}", "scale_factor and add_offset"))
    masks = [f"= {number_text(marker)}" for marker in meaning.markers]
    masks += [f"{sign} {number_text(n)}" for sign, n in zip("<>", meaning.valid, strict=True) if n is not None]
    if masks:
        chain.append(Link("Masked", ", ".join(masks), "These stored values mean “no data”"))
    if meaning.is_bool:
        chain.append(Link("Bool marker", 'dtype = "bool"', "Zero is false, and anything else true"))
    elif meaning.joins_chars:
        chain.append(Link("Characters", meaning.text_encoding, "The last dimension spells each text"))
    elif meaning.view != meaning.stored:
        chain.append(Link("Sign", f"read as {meaning.view.name}", "_Unsigned"))

    endian = dtypes.byte_order(spec.dtype)
    fill = (
        ""
        if spec.chunks is None
        else f"A missing chunk reads as {value_text(dtypes.filled((), spec.dtype, spec.fill)) or 'empty'}"
    )
    chain.append(Link("Stored type", dtypes.type_name(spec.dtype) + (f", {endian}-endian" if endian else ""), fill))
    if spec.chunks:
        size = "" if spec.dtype.hasobject else f" of {byte_size(spec.chunk_bytes)}"
        chain.append(Link("Chunks", shape_text(spec.chunks), counted(array.grid.count, "chunk") + size))
    elif spec.rank:
        chain.append(Link("Chunks", "none", "The values lie in one run, or one run per record"))
    if spec.rank > 1:
        chain.append(Link("Order", spec.order_name, f"{array.dimension_labels[spec.order[-1]]} varies fastest"))
    chain += [_codec_link(codec) for codec in spec.codecs]
    if spec.shards:
        chain.append(Link("Shards", shape_text(spec.shards), "Many chunks and their index share a file"))
    return chain


def _codec_link(codec: Codec) -> Link:
    info = CATALOG.get(codec.name)
    settings = ", ".join(f"{name} {value}" for name, value in codec.settings.items() if value is not None)
    value = f"{codec.name} ({settings})" if settings else codec.name
    return Link(info.role.capitalize() if info else "Codec", value, info.summary if info else "")


class Usage(NamedTuple):
    """What an array's chunks take on disk."""

    link: Link
    ratio: str
    """Empty where a compression ratio would mislead."""


def usage(array: Array, progress: Progress | None = None) -> Usage:
    """This lists every chunk, unless there are many on a server. Missing ones do not count as compressed."""
    spec, source = array.spec, array.source
    if not source.is_cheap_to_survey:
        return Usage(Link("On disk", "not counted", "A server is asked about so many chunks only on request"), "")
    if array.record.reencoding or spec.chunks is None:
        note = "Today, before the staged re-encode" if array.record.reencoding else ""
        return Usage(Link("On disk", byte_size(source.stored_bytes()), note), "")
    census = take_census(Layout(array), progress)
    count, size = len(census.listing), census.stored_bytes
    compresses = size and spec.codecs and not spec.dtype.hasobject
    ratio = f"{census.decoded_sizes.sum() / size:,.1f}×" if compresses else ""
    note = f"{count:,} of {counted(source.grid.count, 'chunk')} stored" + (f", compressed {ratio}" if ratio else "")
    return Usage(Link("On disk", byte_size(size), note), ratio)


def facts(node: Node) -> dict[str, Any]:
    """What `info --json` says of a node."""
    kind = "array" if isinstance(node, Array) else "group" if isinstance(node, Group) else "broken"
    found: dict[str, Any] = {"path": node.path, "kind": kind, "problem": node.problem}
    if isinstance(node, Array):
        spec = node.spec
        found |= {
            "shape": spec.shape,
            "dtype": dtypes.type_name(spec.dtype),
            "byte_order": dtypes.byte_order(spec.dtype),
            "dimension_names": node.dimension_names,
            "unlimited": sorted(spec.unlimited),
            "chunks": spec.chunks,
            "shards": spec.shards,
            "order": spec.order,
            "codecs": [{"name": codec.name, "settings": dict(codec.settings)} for codec in spec.codecs],
            "fill_value": plain(spec.fill),
        }
    attributes = node.record.attributes.items()
    return found | {
        "attributes": {n: a.plain for n, a in attributes},
        "attribute_types": {n: a.type for n, a in attributes},
    }
