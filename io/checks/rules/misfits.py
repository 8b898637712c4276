"""Chunks that unwrap cleanly, but to another size than the shape and type allow."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from ...changes import EncodingRequest, Relabel
from ...changes.files import MoveChunks
from ...codecs.catalog import Codec
from ...engine.grid import ChunkGrid, Index, largest
from ...text import shape_text
from ..anatomy import Anatomy, Dissector
from ..finding import Severity
from ..interpreting import NUMBER_CODES, Interpretation, best_first, interpreted
from ..layout import shape_updates
from ..registry import Fault, Offer, Stage, rule
from ..subject import Subject


def _misfits(subject: Subject) -> dict[Index, Anatomy]:
    """Chunks that unwrap cleanly to the wrong size, if no chunk has the right one."""
    if subject.scan.sound or subject.explained or subject.array.dtype.hasobject:
        return {}
    return subject.anatomies


@rule("wrong-block-size", Stage.CHUNKS, Severity.ERROR, "every N5 reader", blocks=True)
def wrong_block_size(subject: Subject) -> Iterator[Fault]:
    """N5 block headers state larger blocks than `blockSize` allows. The size that they state can be declared."""
    found = {c: a for c, a in subject.anatomies.items() if c not in subject.explained and a.header and a.shape}
    if subject.format == "n5" and found and len(found) > len(subject.scan.sound):
        block = [int(size) for size in np.max([anatomy.shape or () for anatomy in found.values()], axis=0)]
        updates = shape_updates(subject, subject.array.shape, block)
        yield Fault(
            f"blockSize is {shape_text(subject.array.grid.chunks)}, but the headers of "
            f"{subject.scan.share(len(found))} "
            f"state up to {shape_text(block)}.",
            [subject.editing("declare", f"Declare blocks of {shape_text(block)}", updates)],
            chunks=subject.claim(found),
        )


@rule("lost-dimension", Stage.CHUNKS, Severity.ERROR, "every reader", blocks=True)
def lost_dimension(subject: Subject) -> Iterator[Fault]:
    """An array names more dimensions than its shape has, and its chunks hold as many more values as the other
    arrays say those dimensions are long. The shape and chunk keys can be restored.
    """
    found, array, names = _misfits(subject), subject.array, subject.declared_names
    if not (found and subject.keyed and isinstance(names, list) and len(names) > array.ndim) or array.spec.shards:
        return
    lengths = {
        n: size for other in subject.siblings() for n, size in zip(other.spec.dimension_names, other.shape, strict=True)
    }
    factor, offers = next(iter(found.values())).size / array.spec.chunk_bytes, []
    for kept in itertools.islice(itertools.combinations(range(len(names)), array.ndim), 64):
        lost = {axis: lengths.get(str(name), 0) for axis, name in enumerate(names) if axis not in kept}
        if list(lost.values()) == [0]:  # no other array has this dimension
            lost = dict.fromkeys(lost, int(factor))
        fits = all(lengths.get(str(names[axis]), size) == size for axis, size in zip(kept, array.shape, strict=True))
        if fits and math.prod(lost.values()) == factor > 0:
            offers.append(_restoring(subject, lost))
    if offers:
        yield Fault(
            f"It names the dimensions {', '.join(map(str, names))}, but its shape is {shape_text(array.shape)} and "
            f"its chunks hold {factor:g} times as many values as that allows.",
            offers,
            chunks=subject.claim(found),
        )


def _restoring(subject: Subject, lost: dict[int, int]) -> Offer:
    """`lost` has the length of each axis to put back, by its position."""
    assert subject.keyed
    array, keys, origin = subject.array, subject.keyed.keys, dict.fromkeys(lost, 0)
    chunks = (keys.parse(key, array.ndim) for key in subject.chunk_keys(all_of_them=True))
    moves = {keys.key(chunk): keys.key(_inserted(chunk, origin)) for chunk in chunks if chunk is not None}
    shape = _inserted(array.shape, lost)
    name, summary = "restore-" + "-".join(map(str, lost)), f"Restore the shape {shape_text(shape)}"
    edit = subject.editing(name, summary, shape_updates(subject, shape, _inserted(largest(array.grid.chunks), lost)))
    renaming = MoveChunks(subject.path, "rename the chunks", moves)
    return Offer(name, f"{summary} and rename the chunks", [*edit.changes, renaming])


def _inserted(values: tuple[int, ...], extra: dict[int, int]) -> tuple[int, ...]:
    rest = iter(values)
    return tuple(extra[axis] if axis in extra else next(rest) for axis in range(len(values) + len(extra)))


@rule("item-size", Stage.CHUNKS, Severity.ERROR, "every reader", blocks=True)
def item_size(subject: Subject) -> Iterator[Fault]:
    """Every chunk holds a whole number of bytes per element, but not the number that the type has, or holds booleans
    packed into bits. The types of that size are offered, the most plausible first.
    """
    found, array = _misfits(subject), subject.array
    counts = {c: a.header.elements if a.header else math.prod(array.grid.extent(c)) for c, a in found.items()}
    if not found or array.dtype.kind not in "biufc":
        return
    wrappers = next(iter(found.values())).wrappers
    dissector = Dissector(array)
    same = tuple(codec.name for codec in wrappers) == dissector.declared_names
    codecs = array.spec.codecs if same else (*dissector.filters, *wrappers)
    if array.dtype.kind == "b" and all(a.size == 1 + -(-counts[c] // 8) for c, a in found.items()):
        relabel = Relabel(subject.path, EncodingRequest(codecs=[Codec("packbits"), *codecs]))
        offer = Offer("packbits", "Declare the packbits filter", [relabel])
        yield Fault(
            "The chunks hold one bit for each boolean, but no filter says so.", [offer], chunks=subject.claim(found)
        )
        return
    widths = Counter(anatomy.size / counts[chunk] for chunk, anatomy in found.items())
    width, agreeing = widths.most_common(1)[0]
    # One uncompressed chunk that is too short is more likely cut than of another type.
    is_cut = not wrappers and len(found) == 1 and width < array.dtype.itemsize and len(subject.scan.read) > 1
    if (
        width not in (1, 2, 4, 8, 16)
        or width == array.dtype.itemsize
        or 2 * agreeing <= len(subject.scan.read)
        or is_cut
    ):
        return
    order = ">" if subject.format == "n5" or array.spec.dtype.str[0] == ">" else "<"
    kinds = dict.fromkeys(k for k in (array.dtype.kind, *"uifc") if f"{k}{width:.0f}" in NUMBER_CODES)
    offers = []
    for dtype in (np.dtype(f"{order}{kind}{width:.0f}") for kind in kinds):
        if changes := interpreted(array, Interpretation(dtype, array.spec.order, tuple(codecs))):
            offers.append(Offer(dtype.name, f"Declare the type {dtype.name}", changes))
    yield Fault(
        f"The type {array.dtype.name} has {array.dtype.itemsize} bytes, but {subject.scan.share(agreeing)} hold "
        f"exactly {width:.0f} for each element."
        + ("" if wrappers or width > array.dtype.itemsize else " They may also be cut short."),
        [*best_first(subject, offers), *_other_chunk_shapes(subject, found)],
        chunks=subject.claim({c: a for c, a in found.items() if a.size == width * counts[c]}),
    )


@rule("chunk-shape", Stage.CHUNKS, Severity.ERROR, "every reader", blocks=True)
def chunk_shape(subject: Subject) -> Iterator[Fault]:
    """Every chunk is whole and holds the same number of elements, but not as many as the declared chunk shape has.
    The shapes that have that many, and that differ from it along one axis, are offered.
    """
    found = _misfits(subject)
    if (len(found) > 1 or any(a.wrappers for a in found.values())) and (offers := _other_chunk_shapes(subject, found)):
        count = next(iter(found.values())).size // subject.array.dtype.itemsize
        yield Fault(
            f"The chunks are declared as {shape_text(subject.array.grid.chunks)}, but "
            f"{subject.scan.share(len(found))} hold {count:,} elements each.",
            offers,
            chunks=subject.claim(found),
        )


def _other_chunk_shapes(subject: Subject, found: dict[Index, Anatomy]) -> list[Offer]:
    array, sizes = subject.array, {anatomy.size for anatomy in found.values()}
    if len(sizes) != 1 or not subject.keyed or subject.format == "n5" or array.spec.shards:
        return []
    (size,), declared, offers = sizes, largest(array.grid.chunks), []
    stored = [subject.keyed.keys.parse(key, array.ndim) for key in subject.chunk_keys()]
    for axis, side in enumerate(declared):
        length, rest = divmod(size * side, array.spec.chunk_bytes)
        chunks = (*declared[:axis], length, *declared[axis + 1 :])
        if length and not rest and length != side:
            grid = ChunkGrid(array.shape, chunks)
            if all(chunk in grid for chunk in stored if chunk is not None):
                name, updates = "x".join(map(str, chunks)), shape_updates(subject, array.shape, chunks)
                offers.append(subject.editing(name, f"Declare chunks of {shape_text(chunks)}", updates))
    return best_first(subject, offers)
