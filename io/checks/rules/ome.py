"""OME-Zarr multiscales that contradict their arrays."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ... import paths
from ...attributes.value import Attribute
from ...conventions.ome import multiscales_in, numbers_in, objects
from ...errors import NodeNotFound
from ...nodes import Array, Group, Node
from ...text import counted, shape_text
from ..finding import Severity
from ..registry import Fault, Offer, Stage, rule
from ..subject import Subject
from .dimensions import naming

_READERS = "napari, neuroglancer, ome-zarr-py"
Entry = dict[str, Any]


@dataclass
class _Image:
    subject: Subject
    position: int
    entry: Entry

    @property
    def names(self) -> list[str] | None:
        axes = self.entry.get("axes")
        return [str(a.get("name") if isinstance(a, dict) else a) for a in axes] if isinstance(axes, list) else None

    @property
    def topic(self) -> str:
        return str(self.position or "")

    def levels(self) -> list[tuple[Entry, Node | None]]:
        return [(dataset, self._node(dataset)) for dataset in objects(self.entry.get("datasets"))]

    def arrays(self) -> list[tuple[Entry, Array]]:
        return [(dataset, node) for dataset, node in self.levels() if isinstance(node, Array)]

    def offer(self, name: str, summary: str, edit: Callable[[Entry], object]) -> Offer:
        key = "ome" if isinstance(self.subject.attrs.get("ome"), dict) else "multiscales"
        attributes = {key: copy.deepcopy(self.subject.attrs[key])}
        edit(multiscales_in(attributes)[self.position])
        return self.subject.setting(name, summary, {key: Attribute("json", attributes[key])})

    def _node(self, dataset: Entry) -> Node | None:
        try:
            return self.subject.store.get(paths.join(self.subject.path, str(dataset.get("path"))))
        except NodeNotFound:
            return None


def _images(subject: Subject) -> list[_Image]:
    entries = multiscales_in(subject.attrs) if isinstance(subject.node, Group) and subject.format != "n5" else []
    return [_Image(subject, position, entry) for position, entry in enumerate(entries)]


def _vectors(entry: Entry) -> Iterator[tuple[Entry, str]]:
    """Every scale and translation of an image, as its holder and key."""
    for owner in (entry, *objects(entry.get("datasets"))):
        for transformation in objects(owner.get("coordinateTransformations")):
            yield from (
                (transformation, key) for key in ("scale", "translation") if isinstance(transformation.get(key), list)
            )


def _picking(axes: list[int], count: int) -> Callable[[Entry], None]:
    """Reorder or drop axes, and with them the entries of every vector."""

    def edit(entry: Entry) -> None:
        for holder, key in ((entry, "axes"), *_vectors(entry)):
            if len(holder[key]) == count:
                holder[key] = [holder[key][axis] for axis in axes]

    return edit


@rule("ome-missing-level", Stage.LINKS, Severity.ERROR, _READERS)
def ome_missing_level(subject: Subject) -> Iterator[Fault]:
    """`multiscales` lists a dataset that is not an array of the store."""
    for image in _images(subject):
        gone = [
            dataset
            for dataset, node in image.levels()
            if node is None or (isinstance(node, Group) and node.record.documents)
        ]
        if gone:

            def drop(entry: Entry, gone: list[Entry] = gone) -> None:
                entry["datasets"] = [dataset for dataset in entry["datasets"] if dataset not in gone]

            listed = ", ".join(str(dataset.get("path")) for dataset in gone)
            offers = [image.offer("drop", f"Take {listed} off the list", drop)] if image.arrays() else []
            yield Fault(f"multiscales lists {listed}, and there is no such array.", offers, topic=image.topic)


@rule("ome-axes", Stage.LINKS, Severity.WARNING, _READERS)
def ome_axes(subject: Subject) -> Iterator[Fault]:
    """The `axes` of `multiscales` are more or fewer than the arrays' dimensions, or disagree with the arrays' own
    dimension names. Either side can be made to follow the other; scales and translations move with their axes.
    """
    for image in _images(subject):
        names, arrays = image.names, [array for _, array in image.arrays()]
        if names is None or not arrays:
            continue
        count = len(names)
        if odd := next((array for array in arrays if array.ndim != count), None):
            own = [name for name in odd.spec.dimension_names if name in names]
            kept = [names.index(name) for name in own] if len(own) == odd.ndim else list(range(count - odd.ndim, count))
            summary = f"Keep only the axes {', '.join(names[axis] for axis in kept)}" if odd.ndim < count else ""
            is_common = odd.ndim < count and all(array.ndim == odd.ndim for array in arrays)
            yield Fault(
                f"multiscales has the {count} axes {', '.join(names)}, but {odd.name} has "
                f"{counted(odd.ndim, 'dimension')}.",
                [image.offer("drop", summary, _picking(kept, count))] if is_common else [],
                Severity.ERROR,
                image.topic,
            )
        elif differing := [a for a in arrays if all(a.spec.dimension_names) and list(a.spec.dimension_names) != names]:
            own = [str(name) for name in differing[0].spec.dimension_names]
            renames = [change for array in differing for change in naming(subject.about(array), names).changes]
            offers = [Offer("rename", f"Name the arrays' dimensions {', '.join(names)}", renames)]
            is_reordered = sorted(own) == sorted(names)
            if is_reordered:
                edit = _picking([names.index(name) for name in own], count)
                offers.insert(
                    0, image.offer("reorder", f"Reorder the axes, with their scales, to {', '.join(own)}", edit)
                )
            yield Fault(
                f"multiscales lists the axes as {', '.join(names)}, but {differing[0].name} names its "
                f"dimensions {', '.join(own)}.",
                offers,
                None if is_reordered or subject.format == "zarr3" else Severity.NOTE,
                image.topic,
            )


@rule("ome-scale", Stage.LINKS, Severity.WARNING, _READERS)
def ome_scale(subject: Subject) -> Iterator[Fault]:
    """A level's scale has the wrong length, or gives it another physical size than the first level has. The scale
    that the shapes imply is offered. Sizes that were rounded up or down in downsampling are allowed for.
    """
    for image in _images(subject):
        levels = image.arrays()
        if not levels or any(array.ndim != len(image.names or array.shape) for _, array in levels):
            continue
        (first, finest), rank = levels[0], levels[0][1].ndim
        if short := next((holder[key] for holder, key in _vectors(image.entry) if len(holder[key]) != rank), None):

            def fit(entry: Entry, rank: int = rank) -> None:
                for holder, key in _vectors(entry):
                    holder[key] = ([float(key == "scale")] * rank + holder[key])[-rank:]

            offer = image.offer("fit", f"Make each vector {rank} long, keeping its last entries", fit)
            yield Fault(
                f"A scale or translation is {short}, but the arrays have {counted(rank, 'dimension')}.",
                [offer],
                Severity.ERROR,
                image.topic,
            )
            continue
        base = _scale(first, rank)
        for dataset, array in levels[1:] if base and all(base) else ():
            scale = _scale(dataset, rank)
            if not scale or not all(scale) or array.ndim != rank or 0 in (*array.shape, *finest.shape):
                continue
            right = [
                given if abs(fine * step / given - size) <= max(1, size / 50) else step * _factor(fine, size)
                for given, step, fine, size in zip(scale, base, finest.shape, array.shape, strict=True)
            ]
            if right != list(scale):

                def correct(entry: Entry, dataset: Entry = dataset, right: list[float] = right) -> None:
                    mine = next(each for each in objects(entry["datasets"]) if each.get("path") == dataset.get("path"))
                    next(holder for holder, key in _vectors(mine) if key == "scale")["scale"] = right

                yield Fault(
                    f"Level {array.name} is {shape_text(array.shape)} at scale {list(scale)}, which is "
                    "another physical size "
                    f"than level {finest.name}, {shape_text(finest.shape)} at {list(base)}.",
                    [image.offer("rescale", f"Set its scale to {right}", correct)],
                    topic="-".join(filter(None, (image.topic, str(dataset.get("path"))))),
                )


def _scale(dataset: Entry, rank: int) -> tuple[float, ...]:
    return next((numbers_in(holder[key], rank) for holder, key in _vectors(dataset) if key == "scale"), ())


def _factor(fine: int, coarse: int) -> float:
    """The whole factor that gives the coarse size, rounded either way, if there is one."""
    for factor in (1, *(2**power for power in range(1, 12)), round(fine / coarse)):
        if factor and coarse in (fine // factor, -(-fine // factor)):
            return factor
    return fine / coarse
