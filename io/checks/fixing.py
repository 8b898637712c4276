"""Choosing the repairs of one `fix`."""

from collections.abc import Collection
from dataclasses import dataclass, field

from ..changes.base import Change
from ..errors import Refusal
from ..progress import Progress
from ..store import Store
from .checker import Checker
from .finding import Finding, Repair


@dataclass
class FixPlan:
    repairs: list[tuple[Finding, Repair]] = field(default_factory=list)
    remaining: list[Finding] = field(default_factory=list)

    @property
    def changes(self) -> list[Change]:
        return [change for _, repair in self.repairs for change in repair.steps]


def plan_fix(
    store: Store,
    chosen: Collection[str] = (),
    deep: bool = False,
    progress: Progress | None = None,
    checker: Checker | None = None,
    only_chosen: bool = False,
) -> FixPlan:
    """The certain repairs and the chosen ones, to go on top of the store's staged changes.

    One repair can uncover or settle another, so each node takes one at a time and is then checked again.
    """
    checker, plan, done = checker or Checker(store.opened_at), FixPlan(), set[str]()
    findings = checker.check(store, deep, progress)
    while True:
        unproven = {f.node for f in findings if any(repair.awaits_deep_check for repair in f.repairs)}
        if unproven and not only_chosen:
            findings = checker.check(store, True, progress, unproven)
        open_repairs = [
            (finding, repair) for finding in findings for repair in finding.repairs if repair.id not in done
        ]
        wanted = [pair for pair in open_repairs if pair[1].id in chosen] + [
            p for p in open_repairs if p[1].certain and not only_chosen
        ]
        changed: set[str] = set()
        for finding, repair in wanted:
            touched = {finding.node, *(change.path for change in repair.changes)}
            if changed.isdisjoint(touched):
                store = store.with_more(repair.changes)
                plan.repairs.append((finding, repair))
                done.add(repair.id)
                changed |= touched
        if not changed:
            break
        findings = checker.check(store, deep, progress, changed)
    if unknown := set(chosen) - done:
        raise Refusal(
            f"No repair {min(unknown)} is on offer, or another that you chose rules it out. "
            "`chunkscope check` lists them; if it took --deep to find this one, give --deep here too."
        )
    plan.remaining = findings
    return plan
