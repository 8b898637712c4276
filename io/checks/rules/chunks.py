"""Chunks that are whole, but are not what the metadata says they are."""

from collections import Counter
from collections.abc import Iterator

from ... import dtypes
from ...changes import EncodingRequest, Relabel
from ...codecs.catalog import Codec
from ...codecs.compressors import CHECKSUMS
from ...engine.grid import Index, box_shape
from ...text import shape_text
from ..anatomy import JAVA_LZ4, Anatomy, Dissector, is_wrapper, wrappers_of
from ..finding import Severity
from ..interpreting import best_first
from ..plausibility import looks_swapped
from ..reframing import block_shape, reframing
from ..registry import Fault, Offer, Proof, Stage, rule
from ..subject import Subject


def _whole(subject: Subject) -> dict[Index, Anatomy]:
    """The unreadable chunks that hold all their values after all, and that no rule has claimed."""
    # Chunks of another item size may by chance be as long as a cropped edge.
    misfits = {anatomy.size for anatomy in subject.anatomies.values() if anatomy.shape is None}
    misfit_sizes = () if subject.scan.sound else misfits
    return {
        chunk: anatomy
        for chunk, anatomy in subject.anatomies.items()
        if chunk not in subject.explained
        and anatomy.size not in misfit_sizes
        and block_shape(anatomy, subject.array, chunk) is not None
    }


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
        chunks=subject.claim(found),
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
        offers.append(Offer("strip-and-swap", f"{summary}; the values are big-endian, as in N5", [swapping]))
        offers = best_first(subject, offers)
    header = next(iter(found.values())).header
    assert header
    yield Fault(
        f"{subject.scan.share(len(found))} begin with an N5 block header (one states {shape_text(header.shape)}), "
        "and what follows decodes to exactly that many values.",
        offers,
        chunks=subject.claim(found),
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
        chunks=subject.claim(found),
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
            chunks=subject.claim(found),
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
        chunks=subject.claim(found),
    )
