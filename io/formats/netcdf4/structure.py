"""netCDF's groups, variables and dimensions, recovered from HDF5's links and dimension scales."""

import operator
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ... import paths
from ...errors import explain
from ...limits import MAX_TREE_DEPTH
from ...links import TOO_MANY_LINKS, Visits
from .hdf5 import HDF5_ERRORS, NON_COORDINATE, NOT_A_VARIABLE, address, as_stored, as_text, h5, our_dtype

_MAX_SOFT_LINKS = 16  # as in HDF5


@dataclass(eq=False)
class Scale:
    """A dimension."""

    name: str
    group: str
    size: int
    unlimited: bool
    dimension_id: int | None
    measured: bool = False


@dataclass
class Member:
    link: str
    is_group: bool = False
    problem: str | None = None
    dataset_id: Any = None


@dataclass
class Listing:
    group: Any
    address: int
    members: dict[str, Member] = field(default_factory=dict)
    scales: dict[int, Scale] = field(default_factory=dict)
    types: dict[str, np.dtype] = field(default_factory=dict)
    type_ids: dict[str, Any] = field(default_factory=dict)
    growable: list[str] = field(default_factory=list)
    """Links to variables with an unlimited dimension."""

    def add(self, name: str, member: Member) -> None:
        self.members[paths.node_name(name, self.members)] = member


class Structure:
    def __init__(self, file: Any, run: Callable[[Callable[[], None]], None] = operator.call) -> None:
        """`run` is a remote file's `PagedFile.run`, so that a group is not started over for each page."""
        self._file, self._run = file, run
        self._listings: dict[str, Listing] = {}
        self._lock = threading.RLock()
        self._visits = Visits()
        # Following references is slow, and netCDF-C too goes by the ids.
        self._followed: dict[tuple[str, tuple[int, ...]], tuple[Scale | None, ...]] = {}

    def member(self, path: str) -> Member | None:
        if not path:
            return Member("/", is_group=True)
        above = self.member(paths.parent(path))
        if above is None or not above.is_group or above.problem:
            return None
        return self.listing(paths.parent(path)).members.get(paths.name(path))

    def open(self, path: str) -> Any:
        member = self.member(path)
        assert member
        if member.dataset_id is not None:
            return h5.Dataset(member.dataset_id, readonly=True)
        return self.listing(paths.parent(path)).group[member.link] if path else self._file["/"]

    def listing(self, path: str) -> Listing:
        with self._lock:
            if path not in self._listings:
                group = self.open(path)
                listing = Listing(group, address(group.id))
                for link in group:
                    try:
                        self._run(partial(self._add, listing, path, link))
                    except HDF5_ERRORS as error:
                        listing.add(as_text(link), Member(link, problem=f"HDF5 cannot open it ({explain(error)})"))
                self._listings[path] = listing
            return self._listings[path]

    def _add(self, listing: Listing, path: str, link: str) -> None:
        name, encoded = as_text(link), as_stored(link)
        if self._leaves_file(listing.group, encoded):
            listing.add(name, Member(link, problem="it is a link into another file, which is not followed"))
            return
        identifier = h5.h5o.open(listing.group.id, encoded)
        if isinstance(identifier, h5.h5t.TypeID):
            listing.types[name], listing.type_ids[name] = our_dtype(identifier.dtype), identifier
        elif isinstance(identifier, h5.h5g.GroupID):
            above = [listing.address, *(self._listings[ancestor].address for ancestor in paths.ancestors(path))]
            problem = "it is a link to a group that contains it" if address(identifier) in above else None
            if len(above) > MAX_TREE_DEPTH:
                problem = f"it lies deeper than the limit of {MAX_TREE_DEPTH} groups"
            elif not (problem or self._visits.admit(address(identifier), paths.join(path, name))):
                problem = TOO_MANY_LINKS
            listing.add(name, Member(link, True, problem))
        else:
            self._add_dataset(listing, path, link, identifier)

    def _leaves_file(self, group: Any, link: bytes) -> bool:
        """Follows the link step by step, since HDF5 would open another file on the way."""
        steps, hops = [link], 0
        while steps:
            kind = group.id.links.get_info(name := steps.pop()).type
            if kind == h5.h5l.TYPE_HARD:
                group = group[name] if steps else group
                if not isinstance(group, h5.Group):
                    raise ValueError("its link leads through something that is no group")
            elif kind != h5.h5l.TYPE_SOFT:
                return True
            elif (hops := hops + 1) > _MAX_SOFT_LINKS:
                raise ValueError("its links lead round in a loop")
            else:
                target = group.id.links.get_val(name)
                group = self._file if target.startswith(b"/") else group
                steps += [step for step in reversed(target.split(b"/")) if step not in (b"", b".")]
        return False

    def _add_dataset(self, listing: Listing, path: str, link: str, identifier: Any) -> None:
        name = as_text(link)
        limits = identifier.get_space().get_simple_extent_dims(True) or ()
        if limits and h5.h5ds.is_scale(identifier):
            attributes = h5.Dataset(identifier).attrs
            dimension_id = int(np.ravel(attributes["_Netcdf4Dimid"])[0]) if "_Netcdf4Dimid" in attributes else None
            unlimited = limits[0] == h5.h5s.UNLIMITED
            listing.scales[address(identifier)] = Scale(name, path, identifier.shape[0], unlimited, dimension_id)
            if as_text(attributes.get("NAME", "")).startswith(NOT_A_VARIABLE.decode()):
                return
        if h5.h5s.UNLIMITED in limits:
            listing.growable.append(link)
        listing.add(name.removeprefix(NON_COORDINATE), Member(link, dataset_id=identifier))

    def scales_of(self, group: str, dataset: Any) -> list[Scale | None]:
        """The dimension along each axis, where the file names one."""
        visible = [self.listing(path).scales for path in (group, *paths.ancestors(group))]
        attributes, rank = dataset.attrs, len(dataset.shape)
        found: list[Scale | None] = []
        with suppress(*HDF5_ERRORS):  # a dangling reference leaves the axes unnamed
            ids = _dimension_ids(dataset.id)
            if ids and (group, ids) in self._followed:
                found = list(self._followed[group, ids])
            elif "DIMENSION_LIST" in attributes:
                found = [self._scale_at(visible, r[-1]) if len(r) else None for r in attributes["DIMENSION_LIST"]]
                if ids == tuple(scale and scale.dimension_id for scale in found):
                    self._followed[group, ids] = tuple(found)
            elif ids:
                by_id = {scale.dimension_id: scale for scales in visible for scale in scales.values()}
                found = [by_id.get(number) for number in ids]
        if len(found) != rank:
            found = [None for _ in range(rank)]
        if rank and found[0] is None:
            found[0] = visible[0].get(address(dataset.id))
        return found

    def _scale_at(self, visible: list[dict[int, Scale]], reference: Any) -> Scale | None:
        target = h5.h5r.dereference(reference, self._file.id)
        at = address(target)
        for scales in visible:
            if at in scales:
                return scales[at]
        group = paths.parent(as_text(h5.h5i.get_name(target)).strip("/"))
        return self.listing(group).scales.get(at) if self.member(group) else None

    def length(self, scale: Scale) -> int:
        """An unlimited dimension is as long as the longest variable along it."""
        with self._lock:
            if scale.unlimited and not scale.measured:
                for path, listing in self._below(scale.group):
                    for dataset in (listing.group[link] for link in listing.growable):
                        for other, size in zip(self.scales_of(path, dataset), dataset.shape, strict=True):
                            if other:
                                other.size = max(other.size, size) if other.unlimited else other.size
                for sibling in self.listing(scale.group).scales.values():
                    sibling.measured = True
            return scale.size

    def _below(self, path: str) -> Iterator[tuple[str, Listing]]:
        yield path, self.listing(path)
        for name, member in self.listing(path).members.items():
            if member.is_group and not member.problem:
                yield from self._below(paths.join(path, name))

    def type_name(self, group: str, kind: Any) -> str | None:
        for path in (group, *paths.ancestors(group)):
            for name, declared in self.listing(path).type_ids.items():
                if declared == kind:
                    return name
        return None


def _dimension_ids(identifier: Any) -> tuple[int, ...]:
    if not h5.h5a.exists(identifier, b"_Netcdf4Coordinates"):
        return ()
    stored, ids = h5.h5a.open(identifier, b"_Netcdf4Coordinates"), np.empty(0, np.int32)
    with suppress(*HDF5_ERRORS):
        stored.read(read := np.empty(stored.shape, np.int32), h5.h5t.NATIVE_INT32)
        ids = read.ravel()
    return tuple(ids.tolist())
