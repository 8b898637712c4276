"""From a request to a recipe that has been tried on every value."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .. import dtypes
from ..attributes.parsing import parse_number
from ..attributes.value import Attribute, number_text
from ..changes.request import EncodingRequest, parse_dtype
from ..codecs.catalog import CATALOG, Codec
from ..codecs.filters import ValueFilter
from ..codecs.registry import byte_stage
from ..conventions.cf import Meaning
from ..conventions.time import Clock
from ..errors import BadMetadata, Refusal
from ..formats.factory import Factory
from ..formats.netcdf import default_fill
from ..nodes import Array
from ..progress import Progress
from ..text import counted
from .recipe import ValueRecipe
from .survey import survey

_RANGE_NAMES = ("valid_range", "valid_min", "valid_max")
_NAT = np.int64(np.iinfo(np.int64).min)


class _Tally(NamedTuple):
    largest_error: float
    unfit: int
    example: Any
    absent: int
    not_a_number: int
    clashes: int
    range_crossings: int


def plan_values(
    array: Array,
    request: EncodingRequest,
    rounding: list[Codec],
    clock: Clock | None,
    target: Factory,
    progress: Progress | None,
) -> ValueRecipe:
    """`rounding` are the lossy codecs asked for; `clock` is the array's time, or that of the one it bounds."""
    old = array.meaning
    if old.stored.kind not in "biuf" or old.is_bool or old.joins_chars or dtypes.enum_of(old.stored):
        raise Refusal(f"only plain numbers can be stored in another way, and this is {dtypes.type_name(old.dtype)}")
    implied = _implied_markers(array, clock, progress)
    recipe = _outline(array, replace(old, markers=old.markers + implied), request, clock, progress)
    recipe.rounding = _rounding(recipe.new.view, request, rounding)
    _choose_markers(recipe, request)
    if implied and not (recipe.new.view == old.view and implied == [_NAT]):
        _merge_markers(recipe)  # nothing would say that the same number means "no data" in the new form
    recipe.new.valid = _new_range(recipe)

    tally = _tally(array, recipe, target, progress)
    if tally.not_a_number and recipe.new.view.kind in "iu" and recipe.keeps_markers:
        _merge_markers(recipe)
        tally = _tally(array, recipe, target, progress)
    # Dates are read to the microsecond, so less than that is the rounding of the arithmetic.
    noise = 1e-6 / recipe.new.clock.seconds if recipe.time and recipe.new.clock and recipe.new.view.kind == "f" else 0
    recipe.largest_error = tally.largest_error if tally.largest_error > noise else 0.0
    _check(recipe, tally, target, named=bool(request.lossy or request.pack or recipe.rounding))
    recipe.attributes = _attributes(array, recipe, request)
    return recipe


def _implied_markers(array: Array, clock: Clock | None, progress: Progress | None) -> list[Any]:
    """Values in the data that readers take for "no data" with nothing declared: netCDF's default fill, and NaT."""
    old, candidates = array.meaning, []
    if array.factory.is_one_file and "_FillValue" not in array.record.attributes and old.stored.itemsize > 1:
        candidates.append(default_fill(old.stored))
    if clock and old.view == np.int64:
        candidates.append(_NAT)
    candidates = [value.view(old.view) for value in candidates if value is not None]
    found = (
        survey(array.feed(), lambda stored: np.isin(candidates, stored.view(old.view)), progress) if candidates else []
    )
    return [
        value for value, *occurs in zip(candidates, *found, strict=True) if any(occurs) and value not in old.markers
    ]


def _merge_markers(recipe: ValueRecipe) -> None:
    new = recipe.new
    if recipe.keeps_markers:
        usual = np.nan if new.view.kind == "f" else default_fill(new.view)
        declared = [marker for marker in new.markers[:1] if marker != _NAT]
        recipe.keeps_markers, new.markers = False, declared or ([] if usual is None else [new.view.type(usual)])


def _new_range(recipe: ValueRecipe) -> tuple[Any, Any]:
    """The valid range goes the way of the values. A limit that the new type cannot reach no longer limits anything."""

    def moved(limit: Any) -> Any:
        numbers = None if limit is None or recipe.masks_invalid else recipe.old.stored_numbers(limit)
        outcome = None if numbers is None else recipe.outcome(numbers)
        return (
            None
            if outcome is None or outcome.unfit[0] or outcome.absent[0]
            else outcome.stored.view(recipe.new.view)[0]
        )

    if not (recipe.rescales or recipe.rounding or recipe.new.view != recipe.old.view):
        return recipe.old.valid
    low, high = map(moved, recipe.old.valid)
    return (high, low) if (recipe.new.scale or 1) * (recipe.old.scale or 1) < 0 else (low, high)


def error_text(recipe: ValueRecipe) -> str:
    units = recipe.new.clock.unit if recipe.new.clock else recipe.old.units
    return f"{recipe.largest_error:.3g} {units}".strip()


def _outline(
    array: Array, old: Meaning, request: EncodingRequest, clock: Clock | None, progress: Progress | None
) -> ValueRecipe:
    if request.pack and (request.dtype or request.scale is not None or request.offset is not None):
        raise Refusal("best-fit packing chooses the type, scale and offset itself; leave those out")
    type_name = request.pack or request.dtype
    view = dtypes.native(parse_dtype(type_name, old.stored)) if type_name else old.view
    if view.kind == "c" or (request.pack and (view.kind not in "iu" or view.itemsize > 4)):
        raise Refusal(f"values cannot be {'packed into' if request.pack else 'stored as'} {view.name}")
    new = Meaning(view if type_name else old.stored, view, scale=old.scale, offset=old.offset, clock=clock)
    recipe = ValueRecipe(old, new)
    if request.time_units is not None:
        if clock is None:
            raise Refusal(f"its units, {old.units or 'none'}, are no time since a date; to correct them, relabel")
        try:
            new.clock = Clock.parse(request.time_units, clock.calendar)
            if new.clock is None:
                raise ValueError("they need the form “hours since 2000-01-01”")
            recipe.time, recipe.rescales = clock.conversion_to(new.clock), True
        except ValueError as error:
            raise Refusal(f"{request.time_units!r} are no time units: {error}") from None
    if request.scale is not None or request.offset is not None:
        scale = new.scale if request.scale is None else parse_number(str(request.scale), "float64")
        offset = new.offset if request.offset is None else parse_number(str(request.offset), "float64")
        if scale == 0 or not np.isfinite([scale or 1, offset or 0]).all():
            raise Refusal("the scale and offset must be finite, and the scale not zero")
        new.scale, new.offset, recipe.rescales = None if scale == 1 else scale, offset or None, True
    if request.pack:
        recipe.rescales = recipe.masks_invalid = True
        _fit_packing(array, recipe, request, progress)
    return recipe


def _fit_packing(array: Array, recipe: ValueRecipe, request: EncodingRequest, progress: Progress | None) -> None:
    """Spread the data's range over the type's, keeping one end free for the fill value."""

    def extremes(stored: np.ndarray) -> tuple[float, float]:
        values = recipe.exact(stored)[~recipe.is_absent(stored)]
        values = values[np.isfinite(values)]
        return (float(values.min()), float(values.max())) if values.size else (np.inf, -np.inf)

    found = survey(array.feed(), extremes, progress) or [(np.inf, -np.inf)]
    low, high = min(pair[0] for pair in found), max(pair[1] for pair in found)
    low, high = (low, high) if low <= high else (0.0, 0.0)
    new, limits = recipe.new, np.iinfo(recipe.new.view)
    fill = _asked_fill(request, new.view)
    fill = int(fill) if fill is not None else limits.min if limits.min else limits.max
    first, last = (fill + 1, limits.max) if limits.max - fill > fill - limits.min else (limits.min, fill - 1)
    new.markers = [new.view.type(fill)]
    # Float32 factors keep the decoded type at float32, where they are precise enough to hit the range.
    for kind in (
        (np.float32, np.float64) if recipe.old.dtype == np.float32 and new.view.itemsize <= 2 else (np.float64,)
    ):
        with np.errstate(all="ignore"):
            new.scale = kind((high - low) / (last - first - 1) or 1)
            new.offset = kind(low - (first + 0.5 * (high > low)) * float(new.scale))
            ends = np.rint((np.array([low, high]) - float(new.offset)) / float(new.scale))
        if first <= ends[0] and ends[1] <= last:
            return


def _asked_fill(request: EncodingRequest, kind: np.dtype) -> Any:
    if request.fill is None or str(request.fill).strip().lower() == "none":
        return None
    if kind.kind == "b":
        raise Refusal("a bool has no value to spare for a fill value")
    return kind.type(parse_number(str(request.fill), kind.name))


def _choose_markers(recipe: ValueRecipe, request: EncodingRequest) -> None:
    old, new = recipe.old, recipe.new
    if request.pack:
        recipe.keeps_markers = False
    elif request.fill is not None:
        fill = _asked_fill(request, new.view)
        recipe.keeps_markers, new.markers = False, [] if fill is None else [fill]
    else:
        with np.errstate(all="ignore"):
            new.markers = [marker.astype(new.view) for marker in old.markers]
        same = zip(old.markers, new.markers, strict=True)
        if not all(a.item() == b.item() or (a != a and b != b) for a, b in same):
            fill = np.nan if new.view.kind == "f" else default_fill(new.view)
            recipe.keeps_markers, new.markers = False, [] if fill is None else [new.view.type(fill)]


def _rounding(kind: np.dtype, request: EncodingRequest, codecs: list[Codec]) -> tuple[ValueFilter, ...]:
    if request.keepbits is not None:
        bits = int(parse_number(str(request.keepbits), "integer"))
        codecs = [Codec("bitround", {"keepbits": bits}), *codecs]
    stages = []
    for codec in codecs:
        if codec.name in ("bitround", "quantize") and kind.kind != "f":
            raise Refusal(f"{codec.name} works only on floats, and the stored type is {kind.name}")
        settings = {p.name: p.default for p in CATALOG[codec.name].parameters if p.default is not None} | dict(
            codec.settings
        )
        if codec.name == "bitround" and settings["keepbits"] not in range(np.finfo(kind).nmant + 1):
            raise Refusal(f"{kind.name} has {np.finfo(kind).nmant} mantissa bits, so keep from 0 to that many")
        try:
            stage = byte_stage(Codec(codec.name, settings), kind)
        except BadMetadata as error:
            raise Refusal(str(error)) from error
        assert isinstance(stage, ValueFilter)
        if stage.types(kind)[0] != kind:
            raise Refusal(f"{codec.name} must take in the stored type, {kind.name}")
        stages.append(stage)
    return tuple(stages)


def _tally(array: Array, recipe: ValueRecipe, target: Factory, progress: Progress | None) -> _Tally:
    old, new = recipe.old, recipe.new
    taken = replace(new, markers=_taken_values(recipe, target))

    def count(stored: np.ndarray) -> _Tally:
        result, errors, unfit, absent = recipe.outcome(stored)
        real = ~absent & ~unfit
        clashes = taken.is_marker(result) & real & (result == result)
        crossings = (old.is_invalid(stored) != new.is_invalid(result)) & real
        example = old.unpack(stored[unfit][:1])[0] if unfit.any() else None
        counts = (absent.sum(), (absent & ~recipe.is_absent(stored)).sum(), clashes.sum(), crossings.sum())
        return _Tally(float(errors.max(initial=0)), int(unfit.sum()), example, *map(int, counts))

    found = survey(array.feed(), count, progress) or [_Tally(0, 0, None, 0, 0, 0, 0)]
    errors, unfit, examples, *counts = zip(*found, strict=True)
    return _Tally(max(errors), sum(unfit), next((e for e in examples if e is not None), None), *map(sum, counts))


def _taken_values(recipe: ValueRecipe, target: Factory) -> list[Any]:
    """Those that will read as "no data": the fill value or, with none, netCDF's default."""
    new = recipe.new
    default = default_fill(new.stored) if target.is_one_file and new.stored.itemsize > 1 else None
    return new.markers or ([] if default is None else [default.view(new.view)])


def _check(recipe: ValueRecipe, tally: _Tally, target: Factory, named: bool) -> None:
    new = recipe.new
    if tally.unfit:
        raise Refusal(
            f"{counted(tally.unfit, 'value')} would overflow {new.view.name}, such as {number_text(tally.example)}; "
            "choose a wider type, or best-fit packing (--pack)"
        )
    if tally.clashes:
        fill = number_text(_taken_values(recipe, target)[0])
        raise Refusal(
            f"{counted(tally.clashes, 'real value')} would equal the fill value {fill}; choose another (--fill)"
        )
    if tally.range_crossings:
        crossing = counted(tally.range_crossings, "value")
        raise Refusal(f"{crossing} would cross the limits of the valid range; keep more precision, or delete the range")
    if tally.absent and not new.markers and new.view.kind != "f":
        raise Refusal(
            f"{counted(tally.absent, 'masked value')} would become real in {new.view.name}; give a fill value"
        )
    if recipe.largest_error and not named:
        raise Refusal(f"values would change by up to {error_text(recipe)}; to accept that, say so (--lossy)")


def _attributes(array: Array, recipe: ValueRecipe, request: EncodingRequest) -> dict[str, Attribute | None]:
    old, new, present = recipe.old, recipe.new, array.record.attributes
    changed: dict[str, Attribute | None] = {}
    if recipe.rescales:
        for name, factor in (("scale_factor", new.scale), ("add_offset", new.offset)):
            changed[name] = None if factor is None else Attribute.from_numbers(factor)
    if recipe.time and old.clock:
        changed[array.factory.units_name] = Attribute("text", str(request.time_units).strip())
    if new.stored == new.view:
        changed["_Unsigned"] = None
    if "missing_value" in present and not recipe.keeps_markers:
        changed["missing_value"] = None

    if new.valid is not old.valid:
        changed |= _range_attributes(new, as_pair="valid_range" in present)

    # The other attributes that hold stored values go the same way as the values.
    for name in ("flag_values", "flag_masks", "missing_value"):
        numbers = old.stored_numbers(present[name].value) if name in present and name not in changed else None
        if numbers is not None and (recipe.rescales or new.stored != old.stored):
            outcome = replace(recipe, rounding=()).outcome(numbers)
            if outcome.unfit.any():
                raise Refusal(f"its {name} do not fit {new.view.name}; delete that attribute first")
            changed[name] = Attribute.from_numbers(outcome.stored)
    if recipe.time:
        changed["actual_range"] = None
    return {name: value for name, value in changed.items() if value is not None or name in present}


def _range_attributes(new: Meaning, as_pair: bool) -> dict[str, Attribute | None]:
    def attribute(*limits: Any) -> Attribute | None:
        return (
            None
            if any(limit is None for limit in limits)
            else Attribute.from_numbers(np.array(limits).view(new.stored))
        )

    pair = attribute(*new.valid) if as_pair else None
    ends = (None, None) if pair else map(attribute, new.valid)
    return dict(zip(_RANGE_NAMES, (pair, *ends), strict=True))
