"""What a check reports."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from ..changes.base import Change
from ..changes.repairs import RepairStep
from ..engine.grid import Index

MissingFiles = Callable[[], Iterable[tuple[str, Index | None]]]
"""Gives each file's key and, unless it is a shard, its chunk. Only when asked, since a sparse array lacks very many."""


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"

    @property
    def rank(self) -> int:
        """The gravest first."""
        return list(Severity).index(self)


@dataclass(frozen=True, eq=False)
class Repair:
    id: str
    summary: str
    changes: tuple[Change, ...]
    """To be staged on top of the changes that the checked store had."""
    certain: bool = False
    awaits_deep_check: bool = False
    """The chunks that were read agree with it, and it is certain if the others do too."""

    @property
    def steps(self) -> list[Change]:
        """The changes, each marked as part of this repair."""
        return [RepairStep(change.path, change, self.id) for change in self.changes]


@dataclass(frozen=True, eq=False)
class Finding:
    node: str
    rule: str
    severity: Severity
    message: str
    readers: str
    chunks: Mapping[Index, str] = field(default_factory=dict)
    """The chunks that cannot be read, with their keys. Those of one shard share its key."""
    strays: tuple[str, ...] = ()
    """The keys of chunk files that have no place in the array."""
    repairs: tuple[Repair, ...] = ()
    missing: MissingFiles | None = None

    @property
    def is_problem(self) -> bool:
        return self.severity != Severity.NOTE

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys((*(self.chunks[chunk] for chunk in sorted(self.chunks)), *self.strays)))

    def to_json(self, store: str) -> dict[str, Any]:
        return {
            "store": store,
            "node": self.node,
            "rule": self.rule,
            "severity": self.severity.value,
            "message": self.message,
            "readers": self.readers,
            "chunks": self.keys,
            "repairs": [{"id": r.id, "summary": r.summary, "certain": r.certain} for r in self.repairs],
        }
