"""How numbers become colours."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...io.conventions.colours import ChannelHint, channel_hints
from ..slicing import Slicing
from .spread import LARGEST_DRAWN

CONTRAST_CUTS = (0.0, 0.2, 2.0, 5.0)
"""The percentage of values that automatic contrast leaves out at each end."""
FIRST_LABEL = 256
"""Below this, an index is a colour of the map or a state."""
_HASHED_BITS = 10
_MOST_DECLARED = 60_000
_RGB = (("red", 0xFF0000), ("green", 0x00FF00), ("blue", 0x0000FF), ("alpha", 0xFFFFFF))
# Green with magenta first, which can be told apart without telling red from green.
_CHANNEL_COLOURS = (0x00FF00, 0xFF00FF, 0x00FFFF, 0xFFFF00, 0xFF0000, 0x0060FF, 0xFF8000, 0xFFFFFF)


class LabelPalette:
    """A colour for each label: the one that the store gives, else one that depends on the label alone. 0 is black."""

    def __init__(self, declared: Mapping[int, int], dtype: np.dtype) -> None:
        self._declared, self._dtype = declared, dtype

    @cached_property
    def _known(self) -> tuple[np.ndarray, np.ndarray]:
        pairs = sorted(({0: 0} | dict(self._declared)).items())[:_MOST_DECLARED]
        return np.array([label for label, _ in pairs], self._dtype), np.array([c for _, c in pairs], np.uint32)

    @cached_property
    def colours(self) -> np.ndarray:
        """From index FIRST_LABEL on, as 0xAARRGGBB."""
        steps = np.arange(2**_HASHED_BITS)
        hues, depths = 2 * np.pi * steps / len(steps), 0.55 + 0.45 * (steps * 0.618 % 1)
        parts = [np.uint32(255 * depths * (0.58 + 0.42 * np.cos(hues - turn * 2 * np.pi / 3))) for turn in range(3)]
        return np.concatenate([parts[0] << 16 | parts[1] << 8 | parts[2], self._known[1]]) | np.uint32(0xFF000000)

    def indices(self, labels: np.ndarray) -> np.ndarray:
        # Fibonacci hashing sends consecutive labels far apart.
        hashed = labels.astype(np.uint64, order="C")
        hashed *= np.uint64(0x9E3779B97F4A7C15)
        indices = np.right_shift(hashed, np.uint64(64 - _HASHED_BITS), out=hashed).astype(np.uint16)
        known = self._known[0]
        places = np.searchsorted(known, labels).clip(max=len(known) - 1) if len(known) > 1 else np.zeros((), int)
        np.copyto(indices, places + 2**_HASHED_BITS, "unsafe", known[places] == labels)
        return indices + np.uint16(FIRST_LABEL)


@dataclass(frozen=True)
class Look:
    cut: float = 0.2
    is_log: bool = False
    labels: LabelPalette | None = None


def typed_levels(text: str, is_log: bool) -> tuple[float, float] | None:
    """Two rising numbers, apart by "to", a space, or a comma and a space."""
    try:
        low, high = map(float, re.split(r"\s*(?:\bto\b|;|,\s|\s)\s*", text.strip().replace("−", "-")))
        low, high = (math.log10(low), math.log10(high)) if is_log else (low, high)
    except ValueError:
        return None
    return (low, high) if -LARGEST_DRAWN <= low < high <= LARGEST_DRAWN else None


def channels_of(slicing: Slicing) -> list[ChannelHint]:
    """With a name and a colour for each. Empty unless the slicing has a channel axis."""
    if slicing.channel is None:
        return []
    axis, hints = slicing.view.axes[slicing.channel], channel_hints(slicing.array)
    if len(hints) != axis.size or axis.role != "channel":
        hints = [ChannelHint()] * axis.size
        if slicing.is_rgb(slicing.channel):
            return [ChannelHint(name, colour, (0, 255), name != "alpha") for name, colour in _RGB[: axis.size]]
    colours = [colour for _, colour in _RGB] if axis.size == 3 else _CHANNEL_COLOURS
    return [
        replace(
            hint,
            name=hint.name or (axis.coordinates is not None and axis.label_with_units(at)) or f"{axis.name} {at}",
            colour=hint.colour or colours[at % len(colours)],
        )
        for at, hint in enumerate(hints)
    ]
