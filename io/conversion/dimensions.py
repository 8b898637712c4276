"""netCDF wants every dimension declared, with one name, one size, and unlimited for all of its users or none."""

from collections.abc import Mapping
from dataclasses import replace

from .. import paths
from ..attributes.rules import netcdf_name_fault
from ..errors import Refusal, shown_path
from ..formats.factory import Factory
from ..record import Dimension
from .attributes import legal_netcdf_name
from .portable import Portable

Key = tuple[str, str]
"""A dimension's group and name."""


def declare_dimensions(nodes: Mapping[str, Portable], factory: Factory) -> None:
    # Coordinates first, so that where sizes conflict the name stays with them.
    arrays = sorted((n for n in nodes.values() if n.spec), key=lambda n: not _is_coordinate(n))
    used = {node: [_declare(nodes, node, axis) for axis in range(node.spec.rank)] for node in arrays if node.spec}
    if factory.one_unlimited_dimension:
        _keep_one_unlimited(nodes, used, factory)
    for node, keys in used.items():
        assert node.spec
        unlimited = frozenset(a for a, (group, name) in enumerate(keys) if nodes[group].dimensions[name].unlimited)
        node.spec = replace(node.spec, dimension_names=tuple(name for _, name in keys), unlimited=unlimited)


def _is_coordinate(node: Portable) -> bool:
    return node.spec is not None and node.spec.dimension_names == (paths.name(node.path),)


def _declare(nodes: Mapping[str, Portable], node: Portable, axis: int) -> Key:
    assert node.spec
    given, size = node.spec.dimension_names[axis], node.spec.shape[axis]
    wanted = node.spec.dimension_labels[axis]
    wanted = legal_netcdf_name(wanted) if netcdf_name_fault(wanted) else wanted
    name, home = wanted, paths.parent(node.path)
    while True:
        group = next((g for g in paths.ancestors(node.path) if name in nodes[g].dimensions), None)
        if group is not None and nodes[group].dimensions[name].size == size:
            break
        clash = nodes.get(paths.join(home, name))
        if group != home and not (clash and clash.spec is None) and not _is_in_use(nodes, home, name, group):
            group = home
            nodes[home].dimensions[name] = Dimension(size)
            break
        name = f"{wanted}_{size}" if name == wanted else name + "_"
    if axis in node.spec.unlimited or size == 0:  # in netCDF only an unlimited dimension can be empty
        nodes[group].dimensions[name] = Dimension(size, True)
    if given and name != given:
        node.hints.array.setdefault("dimension_names", {})[name] = given
        node.adjust(f"dimension {given}", f"is named {name}", "in netCDF a name has one size in a group, and no slash")
    return group, name


def _is_in_use(nodes: Mapping[str, Portable], home: str, name: str, declared_in: str | None) -> bool:
    """Whether declaring the name here would hide an outer dimension from arrays that use it."""
    if declared_in is None:
        return False
    size = nodes[declared_in].dimensions[name].size
    below = (node.spec for node in nodes.values() if node.spec and paths.is_within(node.path, home))
    return any((name, size) in zip(spec.dimension_labels, spec.shape, strict=True) for spec in below)


def _keep_one_unlimited(nodes: Mapping[str, Portable], used: Mapping[Portable, list[Key]], factory: Factory) -> None:
    root = nodes[""]
    not_first = {name for keys in used.values() for _, name in keys[1:]}
    unlimited = sorted(
        (name for name, d in root.dimensions.items() if d.unlimited), key=lambda n: root.dimensions[n].size > 0
    )
    kept = next((name for name in unlimited if name not in not_first), None)
    for name in (name for name in unlimited if name != kept):
        users = [node for node, keys in used.items() if ("", name) in keys]
        if root.dimensions[name].size:
            root.dimensions[name] = Dimension(root.dimensions[name].size)
            root.adjust(
                f"dimension {name}", "gets a fixed size", f"{factory.title} has one unlimited dimension, the first"
            )
            for node in users:
                node.hints.array.setdefault("unlimited", []).append(name)
        elif users:
            raise Refusal(
                f"{shown_path(users[0].path)}: its dimension {name} is empty, and {factory.title} allows that only of "
                "one dimension, which must come first. Convert to netcdf4."
            )
        else:
            del root.dimensions[name]
            root.adjust(
                f"dimension {name}", "is left out", f"it is empty and unused, and {factory.title} has no place for it"
            )
