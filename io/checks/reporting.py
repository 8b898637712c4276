"""Findings as files: the list of chunks to restore, and the reference of the rules."""

import csv
import inspect
import itertools
from collections.abc import Iterable
from pathlib import Path

from ..errors import shown_path
from ..text import csv_cell
from .finding import Finding
from .registry import Stage
from .rules import RULES

_HEADINGS = {
    Stage.FILES: "Metadata files",
    Stage.SPELLING: "Spelling",
    Stage.STRUCTURE: "Structure",
    Stage.KEYS: "Chunk keys",
    Stage.SHARDS: "Shards",
    Stage.CHUNKS: "Framing and codecs",
    Stage.DAMAGE: "Damage and strays",
    Stage.APPEARANCE: "Order and type",
    Stage.TYPES: "Attributes that say what values mean",
    Stage.VALUES: "Values",
    Stage.TIME: "Time",
    Stage.LINKS: "Links",
}


def write_chunk_list(destination: str | Path, findings: Iterable[tuple[str, Finding]]) -> None:
    """A new CSV file with a row for each chunk that a finding names. Each finding is given with its store."""
    with open(destination, "x", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(("store", "node", "key", "chunk", "rule"))
        for store, finding in findings:
            unreadable = ((key, chunk) for chunk, key in sorted(finding.chunks.items()))
            strays = ((key, None) for key in finding.strays)
            for key, chunk in itertools.chain(unreadable, strays, finding.missing() if finding.missing else ()):
                position = " ".join(map(str, chunk or ()))
                writer.writerow(map(csv_cell, (store, shown_path(finding.node), key, position, finding.rule)))


def rules_reference() -> str:
    lines = [
        "# Rules",
        "",
        "What `chunkscope check` and the Problems panel look for, in the order that they look. [repair.md](repair.md)",
        "explains severities and repairs. This page is generated: `chunkscope check --rules > docs/rules.md`.",
    ]
    for stage, heading in _HEADINGS.items():
        lines += ["", f"## {heading}"]
        for rule in (rule for rule in RULES.values() if rule.stage == stage):
            lines += ["", f"### `{rule.id}`", "", inspect.getdoc(rule.test) or "", ""]
            lines.append(f"Severity: {rule.severity}. Affects: {rule.readers}.")
    return "\n".join(lines) + "\n"
