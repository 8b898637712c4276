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
from ..formats.netcdf import default_fill
from ..nodes import Array
from ..progress import Progress
from ..text import counted
from .recipe import ValueRecipe
from .survey import survey

_RANGE_NAMES = ("valid_range", "valid_min", "valid_max")


class _Tally(NamedTuple):
    largest_error: float
    unfit: int
    example: Any
    absent: int
    not_a_number: int
    clashes: int


def plan_values(
    array: Array, request: EncodingRequest, rounding: list[Codec], clock: Clock | None, progress: Progress | None
) -> ValueRecipe:
    """`rounding` are the lossy codecs asked for; `clock` is the array's time, or that of the one it bounds."""
    old = array.meaning
    if old.stored.kind not in "biuf" or old.is_bool or old.joins_chars or dtypes.enum_of(old.stored):
        raise Refusal(f"only plain numbers can be stored in another way, and this is {dtypes.type_name(old.dtype)}")
    recipe = _outline(array, request, clock, progress)
    recipe.rounding = _rounding(recipe.new.view, request, rounding)
    _choose_markers(recipe, request)

    tally = _tally(array, recipe, progress)
    if tally.not_a_number and recipe.new.view.kind in "iu" and recipe.keeps_markers:
        recipe.keeps_markers = False
        recipe.new.markers = recipe.new.markers[:1] or [default_fill(recipe.new.view)]
        tally = _tally(array, recipe, progress)
    # Dates are read to the microsecond, so less than that is the rounding of the arithmetic.
    noise = 1e-6 / recipe.new.clock.seconds if recipe.time and recipe.new.clock and recipe.new.view.kind == "f" else 0
    recipe.largest_error = tally.largest_error if tally.largest_error > noise else 0.0
    _check(recipe, tally, named=bool(request.lossy or request.pack or recipe.rounding))
    recipe.attributes = _attributes(array, recipe, request)
    return recipe


def error_text(recipe: ValueRecipe) -> str:
    units = recipe.new.clock.unit if recipe.new.clock else recipe.old.units
    return f"{recipe.largest_error:.3g} {units}".strip()


def _outline(array: Array, request: EncodingRequest, clock: Clock | None, progress: Progress | None) -> ValueRecipe:
    old = array.meaning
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
        recipe.rescales = True
        _fit_packing(array, recipe, request, progress)
    return recipe


def _fit_packing(array: Array, recipe: ValueRecipe, request: EncodingRequest, progress: Progress | None) -> None:
    """Spread the data's range over the type's, keeping one end free for the fill value."""

    def extremes(stored: np.ndarray) -> tuple[float, float]:
        values = recipe.exact(stored)[~recipe.old.is_marker(stored)]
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


def _tally(array: Array, recipe: ValueRecipe, progress: Progress | None) -> _Tally:
    def count(stored: np.ndarray) -> _Tally:
        result, errors, unfit, absent = recipe.outcome(stored)
        clashes = recipe.new.is_marker(result) & ~absent & ~unfit & (result == result)
        example = recipe.old.unpack(stored[unfit][:1])[0] if unfit.any() else None
        counts = (absent.sum(), (absent & ~recipe.old.is_marker(stored)).sum(), clashes.sum())
        return _Tally(float(errors.max(initial=0)), int(unfit.sum()), example, *map(int, counts))

    found = survey(array.feed(), count, progress) or [_Tally(0, 0, None, 0, 0, 0)]
    errors, unfit, examples, *counts = zip(*found, strict=True)
    return _Tally(max(errors), sum(unfit), next((e for e in examples if e is not None), None), *map(sum, counts))


def _check(recipe: ValueRecipe, tally: _Tally, named: bool) -> None:
    new = recipe.new
    if tally.unfit:
        raise Refusal(
            f"{counted(tally.unfit, 'value')} would overflow {new.view.name}, such as {number_text(tally.example)}; "
            "choose a wider type, or best-fit packing (--pack)"
        )
    if tally.clashes:
        fill = number_text(new.markers[0])
        raise Refusal(
            f"{counted(tally.clashes, 'real value')} would equal the fill value {fill}; choose another (--fill)"
        )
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

    # Attributes that hold stored values go the same way as the values.
    unrounded = replace(recipe, rounding=())
    for name in (*_RANGE_NAMES, "flag_values", "flag_masks", "missing_value"):
        numbers = old.stored_numbers(present[name].value) if name in present and name not in changed else None
        if numbers is not None and (recipe.rescales or new.stored != old.stored):
            outcome = unrounded.outcome(numbers)
            if name not in _RANGE_NAMES and outcome.unfit.any():
                raise Refusal(f"its {name} do not fit {new.view.name}; delete that attribute first")
            # A limit that the new type cannot reach, or one that is turned around, no longer limits anything.
            is_void = outcome.unfit.any() or (name in _RANGE_NAMES and (new.scale or 1) * (old.scale or 1) < 0)
            changed[name] = None if is_void else Attribute.from_numbers(outcome.stored)
            if is_void and _masks_by_range(array):
                raise Refusal(f"its {name} masks values, and cannot be said in the new type; delete it first")
    if recipe.time:
        changed["actual_range"] = None
    return {name: value for name, value in changed.items() if value is not None or name in present}


def _masks_by_range(array: Array) -> bool:
    meaning = array.meaning
    return any(
        survey(array.feed(), lambda s: bool((np.ma.getmaskarray(meaning.decode(s)) & ~meaning.is_marker(s)).any()))
    )
