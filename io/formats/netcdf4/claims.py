"""HDF5 believes whatever a chunk claims, so those that only it can decode are measured before it is asked to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import imagecodecs
import numpy as np

from ...codecs.stages import AtMost, Buffer, ByteStage, as_bytes, decoded_within
from ...engine.source import StoredChunk
from ...errors import DecodeFailure, explain
from ...limits import inflation_limit
from ...spec import ArraySpec
from .filters import BUILT_IN, DEFLATE, FLETCHER32, SHUFFLE, Filter, to_stage
from .hdf5 import h5

# These unpack to the count in their settings, whatever the chunk holds.
_PACKERS = ("nbit", "scaleoffset")
_LARGEST_RATIOS = {DEFLATE: 1032, SHUFFLE: 1, FLETCHER32: 1}
_LARGEST_RATIOS |= {key: 1 if name in _PACKERS else 88 for key, name in BUILT_IN.items()}


@dataclass
class _Lzf(ByteStage):
    name = "lzf"

    def decode(self, data: Buffer, size: int | None) -> Buffer:
        return decoded_within(lambda out: imagecodecs.lzf_decode(as_bytes(data), out=out), data, size)


class Claims:
    def __init__(self, dataset: Any, spec: ArraySpec, filters: Sequence[Filter], file_size: int) -> None:
        self._spec, self._filters, self._file_size = spec, filters, file_size
        # Such an element is stored as its length, the address of a heap, and its place there.
        self.element_bytes = 8 + dataset.file.id.get_create_plist().get_sizes()[0]
        vlen = h5.check_vlen_dtype(dataset.dtype)
        self.has_lengths = vlen is not None
        self._unit = vlen.itemsize if isinstance(vlen, np.dtype) else 1
        self._count = math.prod(dataset.chunks or ())
        self._room = AtMost.once_encoded(self._count * max(spec.dtype.itemsize, self.element_bytes))
        self._largest_ratio = math.prod(_LARGEST_RATIOS.get(entry.id, math.inf) for entry in filters)

    def check_settings(self) -> None:
        for entry in self._filters:
            if BUILT_IN.get(entry.id) in _PACKERS and entry.values[2:3] != (self._count,):
                raise DecodeFailure(BUILT_IN[entry.id], f"it is not set up for the {self._count:,} elements of a chunk")

    def needs_a_look(self, stored_size: int) -> bool:
        """Most chunks of numbers are too small to inflate past the limit, whatever they hold."""
        return self.has_lengths or stored_size * self._largest_ratio > inflation_limit(stored_size)

    def inflated(self, stored: StoredChunk) -> Buffer:
        data: Buffer = stored.data
        for position, entry in reversed(list(enumerate(self._filters))):
            name = BUILT_IN.get(entry.id)
            if not (stored.skipped >> position & 1 or name in _PACKERS):
                try:
                    data = (_Lzf() if name else to_stage(entry, self._spec)).decode(data, self._room)
                except Exception as error:  # each library has its own exceptions for bad input
                    raise DecodeFailure("HDF5 filters", explain(error)) from error
        return data

    def check_lengths(self, elements: Buffer) -> None:
        """The heaps are never compressed, so honest elements fit in the file."""
        if self.has_lengths:
            data, step = as_bytes(elements), self.element_bytes
            lengths = np.ndarray(len(data) // step, "<u4", data, strides=step)
            claimed = int(lengths.sum(dtype=np.uint64)) * self._unit
            if claimed > max(self._file_size, inflation_limit(0)):
                raise DecodeFailure("HDF5", f"its elements claim {claimed:,} bytes, more than the file holds")
