"""From a typed coordinate, date or index to an element."""

import re
from collections.abc import Sequence

import numpy as np

from ..engine.grid import Index
from ..errors import Refusal
from .axes import Axis
from .time import Clock

_BEARING = re.compile(r"(.*?)\s*°?\s*([NSEW])", re.IGNORECASE)
_DAY_ONE = {1: "-01-01", 2: "-01"}


def element_for(text: str, axes: Sequence[Axis], element: Index) -> Index:
    """Indices, as in `3, 0, 17` or `tas[3, 0, 17]`, or coordinates by name, as in `time=2001-03-04, lat=45`."""
    names, moved = [axis.name for axis in axes], list(element)
    if "=" not in (text := text.partition("]")[0].rpartition("[")[2]):
        parts = re.findall(r"[^\s,;()]+", text)
        if len(parts) != len(axes):
            raise Refusal(f"Give an index for each of {', '.join(names)}, or coordinates such as {names[0]}=….")
        return (*map(_index, parts, axes), *element[len(axes) :])
    for part in re.split(r"[,;](?=[^,;=]+=)", text):
        name, _, value = (piece.strip() for piece in part.partition("="))
        if name not in names:
            raise Refusal(f"There is no dimension {name!r}. The dimensions are {', '.join(names)}.")
        moved[names.index(name)] = index_nearest(axes[names.index(name)], value)
    return tuple(moved)


def index_nearest(axis: Axis, text: str) -> int:
    """A dimension with no coordinates takes an index."""
    text = text.strip().replace("−", "-")
    if axis.coordinates is None and not axis.step:
        return _index(text, axis)
    if axis.coordinates is not None and (axis.coordinates.dtype.kind not in "iufM" or axis.has_labels):
        return _index_of_label(axis, text)
    try:
        wanted = _date_number(axis, text) if axis.is_time else _number(axis, text)
    except (ValueError, OverflowError) as error:
        kind = "date" if axis.is_time else "number with a decimal point"
        raise Refusal(f"{text!r} is no {kind}. {_extent(axis)}") from error
    turns = (0, 360, -360) if axis.units == "°E" else (0,)
    if found := [near for turn in turns if (near := _nearest(axis, wanted + turn))]:
        return min(found, key=lambda near: near[0])[1]
    raise Refusal(f"{text!r} lies outside. {_extent(axis)}")


def _index(text: str, axis: Axis) -> int:
    if re.fullmatch("-?[0-9]{1,30}", text) and -axis.size <= int(text) < axis.size:
        return int(text) % axis.size
    raise Refusal(f"{text!r} is no index of {axis.name}. Give a whole number from 0 to {axis.size - 1}.")


def _index_of_label(axis: Axis, text: str) -> int:
    for index in range(axis.size):
        label = axis.label(index).casefold()
        if text.casefold() in (label, label.rpartition(" (")[0] or label):
            return index
    raise Refusal(f"No element of {axis.name} is {text!r}. {_extent(axis)}")


def _number(axis: Axis, text: str) -> float:
    bearings = {"°N": "NS", "°E": "EW"}.get(axis.units, "")
    if (match := _BEARING.fullmatch(text)) and match[2].upper() in bearings:
        return float(match[1]) * (1 if match[2].upper() == bearings[0] else -1)
    return float(text.removesuffix(axis.units).removesuffix("°"))


def _date_number(axis: Axis, text: str) -> float:
    assert axis.coordinates is not None
    text += _DAY_ONE.get(len(text.split("-")), "")
    if not (clock := axis.meaning and axis.meaning.clock):
        unit, count = np.datetime_data(axis.coordinates.dtype)
        return float(np.datetime64(text).astype(f"M8[{count}{unit}]").view(np.int64))
    typed = Clock.parse(f"{clock.unit} since {text}", clock.calendar)
    assert typed
    return float(typed.conversion_to(clock)[1])


def _nearest(axis: Axis, wanted: float) -> tuple[float, int] | None:
    """The distance to the nearest coordinate, and its index. None if more than a mean step past either end."""
    if not np.isfinite(wanted):
        return None
    if axis.coordinates is None:
        assert axis.step
        place = (wanted - axis.start) / axis.step
        if not -1 <= place <= axis.size:
            return None
        index = min(max(round(place), 0), axis.size - 1)
        return abs((place - index) * axis.step), index
    values = axis.coordinates
    if values.dtype.kind == "M":
        values = np.ma.masked_where(np.isnat(values.data), values.data.view(np.int64))
    numbers = np.ma.masked_invalid(values.astype(float))
    if not numbers.count():
        return None
    low, high = numbers.min(), numbers.max()
    slack = (high - low) / (axis.size - 1) if axis.size > 1 else np.inf
    distances = abs(numbers - wanted)
    return (float(distances.min()), int(distances.argmin())) if low - slack <= wanted <= high + slack else None


def _extent(axis: Axis) -> str:
    return f"{axis.name} runs from {axis.label(0)} to {axis.label_with_units(axis.size - 1)}."
