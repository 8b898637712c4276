import click

from ..io.cluster.address import scheduler_address

scheduler_option = click.option(
    "--scheduler",
    metavar="ADDRESS",
    callback=lambda *given: None if given[-1] is None else scheduler_address(given[-1]),
    help="Do the work on the Dask cluster at this address, such as tcp://host:8786.",
)
