"""HDF5 attributes, read and written as netCDF-C does."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ... import dtypes
from ...attributes.rules import NETCDF_RESERVED
from ...attributes.value import NUMBER_TYPES, Attribute
from ...errors import explain
from ..netcdf import char_text
from .hdf5 import HDF5_ERRORS, as_stored, as_text, h5


def attribute_names(identifier: Any, properties: Any) -> list[bytes]:
    """In the order that they were made, where the file keeps that."""
    names: list[bytes] = []
    is_ordered = properties.get_attr_creation_order() & h5.h5p.CRT_ORDER_TRACKED
    h5.h5a.iterate(identifier, names.append, index_type=h5.h5.INDEX_CRT_ORDER if is_ordered else h5.h5.INDEX_NAME)
    return names


def read_attributes(node: Any, names: Iterable[bytes]) -> dict[str, Attribute]:
    attributes = {}
    for key in names:
        if (name := as_text(key)) not in NETCDF_RESERVED:
            try:
                attributes[name] = _read(node, key, name)
            except HDF5_ERRORS as error:
                attributes[name] = Attribute("unreadable", explain(error), name)
    return attributes


def _read(node: Any, key: bytes, name: str) -> Attribute:
    identifier = h5.h5a.open(node.id, key)
    kind = identifier.get_type()
    dtype, shape = kind.dtype, identifier.shape
    if dtype.kind == "S":
        # Read as it is stored: HDF5's conversion of a full NUL-terminated string would drop its last character.
        raw = np.zeros(shape or (), dtype)
        if shape is not None:
            identifier.read(raw, kind)
        if raw.size == 1 or dtype.itemsize == 1:
            return Attribute("text", char_text(raw.tobytes()), name)
        return Attribute("string", [char_text(item.tobytes()) for item in raw.flat], name)
    if shape is not None and len(shape) <= 1 and dtype.name in NUMBER_TYPES and not dtype.metadata:
        identifier.read(value := np.empty(shape, dtype))  # as h5py would, at a fifth of the cost
        return Attribute.from_numbers(value, name)
    value = np.empty(0, dtype) if shape is None else node.attrs[key]
    if dtypes.vlen_of(dtype) in (str, bytes):
        texts = [as_text(item) for item in np.ravel(np.asarray(value, object))]
        return Attribute("string", texts[0] if len(texts) == 1 else texts, name)
    if dtype.name in NUMBER_TYPES and len(shape or ()) <= 1:
        return Attribute.from_numbers(value, name)
    if h5.check_dtype(ref=dtype):
        return Attribute("reference", "a link to another HDF5 object", name)
    value = value[0] if shape == (1,) else value
    return Attribute(dtypes.type_name(dtype) + "[]" * (len(shape or ()) > 1), value, name)


@dataclass
class RawAttribute:
    """An attribute in its own HDF5 type, so that one of any type can be copied without being understood."""

    type: Any
    space: Any
    data: np.ndarray

    @classmethod
    def read(cls, owner: Any, name: str) -> "RawAttribute":
        stored = h5.h5a.open(owner, as_stored(name))
        kind, space = stored.get_type(), stored.get_space()
        data = np.zeros(stored.shape or (), f"V{kind.get_size()}")
        if stored.shape is not None and data.size:
            stored.read(data, kind)
        return cls(kind, space, data)

    def write(self, owner: Any, name: str, kind: Any = None) -> None:
        created = h5.h5a.create(owner, as_stored(name), kind or self.type, self.space)
        if created.shape is not None and self.data.size:
            created.write(self.data, self.type)
        created.close()


def write_attribute(node: Any, name: str, attribute: Attribute, scalar: bool = False, kind: Any = None) -> None:
    """`scalar` keeps the shape that plain HDF5 gives single values; netCDF gives them one dimension.

    `kind` is the HDF5 type of a value of a user type.
    """
    if attribute.type == "text":
        data = as_stored(attribute.value) or b"\0" * (name == "_FillValue")
        kind = h5.h5t.C_S1.copy()
        kind.set_size(max(1, len(data)))
        space = h5.h5s.create(h5.h5s.SCALAR if data else h5.h5s.NULL)
        RawAttribute(kind, space, np.array(data, f"S{max(1, len(data))}")).write(node.id, name)
        return
    if attribute.type == "string":
        texts = attribute.value if isinstance(attribute.value, list) else [attribute.value]
        values = np.array([as_stored(text) for text in texts], h5.string_dtype())
    else:
        values = np.atleast_1d(attribute.value)
    if scalar and values.size == 1:
        values = values.reshape(())
    space = h5.h5s.create_simple(values.shape) if values.size else h5.h5s.create(h5.h5s.NULL)
    created = h5.h5a.create(node.id, as_stored(name), kind or h5.h5t.py_create(values.dtype, logical=True), space)
    if values.size:
        created.write(values, kind)
    created.close()


def is_scalar(node: Any, name: str) -> bool:
    if name not in node.attrs:
        return False
    stored = node.attrs.get_id(name)
    return stored.shape == () and stored.dtype.kind != "S"


def edit_attributes(node: Any, wanted: Mapping[str, Attribute]) -> None:
    """HDF5 lists attributes in the order of their creation, so all from the first change onward are made again."""
    names = [as_text(name) for name in node.attrs if name not in NETCDF_RESERVED]
    kept = 0
    for stored, (name, attribute) in zip(names, wanted.items(), strict=False):
        if not stored == name == attribute.stored_as:
            break
        kept += 1
    rest = list(wanted.items())[kept:]
    raw = {name: RawAttribute.read(node.id, a.stored_as) for name, a in rest if a.stored_as}
    scalars = {name for name, _ in rest if name not in raw and is_scalar(node, name)}
    for name in names[kept:]:
        h5.h5a.delete(node.id, as_stored(name))
    for name, attribute in rest:
        if name in raw:
            raw[name].write(node.id, name)
        else:
            write_attribute(node, name, attribute, name in scalars)
