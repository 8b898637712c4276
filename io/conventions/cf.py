"""From stored values to their meaning, by the CF and netCDF conventions."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import dtypes
from ..attributes.value import Attribute, number_text
from ..formats.markers import marked_dtype
from ..record import Record
from .time import Clock


@dataclass
class Meaning:
    stored: np.dtype
    view: np.dtype
    """The stored bytes as they are meant to be read: unsigned, or chars."""
    markers: list[Any] = field(default_factory=list)
    """Values that stand for "no data", in the view's type."""
    valid: tuple[Any, Any] = (None, None)
    scale: Any = None
    offset: Any = None
    is_bool: bool = False
    joins_chars: bool = False
    text_encoding: str = "utf-8"
    clock: Clock | None = None
    units: str = ""
    labels: dict[int, str] = field(default_factory=dict)
    ignored: list[str] = field(default_factory=list)
    """Why an attribute that should carry meaning could not be applied."""

    @classmethod
    def of(cls, record: Record, mask_value: Any) -> "Meaning":
        assert record.encoding
        spec, attributes = record.encoding.spec, record.attributes
        stored = dtypes.native(spec.dtype)
        meaning = cls(stored, stored, units=_text(attributes, record.factory.units_name) or _text(attributes, "units"))
        marked = marked_dtype(stored, attributes)
        if marked is not None and marked.kind == "S":
            meaning.view = marked
        if meaning.view == np.dtype("S1"):
            meaning._read_chars(attributes, spec.rank)
        elif stored.kind in "iuf":
            meaning.is_bool = marked is not None
            meaning._read_numbers(attributes, mask_value)
        return meaning

    def _read_chars(self, attributes: Mapping[str, Attribute], rank: int) -> None:
        self.joins_chars = rank > 0
        try:
            name = codecs.lookup(_text(attributes, "_Encoding") or "utf-8").name
            b"a".decode(name, "replace")
            self.text_encoding = name
        except (LookupError, ValueError):
            self.ignored.append("_Encoding names no text encoding")

    def _read_numbers(self, attributes: Mapping[str, Attribute], mask_value: Any) -> None:
        unsigned = str(attributes["_Unsigned"].value).lower() if "_Unsigned" in attributes else None
        if (self.stored.kind, unsigned) in (("i", "true"), ("u", "false")):
            self.view = np.dtype(f"{'u' if unsigned == 'true' else 'i'}{self.stored.itemsize}")

        def numbers(name: str, count: int | None = None) -> list[Any]:
            return self._numbers(name, attributes[name].value, count) if name in attributes else []

        declared = ([] if mask_value is None else self._numbers("_FillValue", mask_value)) + numbers("missing_value")
        for number in declared:
            marker = self._in_view(number)
            if marker is None:
                self.ignored.append(f"no {self.view.name} equals the marker {number_text(number)}")
            elif not any(marker.tobytes() == known.tobytes() for known in self.markers):
                self.markers.append(marker)
        low, high = numbers("valid_range", 2) or [next(iter(numbers(n, 1)), None) for n in ("valid_min", "valid_max")]
        self.valid = self._bound(low), self._bound(high)
        self.scale, self.offset = (next(iter(numbers(name, 1)), None) for name in ("scale_factor", "add_offset"))

        members = dtypes.enum_of(self.stored) or {}
        meanings, values = _text(attributes, "flag_meanings").split(), numbers("flag_values")
        self.labels = {value: name for name, value in members.items()}
        if len(meanings) == len(values) and "flag_masks" not in attributes and self.stored.kind != "f":
            self.labels |= {
                int(value): name for value, name in zip(values, meanings, strict=True) if np.isfinite(float(value))
            }
        try:
            self.clock = Clock.parse(self.units, _text(attributes, "calendar"))
        except ValueError as error:
            self.ignored.append(f"the times cannot be read as dates: {error}")

    def _numbers(self, name: str, value: Any, count: int | None = None) -> list[Any]:
        items = list(value) if isinstance(value, list | np.ndarray) else [value]
        numeric = all(
            isinstance(item, int | float | np.integer | np.floating) and not isinstance(item, bool) for item in items
        )
        if (
            numeric
            and len(items) == (count or len(items))
            and not any(isinstance(n, int) and abs(n) > 2**64 for n in items)
        ):
            return items
        if name != "flag_values":
            self.ignored.append(f"{name} is not {'two numbers' if count == 2 else 'a number'}")
        return []

    def _in_view(self, number: Any) -> Any:
        """The number in the view's type. One given in the stored type's sign means the same bits."""
        if self.view.kind == "f":
            with np.errstate(over="ignore"):
                held = self.view.type(number)
            return held if np.isinf(held) == np.isinf(float(number)) else None
        if np.isfinite(float(number)) and number == int(number):
            for kind in (self.view, self.stored):
                if np.iinfo(kind).min <= int(number) <= np.iinfo(kind).max:
                    return kind.type(int(number)).view(self.view)
        return None

    def stored_numbers(self, value: Any) -> np.ndarray | None:
        """An attribute's numbers in the stored type, or None unless they all fit it."""
        numbers = Meaning(self.stored, self.view)._numbers("", value) if self.view.kind in "iuf" else []
        held = [self._in_view(number) for number in numbers]
        return np.array(held, self.view).view(self.stored) if held and None not in held else None

    def stored_value(self, value: Any) -> Any:
        """A fill value as an element of the stored type, or None if it is none."""
        if self.view.kind in "iuf":
            numbers = self.stored_numbers(value)
            return numbers[0] if numbers is not None and len(numbers) == 1 else None
        if isinstance(value, str) and self.view.kind == "S":
            return self.view.type(value.encode("utf-8", "surrogateescape"))
        fits = isinstance(value, str) if dtypes.is_text(self.view) else _is_of(value, self.view)
        return value if fits and self.view.kind != "b" else None

    def _bound(self, number: Any) -> Any:
        held = None if number is None else self._in_view(number)
        return number if held is None else held

    @property
    def is_packed(self) -> bool:
        return self.scale is not None or self.offset is not None

    @property
    def dtype(self) -> np.dtype:
        """The type of decoded values, before times become dates."""
        if self.joins_chars:
            return dtypes.TEXT
        if self.is_bool:
            return np.dtype(bool)
        if not self.is_packed:
            return self.view
        single = all(factor is None or type(factor) is np.float32 for factor in (self.scale, self.offset))
        return np.result_type(self.view, np.float32 if single else np.float64)

    @property
    def changes_values(self) -> bool:
        """Whether decoded values can differ from stored ones."""
        masks = bool(self.markers) or self.valid != (None, None)
        return masks or self.is_packed or self.dtype != self.stored or bool(self.clock or self.labels)

    def is_marker(self, stored: np.ndarray) -> np.ndarray:
        values, mask = stored.view(self.view), np.zeros(stored.shape, bool)
        for marker in self.markers:
            mask |= np.isnan(values) if marker != marker else values == marker
        return mask

    def is_invalid(self, stored: np.ndarray) -> np.ndarray:
        (low, high), values, mask = self.valid, stored.view(self.view), np.zeros(stored.shape, bool)
        if low is not None:
            mask |= values < low
        if high is not None:
            mask |= values > high
        return mask

    def decode(self, stored: np.ndarray) -> np.ma.MaskedArray:
        """Masked and unpacked; a char array loses its last dimension."""
        if self.joins_chars:
            return np.ma.MaskedArray(self._joined(stored.view(self.view)))
        if not self.changes_values:
            return np.ma.MaskedArray(stored)
        mask = self.is_marker(stored)
        return np.ma.MaskedArray(
            self.unpack(stored), mask if self.valid == (None, None) else mask | self.is_invalid(stored)
        )

    def unpack(self, stored: np.ndarray) -> np.ndarray:
        values = stored.view(self.view).astype(self.dtype, copy=self.is_packed)
        if self.is_packed and not self.is_bool:
            with np.errstate(over="ignore", invalid="ignore"):
                if self.scale is not None:
                    values *= self.scale
                if self.offset is not None:
                    values += self.offset
        return values

    def _joined(self, chars: np.ndarray) -> np.ndarray:
        texts = np.empty(chars.shape[:-1], dtypes.TEXT)
        for index in np.ndindex(texts.shape):
            texts[index] = chars[index].tobytes().decode(self.text_encoding, "backslashreplace").rstrip("\0")
        return texts


def _text(attributes: Mapping[str, Attribute], name: str) -> str:
    value = attributes[name].value if name in attributes else ""
    return value if isinstance(value, str) else ""


def _is_of(value: Any, dtype: np.dtype) -> bool:
    return isinstance(value, np.generic) and dtypes.native(value.dtype) == dtype
