"""CF variables that belong to others: coordinates, bounds, grid mappings."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from .. import paths
from ..errors import NodeNotFound
from ..nodes import Array
from .axes import coordinate_array
from .time import Clock

_BOUNDS = ("bounds", "climatology")
_LINKS = (*_BOUNDS, "coordinates", "grid_mapping", "cell_measures", "formula_terms", "ancillary_variables")


def _named(array: Array, keys: Iterable[str]) -> Iterator[Array]:
    for key in keys:
        value = array.record.attributes[key].value if key in array.record.attributes else None
        for name in value.split() if isinstance(value, str) else ():
            try:
                nearest_first = (array.store.get(paths.join(g, name.rstrip(":"))) for g in paths.ancestors(array.path))
                yield from [node for node in nearest_first if isinstance(node, Array)][:1]
            except NodeNotFound:
                continue


def companions(array: Array) -> Iterator[Array]:
    """The arrays that this one needs to be understood."""
    for name, size in zip(array.dimension_names, array.shape, strict=True):
        if name and (coordinate := coordinate_array(array, name, size)):
            yield coordinate
    yield from _named(array, _LINKS)


def helper_paths(arrays: Iterable[Array]) -> set[str]:
    """Of those arrays that describe others rather than hold data."""
    return {helper.path for array in arrays for helper in companions(array)}


def bounds_of(array: Array) -> Array | None:
    return next(_named(array, _BOUNDS), None)


def bounds_owners(arrays: Iterable[Array]) -> dict[Array, Array]:
    """For each array of cell edges among these or their siblings, the coordinate that it bounds."""
    groups = {array.parent for array in arrays}
    siblings = (node for group in groups if group for node in group.children() if isinstance(node, Array))
    return {bounds: node for node in siblings if (bounds := bounds_of(node))}


def clock_of(array: Array, owner: Array | None) -> Clock | None:
    """Bounds take the units and the calendar that they do not state from their coordinate."""
    own, inherited = array.meaning.clock, owner and owner.meaning.clock
    if own and inherited and "calendar" not in array.record.attributes:
        return replace(own, calendar=inherited.calendar)
    return own or inherited or None
