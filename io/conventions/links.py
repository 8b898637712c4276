"""CF variables that belong to others: coordinates, bounds, grid mappings."""

from collections.abc import Iterable, Iterator

from .. import paths
from ..errors import NodeNotFound
from ..nodes import Array
from .axes import coordinate_array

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


def bounded_by(bounds: Array) -> Array | None:
    """The coordinate whose cell edges this array holds. It takes that one's units and calendar."""
    if bounds.parent is None or bounds.shape[-1:] != (2,):
        return None
    siblings = (node for node in bounds.parent.children() if isinstance(node, Array))
    return next((node for node in siblings if bounds_of(node) is bounds), None)
