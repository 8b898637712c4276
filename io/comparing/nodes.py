"""Pairing the nodes below two others, and the verdict on them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum

from .. import paths
from ..errors import Cancelled, ChunkscopeError, explain
from ..nodes import Array, Group, Node
from ..progress import Progress
from ..remote.errors import RemoteFailure
from ..transfer.copy import DEFAULT_MEMORY
from .elements import Incomparable, Tolerance
from .metadata import MetadataDifference, compare_metadata
from .pairing import Pairing
from .values import ValueComparison, compare_values


class Verdict(IntEnum):
    """From best to worst."""

    IDENTICAL = 0
    EQUIVALENT = 1
    """The same meaning, in another encoding or within the tolerance."""
    DIFFERENT = 2
    UNKNOWN = 3
    """Something could not be read."""


@dataclass(frozen=True)
class Criteria:
    decoded: bool = True
    """Compare values as they are meant (masked, unpacked, times on one clock), rather than as they are stored."""
    tolerance: Tolerance = field(default_factory=Tolerance)
    values: bool = True
    attributes: bool = True
    quick: bool = False
    """Do not decode chunks whose bytes are the same on both sides."""


@dataclass(eq=False)
class NodeComparison:
    path: str
    """Counted from the nodes that were compared."""
    a: Node | None
    b: Node | None
    metadata: list[MetadataDifference] = field(default_factory=list)
    values: ValueComparison | None = None
    pairing: Pairing | None = None
    mismatch: str | None = None
    """Why the values of two arrays do not correspond."""
    problem: str | None = None

    @property
    def verdict(self) -> Verdict:
        values = self.values
        if self.problem or (values and values.unreadable):
            return Verdict.UNKNOWN
        differs = self.mismatch or (values and (values.different or not values.is_whole))
        if differs or not (self.a and self.b) or any(not difference.is_encoding for difference in self.metadata):
            return Verdict.DIFFERENT
        is_stored_otherwise = self.metadata or (
            values and (values.tolerated or values.missing_in_a or values.missing_in_b)
        )
        return Verdict.EQUIVALENT if is_stored_otherwise else Verdict.IDENTICAL


@dataclass
class Comparison:
    a: Node
    b: Node
    criteria: Criteria
    nodes: list[NodeComparison]

    @property
    def verdict(self) -> Verdict:
        return max(node.verdict for node in self.nodes)

    @property
    def is_same(self) -> bool:
        """Whether all could be read, and both mean the same."""
        return self.verdict <= Verdict.EQUIVALENT


def compare(
    a: Node, b: Node, criteria: Criteria | None = None, progress: Progress | None = None, memory: int = DEFAULT_MEMORY
) -> Comparison:
    """Two arrays, or two groups with all that is below them. Damage is reported; a server's failure is raised."""
    criteria, progress = criteria or Criteria(), progress or Progress()
    a, b = _counterpart(a, b), _counterpart(b, a)
    progress.begin("Listing the nodes")
    nodes = list(_pairs(a, b, progress))
    for node in nodes:
        progress.check()
        try:
            _fill_in(node, criteria, progress, memory)
        except (Cancelled, RemoteFailure):
            raise
        except (ChunkscopeError, OSError) as error:
            node.problem = explain(error)
    return Comparison(a, b, criteria, nodes)


def _counterpart(node: Node, other: Node) -> Node:
    """Against an array, a group stands for its array of that name, or its only one: netCDF has no array at its root."""
    if not (isinstance(node, Group) and isinstance(other, Array)):
        return node
    children = node.children()
    found = [child for child in children if child.name == other.name] or children
    return found[0] if len(found) == 1 and isinstance(found[0], Array) else node


def _pairs(a: Node, b: Node, progress: Progress) -> Iterator[NodeComparison]:
    """Parents first. A group that only one side has stands for all that is in it."""
    pending = [NodeComparison("", a, b)]
    while pending:
        progress.check()
        pair = pending.pop()
        yield pair
        if pair.a is None or pair.b is None or isinstance(pair.a, Array) or isinstance(pair.b, Array):
            continue
        try:
            left, right = ({child.name: child for child in side.children()} for side in (pair.a, pair.b))
        except (ChunkscopeError, OSError) as error:
            pair.problem = explain(error)
            continue
        pending += [NodeComparison(paths.join(pair.path, n), left.get(n), right.get(n)) for n in reversed(left | right)]


def _fill_in(pair: NodeComparison, criteria: Criteria, progress: Progress, memory: int) -> None:
    a, b = pair.a, pair.b
    if a is None or b is None:
        return
    sides = (("A", a), ("B", b))
    problems = [f"{name} cannot be read: {node.problem}" for name, node in sides if node.problem]
    if a.record.problem or b.record.problem or criteria.values:
        pair.problem = "; ".join(problems) or pair.problem
    if a.record.problem or b.record.problem:
        return
    if isinstance(a, Array) != isinstance(b, Array):
        kinds = ("array" if isinstance(node, Array) else "group" for node in (a, b))
        pair.metadata = [MetadataDifference("kind", next(kinds), next(kinds))]
        return
    if isinstance(a, Array) and isinstance(b, Array) and criteria.values and not problems:
        try:
            pair.pairing = Pairing(a, b, criteria.decoded, criteria.tolerance)
            pair.values = compare_values(pair.pairing, criteria.quick, memory, progress)
        except Incomparable as reason:
            pair.pairing, pair.mismatch = None, str(reason)
    decoded = criteria.decoded and pair.values is not None and not pair.values.different
    found = compare_metadata(a, b, decoded, decoded and pair.pairing is not None and pair.pairing.shares_clock)
    pair.metadata = [d for d in found if criteria.attributes or "attribute " not in d.subject]
