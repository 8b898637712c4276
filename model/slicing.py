"""Which part of an array is on show, and how. Pure values, so that a request can be compared with the last."""

import math
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from ..io import Array, ChunkscopeError
from ..io.conventions.axes import Role
from ..io.conventions.pyramid import Tier
from ..io.engine.grid import Box, Index, largest
from .node_view import NodeView

_MAX_COMPONENTS = 256
_MOST_CHANNELS = 16
# A dimension this short is more likely channels or bounds than a side of the picture.
_SHORT = 4


class Mode(StrEnum):
    IMAGE = "Image"
    LINE = "Line"
    TABLE = "Table"


# The most elements along one side, and in all, that a view takes on. Past these it shows a window.
_LIMITS = {Mode.IMAGE: (2**14, 2**24), Mode.LINE: (2**20, 2**20), Mode.TABLE: (10**6, 10**12)}
_MOST_CHUNKS = 2**16


class Component(NamedTuple):
    """One real number out of each compound or complex element."""

    name: str
    steps: tuple[str | tuple[int, ...], ...] = ()
    part: str = ""

    def of(self, values: np.ndarray) -> np.ndarray:
        for step in self.steps:
            values = values[step] if isinstance(step, str) else values[(..., *step)]
        return _COMPLEX_PARTS[self.part](values) if self.part else values


_COMPLEX_PARTS = {"magnitude": np.abs, "phase": np.angle, "real": np.real, "imaginary": np.imag}


def components(dtype: np.dtype, outer: Component | None = None) -> list[Component]:
    """Empty for a type with no numbers in it."""
    name, steps, _ = outer or Component("")
    if dtype.names:
        inner = [(dtype[key], Component(f"{name}.{key}".lstrip("."), (*steps, key))) for key in dtype.names]
    elif dtype.subdtype:
        indices = zip(np.ndindex(dtype.shape), range(_MAX_COMPONENTS), strict=False)
        inner = [(dtype.base, Component(f"{name}{list(index)}", (*steps, index))) for index, _ in indices]
    elif dtype.kind == "c":
        return [Component(f"{name} {part}".strip(), steps, part) for part in _COMPLEX_PARTS]
    else:
        return [Component(name, steps)] if dtype.kind in "biufmM" else []
    return [found for kind, component in inner for found in components(kind, component)][:_MAX_COMPONENTS]


@dataclass(frozen=True)
class Slicing:
    view: NodeView
    mode: Mode
    x: int | None
    """The axis that runs across: along the line, or over the table's columns."""
    y: int | None
    decoded: bool = True
    component: int = 0
    channel: int | None = None
    """The axis whose slices are laid over each other in colour."""
    tier: Tier | None = None
    """The level of the pyramid that is read in the array's place."""

    @classmethod
    def first_for(cls, view: NodeView, decoded: bool = True) -> "Slicing":
        slicing = cls(view, Mode.TABLE, None, None, decoded)
        long = sum(size > 1 for size in slicing.shape)
        is_record_list = slicing.array.dtype.names and long < 2
        if not slicing.components or is_record_list or long == 0:
            return slicing.in_mode(Mode.TABLE)
        *_, second, longest = sorted((1, *slicing.shape))
        is_few_series = second <= _SHORT and longest > 8 * second
        return slicing.in_mode(Mode.IMAGE if long > 1 and not is_few_series else Mode.LINE)

    @property
    def array(self) -> Array:
        assert self.view.array
        return self.tier.array if self.tier else self.view.array

    @property
    def joins_chars(self) -> bool:
        return self.decoded and self.array.meaning.joins_chars

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape[:-1] if self.joins_chars else self.array.shape

    @property
    def components(self) -> list[Component]:
        return components(self.array.meaning.dtype if self.decoded else self.array.dtype)

    @property
    def number_type(self) -> np.dtype:
        """Of what is drawn."""
        values = np.zeros(0, self.array.meaning.dtype if self.decoded else self.array.dtype)
        return self.components[self.component].of(values).dtype if self.components else values.dtype

    @property
    def modes(self) -> list[Mode]:
        rank = len(self.shape) if self.components else 0
        return [Mode.IMAGE] * (rank >= 2) + [Mode.LINE] * (rank >= 1) + [Mode.TABLE]

    @property
    def cell_characters(self) -> int:
        """About how wide a value is as text."""
        meaning = self.array.meaning
        dtype = meaning.dtype if self.decoded else self.array.dtype
        if self.decoded and (meaning.clock or meaning.labels):
            return 20
        return {"b": 9, "i": 12, "u": 12, "f": 12 if dtype.itemsize < 8 or meaning.is_packed else 20}.get(
            dtype.kind, 24
        )

    @property
    def shown(self) -> list[int]:
        return [axis for axis in (self.y, self.x) if axis is not None]

    def in_mode(self, mode: Mode) -> "Slicing":
        rank = len(self.shape)
        if rank == 0:
            return replace(self, mode=mode, x=None, y=None)
        if mode != Mode.IMAGE and self.channel is not None:
            return replace(self, channel=None).in_mode(mode)
        if mode == Mode.LINE:
            times = [at for at, axis in enumerate(self.view.axes[:rank]) if axis.role == Role.TIME and axis.size > 1]
            return replace(self, mode=mode, x=times[0] if times else self.shape.index(max(self.shape)), y=None)
        if rank == 1:
            return replace(self, mode=mode, x=None, y=0)
        y, x = self.shown if len(self.shown) == 2 and max(self.shown) < rank else _picture_axes(self.view, rank)
        turned = replace(self, mode=mode, x=x, y=y)
        return replace(turned, channel=_colour_axis(turned))

    def can_be_channel(self, axis: int) -> bool:
        is_spare = axis not in self.shown and 2 <= self.shape[axis] <= _MOST_CHANNELS
        return self.mode == Mode.IMAGE and is_spare and self.array.dtype.kind not in "mM"

    def is_rgb(self, axis: int) -> bool:
        own = self.view.axes[axis]
        is_named = own.name.lower() in ("band", "bands", "rgb", "rgba", "color", "colour", "samples")
        is_last = axis == len(self.shape) - 1 and own.role in (None, Role.CHANNEL) and own.coordinates is None
        return own.size in (3, 4) and self.array.meaning.dtype == np.uint8 and (is_named or is_last)

    def for_view(self, view: NodeView, decoded: bool) -> "Slicing":
        """The same choices for a node that has changed, as far as they still fit."""
        kept = replace(self, view=view, decoded=decoded)
        fits = kept.shape == self.shape and kept.components == self.components
        return kept if fits else Slicing.first_for(view, decoded)

    def with_role(self, axis: int, role: str) -> "Slicing":
        """Give an axis the role "x", "y", "channel" or "slice". The axis that had a side takes this one's former."""
        if role in ("channel", "slice"):
            return replace(self, channel=axis if role == "channel" else None if self.channel == axis else self.channel)
        other = "y" if role == "x" else "x"
        swapped = {other: getattr(self, role)} if getattr(self, other) == axis else {}
        return replace(self, **{role: axis}, **swapped, channel=None if self.channel == axis else self.channel)

    def box(self, element: Index) -> Box:
        """The elements on show. Along an axis that is too long, the page that holds the selected one."""
        side, total = _LIMITS[self.mode]
        sides = {axis: min(self.shape[axis], side) for axis in self.shown}
        chunk = largest(self.array.chunks or self.array.shape)
        while True:
            counts = {axis: -(-length // chunk[axis]) for axis, length in sides.items()}
            has_too_many_chunks = self.mode != Mode.TABLE and math.prod(counts.values()) > _MOST_CHUNKS
            if math.prod(sides.values()) <= total and not has_too_many_chunks:
                break
            measure = counts if has_too_many_chunks else sides
            longest = max(measure, key=measure.__getitem__)
            sides[longest] = -(-sides[longest] // 2)
        box = []
        for axis, (size, at) in enumerate(zip(self.array.shape, element, strict=True)):
            length = size if axis == len(self.shape) else sides.get(axis, min(size, 1))
            start = min(at - at % length, size - length) if length else 0
            box.append(range(start, start + length))
        return tuple(box)

    def plane(self, values: np.ndarray) -> np.ndarray:
        """A box's values as rows and columns."""
        values = values[(*(slice(None) if axis in self.shown else 0 for axis in range(len(self.shape))), ...)]
        if self.x is not None and self.y is not None:
            return values.swapaxes(0, 1) if self.x < self.y else values
        return values[None] if self.x is not None else values[:, None] if self.y is not None else values[None, None]

    def cells(self, part: tuple[slice, ...]) -> tuple[slice, slice]:
        """The rows and columns that a part of a box covers."""
        return slice(0, 1) if self.y is None else part[self.y], slice(0, 1) if self.x is None else part[self.x]

    def element_at(self, element: Index, row: int, column: int) -> Index:
        """The element moved to these indices along the axes on show."""
        moved = {self.y: row, self.x: column}
        return tuple(moved.get(axis, at) for axis, at in enumerate(element))

    def cell_of(self, element: Index) -> tuple[int, int]:
        return 0 if self.y is None else element[self.y], 0 if self.x is None else element[self.x]

    def corner(self, box: Box) -> tuple[int, int]:
        return self.cell_of(tuple(span.start for span in box))


def _picture_axes(view: NodeView, rank: int) -> tuple[int, int]:
    """Rows and columns: by role if the store says, else the two long axes nearest to where the format puts x."""
    axes, x_first = view.axes[:rank], view.node.factory.first_axis_is_x

    def fitness(at: int) -> tuple[object, ...]:
        axis = axes[at]
        spatial = axis.role not in (Role.TIME, Role.CHANNEL)
        return axis.size > 1, axis.role in (Role.X, Role.Y), axis.size > _SHORT, spatial, -at if x_first else at

    y, x = sorted(sorted(range(rank), key=fitness)[-2:], reverse=x_first)
    is_swapped = axes[y].role == Role.X or axes[x].role in (Role.Y, Role.Z)
    return (x, y) if is_swapped else (y, x)


def _colour_axis(slicing: Slicing) -> int | None:
    for axis in filter(slicing.can_be_channel, range(len(slicing.shape))):
        own = slicing.view.axes[axis]
        if slicing.is_rgb(axis) or (own.role == Role.CHANNEL and own.name.lower() != "band" and own.size <= 8):
            return axis
    return None


def first_element(view: NodeView) -> Index:
    """The middle of the first time step or, if nothing is stored there, of some chunk that is. This reads."""
    element = tuple(0 if axis.role in (Role.TIME, Role.CHANNEL) else axis.size // 2 for axis in view.axes)
    array = view.array
    if array is None or view.problem or not array.size or array.record.reencoding:
        return element
    source = array.stored.source
    if source.is_remote:
        return element
    try:
        if not source.holds(source.grid.chunk_of(element)) and (found := next(source.present(), None)):
            return tuple(span[len(span) // 2] for span in source.grid.box(found[0]))
    except (ChunkscopeError, OSError):
        pass  # the picture will show the damage
    return element
