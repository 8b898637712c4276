"""Options and steps that several commands share."""

from collections.abc import Callable
from typing import Any

import click

from ..io import Store, open_store
from ..io.formats.detect import parse_location
from ..io.remote.url import Access, Location
from ..io.saving.history import interrupted_store
from .output import complain

_ACCESS = "chunkscope.access"


def _access_option(name: str, **settings: Any) -> Callable[..., Any]:
    def keep(context: click.Context, option: click.Parameter, value: Any) -> None:
        if value is not None and value is not False:
            context.meta.setdefault(_ACCESS, {})[option.name] = value

    return click.option(name, expose_value=False, callback=keep, **settings)


_ACCESS_OPTIONS = (
    _access_option("--endpoint", metavar="URL", help="For a bucket: its server, if that is not the provider's own."),
    _access_option("--region", metavar="NAME", help="For S3: the region, if the server does not tell it."),
    _access_option("--profile", metavar="NAME", help="For S3: the AWS profile to take credentials from."),
    _access_option("--account", metavar="NAME", help="For Azure: the storage account."),
    _access_option("--anonymous", is_flag=True, help="For a URL: send no credentials."),
    _access_option("--instance-credentials", is_flag=True, help="Let a cloud machine's metadata address give them."),
    _access_option("--forbidden-is-missing", is_flag=True, help="Read a key that is refused with 403 as missing."),
    _access_option("--timeout", type=float, metavar="SECONDS", help="How long a server may be silent. Default: 20."),
)


def access_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """They reach the command through `located`, not as parameters."""
    for option in reversed(_ACCESS_OPTIONS):
        command = option(command)
    return command


def located(text: str) -> Location:
    """Print this rather than the text, which may hold a password."""
    return parse_location(text, Access(**click.get_current_context().meta.get(_ACCESS, {})))


def store_argument(command: Callable[..., Any]) -> Callable[..., Any]:
    return click.argument("store")(access_options(command))


node_option = click.option(
    "--node", metavar="PATH", default="", help="A group or array in the store. Default: the root."
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Say what would happen, and change nothing.")
output_option = click.option("--output", metavar="PATH", help="Save to a new copy, and leave the store as it is.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def open_for_reading(location: str) -> Store:
    store = open_store(located(location))
    if interrupted_store(store.location) == store.location:
        complain(f"a save to {store.location} was interrupted. `chunkscope revert` makes the store whole.")
    return store
