"""Chunkscope without Qt: open, read, edit and save N5, zarr and netCDF stores. See docs/python.md."""

import importlib
from typing import TYPE_CHECKING, Any

from .codecs.catalog import Codec
from .errors import (
    BadMetadata,
    Cancelled,
    ChunkscopeError,
    ClusterFailed,
    DamagedChunk,
    NodeNotFound,
    NotAStore,
    Refusal,
    SaveFailed,
)
from .nodes import Array, BrokenNode, Group, Node
from .progress import Progress
from .remote.errors import RemoteFailure
from .remote.url import Access
from .spec import ArraySpec
from .store import Store, open_store

if TYPE_CHECKING:
    from .changes import (
        Change,
        DeleteAttribute,
        EncodingRequest,
        Reencode,
        Relabel,
        RenameAttribute,
        SetAttribute,
        differences,
    )
    from .changes.planning import plan_recoding
    from .conversion.plan import plan_conversion
    from .formats.registry import factory_for
    from .saving.as_copy import save_copy
    from .saving.save import save

__all__ = [
    "Access",
    "Array",
    "ArraySpec",
    "BadMetadata",
    "BrokenNode",
    "Cancelled",
    "Change",
    "ChunkscopeError",
    "ClusterFailed",
    "Codec",
    "DamagedChunk",
    "DeleteAttribute",
    "EncodingRequest",
    "Group",
    "Node",
    "NodeNotFound",
    "NotAStore",
    "Progress",
    "Reencode",
    "Refusal",
    "Relabel",
    "RemoteFailure",
    "RenameAttribute",
    "SaveFailed",
    "SetAttribute",
    "Store",
    "differences",
    "factory_for",
    "open_store",
    "plan_conversion",
    "plan_recoding",
    "save",
    "save_copy",
]

# Imported when first asked for, so that reading does not pay for writing.
_HOMES = {
    "plan_recoding": ".changes.planning",
    "plan_conversion": ".conversion.plan",
    "factory_for": ".formats.registry",
    "save_copy": ".saving.as_copy",
    "save": ".saving.save",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(_HOMES.get(name, ".changes"), __name__), name)
