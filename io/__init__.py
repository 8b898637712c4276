"""Chunkscope without Qt: open, read, edit and save N5, zarr and netCDF stores. See docs/python.md."""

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
from .codecs.catalog import Codec
from .conversion.plan import plan_conversion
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
from .formats.registry import factory_for
from .nodes import Array, BrokenNode, Group, Node
from .progress import Progress
from .remote.errors import RemoteFailure
from .remote.url import Access
from .saving.as_copy import save_copy
from .saving.save import save
from .spec import ArraySpec
from .store import Store, open_store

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
