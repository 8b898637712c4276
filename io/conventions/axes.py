"""Each dimension's name, role and coordinates, from whichever convention the store follows."""

from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from .. import paths
from ..errors import ChunkscopeError
from ..nodes import Array
from .cf import Meaning
from .display import value_text
from .n5_geometry import n5_geometry
from .ome import Level, find_multiscale
from .ruler import Ruler

_LONGEST_COORDINATE = 5_000_000


class Role(StrEnum):
    X = "x"
    Y = "y"
    Z = "z"
    TIME = "time"
    CHANNEL = "channel"


_ROLE_NAMES = {
    Role.X: (
        "x",
        "lon",
        "longitude",
        "rlon",
        "grid_longitude",
        "projection_x_coordinate",
        "degrees_east",
        "degree_east",
    ),
    Role.Y: (
        "y",
        "lat",
        "latitude",
        "rlat",
        "grid_latitude",
        "projection_y_coordinate",
        "degrees_north",
        "degree_north",
    ),
    Role.Z: ("z", "depth", "level", "lev", "plev", "height", "altitude", "model_level_number"),
    Role.TIME: ("t", "time"),
    Role.CHANNEL: ("c", "channel", "band", "c^"),
}
_ROLES = {name: role for role, names in _ROLE_NAMES.items() for name in names}


@dataclass
class Axis:
    name: str
    size: int
    role: Role | None = None
    units: str = ""
    coordinates: np.ma.MaskedArray | None = None
    meaning: Meaning | None = None
    step: float | None = None
    start: float = 0.0
    direction: int = 0
    """1 if coordinates rise with the index, -1 if they fall, 0 if there are none to tell."""
    points_down: bool = False
    ruler: Ruler = field(default_factory=Ruler)

    def label(self, index: int) -> str:
        """The coordinate at an index, with no units. Empty if the dimension has none."""
        if self.coordinates is not None:
            return value_text(self.coordinates[index], self.meaning)
        return "" if self.step is None else f"{self.start + index * self.step:.10g}"

    @property
    def title(self) -> str:
        return f"{self.name} ({self.units})" if self.units and self.size and self.label(0) else self.name

    @property
    def is_time(self) -> bool:
        """Whether its coordinates are dates."""
        is_date = self.coordinates is not None and self.coordinates.dtype.kind == "M"
        return is_date or bool(self.meaning and self.meaning.clock)

    @property
    def has_labels(self) -> bool:
        return bool(self.meaning and self.meaning.labels)

    def label_with_units(self, index: int) -> str:
        label = self.label(index)
        return f"{label} {self.units}".rstrip() if label else ""


def geometry_of(array: Array) -> Level | None:
    if level := find_multiscale(array):
        return level
    if array.factory.name == "n5":
        return n5_geometry(array.attrs, array.parent.attrs if array.parent else {}, array.ndim)
    return None


def axes_of(array: Array) -> list[Axis]:
    """This reads the coordinate arrays."""
    geometry, axes = geometry_of(array), []
    for position, (name, size) in enumerate(zip(array.dimension_names, array.shape, strict=True)):
        if geometry and not name and len(geometry.names) == array.ndim:
            name = geometry.names[position]
        axis = Axis(name or f"dim_{position}", size, _ROLES.get((name or "").lower()))
        if geometry and geometry.scale:
            axis.units = _short_units(geometry.units[position]) if len(geometry.units) == array.ndim else ""
            axis.start = geometry.translation[position] if geometry.translation else 0.0
            if axis.units or axis.start or geometry.scale[position] != 1:
                axis.step = geometry.scale[position]
                axis.ruler = Ruler(axis.start, axis.step or None)
        if name and (coordinate := coordinate_array(array, name, size)):
            _take_coordinates(axis, coordinate)
        axes.append(axis)
    if not any(axis.role == Role.Y and axis.direction for axis in axes):
        _orient_by_latitude(array, axes)
    return axes


def coordinate_array(array: Array, name: str, size: int) -> Array | None:
    """The array of the dimension's name or, with none, the only one along it that `coordinates` lists."""

    def nearest(called: str) -> Array | None:
        for group in () if "/" in called or "\0" in called or called in (".", "..") else paths.ancestors(array.path):
            found = array.store.get(paths.join(group, called))
            if isinstance(found, Array) and found.shape[:1] == (size,) and found.ndim == 1 + found.meaning.joins_chars:
                return found
        return None

    if own := nearest(name):
        return own
    listed = filter(None, map(nearest, str(array.attrs.get("coordinates", "")).split()))
    along = [found for found in listed if found.dimension_names[0] == name]
    return along[0] if len(along) == 1 else None


def _take_coordinates(axis: Axis, coordinate: Array) -> None:
    attributes, meaning = coordinate.attrs, coordinate.meaning
    axis.role = _role_of(coordinate) or axis.role
    axis.points_down = str(attributes.get("positive", "")).lower() == "down"
    if coordinate.size <= _LONGEST_COORDINATE:
        try:
            axis.coordinates, axis.meaning = meaning.decode(coordinate[...]), meaning
        except ChunkscopeError:
            return  # its own row shows the damage; this array is still worth seeing by index
        axis.units = "" if meaning.clock else _short_units(meaning.units)
        axis.direction = _direction(axis.coordinates)
        axis.ruler = Ruler() if axis.has_labels else Ruler.through(axis.coordinates)


def _direction(values: np.ma.MaskedArray) -> int:
    if values.dtype.kind not in "iufmM" or len(known := values.compressed()) < 2:
        return 0
    return 1 if known[-1] > known[0] else -1


def _orient_by_latitude(array: Array, axes: list[Axis]) -> None:
    """A curvilinear grid has no coordinate per dimension, but its two-dimensional latitude says where north is."""
    for name in str(array.attrs.get("coordinates", "")).split():
        found = array.store.get(paths.join(paths.parent(array.path), name)) if name.isidentifier() else None
        if isinstance(found, Array) and found.ndim == 2 and found.size and _role_of(found) == Role.Y:
            for axis in (axis for axis in axes if axis.name == found.dimension_names[0]):
                with suppress(ChunkscopeError):
                    axis.direction = _direction(found.meaning.decode(found[:, found.shape[1] // 2]))


def _role_of(coordinate: Array) -> Role | None:
    hints = (str(coordinate.attrs.get(key, "")).lower() for key in ("axis", "standard_name", "units"))
    is_time = coordinate.meaning.clock or coordinate.dtype.kind == "M"
    return Role.TIME if is_time else next((_ROLES[hint] for hint in hints if hint in _ROLES), None)


def _short_units(units: str) -> str:
    return {
        "degrees_north": "°N",
        "degrees_east": "°E",
        "degree_north": "°N",
        "degree_east": "°E",
        "1": "",
        "micrometer": "µm",
        "nanometer": "nm",
        "millimeter": "mm",
        "second": "s",
    }.get(units, units)
