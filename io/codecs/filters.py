"""Stages that numcodecs and imagecodecs run as they are: value filters, object codecs, image codecs."""

import json
import math
import re
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import imagecodecs
import numpy as np

from .. import dtypes, jsontext
from ..errors import Refusal
from ..limits import MAX_ELEMENT_BYTES
from .catalog import Codec
from .stages import (
    ArrayStage,
    AtMost,
    Buffer,
    ByteStage,
    Form,
    Serializer,
    as_bytes,
    decoded_within,
    overflow,
    room_for,
)

# Only listed codecs ever run: numcodecs' registry also holds pickle, and whatever plugins are installed.
VALUE_FILTERS = {"delta", "fixedscaleoffset", "quantize", "astype", "packbits", "bitround", "categorize"}
OBJECT_CODECS = {"vlen-utf8", "vlen-bytes", "vlen-array", "json2", "msgpack2", "categorize"}
OPAQUE_CODECS = {"base64", "jenkins_lookup3"}
IMAGE_CODECS = {
    f"imagecodecs_{name}"
    for name in (
        *("avif", "bitshuffle", "blosc", "blosc2", "brotli", "deflate", "delta", "floatpred", "jpeg", "jpeg2k"),
        *("jpegls", "jpegxl", "jpegxr", "lerc", "lz4", "lzma", "lzw", "packbits", "png", "webp", "zlib", "zstd"),
    )
}
_WIDEST_NUMBER = 16


def _library_codec(codec: Codec) -> Any:
    if codec.name in IMAGE_CODECS:
        from imagecodecs import numcodecs as adapters

        kind = next(k for k in vars(adapters).values() if getattr(k, "codec_id", None) == codec.name)
        return kind.from_config({key: value for key, value in codec.settings.items() if key != "numthreads"})
    import numcodecs

    return numcodecs.get_codec({**codec.settings, "id": codec.name})


@dataclass
class LibraryStage(ByteStage):
    codec: Codec

    def __post_init__(self) -> None:
        self.name = self.codec.name
        self._library = _library_codec(self.codec)

    def decode(self, data: Buffer, size: int | None) -> Buffer:
        return self._library.decode(as_bytes(data))


class ImageStage(LibraryStage):
    def decode(self, data: Buffer, size: int | None) -> Buffer:
        data = as_bytes(data)
        pixels = _PIXELS_CLAIMED[self.name](bytes(data[: 2**16])) if self.name in _PIXELS_CLAIMED else 0
        if pixels > AtMost.once_encoded(room_for(data, size)):
            raise ValueError(f"its header promises {pixels:,} pixels, more than the chunk has")
        if self.name in ("imagecodecs_delta", "imagecodecs_floatpred"):  # as long as their input
            return super().decode(data, size)
        return decoded_within(lambda out: self._library.decode(data, out), data, size)


def _jpeg2000_pixels(head: bytes) -> int:
    if (at := head.find(b"\xff\x4f\xff\x51")) < 0:
        raise ValueError("it has no JPEG 2000 codestream near its start")
    right, bottom, left, top, components = struct.unpack_from(">4I16xH", head, at + 8)
    return (right - left) * (bottom - top) * components


def _avif_pixels(head: bytes) -> int:
    extents = re.findall(rb"\0\0\0\x14ispe\0{4}(.{8})", head, re.DOTALL)
    return max((math.prod(struct.unpack(">II", extent)) for extent in extents), default=0)


# These decode the whole picture before they look at the buffer.
_PIXELS_CLAIMED = {"imagecodecs_jpeg2k": _jpeg2000_pixels, "imagecodecs_avif": _avif_pixels}


class ValueFilter(LibraryStage):
    """A filter that reads its input as one type and writes another, as zarr v2 chains them."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for dtype in self.types(np.dtype(np.uint8)):
            if not 0 < dtype.itemsize <= MAX_ELEMENT_BYTES or dtype.hasobject or dtype.subdtype:
                raise ValueError(f"it cannot work on the type {dtype}")

    def types(self, incoming: np.dtype) -> tuple[np.dtype, np.dtype]:
        """The type that goes in and the type that comes out."""
        library = self._library
        if self.name == "packbits":
            return np.dtype(bool), np.dtype(np.uint8)
        if self.name == "astype":
            return library.decode_dtype, library.encode_dtype
        return getattr(library, "dtype", incoming), getattr(library, "astype", incoming)

    def encoded_size(self, size: int) -> int:
        if self.name == "packbits":
            return 1 + -(-size // 8)
        wide, narrow = self.types(np.dtype(np.uint8))
        return size // wide.itemsize * narrow.itemsize

    def decode(self, data: Buffer, size: int | None) -> Buffer:
        if self.name == "bitround":
            return data
        # A wide enough type would multiply the bytes.
        if len(data := as_bytes(data)) > self.encoded_size(room := room_for(data, size)):
            raise overflow(room, size)
        return super().decode(data, size)

    def encode(self, data: Buffer) -> Buffer:
        if self.name != "bitround":
            return self._library.encode(data)
        values = np.asarray(data)
        plain = values.astype(dtypes.native(values.dtype))
        return self._library.encode(plain).view(plain.dtype).astype(values.dtype)


@dataclass
class ArrayFilter(ArrayStage):
    """The same filter ahead of the bytes codec, as zarr v3 chains it."""

    inner: ValueFilter

    def __post_init__(self) -> None:
        self.name = self.inner.name

    def encoded_form(self, form: Form) -> Form:
        shape = (self.inner.encoded_size(form.count),) if self.name == "packbits" else form.shape
        return Form(shape, self.inner.types(form.dtype)[1])

    def decode(self, values: np.ndarray, form: Form) -> np.ndarray:
        wide, narrow = self.inner.types(form.dtype)
        room = AtMost(form.count * max(form.dtype.itemsize, _WIDEST_NUMBER))  # the filter may name another type
        flat = self.inner.decode(np.ascontiguousarray(values, narrow), room)
        return np.frombuffer(as_bytes(flat), wide).reshape(form.shape)

    def encode(self, values: np.ndarray) -> np.ndarray:
        flat = np.ascontiguousarray(values, self.inner.types(values.dtype)[0]).reshape(-1)
        return np.asarray(self.inner.encode(flat)).reshape(self.encoded_form(Form(values.shape, values.dtype)).shape)


@dataclass
class ObjectSerializer(Serializer):
    codec: Codec

    def __post_init__(self) -> None:
        self.name = self.codec.name
        self._library = _library_codec(self.codec)

    def decode(self, data: Buffer, form: Form) -> np.ndarray:
        data = as_bytes(data)
        if self.name in ("json2", "msgpack2"):
            return self._listed(data, form)
        if self.name == "categorize":
            _check_count(len(data) // self._library.astype.itemsize, form)
        else:
            _check_count(int.from_bytes(data[:4], "little"), form)
            if len(data) < 4 + 4 * form.count:
                raise ValueError(f"{len(data):,} bytes are too few for {form.count:,} elements")
        return np.asarray(self._library.decode(data), object).reshape(form.shape)

    def _listed(self, data: memoryview, form: Form) -> np.ndarray:
        """The values, then their type and shape. numcodecs would make an array of any shape that the chunk names."""
        settings = self.codec.settings
        if self.name == "json2":
            text = str(data, settings.get("encoding", "utf-8"))
            jsontext.check_value_count(text, form.count)
            *items, _, shape = json.loads(text, strict=False)
        else:
            import msgpack

            *items, _, shape = msgpack.unpackb(data, raw=settings.get("raw", False))
        _check_count(math.prod(map(int, shape)), form)
        values = np.empty(shape, object)
        values[...] = items if shape else items[0]
        return values.reshape(form.shape)

    def encode(self, values: np.ndarray) -> Buffer:
        try:
            return self._library.encode(np.array(values, object, order="C").reshape(-1))
        except (UnicodeEncodeError, TypeError) as error:
            raise Refusal(
                f"{self.name} cannot store one of the values ({error}). Keep this array in its format."
            ) from error


def _check_count(count: int, form: Form) -> None:
    if count != form.count:
        raise ValueError(f"it holds {count:,} elements where the shape needs {form.count:,}")


def object_dtype(codec: Codec) -> np.dtype:
    if codec.name == "vlen-array":
        return dtypes.ragged(np.dtype(codec.settings["dtype"]))
    kinds = {"vlen-utf8": dtypes.TEXT, "categorize": dtypes.TEXT, "vlen-bytes": dtypes.BYTES}
    return kinds.get(codec.name, np.dtype(object))


def object_codec(dtype: np.dtype) -> Codec:
    vlen = dtypes.vlen_of(dtype)
    if isinstance(vlen, np.dtype):
        return Codec("vlen-array", {"dtype": vlen.str})
    return Codec({str: "vlen-utf8", bytes: "vlen-bytes", None: "json2"}[vlen])


@dataclass
class NumberCompressor(ByteStage):
    """zfp and pcodec, which compress numbers rather than bytes."""

    name: str
    dtype: np.dtype
    settings: Mapping[str, Any] = field(compare=False)

    def decode(self, data: Buffer, size: int | None) -> Buffer:
        if self.name == "zfpy":
            out: Any = np.empty(room_for(data, size), np.uint8).data
            values = imagecodecs.zfp_decode(as_bytes(data), out=out)
        else:
            shape = (room_for(data, size) // self.dtype.itemsize,)
            values = imagecodecs.pcodec_decode(as_bytes(data), shape, dtypes.native(self.dtype))
        return values.astype(self.dtype, copy=False)
