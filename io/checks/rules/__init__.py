"""The rules. Importing a module registers those in it, and within a stage they run in that order."""

# ruff: noqa: F401
from ..registry import RULES
from . import (
    appearance,
    chunks,
    codec_spelling,
    consolidated,
    damage,
    dimensions,
    documents,
    fills,
    keys,
    links,
    markers,
    misfits,
    ome,
    packing,
    shards,
    spelling,
    structure,
    time,
    types,
)

__all__ = ["RULES"]
