from dataclasses import dataclass

from ..record import Record
from .base import Change
from .request import Command


@dataclass(frozen=True, eq=False)
class RepairStep(Change):
    """One of a repair's changes, which remembers the repair so that it can be given as a command."""

    change: Change
    repair_id: str

    @property
    def summary(self) -> str:
        return self.change.summary

    @property
    def command(self) -> Command:
        return Command("fix", "", ["--deep", "--only", "--apply", self.repair_id])

    def applied(self, record: Record) -> Record:
        return self.change.applied(record)

    _apply = applied


def itself(change: Change) -> Change:
    return change.change if isinstance(change, RepairStep) else change
