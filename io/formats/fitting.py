"""The steps that factories share while they fit a request to their format."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from .. import dtypes
from ..attributes.value import Attribute
from ..engine.grid import largest
from ..errors import Refusal
from ..limits import MAX_CHUNK_BYTES
from ..spec import Adjustment, ArraySpec
from ..text import byte_size, shape_text
from .markers import cast, cf_time_dtype, time_markers

_USUAL_CHUNK_BYTES = 2**21


class Fitting:
    def __init__(self, spec: ArraySpec, title: str, is_edit: bool) -> None:
        self.spec, self.title, self.is_edit = spec, title, is_edit
        self.adjustments: list[Adjustment] = []
        self.markers: dict[str, Attribute] = {}
        for name in ("chunks", "shards", "order", "dimension_names"):
            value = getattr(spec, name)
            if value is not None and len(value) != spec.rank:
                raise Refusal(f"{len(value)} values were given for {name}, but the array has {spec.rank} dimensions")
        if sorted(spec.order) != list(spec.c_order):
            raise Refusal(f"the order {spec.order_name} must name each axis from 0 to {spec.rank - 1} once")
        if any(size < 1 for shape in (spec.chunks, spec.shards) for size in largest(shape or ())):
            raise Refusal("chunks and shards need at least one element along each dimension")

    def adjust(self, subject: str, change: str, reason: str, **fields: Any) -> None:
        """Change something in a way that keeps the meaning, and list it."""
        self.spec = replace(self.spec, **fields)
        self.adjustments.append(Adjustment(subject, change, reason))

    def settle(self, field: str, value: Any, nearest: str, reason: str) -> None:
        """Adjust what was inherited, and refuse what was asked for outright."""
        if field in self.spec.asked:
            raise Refusal(f"{reason}; the nearest valid choice is {nearest}")
        self.adjust(field, f"changed to {nearest}", reason, **{field: value})

    def retype(self, dtype: np.dtype, reason: str, markers: dict[str, Attribute] | None = None) -> None:
        old = self.spec.dtype
        if "dtype" in self.spec.asked:
            raise Refusal(f"{reason}; the nearest valid type is {dtypes.type_name(dtype)}")
        fill = None if self.spec.fill is None else cast(dtypes.filled((1,), old, self.spec.fill), dtype)[0]
        marked = ", marked " + ", ".join(f"{k}={v.text}" for k, v in markers.items()) if markers else ""
        change = f"{dtypes.type_name(old)} is stored as {dtypes.type_name(dtype)}{marked}"
        self.adjust("type", change, reason, dtype=dtype, fill=fill)
        self.markers |= markers or {}

    def refuse_type(self, instead: str) -> Refusal:
        return Refusal(f"{self.title} cannot hold the type {dtypes.type_name(self.spec.dtype)}; {instead} can")

    def plain_numbers_only(self) -> None:
        """For formats with no bool, half float or time types."""
        dtype = self.spec.dtype
        if dtype.kind == "b":
            self.retype(np.dtype("int8"), f"{self.title} has no bool", {"dtype": Attribute("text", "bool")})
        elif dtype.kind == "f" and dtype.itemsize == 2:
            self.retype(np.dtype("float32"), f"{self.title} has no float16")
        elif dtype.kind in "mM":
            if (nameable := cf_time_dtype(dtype)) is None:
                raise self.refuse_type("zarr")
            self.retype(np.dtype("int64"), f"{self.title} has no time type", time_markers(nameable))

    def no_enums(self) -> None:
        if members := dtypes.enum_of(self.spec.dtype):
            base = np.dtype(self.spec.dtype.str)
            flags = {
                "flag_values": Attribute.from_numbers(np.array(list(members.values()), base)),
                "flag_meanings": Attribute("text", " ".join(name.replace(" ", "_") for name in members)),
            }
            self.retype(base, f"{self.title} has no enum type", flags)

    def no_padding(self) -> None:
        dtype = self.spec.dtype
        if dtype.names and dtypes.packed(dtype) != dtype:
            self.retype(dtypes.packed(dtype), f"{self.title} has no padding between fields")

    def big_endian(self) -> None:
        if dtypes.byte_order(self.spec.dtype) == "little":
            if "endian" in self.spec.asked:
                raise Refusal(f"{self.title} is always big-endian")
            big = self.spec.dtype.newbyteorder(">")
            self.adjust("byte order", "changed to big-endian", f"{self.title} has no other", dtype=big)

    def no_shards(self) -> None:
        if self.spec.shards is not None:
            self.settle("shards", None, "no shards", f"{self.title} has no shards (zarr v3 has)")

    def only_orders(self, *orders: tuple[int, ...]) -> None:
        if self.spec.order not in orders:
            names = [replace(self.spec, order=order).order_name for order in orders]
            reason = f"{self.title} stores chunks only in {' or '.join(names)} order"
            self.settle("order", orders[0], f"{names[0]} order", reason)

    def regular_chunks(self) -> None:
        chunks = self.spec.chunks
        if chunks is not None and chunks != largest(chunks):
            self.settle("chunks", largest(chunks), shape_text(largest(chunks)), f"{self.title} has only even chunks")

    def need_chunks(self, reason: str) -> None:
        if self.spec.chunks is None:
            chunks = usual_chunks(self.spec.shape, self.spec.dtype.itemsize)
            if chunks:
                self.settle("chunks", chunks, shape_text(chunks), reason)
            else:
                self.spec = replace(self.spec, chunks=())

    def check_layout(self) -> None:
        if self.spec.chunks is not None and self.spec.chunk_bytes >= MAX_CHUNK_BYTES:
            size, limit = byte_size(self.spec.chunk_bytes), byte_size(MAX_CHUNK_BYTES)
            raise Refusal(f"a chunk would hold {size}, and must stay under {limit}; choose smaller chunks")


def usual_chunks(shape: tuple[int, ...], itemsize: int) -> tuple[int, ...]:
    """Chunks of a megabyte or two that favour no direction."""
    chunks = [max(1, size) for size in shape]
    while math.prod(chunks) * itemsize > _USUAL_CHUNK_BYTES and max(chunks, default=1) > 1:
        longest = chunks.index(max(chunks))
        chunks[longest] = -(-chunks[longest] // 2)
    return tuple(chunks)
