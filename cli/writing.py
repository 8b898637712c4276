"""Options and steps that the commands which write share."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from ..io import Change, EncodingRequest, Store, differences, save
from ..io.errors import shown_path
from ..io.formats.detect import local_path
from ..io.remote.url import is_url
from ..io.saving.as_copy import save_copy
from ..io.saving.destination import check_destination
from ..io.saving.history import History
from ..io.saving.save import check_savable, recover
from ..io.store import store_root
from ..io.text import byte_size, shortened
from ..io.transfer.copy import DEFAULT_MEMORY, parse_memory
from .common import open_for_reading
from .output import say, shown_progress

memory_option = click.option(
    "--memory", metavar="SIZE", callback=lambda *given: parse_memory(given[-1]), help="Memory budget. Default: 1GiB."
)

_ENCODING_OPTIONS = (
    click.option(
        "--codec",
        "codecs",
        multiple=True,
        metavar="NAME[:SETTINGS]",
        help="Once per codec, in order: shuffle, zstd:3, blosc:zstd,clevel=5, or none.",
    ),
    click.option("--chunks", metavar="SIZES", help="64,64,64 or time=-1,lat=32, where -1 is a whole dimension."),
    click.option("--shards", metavar="SIZES", help="As --chunks, or none. zarr v3 only."),
    click.option("--order", metavar="C|F|2,0,1", help="How bytes lie inside a chunk. The axes stay."),
    click.option("--endian", metavar="little|big", help="The byte order."),
    click.option("--transpose", metavar="2,1,0|reverse", help="Move the axes themselves, with their names and scales."),
    click.option("--dtype", metavar="TYPE", help="The stored type."),
    click.option("--fill", metavar="VALUE|none", help="The stored value that means “no data”."),
    click.option("--scale", metavar="NUMBER", help="value = stored × scale + offset"),
    click.option("--offset", metavar="NUMBER", help="See --scale."),
    click.option("--pack", metavar="TYPE", help="Lossy: pack into this integer type, fitted to the data's range."),
    click.option("--time-units", metavar="UNITS", help='Such as "hours since 2000-01-01".'),
    click.option("--keepbits", metavar="N", help="Lossy: round floats to this many mantissa bits."),
    click.option("--lossy", is_flag=True, help="Accept that a new type, scale or time unit changes values."),
)


def encoding_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_ENCODING_OPTIONS):
        command = option(command)
    return command


def encoding_request(options: dict[str, Any]) -> EncodingRequest:
    return EncodingRequest(**{name: value for name, value in options.items() if value != ()})


def open_for_writing(location: str, dry_run: bool) -> Store:
    if not (dry_run or is_url(location)) and recover(History(store_root(location))):
        say("An interrupted save was undone first.")
    return open_for_reading(location)


def save_changes(
    store: Store,
    changes: Sequence[Change],
    dry_run: bool,
    memory: int = DEFAULT_MEMORY,
    force: bool = False,
    output: str | None = None,
) -> None:
    """Print the diff, then save it."""
    preview = store.with_changes(changes)
    found = differences(preview)
    for difference in found:
        before, after = (shortened(text, 200) if text is not None else "(none)" for text in difference[2:4])
        effect = "" if difference.effect == "metadata" else f"  [{difference.effect}]"
        say(f"{shown_path(difference.path)}: {difference.subject}: {before} → {after}{effect}")
    for path in preview.edited_paths:
        for adjustment in preview[path].record.adjustments:
            say(f"{shown_path(path)}: adjusted {adjustment}")
    if output and dry_run:
        check_destination(local_path(output), store.location)
        say(f"Dry run: nothing was saved to {output}.")
    elif output:
        with shown_progress() as progress:
            say(f"Saved as a copy, {save_copy(preview, output, progress, memory, force)}.")
        if caveat := store.backend.listing_caveat(()):
            say(caveat)
    elif not found:
        say("Nothing to change.")
    elif dry_run:
        check_savable(preview, force)
        say("Dry run: nothing was saved.")
    else:
        with shown_progress() as progress:
            saved = save(preview, progress, memory, force)
        assert saved
        say(f"Saved. `chunkscope revert` undoes it; old data takes {byte_size(saved.size)} in {store.history.folder}.")
