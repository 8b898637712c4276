"""What a store says about colours: OME's channel settings and label colours."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..nodes import Array
from .ome import image_group, numbers_in, objects, ome_part


@dataclass(frozen=True)
class ChannelHint:
    name: str = ""
    colour: int | None = None
    """0xRRGGBB."""
    window: tuple[float, float] | None = None
    is_active: bool = True


def channel_hints(array: Array) -> list[ChannelHint]:
    omero = _image_attributes(array).get("omero")
    return [_hint(channel, array.dtype) for channel in objects(isinstance(omero, dict) and omero.get("channels"))]


def _hint(channel: dict[str, Any], dtype: np.dtype) -> ChannelHint:
    colour = re.fullmatch("#?([0-9a-fA-F]{6})", str(channel.get("color")))
    window = channel.get("window")
    ends = numbers_in([window.get("start"), window.get("end")], 2) if isinstance(window, dict) else ()
    # Writers that never looked at the data give the whole range of a wide type, under which it would be black.
    is_untuned = bool(ends) and dtype.kind in "iu" and dtype.itemsize > 1 and ends[1] >= np.iinfo(dtype).max
    return ChannelHint(
        str(channel.get("label") or ""),
        colour and int(colour[1], 16),
        (ends[0], ends[1]) if ends and ends[0] < ends[1] and not is_untuned else None,
        channel.get("active") is not False,
    )


def label_colours(array: Array) -> dict[int, int] | None:
    """The colour of each label that has one, as 0xRRGGBB. None if the array is not known to hold labels."""
    if array.dtype.kind not in "iu" or array.meaning.is_packed:
        return None
    labelling = _image_attributes(array).get("image-label")
    if not isinstance(labelling, dict):
        return {} if array.meaning.labels else None
    limits, colours = np.iinfo(array.meaning.view), {}
    for entry in objects(labelling.get("colors")):
        value, rgba = entry.get("label-value"), numbers_in(entry.get("rgba"), 4)
        if isinstance(value, int) and limits.min <= value <= limits.max and rgba:
            colours[value] = int.from_bytes(bytes(min(max(round(part), 0), 255) for part in rgba[:3]))
    return colours


def _image_attributes(array: Array) -> Mapping[str, Any]:
    group = image_group(array)
    return {} if group is None else ome_part(array.store[group].attrs)
