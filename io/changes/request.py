"""What a user asks of an encoding, in their own words, and what that comes to for one array."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np

from ..attributes.parsing import known_type
from ..attributes.value import NUMBER_TYPES
from ..codecs.catalog import Codec, is_lossy, parse_codecs
from ..engine.grid import largest
from ..errors import Refusal
from ..formats.factory import Factory
from ..formats.fitting import usual_chunks
from ..spec import ArraySpec

Sizes = str | Sequence[int] | Mapping[str, int]
VALUE_FIELDS = ("dtype", "fill", "scale", "offset", "pack", "time_units", "keepbits")
_NONE_WORDS = ("none", "contiguous")


class Command(NamedTuple):
    """What to type to get a change: `chunkscope VERB STORE --node NODE OPTIONS…`."""

    verb: str
    node: str
    options: Sequence[str]


@dataclass(frozen=True)
class EncodingRequest:
    """Each field takes what its command-line option takes, or the Python value. None leaves it as it is."""

    codecs: Sequence[Codec | str] | None = None
    chunks: Sizes | None = None
    shards: Sizes | None = None
    order: str | Sequence[int] | None = None
    endian: str | None = None
    transpose: str | Sequence[int | str] | None = None
    dtype: str | None = None
    fill: str | float | None = None
    scale: str | float | None = None
    offset: str | float | None = None
    pack: str | None = None
    """An integer type, for which the scale, offset and fill value are fitted to the data."""
    time_units: str | None = None
    keepbits: str | int | None = None
    lossy: bool = False
    """Accept that values change. Without it, a re-encode that would change one is refused."""

    def __bool__(self) -> bool:
        return bool(self.given)

    @property
    def given(self) -> dict[str, Any]:
        return {
            f.name: value for f in fields(self) if f.name != "lossy" and (value := getattr(self, f.name)) is not None
        }

    @property
    def changes_values(self) -> bool:
        return not self.given.keys().isdisjoint(VALUE_FIELDS)

    @property
    def named_dimensions(self) -> set[str]:
        sizes = (_parse_sizes(value, name) for name, value in self.given.items() if name in ("chunks", "shards"))
        axes = (_words(value) for name, value in self.given.items() if name in ("order", "transpose"))
        names = {word for words in axes if len(words) > 1 for word in words if not word.isdecimal()}
        return names.union(*(given for given in sizes if isinstance(given, dict)))

    def chain(self, factory: Factory) -> list[Codec]:
        parsed = iter(parse_codecs([codec for codec in self.codecs or () if isinstance(codec, str)], factory.codecs))
        codecs = (next(parsed, None) if isinstance(codec, str) else codec for codec in self.codecs or ())
        return [codec for codec in codecs if codec]

    def rounding(self, spec: ArraySpec, factory: Factory) -> list[Codec]:
        """The lossy codecs that are asked for and not yet there."""
        return [c for c in self.chain(factory) if is_lossy(c) and c.name in factory.codecs and c not in spec.codecs]

    def options(self) -> list[str]:
        """The same request as command-line words."""
        words = []
        for name, value in self.given.items():
            if name == "codecs":
                words += [word for codec in value or ["none"] for word in ("--codec", str(codec))]
            else:
                text, option = spelled(value), "--" + name.replace("_", "-")
                words += [f"{option}={text}"] if text.startswith("-") else [option, text]
        return words + ["--lossy"] * self.lossy

    def __str__(self) -> str:
        parts = [
            " + ".join(map(str, value)) or "no codecs"
            if name == "codecs"
            else f"{name.replace('_', ' ')} {spelled(value)}"
            for name, value in self.given.items()
        ]
        return ", ".join(parts)

    def axes(self, names: Sequence[str]) -> tuple[int, ...] | None:
        """The transpose as axis numbers; None if no axis moves."""
        axes = None if self.transpose is None else _permutation(self.transpose, names, "transpose")
        return None if axes is None or list(axes) == sorted(axes) else axes

    def laid_out(self, spec: ArraySpec, names: Sequence[str], factory: Factory) -> ArraySpec:
        """The spec with the codecs, chunks, shards, order and byte order asked for. Sizes follow any transpose."""
        if self.codecs is not None:
            spec = spec.asking(codecs=tuple(self.chain(factory)))
        if self.chunks is not None:
            usual = largest(spec.chunks or usual_chunks(spec.shape, spec.dtype.itemsize))
            spec = spec.asking(chunks=_shape(self.chunks, names, spec.shape, usual, "chunks"))
        if self.shards is not None:
            if spec.chunks is None:
                spec = replace(spec, chunks=usual_chunks(spec.shape, spec.dtype.itemsize))
            chunks = largest(spec.chunks or ())
            covering = tuple(-(-size // chunk) * chunk for size, chunk in zip(spec.shape, chunks, strict=True))
            spec = spec.asking(shards=_shape(self.shards, names, covering, largest(spec.shards or chunks), "shards"))
        if self.order is not None:
            spec = spec.asking(order=_permutation(self.order, names, "order"))
        if self.endian is not None:
            if self.endian.lower() not in ("little", "big"):
                raise Refusal(f"the byte order is little or big, not {self.endian!r}")
            dtype = (
                spec.dtype
                if spec.dtype.hasobject
                else spec.dtype.newbyteorder("<" if self.endian.lower() == "little" else ">")
            )
            spec = replace(spec, dtype=dtype, asked=spec.asked | {"endian"})
        return spec

    def for_array_among_many(self, spec: ArraySpec, names: Sequence[str], factory: Factory) -> "EncodingRequest":
        """The part of a request for a whole group that applies to one of its arrays."""
        kept: dict[str, Any] = {}
        for name in ("chunks", "shards"):
            sizes = None if getattr(self, name) is None else _parse_sizes(getattr(self, name), name)
            if isinstance(sizes, dict):
                kept[name] = {key: size for key, size in sizes.items() if key in names} or None
            elif sizes is not None and len(sizes) != spec.rank:
                kept[name] = None
        for name in ("order", "transpose"):
            words = _words(getattr(self, name) or "")
            if len(words) > 1:
                named = [word for word in words if not word.isdecimal()]
                if named and len(own := [word for word in words if word in names]) == spec.rank > 1:
                    kept[name] = own
                elif named or len(words) != spec.rank:
                    kept[name] = None
        if factory.has_chunks and factory.why_no_codecs(spec):
            kept["codecs"] = None
        return replace(self, **kept)


def spelled(value: Any) -> str:
    if isinstance(value, Mapping):
        return ",".join(f"{name}={size}" for name, size in value.items())
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _words(value: Any) -> list[str]:
    """The items of `64,64`, `64 x 64`, `(64, 64)` or `time = -1, lat = 32`."""
    if isinstance(value, list | tuple):
        return [str(item) for item in value]
    text = re.sub(r"(?<=\d)\s*[xX×*]\s*(?=-?\d)", ",", spelled(value).strip().strip("()[]").replace("−", "-"))
    return [word for word in re.split(r"[,;\s]+", re.sub(r"\s*=\s*", "=", text)) if word]


def _parse_sizes(value: Sizes, what: str) -> list[int] | dict[str, int] | None:
    words = _words(value)
    if len(words) == 1 and words[0].lower() in _NONE_WORDS:
        return None
    if isinstance(value, Mapping):
        return dict(value)
    try:
        if words and all("=" in word for word in words):
            return {word.rpartition("=")[0]: int(word.rpartition("=")[2]) for word in words}
        return [int(word) for word in words]
    except ValueError:
        raise Refusal(f"{spelled(value)!r} is no shape for {what}; write 64,64,64 or time=-1,lat=32") from None


def _shape(
    value: Sizes, names: Sequence[str], whole: tuple[int, ...], others: tuple[int, ...], what: str
) -> tuple[int, ...] | None:
    """-1 stands for a whole dimension, and one that is not named keeps its size in `others`."""
    sizes = _parse_sizes(value, what)
    if sizes is None:
        return None
    if isinstance(sizes, dict):
        if unknown := sizes.keys() - set(names):
            raise Refusal(f"there is no dimension {min(unknown)!r}; the dimensions are {', '.join(names) or 'none'}")
        sizes = [sizes.get(name, other) for name, other in zip(names, others, strict=True)]
    if len(sizes) != len(names):
        raise Refusal(f"{what} needs {len(names)} sizes, one for each of {', '.join(names) or 'no dimensions'}")
    if any(size < 1 and size != -1 for size in sizes):
        raise Refusal(f"{what} need at least 1 element along each dimension, or -1 for a whole one")
    return tuple(max(1, length) if size == -1 else size for size, length in zip(sizes, whole, strict=True))


def _permutation(value: Any, names: Sequence[str], what: str) -> tuple[int, ...]:
    words, axes = _words(value), tuple(range(len(names)))
    if len(words) == 1 and words[0] not in names and words[0].upper() in ("C", "F", "REVERSE"):
        return axes if words[0].upper() == "C" else axes[::-1]
    order = tuple(names.index(word) if word in names else int(word) if word.isdecimal() else -1 for word in words)
    if sorted(order) != list(axes):
        listed = ", ".join(f"{axis} ({name})" for axis, name in enumerate(names))
        raise Refusal(f"the {what} {spelled(value)!r} must name each axis once, by number or name: {listed}")
    return order


def parse_dtype(text: str, like: np.dtype) -> np.dtype:
    """A number type by name, in the byte order of `like` unless the text gives one."""
    text = text.strip().lower()
    try:
        dtype = np.dtype(known_type(text) if known_type(text) in NUMBER_TYPES else text)
    except (TypeError, ValueError, SyntaxError):
        dtype = None
    if dtype is None or dtype.kind not in "biufc":
        raise Refusal(f"{text!r} is no number type; choose from bool, float16, {', '.join(NUMBER_TYPES)}")
    return dtype if text[0] in "<>" or like.str[0] == "|" else dtype.newbyteorder("<" if like.str[0] == "<" else ">")
