"""Fitting a chain of codecs to what a format offers."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from .. import dtypes
from ..codecs.catalog import CATALOG, Codec, CodecInfo, Role, chain_text
from ..codecs.filters import VALUE_FILTERS, ValueFilter
from ..codecs.registry import byte_stage, with_types
from ..errors import BadMetadata, Refusal
from .fitting import Fitting

_KINDS_FILTERED = {"delta": "iuf", "packbits": "b", "bitround": "f", "quantize": "f", "fixedscaleoffset": "iuf"}
_KINDS_FILTERED |= {"astype": "biuf", "szip": "iuf"}
_STAND_INS = {
    "gzip": ("zlib",),
    "zlib": ("gzip",),
    "crc32c": ("fletcher32",),
    "crc32": ("fletcher32",),
    "adler32": ("fletcher32",),
}
_USUAL_COMPRESSORS = ("zstd", "zlib")


def fit_codecs(fitting: Fitting, offered: Mapping[str, CodecInfo], limit: int, present: tuple[Codec, ...]) -> None:
    """`present` are the array's codecs today: a request may keep those as they are, however unusual."""
    asked = "codecs" in fitting.spec.asked
    dtype, chain = fitting.spec.dtype, []
    for codec in fitting.spec.codecs:
        if codec in present and (asked or _suits(codec, offered, fitting)):
            fitted = codec
        elif asked:
            fitted = _checked(fitting, codec, offered, dtype)
        else:
            fitted = _inherited(fitting, codec, offered, dtype)
        if fitted:
            chain.append(fitted)
            dtype = _type_after(fitted, dtype)
    fitting.spec = replace(fitting.spec, codecs=tuple(chain))
    if tuple(chain) != present:
        _fit_sequence(fitting, offered, limit)


def suits_type(codec: Codec, dtype: np.dtype) -> bool:
    return dtype.kind in _KINDS_FILTERED.get(codec.name, dtype.kind)


def _type_after(codec: Codec, dtype: np.dtype) -> np.dtype:
    if codec.name not in VALUE_FILTERS:
        return dtype
    try:
        stage = byte_stage(codec, dtype)
    except BadMetadata as error:
        raise Refusal(str(error)) from error
    return stage.types(dtype)[1] if isinstance(stage, ValueFilter) else dtype


def _suits(codec: Codec, offered: Mapping[str, CodecInfo], fitting: Fitting) -> bool:
    """Whether an inherited codec will still hold the values exactly."""
    spec = fitting.spec
    if codec.name not in offered or not suits_type(codec, spec.dtype):
        return False
    role = offered[codec.name].role
    if ("dtype" in spec.asked and role == Role.SHUFFLE) or (spec.asked & {"dtype", "endian"} and role == Role.FILTER):
        return False
    if codec.name == "delta" and spec.asked & {"chunks", "order", "shape"}:
        # Differences between other neighbours may round, or overflow a narrower type.
        return spec.dtype.kind != "f" and codec.settings.get("astype") in (None, codec.settings.get("dtype"))
    return not (offered[codec.name].lossy and "values" in spec.asked)


def _checked(fitting: Fitting, codec: Codec, offered: Mapping[str, CodecInfo], dtype: np.dtype) -> Codec:
    if codec.name == "gzip" and "gzip" not in offered and "zlib" in offered:
        fitting.adjust("codecs", "gzip is stored as zlib", f"both are {fitting.title}'s one deflate filter")
        codec = Codec("zlib", codec.settings)
    if codec.name not in offered:
        if not offered:
            raise Refusal(f"{fitting.title} has no codecs; netCDF-4 has")
        nearest = "blosc, which shuffles" if codec.name == "shuffle" else _stand_in(codec, offered)
        advice = f"the nearest is {nearest}" if nearest else f"it has {', '.join(offered)}"
        raise Refusal(f"{fitting.title} has no {codec.name} codec; {advice}")
    if not suits_type(codec, dtype):
        raise Refusal(f"{codec.name} does not work on {dtypes.type_name(dtype)}; leave it out")
    parameters = {parameter.name: parameter for parameter in offered[codec.name].parameters}
    for name, value in codec.settings.items():
        if name not in parameters:
            takes = ", ".join(parameters) or "no settings"
            raise Refusal(f"{codec.name} has no setting {name} in {fitting.title}; it takes {takes}")
        if value is not None and (fault := parameters[name].fault(value)):
            raise Refusal(f"the {name} of {codec.name} must be {fault}, not {value!r}")
    return _completed(codec, offered[codec.name], dtype)


def _completed(codec: Codec, info: CodecInfo, dtype: np.dtype) -> Codec:
    settings = {p.name: codec.settings.get(p.name, p.default) for p in info.parameters}
    return with_types(Codec(codec.name, {k: v for k, v in settings.items() if v is not None}), dtype)


def _stand_in(codec: Codec, offered: Mapping[str, CodecInfo]) -> str | None:
    compresses = codec.name not in CATALOG or CATALOG[codec.name].role == Role.COMPRESSOR
    candidates = (*_STAND_INS.get(codec.name, ()), *(_USUAL_COMPRESSORS if compresses else ()))
    return next((name for name in candidates if name in offered), None)


def _inherited(fitting: Fitting, codec: Codec, offered: Mapping[str, CodecInfo], dtype: np.dtype) -> Codec | None:
    if codec.name == "shuffle" and "shuffle" in offered:
        return with_types(Codec("shuffle"), dtype)
    if not _suits(codec, offered, fitting):
        reason = (
            "it does not suit the new layout or type" if codec.name in offered else f"{fitting.title} cannot write it"
        )
        name = None if codec.name in offered else _stand_in(codec, offered)
        if name is None:
            fitting.adjust("codecs", f"{codec.name} is left out, and the values stay as they read", reason)
            return None
        settings = codec.settings if name in _STAND_INS.get(codec.name, ()) else {}
        fitting.adjust("codecs", f"{codec.name} is replaced by {name}", reason)
        codec = Codec(name, settings)
    settings = dict(codec.settings)
    if codec.name == "blosc" and settings.get("shuffle") == -1:  # "automatic", which v3 and HDF5 cannot say
        settings["shuffle"] = 2 if dtype.itemsize == 1 else 1
    for parameter in offered[codec.name].parameters:
        value = settings.get(parameter.name)
        if value is None or (parameter.name == "level" and value == -1 and codec.name != "zstd"):
            settings[parameter.name] = parameter.default
        elif fault := parameter.fault(value):
            change = f"the {parameter.name} of {codec.name} goes from {value} to {parameter.default}"
            fitting.adjust("codecs", change, f"in {fitting.title} it must be {fault}")
            settings[parameter.name] = parameter.default
    return _completed(Codec(codec.name, settings), offered[codec.name], dtype)


def _fit_sequence(fitting: Fitting, offered: Mapping[str, CodecInfo], limit: int) -> None:
    def role(codec: Codec) -> Role:
        return offered[codec.name].role if codec.name in offered else Role.COMPRESSOR

    def stage(codec: Codec) -> int:
        return {Role.FILTER: 0, Role.SHUFFLE: 1}.get(role(codec), 2)

    chain = fitting.spec.codecs
    # HDF5 shuffles a checksum along with the data; in zarr the extra bytes break the shuffle.
    checksums_anywhere = "szip" in offered
    ordered = [codec for codec in chain if not (checksums_anywhere and role(codec) == Role.CHECKSUM)]
    if ordered != sorted(ordered, key=stage):
        best = tuple(sorted(chain, key=stage))
        fitting.settle(
            "codecs", best, chain_text(best), "filters go first, then shuffle, then compressors and checksums"
        )
    chain = fitting.spec.codecs
    if len(chain) > limit:
        kept = tuple(codec for codec in chain if role(codec) == Role.COMPRESSOR)[:limit]
        fitting.settle("codecs", kept, chain_text(kept), f"{fitting.title} takes at most {limit}")
    for codec in chain:
        width = codec.settings.get("elementsize", 1) if codec.name == "shuffle" else 1
        if isinstance(width, int) and width > 1 and (fitting.spec.dtype.hasobject or fitting.spec.chunk_bytes % width):
            raise Refusal(f"a chunk does not divide into elements of {width} bytes; leave out shuffle's elementsize")
