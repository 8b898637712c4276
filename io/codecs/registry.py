"""From a codec's description to the stage that runs it."""

import lzma
from collections.abc import Sequence

import numpy as np

from ..errors import BadMetadata, explain
from ..limits import MAX_CODECS, MAX_ELEMENT_BYTES
from . import compressors, filters
from .catalog import Codec
from .stages import ByteStage, Shuffle

_COMPRESSORS = {
    kind.name: kind
    for kind in (
        *(compressors.Zlib, compressors.Gzip, compressors.Bzip2),
        *(compressors.Zstd, compressors.Blosc, compressors.Lz4),
    )
}


def byte_stages(codecs: Sequence[Codec], dtype: np.dtype) -> list[ByteStage]:
    if len(codecs) > MAX_CODECS:
        raise BadMetadata(f"it has {len(codecs):,} codecs, past the limit of {MAX_CODECS}")
    stages = []
    for codec in codecs:
        stages.append(stage := byte_stage(codec, dtype))
        if isinstance(stage, filters.ValueFilter):
            dtype = stage.types(dtype)[1]
    return stages


def byte_stage(codec: Codec, dtype: np.dtype) -> ByteStage:
    try:
        stage = _build(codec, dtype)
    except Exception as error:  # each library has its own exceptions for bad settings
        raise BadMetadata(f"the settings of the codec {codec.name} are not valid ({explain(error)})") from error
    if stage is None:
        raise unknown_codec(codec.name)
    return stage


def unknown_codec(name: str) -> BadMetadata:
    if name == "pickle":
        return BadMetadata("the pickle codec would run code from the store, so it is never decoded")
    return BadMetadata(f"the codec {name!r} is unknown; if the name is a mistake, relabel the codecs")


def _build(codec: Codec, dtype: np.dtype) -> ByteStage | None:
    name, settings = codec.name, codec.settings
    if name in _COMPRESSORS:
        return _COMPRESSORS[name](settings)
    if name == "lzma":
        return compressors.Lzma(settings, settings.get("format", lzma.FORMAT_XZ), settings.get("filters"))
    if name == "shuffle":
        # netCDF-C writes 0, or "0", for the size of the array's own elements.
        width = int(settings.get("elementsize", 4)) or dtype.itemsize
        if not 0 < width <= MAX_ELEMENT_BYTES:
            raise ValueError(f"no element has {width} bytes")
        return Shuffle(width)
    if name in compressors.CHECKSUMS:
        usual = "start" if name in ("crc32", "adler32") else "end"
        return compressors.Checksum(name, (settings.get("location") or usual) == "start")
    if name in filters.VALUE_FILTERS:
        return filters.ValueFilter(with_types(codec, dtype))
    if name in filters.OPAQUE_CODECS:
        return filters.LibraryStage(codec)
    if name in filters.IMAGE_CODECS:
        return filters.ImageStage(codec)
    if name in ("zfpy", "pcodec"):
        return filters.NumberCompressor(name, dtype, settings)
    return None


def with_types(codec: Codec, incoming: np.dtype) -> Codec:
    """Fill in the settings that follow from the type of the elements that reach the codec."""
    implied: dict[str, str | int] = {}
    if codec.name in ("delta", "fixedscaleoffset", "quantize"):
        implied = {"dtype": incoming.str}
    elif codec.name == "astype":
        implied = {"encode_dtype": incoming.str, "decode_dtype": incoming.str}
    elif codec.name == "shuffle":
        implied = {"elementsize": 1 if incoming.hasobject else incoming.itemsize}
    return Codec(codec.name, {**codec.settings, **{k: v for k, v in implied.items() if not codec.settings.get(k)}})
