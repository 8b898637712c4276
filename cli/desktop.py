import os
import re
import sys
from pathlib import Path

import click

from ..io.errors import Refusal
from ..resources import FOLDER
from .common import dry_run_option
from .output import say

_ENTRY = "chunkscope.desktop"


@click.command()
@click.option("--remove", is_flag=True, help="Take it out again.")
@dry_run_option
def desktop(remove: bool, dry_run: bool) -> None:
    """Put Chunkscope in your application menu, on Linux."""
    if sys.platform in ("win32", "darwin"):
        raise Refusal("This system has no desktop entries. Make a shortcut to the `chunkscope` command instead.")
    file = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "applications" / _ENTRY
    if dry_run:
        say(f"Would {'remove' if remove else 'write'} {file}")
    elif remove:
        file.unlink()
        say(f"Removed {file}")
    else:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(_entry(), encoding="utf-8")
        say(f"Wrote {file}")


def _entry() -> str:
    """With full paths, since a desktop's PATH does not hold a virtual environment."""
    python = re.sub(r'["`$\\]', r"\\\g<0>", sys.executable).replace("%", "%%")
    text = (FOLDER / _ENTRY).read_text(encoding="utf-8")
    text = text.replace("Exec=chunkscope", f'Exec="{python}" -P -m chunkscope.cli view')
    text = text.replace("Icon=chunkscope", f"Icon={FOLDER / 'icons' / 'chunkscope.svg'}")
    return text.replace("\\", "\\\\")
