"""Rewriting chunks that are framed, compressed or cropped otherwise than their array declares."""

import copy
import itertools
from dataclasses import dataclass
from functools import partial

import numpy as np

from .. import dtypes
from ..changes import Change
from ..changes.files import RewriteChunks
from ..changes.rewriting import ReadAs
from ..codecs.pipeline import Pipeline, Watcher
from ..codecs.stages import Buffer
from ..engine.grid import Index, box_shape
from ..engine.keyed import KeyScheme
from ..engine.sink import encode_chunk
from ..errors import DecodeFailure
from ..nodes import Array
from .anatomy import Anatomy, Dissector
from .subject import Subject


def block_shape(anatomy: Anatomy, array: Array, chunk: Index) -> tuple[int, ...] | None:
    """The shape that a chunk holds, along the array's axes. An N5 header lists the fastest axis first."""
    if anatomy.shape is None or anatomy.header is None:
        return anatomy.shape
    order = array.spec.order
    shape = tuple(anatomy.shape[::-1][order.index(axis)] for axis in range(array.ndim))
    limits = zip(box_shape(array.grid.box(chunk)), shape, array.grid.extent(chunk), strict=True)
    return shape if all(inside <= size <= extent for inside, size, extent in limits) else None


@dataclass(eq=False)
class _Forgiving(Pipeline):
    """Reads a chunk as whatever it turns out to be. Not being told which chunk it has, it tries each edge."""

    salvager: "_Salvager | None" = None

    def decode(
        self,
        data: Buffer,
        shape: tuple[int, ...],
        within: tuple[slice, ...] | None = None,
        skipped: int = 0,
        watch: Watcher | None = None,
    ) -> np.ndarray:
        assert self.salvager
        array = self.salvager.array
        corners = itertools.product(*({0, count - 1} for count in array.grid.counts))
        tried = () if skipped else (self.salvager.values(corner, data) for corner in corners)
        found = {values.shape: values for values in tried if values is not None}
        if len(found) != 1:
            return super().decode(data, shape, within, skipped, watch)
        (values,) = found.values()
        block = dtypes.padded(values, shape, values.dtype, array.spec.fill)
        return block[within] if within else block


class _Salvager:
    def __init__(self, array: Array, swaps_bytes: bool) -> None:
        self.array, self._dissector, self._swaps_bytes = array, Dissector(array), swaps_bytes

    def values(self, chunk: Index, data: Buffer) -> np.ndarray | None:
        """None if the chunk is as declared, or is simply damaged."""
        array, dissector = self.array, self._dissector
        is_readable = self._is_readable(chunk, data)
        parts = None if not len(data) or (is_readable and array.spec.codecs) else dissector.dissect(chunk, data)
        shape = parts and block_shape(parts[0], array, chunk)
        if parts is None or shape is None or (is_readable and not parts[0].wrappers):
            return None
        values = dissector.inner.decode(parts[1], shape)
        return values.byteswap() if self._swaps_bytes else values

    def rewritten(self, keys: KeyScheme, key: str, data: bytes) -> bytes:
        array, chunk = self.array, keys.parse(key, self.array.ndim)
        if chunk is None or chunk not in array.grid or (values := self.values(chunk, data)) is None:
            return data
        return bytes(encode_chunk(array.encoding.pipeline, values, array.grid.extent(chunk), array.spec.fill))

    def _is_readable(self, chunk: Index, data: Buffer) -> bool:
        try:
            self.array.encoding.pipeline.decode(data, self.array.grid.extent(chunk))
        except DecodeFailure:
            return False
        return True


def reframing(subject: Subject, title: str, swaps_bytes: bool = False) -> Change:
    """The change that writes each such chunk as declared. The values stay, and so does every damaged chunk."""
    array, salvager = subject.array, _Salvager(subject.array, swaps_bytes)
    if subject.keyed and not array.spec.shards:
        return RewriteChunks(subject.path, title, partial(salvager.rewritten, subject.keyed.keys))
    stored, own = copy.copy(array.encoding), array.encoding.pipeline
    vars(stored)["pipeline"] = _Forgiving(
        own.dtype, own.array_stages, own.serializer, own.byte_stages, salvager=salvager
    )
    return ReadAs(subject.path, title, stored)
