"""The plain values and pure functions of `io.layout` that drawings need. None of these touches storage."""

from ...io.engine.grid import Box, ChunkGrid, Index
from ...io.layout.bytemap import ByteMap, Kind, Region
from ...io.layout.cost import touched
from ...io.layout.fields import Field
from ...io.layout.libraries import Seen
from ...io.layout.order import Ordering
from ...io.layout.stored import edges, positions
from ...io.layout.trace import Stage

__all__ = [
    "Box",
    "ByteMap",
    "ChunkGrid",
    "Field",
    "Index",
    "Kind",
    "Ordering",
    "Region",
    "Seen",
    "Stage",
    "edges",
    "positions",
    "touched",
]
