"""How a frame's numbers are spread: their range, a contrast, a histogram and any value that stands apart."""

from typing import NamedTuple

import numpy as np

_SAMPLE = 2**16
_BINS = 96
# Differences between numbers this large still fit a float64, and Qt can still place them.
LARGEST_DRAWN = 1e150

Levels = tuple[float, float]


class Spread(NamedTuple):
    extent: Levels | None
    """The smallest and largest number. None if there are none."""
    levels: Levels
    edges: np.ndarray
    counts: np.ndarray
    """Of a sample, in which the extremes always are."""
    outlier: float | None = None
    """A repeated extreme that lies far from all other numbers, as a fill value does."""

    @classmethod
    def of(cls, valid: np.ndarray, cut: float) -> "Spread":
        if not valid.size:
            return cls(None, (0.0, 1.0), np.array([0.0, 1.0]), np.zeros(1))
        ends = valid.min(), valid.max()
        low, high = np.clip([float(end) for end in ends], -LARGEST_DRAWN, LARGEST_DRAWN).tolist()
        # An odd stride, so that the sample does not fall on a few columns only.
        sample = valid.reshape(-1)[:: valid.size // _SAMPLE | 1]
        is_narrow = sample.dtype.kind in "iu" and sample.itemsize <= 2  # numpy's stable sort is then a radix sort
        sample = np.sort(sample, kind="stable" if is_narrow else None).astype(np.float64).clip(low, high)
        sample[0], sample[-1] = low, high
        skipped = int(len(sample) * cut / 100)
        levels = (float(sample[skipped]), float(sample[-1 - skipped]))
        levels = levels if levels[0] < levels[1] else (low, high)
        if levels[0] == levels[1]:
            levels = (low - max(0.5, abs(low) / 2), high + max(0.5, abs(low) / 2))
        if valid.dtype.kind in "iu" and high - low < 2**40:
            width = (high - low) // _BINS + 1
            edges = low - 0.5 + width * np.arange((high - low) // width + 2)
        else:
            edges = np.linspace(*((low, high) if low < high else levels), _BINS + 1)
        counts = np.diff(np.append(np.searchsorted(sample, edges[:-1]), len(sample)))
        return cls((low, high), levels, edges, counts, _outlier(valid, sample, ends))


def _outlier(valid: np.ndarray, sample: np.ndarray, ends: tuple[np.generic, np.generic]) -> float | None:
    rest = sample[np.searchsorted(sample, sample[0], "right") : np.searchsorted(sample, sample[-1])]
    if len(rest) < 2 or rest[0] == rest[-1]:
        return None
    for end, gap in zip(ends, (rest[0] - sample[0], sample[-1] - rest[-1]), strict=True):
        if gap > 2 * (rest[-1] - rest[0]) and end != 0 and np.count_nonzero(valid == end) > 1:
            return end.item()
    return None
