from typing import Any

import numpy as np
import xxhash

from .. import dtypes
from ..codecs.stages import as_bytes
from ..engine.grid import Index


def values_digest(values: np.ndarray, chunk: Index = ()) -> int:
    """Equal for equal values in the same chunk, whatever their byte order, padding or layout in memory."""
    digest = xxhash.xxh3_64(repr(chunk).encode())
    if values.dtype.hasobject:
        digest.update(repr(_spelled(values)).encode())
    elif values.dtype.kind in "iuf" and values.dtype.isnative and values.flags.c_contiguous:
        digest.update(values.data)
    else:
        digest.update(as_bytes(values.astype(dtypes.native(dtypes.packed(values.dtype)), copy=False)))
    return digest.intdigest()


def _spelled(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [item if type(item) is str else _spelled(item) for item in value]
    return value
