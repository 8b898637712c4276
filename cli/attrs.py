import click

from ..io import Change, DeleteAttribute, Node, Refusal, RenameAttribute, SetAttribute
from ..io.attributes.parsing import known_type
from ..io.changes.dimensions import plan_rename
from ..io.errors import shown_path
from ..io.search import choose_nodes, holders, is_pattern
from .common import dry_run_option, json_option, output_option, store_argument
from .info import find_option, say_attributes
from .output import say, say_json
from .writing import open_for_writing, save_changes


@click.command()
@store_argument
@click.option(
    "--node", "nodes", multiple=True, metavar="PATH", help="A group or array, or a pattern such as 'tas_*'. Repeatable."
)
@find_option
@click.option("--set", "settings", multiple=True, metavar="NAME[:TYPE]=VALUE", help="Add or replace an attribute.")
@click.option("--rename", "renames", multiple=True, metavar="OLD=NEW", help="Rename an attribute.")
@click.option("--delete", "deletions", multiple=True, metavar="NAME", help="Delete an attribute.")
@click.option("--rename-dimension", metavar="OLD=NEW", help="Rename a dimension of an array, wherever it is shared.")
@output_option
@json_option
@dry_run_option
def attrs(
    store: str,
    nodes: tuple[str, ...],
    find: str | None,
    settings: tuple[str, ...],
    renames: tuple[str, ...],
    deletions: tuple[str, ...],
    rename_dimension: str | None,
    output: str | None,
    as_json: bool,
    dry_run: bool,
) -> None:
    """List the attributes of one node or many, or edit them in one save.

    A VALUE takes the type that its convention gives it, else the attribute's present type, else JSON or text.
    Deletions come first, then renames, then settings. Among many nodes, a deletion or a rename applies to those
    that have the attribute; if any node refuses, nothing is saved.
    """
    editing = bool(settings or renames or deletions or rename_dimension)
    with open_for_writing(store, dry_run or bool(output) or not editing) as opened:
        found = choose_nodes(opened, nodes, find)
        if editing:
            changes: list[Change] = [DeleteAttribute(n.path, name) for name in deletions for n in holders(found, name)]
            for old, new in (_split(word, "--rename OLD=NEW") for word in renames):
                changes += [RenameAttribute(node.path, old, new) for node in holders(_staged(found, changes), old)]
            changes += _dimension_rename(found, rename_dimension) if rename_dimension else []
            changes += [_setting(node, word) for node in found for word in settings]
            save_changes(opened, changes, dry_run, output=output)
        else:
            is_one = len(nodes) <= 1 and find is None and not (nodes and is_pattern(opened, nodes[0]))
            _list(found, is_one, as_json)


def _staged(nodes: list[Node], changes: list[Change]) -> list[Node]:
    preview = nodes[0].store.with_changes(changes)
    return [preview[node.path] for node in nodes]


def _list(nodes: list[Node], is_one: bool, as_json: bool) -> None:
    if broken := next((node for node in nodes if node.record.problem), None):
        raise Refusal(f"{shown_path(broken.path)} cannot be read: {broken.problem}. Mend its metadata.")
    if as_json:
        values = {node.path: {name: a.plain for name, a in node.record.attributes.items()} for node in nodes}
        say_json(values[nodes[0].path] if is_one else values)
    elif is_one:
        say_attributes(nodes[0])
    else:
        for node in nodes:
            say(shown_path(node.path))
            say_attributes(node, "  ")


def _split(word: str, usage: str) -> tuple[str, str]:
    name, equals, value = word.partition("=")
    if not equals:
        raise Refusal(f"{word!r} has no “=”. Write {usage}.")
    return name.strip(), value


def _dimension_rename(nodes: list[Node], word: str) -> list[Change]:
    if len(nodes) > 1:
        raise Refusal("--rename-dimension takes one array, and renames the dimension wherever it is shared.")
    node = nodes[0]
    (old, new), array = _split(word, "--rename-dimension OLD=NEW"), node.store.array(node.path)
    labels = array.dimension_labels
    axis = int(old) if old.isdecimal() and int(old) < len(labels) else labels.index(old) if old in labels else None
    if axis is None:
        raise Refusal(f"{shown_path(node.path)} has no dimension {old!r}; it has {', '.join(labels) or 'none'}.")
    return plan_rename(array, axis, new)


def _setting(node: Node, word: str) -> SetAttribute:
    name, value = _split(word, "--set NAME=VALUE or --set NAME:TYPE=VALUE")
    stem, colon, suffix = name.rpartition(":")
    if not colon or name in node.attrs:
        return SetAttribute(node.path, name, value)
    if not known_type(suffix):
        types = ", ".join(node.factory.attributes.types(node.record))
        raise Refusal(
            f"{suffix!r} is not a type ({types}). For a name with a colon in it, write {name}:text=… or another type."
        )
    return SetAttribute(node.path, stem, value, suffix)
