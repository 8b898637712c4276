"""One element as text."""

import math
from typing import Any

import numpy as np

from ..attributes.value import number_text
from .cf import Meaning

_ITEMS_SHOWN = 12


def value_text(value: Any, meaning: Meaning | None = None, is_whole: bool = False) -> str:
    """A stored element or, given its meaning, a decoded one. A long list within it is cut short unless `is_whole`."""
    if value is np.ma.masked:
        return "masked"
    if isinstance(value, np.ma.mvoid):
        value = value.data
    if meaning and meaning.clock:
        return meaning.clock.text(value)
    if meaning and meaning.labels and not meaning.is_packed and int(value) in meaning.labels:
        return f"{meaning.labels[int(value)]} ({value})"
    if meaning and meaning.is_packed and isinstance(value, np.floating):
        return number_text(float(f"{value:.{_packed_digits(float(value), meaning)}g}"))
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, np.void):
        names = value.dtype.names
        return (
            "{" + ", ".join(f"{n}: {value_text(value[n], None, is_whole)}" for n in names) + "}"
            if names
            else "0x" + value.tobytes().hex()
        )
    if isinstance(value, np.ndarray):
        items = [value_text(item, None, is_whole) for item in (value if is_whole else value[:_ITEMS_SHOWN])]
        return "[" + ", ".join(items + [f"… {len(value)} in all"] * (len(items) < len(value))) + "]"
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    if isinstance(value, np.datetime64):
        if np.datetime_data(value.dtype)[0] == "generic" and not np.isnat(value):
            return str(value.astype(np.int64))  # with no unit it is no date
        return str(np.datetime_as_string(value, "auto")).replace("T", " ").replace("Na ", "NaT")
    return (
        number_text(value)
        if isinstance(value, np.floating | float)
        else str(value).strip("()")
        if isinstance(value, np.complexfloating)
        else str(value)
    )


def _packed_digits(value: float, meaning: Meaning) -> int:
    """Enough to tell a stored value from the next. Further digits are the rounding of the scale, not data."""
    if meaning.view.kind == "f":
        return max(7, np.finfo(meaning.view).precision)
    steps = abs(value / float(meaning.scale or 1))
    return min(17, math.ceil(math.log10(steps)) + 2) if 1e5 < steps < math.inf else 7
