"""Element types. Variable-length and enum types are numpy dtypes with metadata, as h5py spells them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .errors import BadMetadata
from .limits import MAX_ELEMENT_BYTES
from .text import byte_size

TEXT = np.dtype(object, metadata={"vlen": str})
BYTES = np.dtype(object, metadata={"vlen": bytes})


def ragged(element: np.dtype) -> np.dtype:
    return np.dtype(object, metadata={"vlen": element})


def vlen_of(dtype: np.dtype) -> Any:
    """str, bytes or an element dtype for a variable-length type, else None."""
    return (dtype.metadata or {}).get("vlen")


def enum_of(dtype: np.dtype) -> dict[str, int] | None:
    return (dtype.metadata or {}).get("enum")


def within_limit(dtype: np.dtype) -> np.dtype:
    if not 0 <= dtype.itemsize <= MAX_ELEMENT_BYTES:
        raise BadMetadata(f"each element takes more than the limit of {byte_size(MAX_ELEMENT_BYTES)}")
    return dtype


def is_text(dtype: np.dtype) -> bool:
    return dtype.kind == "U" or vlen_of(dtype) is str


def native(dtype: np.dtype) -> np.dtype:
    return dtype if dtype.hasobject else dtype.newbyteorder("=")


def byte_order(dtype: np.dtype) -> str | None:
    """ "little" or "big", or None where the type has no single byte order."""
    return {"<": "little", ">": "big"}.get(dtype.str[0])


def type_name(dtype: np.dtype) -> str:
    vlen = vlen_of(dtype)
    if vlen is not None:
        return "string" if vlen is str else "bytes" if vlen is bytes else f"vlen {type_name(vlen)}"
    if dtype.names:
        return "{" + ", ".join(f"{name}: {type_name(dtype[name])}" for name in dtype.names) + "}"
    if dtype.subdtype:
        return f"{type_name(dtype.base)}{list(dtype.shape)}"
    if enum_of(dtype):
        return f"enum {dtype.name}"
    if dtype.kind == "S":
        return "char" if dtype.itemsize == 1 else f"bytes[{dtype.itemsize}]"
    if dtype.kind == "U":
        return f"text[{dtype.itemsize // 4}]"
    return f"opaque[{dtype.itemsize}]" if dtype.kind == "V" else dtype.name


def filled(shape: tuple[int, ...], dtype: np.dtype, fill: Any) -> np.ndarray:
    """An array of one value; with no fill value, of zeros or empty elements."""
    values = np.zeros(shape, dtype)
    if fill is None and dtype.kind == "O":
        vlen = vlen_of(dtype)
        values.fill(None if vlen is None else vlen() if vlen in (str, bytes) else np.empty(0, vlen))
    elif dtype.kind == "O":
        values.fill(fill)
    elif fill is not None:
        values[...] = fill
    return values


def cropped(values: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """The corner of a padded chunk that has this shape, as a view."""
    return values[(*map(slice, shape), ...)]


def padded(values: np.ndarray, shape: tuple[int, ...], dtype: np.dtype, fill: Any) -> np.ndarray:
    """A cropped edge chunk, grown to its full shape."""
    block = filled(shape, dtype, fill)
    cropped(block, values.shape)[...] = values
    return block


def packed(dtype: np.dtype) -> np.dtype:
    """A structured type without the padding that C compilers put between fields."""
    if dtype.subdtype:
        return np.dtype((packed(dtype.base), dtype.shape))
    if dtype.names:
        return np.dtype([(name, packed(dtype[name])) for name in dtype.names])
    return dtype if vlen_of(dtype) else np.dtype(dtype.str)
