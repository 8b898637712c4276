"""netCDF dimensions as HDF5 dimension scales: making them, and renaming them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...attributes.value import Attribute
from ...record import Dimension
from .attributes import write_attribute
from .hdf5 import NOT_A_VARIABLE, as_stored, as_text, h5
from .writing import create_dataset, new_space, ordered_properties

_ID = "_Netcdf4Dimid"


def make_scale(dataset: Any, label: bytes, dimension_id: int | None) -> None:
    h5.h5ds.set_scale(dataset.id, label)
    if dimension_id is not None:
        write_attribute(dataset, _ID, Attribute.from_numbers(np.int32(dimension_id)), scalar=True)


def create_dimension(group: Any, name: str, dimension: Dimension, dimension_id: int | None) -> Any:
    """The empty dataset that stands for a dimension with no coordinate variable."""
    properties = ordered_properties(h5.h5p.DATASET_CREATE)
    if dimension.unlimited:
        properties.set_chunk((1,))
    space = new_space((dimension.size,), frozenset([0] * dimension.unlimited))
    scale = create_dataset(group, name, h5.h5t.IEEE_F32BE, space, properties)
    make_scale(scale, NOT_A_VARIABLE + b"%10d" % dimension.size, dimension_id)
    return scale


def rename_dimensions(group: Any, before: Mapping[str, Dimension], after: Mapping[str, Dimension]) -> None:
    """Through names that netCDF forbids, so that two dimensions can swap theirs."""
    pairs = [(old, new) for old, new in zip(before, after, strict=True) if old != new]
    for old, _ in pairs:
        if as_stored(as_text(group[old].attrs.get("NAME", ""))).startswith(NOT_A_VARIABLE):
            group.move(old, f" {old}")
        else:
            _part_from_variable(group, old, f" {old}", before[old])
    for old, new in pairs:
        group.move(f" {old}", new)


def _part_from_variable(group: Any, name: str, new_name: str, dimension: Dimension) -> None:
    """A coordinate variable is its dimension's scale. It becomes one more user of a new scale."""
    variable = group[name]
    users = [(group[reference], int(axis)) for reference, axis in variable.attrs.get("REFERENCE_LIST", ())]
    dimension_id = int(np.ravel(variable.attrs[_ID])[0]) if _ID in variable.attrs else None
    for user, axis in users:
        h5.h5ds.detach_scale(user.id, variable.id, axis)
    for key in ("CLASS", "NAME", "REFERENCE_LIST", _ID):
        if key in variable.attrs:
            del variable.attrs[key]
    scale = create_dimension(group, new_name, dimension, dimension_id)
    for user, axis in (*users, (variable, 0)):
        h5.h5ds.attach_scale(user.id, scale.id, axis)
