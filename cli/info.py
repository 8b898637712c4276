import sys

import click

from ..io import Array, Node
from ..io.errors import shown_path
from ..io.nodes import find_node
from ..io.search import Query, reach
from ..io.summary import columns, encoding_chain, facts, headline, usage
from ..io.text import shortened
from .common import json_option, node_option, open_for_reading, store_argument
from .output import complain, say, say_json, say_table

find_option = click.option(
    "--find", metavar="WORDS", help="Only nodes whose name or attributes match, such as temp, units=K or 'units!=*'."
)


@click.command()
@store_argument
@node_option
@find_option
@json_option
def info(store: str, node: str, find: str | None, as_json: bool) -> None:
    """Describe a store's tree, or one array's encoding, or search it. A search that finds nothing exits with 1."""
    with open_for_reading(store) as opened:
        top = find_node(opened, node)
        below, unlisted = reach(top)
        for reason in unlisted:
            complain(reason)
        if find is not None:
            _say_matches(below, Query(find), as_json)
            return
        if as_json:
            nodes = [facts(each) for each in below]
            if isinstance(top, Array):
                nodes[0]["stored_bytes"] = top.stored_bytes() if top.source.is_cheap_to_survey else None
            say_json({"store": str(opened.location), "format": opened.format, "nodes": nodes})
            return
        say(f"{opened.location}  ({opened.backend.factory.title})")
        if isinstance(top, Array):
            say(f"{shown_path(top.path)}  {headline(top)}")
            say_table([*encoding_chain(top), usage(top).link], "  ")
            if top.problem:
                say(f"Cannot be read: {top.problem}.")
        else:
            rows = map(_row, below)
            say_table([("node", "shape", "type", "chunks", "codecs", "dimensions"), *rows])
        if top.attrs:
            say("Attributes:")
            say_attributes(top, "  ", 200)


def _say_matches(searched: list[Node], query: Query, as_json: bool) -> None:
    store, matches = searched[0].store, list(filter(None, map(query.match, searched)))
    if as_json:
        nodes = [facts(match.node) | {"matched": match.reasons} for match in matches]
        say_json({"store": str(store.location), "format": store.format, "nodes": nodes})
    else:
        say_table([(shown_path(match.node.path), *columns(match.node)[:2], match.why) for match in matches])
    if not matches:
        complain(f"nothing in {store.location.name} matches {query.text!r}.")
        sys.exit(1)


def _row(node: Node) -> tuple[str, ...]:
    names = ", ".join(node.dimension_labels) if isinstance(node, Array) and any(node.dimension_names) else ""
    return shown_path(node.path), *columns(node), f"⚠ {node.problem}" if node.problem else names


def say_attributes(node: Node, indent: str = "", longest: int | None = None) -> None:
    attributes = {name: node.factory.attributes.understood(node.record, name) for name in node.attrs}
    say_table([(name, a.type, shortened(a.text, longest or len(a.text))) for name, a in attributes.items()], indent)
