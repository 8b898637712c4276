"""Nodes that cannot be read for a reason that no other rule knows."""

import difflib
from collections.abc import Iterator

from ...changes import EncodingRequest, Relabel
from ...codecs.catalog import CATALOG
from ...errors import ChunkscopeError
from ...nodes import Array
from ..anatomy import JAVA_LZ4, wrappers_of
from ..finding import Severity
from ..registry import Fault, Offer, Proof, Stage, rule
from ..subject import Subject


@rule("unreadable", Stage.STRUCTURE, Severity.ERROR, "Chunkscope, and most likely other readers", blocks=True)
def unreadable(subject: Subject) -> Iterator[Fault]:
    """A store or node cannot be opened or read, for the reason given. If it names a codec that is unknown while its
    chunks are in a known one, that can be named instead. What is sound but beyond Chunkscope, such as an HDF5 link to
    another file or a pickled object, is a note.
    """
    subject.node.children()
    if problem := subject.node.problem:
        is_sound = any(words in problem for words in ("never run", "never decoded", "not followed", "null dataspace"))
        yield Fault(f"It cannot be read: {problem}.", list(_known_codecs(subject)), Severity.NOTE if is_sound else None)


def _known_codecs(subject: Subject) -> Iterator[Offer]:
    array = subject.node
    if not isinstance(array, Array) or not (unknown := [c for c in array.spec.codecs if c.name not in CATALOG]):
        return
    try:
        source = subject.store.source_for(array.record, array.encoding)
        first = next(iter(source.survey(16).chunks), None)
        found = wrappers_of(source, first[0]) if first else ()
    except ChunkscopeError:
        return
    if len(unknown) == 1 and found and found[-1].name != JAVA_LZ4:
        codecs = [found[-1] if codec is unknown[0] else codec for codec in array.spec.codecs]
        # An unknown codec may do more than compress, unless its name is only a slip for the one that was found.
        is_slip = difflib.get_close_matches(unknown[0].name.lower(), [found[-1].name], cutoff=0.7)
        change = Relabel(subject.path, EncodingRequest(codecs=codecs))
        summary = f"Name {found[-1].name}, which the chunks are in, in place of {unknown[0].name}"
        yield Offer("relabel", summary, [change], Proof.CHUNKS if is_slip else Proof.NONE)
