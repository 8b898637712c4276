import gc

import click

from ..io.remote.url import is_url
from .common import access_options, located

TABS = ("data", "layout", "dimensions", "encoding", "metadata")


@click.command()
@click.argument("stores", nargs=-1, metavar="[STORE]…")
@click.option("--node", metavar="PATH", help="The group or array to show first.")
@click.option("--tab", type=click.Choice(TABS, case_sensitive=False), default="data", help="The tab to show first.")
@click.option(
    "--screenshot", metavar="FILE.png", help="Save the window once it has loaded, then exit. Needs no display."
)
@access_options
def view(stores: tuple[str, ...], node: str | None, tab: str, screenshot: str | None) -> None:
    """Open the window."""
    gc.disable()  # collecting among the libraries being imported only costs time; the window sees to it from then on
    from ..gui.app import run

    try:
        run([located(store) if is_url(store) else store for store in stores], node, tab, screenshot)
    finally:
        from ..io.remote.connection import abandon_requests

        abandon_requests()
