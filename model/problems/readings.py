"""Other readings of one chunk, as thumbnails."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...io import Change
from ...io.checks.interpreting import Candidate, candidates
from ...io.engine.grid import Index
from ...io.progress import Progress
from ..background import Latest
from ..node_view import NodeView

_SIDE = 128


@dataclass
class Reading:
    title: str
    parts: dict[str, str]
    """Its type, byte order, order and codecs, under those names."""
    extent: str
    grey: np.ndarray
    changes: list[Change]
    """Empty for the reading that the metadata gives."""


def request_readings(
    loader: Latest,
    view: NodeView,
    element: Index,
    done: Callable[[tuple[str, list[Reading]]], object],
    failed: Callable[[str], object],
) -> None:
    """The chunk that holds an element, or another if that one is absent. The most plausible reading comes first."""

    def load(_: Progress) -> tuple[str, list[Reading]]:
        array = view.array
        assert array
        key, found = candidates(array, array.grid.chunk_of(element) if len(element) == array.ndim else None)
        return key, [_reading(candidate, array.factory.first_axis_is_x) for candidate in found]

    loader.request(load, done, failed)


def _reading(candidate: Candidate, first_axis_is_x: bool) -> Reading:
    values = np.abs(candidate.values) if candidate.values.dtype.kind == "c" else candidate.values
    shown = sorted(np.argsort(values.shape, kind="stable")[-2:])
    plane = values[tuple(slice(None) if axis in shown else size // 2 for axis, size in enumerate(values.shape))]
    plane = plane.T if first_axis_is_x else plane
    with np.errstate(all="ignore"):
        numbers = plane[tuple(slice(None, None, -(-size // _SIDE)) for size in plane.shape)].astype("f8")
        finite = numbers[np.isfinite(numbers)]
        low, high = np.percentile(finite / 4, (1, 99)) if finite.size else (0, 0)
        shares = np.nan_to_num(np.clip((numbers / 4 - low) / (high - low or 1), 0, 1))
    if shares.ndim == 1:  # a line, as the area under it
        shares = np.linspace(1, 0, _SIDE // 2)[:, None] <= shares
    extent = f"{finite.min():.5g} to {finite.max():.5g}" if finite.size else "no numbers"
    interpretation = candidate.interpretation
    grey = np.ascontiguousarray(shares * 255, np.uint8)
    return Reading(str(interpretation), interpretation.parts, extent, grey, candidate.changes)
