"""Laying out a new classic file, and writing values into it."""

import math
import threading
from typing import BinaryIO

import numpy as np

from ...codecs.stages import as_bytes
from ...engine.grid import ChunkGrid, Index, slab_shape
from ...engine.sink import Sink
from ...engine.strided import SLAB_BYTES
from ...errors import Refusal
from .header import Header, Variable, header_bytes, padded

# Room for the header to grow, so that a later attribute edit need not move the data.
HEADER_SLACK = 4096
_LARGEST_SLAB = {1: 2**31 - 4, 2: 2**32 - 4, 5: 2**63 - 4}


def lay_out(header: Header) -> int:
    """Give each variable its size and offset, and return the size of the file."""
    fixed = [variable for variable in header.variables if not header.is_record(variable)]
    records = [variable for variable in header.variables if header.is_record(variable)]
    try:
        for variable in header.variables:
            variable.vsize = variable.begin = 0
        offset = len(header_bytes(header)) + HEADER_SLACK * bool(header.variables)
        for variable in fixed + records:
            variable.begin, variable.vsize = offset, padded(header.slab_bytes(variable))
            offset += variable.vsize
            if variable.vsize > _LARGEST_SLAB[header.version]:
                raise OverflowError
        if any(size > _LARGEST_SLAB[header.version] for _, size in header.dimensions):
            raise OverflowError
        header_bytes(header)
    except OverflowError:
        raise Refusal(f"The data is too large for CDF-{header.version}; convert it to netCDF-4.") from None
    return records[0].begin + header.record_stride * (header.records or 0) if records else offset


class ClassicSink(Sink):
    def __init__(self, file: BinaryIO, header: Header, variable: Variable) -> None:
        self._file, self._begin, self.dtype = file, variable.begin, variable.dtype
        self._lock = threading.Lock()
        shape = tuple(header.dimensions[at][1] or header.records or 0 for at in variable.dimension_ids)
        self.grid = ChunkGrid(shape, slab_shape(shape, self.dtype.itemsize, SLAB_BYTES))
        self._strides = [math.prod(shape[axis + 1 :]) * self.dtype.itemsize for axis in range(len(shape))]
        self._interleaved = header.is_record(variable) and header.record_stride != self._strides[0]
        if self._interleaved:
            self._strides[0] = header.record_stride

    def write(self, chunk: Index, values: np.ndarray) -> None:
        offset = self._begin + sum(
            at * stride for at, stride in zip(self.grid.origin(chunk), self._strides, strict=True)
        )
        data = as_bytes(values.astype(self.dtype, copy=False))
        rows = len(values) if self._interleaved else 1
        length = len(data) // rows
        with self._lock:
            for row in range(rows):
                self._file.seek(offset + (row * self._strides[0] if row else 0))
                self._file.write(data[row * length : (row + 1) * length])
            self._file.flush()  # a checkpoint may call it written
