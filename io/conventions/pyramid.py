"""An array's coarser copies, from OME multiscales or from N5's s0, s1, … and where their cells lie over its own."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from .. import paths
from ..engine.pool import REQUESTS, mapped
from ..errors import ChunkscopeError
from ..nodes import Array, Node
from .axes import geometry_of
from .ome import level_paths, numbers_in

_MOST_LEVELS = 32
_NUMBERED = re.compile("s([0-9]{1,2})")


@dataclass(frozen=True, eq=False)
class Tier:
    """One level of a pyramid, measured in the elements of the array that it was found from."""

    array: Array
    factors: tuple[float, ...]
    offsets: tuple[float, ...]
    """From the outer edge of the finer array's first cell to that of this one's."""

    @classmethod
    def itself(cls, array: Array) -> "Tier":
        return cls(array, (1,) * array.ndim, (0,) * array.ndim)

    @property
    def is_base(self) -> bool:
        return all(factor == 1 for factor in self.factors)

    def index_over(self, axis: int, index: int) -> int:
        """This level's element that covers one of the finer array's."""
        over = index if self.factors[axis] == 1 else int((index + 0.5 - self.offsets[axis]) / self.factors[axis])
        return min(max(over, 0), self.array.shape[axis] - 1)


def pyramid_of(array: Array) -> list[Tier]:
    """The array itself, then each coarser level that can be read. This reads their metadata."""
    tiers = [Tier.itself(array)]
    for level in _other_levels(array):
        if not (isinstance(level, Array) and level.ndim == array.ndim and level.size and not level.problem):
            continue
        is_coarser = level.size < array.size and all(a <= b for a, b in zip(level.shape, array.shape, strict=True))
        if is_coarser and level.dtype == array.dtype and level.dimension_names == array.dimension_names:
            tiers.append(_tier(array, level))
    return sorted(tiers, key=lambda tier: -tier.array.size)


def numbered_levels(array: Array) -> list[str]:
    """The paths of s0, s1, … if the array is one level of such a pyramid."""
    finest = array.store.get(paths.join(paths.parent(array.path), "s0")) if _NUMBERED.fullmatch(array.name) else None
    levels = (
        [tier.array.path for tier in pyramid_of(finest)] if isinstance(finest, Array) and not finest.problem else []
    )
    return levels if array.path in levels else []


def _other_levels(array: Array) -> Iterator[Node | None]:
    def opened(path: str) -> Node | None:
        try:
            return array.store.get(path)
        except ChunkscopeError:  # a path that leads out of the store, or a server that will not say
            return None

    if listed := level_paths(array)[:_MOST_LEVELS]:
        return iter(mapped(opened, listed, REQUESTS if array.source.is_remote else 1))
    if not (match := _NUMBERED.fullmatch(array.name)):
        return iter(())
    following = (paths.join(paths.parent(array.path), f"s{n}") for n in range(int(match[1]) + 1, _MOST_LEVELS))
    found = itertools.takewhile(lambda level: isinstance(level, Array), map(opened, following))
    return (level for level in found if isinstance(level, Array) and (level.factory.name == "n5" or _scales(level)))


def _tier(base: Array, level: Array) -> Tier:
    own, others = _scales(base) or (1.0,) * base.ndim, _scales(level)
    starts = [geometry.translation if (geometry := geometry_of(array)) else () for array in (base, level)]
    factors, offsets = [], []
    for axis, (size, count) in enumerate(zip(base.shape, level.shape, strict=True)):
        factor = others[axis] / own[axis] if others and own[axis] else 0
        # The shapes overrule a scale that cannot be true, and stand in for one that is absent.
        for factor in (factor, round(size / count), size / count):  # noqa: B020
            if factor >= 1 and abs(size / factor - count) < 1 + count / 100:
                break
        offset = 0.0
        if factor != 1 and all(starts) and own[axis] and starts[0][axis] != starts[1][axis]:
            offset = (starts[1][axis] - starts[0][axis]) / own[axis] - (factor - 1) / 2
        factors.append(1 if size == count else factor)
        offsets.append(offset if abs(offset) < factor and size != count else 0.0)
    return Tier(level, tuple(factors), tuple(offsets))


def _scales(array: Array) -> tuple[float, ...]:
    geometry = geometry_of(array)
    return (geometry and geometry.scale) or numbers_in(array.attrs.get("downsamplingFactors"), array.ndim)
