"""How much numbers look like data rather than like scrambled bytes.

Measured data resembles its neighbours and has moderate exponents. Noise is data too, so a rule never objects to a
rough array: it speaks only when another reading of the same bytes is clearly better.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .. import dtypes
from .blocks import Blocks

_WINDOW = 2**13
_FEWEST_VALUES = 8


class Look(NamedTuple):
    distinct: int
    bits: float
    """The size of a step between unequal neighbours, as a power of two, along the smoothest axis."""
    roughness: float
    """The same step among the sorted distinct values: about 1 for noise, near 0 for smooth data."""
    overall: float
    """The roughness over all axes."""
    wild: float
    """The share of distinct floats whose size no instrument or model gives."""

    def __str__(self) -> str:
        return f"steps of about 2^{self.bits:.0f}"


def look_of(arrays: Iterable[np.ndarray]) -> Look:
    measured = [m for values in arrays for window in _windows(values) if (m := _measure(window))]
    if not measured:
        return Look(1, 0, 1, 1, 0)
    means = np.average([look[1:] for look in measured], axis=0, weights=[look.distinct for look in measured])
    return Look(max(look.distinct for look in measured), *map(float, means))


def implausibility(arrays: list[np.ndarray]) -> float:
    """For ranking readings of the same bytes. Lower is likelier."""
    if not arrays or arrays[0].dtype.kind not in "biufc":
        return math.inf
    dtype = arrays[0].dtype
    look = look_of(np.abs(values) if dtype.kind == "c" else values for values in arrays)
    # Tame floats rarely come about by chance, while any bytes make integers, or the rare float16.
    bias = 0 if dtype.kind != "f" else 0.1 if dtype.itemsize == 2 else -0.1
    return look.overall + 2 * look.wild + look.bits / (8 * dtype.itemsize) + bias


def _windows(values: np.ndarray) -> list[np.ndarray]:
    """The first corner and the last, which in shuffled data hold different bytes."""
    shape = list(values.shape)
    while math.prod(shape) > _WINDOW:
        shape[shape.index(max(shape))] //= 2
    first = dtypes.cropped(values, shape)
    return [first] if first.size == values.size else [first, values[tuple(slice(-size, None) for size in shape)]]


def _measure(values: np.ndarray) -> Look | None:
    if values.dtype.kind == "f":
        bits = values.view(f"u{values.itemsize}") & (2 ** (8 * values.itemsize - 1) - 1)
        with np.errstate(invalid="ignore"):
            values = values.astype("f8")
    else:
        bits = values
    distinct, ranks = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        return None
    ranks, numbers, found = ranks.reshape(values.shape), bits.astype("f8"), []
    for axis in range(values.ndim):
        steps = np.abs(np.diff(ranks, axis=axis))
        if (moved := steps > 0).any():
            sizes = np.abs(np.diff(numbers, axis=axis))[moved]
            found.append((float(np.log2(1 + sizes).mean()), 3 * float(steps[moved].mean()) / len(distinct)))
    sizes = np.abs(distinct[np.isfinite(distinct) & (distinct != 0)]) if values.dtype.kind == "f" else np.empty(0)
    limit = {2: 2.0**14, 4: 1e19}.get(bits.itemsize, 1e60)
    wild = float(np.mean((sizes > limit) | (sizes < 1 / limit))) if len(sizes) else 0.0
    rough = [roughness for _, roughness in found]
    return Look(len(distinct), min(size for size, _ in found), min(rough), sum(rough) / len(rough), wild)


def looks_swapped(blocks: Blocks) -> str | None:
    """The evidence that the values are in the other byte order."""
    shown = [block.shown for block in blocks.values()]
    if not shown or shown[0].itemsize == 1:
        return None
    now, swapped = look_of(shown), look_of(values.byteswap() for values in shown)
    if shown[0].dtype.kind == "f" and shown[0].itemsize > 2:
        if now.distinct >= 4 and now.wild >= 0.25 and swapped.wild <= min(0.1, now.wild / 4):
            return (
                f"{now.wild:.0%} of the values are absurdly large or small, and {swapped.wild:.0%} with bytes swapped"
            )
        return None
    if now.distinct < _FEWEST_VALUES:
        return None
    # Multiples of 256 are smaller when swapped, but no smoother, and may well be meant.
    varying = varying_bytes(shown)
    is_smoother = swapped.roughness < now.roughness / 2 and now.distinct >= 2 * _FEWEST_VALUES
    is_smaller = now.bits - swapped.bits >= 3 and varying[-1] and (sum(varying) > 1 or len(varying) > 2)
    if is_smaller or (is_smoother and now.bits - swapped.bits >= 1.5):
        return f"neighbours differ by {now}, and by {swapped} with bytes swapped"
    return None


def varying_bytes(arrays: list[np.ndarray]) -> list[bool]:
    """Which bytes of an element ever change, from the lowest to the highest."""
    elements = np.concatenate([window.ravel() for values in arrays for window in _windows(values)])
    planes = elements.astype(elements.dtype.newbyteorder("<")).view("u1").reshape(len(elements), -1)
    return (planes != planes[0]).any(axis=0).tolist()


def is_clearly_better(other: Look, now: Look) -> bool:
    """For readings that regroup the bytes."""
    is_tamer = now.wild >= 0.2 and other.wild <= 0.02
    is_smoother = (
        other.roughness < min(0.4, now.roughness / 2) and now.bits - other.bits >= 2 and other.wild <= now.wild
    )
    return other.distinct >= 2 * _FEWEST_VALUES and now.distinct > 1 and (is_tamer or is_smoother)


def layout_evidence(now: Blocks, other: Blocks, fill: Any) -> str | None:
    """Why another arrangement of the same elements is the right one, if it clearly is."""
    padding_now, padding_other = _has_clean_padding(now, fill), _has_clean_padding(other, fill)
    if padding_now and padding_other is False:
        return None
    if padding_other and padding_now is False:
        return "the padding of the edge chunks lies among the data, and falls outside the array when read that way"
    seam_now, seam_other = _seams(now), _seams(other)
    if seam_now and seam_other:
        if seam_other[0] < 0.5 and seam_now[0] > 3 * seam_other[0] and seam_other[0] < 2 * seam_other[1] < seam_now[0]:
            return (
                f"values jump {seam_now[0] / max(seam_other[0], 0.001):.0f} times as much at chunk borders as "
                "when read that way"
            )
        if seam_now[0] < seam_other[0] / 1.5:
            return None
    steps_now, steps_other = _steps(now), _steps(other)
    if len(steps_now) > 1 and len(steps_other) > 1:
        # Merely reading a smooth run with another stride is smooth as well, but never more so along the run.
        is_smoother = sum(steps_other) < 0.5 * sum(steps_now) and min(steps_other) < 0.95 * min(steps_now)
        if is_smoother and max(steps_other) < 0.4:
            return f"each chunk is {sum(steps_now) / sum(steps_other):.1f} times as rough as when read that way"
    return None


def _has_clean_padding(blocks: Blocks, fill: Any) -> bool | None:
    """Whether the overhang of edge chunks is blank while their inside is not. None if that says nothing."""
    verdicts = []
    for block in blocks.values():
        values = block.values
        blank = (values != values) if fill is not None and fill != fill else values == (0 if fill is None else fill)
        overhang, blanks = values.size - block.shown.size, int(np.count_nonzero(blank))
        if overhang >= 4 and block.shown.size >= 4 and overhang <= blanks <= overhang + block.shown.size // 8:
            verdicts.append(blanks - np.count_nonzero(dtypes.cropped(blank, block.inside)) == overhang)
    return all(verdicts) if verdicts else None


def _numbers(values: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        values = values.astype("f8")
    return np.where(np.abs(values) < 1e30, values, np.nan)


def _mean_step(one: np.ndarray, other: np.ndarray) -> float:
    steps = np.abs(_numbers(one) - _numbers(other))
    steps = steps[steps == steps]
    return float(steps.mean()) if steps.size else math.nan


def _spread(blocks: Blocks) -> float:
    """The mean step between elements that have nothing to do with each other."""
    elements = np.concatenate([window.ravel() for block in blocks.values() for window in _windows(block.shown)])
    return _mean_step(elements, np.random.default_rng(0).permutation(elements))


def _seams(blocks: Blocks) -> tuple[float, float] | None:
    """The steps across chunk borders, and those just beside them, as shares of the spread."""
    across, beside = [], []
    for chunk, block in blocks.items():
        for axis, at in enumerate(chunk):
            following = blocks.get((*chunk[:axis], at + 1, *chunk[axis + 1 :]))
            if following and block.shown.shape[axis] > 1:
                ends, start = np.moveaxis(block.shown, axis, 0), np.moveaxis(following.shown, axis, 0)[0]
                if start.shape == ends.shape[1:] and start.size >= 4:
                    across.append(_mean_step(ends[-1], start))
                    beside.append(_mean_step(ends[-1], ends[-2]))
    pairs = [pair for pair in zip(across, beside, strict=True) if not math.isnan(sum(pair))]
    if not pairs or not (spread := _spread(blocks)) > 0:
        return None
    means = np.mean(pairs, axis=0) / spread
    return float(means[0]), float(means[1])


def _steps(blocks: Blocks) -> list[float]:
    """The mean step along each axis of the fullest chunk, as a share of its spread."""
    chunk, block = max(blocks.items(), key=lambda item: item[1].shown.size)
    window = _windows(block.shown)[0]
    if (
        window.size < 64
        or len(np.unique(_numbers(window))) < 2 * _FEWEST_VALUES
        or not (spread := _spread({chunk: block})) > 0
    ):
        return []
    lines = (np.moveaxis(window, axis, 0) for axis in range(window.ndim) if window.shape[axis] > 1)
    return [_mean_step(line[1:], line[:-1]) / spread for line in lines]
