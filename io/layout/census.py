"""Every stored chunk with its size. Kept as lists of what is there, since a grid may be vast and nearly empty."""

import itertools
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..engine.grid import Box, Index, whole
from ..engine.shards import ABSENT, ShardedSource
from ..errors import DecodeFailure
from ..formats.dialect import KeyedAttributes
from ..progress import Progress
from .stored import Layout, edges

_BATCH = 8192


@dataclass(frozen=True, eq=False)
class Listing:
    chunks: np.ndarray
    """One row of grid positions for each."""
    sizes: np.ndarray
    damaged: np.ndarray
    """What shows without decoding: an empty file, an unreadable index, a range past the file's end."""

    @classmethod
    def of(cls, chunks: object, sizes: object, rank: int, damaged: object = False) -> "Listing":
        lengths = np.asarray(sizes, np.int64)
        rows = np.asarray(chunks, np.int64).reshape(len(lengths), rank)
        return cls(rows, lengths, (lengths == 0) | np.asarray(damaged, bool))

    @classmethod
    def joined(cls, parts: list["Listing"], rank: int) -> "Listing":
        parts = parts or [cls.of([], [], rank)]
        return cls(*(np.concatenate([getattr(p, name) for p in parts]) for name in ("chunks", "sizes", "damaged")))

    def inside(self, box: Box) -> np.ndarray:
        """Whether each lies in a box of the grid."""
        kept = np.ones(len(self), bool)
        for at, span in zip(self.chunks.T, box, strict=True):
            kept &= (at >= span.start) & (at < span.stop)
        return kept

    def within(self, box: Box) -> "Listing":
        kept = self.inside(box)
        return Listing(self.chunks[kept], self.sizes[kept], self.damaged[kept])

    def __len__(self) -> int:
        return len(self.sizes)


@dataclass(frozen=True, eq=False)
class Census:
    layout: Layout
    listing: Listing
    shards: Listing
    is_complete: bool

    @cached_property
    def stored_bytes(self) -> int:
        """Shard indexes and gaps included."""
        return int((self.shards if self.layout.levels else self.listing).sizes.sum())

    @cached_property
    def decoded_sizes(self) -> np.ndarray:
        """The bytes of the array that each listed chunk holds, overhang left out."""
        grid, sizes = self.layout.grid, np.full(len(self.listing), float(self.layout.spec.dtype.itemsize))
        for axis, at in enumerate(self.listing.chunks.T):
            sizes *= np.minimum(edges(grid, axis, at + 1), grid.shape[axis]) - edges(grid, axis, at)
        return sizes


def take_census(
    layout: Layout, progress: Progress | None = None, so_far: Callable[[Census], object] | None = None
) -> Census:
    """`so_far` is given the count each time that it has grown by a good part."""
    rank, parts, shards = layout.spec.rank, [], []
    count = reported = 0

    def census(is_complete: bool) -> Census:
        return Census(layout, Listing.joined(parts, rank), Listing.joined(shards, rank), is_complete)

    for part in _listings(layout, shards, progress):
        if progress:
            progress.check()
        parts.append(part.within(whole(layout.grid.counts)))
        count += len(part)
        if so_far and count > reported * 1.25:
            so_far(census(False))
            reported = count
    return census(True)


def _listings(layout: Layout, shards: list[Listing], progress: Progress | None) -> Iterator[Listing]:
    source, rank = layout.source, layout.spec.rank
    if isinstance(source, ShardedSource):
        grid = source.shards.grid
        for files in _files(layout, progress):
            shards.append(files := files.within(whole(grid.counts)))
            for shard in source.read_ahead(map(tuple, files.chunks.tolist())):
                yield from _in_shard(layout, source, (shard,), grid.origin(shard), grid.extent(shard))
    elif layout.files:
        yield from _files(layout, progress)
    else:
        present, end = source.present(), layout.file_size("") or 0
        while batch := list(itertools.islice(present, _BATCH)):
            chunks, sizes = zip(*batch, strict=True)
            cut = [bool(found := source.locate(chunk)) and (found.offset or 0) + found.length > end for chunk in chunks]
            yield Listing.of(chunks, sizes, rank, cut)


def _files(layout: Layout, progress: Progress | None) -> Iterator[Listing]:
    assert layout.files
    assert isinstance(layout.encoding, KeyedAttributes)
    if not layout.files.storage.can_list:
        found = dict(layout.files.survey(None, progress).chunks)
        yield Listing.of(list(found), list(found.values()), layout.spec.rank)
        return
    files, keys, rank = layout.files.storage.files(layout.array.path), layout.encoding.keys, layout.spec.rank
    key = re.escape(keys.key((1,) * rank)).replace("1", "(?:[1-9][0-9]{0,17}|0)")
    # A batch is matched and parsed in one call each: key by key, that takes longer than listing.
    while batch := list(itertools.islice(files, _BATCH)):
        text = "\0".join([name for name, _ in batch])
        if not re.fullmatch(f"{key}(?:\0{key})*", text):
            batch = list(itertools.compress(batch, map(re.compile(key).fullmatch, text.split("\0"))))
            text = "\0".join([name for name, _ in batch])
        numbers = text.translate(str.maketrans(dict.fromkeys("\0" + keys.separator + keys.prefix, " ")))
        chunks = np.fromstring(numbers, np.int64, sep=" ") if batch and rank else []
        yield Listing.of(chunks, [size for _, size in batch], rank)


def _in_shard(
    layout: Layout, source: ShardedSource, route: tuple[Index, ...], origin: Index, extent: Index
) -> Iterator[Listing]:
    rank, level = layout.spec.rank, layout.levels[len(route) - 1]
    first = np.array(layout.grid.chunk_of(origin), np.int64)
    try:
        shard = source.opened(route)
    except (DecodeFailure, OSError):
        counts = layout.levels[-1].counts(extent)
        yield Listing.of(np.argwhere(np.ones(counts, bool)) + first, np.zeros(math.prod(counts)), rank)
        return
    if shard is None:
        return
    listed = (shard.index != ABSENT).any(axis=-1)
    if len(route) < len(layout.levels):
        for entry in map(tuple, np.argwhere(listed).tolist()):
            start = tuple(at + step * size for at, step, size in zip(origin, entry, level.inner, strict=True))
            yield from _in_shard(layout, source, (*route, entry), start, level.inner)
        return
    offsets, lengths = shard.index[listed].astype(float).T
    yield Listing.of(np.argwhere(listed) + first, np.where(offsets + lengths > shard.length, 0, lengths), rank)
