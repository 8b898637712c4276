"""Renaming a dimension, wherever its format keeps the name."""

import copy
from dataclasses import dataclass, replace

from .. import paths
from ..attributes.rules import netcdf_name_fault
from ..attributes.value import Attribute
from ..conventions.axes import coordinate_array
from ..conventions.links import bounds_of
from ..conventions.ome import image_group, multiscales_in, objects
from ..errors import Refusal, shown_path
from ..nodes import Array, Node
from ..record import Record
from .attributes import SetAttribute
from .base import Change
from .encoding import with_encoding
from .request import Command


@dataclass(frozen=True, eq=False)
class NameDimensions(Change):
    """Give an array's dimensions these names."""

    names: tuple[str | None, ...]
    command: Command | None = None

    @property
    def summary(self) -> str:
        return f"name the dimensions {', '.join(name or '(none)' for name in self.names)}"

    def _apply(self, record: Record) -> Record:
        if record.encoding is None or len(self.names) != record.encoding.spec.rank:
            raise Refusal("it does not have that many dimensions")
        made = record.factory.with_names(record.encoding, self.names)
        return with_encoding(record, made, {name: value for name, value in made.markers.items() if name != "dtype"})


@dataclass(frozen=True, eq=False)
class RenameDeclaredDimension(Change):
    """In the netCDF group that declares it."""

    name: str
    new_name: str
    command: Command | None = None

    @property
    def summary(self) -> str:
        return f"rename the dimension {self.name} to {self.new_name}"

    def _apply(self, record: Record) -> Record:
        if self.name not in record.dimensions or self.new_name in record.dimensions:
            raise Refusal(f"its dimensions are {', '.join(record.dimensions)}")
        if fault := netcdf_name_fault(self.new_name):
            raise Refusal(fault)
        renamed = {self.new_name if name == self.name else name: size for name, size in record.dimensions.items()}
        return replace(record, dimensions=renamed)


def plan_rename(array: Array, axis: int, new_name: str) -> list[Change]:
    """Rename a dimension in every array that shares it, and in the group metadata that lists it.

    A coordinate array keeps its own name, and the arrays along the dimension then list it under `coordinates`.
    """
    command = Command("attrs", array.path, ["--rename-dimension", f"{axis}={new_name.strip()}"])
    changes = _renaming(array, axis, new_name)
    changes += _coordinate_links(array, axis, [change.path for change in changes if isinstance(change, NameDimensions)])
    return [
        replace(c, command=command) if isinstance(c, NameDimensions | RenameDeclaredDimension) else c for c in changes
    ]


def _coordinate_links(array: Array, axis: int, users: list[str]) -> list[Change]:
    old = array.dimension_names[axis]
    coordinate = coordinate_array(array, old, array.shape[axis]) if old else None
    if coordinate is None or coordinate.name != old:
        return []
    listed = {path: str(array.store[path].attrs.get("coordinates", "")).split() for path in users}
    helpers = {coordinate.path, *(bounds.path for bounds in [bounds_of(coordinate)] if bounds)}
    return [
        SetAttribute(path, "coordinates", Attribute("text", " ".join([*names, coordinate.name])))
        for path, names in listed.items()
        if path not in helpers and coordinate.name not in names
    ]


def _renaming(array: Array, axis: int, new_name: str) -> list[Change]:
    old, new_name, where = array.dimension_names[axis], new_name.strip(), shown_path(array.path)
    if new_name == old:
        return []
    if not new_name or "/" in new_name or new_name in array.dimension_names:
        raise Refusal(f"{where}: a dimension needs a name of its own, with no slash in it.")
    if any(name.startswith("_nczarr") for name in array.attrs):
        raise Refusal(f"{where}: NCZarr lists dimensions in several places. Convert the store to plain zarr first.")
    if array.factory.is_one_file:
        return _declared_rename(array, old, new_name)

    def renamed(other: Array) -> NameDimensions:
        names = list(other.dimension_names)
        for at, name in enumerate(names):
            names[at] = new_name if (name == old if old else at == axis) else name
        return NameDimensions(other.path, tuple(names))

    image, store = image_group(array), array.store
    top = paths.parent(array.path) if image is None else image
    coordinate = coordinate_array(array, old, array.shape[axis]) if old else None
    if coordinate and coordinate.parent is not array.parent:
        raise Refusal(
            f"{where}: its coordinates are in another group, {shown_path(coordinate.path)}, found by this name."
        )
    nodes = [n for n in store.walk(top) if isinstance(n, Array) and image_group(n) == image] if old else [array]
    sharing = [n for n in nodes if old in n.dimension_names and (image is not None or n.parent is array.parent)]
    if (
        any(new_name in other.dimension_names for other in nodes if other in sharing or other.parent is array.parent)
        and old
    ):
        raise Refusal(f"{where}: another array of {shown_path(top)} has a dimension {new_name}. Choose another name.")
    own = [renamed(other) for other in sharing if image is None or any(other.spec.dimension_names)]
    return [*own, *_group_renames(store[top], old, new_name)] if array.path else [*own]


def _declared_rename(array: Array, old: str | None, new_name: str) -> list[Change]:
    def declaring(path: str) -> str | None:
        return next((g for g in paths.ancestors(path) if old in array.store[g].record.dimensions), None)

    group = declaring(array.path)
    if old is None or group is None:
        raise Refusal(f"{shown_path(array.path)}: plain HDF5 declares no dimension here. Convert it to netCDF-4 first.")
    below = list(array.store.walk(group))
    if paths.join(group, new_name) in array.store or any(new_name in node.record.dimensions for node in below):
        raise Refusal(f"{shown_path(group)} has something named {new_name} already. Choose another name.")
    users = [n for n in below if isinstance(n, Array) and old in n.dimension_names and declaring(n.path) == group]
    if any(user.path == paths.join(group, old) and user.ndim > 1 for user in users) and array.factory.has_groups:
        raise Refusal(f"The variable {old} stands for this dimension in the file, so the two cannot be parted.")
    names = [
        NameDimensions(n.path, tuple(new_name if name == old else name for name in n.dimension_names)) for n in users
    ]
    return [RenameDeclaredDimension(group, old, new_name), *names]


def _group_renames(group: Node, old: str | None, new_name: str) -> list[Change]:
    values = copy.deepcopy(dict(group.attrs))
    for holder in (values, *multiscales_in(values)):
        if isinstance(holder.get("axes"), list):
            for axis in objects(holder["axes"]):
                axis["name"] = new_name if axis.get("name") == old else axis.get("name")
            holder["axes"] = [new_name if old and axis == old else axis for axis in holder["axes"]]
    changed = (name for name, value in values.items() if repr(value) != repr(group.attrs[name]))
    return [SetAttribute(group.path, name, Attribute.from_json(values[name])) for name in changed]
