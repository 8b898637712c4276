"""Rewriting chunks that are framed, compressed or cropped otherwise than their array declares."""

import copy
from dataclasses import dataclass

import numpy as np

from .. import dtypes
from ..changes import Change
from ..changes.files import RewriteChunks
from ..changes.rewriting import ReadAs
from ..codecs.pipeline import Pipeline, Watcher
from ..codecs.stages import Buffer
from ..engine.grid import Index, box_shape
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


class _Reframer:
    def __init__(self, array: Array, swaps_bytes: bool) -> None:
        self._array, self._dissector, self._swaps_bytes = array, Dissector(array), swaps_bytes
        self._pipeline = array.encoding.pipeline

    def salvaged(self, chunk: Index, data: Buffer) -> np.ndarray | None:
        """The values of a chunk that the array's own pipeline refuses. None if it is simply damaged."""
        parts = self._dissector.dissect(chunk, data) if len(data) else None
        shape = parts and block_shape(parts[0], self._array, chunk)
        if parts is None or shape is None:
            return None
        values = self._dissector.inner.decode(parts[1], shape)
        return values.byteswap() if self._swaps_bytes else values

    def __call__(self, key: str, data: bytes) -> bytes:
        array, grid = self._array, self._array.grid
        chunk = array.encoding.keys.parse(key, array.ndim)  # pyright: ignore[reportAttributeAccessIssue]
        if chunk is None or chunk not in grid:
            return data
        try:
            self._pipeline.decode(data, grid.extent(chunk))
        except DecodeFailure:
            if (values := self.salvaged(chunk, data)) is not None:
                return bytes(encode_chunk(self._pipeline, values, grid.extent(chunk), array.spec.fill))
        return data


@dataclass(eq=False)
class _Forgiving(Pipeline):
    """Reads a chunk that its stages refuse as whatever it turns out to be."""

    array: Array | None = None

    def decode(
        self,
        data: Buffer,
        shape: tuple[int, ...],
        within: tuple[slice, ...] | None = None,
        skipped: int = 0,
        watch: Watcher | None = None,
    ) -> np.ndarray:
        try:
            return super().decode(data, shape, within, skipped, watch)
        except DecodeFailure:
            assert self.array
            # A pipeline is not told which chunk it has, so each kind of edge is tried.
            grid, reframer = self.array.grid, _Reframer(self.array, False)
            corners = np.ndindex(*(min(2, count) for count in grid.counts))
            tried = (
                reframer.salvaged(tuple(at * (n - 1) for at, n in zip(c, grid.counts, strict=True)), data)
                for c in corners
            )
            found = {values.shape: values for values in tried if values is not None}
            if len(found) != 1:
                raise
            (values,) = found.values()
        block = dtypes.filled(shape, values.dtype, self.array.spec.fill)
        block[tuple(map(slice, values.shape))] = values
        return block[within] if within else block


def reframing(subject: Subject, title: str, swaps_bytes: bool = False) -> Change:
    """The change that writes each such chunk as declared. The values stay, and so does every damaged chunk."""
    array = subject.array
    if subject.keyed and not array.spec.shards:
        return RewriteChunks(subject.path, title, _Reframer(array, swaps_bytes))
    stored, own = copy.copy(array.encoding), array.encoding.pipeline
    vars(stored)["pipeline"] = _Forgiving(own.dtype, own.array_stages, own.serializer, own.byte_stages, array=array)
    return ReadAs(subject.path, title, stored)
