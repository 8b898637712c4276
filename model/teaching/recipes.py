"""Small stores to learn from, written by the real writers from a few lines of description."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...io import ArraySpec, EncodingRequest, factory_for
from ...io.conversion.creating import create_store, new_array
from ...io.samples import write_sample
from ...io.samples.fields import smooth_noise
from ...io.spec import Adjustment


@dataclass(frozen=True)
class ArrayRecipe:
    shape: Sequence[int]
    dtype: str = "int16"
    values: str = "numbered"
    """numbered, smooth or mask."""
    names: Sequence[str] = ()
    attributes: Mapping[str, Any] = field(default_factory=dict)
    encoding: Mapping[str, Any] = field(default_factory=dict)
    """The fields of an EncodingRequest. What the format cannot do is adjusted, and listed."""
    sparse: bool = False

    def spec(self, format_name: str) -> ArraySpec:
        names = tuple(self.names or "tzyx"[-len(self.shape) :])
        plain = ArraySpec(tuple(self.shape), np.dtype(self.dtype), dimension_names=names)
        spec = EncodingRequest(**self.encoding).laid_out(plain, names, factory_for(format_name))
        return replace(spec, asked=frozenset())

    def made(self) -> np.ndarray:
        shape = tuple(self.shape)
        if self.values == "numbered":
            return np.arange(math.prod(shape)).reshape(shape).astype(self.dtype)
        relief = smooth_noise(shape, max(shape) / 6, seed=1)
        if self.values == "mask":
            return (relief > 0).astype(self.dtype)
        values = 285 + 8 * relief + np.random.default_rng(1).normal(0, 0.02, shape)
        if "scale_factor" in self.attributes:
            values = np.rint((values - self.attributes.get("add_offset", 0)) / self.attributes["scale_factor"])
        if "_FillValue" in self.attributes:
            values = np.where(smooth_noise(shape, max(shape) / 3, seed=2) > 0.3, self.attributes["_FillValue"], values)
        return values.astype(self.dtype)


@dataclass(frozen=True)
class StoreRecipe:
    format: str = "zarr3"
    arrays: Mapping[str, ArrayRecipe] = field(default_factory=dict)
    sample: str | None = None
    damage: Sequence[Mapping[str, Any]] = ()
    """Each names a `file`, and has text to `replace`, a number of bytes to `keep`, or neither, to delete it."""

    def write(self, path: Path) -> list[Adjustment]:
        adjustments = []
        if self.sample:
            write_sample(self.sample, path.parent).rename(path)
        else:
            arrays = self.arrays.items()
            nodes = [new_array(name, a.made(), a.spec(self.format), a.attributes, a.sparse) for name, a in arrays]
            adjustments = create_store(path, self.format, nodes)
        for harm in self.damage:
            _harm(path / harm["file"], harm)
        return adjustments


def _harm(file: Path, harm: Mapping[str, Any]) -> None:
    if "replace" in harm:
        old, new = (text.encode() for text in harm["replace"])
        file.write_bytes(file.read_bytes().replace(old, new))
    elif "keep" in harm:
        file.write_bytes(file.read_bytes()[: harm["keep"]])
    else:
        file.unlink()
