import click

from ..io.formats.detect import local_path
from ..io.samples import SAMPLE_NOTES, write_sample
from ..io.saving.destination import check_destination
from .common import dry_run_option
from .output import say_table


@click.command()
@click.argument("folder", metavar="DIR")
@dry_run_option
def samples(folder: str, dry_run: bool) -> None:
    """Write small sample stores, one in each format."""
    target = local_path(folder)
    for name in SAMPLE_NOTES if target.is_dir() else ():
        check_destination(target / name, None)
    say_table(
        [(str(target / name if dry_run else write_sample(name, target)), note) for name, note in SAMPLE_NOTES.items()]
    )
