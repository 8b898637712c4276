"""A comparison in words and as JSON, for the window and the command line alike."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..errors import shown_path
from ..nodes import Array
from ..text import counted, shape_text, shortened
from .nodes import Comparison, NodeComparison, Verdict
from .values import Sample, ValueComparison

_DAMAGE_LISTED = 5
_MARKS = {Verdict.IDENTICAL: "=", Verdict.EQUIVALENT: "~", Verdict.DIFFERENT: "!", Verdict.UNKNOWN: "?"}


class Line(NamedTuple):
    """One fact about a pair of nodes: either a remark, or what each side has."""

    subject: str
    verdict: Verdict
    remark: str = ""
    a: str = ""
    b: str = ""


def node_name(node: NodeComparison) -> str:
    present = node.a or node.b
    assert present
    return shown_path(present.path)


def node_lines(node: NodeComparison) -> list[Line]:
    """Values, then meaning, then encoding. Equal values have a line too."""
    if node.a is None or node.b is None:
        kind = "array" if isinstance(node.a or node.b, Array) else "group"
        return [Line(kind, Verdict.DIFFERENT, f"only in {'A' if node.a else 'B'}")]
    lines = [Line("not compared", Verdict.UNKNOWN, node.problem)] if node.problem else []
    lines += [Line("values", Verdict.DIFFERENT, f"not compared, as {node.mismatch}")] if node.mismatch else []
    lines += _value_lines(node.values, bool(node.pairing and node.pairing.b.moves.axes)) if node.values else []
    for subject, a, b, is_encoding in node.metadata:
        verdict = Verdict.EQUIVALENT if is_encoding else Verdict.DIFFERENT
        lines.append(Line(subject, verdict, "", *("(none)" if text is None else text for text in (a, b))))
    return lines


def _value_lines(values: ValueComparison, is_aligned: bool) -> list[Line]:
    read = values.total - values.unreadable
    verdict = Verdict.DIFFERENT if values.different else Verdict.EQUIVALENT if values.tolerated else Verdict.IDENTICAL
    if values.different:
        remark = f"{values.different:,} of {read:,} differ ({100 * values.different / read:.3g}%)"
        remark += f", {values.one_sided:,} by having data on one side only" * bool(values.one_sided)
        remark += f"; {values.tolerated:,} more within the tolerance" * bool(values.tolerated)
    elif values.tolerated:
        remark = f"all {read:,} within the tolerance, {values.tolerated:,} not exactly equal"
    else:
        remark = (f"all {read:,} equal" if read > 1 else "equal") if read else "none to compare"
    remark += f", in the {shape_text(values.shape)} that both have" * (not values.is_whole)
    remark += ", with dimensions matched by name" * is_aligned
    remark += ", of those that could be read" * bool(values.unreadable and read)
    lines = [Line("values", verdict, remark)]
    for title, sample in (("first", values.first), ("largest", values.largest)):
        if sample:
            by = "" if sample.change is None else f"B − A = {change_text(sample.change)}"
            lines.append(Line(f"{title} at {list(sample.at)}", verdict, by, sample.a, sample.b))

    if values.unreadable:
        where = f"{counted(values.unreadable, 'element')} in {counted(len(values.damaged), 'damaged chunk')}"
        lines.append(Line("not compared", Verdict.UNKNOWN, where))
    for (side, key), cause in sorted(values.damaged.items())[:_DAMAGE_LISTED]:
        lines.append(Line(f"chunk {key} of {side}", Verdict.UNKNOWN, cause))
    missing = (("A only", values.missing_in_a), ("B only", values.missing_in_b), ("both", values.missing_in_both))
    for side, count in missing:
        if count:
            remark = f"{counted(count, 'element')} in missing chunks, compared as the fill value"
            lines.append(
                Line(f"missing in {side}", Verdict.IDENTICAL if side == "both" else Verdict.EQUIVALENT, remark)
            )
    if values.undecoded:
        remark = f"{counted(values.undecoded, 'element')} in chunks with the same bytes on both sides"
        lines.append(Line("not decoded", Verdict.IDENTICAL, remark))
    return lines


def report_lines(comparison: Comparison) -> Iterator[str]:
    """Nodes that are identical, and were read in full, are only counted."""
    for name, node in (("A", comparison.a), ("B", comparison.b)):
        yield f"{name}: {node.store.location}" + f"  {shown_path(node.path)}" * bool(node.path)
    for node in comparison.nodes:
        lines = node_lines(node)
        if node.verdict or len(lines) > 1:
            yield node_name(node)
            yield from (f"  {_MARKS[line.verdict]} {line.subject}: {_detail(line)}" for line in lines)
    yield summary(comparison)


def _detail(line: Line) -> str:
    if not (line.a or line.b):
        return line.remark
    return f"{shortened(line.a, 200)} → {shortened(line.b, 200)}" + f"  ({line.remark})" * bool(line.remark)


def change_text(change: float) -> str:
    return "0" if not change else f"{change:+}" if isinstance(change, int) else f"{change:+.7g}"


def summary(comparison: Comparison) -> str:
    nodes, criteria = comparison.nodes, comparison.criteria
    verdicts = Counter(node.verdict for node in nodes)
    compared = [node.values for node in nodes if node.values]
    differing = sum(bool(values.different) for values in compared)
    kind = "decoded" if criteria.decoded else "stored"
    if not criteria.values:
        values = "Values were not compared."
    elif differing:
        values = f"The {kind} values differ in {differing:,} of {counted(len(compared), 'array')}."
    else:
        within = " within the tolerance" * any(values.tolerated for values in compared)
        shared = "" if all(v.is_whole and not v.unreadable for v in compared) else " that could be compared"
        values = (
            f"The {kind} values{shared} of {counted(len(compared), 'array')} are equal{within}." if compared else ""
        )
    of_all = f"of {counted(len(nodes), 'node')}"
    opening = {
        Verdict.IDENTICAL: "The same.",
        Verdict.EQUIVALENT: f"The same in meaning; {verdicts[Verdict.EQUIVALENT]:,} {of_all} stored differently.",
        Verdict.DIFFERENT: f"Different, in {verdicts[Verdict.DIFFERENT]:,} {of_all}.",
        Verdict.UNKNOWN: f"Incomplete: {verdicts[Verdict.UNKNOWN]:,} {of_all} could not be read in full.",
    }[comparison.verdict]
    lopsided = sum(values.missing_in_a + values.missing_in_b for values in compared)
    missing = f"Chunks that are missing on one side hold {counted(lopsided, 'element')}." * bool(lopsided)
    return " ".join(filter(None, (opening, values, missing)))


def comparison_facts(comparison: Comparison) -> dict[str, Any]:
    """What `diff --json` prints."""
    sides = {
        name: {"store": str(n.store.location), "node": n.path}
        for name, n in zip("ab", (comparison.a, comparison.b), strict=True)
    }
    return {**sides, "verdict": comparison.verdict.name.lower(), "nodes": list(map(_node_facts, comparison.nodes))}


def _node_facts(node: NodeComparison) -> dict[str, Any]:
    return {
        "path": node.path,
        "verdict": node.verdict.name.lower(),
        "only_in": None if node.a and node.b else "a" if node.a else "b",
        "problem": node.problem or node.mismatch,
        "metadata": [
            {"subject": subject, "a": a, "b": b, "kind": "encoding" if is_encoding else "meaning"}
            for subject, a, b, is_encoding in node.metadata
        ],
        "values": node.values and _value_facts(node.values),
    }


def _value_facts(values: ValueComparison) -> dict[str, Any]:
    facts = {name: fact._asdict() if isinstance(fact, Sample) else fact for name, fact in vars(values).items()}
    damaged = [
        {"side": side.lower(), "chunk": key, "cause": why} for (side, key), why in sorted(values.damaged.items())
    ]
    return {"total": values.total, **facts, "damaged": damaged}
