"""Staged changes and conversions as `chunkscope` commands, to paste into a POSIX shell."""

import itertools
import os
import shlex
from collections.abc import Iterable, Iterator

from .attributes.parsing import known_type
from .changes import Change, DeleteAttribute, RenameAttribute, SetAttribute
from .changes.request import Command, EncodingRequest
from .nodes import Node
from .store import Store
from .text import printable


def command_line(words: Iterable[str]) -> str:
    return " ".join(map(_quoted, ("chunkscope", *words)))


def _quoted(word: str) -> str:
    """Control characters are spelled out, so that pasting never sends one to the terminal."""
    if word.isprintable():
        return shlex.quote(word)
    spelled = (
        c if c.isprintable() and c not in "\\'" else "".join(f"\\x{b:02x}" for b in os.fsencode(c)) for c in word
    )
    return f"$'{''.join(spelled)}'"


def _node_option(path: str) -> list[str]:
    return ["--node", "/" + path if path.startswith("-") else path] if path else []


def change_commands(preview: Store) -> list[str]:
    """One command for each step that was staged. Run in order, they come to the same store."""
    return [line for line, _ in itertools.groupby(_change_lines(preview))]


def _change_lines(preview: Store) -> Iterator[str]:
    records = {}
    for change in preview.changes:
        records[change.path] = change.applied(records.get(change.path) or preview.stored_record(change.path))
        if isinstance(change, SetAttribute) and "=" not in change.name:
            record = records[change.path]
            if change.name in record.attributes:
                stored = record.factory.attributes.understood(record, change.name)
                setting = f"{change.name}:{known_type(stored.type)}={stored.text}"
            else:  # it went into the array's own metadata
                setting = f"{change.name}={change.value}"
            command = Command("attrs", change.path, ["--set", setting])
        else:
            command = _command(change)
        if command:
            yield command_line([command.verb, str(preview.location), *_node_option(command.node), *command.options])
        else:
            yield f"# no command can {printable(change.summary)}"


def _command(change: Change) -> Command | None:
    if isinstance(change, DeleteAttribute):
        return Command("attrs", change.path, ["--delete", change.name])
    if isinstance(change, RenameAttribute) and "=" not in change.name:
        return Command("attrs", change.path, ["--rename", f"{change.name}={change.new_name}"])
    return getattr(change, "command", None)


def conversion_command(node: Node, destination: str, to: str, request: EncodingRequest, memory: str = "") -> str:
    source, target = str(node.store.location), os.path.abspath(os.path.expanduser(destination))
    budget = ["--memory", memory] if memory else []
    return command_line(["convert", source, target, "--to", to, *_node_option(node.path), *request.options(), *budget])
