"""How the benchmarks are timed. Every figure is a ratio within one run."""

import os
import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any

_SECONDS_PER_ROW = 6
_MOST_ROUNDS = 9


def race(
    title: str,
    runners: Mapping[str, Callable[[], Any]],
    check: Callable[[Any], None],
    targets: Mapping[str, float | None] | None = None,
    tidy: Callable[[], None] = lambda: None,
    per: int = 1,
) -> None:
    """Run each in turn, and print the medians `per` item that a run does. The first runner is Chunkscope.

    A peer's target is to draw level, unless `targets` gives another or None. A miss is printed in bold.
    """
    times: dict[str, list[float]] = {name: [] for name in runners}
    for round_number in range(_MOST_ROUNDS):
        for name, runner in runners.items():
            start = time.perf_counter()
            answer = runner()
            times[name].append(time.perf_counter() - start)
            if round_number == 0:
                check(answer)
            del answer
            tidy()
        spent = sum(map(sum, times.values()))
        if round_number % 2 == 0 and spent > _SECONDS_PER_ROW * (1 if round_number else 3):
            break
    ours, *peers = (statistics.median(taken) for taken in times.values())
    ratios = []
    for name, peer in zip(list(runners)[1:], peers, strict=True):
        target = (targets or {}).get(name, 1)
        aim = f" (target {target:g}×)" if target not in (1, None) else ""
        ratios.append(
            marked(f"{peer / ours:.{2 if peer < 3 * ours else 1}f}× {name}{aim}", peer / ours >= (target or 0))
        )
    report(title, duration(ours / per), ", ".join(ratios))


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 2 else f"{seconds * 1000:.{1 if seconds < 0.01 else 0}f} ms"


def marked(text: str, is_met: bool) -> str:
    return text if is_met else f"**{text}**"


def report(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def flush_to_disk() -> None:
    """So that one runner does not pay for what another left unwritten."""
    if hasattr(os, "sync"):
        os.sync()
