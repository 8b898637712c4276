from typing import Any

import click

from ..io.conversion.plan import plan_conversion
from ..io.conversion.report import plan_lines
from ..io.formats.registry import FACTORIES
from ..io.nodes import find_node
from .cluster import scheduler_option
from .common import access_options, dry_run_option, located, node_option, open_for_reading
from .output import say, shown_progress
from .writing import encoding_options, encoding_request, memory_option


@click.command()
@click.argument("source")
@click.argument("destination")
@click.option(
    "--to", type=click.Choice(list(FACTORIES), case_sensitive=False), help="Default: from DESTINATION's name."
)
@node_option
@encoding_options
@memory_option
@scheduler_option
@access_options
@dry_run_option
def convert(
    source: str,
    destination: str,
    to: str | None,
    node: str,
    memory: int,
    scheduler: str | None,
    dry_run: bool,
    **encoding: Any,
) -> None:
    """Write a store, a group or an array as a new store, in any format and encoding.

    The plan is printed first. The source is only read, and an existing DESTINATION is refused.
    A zarr or N5 DESTINATION may be in an s3://, gs:// or az:// bucket.
    """
    with open_for_reading(source) as opened:
        with shown_progress() as progress:
            conversion = plan_conversion(
                find_node(opened, node), located(destination), to, encoding_request(encoding), progress, scheduler
            )
        for line in plan_lines(conversion):
            say(line)
        if dry_run:
            say("Dry run: nothing was written.")
            return
        with shown_progress() as progress:
            conversion.run(progress, memory)
        say(f"Wrote {conversion.destination}, and read it back.")
