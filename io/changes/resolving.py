"""Sharing a request out among arrays, and working it out for each. Recoding and conversion both begin here."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from .. import dtypes, paths
from ..attributes.value import Attribute
from ..codecs.catalog import is_lossy
from ..conventions.links import bounds_of, bounds_owners, clock_of, helper_paths
from ..conventions.ome import image_group
from ..conventions.pyramid import numbered_levels
from ..conventions.time import Clock
from ..conventions.transposing import doubtful_attributes, transposed_attributes
from ..errors import Refusal, shown_path
from ..formats.factory import Factory
from ..formats.fitting_codecs import suits_type
from ..nodes import Array, Node
from ..progress import Progress
from ..values.planning import error_text, plan_values
from .request import VALUE_FIELDS, EncodingRequest
from .transformation import Transformation


class Resolved(NamedTuple):
    arrays: dict[Array, Transformation]
    groups: dict[str, dict[str, Attribute]]
    """Attributes of groups that describe their arrays' axes, transposed along with them."""


@contextmanager
def naming(path: str) -> Iterator[None]:
    """Turn a bare reason into a refusal that names its node."""
    try:
        yield
    except Refusal as refusal:
        text = str(refusal)
        raise Refusal(text if text.startswith("/") else f"{shown_path(path)}: {text.rstrip('.')}.") from None


def share_out(
    top: Node,
    arrays: Sequence[Array],
    request: EncodingRequest,
    target: Factory | None,
    notes: list[str],
    relabel: bool = False,
) -> dict[Array, EncodingRequest]:
    """What is asked of each array. One that was named takes all; in a group each takes what fits it."""
    owners = bounds_owners(arrays) if request.changes_values or request.transpose or request.codecs else {}
    if isinstance(top, Array):
        if request.time_units and top in owners:
            owner = shown_path(owners[top].path)
            raise Refusal(f"{shown_path(top.path)} holds the bounds of {owner}, and shares its units. Change those.")
        bounds = bounds_of(top) if request.time_units and not relabel else None
        return {top: request} | (
            {bounds: EncodingRequest(time_units=request.time_units, lossy=request.lossy)} if bounds else {}
        )

    helpers, shares, used, dimensions = helper_paths(arrays), {}, set(), set()
    for array in arrays:
        factory = target or array.factory
        with naming(array.path):
            own = request.for_array_among_many(array.spec, array.dimension_labels, factory)
            own = _values_that_fit(own, array, array.path in helpers, clock_of(array, owners.get(array)), factory)
            if array in owners and request.transpose:
                own = replace(own, transpose=_bounds_axes(array, owners[array], request, factory))
        if request.codecs and own.codecs is None and target is None:
            notes.append(f"{shown_path(array.path)} keeps its codecs: {factory.why_no_codecs(array.spec)}.")
        used |= own.given.keys()
        dimensions.update(array.dimension_labels)
        if own:
            shares[array] = own
    if unknown := request.named_dimensions - dimensions:
        raise Refusal(
            f"There is no dimension {min(unknown)!r} in {shown_path(top.path)}; it has {', '.join(sorted(dimensions))}."
        )
    if unused := request.given.keys() - used - ({"codecs"} if target else set()):
        why = " ".join(notes[:3]) or "`chunkscope info` shows their types and dimensions."
        raise Refusal(
            f"No array in {shown_path(top.path)} can take the {min(unused).replace('_', ' ')} that you gave. {why}"
        )
    return shares


def _bounds_axes(bounds: Array, owner: Array, request: EncodingRequest, factory: Factory) -> tuple[int, ...] | None:
    """Bounds follow their coordinate, and keep the vertices last."""
    axes = request.for_array_among_many(owner.spec, owner.dimension_labels, factory).axes(owner.dimension_labels)
    return (*axes, owner.ndim) if axes and bounds.ndim == owner.ndim + 1 else None


def _values_that_fit(
    request: EncodingRequest, array: Array, is_helper: bool, clock: Clock | None, factory: Factory
) -> EncodingRequest:
    """Coordinates, their bounds and times keep their precision when a whole group is packed or rounded."""
    meaning, is_time = array.meaning, clock is not None
    is_data = meaning.dtype.kind in "iuf" and not (
        is_helper or is_time or meaning.labels or dtypes.enum_of(array.dtype)
    )
    is_float = is_data and meaning.dtype.kind == "f" and array.ndim > 0
    fits = dict.fromkeys(VALUE_FIELDS, is_data and array.ndim > 0) | {"time_units": is_time, "pack": is_float}
    fits["keepbits"] = is_float and array.dtype.kind == "f"
    request = replace(request, **{name: None for name, fit in fits.items() if not fit})
    if meaning.joins_chars:
        request = replace(request, transpose=None)
    if request.codecs is not None:
        fitting = request.chain(factory)
        fitting = [codec for codec in fitting if fits["keepbits"] or not is_lossy(codec)]
        request = replace(request, codecs=[codec for codec in fitting if suits_type(codec, array.dtype)])
    return request


def resolve(
    requests: Mapping[Array, EncodingRequest], target: Factory | None, notes: list[str], progress: Progress | None
) -> Resolved:
    arrays, owners = {}, bounds_owners(array for array, request in requests.items() if request.changes_values)
    for array, request in requests.items():
        with naming(array.path):
            axes, recipe = request.axes(array.dimension_labels), None
            rounding = request.rounding(array.spec, target or array.factory)
            if request.changes_values or rounding:
                clock = clock_of(array, owners.get(array))
                recipe = plan_values(array, request, rounding, clock, target or array.factory, progress)
                change = f"values change by up to {error_text(recipe)}" if recipe.largest_error else "no value changes"
                notes.append(f"{shown_path(array.path)}: {change}.")
            if axes and (doubtful := doubtful_attributes(array.record.attributes, array.ndim)):
                notes.append(_doubt(array.path, doubtful))
        arrays[array] = Transformation(request, axes, recipe)
    return Resolved(arrays, _transposed_groups(arrays, notes, in_place=target is None))


def _doubt(path: str, names: list[str]) -> str:
    return f"{shown_path(path)}: check {', '.join(names)}, which may hold one item per dimension and was not moved."


def _transposed_groups(
    arrays: Mapping[Array, Transformation], notes: list[str], in_place: bool
) -> dict[str, dict[str, Attribute]]:
    moves = {array.path: change.axes for array, change in arrays.items() if change.axes}
    groups: dict[str, dict[str, Attribute]] = {}
    for array, axes in ((array, change.axes) for array, change in arrays.items() if change.axes):
        if in_place and any(moves.get(level) != axes for level in numbered_levels(array)):
            raise _shared_axes(array, paths.parent(array.path))
        image = image_group(array)
        for path in paths.ancestors(array.path) if image is None else [image]:
            if path in groups:
                continue
            attributes = array.store[path].record.attributes
            moved, doubtful = transposed_attributes(attributes, axes), doubtful_attributes(attributes, array.ndim)
            if moved and not all(moves.get(level.path) == axes for level in _described_by(path, array)):
                if path != _nearest_holder(array):
                    moved, doubtful = {}, [*moved, *doubtful]
                elif in_place:
                    raise _shared_axes(array, path)
            groups[path] = moved
            notes += [_doubt(path, doubtful)] * bool(doubtful)
    return groups


def _shared_axes(array: Array, group: str) -> Refusal:
    return Refusal(
        f"{shown_path(array.path)} shares its axes with the other arrays of {shown_path(group)}. "
        "Transpose that group as a whole."
    )


def _nearest_holder(array: Array) -> str:
    image = image_group(array)
    return paths.parent(array.path) if image is None else image


def _described_by(group: str, like: Array) -> list[Array]:
    """The arrays whose axes a group's attributes speak of: its own, or else all of that rank below it."""
    below = [node for node in like.store.walk(group) if isinstance(node, Array) and node.ndim == like.ndim]
    return [array for array in below if _nearest_holder(array) == group] or below
