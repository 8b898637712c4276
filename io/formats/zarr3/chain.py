"""A v3 codec list, taken apart into shard levels and the innermost chain."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ... import dtypes
from ...codecs import filters
from ...codecs.catalog import BLOSC_SHUFFLES, Codec
from ...codecs.pipeline import Pipeline
from ...codecs.registry import byte_stage, byte_stages
from ...codecs.stages import ArrayStage, FixedBytes, Form, Serializer, Transpose, transposition
from ...engine.shards import ShardLevel
from ...errors import BadMetadata
from ...limits import MAX_CODECS, MAX_SHARD_NESTING
from ..dialect import Document, sizes
from .datatypes import extension

SHARDING = "sharding_indexed"
_SERIALIZERS = ("bytes", "vlen-utf8", "vlen-bytes")
_CORE_CODECS = ("gzip", "zstd", "blosc", "crc32c")


def parse_codec(entry: Any) -> Codec:
    name, settings = extension(entry, "each codec")
    if name == "blosc" and isinstance(settings.get("shuffle"), str):
        settings = settings | {"shuffle": BLOSC_SHUFFLES.get(settings["shuffle"], settings["shuffle"])}
    return Codec(name.removeprefix("numcodecs."), {key: value for key, value in settings.items() if key != "id"})


def spell_codec(codec: Codec, itemsize: int) -> Document:
    settings = dict(codec.settings)
    if codec.name == "blosc":
        names = {number: name for name, number in BLOSC_SHUFFLES.items()}
        settings = {"typesize": itemsize if itemsize < 256 else 1} | settings
        settings["shuffle"] = names.get(settings.get("shuffle", 1), "shuffle")
    name = codec.name if codec.name in _CORE_CODECS else f"numcodecs.{codec.name}"
    return {"name": name} if name == "crc32c" else {"name": name, "configuration": settings}


def is_structural(codec: Codec) -> bool:
    """Whether an ArraySpec says this with its order or type rather than among its codecs."""
    return codec.name == "transpose" or codec.name in _SERIALIZERS


@dataclass
class Sharding:
    configuration: Document
    inner: tuple[int, ...]
    order: tuple[int, ...]
    wrapping: list[Codec]

    def level(self) -> ShardLevel:
        index_chain = Chain(self.configuration.get("index_codecs"), len(self.inner) + 1)
        index_pipeline = index_chain.pipeline(index_chain.stored_dtype(np.dtype("<u8")))
        if index_chain.shardings or index_pipeline.encoded_size((1,) * len(self.inner) + (2,)) is None:
            raise BadMetadata("the shard index must have a fixed size, but its codecs compress it")
        location = self.configuration.get("index_location", "end")
        if location not in ("start", "end"):
            raise BadMetadata(f'index_location must be "start" or "end", not {location!r}')
        wrapping = byte_stages(self.wrapping, np.dtype("u1"))
        return ShardLevel(self.inner, self.order, index_pipeline, location == "start", wrapping)


class Chain:
    """Transposes and elementwise filters ahead of a sharding codec count as part of each inner chunk's chain."""

    def __init__(self, entries: Any, rank: int) -> None:
        self.order = tuple(range(rank))
        self.shardings: list[Sharding] = []
        self.codecs: list[Codec] = []
        self._take(entries)

    def _take(self, entries: Any) -> None:
        if not isinstance(entries, list) or not entries:
            raise BadMetadata("codecs must be a list with at least the bytes codec")
        if len(entries) > MAX_CODECS:
            raise BadMetadata(f"it has {len(entries):,} codecs, past the limit of {MAX_CODECS}")
        codecs = [parse_codec(entry) for entry in entries]
        for position, codec in enumerate(codecs):
            if codec.name == SHARDING:
                self._take_sharding(codec, codecs[position + 1 :])
                return
            if codec.name == "transpose":
                codec = Codec("transpose", {"order": self._permutation(codec.settings.get("order"))})
                self.order = tuple(self.order[axis] for axis in codec.settings["order"])
            self.codecs.append(codec)

    def _take_sharding(self, codec: Codec, wrapping: list[Codec]) -> None:
        if len(self.shardings) >= MAX_SHARD_NESTING:
            raise BadMetadata(f"shards are nested deeper than the limit of {MAX_SHARD_NESTING}")
        for ahead in self.codecs:
            if ahead.name not in ("transpose", "bitround", "quantize", "fixedscaleoffset", "astype"):
                raise BadMetadata(f"{ahead.name} ahead of the sharding codec is not supported")
        shape = sizes(codec.settings.get("chunk_shape"), "the inner chunk_shape", 1, len(self.order))
        inner = tuple(shape[self.order.index(axis)] for axis in range(len(shape)))
        self.shardings.append(Sharding(dict(codec.settings), inner, self.order, wrapping))
        self._take(codec.settings.get("codecs"))

    def _permutation(self, order: Any) -> tuple[int, ...]:
        axes = list(range(len(self.order)))
        if order in ("C", "F"):  # a draft's spelling, still met in the wild
            return tuple(axes if order == "C" else axes[::-1])
        if not isinstance(order, list) or not all(type(axis) is int for axis in order) or sorted(order) != axes:
            raise BadMetadata(f"the transpose order {order!r} must name each of the {len(axes)} axes once")
        return tuple(order)

    @property
    def endian(self) -> str:
        endian = next((codec.settings.get("endian") for codec in self.codecs if codec.name == "bytes"), None)
        if endian not in (None, "little", "big"):
            raise BadMetadata(f'endian must be "little" or "big", not {endian!r}')
        return endian or "little"

    def stored_dtype(self, dtype: np.dtype) -> np.dtype:
        return dtype if dtype.hasobject else dtype.newbyteorder("<" if self.endian == "little" else ">")

    def pipeline(self, dtype: np.dtype) -> Pipeline:
        array_stages: list[ArrayStage] = []
        form = Form((1,) * len(self.order), dtypes.native(dtype))
        for position, codec in enumerate(self.codecs):
            if codec.name == "transpose":
                array_stages += transposition(codec.settings["order"])
                continue
            if codec.name in _SERIALIZERS:
                serializer, rest = self._serializer(codec, form.dtype), self.codecs[position + 1 :]
                break
            stage = byte_stage(codec, form.dtype)
            if isinstance(stage, filters.NumberCompressor):
                serializer, rest = FixedBytes(form.dtype), self.codecs[position:]
                break
            if not isinstance(stage, filters.ValueFilter):
                raise BadMetadata(f"{codec.name} works on bytes, so the bytes codec must come before it")
            array_stages.append(filters.ArrayFilter(stage))
            form = array_stages[-1].encoded_form(form)
        else:
            raise BadMetadata("no codec turns the values into bytes; the list needs the bytes codec")
        if misplaced := next((codec for codec in rest if is_structural(codec)), None):
            raise BadMetadata(f"{misplaced.name} cannot come after the values have become bytes")
        if all(isinstance(stage, Transpose) for stage in array_stages):
            array_stages = transposition(self.order)
        return Pipeline(dtype, array_stages, serializer, byte_stages(rest, form.dtype))

    def _serializer(self, codec: Codec, dtype: np.dtype) -> Serializer:
        if dtype.hasobject == (codec.name == "bytes"):
            raise BadMetadata(f"the {codec.name} codec cannot store the type {dtypes.type_name(dtype)}")
        return filters.ObjectSerializer(Codec(codec.name)) if dtype.hasobject else FixedBytes(self.stored_dtype(dtype))
