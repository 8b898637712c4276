"""Chunks that are whole, but are not what the metadata says they are."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from ... import dtypes
from ...changes import EncodingRequest, Relabel
from ...changes.files import MoveChunks
from ...codecs.catalog import Codec
from ...codecs.compressors import CHECKSUMS
from ...engine.grid import Index, box_shape, largest
from ...text import shape_text
from ..anatomy import JAVA_LZ4, Anatomy, Dissector, is_wrapper, wrappers_of
from ..finding import Severity
from ..interpreting import NUMBER_CODES, Interpretation, best_first, interpreted
from ..layout import shape_updates
from ..plausibility import looks_swapped
from ..reframing import block_shape, reframing
from ..registry import Fault, Offer, Proof, Stage, rule
from ..subject import Subject


def _whole(subject: Subject) -> dict[Index, Anatomy]:
    """The unreadable chunks that hold all their values after all, and that no rule has claimed."""
    # Chunks of another item size may by chance be as long as a cropped edge.
    misfit_sizes = () if subject.scan.sound else {a.size for a in subject.anatomies.values() if a.shape is None}
    return {
        chunk: anatomy
        for chunk, anatomy in subject.anatomies.items()
        if chunk not in subject.explained
        and anatomy.size not in misfit_sizes
        and block_shape(anatomy, subject.array, chunk) is not None
    }


def _claim(subject: Subject, chunks: dict[Index, Anatomy]) -> list[Index]:
    subject.explained |= chunks.keys()
    return list(chunks)


def _names(wrappers: tuple[Codec, ...]) -> str:
    return " → ".join(codec.name for codec in wrappers) or "no compressor"


@rule("wrong-compressor", Stage.CHUNKS, Severity.ERROR, "every reader", blocks=True)
def wrong_compressor(subject: Subject) -> Iterator[Fault]:
    """The chunks are in another compressor or checksum than the metadata names: zlib for gzip, a wrong `useZlib`,
    none at all, or any other. Each chunk must decode in full to its exact size. Naming the right one is certain once
    every chunk agrees.
    """
    found = _whole(subject)
    if not found or subject.scan.sound or len({anatomy.names for anatomy in found.values()}) > 1:
        return
    dissector, wrappers = Dissector(subject.array), next(iter(found.values())).wrappers
    if tuple(codec.name for codec in wrappers) == dissector.declared_names:
        return
    kept = {codec.name: codec for codec in subject.array.spec.codecs if is_wrapper(codec)}
    named = [Codec("lz4") if codec.name == JAVA_LZ4 else kept.get(codec.name, codec) for codec in wrappers]
    relabel = Relabel(subject.path, EncodingRequest(codecs=[*dissector.filters, *named]))
    offer = Offer("relabel", f"Name {_names(wrappers)}; the chunks stay as they are", [relabel], Proof.CHUNKS)
    if not subject.accepts([relabel]) or Dissector(subject.after([relabel]).array).declared_names != tuple(
        c.name for c in wrappers
    ):
        declared = _names(dissector.declared)
        summary = f"Recompress them with {declared}, since {subject.node.factory.title} cannot name theirs"
        offer = Offer(
            "recompress", summary, [reframing(subject, f"recompress the chunks with {declared}")], Proof.CHUNKS
        )
    yield Fault(
        f"The metadata names {_names(dissector.declared)}, but {subject.scan.share(len(found))} decode in full, to "
        f"exactly their size, with {_names(wrappers)}.",
        [offer],
        chunks=_claim(subject, found),
    )


@rule("undeclared-checksum", Stage.CHUNKS, Severity.WARNING, "readers that refuse bytes after a stream", blocks=True)
def undeclared_checksum(subject: Subject) -> Iterator[Fault]:
    """A checksum that the metadata does not name follows each compressed chunk. Naming it is certain once it holds
    for every chunk.
    """
    array, codecs = subject.array, subject.array.spec.codecs
    if not (subject.keyed and subject.scan.sound and codecs and is_wrapper(codecs[-1])) or subject.format == "n5":
        return
    chunk = subject.scan.sound[0]
    found = wrappers_of(array.stored.source, chunk, layers=1)
    if found and found[0].name in ("crc32c", "fletcher32") and codecs[-1].name not in CHECKSUMS:
        relabel = Relabel(subject.path, EncodingRequest(codecs=[*codecs, found[0]]))
        yield Fault(
            f"Chunk {array.stored.source.key(chunk)} ends in a valid {found[0].name} that the metadata does not name.",
            [Offer("relabel", f"Name {found[0].name}; the chunks stay as they are", [relabel], Proof.CHUNKS)],
        )


@rule("n5-header-in-zarr", Stage.CHUNKS, Severity.ERROR, "every zarr reader", blocks=True)
def n5_header_in_zarr(subject: Subject) -> Iterator[Fault]:
    """A zarr array's chunks are N5 blocks: a size header first, and often cropped at the edges. Removing the headers
    and padding the edges is certain if the array is declared big-endian, as N5 blocks are. Otherwise the user picks
    the byte order.
    """
    found = {chunk: anatomy for chunk, anatomy in _whole(subject).items() if anatomy.header}
    if subject.format == "n5" or not found:
        return
    summary = "Remove the headers and pad the cropped blocks"
    offers = [Offer("strip", summary, [reframing(subject, "remove the N5 headers")], Proof.CHUNKS)]
    if dtypes.byte_order(subject.array.spec.dtype) == "little":
        swapping = reframing(subject, "remove the N5 headers and swap the bytes", swaps_bytes=True)
        offers = [Offer("strip", f"{summary}; the values are little-endian", offers[0].changes)]
        if not subject.array.spec.shards:
            offers.append(Offer("strip-and-swap", f"{summary}; the values are big-endian, as in N5", [swapping]))
        offers = best_first(subject, offers)
    header = next(iter(found.values())).header
    assert header
    yield Fault(
        f"{subject.scan.share(len(found))} begin with an N5 block header (one states {shape_text(header.shape)}), "
        "and what follows decodes to exactly that many values.",
        offers,
        chunks=_claim(subject, found),
    )


@rule("n5-header-missing", Stage.CHUNKS, Severity.ERROR, "every N5 reader", blocks=True)
def n5_header_missing(subject: Subject) -> Iterator[Fault]:
    """N5 blocks lack their header, as when a zarr writer made them. Adding it is certain once every block has the
    right size, unless the values look little-endian.
    """
    found = {chunk: anatomy for chunk, anatomy in _whole(subject).items() if not anatomy.header}
    if subject.format != "n5" or not found:
        return
    change = reframing(subject, "add the N5 block headers")
    offers = [Offer("add", "Add the headers", [change], Proof.CHUNKS)]
    if looks_swapped(subject.after([change]).blocks):
        swapping = reframing(subject, "add the N5 block headers and swap the bytes", swaps_bytes=True)
        offers = [
            Offer("add-and-swap", "Add the headers and make the values big-endian", [swapping]),
            Offer("add", "Add the headers only", [change]),
        ]
    yield Fault(
        f"{subject.scan.share(len(found))} have no block header, though they decode to exactly a block's values.",
        offers,
        chunks=_claim(subject, found),
    )


@rule("mixed-compressors", Stage.CHUNKS, Severity.ERROR, "every reader, for part of the array", blocks=True)
def mixed_compressors(subject: Subject) -> Iterator[Fault]:
    """Some chunks are in another compressor than the rest. They may be left from an older array of the same name, so
    recompressing them is the user's choice.
    """
    found = _whole(subject)
    declared = Dissector(subject.array) if found else None
    found = {chunk: a for chunk, a in found.items() if declared and a.names != declared.declared_names}
    if found and declared:
        kinds = Counter(_names(anatomy.wrappers) for anatomy in found.values())
        title = f"recompress those chunks with {_names(declared.declared)}"
        yield Fault(
            f"The metadata names {_names(declared.declared)}, but {subject.scan.share(len(found))} use "
            f"{', '.join(f'{name} ({count:,})' for name, count in kinds.most_common())}. They may be left from an "
            "older array of the same name.",
            [Offer("recompress", "Keep them, and r" + title[1:], [reframing(subject, title)])],
            chunks=_claim(subject, found),
        )


@rule("unpadded-edges", Stage.CHUNKS, Severity.ERROR, "every zarr reader", blocks=True)
def unpadded_edges(subject: Subject) -> Iterator[Fault]:
    """Chunks at the array's edge hold only the elements inside it, where zarr needs the full chunk shape. Padding
    them is certain unless a lone uncompressed chunk might have been cut to that size by chance.
    """
    grid = subject.array.grid
    found = {chunk: anatomy for chunk, anatomy in _whole(subject).items() if anatomy.shape != grid.extent(chunk)}
    if not found:
        return
    chunk, anatomy = next(iter(found.items()))
    inside, extent = box_shape(grid.box(chunk)), grid.extent(chunk)
    only_tail = all(inside[axis] == extent[axis] for axis in subject.array.spec.order[1:])
    proof = Proof.CHUNKS if anatomy.wrappers or len(found) > 1 or only_tail else Proof.NONE
    yield Fault(
        f"{subject.scan.share(len(found))} lie at the edge and hold only the elements inside the array, such as "
        f"{shape_text(inside)} of {shape_text(extent)}.",
        [Offer("pad", "Pad them to the full chunk shape", [reframing(subject, "pad the edge chunks")], proof)],
        chunks=_claim(subject, found),
    )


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
            chunks=_claim(subject, found),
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
    factor, keys = next(iter(found.values())).size / array.spec.chunk_bytes, subject.keyed.keys
    offers = []
    for kept in itertools.combinations(range(len(names)), array.ndim):
        lost = {axis: lengths.get(str(name)) for axis, name in enumerate(names) if axis not in kept}
        if len(lost) == 1 and None in lost.values() and factor.is_integer():
            lost = dict.fromkeys(lost, int(factor))
        fits = all(lengths.get(str(names[axis]), size) == size for axis, size in zip(kept, array.shape, strict=True))
        if fits and math.prod(size or 0 for size in lost.values()) == factor:

            def widened(values: tuple[int, ...], extra: int | None = None, lost: dict = lost) -> tuple[int, ...]:
                rest = iter(values)
                return tuple(
                    next(rest) if a not in lost else lost[a] if extra is None else extra for a in range(len(names))
                )

            shape = widened(array.shape)
            chunks = (keys.parse(key, array.ndim) for key in subject.chunk_keys(all_of_them=True))
            moves = {keys.key(chunk): keys.key(widened(chunk, 0)) for chunk in chunks if chunk is not None}
            summary = f"Restore the shape {shape_text(shape)} and rename the chunks"
            edit = subject.editing("", summary, shape_updates(subject, shape, widened(largest(array.grid.chunks))))
            changes = [*edit.changes, MoveChunks(subject.path, "rename the chunks", dict(moves))]
            offers.append(Offer("restore-" + "-".join(map(str, lost)), summary, changes))
    if offers:
        yield Fault(
            f"It names the dimensions {', '.join(map(str, names))}, but its shape is {shape_text(array.shape)} and "
            f"its chunks hold {factor:g} times as many values as that allows.",
            offers,
            chunks=_claim(subject, found),
        )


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
            "The chunks hold one bit for each boolean, but no filter says so.", [offer], chunks=_claim(subject, found)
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
        best_first(subject, offers),
        chunks=_claim(subject, {c: a for c, a in found.items() if a.size == width * counts[c]}),
    )
