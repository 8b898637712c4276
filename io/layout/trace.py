"""One chunk at each stage from stored bytes to values, as the reader's own pipeline decodes it."""

import time
from dataclasses import dataclass, field

import numpy as np

from .. import dtypes
from ..codecs.compressors import Checksum
from ..codecs.pipeline import Pipeline
from ..codecs.stages import ArrayStage, Buffer, FixedBytes, Serializer, Shuffle, Transpose, as_bytes
from ..engine.grid import Index
from ..engine.shards import ShardedSource
from ..engine.source import BoxSource, ChunkLocation, ChunkSource
from ..engine.strided import StridedSource
from ..errors import BadMetadata, DecodeFailure, explain
from ..formats.n5.blocks import BlockHeader, N5Pipeline, N5Strings
from ..text import shape_text
from .fields import Field, codec_fields, index_fields, n5_fields
from .placement import Placement, Shifted, Shuffled
from .stored import Layout

_METADATA = "metadata"


@dataclass
class Stage:
    """What there is once one step of reading is done: bytes, or values."""

    name: str
    data: memoryview | None = None
    values: np.ndarray | None = None
    seconds: float | None = None
    file_offset: int | None = None
    """Where these very bytes lie in the file, if they do."""
    fields: list[Field] = field(default_factory=list)
    placement: Placement | None = None
    """None while elements have no bytes of their own, as in a compressed stream. Among values, it counts values."""
    codec: object = None
    """The stage that was undone to get here."""

    @property
    def title(self) -> str:
        if self.values is not None and (self.codec is None or isinstance(self.codec, Serializer)):
            return f"{shape_text(self.values.shape)} {dtypes.type_name(self.values.dtype)}"
        return self.name if self.codec is None else f"undo {self.name}"

    @property
    def size(self) -> int | None:
        if self.values is not None:
            return None if self.values.dtype.hasobject else self.values.nbytes
        return len(self.data or b"")


@dataclass
class Trace:
    chunk: Index
    origin: Index
    location: ChunkLocation | None = None
    stages: list[Stage] = field(default_factory=list)
    stored: Stage | None = None
    plain: Stage | None = None
    """The bytes once headers and byte codecs are undone."""
    failure: DecodeFailure | None = None

    @property
    def state(self) -> str:
        if self.failure:
            return "unreadable" if self.failure.stage == _METADATA else "damaged"
        return "present" if self.location else "missing"

    def inside(self, element: Index) -> Index:
        return tuple(at - start for at, start in zip(element, self.origin, strict=True))

    def positions(self, stage: Stage, element: Index) -> list[int]:
        """The bytes, or the one value, that an element comes to at a stage."""
        if stage.placement:
            return stage.placement.positions(self.inside(element))
        entries = (found for found in stage.fields if found.element == self.origin)
        return [at for found in entries for at in range(found.start, found.start + found.length)]

    def element(self, stage: Stage, position: int) -> Index | None:
        """The element that a byte belongs to. It may lie in the overhang, past the array's end."""
        for found in stage.fields:
            if found.start <= position < found.start + found.length:
                return found.element
        inside = stage.placement and stage.placement.element(position)
        return None if inside is None else tuple(a + b for a, b in zip(self.origin, inside, strict=True))


def trace_chunk(layout: Layout, chunk: Index) -> Trace:
    """Damage ends the trace at the stage that fails; it is never raised."""
    trace, source = Trace(chunk, layout.grid.origin(chunk)), layout.source
    try:
        if isinstance(source, ShardedSource):
            _add_indexes(layout, source, trace)
        trace.location = source.locate(chunk)
        if trace.location and isinstance(source, ChunkSource | StridedSource):
            _decode(layout, trace)
        elif trace.location and isinstance(source, BoxSource):
            _let_library_decode(layout, source, trace)
    except DecodeFailure as failure:
        trace.failure = failure
    except BadMetadata as error:
        trace.failure = DecodeFailure(_METADATA, explain(error))
    except OSError as error:
        trace.failure = DecodeFailure("file", explain(error))
    return trace


def _add_indexes(layout: Layout, source: ShardedSource, trace: Trace) -> None:
    route, file, grid = layout.route(trace.chunk), layout.file_of(trace.chunk), source.shards.grid
    origin, extent, size = grid.origin(route[0]), grid.extent(route[0]), layout.file_size(file)
    span = None if size is None else (0, size)
    for depth, level in enumerate(layout.levels, start=1):
        if span is None:
            return
        # Only a shard that is encoded as a whole is opened first, so that a damaged index is still shown.
        wrapped = any(outer.wrapping for outer in layout.levels[:depth])
        shard = source.opened(route[:depth]) if wrapped else None
        start, length = (shard.start, shard.length) if shard else span
        size = min(length, level.index_size(extent))
        start += 0 if level.index_at_start else length - size
        data = (
            shard.content[start : start + size] if shard and shard.content else as_bytes(layout.read(file, start, size))
        )
        fields = index_fields(data, level, origin, extent, route[depth])
        trace.stages.append(Stage("shard index", data, file_offset=None if wrapped else start, fields=fields))
        shard = source.opened(route[:depth])
        span = shard and shard.entry(route[depth])
        origin = tuple(at + step * side for at, step, side in zip(origin, route[depth], level.inner, strict=True))
        extent = level.inner


def _fetch(layout: Layout, trace: Trace) -> int:
    """Add the stored bytes, and return the mask of the codecs that were skipped."""
    assert trace.location
    (file, offset, length), started, skipped = trace.location, time.perf_counter(), 0
    if isinstance(layout.source, ChunkSource):
        data, skipped = layout.source.fetch(trace.chunk) or (b"", 0)
    else:
        data = layout.read(file, offset or 0, length)
    trace.stored = Stage("stored", as_bytes(data), seconds=time.perf_counter() - started, file_offset=offset)
    trace.stages.append(trace.stored)
    if isinstance(layout.source, StridedSource):  # plain already, so what is left of a cut slab can be placed
        trace.stored.placement = Placement(layout.extent(trace.chunk), layout.spec.order, layout.spec.dtype.itemsize)
        trace.plain = trace.stored
    if not len(data) or len(data) < length:
        raise DecodeFailure("file", f"it holds {len(data):,} of the {length:,} bytes" if length else "it is empty")
    return skipped


def _decode(layout: Layout, trace: Trace) -> None:
    skipped, first = _fetch(layout, trace), len(trace.stages) - 1
    assert trace.stored
    assert trace.stored.data is not None
    if isinstance(layout.source, ChunkSource):
        pipeline = layout.encoding.pipeline
    else:
        pipeline = Pipeline(layout.spec.dtype, [], FixedBytes(layout.spec.dtype), [])
    started = time.perf_counter()

    def watch(codec: object, result: Buffer) -> None:
        nonlocal started
        stage = Stage(getattr(codec, "name", ""), seconds=time.perf_counter() - started, codec=codec)
        if isinstance(codec, Serializer | ArrayStage):
            stage.values = np.asarray(result)
        else:
            stage.data = as_bytes(result)
        trace.stages.append(stage)
        started = time.perf_counter()

    try:
        pipeline.decode(trace.stored.data, layout.extent(trace.chunk), None, skipped, watch)
    finally:
        applied = [stage for at, stage in enumerate(pipeline.byte_stages) if not skipped >> at & 1]
        _label(layout, trace.stages[first:], pipeline, [*reversed(applied), pipeline.serializer])
    _place(layout, trace, trace.stages[first:])


def _label(layout: Layout, stages: list[Stage], pipeline: Pipeline, codecs: list[object]) -> None:
    if isinstance(pipeline, N5Pipeline):
        stages[0].fields = n5_fields(stages[0].data or memoryview(b""), layout.labels)
        stages = stages[1:]
    for stage, codec in zip(stages, codecs, strict=False):
        stage.fields = codec_fields(codec, stage.data or memoryview(b""))


def _place(layout: Layout, trace: Trace, stages: list[Stage]) -> None:
    """Follow the elements outward from their values, for as long as each stage only moves them."""
    header = next((stage.codec for stage in stages if isinstance(stage.codec, BlockHeader)), None)
    shape, order = header.shape if header else layout.extent(trace.chunk), layout.spec.c_order
    placement: Placement | None = Placement(shape, order, 1)
    for stage, before in zip(stages[:0:-1], stages[-2::-1], strict=True):
        stage.placement, codec = placement, stage.codec
        if isinstance(codec, Serializer):
            trace.plain = before
        if placement is None:
            continue
        if isinstance(codec, Transpose):
            order = tuple(order[axis] for axis in codec.order)
            placement = Placement(shape, order, 1)
        elif isinstance(codec, ArrayStage):
            placement = None if codec.name == "packbits" else placement
        elif isinstance(codec, FixedBytes):
            placement = Placement(shape, order, codec.dtype.itemsize)
        elif isinstance(codec, Serializer):
            spans = _variable_spans(codec, before.data or memoryview(b""))
            placement = Placement(shape, order, 0, spans) if spans else None
        elif isinstance(codec, Shuffle):
            placement = placement.then(Shuffled(codec.width, stage.size or 0))
        elif isinstance(codec, BlockHeader):
            placement = placement.then(Shifted(codec.length))
        else:
            placement = placement.then(Shifted(4 * codec.at_start)) if isinstance(codec, Checksum) else None
    stages[0].placement = placement


def _variable_spans(serializer: Serializer, data: memoryview) -> list[range] | None:
    if isinstance(serializer, N5Strings):
        ends = [*np.flatnonzero(np.frombuffer(data, np.uint8) == 0).tolist(), len(data)]
        return [range(start + 1, stop) for start, stop in zip([-1, *ends], ends, strict=False)]
    if not serializer.name.startswith("vlen"):
        return None
    spans, start = [], 4
    for _ in range(int.from_bytes(data[:4], "little")):
        spans.append(range(start + 4, start + 4 + int.from_bytes(data[start : start + 4], "little")))
        start = spans[-1].stop
    return spans


def _let_library_decode(layout: Layout, source: BoxSource, trace: Trace) -> None:
    if trace.location and trace.location.offset is not None:
        _fetch(layout, trace)
    started = time.perf_counter()
    values = source.read_box(layout.grid.box(trace.chunk))
    if values is not None:
        placement = Placement(values.shape, layout.spec.c_order, 1)
        trace.stages.append(Stage("HDF5", values=values, seconds=time.perf_counter() - started, placement=placement))
