import operator
from typing import Any

from .grid import Box


def parse_selection(key: Any, shape: tuple[int, ...]) -> tuple[Box, tuple[Any, ...]]:
    """Split a numpy basic index into the box to read and the index that gives its values their final shape."""
    items = list(key) if isinstance(key, tuple) else [key]
    ellipses = [position for position, item in enumerate(items) if item is Ellipsis]
    given = sum(item is not Ellipsis and item is not None for item in items)
    if given > len(shape) or len(ellipses) > 1:
        raise IndexError(f"too many indices for an array with {len(shape)} dimensions")
    at = ellipses[0] if ellipses else len(items)
    items[at : at + 1] = [slice(None)] * (len(shape) - given)

    box: list[range] = []
    finish: list[Any] = []
    for item in items:
        if item is None:
            finish.append(None)
            continue
        size = shape[len(box)]
        if isinstance(item, slice):
            span = range(*item.indices(size))
            box.append(span if span.step > 0 else span[::-1])
            finish.append(slice(None, None, 1 if span.step > 0 else -1))
            continue
        position = _whole_number(item)
        if not -size <= position < size:
            raise IndexError(f"index {position} is outside dimension {len(box)}, which has {size} elements")
        box.append(range(position % size, position % size + 1))
        finish.append(0)
    return tuple(box), (*finish, *[Ellipsis] * len(ellipses))


def _whole_number(item: Any) -> int:
    try:
        if not isinstance(item, bool):
            return operator.index(item)
    except TypeError:
        pass
    raise IndexError("only integers, slices, ... and None index an array; read a slice, then index that")
