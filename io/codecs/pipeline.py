import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..errors import DecodeFailure, explain
from ..limits import MAX_CHUNK_BYTES, MAX_STORED_BYTES
from .stages import (
    ArrayStage,
    AtMost,
    Buffer,
    ByteStage,
    FixedBytes,
    Form,
    Serializer,
    Shuffle,
    Transpose,
    as_bytes,
    interleave,
    is_exact,
    room_for,
)

Watcher = Callable[[object, Buffer], None]
"""Told of each stage that has been undone, and of what came out of it."""


@dataclass(eq=False)
class Pipeline:
    """A chunk's way from values to stored bytes and back."""

    dtype: np.dtype
    array_stages: Sequence[ArrayStage]
    serializer: Serializer
    byte_stages: Sequence[ByteStage]
    _plans: dict[tuple[int, ...], tuple[list[Form], list[int | None]]] = field(default_factory=dict)

    crops_edges = False

    @property
    def stages(self) -> tuple[object, ...]:
        """Two pipelines with equal stages read each other's chunks."""
        return (type(self), *self.array_stages, self.serializer, *self.byte_stages)

    def encoded_size(self, shape: tuple[int, ...]) -> int | None:
        size = self._plan(shape)[1][-1]
        return size if is_exact(size) else None

    def decode(
        self,
        data: Buffer,
        shape: tuple[int, ...],
        within: tuple[slice, ...] | None = None,
        skipped: int = 0,
        watch: Watcher | None = None,
    ) -> np.ndarray:
        """The chunk's values, or the part `within` it. Bit i of `skipped` says that byte stage i was not applied."""
        if skipped:
            applied = [stage for position, stage in enumerate(self.byte_stages) if not skipped >> position & 1]
            partial = Pipeline(self.dtype, self.array_stages, self.serializer, applied)
            return partial.decode(data, shape, within, 0, watch)
        stage = self.serializer
        try:
            forms, sizes = self._plan(shape)
            if (sizes[0] or 0) > MAX_CHUNK_BYTES:
                raise ValueError(f"a chunk of {sizes[0]:,} bytes is past the limit of {MAX_CHUNK_BYTES:,}")
            if sizes[0] is None:
                sizes = [AtMost(room_for(data, None))] * len(sizes)
            for position in range(len(self.byte_stages) - 1, -1, -1):
                stage = self.byte_stages[position]
                if position == 0 and within and (part := self._unshuffle_part(data, forms[0], within)) is not None:
                    return part
                if position == 0 and within and sizes[0] and is_exact(sizes[0]):
                    data = stage.decode_part(data, sizes[0], self._bytes_of(within, shape, sizes[0]))
                else:
                    data = stage.decode(data, sizes[position])
                if watch:
                    watch(stage, data)
            stage = self.serializer
            values = stage.decode(data, forms[-1])
            if watch:
                watch(stage, values)
            for position in range(len(self.array_stages) - 1, -1, -1):
                stage = self.array_stages[position]
                values = stage.decode(values, forms[position])
                if watch:
                    watch(stage, values)
        except Exception as error:  # each library has its own exceptions for bad input
            traceback.clear_frames(error.__traceback__)  # or whoever keeps the failure keeps all that was inflated
            raise DecodeFailure(stage.name, explain(error)) from error
        return values[within] if within else values

    @property
    def can_stack(self) -> bool:
        """Whether `decode_stack` applies. Unshuffling only the wanted part of each chunk is the faster way."""
        is_plain = type(self) is Pipeline and isinstance(self.serializer, FixedBytes) and not self.dtype.hasobject
        only_moves = all(isinstance(stage, Transpose) for stage in self.array_stages)
        return is_plain and only_moves and not any(isinstance(stage, Shuffle) for stage in self.byte_stages)

    def decode_stack(self, streams: Sequence[Buffer], shape: tuple[int, ...]) -> np.ndarray | None:
        """Chunks of one shape along a new first axis. None if any is at fault, which `decode` then explains."""
        assert isinstance(self.serializer, FixedBytes)
        forms, sizes = self._plan(shape)
        try:
            for position in range(len(self.byte_stages) - 1, -1, -1):
                streams = self.byte_stages[position].decode_each(streams, sizes[position])
        except Exception:  # each library has its own exceptions for bad input
            return None
        parts = list(map(as_bytes, streams))
        if any(len(part) != sizes[0] for part in parts):
            return None
        stack = np.frombuffer(b"".join(parts), self.serializer.dtype).reshape(len(parts), *forms[-1].shape)
        for stage in reversed(self.array_stages):
            assert isinstance(stage, Transpose)
            stack = stack.transpose(0, *(1 + stage.order.index(axis) for axis in range(len(shape))))
        return stack

    def elements(self, data: Buffer, shape: tuple[int, ...], skipped: int = 0) -> np.ndarray:
        """The chunk's values, flat and in the order that they are stored."""
        return self.decode(data, shape, None, skipped).ravel("K")

    def encode(self, values: np.ndarray) -> memoryview:
        for array_stage in self.array_stages:
            values = array_stage.encode(values)
        data = self.serializer.encode(values)
        for byte_stage in self.byte_stages:
            data = byte_stage.encode(data)
        return as_bytes(data)

    def _plan(self, shape: tuple[int, ...]) -> tuple[list[Form], list[int | None]]:
        """What enters each stage when encoding, and what leaves the last."""
        if shape not in self._plans:
            forms = [Form(shape, self.dtype)]
            for array_stage in self.array_stages:
                forms.append(array_stage.encoded_form(forms[-1]))
            sizes = [self.serializer.encoded_size(forms[-1])]
            for byte_stage in self.byte_stages:
                sizes.append(_size_after(byte_stage, sizes[-1]))
            self._plans[shape] = forms, sizes
        return self._plans[shape]

    def _bytes_of(self, within: tuple[slice, ...], shape: tuple[int, ...], size: int) -> range:
        """From the first element that is wanted to the last, in a chunk's decoded bytes."""
        for stage in self.array_stages:
            if not isinstance(stage, Transpose):
                return range(size)
            within, shape = tuple(within[axis] for axis in stage.order), tuple(shape[axis] for axis in stage.order)
        first = last = 0
        for part, length in zip(within, shape, strict=True):
            first, last = first * length + (part.start or 0), last * length + part.stop - 1
        return range(first * self.dtype.itemsize, (last + 1) * self.dtype.itemsize)

    def _unshuffle_part(self, data: Buffer, form: Form, within: tuple[slice, ...]) -> np.ndarray | None:
        """Unshuffling can cost more than inflating, so do it only for the elements that are wanted."""
        shuffle, serializer = self.byte_stages[0], self.serializer
        if self.array_stages or not (isinstance(shuffle, Shuffle) and isinstance(serializer, FixedBytes)):
            return None
        if shuffle.width != serializer.dtype.itemsize:
            return None
        planes = np.frombuffer(serializer.exact(data, form), np.uint8).reshape(shuffle.width, *form.shape)
        planes = planes[(slice(None), *within)]
        part = np.empty((*planes.shape[1:], shuffle.width), np.uint8)
        interleave(planes, part)
        return part.view(serializer.dtype)[..., 0]


def _size_after(stage: ByteStage, size: int | None) -> int | None:
    if size is None:
        return None
    after = stage.encoded_size(size)
    if after is None:
        return AtMost.once_encoded(size)
    return after if is_exact(size) and after <= MAX_STORED_BYTES else AtMost(min(after, MAX_CHUNK_BYTES))
