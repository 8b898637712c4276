"""From what is on screen to what is worth reading: a level, a box and a stride."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...io import Array
from ...io.conventions.pyramid import Tier
from ...io.engine.grid import Box, Index, largest
from ...io.text import shape_text
from ..slicing import Mode, Slicing

# A tile is read in one go and painted when it arrives.
_TILE_SIDE, _TILE_BYTES, _TILE_CHUNKS = 256, 2**23, 64
# Past the first, cells that no pixel could show are skipped. Past the second, also some that one could.
_FEW_CELLS, _MOST_CELLS = 2**21, 2**23
_MOST_CELLS_OPENED = 2**24
_MOST_CHUNKS, _MOST_REMOTE_CHUNKS = 2**16, 2**12
# A level is fine enough while its cells are no larger than this many pixels.
_COARSEST_CELL = 1.5
MOST_OBLONG = 6
"""Past this, square cells would leave a sliver."""


class Viewport(NamedTuple):
    """The elements on screen along the two sides, and how many of them fall on a pixel."""

    rows: range
    columns: range
    densities: tuple[float, float]

    @classmethod
    def fitting(cls, rows: range, columns: range, pixels: tuple[int, int]) -> "Viewport":
        down, along = len(rows) / pixels[0], len(columns) / pixels[1]
        has_square_cells = 1 / MOST_OBLONG <= len(columns) / len(rows) <= MOST_OBLONG
        most = max(down, along)
        return cls(rows, columns, (most, most) if has_square_cells else (down, along))

    def around(self, cell: tuple[int, int], sizes: Sequence[int]) -> "Viewport":
        """Moved, along each side where the cell is out of view, to have it in the middle."""
        sides = zip(cell, self[:2], sizes, strict=True)
        rows, columns = (span if at in span else _around(at, len(span), size) for at, span, size in sides)
        return Viewport(rows, columns, self.densities)


@dataclass(frozen=True)
class Patch:
    slicing: Slicing
    """With the level that is read."""
    box: Box
    channels: tuple[int, ...] = (0,)
    is_cut: bool = False
    """Whether more is on screen than can be read at once."""

    @property
    def is_remote(self) -> bool:
        return self.slicing.array.source.is_remote

    def box_of(self, channel: int) -> Box:
        return self.box if self.slicing.channel is None else _with(self.box, self.slicing.channel, _one(channel))

    def is_same_slice(self, other: "Patch") -> bool:
        """Whether it shows the same plane, at any level and place."""
        if replace(self.slicing, tier=other.slicing.tier) != other.slicing or self.channels != other.channels:
            return False
        fixed = [axis for axis in range(len(self.box)) if axis not in self.slicing.shown]
        return all(_overlap(self._base_span(axis), other._base_span(axis)) for axis in fixed)

    def covers(self, other: "Patch") -> bool:
        return (self.slicing, self.channels) == (other.slicing, other.channels) and all(
            own.start <= span.start and span.stop <= own.stop and own.step <= span.step
            for own, span in zip(self.box, other.box, strict=True)
        )

    def chunks_along(self, axis: int) -> int:
        span, side = self.box[axis], chunk_sides(self.slicing)[axis]
        return (span.stop - 1) // side - span.start // side + 1

    @property
    def chunk_count(self) -> int:
        count = math.prod(map(self.chunks_along, self.slicing.shown))
        axis = self.slicing.channel
        return count if axis is None else count * len({c // chunk_sides(self.slicing)[axis] for c in self.channels})

    @property
    def decoded_bytes(self) -> int:
        return self.chunk_count * _chunk_bytes(self.slicing)

    def is_affordable(self, budget: int) -> bool:
        """From a disk, time is the only cost, and the picture grows meanwhile. From a server, bytes may cost money."""
        if self.is_remote:
            return self.chunk_count <= _MOST_REMOTE_CHUNKS and self.decoded_bytes <= budget
        return self.chunk_count <= _MOST_CHUNKS

    def tile_sides(self) -> tuple[int, ...]:
        """Whole chunks. From a server as many as one request can fetch, so that many are in flight."""
        sides, room = list(chunk_sides(self.slicing)), min(_TILE_CHUNKS, _TILE_BYTES // _chunk_bytes(self.slicing))
        length = _TILE_SIDE ** (2 // len(self.slicing.shown))
        growing = self.slicing.shown
        if self.is_remote:
            growing = [max(growing)] if self.slicing.array.stored_encoding.spec.shards else []
        while room >= 2:
            short = [axis for axis in growing if sides[axis] < min(length, self.slicing.shape[axis])]
            if not short:
                break
            sides[min(short, key=sides.__getitem__)] *= 2
            room //= 2
        return tuple(sides)

    def stepped(self, axis: int, direction: int) -> "Patch":
        """The same place in the next chunk along an axis, wrapping around as playback does."""
        side, size = chunk_sides(self.slicing)[axis], self.slicing.shape[axis]
        position = (self.box[axis].start // side + direction) % -(-size // side)
        return replace(self, box=_with(self.box, axis, _one(position * side)))

    @property
    def remark(self) -> str:
        """How the picture differs from the array itself."""
        slicing, tier = self.slicing, self.slicing.tier
        if slicing.mode != Mode.IMAGE:
            return page_remark(slicing, self.box)
        if self.is_cut:
            return "Too much is in view to read at once, so only the middle is shown. Zoom in."
        steps, parts = [self.box[axis].step for axis in slicing.shown], []
        if tier:
            parts.append(f"level {tier.array.name}, {max(tier.factors[axis] for axis in slicing.shown):.3g}× coarser")
            hidden = (
                axis for at, axis in enumerate(slicing.view.axes) if at not in slicing.shown and tier.factors[at] > 1
            )
            parts += [f"also coarser along {axis.name}" for axis in hidden]
        if max(steps) > 1:
            parts.append(f"one value in every {shape_text(steps)}")
        return f"Showing {', '.join(parts)}. Zoom in for more." if parts else ""

    def _base_span(self, axis: int) -> tuple[float, float]:
        factor = self.slicing.tier.factors[axis] if self.slicing.tier else 1
        return self.box[axis].start * factor, self.box[axis].stop * factor


def page_remark(slicing: Slicing, box: Box) -> str:
    shown, whole = [len(box[axis]) for axis in slicing.shown], [slicing.shape[axis] for axis in slicing.shown]
    return (
        "" if shown == whole else f"Showing {shape_text(shown)} of {shape_text(whole)}; the sliders move to the rest."
    )


def has_chunks(array: Array) -> bool:
    return array.stored_encoding.spec.chunks is not None


def chunk_sides(slicing: Slicing) -> tuple[int, ...]:
    """What must be read whole. Contiguous data can be read in any box, best in long rows."""
    array = slicing.array
    if has_chunks(array):
        return largest(array.feed().grid.chunks if array.record.reencoding else array.chunks or ())
    *others, last = sorted(slicing.shown)
    sides = {last: 2**12, others[0]: 2**6} if others else {last: 2**16}
    return tuple(min(size, sides.get(axis, 1)) for axis, size in enumerate(array.shape))


def _chunk_bytes(slicing: Slicing) -> int:
    return math.prod(chunk_sides(slicing)) * max(1, slicing.array.stored.dtype.itemsize)


def plan_picture(
    slicing: Slicing, element: Index, viewport: Viewport, channels: tuple[int, ...], budget: int, pinned: bool = False
) -> Patch:
    """The coarsest level that still gives every pixel a value, unless the array's own level is `pinned`."""
    tiers = _tiers(slicing)[: 1 if pinned else None]
    sides = list(zip(slicing.shown, viewport.densities, strict=True))
    fine = [t for t in tiers if all(t.factors[axis] <= max(1, _COARSEST_CELL * density) for axis, density in sides)]
    best = max(fine, key=lambda tier: math.prod(tier.factors[axis] for axis in slicing.shown))
    patches = (_on_tier(slicing, tier, element, viewport, channels) for tier in tiers[tiers.index(best) :])
    patch = next(patches)
    while not patch.is_affordable(budget) and (coarser := next(patches, None)):
        patch = coarser
    while not patch.is_affordable(budget) and (smaller := _shrunk(patch)):
        patch = smaller
    return _strided(patch, viewport)


def plan_line(slicing: Slicing, element: Index, budget: int) -> Patch:
    """The page that holds the element."""
    patch, axis = Patch(slicing, slicing.box(element)), slicing.shown[0]
    while not patch.is_affordable(budget) and patch.chunks_along(axis) > 2:
        span, half = patch.box[axis], len(patch.box[axis]) // 2
        patch = Patch(slicing, _with(patch.box, axis, span[:half] if element[axis] < span[half] else span[half:]))
    return patch


def opening_viewport(
    slicing: Slicing, element: Index, pixels: tuple[int, int], channels: tuple[int, ...], budget: int
) -> Viewport:
    """The whole plane if that is cheap. Otherwise the element's surroundings, at a pixel to a cell."""
    sizes = [slicing.shape[axis] for axis in slicing.shown]
    sides = sizes
    while True:
        rows, columns = map(_around, slicing.cell_of(element), sides, sizes)
        viewport = Viewport.fitting(rows, columns, pixels)
        patch = plan_picture(slicing, element, viewport, channels, budget)
        cells = math.prod(span.stop - span.start for span in patch.box)
        is_cheap = not patch.is_cut and patch.decoded_bytes <= budget / 2 and cells <= _MOST_CELLS_OPENED
        if is_cheap or max(map(patch.chunks_along, slicing.shown)) <= 2 or max(sides) < _TILE_SIDE // 8:
            return viewport
        coarsest = _tiers(slicing)[-1].factors
        screen = [round(count * coarsest[axis]) for count, axis in zip(pixels, slicing.shown, strict=True)]
        smaller = list(map(min, sides, screen))
        sides = smaller if smaller != sides else [-(-side // 2) for side in sides]


def overview_patch(slicing: Slicing, element: Index, channels: tuple[int, ...], budget: int) -> Patch | None:
    """The whole plane at a pyramid's coarsest level, if that is cheap."""
    rows, columns = (range(slicing.shape[axis]) for axis in slicing.shown)
    patch = plan_picture(slicing, element, Viewport.fitting(rows, columns, (160, 160)), channels, budget)
    is_cheap = patch.chunk_count <= _TILE_CHUNKS and patch.decoded_bytes <= budget / 8
    return patch if patch.slicing.tier and is_cheap else None


def _tiers(slicing: Slicing) -> list[Tier]:
    """A level that blends the slices on show as channels cannot stand in for them."""
    return [tier for tier in slicing.view.tiers if slicing.channel is None or tier.factors[slicing.channel] == 1]


def _on_tier(slicing: Slicing, tier: Tier, element: Index, viewport: Viewport, channels: tuple[int, ...]) -> Patch:
    """Widened to whole tiles, which makes a small pan free."""
    visible = dict(zip(slicing.shown, viewport[:2], strict=True))
    spans = [visible.get(axis, _one(0 if axis == slicing.channel else at)) for axis, at in enumerate(element)]
    box = [
        range(tier.index_over(axis, span[0]), tier.index_over(axis, span[-1]) + 1) for axis, span in enumerate(spans)
    ]
    patch = Patch(replace(slicing, tier=None if tier.is_base else tier), tuple(box), channels)
    for axis in slicing.shown:
        span, side = box[axis], patch.tile_sides()[axis]
        side = side if side <= max(2 * _TILE_SIDE, len(span)) else _TILE_SIDE
        box[axis] = range(span.start - span.start % side, min(span.stop + -span.stop % side, tier.array.shape[axis]))
    return replace(patch, box=tuple(box))


def _shrunk(patch: Patch) -> Patch | None:
    axis = max(patch.slicing.shown, key=patch.chunks_along)
    margin = -(-patch.chunks_along(axis) // 8) * chunk_sides(patch.slicing)[axis]
    inner = patch.box[axis][margin:-margin]
    return replace(patch, box=_with(patch.box, axis, inner), is_cut=True) if inner else None


def _strided(patch: Patch, viewport: Viewport) -> Patch:
    """Samples lie at multiples of the stride, so that tiles stay the same as the view moves."""
    slicing, box = patch.slicing, list(patch.box)
    factors = slicing.tier.factors if slicing.tier else (1,) * len(box)
    density = {axis: own / factors[axis] for axis, own in zip(slicing.shown, viewport.densities, strict=True)}
    while (cells := math.prod(map(len, box)) * len(patch.channels)) > _FEW_CELLS:
        axis = max((a for a in slicing.shown if len(box[a]) > 2), key=lambda a: density[a] / box[a].step)
        step = 2 * box[axis].step
        if density[axis] < step and cells <= _MOST_CELLS:
            break
        box[axis] = range(box[axis].start + -box[axis].start % step, box[axis].stop, step)
    return replace(patch, box=tuple(box))


def _around(centre: int, length: int, size: int) -> range:
    start = min(max(centre - length // 2, 0), size - length)
    return range(start, start + length)


def _overlap(one: tuple[float, float], other: tuple[float, float]) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def _one(index: int) -> range:
    return range(index, index + 1)


def _with(box: Box, axis: int, span: range) -> Box:
    return (*box[:axis], span, *box[axis + 1 :])
