"""Values out of a store, as NPY, CSV or text for the clipboard."""

import csv
import math
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from .conventions.axes import Axis
from .conventions.display import value_text
from .engine.grid import Box, ChunkGrid, box_shape
from .engine.pool import for_each
from .errors import Refusal, SaveFailed, explain, shown_path
from .nodes import Array
from .progress import Progress
from .saving.staging import require_space
from .text import csv_cell, shape_text
from .transfer.blocks import plan_blocks

MOST_CSV_CELLS = 2**24
MOST_COPIED_CELLS = 2**20
_BLOCK_BYTES = 2**24


@dataclass(frozen=True)
class Excerpt:
    array: Array
    axes: Sequence[Axis]
    box: Box
    kept: tuple[int, ...]
    """The axes that the export has, in its order. The box holds one element of every other."""
    decoded: bool

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(self.box[axis]) for axis in self.kept)

    def read(self, box: Box, progress: Progress) -> np.ma.MaskedArray:
        """A missing chunk reads as its fill value, and a damaged one raises."""
        stored = self.array.read(box, progress=progress).values
        values = self.array.meaning.decode(stored) if self.decoded else np.ma.MaskedArray(stored)
        others = [axis for axis in range(values.ndim) if axis not in self.kept]
        return values.transpose(*self.kept, *others).reshape([len(box[axis]) for axis in self.kept])


@contextmanager
def exported_file(path: str, sources: Sequence[object]) -> Iterator[Path]:
    """A draft that takes the name once it is whole. `sources` are the open stores' locations, which stay untouched."""
    target = Path(path).resolve()
    for source in sources:
        if isinstance(source, Path) and target.is_relative_to(source):
            raise Refusal(f"{target} is part of the store {source.name}. Choose a place outside it.")
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".chunkscope-export-") as folder:
            yield Path(folder, target.name)
            os.replace(Path(folder, target.name), target)
    except OSError as error:
        raise SaveFailed(f"Cannot write {target} ({explain(error)}). Choose another place.") from error


def write_npy(excerpt: Excerpt, path: Path, progress: Progress) -> None:
    """NPY has no mask, so masked values become NaN, and integers that may be masked become float64."""
    array, meaning = excerpt.array, excerpt.array.meaning
    dtype = meaning.dtype if excerpt.decoded else array.dtype
    can_mask = excerpt.decoded and (bool(meaning.markers) or meaning.valid != (None, None))
    if dtype.hasobject or (can_mask and dtype.kind in "iu" and dtype.itemsize == 8):
        why = "values of varying length" if dtype.hasobject else "a mask beside 64-bit integers"
        way = "CSV" if dtype.hasobject else "the stored values, or CSV"
        raise Refusal(f"{shown_path(array.path)}: NPY cannot hold {why}. Export {way}.")
    dtype = np.dtype(float) if can_mask and dtype.kind != "f" else np.lib.format.drop_metadata(dtype)
    require_space(path.parent, math.prod(excerpt.shape) * dtype.itemsize)
    out = np.lib.format.open_memmap(path, "w+", dtype, excerpt.shape)
    feed = array.feed()
    blocks = ChunkGrid(array.shape, plan_blocks(feed.grid, feed.grid.chunks, feed.element_bytes, _BLOCK_BYTES))
    progress.begin(f"Exporting {shown_path(array.path)}", math.prod(box_shape(excerpt.box)))

    def write(in_box: tuple[slice, ...]) -> None:
        box = tuple(span[part] for span, part in zip(excerpt.box, in_box, strict=True))
        values, place = excerpt.read(box, progress), out[(*(in_box[axis] for axis in excerpt.kept), ...)]
        place[...] = values.data
        if can_mask:
            place[np.ma.getmaskarray(values)] = np.nan
        progress.advance(math.prod(box_shape(box)))

    for_each(write, (piece.in_box for piece in blocks.split(excerpt.box)), max(2, array.stored.workers))
    out.flush()


def write_table(excerpt: Excerpt, file: TextIO, progress: Progress, for_clipboard: bool = False) -> None:
    """Rows of one or two kept axes. A masked value is an empty cell. The clipboard gets tabs and no headings."""
    array, meaning = excerpt.array, excerpt.array.meaning if excerpt.decoded else None
    limit = MOST_COPIED_CELLS if for_clipboard else MOST_CSV_CELLS
    if math.prod(excerpt.shape) > limit:
        raise Refusal(
            f"{shown_path(array.path)}: {shape_text(excerpt.shape)} values are more than the limit of {limit:,} "
            "for text. Zoom in, or export NPY."
        )
    values = excerpt.read(excerpt.box, progress)
    fields = values.dtype.names if values.ndim < 2 else None
    is_text = values.dtype.kind in "OSUV" or bool(meaning and meaning.labels)

    def cell(value: object, is_text: bool) -> str:
        text = "" if value is np.ma.masked else value_text(value, meaning, is_whole=True)
        return csv_cell(text) if is_text else text

    def labels(axis: int) -> list[str]:
        own = excerpt.axes[axis]
        is_worded = own.coordinates is not None and (own.coordinates.dtype.kind not in "iuf" or own.has_labels)
        return [csv_cell(own.label(at)) if is_worded else own.label(at) or str(at) for at in excerpt.box[axis]]

    titles = [excerpt.axes[axis].title for axis in excerpt.kept]
    writer = csv.writer(file, dialect="excel-tab", lineterminator="\n") if for_clipboard else csv.writer(file)
    if not for_clipboard:
        across = labels(excerpt.kept[1]) if values.ndim == 2 else map(csv_cell, fields or [array.name or "value"])
        writer.writerow([csv_cell(" \\ ".join(titles)), *across][not titles :])
    rows: Any = values.reshape(len(values) if values.ndim else 1, -1)
    progress.begin(f"Exporting {shown_path(array.path)}", len(rows))
    firsts = [[label] for label in labels(excerpt.kept[0])] if titles and not for_clipboard else [[]] * len(rows)
    for first, row in zip(firsts, rows, strict=True):
        if fields:
            cells = [cell(row.data[0][name], row.dtype[name].kind in "OSU") for name in fields]
        else:
            cells = [
                cell(value, is_text) for value in (row if not row.dtype.names and np.ma.is_masked(row) else row.data)
            ]
        writer.writerow(first + cells)
        progress.advance()
