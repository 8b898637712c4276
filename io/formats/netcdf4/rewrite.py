"""A copy of an HDF5 file with some datasets encoded anew. HDF5 never gives back the space of a deleted one."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from ...attributes.rules import NETCDF_RESERVED
from ...engine.grid import ChunkGrid, box_shape, box_slices, slab_shape
from ...engine.strided import SLAB_BYTES
from ...errors import Refusal, SaveFailed
from ...progress import Progress
from ...record import Record
from ...transfer.digest import values_digest
from .attributes import RawAttribute, is_scalar, write_attribute
from .backend import Netcdf4Backend, read_filters
from .factory import Netcdf4Attributes
from .hdf5 import address, as_stored, as_text, h5
from .sources import ChunkIndex
from .writing import create_dataset, create_file, new_properties, new_space, set_filters


class Rewrite:
    """Objects are made in their original order, which is the order that netCDF lists them in."""

    def __init__(self, backend: Netcdf4Backend, edited: Mapping[str, Record], path: Path, progress: Progress) -> None:
        self._source, self._progress = backend.hdf5, progress
        self._edited = {address(backend.structure.open(name).id): record for name, record in edited.items()}
        self._copies: dict[int, tuple[Any, Any]] = {}
        self._digests: list[tuple[Any, int]] = []  # by reference, since a dimension may yet be renamed
        self.emptied: dict[str, Any] = {}
        """The datasets that are to be re-encoded, by node path: made, but not yet filled."""

        creation = _ordered_like(self._source["/"].id.get_create_plist(), h5.h5p.FILE_CREATE)
        creation.set_userblock(self._source.userblock_size)
        self.file = create_file(path, creation)

    def copy(self) -> None:
        root, new_root = self._source["/"], self.file["/"]
        self._copies[address(root.id)] = root, new_root
        groups = list(self._copy_groups_and_types(root, new_root))
        for group, new_group in groups:
            for link in group:
                if link not in new_group.id:
                    self._copy_link(group, new_group, link)
        for at, (node, new_node) in self._copies.items():
            self._copy_attributes(node, new_node, self._edited.get(at))

    def verify(self, written: Any) -> None:
        for reference, digest in self._digests:
            self._progress.check()
            if _stored_digest(copy := written[reference]) != digest:
                raise SaveFailed(f"{copy.name}: the copy reads back differently. Check the disk and try again.")

    def _copy_groups_and_types(self, group: Any, new_group: Any) -> Iterator[tuple[Any, Any]]:
        """Types first, since a dataset may use one from any group."""
        yield group, new_group
        for link in group:
            node = group[link] if isinstance(group.get(link, getlink=True), h5.HardLink) else None
            if node is None or isinstance(node, h5.Dataset) or address(node.id) in self._copies:
                continue
            if isinstance(node, h5.Datatype):
                node.id.copy().commit(new_group.id, as_stored(link))
            else:
                h5.h5g.create(
                    new_group.id, as_stored(link), gcpl=_ordered_like(node.id.get_create_plist(), h5.h5p.GROUP_CREATE)
                )
            self._copies[address(node.id)] = node, new_group[link]
            if isinstance(node, h5.Group):
                yield from self._copy_groups_and_types(node, new_group[link])

    def _copy_link(self, group: Any, new_group: Any, link: str) -> None:
        kind = group.get(link, getlink=True)
        if not isinstance(kind, h5.HardLink):
            new_group[link] = kind
        elif (at := address(group[link].id)) in self._copies:
            new_group[link] = self._copies[at][1]
        else:
            self._copies[at] = group[link], self._copy_dataset(group[link], new_group, link, self._edited.get(at))

    def _type_for(self, kind: Any) -> Any:
        copies = self._copies.get(address(kind)) if kind.committed() else None
        return copies[1].id if copies else kind.copy()

    def _copy_dataset(self, dataset: Any, new_group: Any, link: str, record: Record | None) -> Any:
        kind, properties = self._type_for(dataset.id.get_type()), dataset.id.get_create_plist()
        if _holds_references(kind) or properties.get_external_count() or properties.get_layout() == h5.h5d.VIRTUAL:
            raise Refusal(
                f"{dataset.name} points at other objects or files, so this file cannot be rewritten in place. "
                "Convert the arrays that you need into a new store."
            )
        encoding = record.encoding if record else None
        if record and record.reencoding:
            assert isinstance(encoding, Netcdf4Attributes)
            if _is_retyped(dataset, encoding):
                kind = h5.h5t.py_create(encoding.spec.dtype, logical=True)
            space = new_space(encoding.spec.shape, encoding.spec.unlimited)
            self.emptied[record.path] = create_dataset(new_group, link, kind, space, new_properties(encoding))
            return self.emptied[record.path]

        if isinstance(encoding, Netcdf4Attributes) and _is_retyped(dataset, encoding):
            kind, properties = h5.h5t.py_create(encoding.spec.dtype), new_properties(encoding)
        if dataset.chunks:
            set_filters(
                properties, encoding.filters if isinstance(encoding, Netcdf4Attributes) else read_filters(properties)
            )
        copy = create_dataset(new_group, link, kind, dataset.id.get_space(), properties)
        self._progress.begin(f"Copying {dataset.name}", dataset.id.get_storage_size())
        self._digests.append((copy.ref, _stored_digest(dataset, copy, self._progress)))
        return copy

    def _copy_attributes(self, node: Any, new_node: Any, record: Record | None) -> None:
        for name in map(as_text, node.attrs):
            if record is None or name in NETCDF_RESERVED:
                self._copy_attribute(node, name, new_node, name, record)
        for name, attribute in record.attributes.items() if record else ():
            if attribute.stored_as:
                self._copy_attribute(node, attribute.stored_as, new_node, name, record)
            else:
                write_attribute(new_node, name, attribute, is_scalar(node, name))

    def _copy_attribute(self, node: Any, name: str, new_node: Any, new_name: str, record: Record | None) -> None:
        stored = h5.h5a.open(node.id, as_stored(name))
        per_axis = name in ("DIMENSION_LIST", "DIMENSION_LABELS", "_Netcdf4Coordinates")
        axes = record.reencoding.mapping.axes if per_axis and record and record.reencoding else None
        if not _holds_references(stored.get_type()):
            raw = RawAttribute.read(node.id, name)
            raw.data = raw.data[list(axes)] if axes else raw.data
            raw.write(new_node.id, new_name, self._type_for(raw.type))
            return
        values = np.zeros(stored.shape, stored.dtype)
        stored.read(values)
        if name == "REFERENCE_LIST":
            values = self._users_of_scale(values)
        values = self._repointed(values[list(axes)] if axes else values)
        space = h5.h5s.create_simple(values.shape)
        h5.h5a.create(new_node.id, as_stored(new_name), self._type_for(stored.get_type()), space).write(values)

    def _users_of_scale(self, entries: np.ndarray) -> np.ndarray:
        """A scale lists its users with their axes, which a transpose moves."""
        dataset, axis = entries.dtype.names or ("dataset", "dimension")
        for entry in entries:
            record = self._edited.get(self._target(entry[dataset]) or 0)
            if record and record.reencoding and record.reencoding.mapping.axes:
                entry[axis] = record.reencoding.mapping.axes.index(entry[axis])
        return entries

    def _target(self, reference: Any) -> int | None:
        try:
            return address(h5.h5r.dereference(reference, self._source.id)) if reference else None
        except (KeyError, ValueError):
            return None  # its target was deleted

    def _repointed(self, value: Any) -> Any:
        if isinstance(value, h5.RegionReference):
            raise Refusal("The file holds HDF5 region references, so it cannot be rewritten in place. Convert it.")
        if isinstance(value, h5.Reference):
            copies = self._copies.get(self._target(value) or 0)
            return copies[1].ref if copies else h5.Reference()
        if isinstance(value, np.ndarray) and value.dtype.hasobject:
            for name in value.dtype.names or ():
                self._repointed(value[name])
            for index in () if value.dtype.names else np.ndindex(value.shape):
                value[index] = self._repointed(value[index])
        return value


def _is_retyped(dataset: Any, encoding: Netcdf4Attributes) -> bool:
    return encoding.spec.dtype.kind in "iuf" and encoding.spec.dtype != dataset.dtype


def _ordered_like(original: Any, kind: Any) -> Any:
    properties = h5.h5p.create(kind)
    properties.set_link_creation_order(original.get_link_creation_order())
    properties.set_attr_creation_order(original.get_attr_creation_order())
    return properties


def _holds_references(kind: Any) -> bool:
    if isinstance(kind, h5.h5t.TypeCompoundID):
        return any(_holds_references(kind.get_member_type(member)) for member in range(kind.get_nmembers()))
    if isinstance(kind, h5.h5t.TypeVlenID | h5.h5t.TypeArrayID):
        return _holds_references(kind.get_super())
    return isinstance(kind, h5.h5t.TypeReferenceID)


def _stored_digest(dataset: Any, copy: Any = None, progress: Progress | None = None) -> int:
    """A digest of what a dataset stores, copying it on the way if asked. Nothing is decoded that need not be."""
    digest, kind = xxhash.xxh3_64(), dataset.id.get_type()
    if dataset.shape is None or not dataset.id.get_storage_size():
        return 0
    on_heap = dataset.dtype.hasobject
    grid = ChunkGrid(dataset.shape, dataset.chunks or slab_shape(dataset.shape, kind.get_size(), SLAB_BYTES))
    for chunk in sorted(c for c in ChunkIndex(dataset).entries if c in grid) if dataset.chunks else grid:
        if dataset.chunks and not on_heap:
            mask, data = dataset.id.read_direct_chunk(grid.origin(chunk))
            if copy is not None:
                copy.id.write_direct_chunk(grid.origin(chunk), data, mask)
            digest.update(repr((chunk, mask)).encode() + data)
            size = len(data)
        else:
            box, space = grid.box(chunk), dataset.id.get_space()
            if box:
                space.select_hyperslab(grid.origin(chunk), box_shape(box))
            raw, memory = np.zeros(box_shape(box), f"V{kind.get_size()}"), h5.h5s.create_simple(box_shape(box))
            dataset.id.read(memory, space, raw, kind)
            if copy is not None:
                copy.id.write(memory, space, raw, copy.id.get_type())
            digest.update(_heap_digest(dataset, box) if on_heap else raw.tobytes())
            size = math.prod(raw.shape) * raw.itemsize
        if progress:
            progress.advance(size)
    return digest.intdigest()


def _heap_digest(dataset: Any, box: Any) -> bytes:
    """The raw form of variable-length values is pointers, so compare the values themselves."""
    values = np.empty(1, object)
    values[0] = dataset[box_slices(box)]
    return str(values_digest(values)).encode()
