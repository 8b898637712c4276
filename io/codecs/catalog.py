"""Codecs as data: their names, roles and settings, in numcodecs' vocabulary and bound to no format."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from ..errors import Refusal


@dataclass(frozen=True)
class Codec:
    name: str
    settings: Mapping[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        """The spelling that `--codec` takes."""
        info = CATALOG.get(self.name)
        if info is None:
            return self.name
        words = [
            _spelled(self.settings[p.name]) if position == 0 else f"{p.name}={_spelled(self.settings[p.name])}"
            for position, p in enumerate(info.parameters)
            if self.settings.get(p.name) is not None
            and (self.settings[p.name] != p.default or (position == 0 and p.default is not None))
        ]
        return f"{self.name}:{','.join(words)}" if words else self.name


def _spelled(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def chain_text(codecs: Iterable[Codec]) -> str:
    return " + ".join(map(str, codecs)) or "none"


class Role(StrEnum):
    FILTER = "filter"
    SHUFFLE = "shuffle"
    COMPRESSOR = "compressor"
    CHECKSUM = "checksum"


@dataclass(frozen=True)
class Parameter:
    """A setting. A default of None is worked out from the array's type."""

    name: str
    kind: type
    default: Any
    help: str
    bounds: tuple[int, int] | None = None
    choices: tuple[Any, ...] = ()

    def parse(self, text: str) -> Any:
        if self.kind is str:
            return text.lower() if self.choices else text
        try:
            return json.loads(text.lower())
        except ValueError:
            return BLOSC_SHUFFLES.get(text.lower(), text)

    def fault(self, value: Any) -> str | None:
        """What the value should have been, if it is not valid."""
        if self.choices:
            valid = type(value) is self.kind and value in self.choices
            return None if valid else "one of " + ", ".join(map(str, self.choices))
        if self.bounds:
            low, high = self.bounds
            return None if type(value) is int and low <= value <= high else f"a whole number from {low} to {high}"
        if type(value) is self.kind or (self.kind is float and (type(value) is int or isinstance(value, float))):
            return None
        return {bool: "true or false", float: "a number", str: "text"}[self.kind]


@dataclass(frozen=True)
class CodecInfo:
    name: str
    role: Role
    summary: str
    parameters: tuple[Parameter, ...] = ()
    lossy: bool = False

    def only(self, *names: str) -> "CodecInfo":
        """This codec in a format that records only some of its settings."""
        return replace(self, parameters=tuple(p for p in self.parameters if p.name in names))


def _level(default: int, low: int, high: int, name: str = "level") -> Parameter:
    return Parameter(name, int, default, "Higher is smaller and slower to write", (low, high))


BLOSC_SHUFFLES = {"noshuffle": 0, "shuffle": 1, "bitshuffle": 2}
_BLOSC = (
    Parameter("cname", str, "lz4", "The compressor inside blosc", choices=("lz4", "lz4hc", "zstd", "zlib", "blosclz")),
    _level(5, 0, 9, "clevel"),
    Parameter("shuffle", int, 1, "0 none, 1 by byte, 2 by bit", choices=(0, 1, 2)),
    Parameter("blocksize", int, 0, "Bytes per internal block; 0 lets blosc choose", (0, 2**30)),
)
_DTYPE = Parameter("dtype", str, None, "The type that goes in")
_ASTYPE = Parameter("astype", str, None, "The type that comes out")

CATALOG = {
    info.name: info
    for info in (
        CodecInfo(
            "zstd",
            Role.COMPRESSOR,
            "Zstandard: small and fast",
            (_level(3, -7, 22), Parameter("checksum", bool, False, "Store a checksum of the content")),
        ),
        CodecInfo("blosc", Role.COMPRESSOR, "Shuffles and compresses in blocks: fastest to read", _BLOSC),
        CodecInfo("gzip", Role.COMPRESSOR, "Deflate with a gzip header: read everywhere", (_level(6, 0, 9),)),
        CodecInfo("zlib", Role.COMPRESSOR, "Deflate with a zlib header, as netCDF uses", (_level(6, 0, 9),)),
        CodecInfo(
            "lz4",
            Role.COMPRESSOR,
            "LZ4: very fast, compresses little",
            (Parameter("acceleration", int, 1, "Higher is faster and larger", (1, 65537)),),
        ),
        CodecInfo("bz2", Role.COMPRESSOR, "bzip2: small and slow", (_level(9, 1, 9),)),
        CodecInfo("lzma", Role.COMPRESSOR, "xz: smallest and slowest", (_level(6, 0, 9, "preset"),)),
        CodecInfo(
            "szip",
            Role.COMPRESSOR,
            "Rice coding for numbers, in HDF5 only",
            (
                Parameter("coding", str, "nn", "nn for smooth data, ec for small values", choices=("nn", "ec")),
                Parameter("pixels_per_block", int, 16, "Elements coded together", choices=(8, 16, 32)),
            ),
        ),
        CodecInfo(
            "shuffle",
            Role.SHUFFLE,
            "Groups the first bytes of all elements, then the second, so that they compress better",
            (Parameter("elementsize", int, None, "Bytes per element", (1, 2**20)),),
        ),
        CodecInfo("delta", Role.FILTER, "Stores differences between neighbours", (_DTYPE, _ASTYPE)),
        CodecInfo("packbits", Role.FILTER, "Stores eight booleans in a byte"),
        CodecInfo(
            "bitround",
            Role.FILTER,
            "Zeroes the low bits of floats",
            (Parameter("keepbits", int, 10, "Mantissa bits to keep", (0, 52)),),
            lossy=True,
        ),
        CodecInfo(
            "quantize",
            Role.FILTER,
            "Rounds floats to decimal digits",
            (Parameter("digits", int, 3, "Digits after the point", (0, 15)), _DTYPE, _ASTYPE),
            lossy=True,
        ),
        CodecInfo(
            "fixedscaleoffset",
            Role.FILTER,
            "Stores round((value − offset) × scale)",
            (Parameter("scale", float, 1, "Multiplier"), Parameter("offset", float, 0, "Subtracted"), _DTYPE, _ASTYPE),
            lossy=True,
        ),
        CodecInfo(
            "astype",
            Role.FILTER,
            "Stores another type",
            (Parameter("encode_dtype", str, None, _ASTYPE.help), Parameter("decode_dtype", str, None, _DTYPE.help)),
            lossy=True,
        ),
        CodecInfo("crc32c", Role.CHECKSUM, "CRC-32C checksum"),
        CodecInfo("fletcher32", Role.CHECKSUM, "Fletcher-32 checksum"),
        CodecInfo("crc32", Role.CHECKSUM, "CRC-32 checksum"),
        CodecInfo("adler32", Role.CHECKSUM, "Adler-32 checksum"),
    )
}


def is_lossy(codec: Codec) -> bool:
    return codec.name in CATALOG and CATALOG[codec.name].lossy


_ALIASES = {"deflate": "zlib", "bzip2": "bz2", "xz": "lzma", "zstandard": "zstd", "gz": "gzip"}


def parse_codecs(words: Iterable[str], allowed: Mapping[str, CodecInfo]) -> tuple[Codec, ...]:
    """Read `zstd:3`, `blosc:zstd,clevel=5` or `none`. Settings without a name go by position."""
    words = [word.strip() for word in words]
    if any(word.lower() in ("none", "raw") for word in words):
        if len(words) > 1:
            raise Refusal("The codec “none” cannot be combined with others. Give it alone, or leave it out.")
        return ()
    return tuple(_parse_codec(word, {**CATALOG, **allowed}) for word in words)


def _parse_codec(word: str, known: Mapping[str, CodecInfo]) -> Codec:
    name, _, rest = word.partition(":")
    name = name.strip().lower().removeprefix("numcodecs.")
    name = _ALIASES.get(name, name)
    if name not in known:
        raise Refusal(f"There is no codec {name!r}. Choose from {', '.join(known)}, or none.")
    parameters = known[name].parameters
    settings = {}
    for position, item in enumerate(filter(str.strip, rest.replace(":", ",").split(","))):
        key, named, text = item.rpartition("=")
        matches = [p for p in parameters if p.name == key.strip().lower()] if named else parameters[position:]
        if not matches:
            takes = ", ".join(p.name for p in parameters) or "no settings"
            raise Refusal(f"{name} has no setting for {item.strip()!r}: it takes {takes}.")
        settings[matches[0].name] = matches[0].parse(text.strip())
    return Codec(name, settings)
