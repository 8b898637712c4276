"""Staged changes and conversions as `chunkscope` commands, to paste into a POSIX shell or, on Windows, PowerShell."""

import itertools
from collections.abc import Iterable, Iterator

from .attributes.parsing import known_type
from .changes import Change, DeleteAttribute, RenameAttribute, SetAttribute
from .changes.request import Command, EncodingRequest
from .nodes import Node
from .remote.url import Location, Url
from .shell import quoted
from .store import Store


def command_line(words: Iterable[str]) -> str:
    return " ".join(map(quoted, ("chunkscope", *words)))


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
            options = [*_node_option(command.node), *command.options, *_access_options(preview.location)]
            yield command_line([command.verb, str(preview.location), *options])
        else:
            yield f"# no command can {quoted(change.summary)}"


def _command(change: Change) -> Command | None:
    if isinstance(change, DeleteAttribute):
        return Command("attrs", change.path, ["--delete", change.name])
    if isinstance(change, RenameAttribute) and "=" not in change.name:
        return Command("attrs", change.path, ["--rename", f"{change.name}={change.new_name}"])
    return getattr(change, "command", None)


def conversion_command(
    node: Node, destination: Location, to: str, request: EncodingRequest, memory: str = "", scheduler: str = ""
) -> str:
    source = node.store.location
    words = ["convert", str(source), str(destination), "--to", to, *_node_option(node.path), *request.options()]
    words += ["--memory", memory] * bool(memory) + ["--scheduler", scheduler] * bool(scheduler)
    return command_line([*words, *(_access_options(source) or _access_options(destination))])


def _access_options(location: Location) -> list[str]:
    return location.access.options() if isinstance(location, Url) else []
