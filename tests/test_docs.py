import re
import shutil
from pathlib import Path

import pytest

from chunkscope.cli import main
from support import contents

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_python_examples_run(samples, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(samples, tmp_path / "samples"))
    before = contents(Path("ocean.nc"))
    text = "".join((ROOT / "docs" / page).read_text("utf-8") for page in ("comparing.md", "python.md"))
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(example, {})
    assert "N5 has no shards" in capsys.readouterr().out
    assert (contents(Path("ocean.nc")), Path("neurons.zarr/zarr.json").exists()) == (before, True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_option_is_documented():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    commands = [main.get_command(None, name) for name in main.list_commands(None)]
    options = {name for command in commands for parameter in command.params for name in parameter.opts}
    assert {option for option in options if option.startswith("--") and option not in text} == set()
