import click

from ..io import Change, DeleteAttribute, Node, Refusal, RenameAttribute, SetAttribute
from ..io.attributes.parsing import known_type
from ..io.changes.dimensions import plan_rename
from ..io.errors import shown_path
from ..io.nodes import find_node
from .common import (
    dry_run_option,
    json_option,
    node_option,
    open_for_writing,
    output_option,
    save_changes,
    store_argument,
)
from .info import say_attributes
from .output import say_json


@click.command()
@store_argument
@node_option
@click.option("--set", "settings", multiple=True, metavar="NAME[:TYPE]=VALUE", help="Add or replace an attribute.")
@click.option("--rename", "renames", multiple=True, metavar="OLD=NEW", help="Rename an attribute.")
@click.option("--delete", "deletions", multiple=True, metavar="NAME", help="Delete an attribute.")
@click.option("--rename-dimension", metavar="OLD=NEW", help="Rename a dimension of an array, wherever it is shared.")
@output_option
@json_option
@dry_run_option
def attrs(
    store: str,
    node: str,
    settings: tuple[str, ...],
    renames: tuple[str, ...],
    deletions: tuple[str, ...],
    rename_dimension: str | None,
    output: str | None,
    as_json: bool,
    dry_run: bool,
) -> None:
    """List a node's attributes, or edit them in one save.

    A VALUE takes the type that its convention gives it, else the attribute's present type, else JSON or text.
    Deletions come first, then renames, then settings.
    """
    editing = bool(settings or renames or deletions or rename_dimension)
    with open_for_writing(store, dry_run or bool(output) or not editing) as opened:
        found = find_node(opened, node)
        if editing:
            changes: list[Change] = [DeleteAttribute(found.path, name) for name in deletions]
            changes += [RenameAttribute(found.path, *_split(word, "--rename OLD=NEW")) for word in renames]
            changes += _dimension_rename(found, rename_dimension) if rename_dimension else []
            save_changes(opened, changes + [_setting(found, word) for word in settings], dry_run, output=output)
        elif found.record.problem:
            raise Refusal(f"{shown_path(found.path)} cannot be read: {found.problem}. Mend its metadata.")
        elif as_json:
            say_json({name: attribute.plain for name, attribute in found.record.attributes.items()})
        else:
            say_attributes(found)


def _split(word: str, usage: str) -> tuple[str, str]:
    name, equals, value = word.partition("=")
    if not equals:
        raise Refusal(f"{word!r} has no “=”. Write {usage}.")
    return name.strip(), value


def _dimension_rename(node: Node, word: str) -> list[Change]:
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
