from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import jsontext

NUMBER_TYPES = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64")
JSON_TYPES = ("text", "integer", "float", "boolean", "json")


@dataclass(frozen=True, eq=False)
class Attribute:
    """A value with its type.

    JSON formats hold plain Python values. netCDF holds `text` (char) and `string` as str or a list of str, and
    numbers as numpy scalars or 1-D arrays.
    """

    type: str
    value: Any
    stored_as: str | None = None
    """The name that the store has this very value under, so that a save can copy it bit for bit."""

    @classmethod
    def from_json(cls, value: Any, stored_as: str | None = None) -> "Attribute":
        kinds = ((bool, "boolean"), (str, "text"), (int, "integer"), (float, "float"))
        return cls(next((name for kind, name in kinds if isinstance(value, kind)), "json"), value, stored_as)

    @classmethod
    def from_numbers(cls, values: Any, stored_as: str | None = None) -> "Attribute":
        array = np.asarray(values).reshape(-1)
        array = array.astype(array.dtype.name)
        return cls(array.dtype.name, array[0] if array.size == 1 else array, stored_as)

    @property
    def plain(self) -> Any:
        """The value as JSON can hold it. A float32 keeps its exact value, so that it still equals the data."""
        return plain(self.value)

    @property
    def text(self) -> str:
        """The value as it is shown and typed."""
        value = self.value
        if isinstance(value, str) and self.type != "json":
            return value
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "iuf":
            return ", ".join(map(number_text, np.ravel(value)))
        return jsontext.dumps(self.plain)

    def same_as(self, other: "Attribute | None") -> bool:
        return other is not None and (self.type, self.text) == (other.type, other.text)


def number_text(number: Any) -> str:
    text = str(number)
    return {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}.get(text, text)


def plain(value: Any) -> Any:
    if isinstance(value, np.void) and value.dtype.names:
        return {name: plain(value[name]) for name in value.dtype.names}
    if isinstance(value, np.void):
        return value.tobytes().hex()
    if isinstance(value, np.ndarray):
        return [plain(item) for item in value] if value.ndim else plain(value[()])
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    if isinstance(value, np.datetime64 | np.timedelta64 | np.complexfloating):
        return str(value)
    if isinstance(value, np.floating):
        return float(value)
    return value.item() if isinstance(value, np.generic) else value
