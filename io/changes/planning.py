"""From a request about a node to the changes that it comes to. Unlike the changes themselves, this reads."""

from typing import NamedTuple

from ..errors import DamagedChunk, Refusal, shown_path
from ..nodes import Array, Group, Node
from ..progress import Progress
from ..store import Store
from ..transfer.estimate import spread
from .base import Change, encoding_changed
from .encoding import Reencode, Relabel
from .request import EncodingRequest

_CHUNKS_TRIED = 8


class Recoding(NamedTuple):
    changes: list[Change]
    notes: list[str]


def plan_recoding(node: Node, request: EncodingRequest, relabel: bool, progress: Progress | None = None) -> Recoding:
    """For a group, each array below it takes the part of the request that applies to it."""
    if not request:
        raise Refusal("Nothing was asked for. Give --codec, --chunks or another part of the encoding.")
    kind = Relabel if relabel else Reencode
    if not isinstance(node, Group):
        return Recoding([kind(node.path, request)], [])
    plan, used = Recoding([], []), set()
    for below in node.store.walk(node.path):
        if isinstance(below, Array) and (relabel or not below.problem):
            own = request.for_array_among_many(below.spec, below.dimension_labels, below.factory)
            used |= own.given.keys()
            if own:
                plan.changes.append(kind(below.path, own))
            elif request.codecs and (reason := below.factory.why_no_codecs(below.spec)):
                plan.notes.append(f"{shown_path(below.path)} is left as it is: {reason}.")
        elif below.problem:
            plan.notes.append(f"{shown_path(below.path)} is left as it is: {below.problem}.")
    if unused := request.given.keys() - used:
        why = " ".join(plan.notes[:3]) or "`chunkscope info` shows their dimensions."
        raise Refusal(f"No array in {shown_path(node.path)} can take the {min(unused)} that you gave. {why}")
    return plan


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
    for chunk in spread((chunk for chunk, _ in reader.source.present()), _CHUNKS_TRIED):
        try:
            reader.read(reader.source.grid.box(chunk))
            return None
        except DamagedChunk as damage:
            failure = damage.cause
    return failure
