import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click

from ..io import ChunkscopeError, ClusterFailed
from ..io.checks import Finding, Severity, check_store, plan_fix
from ..io.checks.opening import is_damaged_file, unopenable
from ..io.checks.reporting import rules_reference, write_chunk_list
from ..io.checks.rules import RULES
from ..io.errors import explain, shown_path
from ..io.remote.url import is_url, without_secrets
from ..io.shell import quoted
from ..io.text import counted
from .cluster import scheduler_option
from .common import access_options, dry_run_option, json_option, open_for_reading, store_argument
from .output import complain, say, say_json, shown_progress
from .writing import memory_option, open_for_writing, save_changes

_KEYS_SHOWN = 8
deep_option = click.option("--deep", is_flag=True, help="Decode every chunk, not only a few of each array.")


@click.command()
@click.argument("stores", nargs=-1, metavar="STORE…")
@deep_option
@scheduler_option
@json_option
@access_options
@click.option("--ignore", multiple=True, metavar="RULE", help="Leave out a rule's findings.")
@click.option(
    "--chunk-list",
    "list_file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the keys of missing, unreadable and stray chunks to a new CSV file.",
)
@click.option("--rules", "lists_rules", is_flag=True, help="Describe every rule, as Markdown.")
def check(
    stores: tuple[str, ...],
    deep: bool,
    scheduler: str | None,
    as_json: bool,
    ignore: tuple[str, ...],
    list_file: Path | None,
    lists_rules: bool,
) -> None:
    """Say what is wrong with stores, and how it can be repaired. This never writes to them.

    Exit status 1 means errors or warnings; 2 means that some STORE is not one.
    """
    if lists_rules:
        for line in rules_reference().splitlines():
            say(line)
        return
    if not stores:
        raise click.UsageError("Name at least one store.")
    if unknown := set(ignore) - RULES.keys():
        raise click.UsageError(f"There is no rule {min(unknown)!r}. `chunkscope check --rules` lists them.")
    if scheduler and not deep:
        raise click.UsageError("Only a deep check runs on a cluster. Add --deep.")
    if list_file and list_file.exists():
        raise click.UsageError(f"{list_file} exists. Give --chunk-list a new name.")
    found: list[tuple[str, Finding]] = []
    failed = False
    for given in stores:
        location = _shown(given)
        try:
            with open_for_reading(given) as store, shown_progress() as progress:
                findings = check_store(store, deep, progress, scheduler)
        except ClusterFailed:
            raise
        except (ChunkscopeError, OSError) as error:
            findings = [unopenable(error)]
            if not is_damaged_file(given):
                failed = True
                complain(explain(error))
        findings = [finding for finding in findings if finding.rule not in ignore]
        found += [(location, finding) for finding in findings]
        if not as_json:
            say_findings(location, findings, deep)
    if as_json:
        say_json({"findings": [finding.to_json(location) for location, finding in found]})
    if list_file:
        write_chunk_list(list_file, found)
    sys.exit(2 if failed else int(any(finding.is_problem for _, finding in found)))


@click.command()
@store_argument
@deep_option
@click.option("--apply", "chosen", multiple=True, metavar="ID", help="Also make this repair. `check` lists the ids.")
@click.option("--only", is_flag=True, help="Make only the chosen repairs, and not the certain ones.")
@memory_option
@dry_run_option
def fix(store: str, deep: bool, chosen: tuple[str, ...], only: bool, memory: int, dry_run: bool) -> None:
    """Make the certain repairs, and those that you choose, in one save that `revert` undoes.

    Exit status 1 means that errors or warnings are left.
    """
    try:
        opened = open_for_writing(store, dry_run)
    except ChunkscopeError as error:
        if chosen or not is_damaged_file(store):
            raise
        say_findings(_shown(store), [unopenable(error)], deep)
        sys.exit(1)
    with opened:
        with shown_progress() as progress:
            plan = plan_fix(opened, chosen, deep, progress, only_chosen=only)
        for finding, repair in plan.repairs:
            say(f"{shown_path(finding.node)}: {finding.rule}: {repair.summary}")
        save_changes(opened, plan.changes, dry_run, memory, force=True)
    left = [finding for finding in plan.remaining if finding.is_problem]
    if left:
        say()
        say_findings(_shown(store), left, deep)
    sys.exit(int(bool(left)))


def _shown(location: str) -> str:
    return without_secrets(location) if is_url(location) else location


def say_findings(location: str, findings: Sequence[Finding], deep: bool) -> None:
    counts = Counter(finding.severity for finding in findings)
    summary = ", ".join(counted(counts[severity], severity) for severity in Severity if counts[severity])
    say(f"{location}: {summary or 'no problems'}{'' if deep else ' (quick check; --deep reads every chunk)'}")
    for finding in sorted(findings, key=lambda finding: finding.severity.rank):
        say(f"  {finding.severity} {shown_path(finding.node)} [{finding.rule}] {finding.message}")
        if finding.is_problem:
            say(f"    affects: {finding.readers}")
        if keys := finding.keys:
            more = f" and {len(keys) - _KEYS_SHOWN:,} more (--chunk-list writes them all)" * (len(keys) > _KEYS_SHOWN)
            say(f"    chunks: {' '.join(keys[:_KEYS_SHOWN])}{more}")
        for repair in finding.repairs:
            how = "fix, if every chunk agrees" if repair.awaits_deep_check else f"fix --apply {quoted(repair.id)}"
            say(f"    {'fix' if repair.certain else how}: {repair.summary}")
