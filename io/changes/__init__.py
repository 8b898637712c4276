"""Staged changes: edits as objects that lie over a store until they are saved."""

from .attributes import DeleteAttribute, RenameAttribute, SetAttribute
from .base import Change, Difference, differences
from .encoding import Reencode, Relabel
from .request import EncodingRequest

__all__ = [
    "Change",
    "DeleteAttribute",
    "Difference",
    "EncodingRequest",
    "Reencode",
    "Relabel",
    "RenameAttribute",
    "SetAttribute",
    "differences",
]
