"""Offers that change what an array's metadata says of its shape and keys."""

from collections.abc import Sequence
from typing import Any

from ..engine.grid import ChunkGrid, largest
from ..engine.keyed import KeyScheme
from .codec_entries import codec_entries, with_entry
from .registry import Offer, Proof
from .subject import Subject


def shape_updates(subject: Subject, shape: Sequence[int], file_shape: Sequence[int] | None = None) -> dict[str, Any]:
    """`file_shape` is that of what one file holds: a chunk, or a shard."""
    updates: dict[str, Any] = {"dimensions" if subject.format == "n5" else "shape": list(shape)}
    if file_shape is None:
        return updates
    if subject.format == "zarr3":
        return updates | {"chunk_grid": {"name": "regular", "configuration": {"chunk_shape": list(file_shape)}}}
    return updates | {"blockSize" if subject.format == "n5" else "chunks": list(file_shape)}


def reversed_grid(subject: Subject) -> ChunkGrid | None:
    """The grid of files if shape and chunks were listed backwards. None if that would change nothing."""
    grid = subject.keyed.file_grid if subject.keyed else None
    if (
        grid is None
        or grid.chunks != largest(grid.chunks)
        or (grid.shape, grid.chunks) == (grid.shape[::-1], grid.chunks[::-1])
    ):
        return None
    return ChunkGrid(grid.shape[::-1], grid.chunks[::-1])


def reversing(subject: Subject, proof: Proof = Proof.NONE) -> Offer | None:
    if (grid := reversed_grid(subject)) is None:
        return None
    updates, document = shape_updates(subject, grid.shape, largest(grid.chunks)), subject.array_document
    for place, entry in codec_entries(document, subject.format):
        if (
            subject.format == "zarr3"
            and isinstance(entry, dict)
            and "chunk_shape" in (entry.get("configuration") or {})
        ):
            inner = entry["configuration"]["chunk_shape"][::-1]
            updates |= with_entry(document | updates, (*place, "configuration", "chunk_shape"), inner)
    return subject.editing(
        "reverse", f"Reverse the shape and chunks, to {list(grid.shape)} and {list(grid.chunks)}", updates, proof
    )


def key_updates(subject: Subject, keys: KeyScheme) -> dict[str, Any] | None:
    """None where the format has no way to declare these keys."""
    if subject.format == "zarr3":
        encoding = {"name": "default" if keys.prefix else "v2", "configuration": {"separator": keys.separator}}
        return {"chunk_key_encoding": encoding}
    return {"dimension_separator": keys.separator} if subject.format == "zarr2" and not keys.prefix else None
