"""Two dimensions of a chunk grid, laid flat."""

from dataclasses import dataclass, replace

from ...io.engine.grid import ChunkGrid, Index


@dataclass(frozen=True, eq=False)
class Sheet:
    grid: ChunkGrid
    shards: ChunkGrid | None
    labels: tuple[str, ...]
    y: int | None
    x: int | None
    rising: frozenset[int] = frozenset()
    """Axes that run upward when they are the rows, as the picture has them."""
    has_overhang: bool = True

    def with_role(self, axis: int, role: str) -> "Sheet":
        """Give an axis the role "x" or "y". The axis that had it takes this one's former role."""
        other = "y" if role == "x" else "x"
        swapped = {other: getattr(self, role)} if getattr(self, other) == axis else {}
        return replace(self, **{role: axis}, **swapped)

    def size(self, axis: int | None) -> int:
        return 1 if axis is None else self.grid.shape[axis]

    def reach(self, axis: int | None) -> int:
        """The size with the last chunk's overhang."""
        return (
            self.grid.start(axis, self.grid.counts[axis]) if axis is not None and self.has_overhang else self.size(axis)
        )

    def moved(self, element: Index, row: int, column: int) -> Index:
        """An element taken to another place on the sheet, or as near to it as the array goes."""
        places = {self.y: row, self.x: column}
        return tuple(max(0, min(places.get(axis, at), self.size(axis) - 1)) for axis, at in enumerate(element))
