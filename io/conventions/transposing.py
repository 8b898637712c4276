"""Moving axes: every attribute that is known to hold one item per dimension moves with them."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..attributes.value import Attribute
from ..spec import ArraySpec
from .ome import multiscales_in, objects

_LISTS = (
    *("_ARRAY_DIMENSIONS", "axes", "axis_names", "units", "resolution_units", "resolution", "voxel_size", "offset"),
    *("downsamplingFactors", "scales", "pixelResolution", "_ChunkSizes"),
)
_NOT_PER_AXIS = ("valid_range", "actual_range", "flag_values", "flag_masks", "missing_value")

Axes = tuple[int, ...]


def transposed_spec(spec: ArraySpec, axes: Axes) -> ArraySpec:
    def moved(items: Any) -> Any:
        return items and tuple(items[axis] for axis in axes)

    # Where the new axes are the very order that the bytes lie in, no byte needs to move.
    same_bytes = tuple(axes.index(axis) for axis in spec.order)
    return replace(
        spec,
        shape=moved(spec.shape),
        chunks=moved(spec.chunks),
        shards=moved(spec.shards),
        order=same_bytes if same_bytes == spec.c_order else spec.order,
        dimension_names=moved(spec.dimension_names),
        unlimited=frozenset(axes.index(axis) for axis in spec.unlimited),
        asked=spec.asked | {"shape"},
    )


def transposed_attributes(attributes: Mapping[str, Attribute], axes: Axes) -> dict[str, Attribute]:
    """Those attributes of an array, or of the group around it, that change."""
    values = copy.deepcopy({name: attribute.plain for name, attribute in attributes.items()})
    pixel = values.get("pixelResolution")
    if isinstance(sizes := pixel.get("dimensions") if isinstance(pixel, dict) else pixel, list):
        sizes += [1.0] * (len(axes) - len(sizes))  # it may stop short of the last dimensions
        if isinstance(pixel, dict):
            pixel["dimensions"] = _moved(sizes, axes)
    for name in _LISTS:
        if name in values:
            values[name] = _moved_lists(values[name], axes)
    _move_transform(values.get("transform"), axes)
    if isinstance(nczarr := values.get("_nczarr_array"), dict):
        nczarr.update({key: _moved(value, axes) for key, value in nczarr.items()})
    for image in multiscales_in(values):
        if "axes" in image:
            image["axes"] = _moved(image["axes"], axes)
        for owner in (image, *objects(image.get("datasets"))):
            _move_transform(owner.get("transform"), axes)
            for step in objects(owner.get("coordinateTransformations")):
                step.update({key: _moved(step[key], axes) for key in ("scale", "translation") if key in step})
    return {
        name: Attribute(attribute.type, values[name])
        for name, attribute in attributes.items()
        if repr(values[name]) != repr(attribute.plain)
    }


def doubtful_attributes(attributes: Mapping[str, Attribute], rank: int) -> list[str]:
    """Unknown attributes with as many items as there are dimensions."""
    return [
        name
        for name, attribute in attributes.items()
        if name not in (*_LISTS, *_NOT_PER_AXIS, "multiscales", "transform", "_nczarr_array", "ome")
        and _has_list_of(attribute.plain, rank)
    ]


def _has_list_of(value: Any, rank: int) -> bool:
    if isinstance(value, dict):
        return any(_has_list_of(item, rank) for item in value.values())
    return isinstance(value, list) and len(value) == rank


def _moved(value: Any, axes: Axes) -> Any:
    return [value[axis] for axis in axes] if isinstance(value, list) and len(value) == len(axes) else value


def _moved_lists(value: Any, axes: Axes) -> Any:
    """One list, or on a group one for each level."""
    if isinstance(value, list) and value and all(isinstance(item, list) for item in value):
        return [_moved(item, axes) for item in value]
    return _moved(value, axes)


def _move_transform(transform: Any, axes: Axes) -> None:
    if isinstance(transform, dict):
        step = 1 if transform.get("ordering") == "F" else -1
        for key in ("axes", "scale", "translate", "units"):
            if isinstance(transform.get(key), list):
                transform[key] = _moved(transform[key][::step], axes)[::step]
