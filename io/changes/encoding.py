"""The two ways to change an encoding, which must never be confused."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import dtypes
from ..attributes.parsing import STORED_TYPE_NAMES, parse_attribute, parse_number
from ..attributes.value import Attribute
from ..conventions.cf import Meaning
from ..conventions.time import Clock
from ..conventions.transposing import transposed_attributes
from ..engine.mapping import ValueMapping
from ..errors import BadMetadata, Refusal
from ..formats.factory import ArrayAttributes
from ..record import Record, Reencoding
from ..spec import ArraySpec
from .base import Change
from .request import Command, EncodingRequest, parse_dtype
from .transformation import Transformation

if TYPE_CHECKING:
    from ..values.recipe import ValueRecipe


@dataclass(frozen=True, eq=False)
class _EncodingChange(Change):
    request: EncodingRequest
    in_image: bool = False
    """Whether the array is a level of an OME image, where xarray's conventions do not hold."""
    asked_of: tuple[str, EncodingRequest] | None = field(default=None, kw_only=True)
    """The node and request that this is one array's share of."""

    @property
    def command(self) -> Command:
        path, request = self.asked_of or (self.path, self.request)
        return Command("recode", path, ["--relabel"] * isinstance(self, Relabel) + request.options())

    def _follows_xarray(self, record: Record) -> bool:
        return record.factory.names_dimensions(record) and not self.in_image


def _encoding_of(record: Record) -> ArrayAttributes:
    if record.encoding is None:
        raise Refusal("it is a group, and only arrays have an encoding")
    return record.encoding


def with_encoding(record: Record, made: ArrayAttributes, changed: Mapping[str, Attribute | None]) -> Record:
    """The record with a new encoding, and with attributes as its format stores them."""
    record, attributes = replace(record, encoding=made), dict(record.attributes)
    for name, attribute in changed.items():
        if attribute is None:
            attributes.pop(name, None)
        elif not (adopted := record.factory.attributes.adopt(record, name, attribute)).same_as(attributes.get(name)):
            attributes[name] = adopted
    return replace(record, attributes=attributes, encoding=made.with_attributes(attributes))


@dataclass(frozen=True, eq=False)
class Relabel(_EncodingChange):
    """The metadata was wrong. The chunks keep their bytes and are read in a new way."""

    has_gaps: bool = True
    """Unless it is known that no chunk is missing, a new fill value has the missing ones written out first."""

    @property
    def summary(self) -> str:
        return f"relabel as {self.request}"

    def _apply(self, record: Record) -> Record:
        encoding, request, factory = _encoding_of(record), self.request, record.factory
        self._check(record, encoding)
        spec = encoding.spec
        if request.dtype is not None:
            spec = _viewed_as(spec, parse_dtype(request.dtype, spec.dtype))
        spec = request.laid_out(spec, spec.dimension_labels, factory)
        made, adjustments = factory.create(spec.asking(codecs=spec.codecs), encoding)  # a relabel never drops a codec
        if request.dtype is not None and made.spec.dtype.name != spec.dtype.name:
            raise Refusal(f"{factory.title} has no {spec.dtype.name}")
        markers = _viewed_markers(record, made.spec.dtype)
        record = with_encoding(replace(record, adjustments=adjustments), made, markers)
        record = with_encoding(record, made, self._meaning_attributes(record))
        return record if request.fill is None else self.with_mask(record)

    def _check(self, record: Record, encoding: ArrayAttributes) -> None:
        given, factory = self.request.given.keys(), record.factory
        if record.reencoding:
            raise Refusal("a re-encode is staged; undo or save it first")
        if rewriting := given & {"transpose", "pack", "keepbits"}:
            raise Refusal(f"{min(rewriting)} rewrites the chunks, so it is a re-encode")
        if "codecs" in given and (reason := factory.why_no_relabel(encoding.spec)):
            raise Refusal(reason)
        if factory.is_one_file and given & {"chunks", "shards"}:
            raise Refusal(f"{factory.title} records where each chunk is, so their shape cannot be mislabelled")
        if factory.is_one_file and self.request.dtype:
            asked = parse_dtype(self.request.dtype, encoding.spec.dtype)
            if asked.itemsize != encoding.spec.dtype.itemsize or encoding.spec.dtype.kind not in "iuf":
                raise Refusal(f"in {factory.title} only a number type of the same size can be read from the same bytes")

    def _meaning_attributes(self, record: Record) -> dict[str, Attribute | None]:
        request, changed = self.request, {}
        for name, value, neutral in (("scale_factor", request.scale, 1), ("add_offset", request.offset, 0)):
            if value is not None:
                attribute = parse_attribute(record, name, str(value))
                changed[name] = None if attribute.value == neutral else attribute
        if request.time_units is not None:
            calendar = record.attributes.get("calendar")
            try:
                if Clock.parse(request.time_units, calendar and calendar.value) is None:
                    raise ValueError("they need the form “hours since 2000-01-01”")
            except ValueError as error:
                raise Refusal(f"{request.time_units!r} are no time units: {error}") from None
            changed[record.factory.units_name] = Attribute("text", request.time_units.strip())
        return changed

    def with_mask(self, record: Record) -> Record:
        """The record with the fill value asked for, wherever its format keeps it."""
        stored, factory, text = _encoding_of(record), record.factory, str(self.request.fill)
        dtype, follows_xarray = stored.spec.dtype, self._follows_xarray(record)
        if dtype.kind not in "iuf":
            raise Refusal(f"only numbers can be given a fill value here, and this is {dtypes.type_name(dtype)}")
        mask = None if text.strip().lower() == "none" else dtype.type(parse_number(text, dtype.name))
        attribute = {"_FillValue": factory.mask_attribute(record, mask, follows_xarray)}
        if not factory.fill_is_mask(follows_xarray):
            return with_encoding(record, stored, attribute)
        # Here the fill value is also what missing chunks read as, and they must go on reading the same.
        made = factory.create(replace(stored.spec, fill=mask), stored).attributes
        moves_gaps = self.has_gaps and _gap_bytes(made.spec) != _gap_bytes(stored.spec)
        return replace(
            with_encoding(record, made, attribute),
            reencoding=Reencoding(stored, ValueMapping()) if moves_gaps else None,
        )


def _gap_bytes(spec: ArraySpec) -> bytes:
    return dtypes.filled((), spec.dtype, spec.fill).tobytes()


def _viewed_markers(record: Record, dtype: np.dtype) -> dict[str, Attribute]:
    """Attributes that hold stored values are the same bytes under the new type, so the same cells stay masked."""
    old, new = dtypes.native(_encoding_of(record).spec.dtype), dtypes.native(dtype)
    if old == new or old.itemsize != new.itemsize or not {old.kind, new.kind} <= set("iuf"):
        return {}
    viewed = {}
    for name in STORED_TYPE_NAMES & record.attributes.keys():
        attribute = record.factory.attributes.understood(record, name)
        numbers = Meaning(old, old).stored_numbers(attribute.value)
        if numbers is not None and (attribute.type == old.name or "f" not in (old.kind, new.kind)):
            viewed[name] = Attribute.from_numbers(numbers.view(new))
    return viewed


def _viewed_as(spec: ArraySpec, dtype: np.dtype) -> ArraySpec:
    fill: Any = None
    if spec.fill is not None and spec.dtype.itemsize == dtype.itemsize and not spec.dtype.hasobject:
        fill = dtypes.filled((1,), spec.dtype, spec.fill).view(dtype)[0]
    return replace(spec.asking(dtype=dtype), fill=fill)


@dataclass(frozen=True, eq=False)
class Reencode(_EncodingChange):
    """The values stay, unless a loss was asked for by name. The chunks are written anew."""

    recipe: "ValueRecipe | None" = None
    """How the numbers change. `plan_recoding` makes it, since that takes a pass over the data."""
    labels: tuple[str, ...] = ()
    """The dimensions' names, where they come from outside the array's own metadata."""

    @property
    def summary(self) -> str:
        return f"re-encode with {self.request}"

    def _apply(self, record: Record) -> Record:
        encoding, factory, recipe = _encoding_of(record), record.factory, self.recipe
        stored, earlier = record.reencoding or (encoding, ValueMapping())
        if recipe is None and (self.request.changes_values or self.request.rounding(encoding.spec, factory)):
            raise Refusal("a change of values must be tried on the data first; get it from plan_recoding")
        labels = self.labels or encoding.spec.dimension_labels
        change = Transformation(self.request, self.request.axes(labels), recipe)
        spec = change.spec(encoding.spec, labels, factory)
        if "codecs" in spec.asked and spec.codecs and (reason := factory.why_no_codecs(spec)):
            raise Refusal(reason)

        changed: dict[str, Attribute | None] = {}
        if change.axes:
            changed |= transposed_attributes(record.attributes, change.axes)
        if recipe:
            follows_xarray = self._follows_xarray(record)
            mask = change.mask(factory.mask_value(record, follows_xarray))
            spec = factory.masked_spec(spec, mask, follows_xarray)
            changed |= {**recipe.attributes, "_FillValue": factory.mask_attribute(record, mask, follows_xarray)}
        made, adjustments = factory.create(spec, encoding)
        if made.spec.unlimited != spec.unlimited:
            raise Refusal(f"in {factory.title} the unlimited dimension must stay first")
        if reason := factory.why_not_in_place(record, made.spec):
            raise Refusal(reason)
        try:
            _ = made.pipeline
        except BadMetadata as error:
            raise Refusal(str(error)) from error

        mapping = earlier.then(change.mapping)
        if mapping.is_identity and made.spec.stores_like(stored.spec):
            return replace(with_encoding(record, stored, {}), reencoding=None, adjustments=())
        return replace(
            with_encoding(record, made, changed), reencoding=Reencoding(stored, mapping), adjustments=adjustments
        )
