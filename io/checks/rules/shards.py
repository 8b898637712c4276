"""Shards whose index is not as declared."""

from collections.abc import Iterator

from ... import paths
from ...changes.files import RewriteChunks
from ...engine.grid import Index, largest
from ...engine.shards import ABSENT, ShardedSource
from ...formats.zarr3.chain import SHARDING
from ...text import counted
from ..codec_entries import codec_entries, with_entry
from ..finding import Severity
from ..registry import Fault, Offer, Proof, Stage, rule
from ..shard_index import IndexReader, Quirks
from ..subject import Subject

_LARGEST_QUICK_SHARD = 2**27


@rule("shard-index", Stage.SHARDS, Severity.ERROR, "every reader", blocks=True)
def shard_index(subject: Subject) -> Iterator[Fault]:
    """A shard's index is at the other end, has another checksum or byte order than declared, counts its offsets from
    the wrong place, or has lost half of an empty entry's marker. It is mended only where its own checksum, or entries
    that account for every byte, prove it whole. Any other bad index is damage, and is never signed again.
    """
    keyed, folder = subject.keyed, subject.folder
    if not (keyed and folder and len(keyed.shard_levels) == 1):
        return
    level, grid = keyed.shard_levels[0], keyed.file_grid
    if not IndexReader.suits(level) or grid.chunks != largest(grid.chunks):
        return
    reader, by_key = IndexReader(level, largest(grid.chunks)), _suspects(subject)
    found: dict[str, Quirks] = {}
    for key in sorted(by_key):
        subject.progress.check()
        file = paths.join(subject.path, key)
        if subject.deep or (folder.storage.size(file) or 0) <= _LARGEST_QUICK_SHARD:
            reading = reader.read(folder.storage.read(file) or b"")
            if reading and reading[0] != reader.declared:
                found[key] = reading[0]
    if not found:
        return
    kinds = set(found.values())
    offer = _declaring(subject, *kinds) if len(kinds) == 1 else None
    if offer is None or not _unreadable_indexes(subject.after(offer.changes)) <= by_key.keys():
        change = RewriteChunks(subject.path, "write the shard indexes as declared", reader.mended)
        offer = Offer("rewrite", "Write those indexes as declared; the chunks keep their bytes", [change], Proof.CHUNKS)
    evidence = dict.fromkeys(text for quirks in found.values() for text in _described(quirks, reader.declared))
    yield Fault(
        f"In {counted(len(found), 'shard')} the index {' and '.join(evidence)}.",
        [offer],
        chunks=[chunk for key in found for chunk in by_key[key]],
    )


def _suspects(subject: Subject) -> dict[str, list[Index]]:
    """Each shard that may have a bad index, with its unreadable chunks."""
    source, suspects = subject.array.stored.source, dict[str, list[Index]]()
    assert isinstance(source, ShardedSource)
    for chunk in subject.scan.damaged:
        suspects.setdefault(source.key(chunk), []).append(chunk)
    # Entries beyond the array's edge are never read here, but tensorstore validates them too.
    for position in {source.shards.grid.chunk_of(source.grid.origin(chunk)) for chunk in subject.scan.sound}:
        shard = source.opened((position,))
        if shard and ((shard.index[..., 0] == ABSENT) != (shard.index[..., 1] == ABSENT)).any():
            suspects.setdefault(source.shards.key(position), [])
    return suspects


def _unreadable_indexes(subject: Subject) -> set[str]:
    source = subject.array.stored.source
    return {source.key(chunk) for chunk, cause in subject.scan.damaged.items() if cause.startswith("shard index")}


def _described(quirks: Quirks, declared: Quirks) -> Iterator[str]:
    if quirks.at_start != declared.at_start:
        yield "is at the start, not the end" if quirks.at_start else "is at the end, not the start"
    if quirks.checksum != declared.checksum:
        yield f"has {quirks.checksum or 'no checksum'} where {declared.checksum or 'none'} is declared"
    if quirks.endian != declared.endian:
        yield "has the other byte order"
    if quirks.wrapped_markers:
        yield "marks an empty chunk by its length alone, with an offset that is not all ones"
    if quirks.shifted:
        yield "counts its offsets from its own end, not from the start of the shard"


def _declaring(subject: Subject, quirks: Quirks) -> Offer | None:
    if quirks.wrapped_markers or quirks.shifted or quirks.checksum not in (None, "crc32c"):
        return None
    document = subject.array_document
    place, entry = next(
        (p, e) for p, e in codec_entries(document, "zarr3") if isinstance(e, dict) and e.get("name") == SHARDING
    )
    codecs = [{"name": "bytes", "configuration": {"endian": "little" if quirks.endian == "<" else "big"}}]
    settings = {
        "index_codecs": codecs + [{"name": "crc32c"}] * bool(quirks.checksum),
        "index_location": "start" if quirks.at_start else "end",
    }
    updates = with_entry(document, (*place, "configuration"), entry["configuration"] | settings)
    return subject.editing("declare", "Declare the index as it is stored", updates, Proof.CHUNKS)
