"""Types that a format lacks are stored as integers, beside attributes that say what they mean."""

from collections.abc import Mapping

import numpy as np

from .. import dtypes
from ..attributes.value import Attribute

TIME_UNITS = {
    "D": "days",
    "h": "hours",
    "m": "minutes",
    "s": "seconds",
    "ms": "milliseconds",
    "us": "microseconds",
    "ns": "nanoseconds",
}


def marked_dtype(stored: np.dtype, attributes: Mapping[str, Attribute]) -> np.dtype | None:
    """The type that xarray's `dtype` attribute says the integers stand for."""
    marker = attributes["dtype"].value if "dtype" in attributes else None
    if not isinstance(marker, str) or stored.kind not in "iu" or stored.itemsize != 1:
        return None
    return np.dtype(marker) if marker in ("bool", "S1") else None


def cf_time_dtype(dtype: np.dtype) -> np.dtype | None:
    """The nearest time type whose unit CF can name and that holds every value."""
    unit = np.datetime_data(dtype)[0]
    if unit == "W" or (unit in ("Y", "M") and dtype.kind == "M"):
        unit = "D"
    return np.dtype(f"{dtype.kind}8[{unit}]") if unit in TIME_UNITS else None


def time_markers(dtype: np.dtype) -> dict[str, Attribute]:
    unit = np.datetime_data(dtype)[0]
    if dtype.kind == "m":
        resolution = unit if unit in ("ms", "us", "ns") else "s"
        texts = {"units": TIME_UNITS[unit], "dtype": f"timedelta64[{resolution}]"}
    else:
        texts = {"units": f"{TIME_UNITS[unit]} since 1970-01-01", "calendar": "proleptic_gregorian"}
    return {name: Attribute("text", text) for name, text in texts.items()}


def cast(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Values as the type that a factory chose for them."""
    source = values.dtype
    if source.kind in "mM" and dtype.kind == "i":
        return values.astype(cf_time_dtype(source)).view(np.int64)
    if {source.kind, dtype.kind} in ({"S", "u"}, {"S", "i"}):
        return values.view(dtype)
    if source.kind == "S" and dtype.kind == "O":
        return np.strings.decode(values, "utf-8", "surrogateescape").astype(object)
    if dtypes.vlen_of(dtype) is not None and source.kind == "O" and not dtypes.is_text(dtype):
        ragged = np.empty(values.shape, dtype)
        for index in np.ndindex(values.shape):
            item = values[index]
            ragged[index] = np.frombuffer(item, np.uint8) if isinstance(item, bytes) else item
        return ragged
    if source.names and dtype.names:
        return _cast_fields(values, dtype)
    if source.kind == "c" and dtype.names:
        return values.astype(source.newbyteorder("="), order="C").view(dtype.newbyteorder("="))
    return values.astype(dtype if dtype.hasobject else dtype.newbyteorder("="), copy=False)


def _cast_fields(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    result = np.zeros(values.shape, dtypes.native(dtype))
    for name in dtype.names or ():
        field = values[name]
        if dtype[name].base == np.dtype("S1") and field.itemsize > 1:
            encoded = np.strings.encode(field, "utf-8") if field.dtype.kind == "U" else field
            field = encoded.astype(f"S{field.itemsize}").reshape(-1).view("S1").reshape(result[name].shape)
        result[name] = cast(field, dtype[name].base)
    return result
