from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import dtypes
from ..conventions.transposing import transposed_spec
from ..engine.mapping import ValueMapping
from ..formats.factory import Factory
from ..spec import ArraySpec
from .request import EncodingRequest

if TYPE_CHECKING:
    from ..values.recipe import ValueRecipe


@dataclass(frozen=True)
class Transformation:
    """A request worked out for one array. A re-encode in place and a conversion apply it alike."""

    request: EncodingRequest
    axes: tuple[int, ...] | None = None
    recipe: "ValueRecipe | None" = None

    @property
    def mapping(self) -> ValueMapping:
        if self.recipe is None:
            return ValueMapping(self.axes, (), repr(self.axes) * bool(self.axes))
        return ValueMapping(self.axes, (self.recipe,), repr(self.axes) + self.recipe.description)

    def spec(self, spec: ArraySpec, labels: Sequence[str], factory: Factory) -> ArraySpec:
        if self.axes:
            spec, labels = transposed_spec(spec, self.axes), self.mapping.moved(tuple(labels))
            if len(factory.orders) == 1 and factory.orders[0] == "F":
                spec = replace(spec, order=spec.f_order)
        if self.recipe:
            stored = self.recipe.new.stored
            fill = self.recipe(dtypes.filled((1,), dtypes.native(spec.dtype), spec.fill))[0]
            retyped = {"dtype"} if stored != dtypes.native(spec.dtype) else set()
            spec = replace(
                spec,
                dtype=stored.newbyteorder(">") if dtypes.byte_order(spec.dtype) == "big" else stored,
                fill=None if spec.fill is None and not np.any(fill) else fill,
                asked=spec.asked | retyped | {"values"},
            )
        return self.request.laid_out(spec, labels, factory)

    def mask(self, before: Any) -> Any:
        """The value that will mean "no data", given the one that does now."""
        if self.recipe is None or (before is None and self.recipe.keeps_markers):
            return before
        return self.recipe.mask
