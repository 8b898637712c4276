"""Fuzz one parser with atheris (`pip install atheris`).

    python scripts/fuzz.py TARGET FOLDER [libFuzzer options, such as -max_total_time=300]

The targets are in tests/fuzzing.py. FOLDER keeps the corpus between runs, and in `finds/` one input for each place
that raised. Add what it finds to tests/hostile/test_fuzz_finds.py.
"""

import json
import random
import sys
import traceback
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import atheris

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
with atheris.instrument_imports(include=["chunkscope"]):
    from fuzzing import TARGETS

ODD_VALUES = [None, True, 0, -1, 1.5, 2**31, 2**63 - 1, 10**400, float("nan"), float("inf"), "", "\ud800", "O", [], {}]


def slots(value: Any) -> Iterator[tuple[Any, Any]]:
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from slots(value[key])


def mutate_json(data: bytes, longest: int, seed: int) -> bytes:
    """Changed bytes seldom get past the JSON parser, so mostly change one value."""
    chance = random.Random(seed)
    try:
        document = json.loads(data)
        holder, key = chance.choice(list(slots(document)))
    except (ValueError, IndexError, RecursionError):
        return atheris.Mutate(data, longest)
    other, its_key = chance.choice(list(slots(json.loads(chance.choice(target.seeds)))))
    match chance.randrange(7):
        case 0:
            return atheris.Mutate(data, longest)
        case 1:
            del holder[key]
        case 2:
            holder[its_key if isinstance(holder, dict) else key] = other[its_key]
        case 3:
            holder[key] = chance.choice([other[its_key], [holder[key]], [holder[key]] * 2])
        case 4 if isinstance(holder[key], str):
            holder[key] = atheris.Mutate(holder[key].encode("ascii", "replace") or b"0", 40).decode("latin-1")
        case _:
            holder[key] = chance.choice(ODD_VALUES)
    return json.dumps(document).encode()[:longest]


def run(data: bytes) -> None:
    try:
        target.run(data)
    except Exception as error:  # keep going, so that one run reports every fault
        ours = [frame for frame in traceback.extract_tb(error.__traceback__) if "site-packages" not in frame.filename]
        find = finds / f"{name}-{type(error).__name__}-{Path(ours[-1].filename).stem}-{ours[-1].lineno}"
        if not find.exists():
            find.write_bytes(data)
            print(f"FIND {find.name}: {error!r:.200}", file=sys.stderr)


if len(sys.argv) < 3 or sys.argv[1] not in TARGETS:
    sys.exit(f"{__doc__}\nTargets: {', '.join(TARGETS)}")
name, folder, *options = sys.argv[1:]
target, corpus, finds = TARGETS[name], Path(folder, name), Path(folder, "finds")
for made in (corpus, finds):
    made.mkdir(parents=True, exist_ok=True)
for number, example in enumerate(target.seeds):
    (corpus / f"seed-{number}").write_bytes(example)
warnings.simplefilter("ignore")
limits = ["-timeout=20", "-rss_limit_mb=1500", "-max_len=2048", "-print_final_stats=1", f"-artifact_prefix={finds}/"]
mutator = {"custom_mutator": mutate_json} if target.is_json else {}
atheris.Setup([sys.argv[0], str(corpus), *limits, *options], run, **mutator)
atheris.Fuzz()
