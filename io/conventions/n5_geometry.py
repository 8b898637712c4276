"""Voxel size and units, in the several spellings of N5's tools."""

from collections.abc import Mapping
from typing import Any

from .ome import Level, numbers_in


def n5_geometry(attributes: Mapping[str, Any], group: Mapping[str, Any], rank: int) -> Level:
    """In the order of `dimensions`. A pyramid's level may leave its voxel size to the group."""
    transform = attributes.get("transform")
    if isinstance(transform, dict):
        step = 1 if transform.get("ordering") == "F" else -1
        scale, translation = (numbers_in(transform.get(key), rank)[::step] for key in ("scale", "translate"))
        return Level(
            _texts(transform.get("axes"), rank)[::step],
            _texts(transform.get("units"), rank)[::step],
            scale,
            translation,
        )

    merged = {**group, **attributes}
    scale, units = numbers_in(merged.get("resolution"), rank), _texts(merged.get("units"), rank)
    pixel = merged.get("pixelResolution")
    if not scale and pixel is not None:
        sizes, unit = (pixel.get("dimensions"), pixel.get("unit", "")) if isinstance(pixel, dict) else (pixel, "")
        given = numbers_in(sizes, len(sizes))[:rank] if isinstance(sizes, list) else ()
        if given:
            scale = given + (1.0,) * (rank - len(given))
            units = units or (str(unit),) * len(given) + ("",) * (rank - len(given))
    factors = numbers_in(attributes.get("downsamplingFactors"), rank)
    translation = numbers_in(attributes.get("offset"), rank)
    if scale and factors and "resolution" not in attributes:
        translation = tuple(size * (factor - 1) / 2 for size, factor in zip(scale, factors, strict=True))
        scale = tuple(size * factor for size, factor in zip(scale, factors, strict=True))
    return Level(_texts(merged.get("axes"), rank), units, scale, translation)


def _texts(value: Any, rank: int) -> tuple[str, ...]:
    fits = isinstance(value, list) and len(value) == rank and all(isinstance(item, str) for item in value)
    return tuple(value) if fits else ()
