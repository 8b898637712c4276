"""Where a conversion writes and where it runs: what the plan refuses, and what it says."""

import os
from collections.abc import Iterable
from dataclasses import replace

from ..cluster.address import scheduler_address
from ..errors import Refusal
from ..formats.detect import parse_location
from ..formats.factory import Factory
from ..remote.url import Location, Url
from ..saving.destination import check_destination
from ..text import counted


def destination_for(given: str | os.PathLike[str] | Url, source: Location) -> Location:
    """A URL given as text is reached as the source is, if that is with the same provider."""
    target = parse_location(given)
    if not isinstance(target, Url):
        return target
    if target is not given and isinstance(source, Url) and source.scheme == target.scheme:
        target = Url.parse(
            str(given), source.access if source.host == target.host else replace(source.access, query="")
        )
    # What lets a source be read is no way to write, nor to read back.
    anonymous = target.access.anonymous and not isinstance(source, Url)
    return replace(target, access=replace(target.access, anonymous=anonymous, forbidden_is_missing=False))


def destination_notes(target: Location, source: Location, factory: Factory) -> list[str]:
    if not isinstance(target, Url):
        check_destination(target, source)
        return []
    if factory.is_one_file and not target.is_web:
        raise Refusal("netCDF cannot be written to a bucket. Convert to a file and upload that, or choose zarr or N5.")
    from ..saving.upload import check_bucket_destination

    unfinished = (
        f"An unfinished upload is at {target}. It goes on if this is the same conversion, and is otherwise removed."
    )
    return [unfinished] * check_bucket_destination(target, source)


def cluster_notes(scheduler: str, locations: Iterable[Location], factory: Factory) -> list[str]:
    """This asks the scheduler, so that a wrong address shows in the plan."""
    if factory.is_one_file:
        address = scheduler_address(scheduler)
        return [f"netCDF has one writer, so this machine does the whole job and the cluster at {address} is not used."]
    from ..cluster.connection import Cluster

    with Cluster(scheduler) as cluster:
        count = len(cluster.threads())
    now = f"with {counted(count, 'worker')}" if count else "once it has a worker (it has none now)"
    notes = [f"The cluster at {cluster.address} does the work, {now}. Workers read and write the stores themselves."]
    if any(isinstance(location, Url) and location.access.secrets for location in locations):
        notes.append("The credentials given here stay here. Each worker uses those of its own environment.")
    return notes
