"""What is known of one node. Immutable, so that staged changes can lie over it without touching storage."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .engine.mapping import ValueMapping
from .spec import Adjustment

if TYPE_CHECKING:
    from .attributes.value import Attribute
    from .engine.source import Source
    from .formats.factory import ArrayAttributes, Factory
    from .formats.tree import Folder


class Dimension(NamedTuple):
    size: int
    unlimited: bool = False


class Reencoding(NamedTuple):
    """A staged re-encode: how to read the chunks that are stored now, and how their values become the new ones."""

    stored: "ArrayAttributes"
    mapping: ValueMapping


@dataclass(frozen=True, eq=False)
class Record:
    path: str
    factory: "Factory"
    attributes: Mapping[str, "Attribute"] = field(default_factory=dict)
    problem: str | None = None
    """Why the node's metadata cannot be used."""
    documents: Mapping[str, bytes] = field(default_factory=dict)
    """The node's metadata files, as they were read."""

    encoding: "ArrayAttributes | None" = None
    """What the array's metadata says, or will say once it is saved. None for a group."""
    open_source: Callable[[Any], "Source"] | None = None
    reencoding: Reencoding | None = None
    adjustments: tuple[Adjustment, ...] = ()

    dimensions: Mapping[str, Dimension] = field(default_factory=dict)
    """Those that a netCDF group declares."""
    user_types: Mapping[str, np.dtype] = field(default_factory=dict)
    """Those that a netCDF group declares or, for a variable, the one that it has."""

    folder: "Folder | None" = None
    """The files of a zarr or N5 node."""
