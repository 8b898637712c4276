"""Small chunks by the row. One at a time, each spends longer in Python than in its codec."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from .grid import Piece

LARGEST_BATCHED = 2**17
_BATCH_BYTES = 2**20


def rows_of(pieces: Sequence[Piece], chunk_bytes: int) -> tuple[int, Iterator[list[Piece]]]:
    """An axis, and the runs of pieces that follow each other along it and are cut alike."""
    first, second = pieces[0].chunk, pieces[1].chunk
    axis = max(at for at in range(len(first)) if first[at] != second[at])
    most = _BATCH_BYTES // chunk_bytes

    def rows() -> Iterator[list[Piece]]:
        for _, alike in itertools.groupby(pieces, lambda piece: (piece.chunk[:axis], piece.in_chunk[axis])):
            while row := list(itertools.islice(alike, most)):
                yield row

    return axis, rows()


def place_row(values: np.ndarray, row: Sequence[Piece], axis: int, stack: np.ndarray) -> None:
    """`stack` holds the row's whole chunks, one after another along its first axis."""
    in_box = row[0].in_box
    target = values[(*in_box[:axis], slice(in_box[axis].start, row[-1].in_box[axis].stop), *in_box[axis + 1 :])]
    # Splitting one axis always gives a view.
    target = target.reshape((*target.shape[:axis], len(row), -1, *target.shape[axis + 1 :]))
    target.transpose(axis, *range(axis), *range(axis + 1, target.ndim))[...] = stack[(slice(None), *row[0].in_chunk)]
