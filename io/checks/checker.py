"""Running the rules over a store."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from .. import paths
from ..cluster import runner_at
from ..engine.work import HERE, Runner
from ..errors import ChunkscopeError, ClusterFailed, explain
from ..nodes import Array, BrokenNode, Node
from ..progress import Progress
from ..remote.errors import CannotList, RemoteFailure
from ..store import Store
from .finding import Finding, Repair, Severity
from .registry import Fault, Offer, Proof, Rule, Stage
from .rules import RULES
from .subject import Scans, Subject

_DEEPEST_CHAIN = 8


class _Verdict(Enum):
    """What an array's chunks say, once the repairs that have a proof are made."""

    ALL_AGREE = auto()
    SAMPLE_AGREES = auto()
    SOME_DISAGREE = auto()


class _Raised(NamedTuple):
    rule: Rule
    fault: Fault
    offers: list[Offer]


class Checker:
    """Checks one store and its previews, and reads no array's chunks twice for the same purpose."""

    def __init__(self, top: str = "", runner: Runner = HERE) -> None:
        self._top, self._runner = top, runner
        self._scans: Scans = {}
        self._by_node: dict[str, list[Finding]] = {}

    def fork(self) -> "Checker":
        """One that starts from what this one knows, for a check that may be abandoned."""
        forked = Checker(self._top, self._runner)
        forked._scans, forked._by_node = self._scans, self._by_node
        return forked

    @property
    def findings(self) -> list[Finding]:
        return [finding for findings in self._by_node.values() for finding in findings]

    def check(
        self, store: Store, deep: bool = False, progress: Progress | None = None, changed: Collection[str] | None = None
    ) -> list[Finding]:
        """All findings. With `changed`, only those nodes and the groups above them are examined again.

        A quick check reads metadata and a few chunks of each array. A deep one decodes every chunk.
        """
        progress = progress or Progress()
        again = None if changed is None else {path for low in changed for path in (low, *paths.ancestors(low))}
        found = {}
        for node in _nodes(store, self._top):
            progress.check()
            if again is None or node.path in again or node.path not in self._by_node:
                found[node.path] = _examine(Subject(node, deep, progress, self._scans, self._runner), 0)[0]
            else:
                found[node.path] = self._by_node[node.path]
        self._by_node = found
        return self.findings


def check_store(
    store: Store, deep: bool = False, progress: Progress | None = None, scheduler: str | None = None
) -> list[Finding]:
    """The findings at and below the node that the store was opened at. A Dask cluster can read for a deep check."""
    with runner_at(scheduler if deep else None) as runner:
        return Checker(store.opened_at, runner).check(store, deep, progress)


def _nodes(store: Store, top: str) -> Iterator[Node]:
    """Unlike `Store.walk`, this also goes below a group whose own metadata is broken."""
    pending: list[Node] = [store[top]]
    while pending:
        node = pending.pop()
        yield node
        try:
            if isinstance(node, BrokenNode) and node.record.folder:
                pending += reversed([child for child in store.children_of(node.path) if child.record.documents])
            else:
                pending += reversed(node.children())
        except ChunkscopeError as error:
            if isinstance(error, RemoteFailure) and not isinstance(error, CannotList):
                raise
            continue  # the group's own rules have met this too, and reported it


def _examine(subject: Subject, depth: int) -> tuple[list[Finding], _Verdict]:
    """A fault that blocks the view is looked past, by previewing its repair, if that repair has a proof."""
    raised: list[_Raised] = []
    blocker = None
    for stage in Stage:
        if stage.needs_array and not subject.is_readable:
            continue
        raised += _run(stage, subject)
        blockers = [r for r in raised if r.rule.blocks and (r.fault.severity or r.rule.severity) != Severity.NOTE]
        if blockers:
            blocker = next((r for r in blockers if r.offers and r.offers[0].proof != Proof.NONE), blockers[0])
            break

    lead = blocker.offers[0] if blocker and blocker.offers and blocker.offers[0].proof != Proof.NONE else None
    hidden: list[Finding] = []
    if lead and depth < _DEEPEST_CHAIN:
        hidden, verdict = _examine(subject.after(lead.changes), depth + 1)
    else:
        verdict = _verdict(subject, blocker)
    findings = [_finding(subject, each, verdict) for each in raised]
    if blocker and lead:
        first = findings[raised.index(blocker)].repairs[0]
        seen = {(finding.rule, finding.node) for finding in findings}
        findings += [_behind(first, finding) for finding in hidden if (finding.rule, finding.node) not in seen]
    return findings, verdict


def _run(stage: Stage, subject: Subject) -> list[_Raised]:
    raised = []
    for rule in RULES.values():
        if rule.stage == stage:
            try:
                with np.errstate(all="ignore"):  # misread bytes are full of NaN and infinity
                    faults = list(rule.test(subject))
            except CannotList as error:
                raised.append(_Raised(RULES["unreadable"], Fault(str(error), [], Severity.NOTE), []))
                continue
            except (ClusterFailed, RemoteFailure):
                raise  # that says nothing about the store
            except (OSError, ChunkscopeError, MemoryError) as error:
                subject.progress.check()
                return [_Raised(RULES["unreadable"], Fault(f"It could not be checked: {explain(error)}"), [])]
            raised += [_Raised(rule, f, [o for o in f.offers if o and subject.accepts(o.changes)]) for f in faults]
    return raised


def _verdict(subject: Subject, blocker: _Raised | None) -> _Verdict:
    if not subject.is_readable or (blocker and blocker.rule.stage <= Stage.CHUNKS) or subject.scan.damaged:
        return _Verdict.SOME_DISAGREE
    return _Verdict.ALL_AGREE if subject.scan.is_complete else _Verdict.SAMPLE_AGREES


def _finding(subject: Subject, raised: _Raised, verdict: _Verdict) -> Finding:
    rule, fault, offers = raised
    node = subject.path if fault.node is None else fault.node
    severity = fault.severity or rule.severity
    if rule.is_convention and subject.holds_no_data:
        severity = Severity.NOTE
    repairs = []
    for offer in offers:
        proof = Proof.NONE if severity == Severity.NOTE else offer.proof
        name = ":".join(filter(None, (rule.id, fault.topic, offer.name)))
        repairs.append(
            Repair(
                f"{name}@/{node}",
                offer.summary,
                tuple(offer.changes),
                proof == Proof.METADATA or (proof == Proof.CHUNKS and verdict == _Verdict.ALL_AGREE),
                proof == Proof.CHUNKS and verdict == _Verdict.SAMPLE_AGREES,
            )
        )
    array = subject.node
    chunks = {chunk: array.stored.source.key(chunk) for chunk in fault.chunks} if isinstance(array, Array) else {}
    return Finding(
        node, rule.id, severity, fault.message, rule.readers, chunks, tuple(fault.strays), tuple(repairs), fault.missing
    )


def _behind(first: Repair, finding: Finding) -> Finding:
    """A finding that shows only once another repair is made. Its own repairs include that one."""
    repairs = tuple(
        Repair(
            repair.id,
            repair.summary,
            first.changes + repair.changes,
            first.certain and repair.certain,
            all(r.certain or r.awaits_deep_check for r in (first, repair)) and not (first.certain and repair.certain),
        )
        for repair in finding.repairs
    )
    return replace(finding, repairs=repairs)
