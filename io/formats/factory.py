"""The attribute factory: the one way from a format-free request to attributes that a format can store."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from .. import paths
from ..attributes.rules import AttributeRules, netcdf_name_fault
from ..attributes.value import Attribute
from ..codecs.catalog import CodecInfo
from ..codecs.pipeline import Pipeline
from ..record import Record
from ..spec import Adjustment, ArraySpec
from .fitting import Fitting
from .fitting_codecs import fit_codecs
from .markers import marked_dtype

METADATA_FILES = ("zarr.json", ".zarray", ".zgroup", ".zattrs", ".zmetadata", "attributes.json")
HIDDEN_FOLDERS = ("__MACOSX", ".git", ".ipynb_checkpoints")


@dataclass(frozen=True, eq=False)
class ArrayAttributes(ABC):
    """An array's metadata, valid for one format. Chunks are read and written through these alone."""

    spec: ArraySpec
    """The array as it is stored."""
    markers: Mapping[str, Attribute] = field(default_factory=dict, kw_only=True)
    """The attributes that go with it to carry meaning: the bool marker, dimension names."""

    @cached_property
    def pipeline(self) -> Pipeline:
        """Raises BadMetadata for a codec that cannot be run."""
        return self._build_pipeline()

    @abstractmethod
    def _build_pipeline(self) -> Pipeline: ...

    def to_spec(self) -> ArraySpec:
        """The array as it is meant, ready for any format's factory."""
        dtype = marked_dtype(self.spec.dtype, self.markers)
        if dtype is None:
            return self.spec
        fill = None if self.spec.fill is None else np.asarray(self.spec.fill, self.spec.dtype)
        fill = None if fill is None else (fill != 0 if dtype.kind == "b" else fill.view(dtype))[()]
        return replace(self.spec, dtype=dtype, fill=fill)

    def with_attributes(self, attributes: Mapping[str, Attribute]) -> "ArrayAttributes":
        """The same encoding, with what the format keeps among the user's attributes read from them."""
        markers = {name: attributes[name] for name in ("dtype",) if name in attributes}
        names = self._dimension_names(attributes)
        if markers == self.markers and names == self.spec.dimension_names:
            return self
        return replace(self, spec=replace(self.spec, dimension_names=names), markers=markers)

    def _dimension_names(self, attributes: Mapping[str, Attribute]) -> tuple[str | None, ...]:
        return self.spec.dimension_names


class Made(NamedTuple):
    attributes: ArrayAttributes
    adjustments: tuple[Adjustment, ...]


class Factory(ABC):
    name: ClassVar[str]
    """As `--to` spells it."""
    title: str
    codecs: Mapping[str, CodecInfo]
    """The codecs that can be written, with their settings and ranges."""
    attributes: AttributeRules
    max_codecs: ClassVar[int] = 8
    has_shards: ClassVar[bool] = False
    has_chunks: ClassVar[bool] = True
    has_groups: ClassVar[bool] = True
    has_strings: ClassVar[bool] = True
    is_one_file: ClassVar[bool] = False
    """True of netCDF, which also declares its dimensions."""
    is_big_endian: ClassVar[bool] = False
    one_unlimited_dimension: ClassVar[bool] = False
    names_attribute: ClassVar[str | None] = None
    """The attribute that holds dimension names, if one does."""
    units_name: ClassVar[str] = "units"
    """The attribute that holds the units of the values."""
    ome_version: ClassVar[str | None] = None
    first_axis_is_x: ClassVar[bool] = False
    """Whether the format's tools list axes as x, y, z rather than z, y, x."""
    orders: ClassVar[tuple[str, ...]] = ("C",)
    """Of "C", "F" and "any"."""

    def create(self, spec: ArraySpec, like: ArrayAttributes | None = None) -> Made:
        """Attributes for this format, with what had to change; or a Refusal.

        `like` is the array's present encoding, when this is an edit: all else in its metadata is kept.
        """
        fitting = Fitting(spec, self.title, is_edit=like is not None)
        if like is None or spec.asked & {"dtype", "endian"}:  # an edit leaves alone a type that is already stored
            self._fit_type(fitting)
        self._fit_layout(fitting)
        fitting.check_layout()
        fit_codecs(fitting, self.codecs, self.max_codecs, like.spec.codecs if like else ())
        self._fit_rest(fitting)
        attributes = self._build(replace(fitting.spec, asked=frozenset()), fitting.markers, like)
        return Made(attributes, tuple(fitting.adjustments))

    def why_no_relabel(self, spec: ArraySpec) -> str | None:
        """Why the codecs that this array's metadata names cannot be corrected, if they cannot."""
        return self.why_no_codecs(spec)

    def why_no_codecs(self, spec: ArraySpec) -> str | None:
        """Why this array cannot have codecs in this format, if it cannot."""
        return None

    def mask_value(self, record: Record, xarray_conventions: bool) -> Any:
        """The stored value that means "no data", wherever this format keeps it."""
        if record.encoding and record.encoding.spec.fill is not None and self.fill_is_mask(xarray_conventions):
            return record.encoding.spec.fill
        return self.attributes.understood(record, "_FillValue").value if "_FillValue" in record.attributes else None

    def names_dimensions(self, record: Record) -> bool:
        """Whether an array has dimension names, as xarray's conventions need. A scalar's are an empty list."""
        spec = record.encoding.spec if record.encoding else None
        is_named_scalar = spec and not spec.rank and (self.names_attribute or "") in ("", *record.attributes)
        return bool(is_named_scalar or (spec and any(spec.dimension_names)))

    def fill_is_mask(self, xarray_conventions: bool) -> bool:
        """Whether the array's own fill value is what means "no data", rather than the attribute `_FillValue`."""
        return False

    def masked_spec(self, spec: ArraySpec, mask: Any, xarray_conventions: bool) -> ArraySpec:
        """The spec with the fill value that goes with a mask, or with having none."""
        if self.fill_is_mask(xarray_conventions):
            masks_nothing = spec.dtype.kind == "f" and spec.fill is not None and np.isnan(spec.fill)
            return spec if mask is None and masks_nothing else replace(spec, fill=mask)
        return replace(spec, fill=mask) if mask is not None and (spec.fill is None or self.is_one_file) else spec

    def mask_attribute(self, record: Record, mask: Any, xarray_conventions: bool) -> Attribute | None:
        """The `_FillValue` that goes with a mask, if one does."""
        if mask is None or (np.isnan(mask) and not self.attributes.holds_nan_fill):
            return None
        is_needless = self.fill_is_mask(xarray_conventions) and not self.needs_fill_attribute(record)
        return None if is_needless else Attribute.from_numbers(mask)

    def needs_fill_attribute(self, record: Record) -> bool:
        """Whether some reader of this array looks only at the attribute, even where the fill value is the mask."""
        return "_FillValue" in record.attributes

    def why_not_in_place(self, record: Record, spec: ArraySpec) -> str | None:
        """Why an encoding that the format allows would still break this array's store."""
        return None

    def with_names(self, encoding: ArrayAttributes, names: tuple[str | None, ...]) -> ArrayAttributes:
        """The same encoding with other dimension names, and with the markers that hold them."""
        return self._build(replace(encoding.spec, dimension_names=names), {}, encoding)

    def node_name_fault(self, name: str) -> str | None:
        if self.is_one_file:
            return netcdf_name_fault(name)
        is_taken = name.lower() in METADATA_FILES or name.endswith(".chunkscope") or name in HIDDEN_FOLDERS
        is_usable = name.strip(".") and "\\" not in name and paths.is_file_name(name)
        return None if is_usable and not is_taken else "a folder of a store cannot have this name"

    def keeps_attribute(self, attribute: Attribute) -> bool:
        """Whether an attribute of a user type can be copied as it is."""
        return False

    @abstractmethod
    def _fit_type(self, fitting: Fitting) -> None: ...

    @abstractmethod
    def _fit_layout(self, fitting: Fitting) -> None: ...

    def _fit_rest(self, fitting: Fitting) -> None:  # noqa: B027 - most formats need nothing more
        pass

    @abstractmethod
    def _build(self, spec: ArraySpec, markers: dict[str, Attribute], like: Any) -> ArrayAttributes: ...
