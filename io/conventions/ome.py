"""OME-Zarr multiscales, 0.1 to 0.5."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .. import paths

if TYPE_CHECKING:
    from ..nodes import Array

_LEVELS_UP = 3


@dataclass(frozen=True)
class Level:
    """What an image's metadata says of one of its arrays. A tuple is empty where it says nothing."""

    names: tuple[str, ...]
    units: tuple[str, ...]
    scale: tuple[float, ...]
    translation: tuple[float, ...]
    axes: tuple[int, ...] | None = None
    """How the axes have been moved from their stored order, if they have."""

    def moved(self, axes: tuple[int, ...]) -> "Level":
        def move(part: tuple[Any, ...]) -> tuple[Any, ...]:
            return tuple(part[axis] for axis in axes) if len(part) == len(axes) else ()

        return Level(move(self.names), move(self.units), move(self.scale), move(self.translation), axes)

    def usual_names(self) -> list[str]:
        """What N5 tools take unnamed axes for."""
        names = ["x", "y", "z", "c", "t", *(f"dim_{axis}" for axis in range(5, len(self.scale)))]
        return [names[axis] for axis in self.axes or range(len(self.scale))]


def ome_part(attributes: Mapping[str, Any]) -> Mapping[str, Any]:
    """Since 0.5, OME's attributes stand under one key."""
    return attributes["ome"] if isinstance(attributes.get("ome"), dict) else attributes


def multiscales_in(attributes: Mapping[str, Any]) -> list[dict[str, Any]]:
    return list(objects(ome_part(attributes).get("multiscales")))


def objects(value: Any) -> Iterator[dict[str, Any]]:
    return (item for item in (value if isinstance(value, list) else ()) if isinstance(item, dict))


def find_multiscale(array: "Array") -> Level | None:
    found = _find(array)
    return found and _level(found[1], found[2], array.ndim)


def image_group(array: "Array") -> str | None:
    """The path of the group whose multiscales list the array."""
    found = _find(array)
    return found and found[0]


def level_paths(array: "Array") -> list[str]:
    """Of every level of the image that the array is one of."""
    if not (found := _find(array)):
        return []
    return [paths.join(found[0], str(dataset.get("path"))) for dataset in objects(found[1].get("datasets"))]


def _find(array: "Array") -> tuple[str, dict[str, Any], dict[str, Any]] | None:
    for group, _ in zip(paths.ancestors(array.path), range(_LEVELS_UP), strict=False):
        for image in multiscales_in(array.store[group].attrs):
            for dataset in objects(image.get("datasets")):
                if str(dataset.get("path")).strip("/") == paths.relative(array.path, group):
                    return group, image, dataset
    return None


def _level(image: dict[str, Any], dataset: dict[str, Any], rank: int) -> Level:
    listed = image.get("axes", list("tczyx") if rank == 5 else [])
    axes = [axis if isinstance(axis, dict) else {"name": axis} for axis in listed] if isinstance(listed, list) else []
    scale, translation, placed = [1.0] * rank, [0.0] * rank, False
    for owner in (dataset, image):
        for transformation in objects(owner.get("coordinateTransformations")):
            if factors := numbers_in(transformation.get("scale"), rank):
                scale = [a * b for a, b in zip(scale, factors, strict=True)]
                translation = [a * b for a, b in zip(translation, factors, strict=True)]
                placed = True
            if shifts := numbers_in(transformation.get("translation"), rank):
                translation = [a + b for a, b in zip(translation, shifts, strict=True)]
    return Level(
        tuple(str(axis.get("name")) for axis in axes),
        tuple(str(axis.get("unit") or "") for axis in axes),
        tuple(scale) if placed else (),
        tuple(translation) if placed else (),
    )


def numbers_in(value: Any, rank: int) -> tuple[float, ...]:
    fits = isinstance(value, list) and len(value) == rank
    return (
        tuple(map(float, value)) if fits and all(isinstance(n, int | float) and abs(n) < 1e300 for n in value) else ()
    )
