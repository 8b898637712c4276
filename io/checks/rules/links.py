"""Attributes that name a variable that is not there."""

import difflib
from collections.abc import Iterator

import numpy as np

from ...engine.grid import whole
from ...nodes import Array
from ..finding import Severity
from ..references import find_node
from ..registry import Fault, Stage, rule
from ..subject import Subject

_LINKS = ("bounds", "climatology", "coordinates", "grid_mapping")
_LONGEST_COMPARED = 1_000_000


@rule("dangling-link", Stage.LINKS, Severity.WARNING, "xarray, GDAL and other CF readers", is_convention=True)
def dangling_link(subject: Subject) -> Iterator[Fault]:
    """`bounds`, `climatology`, `coordinates` or `grid_mapping` names a variable that does not exist. The variables
    that could be meant are offered: bounds that enclose every value, a mapping, or a coordinate of a similar name.
    """
    if not (subject.is_readable and subject.follows_cf and subject.path):
        return
    external = subject.store.root.attrs.get("external_variables")
    for link in _LINKS:
        words = subject.text(link).split()
        is_extended = link == "grid_mapping" and any(word.endswith(":") for word in words)
        for word in dict.fromkeys(words):
            name = word.removesuffix(":") if is_extended else word
            if find_node(subject.node, name) or name in str(external or "").split():
                continue
            if link == "coordinates" and name in subject.array.dimension_names:
                continue
            offers = [
                subject.setting(
                    f"use-{other}",
                    f"Point it at {other}",
                    {link: " ".join(w.replace(name, other) if w == word else w for w in words)},
                )
                for other in _meant(subject, link, name)
                if other not in words
            ]
            if not is_extended:
                rest = " ".join(w for w in words if w != word)
                offers.append(
                    subject.setting(
                        "remove", f"Take {name} out of {link}" if rest else f"Remove {link}", {link: rest or None}
                    )
                )
            yield Fault(f"{link} names {name!r}, and there is no such variable.", offers, topic=f"{link}-{name}")


def _meant(subject: Subject, link: str, name: str) -> list[str]:
    array, others = subject.array, [other for other in subject.siblings() if not other.problem]
    if link == "grid_mapping":
        return [
            other.name
            for other in others
            if not {"grid_mapping_name", "crs_wkt", "spatial_ref"}.isdisjoint(other.attrs)
        ]
    if link != "coordinates":
        return [other.name for other in others if _encloses(other, array)]
    fitting = {o.name.lower(): o.name for o in others if set(o.dimension_names) <= set(array.dimension_names)}
    prefixed = [
        key for key in fitting if len(key) > 1 and (key.startswith(name.lower()) or name.lower().startswith(key))
    ]
    return [fitting[key] for key in dict.fromkeys((*difflib.get_close_matches(name.lower(), fitting), *prefixed))]


def _encloses(bounds: Array, array: Array) -> bool:
    if (bounds.shape[:-1], bounds.dimension_names[:-1]) != (array.shape, array.dimension_names) or not bounds.ndim:
        return False
    if (
        bounds.shape[-1] < 2
        or bounds.size > _LONGEST_COMPARED
        or not {bounds.dtype.kind, array.dtype.kind} <= set("iuf")
    ):
        return False
    edges, values = (
        each.meaning.decode(each.read(whole(each.shape), tolerant=True).values) for each in (bounds, array)
    )
    return bool(np.ma.filled((edges.min(axis=-1) <= values) & (values <= edges.max(axis=-1)), True).all())
