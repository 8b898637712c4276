"""A few neighbouring chunks, decoded, to be looked at in other ways."""

import math
from typing import NamedTuple

import numpy as np

from .. import dtypes
from ..engine.grid import Index, box_shape, largest
from ..engine.source import ChunkSource
from ..errors import DamagedChunk
from ..formats.n5.blocks import parse_header
from ..nodes import Array
from .scan import Scan

_BYTES_LOOKED_AT = 2**25
_MOST_BLOCKS = 12


class Block(NamedTuple):
    values: np.ndarray
    """All that the chunk holds, overhang included."""
    inside: tuple[int, ...]

    @property
    def shown(self) -> np.ndarray:
        return dtypes.cropped(self.values, self.inside)


Blocks = dict[Index, Block]


def sample_blocks(array: Array, scan: Scan) -> Blocks:
    if not scan.sound or array.dtype.kind not in "iuf" or array.ndim == 0 or array.record.reencoding:
        return {}
    stored, wanted = set(scan.stored), list[Index]()
    for chunk in (scan.sound[len(scan.sound) // 3], scan.sound[-1], scan.sound[0]):
        wanted.append(chunk)
        for axis in reversed(range(array.ndim)):
            beside = ((*chunk[:axis], chunk[axis] + step, *chunk[axis + 1 :]) for step in (1, -1))
            wanted += [other for other in beside if other in stored][:1]
    chunk_bytes = math.prod(largest(array.grid.chunks)) * array.dtype.itemsize
    count = max(1, min(_MOST_BLOCKS, _BYTES_LOOKED_AT // chunk_bytes))
    blocks = ((chunk, _block(array, chunk)) for chunk in list(dict.fromkeys(wanted))[:count])
    return {chunk: block for chunk, block in blocks if block}


def _block(array: Array, chunk: Index) -> Block | None:
    reader = array.stored
    box = reader.source.grid.box(chunk)
    try:
        if not isinstance(reader.source, ChunkSource):
            return Block(reader.read(box).values, box_shape(box))
        if (stored := reader.fetch(chunk)) is None:
            return None
        values = reader.decode(chunk, stored)
    except DamagedChunk:
        return None
    if array.encoding.pipeline.crops_edges:
        values = dtypes.cropped(values, parse_header(memoryview(stored.data)).shape)
    return Block(values.astype(dtypes.native(values.dtype), copy=False), box_shape(box))


def flat(values: np.ndarray, order: tuple[int, ...]) -> np.ndarray:
    """The elements as they lie in the chunk."""
    return values.transpose(order).ravel()


def unflat(elements: np.ndarray, shape: tuple[int, ...], order: tuple[int, ...]) -> np.ndarray:
    return elements.reshape([shape[axis] for axis in order]).transpose(np.argsort(order))
