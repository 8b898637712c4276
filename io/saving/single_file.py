"""The parts of a save that the two netCDF formats share."""

import base64
import time

from ..errors import Refusal, SaveFailed
from ..storage import OpenFile, RangeFile
from ..storage.ranges import PatchedFile
from .files import content_digest, copy_range
from .locks import hdf5_lock
from .staging import Staging
from .steps import Patch

# Above this size an edit is written in place, under a journal, rather than into a copy.
IN_PLACE_ABOVE = 256 * 10**6
_SIGNATURE_BYTES = 4


def guard_file(opened: RangeFile, staging: Staging) -> None:
    """Keep writers out, and refuse if one has been there since the file was opened."""
    assert isinstance(opened, OpenFile)

    def check_unchanged() -> None:
        if not opened.is_unchanged:
            raise Refusal(
                f"{staging.location} has been changed by another program since it was opened. "
                "Reload it, then save again."
            )

    staging.held.enter_context(hdf5_lock(staging.location, exclusive=False))
    check_unchanged()
    staging.check_before_swap(check_unchanged)


def stage_patched(patched: PatchedFile, signature_at: int, staging: Staging) -> None:
    base = patched.base
    if base.size <= IN_PLACE_ABOVE:
        staging.require_space(patched.size)
        path = staging.new_path()
        with open(path, "wb") as file:
            digest = copy_range(patched, 0, patched.size, file, staging.progress)
        if content_digest(path) != digest:
            raise SaveFailed("The copy reads back differently from the file. Check the disk and try again.")
        staging.replace("", path)
        return

    staging.held.close()
    staging.held.enter_context(hdf5_lock(staging.location, exclusive=True))
    staging.require_space(patched.size - base.size)
    pages = [[at, _text(base.read(at, len(data))), _text(data)] for at, data in patched.patches()]
    times = [staging.location.stat().st_mtime_ns, time.time_ns()]
    signature = _text(base.read(signature_at, _SIGNATURE_BYTES))
    staging.add(Patch("", signature_at, signature, [base.size, patched.size], times, pages))


def _text(data: bytes) -> str:
    return base64.b64encode(data).decode()
