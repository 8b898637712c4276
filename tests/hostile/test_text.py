"""Text from a store stays text in the terminal, a shell, a program and a spreadsheet."""

import ast
import csv
import json
import os
import subprocess

import pytest
from bad_stores import NASTY, nasty_store

from chunkscope.io import DeleteAttribute, RenameAttribute, SetAttribute, open_store
from chunkscope.io.commands import change_commands
from chunkscope.io.layout.libraries import seen_from_libraries
from chunkscope.io.text import csv_cell
from support import foreign_store

pytestmark = pytest.mark.skipif(os.name == "nt", reason="no file there can have such a name")


def is_inert(text):
    return all(line.isprintable() for line in text.split("\n"))


def test_every_command_prints_only_printable_text(tmp_path, run_any):
    store = nasty_store(tmp_path)
    with open_store(store) as opened:
        nodes = [node.path for node in opened.walk()]
    commands = [["check"], ["check", "--deep", "--json"], ["check", "--ignore", NASTY], ["info", "--node", NASTY * 2]]
    commands += [["info", "--find", "img"], ["diff", foreign_store(tmp_path, "zarr2")]]
    for node in (["--node", path] for path in nodes):
        commands += [[verb, *node, *style] for verb in ("info", "attrs") for style in ([], ["--json"])]
        commands += [["locate", *node, "--index", "0,0"], ["locate", *node, "--index", "3,0", "--json"]]
        commands += [["convert", tmp_path / (NASTY + suffix), *node, "--dry-run"] for suffix in (".nc", ".n5")]
        commands += [["recode", *node, "--transpose", "reverse", "--dry-run"], ["recode", *node, "--chunks", "a=1"]]
    commands += [["attrs", "--node", NASTY, "--delete", NASTY], ["fix", "--deep"], ["history"], ["history", "--json"]]
    said = ""
    for verb, *rest in (*commands, ["revert"]):
        result = run_any(verb, store, *rest)
        assert is_inert(result.stdout_bytes.decode() + result.stderr_bytes.decode()), (verb, rest)
        said += result.output
    assert "\\x1b[2J" in said


def test_copied_commands_pass_each_word_and_run_nothing(tmp_path):
    store = nasty_store(tmp_path)
    changes = [SetAttribute(NASTY, "title", NASTY), DeleteAttribute("", NASTY), RenameAttribute(NASTY, NASTY, "new")]
    with open_store(store) as opened:
        lines = change_commands(opened.with_changes(changes))
    assert is_inert("".join(lines))
    # As in zsh, where a pasted # begins no comment.
    script = "chunkscope() { printf '%s\\0' \"$@\"; }\n" + "\n".join(line.replace("#", ":", 1) for line in lines)
    words = subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, check=True).stdout.decode()
    expected = [
        "attrs",
        str(store),
        "--node",
        NASTY,
        "--set",
        f"title:text={NASTY}",
        "attrs",
        str(store),
        "--delete",
        NASTY,
    ]
    assert words.split("\0")[:-1] == expected
    assert not (tmp_path / "pwned").exists()


def test_code_snippets_hold_the_name_as_a_string(tmp_path):
    with open_store(store := nasty_store(tmp_path)) as opened:
        snippets = seen_from_libraries(opened[NASTY], ("y", "x"), (0, 0))
    assert all(is_inert(seen.code) for seen in snippets)
    for code in (seen.code for seen in snippets if seen.code.startswith("import")):
        strings = {node.value for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Constant)}
        assert {f"{store}/{NASTY}", NASTY} & strings


def test_the_chunk_list_holds_no_formula(tmp_path, run, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = run("check", nasty_store(tmp_path).name, "--deep", "--json", "--chunk-list", "list.csv", status=1).stdout
    with open("list.csv", encoding="utf-8", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert any("1.0" in finding["chunks"] for finding in json.loads(found)["findings"])
    assert any(cell.startswith("'=1+") for cell in cells)
    assert all(cell.isprintable() and not cell.startswith("=") for cell in cells)


@pytest.mark.parametrize(
    ("text", "cell"),
    [("=A1", "'=A1"), (" @x", "' @x"), ("-1+x", "'-1+x"), ("a;=A1", "a;'=A1"), ("\t=A1", "\\t=A1"), ("a-b=c", "a-b=c")],
)
def test_a_csv_cell(text, cell):
    assert csv_cell(text) == cell
