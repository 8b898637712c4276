"""Dimension names and sizes that do not fit the array, or the arrays beside it."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from ... import jsontext
from ...attributes.value import Attribute
from ...conventions.ome import find_multiscale
from ...formats.zarr2.factory import is_nczarr_key
from ...formats.zarr2.metadata import DIMENSIONS_KEY
from ...nodes import Array, Group
from ...text import counted, shape_text
from ..finding import Severity
from ..layout import shape_updates
from ..registry import Fault, Offer, Stage, rule
from ..subject import Subject
from ..values import gap_value

_REFUSED = "xarray refuses the whole group"
_MOST_OFFERS = 4


def _named_arrays(subject: Subject) -> list[Array]:
    """The arrays of a zarr group that xarray's conventions apply to. Empty if none has dimension names."""
    if not (subject.format.startswith("zarr") and isinstance(subject.node, Group)):
        return []
    arrays = [n for n in subject.node.children() if isinstance(n, Array) and find_multiscale(n) is None]
    return arrays if any(any(array.spec.dimension_names) for array in arrays) else []


def naming(subject: Subject, names: Sequence[str]) -> Offer:
    summary = f"Name the dimensions {', '.join(names)}" if names else "Give it an empty list of names"
    if subject.format == "zarr3":
        return subject.editing("-".join(names) or "none", summary, {"dimension_names": list(names)})
    return subject.setting("-".join(names) or "none", summary, {DIMENSIONS_KEY: Attribute("json", list(names))})


def _likely_names(array: Array, others: Sequence[Array], given: Sequence[Any]) -> list[tuple[str, ...]]:
    """Names whose lengths match: first as another array has them, or as given, then in any other way."""
    lengths = {
        n: size for o in others if o is not array for n, size in zip(o.spec.dimension_names, o.shape, strict=True) if n
    }
    texts = [name for name in given if isinstance(name, str) and name]
    found: list[Any] = [
        o.spec.dimension_names for o in others if o.shape == array.shape and all(o.spec.dimension_names)
    ]
    found = [
        *itertools.islice(itertools.combinations(texts, array.ndim), 64),
        *[(array.name,)] * (array.ndim == 1 and array.name in lengths),
        *found,
    ]
    options = [
        [n for n, length in lengths.items() if length == size] or [f"{array.name or 'dim'}_{axis}"]
        for axis, size in enumerate(array.shape)
    ]
    found += itertools.islice(itertools.product(*options), 64)
    found.append(tuple(f"{array.name or 'dim'}_{axis}" for axis in range(array.ndim)))
    fitting = (
        names
        for names in found
        if len(set(names)) == array.ndim
        and all(lengths.get(n, size) == size for n, size in zip(names, array.shape, strict=True))
    )
    return sorted(dict.fromkeys(fitting), key=lambda names: len(set(names) - lengths.keys()))[:_MOST_OFFERS]


@rule("dimension-names", Stage.LINKS, Severity.ERROR, _REFUSED)
def dimension_names(subject: Subject) -> Iterator[Fault]:
    """A zarr array lacks dimension names although the arrays beside it have them, or has more or fewer names than
    dimensions. The names of dimensions whose lengths match are offered.
    """
    if not subject.format.startswith("zarr"):
        return
    named, is_lone_array = _named_arrays(subject), not subject.path and subject.is_readable
    for array in [subject.node] if is_lone_array else subject.node.children():
        if not isinstance(array, Array) or _is_fully_named(own := subject.about(array)):
            continue
        given = own.declared_names
        if given is not None and not (isinstance(given, list) and len(given) == array.ndim):
            if own.is_readable and own.scan.damaged and not own.scan.sound:
                continue  # its shape may be at fault, which its own finding says
            message = f"Its dimension names are {jsontext.dumps(given)}, but it has {counted(array.ndim, 'dimension')}."
        elif array in named:
            message = "It lacks dimension names, though the arrays beside it have them."
        else:
            continue
        texts = given if isinstance(given, list) else given.replace(",", " ").split() if isinstance(given, str) else []
        yield Fault(message, [naming(own, names) for names in _likely_names(array, named, texts)], node=array.path)


def _is_fully_named(subject: Subject) -> bool:
    """xarray wants even a v2 scalar to have its empty list of names."""
    if subject.array.ndim:
        return all(subject.array.spec.dimension_names)
    is_nczarr = any(map(is_nczarr_key, (*subject.attrs, *subject.array_document)))
    return subject.format == "zarr3" or subject.declared_names == [] or is_nczarr


@rule("dimension-sizes", Stage.LINKS, Severity.ERROR, _REFUSED)
def dimension_sizes(subject: Subject) -> Iterator[Fault]:
    """Arrays of one zarr group give one dimension different lengths, as after an append that skipped some. A short
    array can be lengthened, so that its new cells read as its fill value, or its dimensions can be named otherwise.
    Nothing is ever cut.
    """
    arrays, lengths = _named_arrays(subject), dict[str, Counter[int]]()
    for array in arrays:
        for name, size in zip(array.spec.dimension_names, array.shape, strict=True):
            if name:
                # A coordinate speaks for its dimension.
                lengths.setdefault(name, Counter())[size] += len(arrays) if array.name == name else 1
    usual = {
        name: max(counts, key=lambda size, counts=counts: (counts[size], size)) for name, counts in lengths.items()
    }
    for array in arrays:
        names, own = array.spec.dimension_names, subject.about(array)
        longest = [max(lengths[name]) if name else size for name, size in zip(names, array.shape, strict=True)]
        is_odd = any(name and size != usual[name] for name, size in zip(names, array.shape, strict=True))
        renamings = [n for n in _likely_names(array, arrays, ()) if set(n) == set(names)] if is_odd else []
        if renamings and tuple(renamings[0]) != names:
            yield Fault(
                f"Its dimensions are named {', '.join(map(str, names))}, but its shape, "
                f"{shape_text(array.shape)}, fits them in another order.",
                [naming(own, renamings[0])],
                node=array.path,
            )
        elif longest != list(array.shape) and not any(_is_permuted(other, usual) for other in arrays):
            axis = next(axis for axis, size in enumerate(array.shape) if size != longest[axis])
            name = str(names[axis])
            other = next(
                o for o in arrays if (name, longest[axis]) in zip(o.spec.dimension_names, o.shape, strict=True)
            )
            summary = (
                f"Lengthen it to {shape_text(longest)}; the new cells read as "
                f"{gap_value(own) if array.dtype.kind in 'biuf' else 'its fill value'}"
            )
            apart = [
                f"{n}_{size}" if size != most else str(n)
                for n, size, most in zip(array.dimension_labels, array.shape, longest, strict=True)
            ]
            yield Fault(
                f"Its dimension {name} has length {array.shape[axis]:,}, but {longest[axis]:,} in {other.name}.",
                [own.editing("lengthen", summary, shape_updates(own, longest)), naming(own, apart)],
                node=array.path,
            )


def _is_permuted(array: Array, usual: dict[str, int]) -> bool:
    sizes = [usual.get(name or "", size) for name, size in zip(array.spec.dimension_names, array.shape, strict=True)]
    return sizes != list(array.shape) and sorted(sizes) == sorted(array.shape)


@rule("repeated-dimension", Stage.LINKS, Severity.NOTE, "xarray warns; tensorstore refuses it in zarr v3")
def repeated_dimension(subject: Subject) -> Iterator[Fault]:
    """An array has the same dimension twice, as a covariance matrix may."""
    names = [name for name in subject.array.spec.dimension_names if name] if subject.is_readable else []
    if len(set(names)) < len(names):
        yield Fault(f"Its dimensions, {', '.join(names)}, repeat a name.")


@rule("n5-axis-count", Stage.LINKS, Severity.WARNING, "tensorstore and neuroglancer refuse the dataset")
def n5_axis_count(subject: Subject) -> Iterator[Fault]:
    """An N5 dataset's `axes`, `units` or `resolution` does not have one entry for each dimension."""
    rank = subject.array.ndim if subject.format == "n5" and subject.is_readable else None
    for name in ("axes", "units", "resolution"):
        value = subject.attrs.get(name)
        if rank is None or value is None or (isinstance(value, list) and len(value) == rank):
            continue
        if name == "units" and isinstance(value, str):
            # One unit for the values is what converters from netCDF write.
            yield Fault(
                f"units is the text {value!r}, where N5's readers expect a unit for each axis.", (), Severity.NOTE, name
            )
            continue
        offers = [subject.setting("remove", f"Remove {name}", {name: None})]
        if isinstance(value, list):
            extra = {"axes": [f"dim_{axis}" for axis in range(rank)], "units": [""] * rank, "resolution": [1] * rank}[
                name
            ]
            fitted = (value + extra[len(value) :])[:rank]
            offers.insert(
                0, subject.setting("fit", f"Set {name} to {jsontext.dumps(fitted)}", {name: Attribute("json", fitted)})
            )
        yield Fault(
            f"{name} is {jsontext.dumps(value)}, but the dataset has {counted(rank, 'dimension')}.", offers, topic=name
        )
