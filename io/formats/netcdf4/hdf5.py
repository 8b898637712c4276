"""Small things that every user of h5py here needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import h5py
import numpy as np

from ... import dtypes

# h5py's low-level modules are compiled and carry no type information.
h5: Any = h5py
# What h5py raises, variously, for a damaged or unusual object.
HDF5_ERRORS = (OSError, RuntimeError, KeyError, ValueError, TypeError)

NOT_A_VARIABLE = b"This is a netCDF dimension but not a netCDF variable."
NON_COORDINATE = "_nc4_non_coord_"


def address(identifier: Any) -> int:
    """Not from `h5o.get_info`, which walks a dataset's whole chunk index to measure it."""
    low, high = h5.h5g.get_objinfo(identifier).objno
    return low | high << 32


def our_dtype(dtype: np.dtype) -> np.dtype:
    """h5py's dtype with all variable-length text as str, and an array type as a struct of one field."""
    if dtype.subdtype:
        return np.dtype([("value", our_dtype(dtype.base), dtype.shape)])
    if dtypes.vlen_of(dtype) in (str, bytes):
        return dtypes.TEXT
    return np.dtype(dtype.str) if dtype.kind == "S" else dtype


def as_stored(text: Any) -> bytes:
    return text.encode("utf-8", "surrogateescape") if isinstance(text, str) else text


def as_text(value: Any) -> str:
    return value.decode("utf-8", "surrogateescape") if isinstance(value, bytes) else str(value)


@contextmanager
def no_plugins() -> Iterator[None]:
    """Importing netCDF4 points HDF5 at plugins built for its own copy of HDF5, which fail in h5py's.

    Naming a filter, or failing to open a file, makes HDF5 load them for good, so every such call goes through this.
    """
    with h5._objects.phil:
        folders = [h5.h5pl.get(position) for position in range(h5.h5pl.size())]
        for _ in folders:
            h5.h5pl.remove(0)
        try:
            yield
        finally:
            for folder in folders:
                h5.h5pl.append(folder)
