"""From an element to its chunk, shard, file and bytes, and from a byte of a chunk back."""

import re
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from .. import dtypes
from ..conventions.display import value_text
from ..engine.grid import Index
from ..errors import Refusal, shown_path
from ..text import counted, shape_text
from .placement import Placement
from .stored import Layout
from .trace import Trace, trace_chunk

_BYTES_SHOWN = 64


@dataclass(frozen=True)
class Location:
    index: Index
    chunk: Index
    in_chunk: Index
    shard: Index | None
    state: str
    file: str
    offset: int | None
    length: int | None
    element_offset: int | None
    """In the chunk, once headers and byte codecs are undone."""
    element_length: int | None
    file_offset: int | None
    """Of the element itself, where it lies in the file whole and as it is."""
    bytes: str | None
    value: str | None
    problem: str | None

    def facts(self) -> dict[str, Any]:
        return asdict(self)


def locate(layout: Layout, element: Index, trace: Trace | None = None) -> Location:
    """`trace` spares reading the element's chunk again."""
    chunk = layout.grid.chunk_of(element)
    trace = trace or trace_chunk(layout, chunk)
    inside, plain, location = trace.inside(element), trace.plain, trace.location
    span = _plain_span(layout, trace, inside)
    own = plain.data[span.start : span.stop] if span is not None and plain and plain.data is not None else None
    own = own if own is not None and len(own) == len(span or ()) else None
    in_file = trace.positions(trace.stored, element) if own and trace.stored and trace.stored.placement else []
    is_whole = bool(in_file) and in_file[-1] - in_file[0] == len(in_file) - 1
    if trace.failure:
        value = value_text(np.frombuffer(own, layout.spec.dtype)[0]) if own else None
    else:
        value = _value(layout, trace, element)
    return Location(
        element,
        chunk,
        inside,
        layout.route(chunk)[0] if layout.levels else None,
        trace.state,
        layout.file_of(chunk),
        location and location.offset,
        location and location.length,
        None if span is None else span.start,
        None if span is None else len(span),
        location.offset + in_file[0] if is_whole and location and location.offset is not None else None,
        None if own is None else own[:_BYTES_SHOWN].hex(" "),
        value,
        trace.failure and str(trace.failure),
    )


def _plain_span(layout: Layout, trace: Trace, inside: Index) -> range | None:
    if trace.plain:
        return trace.plain.placement and trace.plain.placement.span(inside)
    if layout.spec.dtype.hasobject:
        return None
    # With no bytes to go by, this is where the metadata says that the element belongs.
    return Placement(layout.extent(trace.chunk), layout.spec.order, layout.spec.dtype.itemsize).span(inside)


def _value(layout: Layout, trace: Trace, element: Index) -> str:
    values, inside = trace.stages[-1].values if trace.stages else None, trace.inside(element)
    written = layout.source.stored_shape or layout.spec.shape
    if values is None or np.greater_equal(element, written).any():
        return value_text(dtypes.filled((), layout.spec.dtype, layout.spec.fill))
    if np.greater_equal(inside, values.shape).any():
        return value_text(dtypes.filled((), layout.spec.dtype, None))
    return value_text(values[inside])


def element_at(layout: Layout, trace: Trace, offset: int) -> Index:
    """The element that a byte of the file belongs to or, where none owns it alone, its chunk's first."""
    stored = trace.stored
    known = stored and stored.file_offset is not None
    element = trace.element(stored, offset - (stored.file_offset or 0)) if stored and known else None
    return element if element is not None and holds(layout, element) else trace.origin


def holds(layout: Layout, element: Index) -> bool:
    return all(at < size for at, size in zip(element, layout.spec.shape, strict=True))


def parse_index(layout: Layout, text: str) -> Index:
    """Such as 3,0,17 or time=3,lon=17. A negative number counts from the end; a dimension left unnamed is 0."""
    where, shape, labels = shown_path(layout.array.path), layout.spec.shape, layout.labels
    if 0 in shape:
        raise Refusal(f"{where} is empty ({shape_text(shape)}), so it has no element to locate.")
    words = [
        word.strip()
        for word in re.split("[,;]" if "=" in text else r"[,;\s]", text.strip().strip("[]()"))
        if word.strip()
    ]
    if words and all("=" in word for word in words):
        named = {name.strip(): at.strip() for name, _, at in (word.rpartition("=") for word in words)}
        if unknown := named.keys() - set(labels):
            raise Refusal(
                f"{where} has no dimension {min(unknown)!r}. Its dimensions are {', '.join(labels) or 'none'}."
            )
        words = [named.get(label, "0") for label in labels]
    if len(words) != len(shape) or not all(re.fullmatch(r"[+-]?[0-9]{1,30}", word) for word in words):
        wanted = f"{counted(len(shape), 'whole number')}, for {', '.join(labels)}" if shape else "no index"
        raise Refusal(f"{text!r} is no index into {where} ({shape_text(shape)}). Give {wanted}.")
    for word, size, label in zip(words, shape, labels, strict=True):
        if not -size <= int(word) < size:
            raise Refusal(f"{where} has no element {word} along {label}. Choose from 0 to {size - 1}.")
    return tuple(int(word) % size for word, size in zip(words, shape, strict=True))


def described(layout: Layout, found: Location) -> list[tuple[str, str]]:
    """The way from the element to its bytes, in words."""
    name = layout.array.name or layout.array.store.location.name
    value = "" if found.value is None else f" = {found.value}" + " (the fill value)" * (found.state == "missing")
    steps = [("element", f"{name}{list(found.index) or ''}{value}")]
    steps.append((layout.unit, f"{list(found.chunk)}, at {list(found.in_chunk)} inside it"))
    if found.shard is not None:
        steps.append(("shard", str(list(found.shard))))
    steps.append(("file", found.file or layout.array.store.location.name))
    if found.length is not None:
        at = ", not as one range of the file" if found.offset is None else f" at offset {found.offset:,}"
        steps.append(("stored", counted(found.length, "byte") + at))
    if found.state != "present":
        steps.append((found.state, found.problem or f"this {layout.unit} was never written, or has been lost"))
    elif found.element_offset is not None:
        in_file = "" if found.file_offset is None else f", {found.file_offset:,} of the file"
        shown = f"{found.bytes} " if found.bytes else ""
        steps.append(("bytes", f"{shown}at {found.element_offset:,} of the decoded {layout.unit}{in_file}"))
    return steps
