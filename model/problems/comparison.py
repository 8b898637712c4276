"""A node as it is and as a repair would leave it, ready to be shown side by side."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...io import ChunkscopeError, Store
from ...io.changes.base import node_differences
from ...io.checks import Finding, Repair
from ...io.conventions.display import value_text
from ...io.engine.cache import ChunkCache
from ...io.engine.grid import Index, slab_shape, whole
from ...io.errors import explain
from ...io.progress import Progress
from ...io.text import shortened
from ..background import Latest
from ..document import Document
from ..frame import Frame
from ..node_view import NodeView
from ..slicing import Mode, Slicing, first_element

__all__ = ["Comparison", "Finding", "Repair", "Side", "request_comparison"]

_CACHE_BYTES = 2**26
_VALUES_LISTED = 12


@dataclass
class Side:
    caption: str
    frame: Frame | None = None
    text: str = ""
    """What stands in for a picture."""


@dataclass
class Comparison:
    before: Side
    after: Side
    differences: list[str]


def request_comparison(
    loader: Latest,
    document: Document,
    finding: Finding,
    repair: Repair,
    done: Callable[[Comparison], object],
    failed: Callable[[str], object],
) -> None:
    preview = document.preview

    def compare(progress: Progress) -> Comparison:
        chunk = min(finding.chunks, default=None)
        repaired = preview.with_more(repair.changes)
        after, element = _side(document, repaired, finding.node, chunk, None, progress)
        lines = [
            f"{difference.subject}: {shortened(difference.before or '(none)', 150)} → "
            f"{shortened(difference.after or '(none)', 150)}  [{difference.effect}]"
            for path in dict.fromkeys(change.path for change in repair.changes)
            for difference in node_differences(preview[path].record, repaired[path].record)
        ]
        return Comparison(_side(document, preview, finding.node, chunk, element, progress)[0], after, lines)

    loader.request(compare, done, failed)


def _side(
    document: Document, store: Store, path: str, chunk: Index | None, element: Index | None, progress: Progress
) -> tuple[Side, Index | None]:
    """The slice through `element` if the array has it, else through the first chunk that is at fault."""
    view = NodeView.load(document, store, path)
    array = view.array
    if array is None or view.problem or not array.size:
        texts = [f"{name}\n{shortened(text, 4000)}" for name, text in view.node.metadata_text().items()]
        return Side(view.problem or view.headline, text="\n\n".join(texts)), None
    if (
        element is None
        or len(element) != array.ndim
        or any(at >= n for at, n in zip(element, array.shape, strict=True))
    ):
        element = array.grid.origin(chunk) if chunk is not None and chunk in array.grid else first_element(view)
    slicing = Slicing.first_for(view)
    try:
        if slicing.mode == Mode.TABLE:
            return Side(view.headline, text=_first_values(view)), element
        frame = Frame.load(slicing, slicing.box(element), ChunkCache(_CACHE_BYTES), None, progress)
    except ChunkscopeError as error:
        progress.check()
        return Side(view.headline, text=explain(error)), element
    extent = frame.extent and " to ".join(frame.number_text(end) or f"{end:.6g}" for end in frame.extent)
    return Side(f"{view.headline} · {extent or 'no values'}", frame), element


def _first_values(view: NodeView) -> str:
    array = view.array
    assert array
    kept = array.shape[-1:] if array.meaning.joins_chars else ()
    box = whole((*slab_shape(array.shape[: array.ndim - len(kept)], 1, _VALUES_LISTED), *kept))
    values = array.meaning.decode(np.asarray(array.read(box).values))
    return "\n".join(value_text(value, array.meaning) for value in values.ravel())
