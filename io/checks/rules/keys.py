"""Chunk files that are not where the metadata has readers look."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from ... import dtypes, paths
from ...changes.files import MoveChunks
from ...engine.grid import ChunkGrid, Index, largest
from ...engine.keyed import KeyScheme
from ...errors import DecodeFailure
from ...formats.n5.blocks import parse_header
from ...text import counted, shape_text
from ..finding import Severity
from ..layout import key_updates, reversed_grid, reversing, shape_updates
from ..registry import Fault, Offer, Proof, Stage, rule
from ..subject import Subject

_EDGE_CHUNKS = 16
_SCHEMES = [KeyScheme(separator, prefix) for prefix in ("", "c") for separator in "./"]


def _strangers(subject: Subject, keys: list[str]) -> dict[str, tuple[KeyScheme, Index]]:
    assert subject.keyed
    rank, own, found = subject.array.ndim, subject.keyed.keys, {}
    for key in keys:
        if own.parse(key, rank) is None:
            for scheme in _SCHEMES:
                if (chunk := scheme.parse(key, rank)) is not None:
                    found.setdefault(key, (scheme, chunk))
    return found


@rule("wrong-keys", Stage.KEYS, Severity.ERROR, "every reader, which silently returns the fill value", blocks=True)
def wrong_keys(subject: Subject) -> Iterator[Fault]:
    """Chunk files are named with another separator or key encoding than the metadata declares. If all are, declaring
    it is certain once they all decode; where the format cannot declare it, or the two are mixed, they are renamed.
    Files that only double chunks under the declared keys are a warning.
    """
    if not subject.keyed or not _strangers(subject, subject.chunk_keys()):
        return
    own, keys = subject.keyed.keys, subject.chunk_keys(all_of_them=True)
    strangers, existing = _strangers(subject, keys), set(keys)
    moves: dict[str, str | None] = {}
    for key, (_, chunk) in strangers.items():
        moves[key] = None if own.key(chunk) in existing else own.key(chunk)
        existing.add(own.key(chunk))
    example, (scheme, chunk) = next(iter(strangers.items()))
    message = f"{counted(len(strangers), 'chunk file')} named like {example}, where readers look for {own.key(chunk)}."
    doubles = sum(target is None for target in moves.values())
    is_uniform = {each for each, _ in strangers.values()} == {scheme}
    is_whole = is_uniform and not any(own.parse(key, subject.array.ndim) is not None for key in keys)
    offers = []
    if is_uniform and (is_whole or doubles) and (updates := key_updates(subject, scheme)):
        offers.append(
            subject.editing(
                "declare", f"Declare keys like {example}", updates, Proof.CHUNKS if is_whole else Proof.NONE
            )
        )
    if not (is_whole and offers):
        summary = (
            f"Rename them to keys like {own.key(chunk)}"
            if not doubles
            else f"Move the {doubles:,} doubles out of the store"
        )
        summary += " and rename the rest" * (0 < doubles < len(moves))
        change = MoveChunks(subject.path, f"rename or move out {counted(len(moves), 'chunk file')}", moves)
        offers.insert(0, Offer("rename", summary, [change], Proof.CHUNKS if is_whole else Proof.NONE))
    if doubles:
        message += f" {doubles:,} of them also exist under the declared key."
    yield Fault(
        f"It has {message}", offers, Severity.WARNING if doubles == len(moves) else None, strays=list(strangers)
    )


@rule("reversed-shape", Stage.KEYS, Severity.ERROR, "every reader", blocks=True)
def reversed_shape(subject: Subject) -> Iterator[Fault]:
    """Shape and chunks are listed backwards, as when N5's order is taken for zarr's. N5's block headers prove it.
    In zarr the keys only suggest it, by filling the reversed grid and not the declared one.
    """
    if (grid := reversed_grid(subject)) is None or not subject.keyed:
        return
    placed = _placed(subject, subject.chunk_keys())
    if not placed or not all(chunk in grid for chunk in placed.values()):
        return
    outside = [key for key, chunk in placed.items() if chunk not in subject.keyed.file_grid]
    block = largest(grid.chunks)
    stated = _block_shapes(subject, list(placed)) if subject.format == "n5" else []
    too_large = [shape for shape in stated if _exceeds(shape, block[::-1])]
    if too_large and not any(_exceeds(shape, block) for shape in stated):
        yield Fault(
            f"dimensions and blockSize are listed backwards: a block header states {shape_text(too_large[0])} "
            f"where blockSize is {shape_text(block[::-1])}, and the blocks fit once both are reversed.",
            [reversing(subject, Proof.CHUNKS)],
        )
    elif outside and len(placed) == grid.count:
        yield Fault(
            f"The chunk files make a grid of {shape_text(grid.counts)}, but the shape and chunks make one of "
            f"{shape_text(grid.counts[::-1])}. They seem to be listed backwards.",
            [reversing(subject), *_resolving_strays(subject)],
            strays=outside,
        )


def _block_shapes(subject: Subject, keys: list[str]) -> list[tuple[int, ...]]:
    """What the headers of the first few N5 blocks state."""
    assert subject.folder
    shapes = []
    for key in keys[:_EDGE_CHUNKS]:
        with suppress(DecodeFailure):
            start = subject.folder.storage.read(paths.join(subject.path, key), 0, 8 + 4 * subject.array.ndim)
            shapes.append(parse_header(memoryview(start or b"")).shape)
    return [shape for shape in shapes if len(shape) == subject.array.ndim]


def _exceeds(shape: tuple[int, ...], limit: tuple[int, ...]) -> bool:
    return any(size > most for size, most in zip(shape, limit, strict=True))


def _placed(subject: Subject, keys: list[str]) -> dict[str, Index]:
    assert subject.keyed
    parsed = ((key, subject.keyed.keys.parse(key, subject.array.ndim)) for key in keys)
    return {key: chunk for key, chunk in parsed if chunk is not None}


def _outside(subject: Subject, keys: list[str]) -> dict[str, Index]:
    assert subject.keyed
    grid = subject.keyed.file_grid
    return {key: chunk for key, chunk in _placed(subject, keys).items() if chunk not in grid}


@rule("chunks-outside-shape", Stage.DAMAGE, Severity.WARNING, "every reader ignores them, until the array grows")
def chunks_outside_shape(subject: Subject) -> Iterator[Fault]:
    """Chunk files lie beyond the array's shape. Either the shape is too small and hides data, or the array was shrunk
    and they are left over. Only the user knows which.
    """
    if subject.keyed and _outside(subject, subject.chunk_keys()):
        outside = list(_outside(subject, subject.chunk_keys(all_of_them=True)))
        yield Fault(
            f"It has {counted(len(outside), 'chunk file')} beyond its shape of {shape_text(subject.array.shape)}, such "
            f"as {outside[0]}. Either the shape is too small, or they were left behind when it shrank.",
            _resolving_strays(subject),
            strays=outside,
        )


def _resolving_strays(subject: Subject) -> list[Offer | None]:
    assert subject.keyed
    grid, outside = subject.keyed.file_grid, _outside(subject, subject.chunk_keys(all_of_them=True))
    title = f"move {counted(len(outside), 'chunk file')} out of the store"
    offers: list[Offer | None] = [
        Offer("move-out", title.capitalize(), [MoveChunks(subject.path, title, dict.fromkeys(outside))])
    ]
    if grid.chunks == largest(grid.chunks):
        ends = [max(chunk[axis] for chunk in outside.values()) + 1 for axis in range(len(grid.shape))]
        shape = [
            size if end <= count else grid.start(axis, end)
            for axis, (size, end, count) in enumerate(zip(grid.shape, ends, grid.counts, strict=True))
        ]
        offers.insert(
            0, subject.editing("grow", f"Grow the shape to {shape_text(shape)}", shape_updates(subject, shape))
        )
        if (exact := _written_shape(subject.after(offers[0].changes if offers[0] else ()), grid.shape)) != shape:
            summary = f"Grow the shape to {shape_text(exact)}, where the values in the last chunks end"
            offers.insert(0, subject.editing("grow-to-data", summary, shape_updates(subject, exact)))
    turned = ChunkGrid(grid.shape[::-1], grid.chunks) if grid.chunks == largest(grid.chunks) else grid
    if all(chunk in turned for chunk in _placed(subject, subject.chunk_keys()).values()):
        summary = f"Reverse the shape alone, to {shape_text(turned.shape)}"
        offers.append(subject.editing("turn", summary, shape_updates(subject, turned.shape)))
    mirrored = reversed_grid(subject)
    if mirrored and all(chunk in mirrored for chunk in _placed(subject, subject.chunk_keys()).values()):
        offers += [reversing(subject)] * (len(_placed(subject, subject.chunk_keys())) < mirrored.count)
    return offers


def _written_shape(grown: Subject, old_shape: tuple[int, ...]) -> list[int]:
    """The grown shape without the padding at the far end of each axis that grew."""
    array, shape = grown.array, list(grown.array.shape)
    for axis, old in enumerate(old_shape):
        if shape[axis] > old and array.dtype.kind in "biufc":
            last, end = max((chunk[axis] for chunk in grown.scan.stored), default=0), 0
            for chunk in [chunk for chunk in grown.scan.stored if chunk[axis] == last][:_EDGE_CHUNKS]:
                box = array.grid.box(chunk)
                values = array.read(box, tolerant=True).values
                fill = dtypes.filled((), array.dtype, array.spec.fill)
                is_data = (values != fill) & ((values == values) | (fill == fill))
                used = np.flatnonzero(is_data.any(axis=tuple(a for a in range(array.ndim) if a != axis)))
                end = max(end, box[axis][used[-1]] + 1 if len(used) else 0)
            shape[axis] = end if end > old else shape[axis]
    return shape
