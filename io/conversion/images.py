"""Carrying an image's axes and voxel size between OME-Zarr 0.4, OME-Zarr 0.5 and N5."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .. import paths
from ..attributes.value import Attribute
from ..conventions.ome import multiscales_in, objects
from ..formats.factory import Factory
from .portable import Portable

_OME_KEYS = ("multiscales", "omero", "labels", "image-label", "plate", "well", "bioformats2raw.layout", "series")
_VERSIONED = ("multiscales", "omero", "image-label", "plate", "well")
_UNITS = {"nm": "nanometer", "um": "micrometer", "µm": "micrometer", "μm": "micrometer", "micron": "micrometer"}
_UNITS |= {"mm": "millimeter", "cm": "centimeter", "m": "meter", "s": "second", "ms": "millisecond"}
_AXIS_TYPES = {"t": "time", "time": "time", "c": "channel", "c^": "channel", "channel": "channel"}
_TYPE_ORDER = ("time", "channel", "space")


def carry_images(nodes: Mapping[str, Portable], target: Factory, notes: list[str]) -> None:
    for node in nodes.values():
        if node.spec and (node.leaves_group or (node.in_image and target.first_axis_is_x)):
            _add_geometry(node, target)
        elif node.spec is None and target.ome_version:
            _describe_pyramid(node, nodes, notes)
            respell_ome(node, target.ome_version, notes)


def _add_geometry(node: Portable, target: Factory) -> None:
    """For an array whose voxel size is stated where its new readers will not look."""
    geometry = node.geometry
    if (
        geometry is None
        or not geometry.scale
        or node.attributes.keys() & {"resolution", "transform", "pixelResolution"}
    ):
        return
    added: dict[str, Any] = {"resolution": list(geometry.scale)}
    if len(geometry.units) == len(geometry.scale) and any(geometry.units):
        added["units" if target.first_axis_is_x else "resolution_units"] = list(geometry.units)
    if any(geometry.translation):
        added["offset"] = list(geometry.translation)
    added = {name: value for name, value in added.items() if name not in node.attributes}
    node.attributes |= {name: Attribute("json", value) for name, value in added.items()}
    node.adjust("voxel size", f"is stored on the array, as {', '.join(added)}", "it was in the group's metadata")


def _describe_pyramid(group: Portable, nodes: Mapping[str, Portable], notes: list[str]) -> None:
    """N5 marks a pyramid only by the names s0, s1, …; zarr tools look for OME multiscales."""
    levels = []
    while (level := nodes.get(paths.join(group.path, f"s{len(levels)}"))) and level.spec and level.geometry:
        levels.append(level)
    if not levels or levels[0].in_image or not all(level.geometry and level.geometry.scale for level in levels):
        return
    first, geometry = levels[0].spec, levels[0].geometry
    assert first and geometry
    names = [name or default for name, default in zip(first.dimension_names, geometry.usual_names(), strict=True)]
    types = [_AXIS_TYPES.get(name.lower(), "space") for name in names]
    if "multiscales" in group.attributes or not 2 <= types.count("space") <= 3 or len(set(names)) < len(names):
        return
    if types != sorted(types, key=_TYPE_ORDER.index):
        notes.append(
            f"/{group.path} is no OME image, as OME wants time and channel first. Add --transpose reverse to get one."
        )
        return
    axes = [{"name": name, "type": kind} for name, kind in zip(names, types, strict=True)]
    for axis, unit in zip(axes, geometry.units, strict=False):
        axis.update({"unit": _UNITS.get(unit, unit)} if unit and axis["type"] != "channel" else {})
    datasets = []
    for level in levels:
        assert level.spec and level.geometry
        steps: list[dict[str, Any]] = [{"type": "scale", "scale": list(level.geometry.scale)}]
        if any(level.geometry.translation):
            steps.append({"type": "translation", "translation": list(level.geometry.translation)})
        datasets.append({"path": paths.name(level.path), "coordinateTransformations": steps})
        level.spec, level.in_image, level.names_are_own = replace(level.spec, dimension_names=tuple(names)), True, False
    group.attributes["multiscales"] = Attribute("json", [{"version": "0.4", "axes": axes, "datasets": datasets}])
    group.adjust("pyramid", "is described as an OME image", "that is where zarr tools look for axes and voxel size")


def respell_ome(group: Portable, version: str, notes: list[str]) -> None:
    values = copy.deepcopy({name: attribute.plain for name, attribute in group.attributes.items()})
    nested = values.get("ome")
    if version == "0.4" and isinstance(nested, dict) and nested.get("version") == "0.5":
        moved = {key: value for key, value in nested.items() if key != "version"}
        if moved.keys() & values.keys():
            return
        for holder in _versioned_parts(moved):
            holder["version"] = "0.4"
        del group.attributes["ome"]
        group.attributes |= {key: Attribute.from_json(value) for key, value in moved.items()}
    elif version == "0.5" and "ome" not in values and (moved := _ome_parts(values, group)):
        if not all(next(objects(image.get("axes")), None) for image in multiscales_in(moved)):
            notes.append(f"/{group.path} is OME-Zarr from before 0.4, and its metadata is copied as it is.")
            return
        for holder in _versioned_parts(moved):
            holder.pop("version", None)
        group.attributes = {name: value for name, value in group.attributes.items() if name not in moved}
        group.attributes["ome"] = Attribute("json", {"version": "0.5", **moved})
    else:
        return
    group.adjust("OME metadata", f"is spelled as version {version}", "each OME version belongs to one zarr version")


def _ome_parts(values: dict[str, Any], group: Portable) -> dict[str, Any]:
    """Keys as plain as "labels" count only where their place or their company shows them to be OME's."""
    parts = {key: values[key] for key in _OME_KEYS if key in values}
    is_ome = (
        any(isinstance(parts.get(key), dict) and parts[key].keys() & {"wells", "images"} for key in ("plate", "well"))
        or any("datasets" in image for image in multiscales_in(parts))
        or "bioformats2raw.layout" in parts
        or (paths.name(group.path), *parts) in (("labels", "labels"), ("OME", "series"))
    )
    return parts if is_ome else {}


def _versioned_parts(values: dict[str, Any]) -> list[dict[str, Any]]:
    parts = [values.get(key) for key in _VERSIONED]
    return [item for part in parts for item in objects(part if isinstance(part, list) else [part])]
