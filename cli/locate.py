import click

from ..io.errors import Refusal, shown_path
from ..io.layout import locate as locating
from ..io.layout.bytemap import map_file
from ..io.layout.stored import Layout
from ..io.layout.trace import trace_chunk
from ..io.nodes import find_node
from .common import json_option, node_option, open_for_reading, store_argument
from .output import say_json, say_table


@click.command()
@store_argument
@node_option
@click.option("--index", metavar="I,J,K", default="", help="The element: 3,0,17 or time=3,lon=17. A scalar needs none.")
@click.option(
    "--byte",
    metavar="OFFSET",
    type=click.IntRange(min=0),
    help="Go the other way: find the element at this offset, in the file that holds --index.",
)
@json_option
def locate(store: str, node: str, index: str, byte: int | None, as_json: bool) -> None:
    """Find an element's chunk, shard, file, offset and bytes."""
    with open_for_reading(store) as opened:
        layout = Layout(opened.array(find_node(opened, node).path))
        element = locating.parse_index(layout, index or ",".join("0" * layout.spec.rank * (byte is not None)))
        if byte is not None:
            layout, element = _owner(layout, element, byte)
        found = locating.locate(layout, element)
        if as_json:
            say_json({"node": layout.array.path, **found.facts()})
        else:
            say_table(locating.described(layout, found))


def _owner(layout: Layout, near: tuple[int, ...], byte: int) -> tuple[Layout, tuple[int, ...]]:
    chunk, store = layout.grid.chunk_of(near), layout.array.store
    file, mapped = layout.file_of(chunk) or store.location.name, map_file(layout, chunk)
    region = mapped and mapped.at(byte)
    if region is None or region.chunk is None:
        why = region.text if region else f"the file has {mapped.size:,} bytes" if mapped else "there is no such file"
        raise Refusal(f"{shown_path(layout.array.path)}: byte {byte:,} of {file} holds no element ({why}).")
    owner = Layout(store.array(region.path))
    return owner, locating.element_at(owner, trace_chunk(owner, region.chunk), byte)
