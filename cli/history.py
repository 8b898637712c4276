import click

from ..io import Refusal
from ..io.saving.history import History
from ..io.saving.journal import Save
from ..io.store import store_root
from ..io.text import byte_size, counted
from .common import dry_run_option, json_option, store_argument
from .output import say, say_json


@click.command()
@store_argument
@dry_run_option
def revert(store: str, dry_run: bool) -> None:
    """Undo the last save, or make the store whole after an interrupted one."""
    found = History(store_root(store))
    last = found.last()
    if last is None:
        raise Refusal(f"{found.location} has no save to revert.")
    if dry_run:
        last.check_revertible()
    else:
        found.revert()
    say(f"{'Would revert' if dry_run else 'Reverted'} save {last.number} of {last.time}{_state(last)}:")
    for line in last.summary:
        say(f"  {line}")


@click.command()
@store_argument
@click.option("--discard", is_flag=True, help="Free the space. The saves can then no longer be reverted.")
@json_option
@dry_run_option
def history(store: str, discard: bool, as_json: bool, dry_run: bool) -> None:
    """List a store's saves and the space that they hold."""
    found = History(store_root(store))
    saves = found.saves()
    if discard:
        size = found.size if dry_run else found.discard()
        say(f"{'Would discard' if dry_run else 'Discarded'} {counted(len(saves), 'save')}, freeing {byte_size(size)}.")
    elif as_json:
        listed = [
            {"number": s.number, "time": s.time, "interrupted": s.is_interrupted, "bytes": s.size, "changes": s.summary}
            for s in saves
        ]
        say_json({"folder": str(found.folder), "bytes": found.size, "saves": listed})
    else:
        for saved in saves:
            say(f"{saved.number}  {saved.time}  {byte_size(saved.size)}{_state(saved)}")
            for line in saved.summary:
                say(f"    {line}")
        held = f", holding {byte_size(found.size)} in {found.folder}" if found.folder.exists() else ""
        say(f"{counted(len(saves), 'save')}{held}.")


def _state(saved: Save) -> str:
    return " (interrupted)" if saved.is_interrupted else ""
