"""One element as text."""

from typing import Any

import numpy as np

from ..attributes.value import number_text
from .cf import Meaning

_ITEMS_SHOWN = 12


def value_text(value: Any, meaning: Meaning | None = None) -> str:
    """A stored element or, given its meaning, a decoded one."""
    if value is np.ma.masked:
        return "masked"
    if isinstance(value, np.ma.mvoid):
        value = value.data
    if meaning and meaning.clock:
        return meaning.clock.text(value)
    if meaning and meaning.labels and not meaning.is_packed and int(value) in meaning.labels:
        return f"{meaning.labels[int(value)]} ({value})"
    if meaning and meaning.is_packed and isinstance(value, np.floating):
        return number_text(float(f"{value:.7g}"))  # further digits are the rounding of the scale, not data
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, np.void):
        names = value.dtype.names
        return (
            "{" + ", ".join(f"{n}: {value_text(value[n])}" for n in names) + "}"
            if names
            else "0x" + value.tobytes().hex()
        )
    if isinstance(value, np.ndarray):
        more = [f"… {len(value)} in all"] * (len(value) > _ITEMS_SHOWN)
        return "[" + ", ".join([*map(value_text, value[:_ITEMS_SHOWN]), *more]) + "]"
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    if isinstance(value, np.datetime64):
        return str(np.datetime_as_string(value, "auto")).replace("T", " ").replace("Na ", "NaT")
    return (
        number_text(value)
        if isinstance(value, np.floating | float)
        else str(value).strip("()")
        if isinstance(value, np.complexfloating)
        else str(value)
    )
