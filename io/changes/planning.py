"""From a request about a node to the changes that it comes to. Unlike the changes themselves, this reads."""

from dataclasses import replace
from typing import NamedTuple

from ..conventions.ome import find_multiscale
from ..conversion.readers import readers_lost
from ..engine.source import REMOTE_GLANCE
from ..errors import DamagedChunk, Refusal, shown_path
from ..nodes import Array, Group, Node
from ..progress import Progress
from ..store import Store
from ..transfer.estimate import spread
from .attributes import SetAttribute
from .base import Change, encoding_changed
from .encoding import Reencode, Relabel
from .request import EncodingRequest
from .resolving import Resolved, resolve, share_out

_CHUNKS_TRIED = 8


class Recoding(NamedTuple):
    changes: list[Change]
    notes: list[str]


def plan_recoding(node: Node, request: EncodingRequest, relabel: bool, progress: Progress | None = None) -> Recoding:
    """For a group, each array below it takes the part of the request that applies to it."""
    if not request:
        raise Refusal("Nothing was asked for. Give --codec, --chunks or another part of the encoding.")
    below = list(node.store.walk(node.path)) if isinstance(node, Group) else [node.store.array(node.path)]
    arrays = [array for array in below if isinstance(array, Array) and (relabel or not array.problem or array is node)]
    notes = [f"{shown_path(n.path)} is left as it is: {n.problem}." for n in below if n.problem and n not in arrays]
    requests = share_out(node, arrays, request, None, notes, relabel)
    if relabel:
        return Recoding(
            [replace(_relabel(array, own), asked_of=(node.path, request)) for array, own in requests.items()], notes
        )

    resolved = resolve(requests, None, notes, progress)
    changes: list[Change] = [
        Reencode(
            array.path,
            change.request,
            find_multiscale(array) is not None,
            change.recipe,
            array.dimension_labels,
            asked_of=(node.path, request),
        )
        for array, change in resolved.arrays.items()
    ]
    changes += _group_changes(resolved)
    after = node.store.with_more(changes)
    notes += readers_lost([(array.record, after[array.path].record) for array in resolved.arrays])
    return Recoding(changes, notes)


def _relabel(array: Array, request: EncodingRequest) -> Relabel:
    has_gaps = request.fill is None or bool(array.problem) or not array.feed().is_dense
    return Relabel(array.path, request, find_multiscale(array) is not None, has_gaps)


def _group_changes(resolved: Resolved) -> list[Change]:
    return [
        SetAttribute(path, name, attribute)
        for path, attributes in resolved.groups.items()
        for name, attribute in attributes.items()
    ]


def check_relabels(preview: Store) -> None:
    if doubt := relabel_doubt(preview):
        raise Refusal(f"{doubt} To save the label anyway, use --force.")


def relabel_doubt(preview: Store) -> str | None:
    """A relabel under which no chunk can be read was most likely meant as a re-encode."""
    for path in preview.edited_paths:
        array = preview[path]
        if not isinstance(array, Array) or not encoding_changed(preview.stored_record(path), array.record):
            continue
        if not array.record.reencoding and (failure := relabel_failure(array)):
            return (
                f"{shown_path(path)}: its chunks cannot be read under the new label ({failure}). "
                "A relabel leaves the bytes as they are; a re-encode converts them."
            )
    return None


def relabel_failure(array: Array) -> str | None:
    """Why chunks cannot be read, if none of those tried can."""
    if array.problem:
        return array.problem
    reader, failure = array.stored, None
    source = reader.source
    stored = source.survey(REMOTE_GLANCE).chunks if source.is_remote else source.present()
    for chunk in spread((chunk for chunk, _ in stored), _CHUNKS_TRIED):
        try:
            reader.read(reader.source.grid.box(chunk))
            return None
        except DamagedChunk as damage:
            failure = damage.cause
    return failure
