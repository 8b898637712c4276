"""The selected node, with everything loaded that the GUI thread will ask of it."""

import itertools
from collections import deque
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..io import Array, ChunkscopeError, Node, Store
from ..io.conventions.axes import Axis, axes_of
from ..io.conventions.pyramid import Tier, pyramid_of
from ..io.errors import shown_path
from ..io.remote.errors import CannotList
from ..io.remote.url import Url
from ..io.summary import Link, columns, encoding_chain, headline
from ..io.text import counted

if TYPE_CHECKING:
    from .document import Document

_NODES_SEARCHED = 200
_ARRAYS_PROBED = 8
_REMOTE_LISTINGS = 4


@dataclass(eq=False)
class NodeView:
    document: "Document"
    node: Node
    problem: str | None
    headline: str
    axes: list[Axis] = field(default_factory=list)
    chain: list[Link] = field(default_factory=list)
    tiers: list[Tier] = field(default_factory=list)
    """The array, then the coarser levels of its pyramid."""
    unlisted: str = ""
    """Why what a group holds is not known."""
    storage: str = ""
    """An array's format, chunks and codecs."""

    @classmethod
    def load(cls, document: "Document", preview: Store, path: str) -> "NodeView":
        node = preview[path]
        if isinstance(node, Array):
            axes = axes_of(node)
            line = headline(node, [axis.name for axis in axes])
            tiers = [] if node.problem else pyramid_of(node)
            *_, chunks, codecs = columns(node)
            parts = node.factory.title, "chunks " * bool(node.spec.chunks) + chunks, codecs
            storage = " · ".join(filter(None, parts))
            return cls(document, node, node.problem, line, axes, encoding_chain(node), tiers, storage=storage)
        if node.problem:
            return cls(document, node, node.problem, f"{node.factory.title} · cannot be read")
        try:
            children = node.children()
        except CannotList as error:
            return cls(document, node, None, f"{node.factory.title} group", unlisted=str(error))
        arrays = sum(isinstance(child, Array) for child in children)
        counts = f"{counted(arrays, 'array')}, {counted(len(children) - arrays, 'group')}"
        return cls(document, node, None, f"{node.factory.title} group · {counts}")

    @property
    def path(self) -> str:
        return self.node.path

    @property
    def title(self) -> str:
        return self.document.name + (" " + shown_path(self.path).replace("/", "/ ", 1) if self.path else "")

    @property
    def array(self) -> Array | None:
        return self.node if isinstance(self.node, Array) else None

    def is_same_node(self, other: "NodeView | None") -> bool:
        """Whether a view may keep its zoom and choices: only a staged change or a save lies between the two."""
        return (
            other is not None
            and (other.document, other.path) == (self.document, self.path)
            and [(axis.name, axis.size) for axis in other.axes] == [(axis.name, axis.size) for axis in self.axes]
        )


def first_to_show(store: Store) -> str:
    """The array that a newcomer most likely came for: the largest picture near where the store was opened."""
    pending, arrays, seen = deque([store[store.opened_at]]), [], 0
    # On a server, each group that is listed is a round trip before the first picture.
    listings = _REMOTE_LISTINGS if isinstance(store.location, Url) else _NODES_SEARCHED
    while pending and seen < _NODES_SEARCHED:
        node, seen = pending.popleft(), seen + 1
        if isinstance(node, Array):
            arrays.append(node)
        elif listings and not (arrays and isinstance(store.location, Url)):
            listings -= 1
            try:
                pending += node.children()
            except ChunkscopeError:
                continue
    helpers = {str(a.attrs.get(key, "")) for a in arrays for key in ("bounds", "climatology")}
    helpers |= {name for array in arrays for name in str(array.attrs.get("coordinates", "")).split()}

    def appeal(array: Array) -> tuple[object, ...]:
        is_data = (array.name not in helpers and array.dimension_names != (array.name,)) or not array.path
        is_picture = min(2, sum(size > 1 for size in array.shape))
        return array.size > 0, array.dtype.kind in "biufc", is_data, is_picture, array.size

    ranked = sorted(arrays, key=appeal, reverse=True)
    pictures = [array for array in ranked[:_ARRAYS_PROBED] if appeal(array)[:4] == appeal(ranked[0])[:4]]
    return next((array.path for array in itertools.chain(filter(_has_data, pictures), ranked)), store.opened_at)


def _has_data(array: Array) -> bool:
    try:
        return array.source.is_remote or next(array.source.present(), None) is not None
    except (ChunkscopeError, OSError):
        return False
