"""A node with everything that belongs to its format taken out, ready for any factory."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .. import dtypes
from ..attributes.rules import netcdf_name_fault
from ..attributes.value import Attribute
from ..changes.request import EncodingRequest
from ..changes.transformation import Transformation
from ..codecs.catalog import Codec
from ..conventions.axes import geometry_of
from ..conventions.ome import Level, find_multiscale
from ..conventions.transposing import transposed_attributes
from ..engine.grid import Box, ChunkGrid, Index, box_slices, slab_shape
from ..engine.mapping import ValueMapping
from ..engine.reader import Reader
from ..engine.source import BoxSource, ChunkLocation
from ..engine.strided import SLAB_BYTES
from ..formats.factory import Factory
from ..formats.markers import cast
from ..nodes import Array, Node
from ..record import Dimension
from ..spec import Adjustment, ArraySpec
from ..transfer.feed import Feed
from .hints import HINTS_NAME, Hints, hints_for


@dataclass(eq=False)
class Portable:
    path: str
    """In the new store."""
    attributes: dict[str, Attribute]
    spec: ArraySpec | None = None
    feed: Feed | None = None
    mask: Any = None
    """The stored value that means "no data"."""
    in_image: bool = False
    names_are_own: bool = True
    """False where the dimension names come from the image around the array."""
    geometry: Level | None = None
    leaves_group: bool = False
    """Whether the array is converted without the group that describes it."""
    stored_codecs: tuple[Codec, ...] | None = None
    """Those of the chunks behind `feed`, if they may be copied as bytes."""
    dimensions: dict[str, Dimension] = field(default_factory=dict)
    user_types: Mapping[str, np.dtype] = field(default_factory=dict)
    adjustments: list[Adjustment] = field(default_factory=list)
    hints: Hints = field(default_factory=Hints)
    """What the target cannot say, for the way back."""

    def adjust(self, subject: str, change: str, reason: str) -> None:
        self.adjustments.append(Adjustment(subject, change, reason))

    def convert(self, step: Any, description: str) -> None:
        assert self.feed
        self.feed = self.feed.then(ValueMapping(None, (step,), description))


def portable(node: Node, path: str, target: Factory, change: Transformation | None) -> Portable:
    record, hints = node.record, hints_for(node)
    has_names = isinstance(node, Array) and node.factory.names_dimensions(record)
    own_names = (HINTS_NAME, "_NCProperties", node.factory.names_attribute if has_names else None)
    attributes = {
        name: node.factory.attributes.understood(record, name)
        for name in record.attributes
        if name not in own_names and not name.lower().startswith("_nczarr_")
    }
    result = Portable(
        path, hints.restored(attributes), dimensions=dict(record.dimensions), user_types=record.user_types
    )
    result.dimensions = result.dimensions or {name: Dimension(*size) for name, size in hints.dimensions.items()}
    if isinstance(node, Array):
        _take_array(result, node, hints, target, change or Transformation(EncodingRequest()))
    return result


def _take_array(result: Portable, array: Array, hints: Hints, target: Factory, change: Transformation) -> None:
    attributes, source, geometry = result.attributes, array.factory, geometry_of(array)
    result.in_image = find_multiscale(array) is not None
    result.names_are_own = any(array.spec.dimension_names) or not result.in_image
    names = array.dimension_names
    if not any(names) and geometry and len(geometry.names) == array.ndim:
        names = tuple(name or None for name in geometry.names)
    if source.units_name in attributes and "units" not in attributes:
        attributes = {"units" if name == source.units_name else name: value for name, value in attributes.items()}

    mask = source.mask_value(array.record, array.follows_xarray)
    mask = hints.values.get("_FillValue", hints.array.get("mask")) if mask is None else mask
    result.mask = change.mask(None if mask is None else array.meaning.stored_value(mask))
    if result.mask is not None or change.recipe or array.dtype.kind == "b":
        attributes.pop("_FillValue", None)

    # A marked integer is a bool again, unless some of its values stand for "no data", which a bool cannot say.
    meant = array.spec if array.meaning.markers else array.encoding.to_spec()
    result.feed = array.feed(change.mapping)
    if meant.dtype != array.spec.dtype:
        del attributes["dtype"]
        result.convert(lambda values: cast(values, meant.dtype), f"as {meant.dtype}")
    spec = hints.restored_spec(replace(meant, dimension_names=names))
    if dtypes.enum_of(spec.dtype) and not dtypes.enum_of(meant.dtype):
        attributes = {name: value for name, value in attributes.items() if name not in ("flag_values", "flag_meanings")}
    if isinstance(type_name := hints.array.get("type_name"), str) and not netcdf_name_fault(type_name):
        result.user_types = {type_name: spec.dtype}
    if source.is_big_endian and not target.is_big_endian and dtypes.byte_order(spec.dtype) == "big":
        spec = replace(spec, dtype=spec.dtype.newbyteorder("<"))
        result.adjust("byte order", "changed to little-endian", f"big-endian was {source.title}'s rule, not a choice")
    if spec.rank < array.ndim:
        result.feed = memory_feed(result.path, result.feed.mapping.convert(result.feed.read((range(1),))).reshape(()))

    if change.axes:
        attributes |= transposed_attributes(attributes, change.axes)
        geometry = geometry and geometry.moved(change.axes)
    for name, attribute in change.recipe.attributes.items() if change.recipe else ():
        name = "units" if name == source.units_name else name
        attributes = (
            {**attributes, name: attribute} if attribute else {k: v for k, v in attributes.items() if k != name}
        )
    result.attributes, result.geometry = attributes, geometry
    result.spec = change.spec(spec, array.dimension_labels[: spec.rank], target)
    result.stored_codecs = None if "codecs" in result.spec.asked and result.spec.codecs != spec.codecs else spec.codecs
    if array.record.reencoding:
        result.stored_codecs = None


class _MemorySource(BoxSource):
    def __init__(self, values: np.ndarray, chunks: Any, present: np.ndarray | None) -> None:
        self._values, self._present = values, present
        self.grid = ChunkGrid(values.shape, chunks or slab_shape(values.shape, values.itemsize, SLAB_BYTES))

    def read_box(self, box: Box) -> np.ndarray:
        return self._values[(*box_slices(box), ...)]

    def locate(self, chunk: Index) -> ChunkLocation | None:
        written = self._present is None or self._present[box_slices(self.grid.box(chunk))].any()
        return ChunkLocation("", None, 0) if written else None

    def present(self) -> Iterator[tuple[Index, int]]:
        return ((chunk, 0) for chunk in self.grid if self.locate(chunk))


def memory_feed(path: str, values: np.ndarray, spec: ArraySpec | None = None, sparse: bool = False) -> Feed:
    """With `sparse`, chunks that hold only the fill value count as missing."""
    fill = spec.fill if spec else None
    present = values != dtypes.filled((), values.dtype, fill) if sparse else None
    source = _MemorySource(values, spec and spec.chunks, present)
    return Feed(Reader(path, source, None, values.dtype, fill), ValueMapping())
