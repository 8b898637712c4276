"""From portable nodes to records that are valid for the target format."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from .. import dtypes, jsontext, paths
from ..attributes.value import Attribute
from ..changes.resolving import naming
from ..errors import Refusal, shown_path
from ..formats.factory import Factory
from ..formats.markers import cast
from ..progress import Progress
from ..record import Dimension, Record
from ..spec import ArraySpec
from ..transfer.feed import Feed
from ..values.survey import survey
from .attributes import fit_attributes
from .dimensions import declare_dimensions
from .hints import HINTS_NAME
from .images import carry_images
from .portable import Portable


@dataclass
class NewNode:
    record: Record
    feed: Feed | None = None
    same_codecs: bool = False
    """Whether chunks that decode alike may be copied as bytes."""
    follows_xarray: bool = False
    other_files: dict[str, Callable[[int, int], bytes | None]] = field(default_factory=dict)
    """By name, a way to read a range of each."""


def fit_nodes(
    nodes: Sequence[Portable], factory: Factory, notes: list[str], progress: Progress | None
) -> list[NewNode]:
    """Parents first, the root at the head."""
    by_path = {node.path: node for node in nodes}
    for node in nodes[1:]:
        if fault := factory.node_name_fault(paths.name(node.path)):
            raise Refusal(
                f"{shown_path(node.path)}: {fault}. Convert the other nodes with --node, or choose another format."
            )
        if node.spec is None and not factory.has_groups:
            raise Refusal(
                f"{shown_path(node.path)} is a group, and {factory.title} has none. "
                "Convert to netcdf4, or one group at a time with --node."
            )
    carry_images(by_path, factory, notes)
    if factory.is_one_file:
        declare_dimensions(by_path, factory)

    fitted = {}
    for node in reversed(nodes):  # a group after its arrays, whose hints it holds
        with naming(node.path):
            fitted[node.path] = _fit_array(node, by_path, factory, progress) if node.spec else _fit_group(node, factory)
            holder = fitted[node.path].record
            fitted[node.path].record = replace(_with_hints(holder, node, nodes), adjustments=tuple(node.adjustments))
    return [fitted[node.path] for node in nodes]


def _fit_group(node: Portable, factory: Factory) -> NewNode:
    record = Record(node.path, factory, dimensions=node.dimensions, user_types=node.user_types)
    if not factory.is_one_file and node.dimensions:
        node.hints.dimensions = {name: list(dimension) for name, dimension in node.dimensions.items()}
    return NewNode(replace(record, attributes=fit_attributes(node, record, {})))


def _fit_array(node: Portable, nodes: Mapping[str, Portable], factory: Factory, progress: Progress | None) -> NewNode:
    assert node.spec and node.feed
    if not factory.has_strings and dtypes.is_text(node.spec.dtype):
        _measure_text(node, progress)
    spec = node.spec
    follows_xarray = (any(spec.dimension_names) or not spec.rank) and not node.in_image
    if not node.names_are_own and factory.fill_is_mask(True):  # names here would make xarray mask the zeros
        spec = replace(spec, dimension_names=())
    made, adjustments = factory.create(factory.masked_spec(spec, node.mask, follows_xarray))
    node.adjustments += adjustments

    dtype = made.spec.dtype
    if made.spec.rank > spec.rank and dtype.kind == "S":
        node.convert(_spelled_out, "as chars")
        _declare_length(nodes[""], made.spec.dimension_labels[-1], made.spec.shape[-1])
    elif dtypes.native(dtype) != dtypes.native(spec.dtype) or dtypes.vlen_of(dtype) is not dtypes.vlen_of(spec.dtype):
        node.convert(partial(cast, dtype=dtype), f"as {dtypes.type_name(dtype)}")
    _hint_at_what_is_lost(node, made.spec, factory)

    own = dict(made.markers)
    if node.mask is not None and not factory.fill_is_mask(follows_xarray):
        own |= _mask_attribute(node, dtype, factory)
    record = Record(node.path, factory, encoding=made, user_types=node.user_types)
    record = replace(record, attributes=fit_attributes(node, record, own))
    return NewNode(record, node.feed, node.stored_codecs is not None, follows_xarray)


def _mask_attribute(node: Portable, dtype: np.dtype, factory: Factory) -> dict[str, Attribute]:
    assert node.spec
    if dtype.kind in "iuf" and node.spec.dtype.kind in "iufmM":
        mask = cast(dtypes.filled((1,), dtypes.native(node.spec.dtype), node.mask), dtype)[0]
        return {"_FillValue": Attribute.from_numbers(mask)}
    if (
        factory.keeps_attribute(user_typed := Attribute(dtypes.type_name(dtype), node.mask))
        and dtype == node.spec.dtype
    ):
        return {"_FillValue": user_typed}
    if isinstance(node.mask, bytes | str):
        text = node.mask.decode("utf-8", "surrogateescape") if isinstance(node.mask, bytes) else str(node.mask)
        if factory.is_one_file and (dtypes.is_text(dtype) or dtype == node.spec.dtype):
            return {"_FillValue": Attribute("text" if dtype.kind == "S" else "string", text)}
        node.hints.array["mask"] = text
    node.adjust("fill value", "only stands for missing chunks", f"readers of {factory.title} mask only numbers")
    return {}


def _hint_at_what_is_lost(node: Portable, made: ArraySpec, factory: Factory) -> None:
    spec = node.spec
    assert spec
    if spec.unlimited and not factory.is_one_file:
        node.hints.array["unlimited"] = [spec.dimension_labels[axis] for axis in sorted(spec.unlimited)]
    if renamed := {
        new: old for old, new in zip(spec.dimension_names, made.dimension_names, strict=False) if new and new != old
    }:
        node.hints.array.setdefault("dimension_names", {}).update(renamed)
    if spec.rank == 0 and made.rank == 1 and made.dtype.kind != "S":
        node.hints.array["scalar"] = True
    if node.user_types and factory.name != "netcdf4":
        node.hints.array["type_name"] = next(iter(node.user_types))
    if (members := dtypes.enum_of(spec.dtype)) and not dtypes.enum_of(made.dtype):
        node.hints.array["enum"] = members


def _measure_text(node: Portable, progress: Progress | None) -> None:
    """Classic netCDF spells text out as chars, so it needs the longest."""
    assert node.spec and node.feed

    def encoded(texts: np.ndarray) -> list[bytes]:
        return [text.encode("utf-8", "surrogateescape") for text in texts.flat]

    lengths = survey(node.feed, lambda texts: max(map(len, encoded(texts)), default=0), progress)
    dtype = np.dtype(f"S{max([2, *lengths])}")
    node.convert(lambda texts: np.array(encoded(texts), dtype).reshape(texts.shape), f"as {dtype}")
    if node.mask is not None:
        node.adjust("fill value", f"the text {node.mask!r} no longer masks", "classic netCDF masks only single chars")
    node.spec, node.mask = replace(node.spec, dtype=dtype, fill=None), None
    node.attributes["_Encoding"] = Attribute("text", "utf-8")


def _spelled_out(texts: np.ndarray) -> np.ndarray:
    return texts.copy(order="C").reshape(-1).view("S1").reshape(*texts.shape, texts.itemsize)


def _declare_length(root: Portable, name: str, size: int) -> None:
    if root.dimensions.setdefault(name, Dimension(size)) != Dimension(size):
        raise Refusal(f"its text needs a dimension {name} of size {size}, but that name is taken")


def _with_hints(record: Record, node: Portable, nodes: Sequence[Portable]) -> Record:
    if node.spec and node.path:
        return record
    arrays = [other for other in nodes if other.spec and other.path and paths.parent(other.path) == node.path]
    hints = {"": node.hints.to_json(), **{paths.name(other.path): other.hints.to_json() for other in arrays}}
    hints = {name: part for name, part in hints.items() if part}
    if not hints:
        return record
    as_json = "json" in record.factory.attributes.types(record)
    attribute = Attribute("json", hints) if as_json else Attribute("text", jsontext.dumps(hints))
    return replace(record, attributes={**record.attributes, HINTS_NAME: attribute})
