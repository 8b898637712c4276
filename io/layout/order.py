"""The three orders of an array's axes: as declared, inside a chunk, and in the chunks' names."""

import math
from typing import NamedTuple

import numpy as np

from .. import dtypes
from ..engine.grid import Index, largest
from ..formats.dialect import KeyedAttributes
from ..nodes import Array
from ..text import counted, shape_text
from .placement import strides

_MOST_PARTS = 64


class ElementPart(NamedTuple):
    """One field of a structured element."""

    name: str
    offset: int
    dtype: np.dtype
    shape: tuple[int, ...]
    """Of its inner array, if it is one."""

    @property
    def length(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def text(self) -> str:
        kind = dtypes.type_name(self.dtype)
        if not self.shape:
            return f"{self.name}: {kind} at byte {self.offset}"
        steps = ", ".join(map(str, strides(self.shape, range(len(self.shape)), self.dtype.itemsize)))
        return f"{self.name}: {shape_text(self.shape)} {kind} at byte {self.offset}, strides {steps}"


def element_parts(dtype: np.dtype, prefix: str = "", start: int = 0) -> list[ElementPart]:
    parts = []
    for name, (kind, at, *_) in (dtype.fields or {}).items():
        offset = start + at
        nested = element_parts(kind, f"{prefix}{name}.", offset)
        parts += nested or [ElementPart(prefix + name, offset, kind.base, kind.shape)]
    return parts[:_MOST_PARTS]


class Ordering:
    """Of an array with its staged changes. Nothing here reads."""

    def __init__(self, array: Array, labels: tuple[str, ...]) -> None:
        self.array, self.labels, self.spec = array, labels, array.spec
        spec = self.spec
        self.order = spec.order
        self.block = spec.shape if spec.chunks is None else largest(spec.chunks)
        """A chunk's shape or, for contiguous data, the array's."""
        self.block_name = "array" if spec.chunks is None else "chunk"
        self.steps = strides(self.block, spec.order)
        self.itemsize = 0 if spec.dtype.hasobject else spec.dtype.itemsize
        self.parts = [] if spec.dtype.hasobject else element_parts(spec.dtype)

    def inside(self, element: Index) -> Index:
        if self.spec.chunks is None:
            return element
        origin = self.array.grid.origin(self.array.grid.chunk_of(element))
        return tuple(at - start for at, start in zip(element, origin, strict=True))

    def beside(self, element: Index, inside: Index) -> Index:
        """The element at another place in the same chunk, or as near to it as the array goes."""
        moves = zip(element, self.inside(element), inside, self.spec.shape, strict=True)
        return tuple(max(0, min(at - old + new, size - 1)) for at, old, new, size in moves)

    def number(self, inside: Index) -> int:
        """How many elements are stored ahead of one in its chunk."""
        return sum(at * step for at, step in zip(inside, self.steps, strict=True))

    def declared_rows(self, element: Index) -> list[tuple[str, ...]]:
        rows = enumerate(zip(self.labels, self.spec.shape, element, strict=True))
        return [(f"{axis}  {label}", f"{size:,}", str(at)) for axis, (label, size, at) in rows]

    def storage_rows(self) -> list[tuple[str, ...]]:
        """From the slowest axis to the fastest."""
        rows = []
        for axis in self.order:
            step = f"{self.steps[axis] * self.itemsize:,} B" if self.itemsize else counted(self.steps[axis], "value")
            is_record = axis == 0 and self.spec.chunks is None and 0 in self.spec.unlimited
            rows.append((self.labels[axis], f"{self.block[axis]:,}", "a record" if is_record else step))
        return rows

    def key_rows(self, element: Index) -> list[tuple[str, ...]]:
        encoding = self.array.encoding
        grid = encoding.file_grid if isinstance(encoding, KeyedAttributes) else self.array.grid
        if self.spec.chunks is None:
            return []
        rows = zip(self.labels, grid.counts, grid.chunk_of(element), strict=True)
        return [(label, f"{count:,}", str(at)) for label, count, at in rows]

    @property
    def declared_note(self) -> str:
        first = " Its tools put x first." if self.array.factory.first_axis_is_x else ""
        return f"As the metadata lists them.{first}" if self.spec.rank else "A scalar has no dimensions."

    @property
    def storage_note(self) -> str:
        moving = [axis for axis in self.order if self.block[axis] > 1]
        if not moving:
            return f"The {self.block_name} holds one element at most."
        name = (
            f"{self.spec.order_name} order" if self.spec.order_name in ("C", "F") else f"Order {self.spec.order_name}"
        )
        return f"{name}: {self.labels[moving[-1]]} varies fastest."

    def key_note(self, element: Index) -> str:
        encoding = self.array.encoding
        if isinstance(encoding, KeyedAttributes):
            key = encoding.keys.key(encoding.file_grid.chunk_of(element))
            return f"{'Shard' if self.spec.shards else 'Chunk'} {key}, in declared order."
        return (
            "No chunks, so no keys." if self.spec.chunks is None else "No files: an index lists them in declared order."
        )

    @property
    def parts_note(self) -> str:
        if not self.parts:
            return ""
        inner = " An inner array is always in C order, whatever the chunk's." * any(part.shape for part in self.parts)
        return f"Each element keeps its fields together: {'; '.join(part.text for part in self.parts[:8])}.{inner}"
