"""The three kinds of pipeline stage, and those that only rearrange values."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..errors import Refusal
from ..limits import MAX_CHUNK_BYTES, inflation_limit

# Bytes, or a flat array. An array keeps its type on the way out, which tells blosc the element size.
Buffer = bytes | bytearray | memoryview | np.ndarray
# At these widths shifting whole words, which numpy vectorises, beats copying every nth byte.
_WORD_WIDTHS = (2, 4)
# Up to this width, one copy for each byte of an element beats a transpose.
_MOST_PLANES = 16


def as_bytes(data: Buffer) -> memoryview:
    if isinstance(data, np.ndarray):
        return np.ascontiguousarray(data).reshape(-1).view(np.uint8).data
    return memoryview(data)


class AtMost(int):
    """A size that is only a bound, as between two compressors."""

    @classmethod
    def once_encoded(cls, size: int) -> "AtMost":
        """No codec makes this much more of `size` bytes."""
        return cls(min(2 * size + 2**16, MAX_CHUNK_BYTES))


def is_exact(size: int | None) -> bool:
    return size is not None and not isinstance(size, AtMost)


def room_for(data: Buffer, size: int | None) -> int:
    """The most that the data may decode to."""
    return inflation_limit(len(data)) if size is None else int(size)


def overflow(room: int, size: int | None) -> ValueError:
    if is_exact(size):
        return ValueError("it holds more bytes than the shape and type need")
    return ValueError(f"it inflates past the limit of {room:,} bytes")


def check_claim(claimed: int, data: Buffer, size: int | None) -> None:
    """Refuse a header's word on the decoded size before any memory is set aside for it."""
    if is_exact(size) and claimed != size:
        raise ValueError(f"its header promises {claimed:,} bytes where the shape and type need {size:,}")
    if claimed > (room := room_for(data, size)):
        raise ValueError(f"its header promises {claimed:,} bytes, past the limit of {room:,}")


def decoded_within(decode: Callable[[Any], Buffer], data: Buffer, size: int | None) -> Buffer:
    """Run a library's decoder into a buffer. Its spare byte exposes those that stop in silence when it is full."""
    room = room_for(data, size)
    result = as_bytes(decode(np.empty(room + 1, np.uint8).data))
    if len(result) > room:
        raise overflow(room, size)
    return result if is_exact(size) else bytes(result)


class Form(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def count(self) -> int:  # pyright: ignore[reportIncompatibleMethodOverride]
        return math.prod(self.shape)


class ArrayStage(ABC):
    """Array to array."""

    name: str

    def encoded_form(self, form: Form) -> Form:
        return form

    @abstractmethod
    def decode(self, values: np.ndarray, form: Form) -> np.ndarray: ...

    @abstractmethod
    def encode(self, values: np.ndarray) -> np.ndarray: ...


class Serializer(ABC):
    """Array to bytes."""

    name: str

    def encoded_size(self, form: Form) -> int | None:
        return None

    @abstractmethod
    def decode(self, data: Buffer, form: Form) -> np.ndarray: ...

    @abstractmethod
    def encode(self, values: np.ndarray) -> Buffer: ...


class ByteStage(ABC):
    """Bytes to bytes."""

    name: str

    def encoded_size(self, size: int) -> int | None:
        return None

    @abstractmethod
    def decode(self, data: Buffer, size: int | None) -> Buffer:
        """`size` is the length that the result should have, an `AtMost`, or None where nothing tells."""

    def decode_part(self, data: Buffer, size: int, wanted: range) -> Buffer:
        """A buffer of the full size, of which only the `wanted` bytes need hold anything. No checksum is skipped."""
        return self.decode(data, size)

    def decode_each(self, streams: Sequence[Buffer], size: int | None) -> Sequence[Buffer]:
        return [self.decode(data, size) for data in streams]

    def encode(self, data: Buffer) -> Buffer:
        raise Refusal(f"{self.name} can be read but not written. Choose another codec.")


@dataclass
class Transpose(ArrayStage):
    order: tuple[int, ...]
    name = "transpose"

    def encoded_form(self, form: Form) -> Form:
        return Form(tuple(form.shape[axis] for axis in self.order), form.dtype)

    def decode(self, values: np.ndarray, form: Form) -> np.ndarray:
        return values.transpose([self.order.index(axis) for axis in range(len(self.order))])

    def encode(self, values: np.ndarray) -> np.ndarray:
        return values.transpose(self.order)


def transposition(order: tuple[int, ...]) -> list[ArrayStage]:
    return [] if list(order) == sorted(order) else [Transpose(order)]


@dataclass
class FixedBytes(Serializer):
    """Elements one after another, in the byte order of `dtype`."""

    dtype: np.dtype
    name = "bytes"

    def encoded_size(self, form: Form) -> int:
        return form.count * self.dtype.itemsize

    def decode(self, data: Buffer, form: Form) -> np.ndarray:
        return np.frombuffer(self.exact(data, form), self.dtype).reshape(form.shape)

    def exact(self, data: Buffer, form: Form) -> memoryview:
        data = as_bytes(data)
        if len(data) != self.encoded_size(form):
            raise ValueError(f"{len(data):,} bytes where the shape and type need {self.encoded_size(form):,}")
        return data

    def encode(self, values: np.ndarray) -> Buffer:
        return np.ascontiguousarray(values, self.dtype).reshape(-1)


@dataclass
class Shuffle(ByteStage):
    """Bytes past the last whole element stay in place, as HDF5 leaves a checksum that it shuffles."""

    width: int
    name = "shuffle"

    def encoded_size(self, size: int) -> int:
        return size

    def decode(self, data: Buffer, size: int | None) -> Buffer:
        source, result, whole = self._split(data)
        interleave(source[:whole].reshape(self.width, -1), result[:whole].reshape(-1, self.width))
        return result

    def encode(self, data: Buffer) -> Buffer:
        source, result, whole = self._split(data)
        if self.width > _MOST_PLANES:
            result[:whole] = source[:whole].reshape(-1, self.width).T.reshape(-1)
            return result
        for position, plane in enumerate(result[:whole].reshape(self.width, -1)):
            if self.width in _WORD_WIDTHS:
                np.right_shift(source[:whole].view(f"<u{self.width}"), 8 * position, out=plane, casting="unsafe")
            else:
                plane[...] = source[position : whole : self.width]
        return result

    def _split(self, data: Buffer) -> tuple[np.ndarray, np.ndarray, int]:
        source = np.frombuffer(as_bytes(data), np.uint8)
        whole = len(source) - len(source) % self.width
        result = np.empty_like(source)
        result[whole:] = source[whole:]
        return source, result, whole


def interleave(planes: np.ndarray, out: np.ndarray) -> None:
    """Byte i of each element in `out` comes from plane i."""
    if len(planes) in _WORD_WIDTHS:
        words = out.view(f"<u{len(planes)}")[..., 0]
        words[...] = planes[-1]
        for plane in planes[-2::-1]:
            words <<= 8
            words |= plane
    elif len(planes) > _MOST_PLANES:
        out[...] = np.moveaxis(planes, 0, -1)
    else:
        for position, plane in enumerate(planes):
            out[..., position] = plane
