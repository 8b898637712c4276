import sys

import click

from ..io import Array
from ..io.comparing import Criteria, Tolerance, Verdict, compare
from ..io.comparing.report import comparison_facts, report_lines
from ..io.nodes import find_node
from .common import access_options, json_option, node_option, open_for_reading
from .output import complain, say, say_json, shown_progress
from .writing import memory_option


@click.command()
@click.argument("a")
@click.argument("b")
@node_option
@click.option("--node-b", metavar="PATH", help="The node in B, if it is not the same as in A.")
@click.option("--stored", is_flag=True, help="Compare values as they are stored: not masked, unpacked or made times.")
@click.option("--atol", metavar="NUMBER", default="", help="Numbers this close count as equal.")
@click.option("--rtol", metavar="NUMBER", default="", help="The same, as a share of the larger of the two.")
@click.option("--no-values", is_flag=True, help="Compare only metadata.")
@click.option("--no-attributes", is_flag=True, help="Leave attributes out.")
@click.option("--strict", is_flag=True, help="Exit with 1 also if only the encoding differs.")
@click.option("--quick", is_flag=True, help="Do not decode chunks whose bytes are the same, nor find damage in them.")
@click.option("--picture", metavar="FILE.png", help="Draw A, B and B − A where they differ most. Needs no display.")
@access_options
@memory_option
@json_option
def diff(
    a: str,
    b: str,
    node: str,
    node_b: str | None,
    stored: bool,
    atol: str,
    rtol: str,
    no_values: bool,
    no_attributes: bool,
    strict: bool,
    quick: bool,
    picture: str | None,
    memory: int,
    as_json: bool,
) -> None:
    """Compare two stores, groups or arrays, in any formats.

    Lines are marked ! (the meaning differs), ~ (only the encoding does), = (equal) or ? (could not be read).
    Exit status 0 means the same in meaning, 1 different, and 2 that something could not be read.
    """
    criteria = Criteria(not stored, Tolerance.parse(atol, rtol), not no_values, not no_attributes, quick)
    with open_for_reading(a) as first, open_for_reading(b) as second:
        tops = [find_node(store, "") for store in (first, second)]
        # A store that is one array, as `convert --node` writes, has no path for --node to follow.
        shared = [
            "" if isinstance(top, Array) and not isinstance(other, Array) else node for top, other in (tops, tops[::-1])
        ]
        tops = find_node(first, shared[0]), find_node(second, shared[1] if node_b is None else node_b)
        with shown_progress() as progress:
            comparison = compare(*tops, criteria, progress, memory)
        if as_json:
            say_json(comparison_facts(comparison))
        else:
            for line in report_lines(comparison):
                say(line)
        if picture:
            from ..gui.comparing.export import draw_difference

            draw_difference(comparison, picture)
    if comparison.verdict == Verdict.UNKNOWN:
        complain("some of it could not be read, so the comparison is incomplete. `chunkscope check --deep` says more.")
        sys.exit(2)
    sys.exit(0 if comparison.is_same and not (strict and comparison.verdict) else 1)
