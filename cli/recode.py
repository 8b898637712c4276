from typing import Any

import click

from ..io.changes.planning import plan_recoding
from ..io.nodes import find_node
from .common import dry_run_option, node_option, output_option, store_argument
from .output import say, shown_progress
from .writing import encoding_options, encoding_request, memory_option, open_for_writing, save_changes


@click.command()
@store_argument
@node_option
@click.option("--relabel", is_flag=True, help="The metadata is wrong: correct it, and leave the chunks as they are.")
@click.option("--force", is_flag=True, help="Save a relabel even if no chunk can be read under it.")
@encoding_options
@output_option
@memory_option
@dry_run_option
def recode(
    store: str, node: str, relabel: bool, force: bool, output: str | None, memory: int, dry_run: bool, **encoding: Any
) -> None:
    """Change the encoding of an array, or of every array in a group, in place.

    Without --relabel the chunks are rewritten, and the values stay.
    """
    request = encoding_request(encoding)
    with open_for_writing(store, dry_run or bool(output)) as opened:
        with shown_progress() as progress:
            plan = plan_recoding(find_node(opened, node), request, relabel, progress)
        for note in plan.notes:
            say(note)
        save_changes(opened, plan.changes, dry_run, memory, force, output)
