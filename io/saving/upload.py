"""A new store in a bucket, where nothing can be renamed. It has no metadata until it is whole.

A claim beside the chunks says which job they belong to and who is writing them. Its holder renews it, and keeps the
job's checkpoints next to it, so that the job can be taken up again from any machine.
"""

import itertools
import json
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any
from uuid import uuid4

from .. import paths
from ..engine.outlet import Bytes, Outlet
from ..engine.pool import for_each
from ..errors import ChunkscopeError, Refusal, SaveFailed, explain
from ..formats.factory import METADATA_FILES
from ..progress import Progress
from ..remote.bucket import Bucket
from ..remote.url import Location, Url
from ..storage import Storage
from ..transfer.checkpoint import LOG_PREFIX
from .destination import KEEPS_WORK, PARTIAL_SUFFIX
from .files import is_chunk_name

IN_FLIGHT = 32
RENEWAL_SECONDS = 2.0
"""How often a claim is renewed, and how long a writer may go without looking at it."""
_RENEWALS_PER_CHECKPOINT = 5
_OWN_FOLDER = PARTIAL_SUFFIX
_CLAIM_KEY = f"{_OWN_FOLDER}/claim"
# The files that make a folder a node, after those that only add to one.
_DEFINING_FILES = ("zarr.json", ".zarray", ".zgroup", "attributes.json")


@dataclass(frozen=True)
class _Claim:
    job: str
    arrays: Sequence[str]
    files: Sequence[str]
    """All keys that are no chunks."""
    writer: str = ""
    """Empty once the job has stopped."""
    renewals: int = 0

    def owns(self, key: str) -> bool:
        is_chunk = any(top in self.arrays and is_chunk_name(paths.relative(key, top)) for top in paths.ancestors(key))
        return is_chunk or key in self.files or paths.is_within(key, _OWN_FOLDER)


def _claim_in(bucket: Bucket) -> _Claim | None:
    data = bucket.get(_CLAIM_KEY)
    try:
        return None if data is None else _Claim(**json.loads(data))
    except (ValueError, TypeError):
        return None


def check_bucket_destination(target: Url, source: Location | None) -> bool:
    """Refuse one that cannot be used, and say whether it holds an interrupted upload."""
    if isinstance(source, Url) and paths.is_within(str(target), str(source)):
        raise Refusal(f"{target} lies inside the store that it is made from. Choose a place outside it.")
    with closing(Bucket(target)) as bucket:
        return _earlier_claim(bucket) is not None


def _earlier_claim(bucket: Bucket) -> _Claim | None:
    is_taken = next(bucket.storage.files(""), None) is not None
    claim = _claim_in(bucket) if is_taken else None
    if claim:
        is_taken = _has_root(bucket)
    if is_taken or (bucket.url.path and bucket.is_object()):
        raise _exists(bucket.url)
    return claim


def _has_root(bucket: Bucket) -> bool:
    return any(bucket.get(name) is not None for name in _DEFINING_FILES)


def _exists(target: Url) -> Refusal:
    return Refusal(f"{target} exists already, and is never overwritten. Choose another name, or remove it first.")


class BucketOutlet(Outlet):
    """It writes only while the claim is its job's, and leaves alone what an earlier try has put."""

    in_flight = IN_FLIGHT
    takes_late_writes = True

    def __init__(self, bucket: Bucket, writer: str, folder: str = "") -> None:
        self._bucket, self._writer, self._folder = bucket, writer, folder
        self._looked: float | None = None
        self._spools: tempfile.TemporaryDirectory[str] | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return BucketOutlet, (self._bucket, self._writer, self._folder)

    def put(self, key: str, data: Bytes) -> None:
        self._check_claim()
        self._bucket.add(paths.join(self._folder, key), data)

    def spool(self, key: str) -> Path:
        with self._lock:
            self._spools = self._spools or tempfile.TemporaryDirectory(prefix="chunkscope-")
        return Path(self._spools.name, uuid4().hex)

    def put_spooled(self, key: str, spool: Path) -> None:
        self._check_claim()
        self._bucket.add_file(paths.join(self._folder, key), spool)
        spool.unlink()

    def discard(self, folder: str) -> None:
        top = paths.join(self._folder, folder)
        with suppress(ChunkscopeError):
            self._bucket.delete(paths.join(top, key) for key in self._bucket.keys(top))

    @property
    def storage(self) -> Storage:
        return self._bucket.below(self._folder)

    def _check_claim(self) -> None:
        with self._lock:
            now = time.monotonic()
            if self._looked is None or now - self._looked > RENEWAL_SECONDS:
                _require_claim(self._bucket, self._writer)
                self._looked = now


class ClaimLost(ChunkscopeError):
    pass


def _require_claim(bucket: Bucket, writer: str) -> None:
    claim = _claim_in(bucket)
    if claim is None or claim.writer != writer:
        raise ClaimLost(f"{bucket.url} no longer has this job's claim: another program has taken or removed it.")


class Upload:
    def __init__(self, bucket: Bucket, folder: Path, claim: _Claim, is_shared: bool) -> None:
        self.bucket, self._claim, self._is_shared = bucket, claim, is_shared
        self.folder = folder
        """On this machine, for the checkpoints."""
        self.outlet = BucketOutlet(bucket, claim.writer)
        self.temporary = BucketOutlet(bucket, claim.writer, _OWN_FOLDER)
        """For scratch files that several machines need."""
        self._saved_sizes: dict[str, int] = {}

    def publish(self, skeleton: Path, progress: Progress) -> None:
        """Upload the files that are no chunks. The one that makes the root a node goes last."""

        def stage(key: str) -> tuple[bool, bool, int]:
            name = paths.name(key)
            return name in METADATA_FILES, not paths.parent(key), (name in _DEFINING_FILES) * (99 - key.count("/"))

        def send(key: str) -> None:
            self.bucket.add_file(key, skeleton / key)
            if not self.bucket.holds(key, skeleton / key):
                raise SaveFailed(f"{self.bucket.url / key} reads back differently. Is another program writing there?")

        progress.begin("Writing the metadata")
        _require_claim(self.bucket, self._claim.writer)
        if _has_root(self.bucket):
            raise _exists(self.bucket.url)
        for _, keys in itertools.groupby(sorted(self._claim.files, key=stage), stage):
            for_each(send, keys, IN_FLIGHT)

    def take(self, progress: Progress) -> None:
        bucket, claim = self.bucket, self._claim
        earlier = _earlier_claim(bucket)
        if earlier is None:
            if not bucket.add(_CLAIM_KEY, _spelled(claim)):
                raise self._busy()
            return
        if earlier.writer or earlier.job != claim.job:
            progress.begin("Making sure that the earlier upload has stopped")
            _wait_for_writers(progress)
            if _claim_in(bucket) != earlier:
                raise self._busy()
        if earlier.job != claim.job:
            keys = bucket.keys()
            if not all(map(earlier.owns, keys)):
                raise _exists(bucket.url)
            bucket.put(_CLAIM_KEY, _spelled(replace(earlier, job="", writer="")))
            _delete(bucket, keys)
        bucket.put(_CLAIM_KEY, _spelled(claim))
        for name in bucket.keys(_OWN_FOLDER):
            if name.startswith(LOG_PREFIX) and name.removeprefix(LOG_PREFIX).isdigit():
                self._saved_sizes[name] = (self.folder / name).write_bytes(bucket.get(f"{_OWN_FOLDER}/{name}") or b"")

    @contextmanager
    def renewing(self) -> Iterator[None]:
        over = threading.Event()

        def renew() -> None:
            for count in itertools.count(1):
                if over.wait(RENEWAL_SECONDS):
                    return
                with suppress(ChunkscopeError):  # the job's own requests will meet the same, and tell of it
                    self._note(replace(self._claim, renewals=count), count % _RENEWALS_PER_CHECKPOINT == 0)

        thread = threading.Thread(target=renew, daemon=True)
        thread.start()
        try:
            yield
        finally:
            over.set()
            thread.join()

    def pause(self) -> None:
        self._note(replace(self._claim, writer=""), True)

    def finish(self) -> None:
        self.bucket.delete(paths.join(_OWN_FOLDER, key) for key in self.bucket.keys(_OWN_FOLDER))

    def abandon(self) -> None:
        self._note(replace(self._claim, job="", writer=""), False)
        if self._is_shared:
            _wait_for_writers(Progress())
        if not _has_root(self.bucket):  # else the chunks may be those of a store that was made meanwhile
            _delete(self.bucket, list(filter(self._claim.owns, self.bucket.keys())))
        self.finish()

    def _note(self, claim: _Claim, with_checkpoints: bool) -> None:
        _require_claim(self.bucket, self._claim.writer)
        for log in self.folder.glob(f"{LOG_PREFIX}*") if with_checkpoints else ():
            if log.stat().st_size != self._saved_sizes.get(log.name, 0):
                self.bucket.put(f"{_OWN_FOLDER}/{log.name}", data := log.read_bytes())
                self._saved_sizes[log.name] = len(data)
        self.bucket.put(_CLAIM_KEY, _spelled(claim))

    def _busy(self) -> Refusal:
        return Refusal(f"Another Chunkscope is writing to {self.bucket.url}. Try again when it has finished.")


@contextmanager
def new_upload(
    target: Url, job: str, arrays: Sequence[str], files: Sequence[str], is_shared: bool, progress: Progress
) -> Iterator[Upload]:
    """`is_shared` says that other machines write too. If the job is interrupted, the same job finds its work again."""
    with closing(Bucket(target)) as bucket, tempfile.TemporaryDirectory(prefix="chunkscope-") as folder:
        upload = Upload(bucket, Path(folder), _Claim(job, arrays, files, uuid4().hex), is_shared)
        upload.take(progress)
        try:
            with upload.renewing():
                yield upload
        except BaseException as error:
            with suppress(ChunkscopeError):  # the claim then stays, and the next try tidies up
                upload.pause() if isinstance(error, KEEPS_WORK) else upload.abandon()
            if isinstance(error, OSError):
                raise SaveFailed(f"Cannot write {target} ({explain(error)}).") from error
            raise
        with suppress(ChunkscopeError):  # the store is whole, even for a user who may not delete
            upload.finish()


def _spelled(claim: _Claim) -> bytes:
    return json.dumps(asdict(claim)).encode()


def _wait_for_writers(progress: Progress) -> None:
    deadline = time.monotonic() + 2.5 * RENEWAL_SECONDS
    while time.monotonic() < deadline:
        progress.check()
        time.sleep(0.05)


def _delete(bucket: Bucket, keys: Sequence[str]) -> None:
    """Metadata and checkpoints first, since they vouch for the chunks. The claim stays."""
    vouching = {key for key in keys if paths.name(key) in METADATA_FILES or paths.is_within(key, _OWN_FOLDER)}
    bucket.delete(vouching - {_CLAIM_KEY})
    bucket.delete(key for key in keys if key not in vouching)
