import math
from collections.abc import Iterator

import numpy as np

from .. import dtypes
from ..errors import BadMetadata, DecodeFailure
from ..limits import MAX_SLABS_PAST_END
from ..remote.files import RemoteFile
from ..storage import RangeFile
from ..text import byte_size
from .grid import Box, ChunkGrid, Index, box_shape, slab_shape, whole
from .pool import REQUESTS, for_each
from .source import BoxSource, ChunkLocation

SLAB_BYTES = 2**22
# Reading through a gap this small is cheaper than another system call.
_GAP_WORTH_READING = 2**14
_LONGEST_READ = 2**24
_GAP_WORTH_FETCHING = 2**16
_LONGEST_REQUEST = 2**22


class StridedSource(BoxSource):
    """Unchunked values in one file, read by byte range: contiguous data, or one record every `record_stride`."""

    def __init__(
        self, file: RangeFile, offset: int | None, shape: tuple[int, ...], dtype: np.dtype, record_stride: int = 0
    ) -> None:
        self._file, self.offset, self._dtype = file, offset, dtype
        self.is_remote = isinstance(file, RemoteFile)
        self._gap = _GAP_WORTH_FETCHING if self.is_remote else _GAP_WORTH_READING
        self._longest = _LONGEST_REQUEST if self.is_remote else _LONGEST_READ
        self.strides = [math.prod(shape[axis + 1 :]) * dtype.itemsize for axis in range(len(shape))]
        slab = slab_shape(shape, dtype.itemsize, SLAB_BYTES)
        if record_stride:
            self.strides[0], slab = record_stride, (1, *slab[1:])
        self.grid = ChunkGrid(shape, slab)
        if offset is not None and self.grid.count:
            length = self.span(whole(shape))[1]
            if self.grid.count * min(length, offset + length - file.size) > MAX_SLABS_PAST_END * length:
                raise BadMetadata(
                    f"its header claims {byte_size(length)} of values in a file of {byte_size(file.size)}, "
                    "past the limit of what may be missing"
                )

    def locate(self, chunk: Index) -> ChunkLocation | None:
        return None if self.offset is None else ChunkLocation("", *self.span(self.grid.box(chunk)))

    def present(self) -> Iterator[tuple[Index, int]]:
        if self.offset is not None:
            yield from ((chunk, self.span(self.grid.box(chunk))[1]) for chunk in self.grid)

    @property
    def is_cheap_to_survey(self) -> bool:
        return True

    def stored_bytes(self) -> int:
        return 0 if self.offset is None else math.prod(self.grid.shape) * self._dtype.itemsize

    def read_box(self, box: Box) -> np.ndarray | None:
        if self.offset is None:
            return None
        values = np.empty(box_shape(box), dtypes.native(self._dtype))
        if values.size:
            for_each(lambda part: self._read_into(*part), self._parts(values, box), REQUESTS if self.is_remote else 1)
        return values

    def span(self, box: Box) -> tuple[int, int]:
        first = sum(span[0] * stride for span, stride in zip(box, self.strides, strict=True))
        last = sum(span[-1] * stride for span, stride in zip(box, self.strides, strict=True))
        return (self.offset or 0) + first, last - first + self._dtype.itemsize

    def split(self, box: Box) -> tuple[int, int] | None:
        """The axis along which a box is read in parts, and the rows in each. None if one read takes it all."""
        axis = next((axis for axis, span in enumerate(box) if len(span) > 1), None)
        if axis is None:
            return None
        length, step = self.span(box)[1], box[axis].step * self.strides[axis]
        if step - (length - (len(box[axis]) - 1) * step) > self._gap:
            return axis, 1
        return (axis, max(1, self._longest // step)) if length > self._longest else None

    def _parts(self, out: np.ndarray, box: Box) -> Iterator[tuple[np.ndarray, Box]]:
        if (split := self.split(box)) and not self._is_gathered(box, *split):
            axis, rows = split
            for at in range(0, len(box[axis]), rows):
                part = slice(at, at + rows)
                inside = (*box[:axis], box[axis][part], *box[axis + 1 :])
                yield from self._parts(out[(slice(None),) * axis + (part,)], inside)
        else:
            yield out, box

    def _is_gathered(self, box: Box, axis: int, rows: int) -> bool:
        """Whether these are many short reads from a disk, as for a series, which one tight loop does best."""
        first = _first_row(box, axis)
        is_short = self.span(first)[1] * len(box[axis]) <= self._longest
        return rows == 1 and not self.is_remote and is_short and self.split(first) is None

    def _read_into(self, out: np.ndarray, box: Box) -> None:
        steps = [span.step * stride * (len(span) > 1) for span, stride in zip(box, self.strides, strict=True)]
        start, length = self.span(box)
        starts = range(start, start + 1)
        if split := self.split(box):
            axis, length = split[0], self.span(_first_row(box, split[0]))[1]
            starts, steps[axis] = range(start, start + len(box[axis]) * steps[axis], steps[axis]), length
        data = b"".join([self._file.read(at, length) for at in starts])
        if len(data) < length * len(starts):
            raise DecodeFailure("file", f"it ends at byte {self._file.size:,}, before byte {starts[-1] + length:,}")
        out[...] = np.ndarray(out.shape, self._dtype, data, strides=steps)


def _first_row(box: Box, axis: int) -> Box:
    return (*box[:axis], box[axis][:1], *box[axis + 1 :])
