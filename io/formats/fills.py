"""Fill values as zarr spells them in JSON."""

import base64
import math
from typing import Any

import numpy as np

from .. import dtypes, jsontext
from ..attributes.value import number_text
from ..errors import BadMetadata


def parse_fill(value: Any, dtype: np.dtype) -> Any:
    if value is None:
        return None
    try:
        with np.errstate(over="ignore"):
            return _parse(value, dtype)
    except (ValueError, TypeError, OverflowError, KeyError, IndexError) as error:
        spelled = jsontext.dumps(value)[:60]
        raise BadMetadata(f"the fill value {spelled} is not a valid {dtypes.type_name(dtype)}") from error


def _parse(value: Any, dtype: np.dtype) -> Any:
    kind, vlen = dtype.kind, dtypes.vlen_of(dtype)
    if kind in "OUSV" and value == 0:  # zarr-python 2 wrote 0 for "none" whatever the type
        return None
    if kind == "U" or vlen is str:
        return str(value)
    if vlen is bytes:
        return _bytes(value)
    if kind == "O":
        return None if vlen is not None else value
    if dtype.names and isinstance(value, dict):
        return np.array(tuple(_parse(value[name], dtype[name]) for name in dtype.names), dtype)[()]
    if kind in "SV":
        return np.frombuffer(_bytes(value).ljust(dtype.itemsize, b"\0"), dtype)[0]
    if kind == "c":
        part = np.dtype(f"f{dtype.itemsize // 2}")
        real, imaginary = value if isinstance(value, list) else (value, 0)
        return dtype.type(complex(_parse(real, part), _parse(imaginary, part)))
    if kind in "mM":
        if isinstance(value, list):
            raise TypeError("not one value")
        return np.array(value, dtypes.native(dtype))[()]
    if kind == "f":
        if isinstance(value, str) and value.startswith("0x"):
            return np.frombuffer(bytes.fromhex(value[2:]), dtype.newbyteorder(">"))[0]
        return dtype.type(float(value))
    if isinstance(value, str):
        value = jsontext.loads(value.lower())
    if value != int(value):
        raise ValueError("not whole")
    return dtype.type(int(value))


def _bytes(value: Any) -> bytes:
    if not isinstance(value, list | str):
        raise TypeError("not bytes")
    return bytes(value) if isinstance(value, list) else base64.b64decode(value, validate=True)


def spell_fill(fill: Any, dtype: np.dtype, struct_as_object: bool = False) -> Any:
    kind = dtype.kind
    if kind == "U" or dtypes.vlen_of(dtype) is str:
        return str(fill)
    if dtypes.vlen_of(dtype) is bytes:
        return base64.b64encode(fill).decode()
    if kind == "O":
        return None if isinstance(fill, np.ndarray) else fill
    value = dtypes.filled((), dtype, fill)
    if dtype.names and struct_as_object:
        return {name: spell_fill(value[name][()], dtype[name], True) for name in dtype.names}
    if kind in "SV":
        return base64.b64encode(value.item() if kind == "S" else value.tobytes()).decode()
    if kind == "c":
        return [_spell_float(value.item().real), _spell_float(value.item().imag)]
    if kind in "mM":
        return value.astype(np.int64).item()
    return _spell_float(value.item()) if kind == "f" else value.item()


def _spell_float(number: float) -> float | str:
    return number if math.isfinite(number) else number_text(number)
