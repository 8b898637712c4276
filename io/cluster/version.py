from functools import cache
from importlib.metadata import version
from pathlib import Path

import xxhash


@cache
def build() -> str:
    """The version, with a digest of the engine's code: tasks are objects that only the very same code can run."""
    digest = xxhash.xxh32()
    for file in sorted(Path(__file__).parent.parent.rglob("*.py"), key=Path.as_posix):
        digest.update(file.read_text("utf-8").encode())
    return f"{version('chunkscope')} ({digest.hexdigest()})"
