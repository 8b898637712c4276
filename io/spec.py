"""An array's description, bound to no format."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .codecs.catalog import Codec
from .engine.grid import ChunkShape, largest


@dataclass(frozen=True, eq=False)
class ArraySpec:
    shape: tuple[int, ...]
    dtype: np.dtype
    """The element type, in its stored byte order."""
    chunks: ChunkShape | None = None
    """None where the data is contiguous."""
    shards: ChunkShape | None = None
    order: tuple[int, ...] = ()
    """The axes from slowest to fastest inside a chunk. C order when left out."""
    codecs: tuple[Codec, ...] = ()
    """Filters, compressors and checksums, in the order that writing applies them."""
    fill: Any = None
    """What an absent chunk reads as. None if undeclared, which reads as zero."""
    dimension_names: tuple[str | None, ...] = ()
    unlimited: frozenset[int] = frozenset()
    asked: frozenset[str] = frozenset()
    """Fields asked for outright. A factory refuses these where it would adjust inherited ones."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "dtype", np.dtype(self.dtype))
        object.__setattr__(self, "order", self.order or self.c_order)
        object.__setattr__(self, "dimension_names", self.dimension_names or (None,) * self.rank)

    def asking(self, **fields: Any) -> "ArraySpec":
        return replace(self, **fields, asked=self.asked.union(fields))

    def stores_like(self, other: "ArraySpec") -> bool:
        """Whether both describe the same chunks, names aside."""
        fields = ("shape", "dtype", "chunks", "shards", "order", "codecs")
        return all(getattr(self, name) == getattr(other, name) for name in fields) and repr(self.fill) == repr(
            other.fill
        )

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def dimension_labels(self) -> tuple[str, ...]:
        return labels(self.dimension_names)

    @property
    def c_order(self) -> tuple[int, ...]:
        return tuple(range(self.rank))

    @property
    def f_order(self) -> tuple[int, ...]:
        return self.c_order[::-1]

    @property
    def order_name(self) -> str:
        return {self.f_order: "F", self.c_order: "C"}.get(self.order) or ",".join(map(str, self.order))

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def chunk_bytes(self) -> int:
        return math.prod(self.shape if self.chunks is None else largest(self.chunks)) * self.dtype.itemsize


def labels(names: tuple[str | None, ...]) -> tuple[str, ...]:
    """Dimension names, with a stand-in for each that is missing."""
    return tuple(name or f"dim_{axis}" for axis, name in enumerate(names))


@dataclass(frozen=True)
class Adjustment:
    """Something that was changed to suit a format, with the meaning kept."""

    subject: str
    change: str
    reason: str

    def __str__(self) -> str:
        return f"{self.subject}: {self.change} ({self.reason})"
