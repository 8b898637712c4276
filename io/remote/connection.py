"""Requests to one host or bucket. Waiting for one can always be given up."""

import gzip
import tempfile
import threading
import uuid
import weakref
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, InvalidStateError, wait
from contextlib import suppress
from http import HTTPStatus
from typing import IO, Any, TypeVar

from ..engine.once import Once
from ..errors import Cancelled
from ..limits import MAX_METADATA_BYTES
from ..progress import current_job
from ..text import byte_size
from .clients import object_store
from .errors import RemoteFailure
from .failures import translated
from .url import Url

Result = TypeVar("Result")

MAX_WHOLE_BYTES = 2**31
"""The most that is downloaded for the sake of a part, and the most that is kept of such files."""
_PIECE = 2**20
_PAGE_OF_KEYS = 1000
_MOST_IN_FLIGHT = 96
_SECONDS_BETWEEN_LOOKS = 1

_open: "weakref.WeakSet[Connection]" = weakref.WeakSet()


def abandon_requests() -> None:
    """Free every thread that waits for a server, so that the program can end."""
    for connection in list(_open):
        connection.close()


class _Download:
    """A whole file in temporary storage, which lasts as long as anyone reads it."""

    def __init__(self) -> None:
        self.file: IO[bytes] = tempfile.SpooledTemporaryFile(_PIECE // 16)  # noqa: SIM115 - closed with this object
        self.size = 0
        self._lock = threading.Lock()
        weakref.finalize(self, self.file.close)

    def part(self, start: int, length: int | None) -> tuple[bytes, int]:
        with self._lock:
            self.file.seek(max(0, self.size + start) if start < 0 else start)
            return self.file.read(self.size if length is None else min(length, self.size)), self.size


class Connection:
    """Keys count from the top of the host or bucket. One that is not there raises FileNotFoundError."""

    def __init__(self, url: Url) -> None:
        self.url = url.at("")
        self.identity = uuid.uuid4().hex
        self._slots = threading.Semaphore(_MOST_IN_FLIGHT)
        self._closed: Future[Any] = Future()
        self._documents: dict[str, bytes | None] = {}
        self._versions: dict[str, tuple[int, str | None]] = {}
        self._downloads = Once(self._download, MAX_WHOLE_BYTES, lambda held: max(held.size, MAX_WHOLE_BYTES // 128))
        _open.add(self)
        self._store: Any = self._request("", lambda: object_store(self.url))

    def get(self, key: str, start: int = 0, length: int | None = None) -> tuple[bytes, int]:
        """Bytes of a file, and its size. A negative start counts from the end."""
        if key in self._documents:
            if (data := self._documents[key]) is None:
                raise FileNotFoundError(f"{self.url.at(key)} does not exist")
            return data[start:][:length], len(data)
        if key not in self._downloads:
            if start < 0 and self.url.scheme == "az":  # Azure has no suffix ranges
                start = max(0, self.size(key) + start)
            try:
                if found := self._request(key, lambda: self._get(key, start, length)):
                    return found
            except RemoteFailure as failure:
                if failure.status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE and (size := self.size(key)) <= start:
                    return b"", size
                if failure.status not in (HTTPStatus.OK, HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE):
                    raise
        return self._downloads(key).part(start, length)

    def document(self, key: str) -> bytes | None:
        """A metadata file. It is kept, so that what finding a store has read is not asked for again."""
        try:
            data, size = self.get(key, 0, MAX_METADATA_BYTES)
        except FileNotFoundError:
            data, size = None, 0
        if size <= MAX_METADATA_BYTES:
            self._documents[key] = data
        return data

    def size(self, key: str) -> int:
        """From a GET, since a signed link allows no HEAD, and a HEAD's refusal gives no reason."""

        def ask() -> int | None:
            reply = self._store.get(key)
            return None if _content_encoding(reply) else reply.meta["size"]

        size = None if key in self._downloads else self._request(key, ask)
        return self._downloads(key).size if size is None else size

    def version(self, key: str) -> tuple[int, str | None]:
        """The size and tag that a file has now."""
        meta = self._request(key, lambda: self._store.get(key).meta)
        return meta["size"], meta["e_tag"]

    def entries(self, folder: str) -> tuple[list[str], list[str]]:
        """The keys of the folders and the files in a folder."""
        found = self._request(folder, lambda: self._store.list_with_delimiter(folder or None), "listed")
        return found["common_prefixes"], [file["path"] for file in found["objects"]]

    def files(self, folder: str) -> Iterator[dict[str, Any]]:
        """Asked for a page at a time, as they are wanted."""
        pages = self._request(folder, lambda: self._store.list(folder or None, chunk_size=_PAGE_OF_KEYS), "listed")
        while page := self._request(folder, lambda: next(pages, None), "listed"):
            yield from page

    def close(self) -> None:
        with suppress(InvalidStateError):
            self._closed.set_result(None)

    def _get(self, key: str, start: int, length: int | None) -> tuple[bytes, int] | None:
        """None if the bytes can only be had from the whole file."""
        is_whole = start == 0 and (length is None or length >= MAX_METADATA_BYTES)
        span = {"suffix": -start} if start < 0 else {"offset": start} if length is None else (start, start + length)
        reply = self._store.get(key, options={} if is_whole else {"range": span})
        size = reply.meta["size"]
        if _content_encoding(reply):
            return self._saved(key, reply).part(0, length) if is_whole else None
        if is_whole and length is not None and size > length:
            reply = self._store.get(key, options={"range": span})
        if not is_whole and (length != 1 or key in self._versions):  # probing millions of keys must not fill memory
            self._check_version(key, reply)
        first, last = reply.range
        data = bytes(reply.bytes())
        if len(data) != last - first:
            raise RemoteFailure(f"{self.url.at(key)} cannot be read: the reply was cut short. Try again.")
        return data, size

    def _check_version(self, key: str, reply: Any) -> None:
        """Offsets from one version of a file would give wrong values in another."""
        version = reply.meta["size"], reply.meta["e_tag"]
        if self._versions.setdefault(key, version) != version:
            raise RemoteFailure(f"{self.url.at(key)} has changed on the server since it was first read. Reload it.")

    def _download(self, key: str) -> _Download:
        def download() -> _Download:
            reply = self._store.get(key)
            if not _content_encoding(reply):
                self._check_version(key, reply)
            return self._saved(key, reply)

        return self._request(key, download)

    def _saved(self, key: str, reply: Any) -> _Download:
        encoding = _content_encoding(reply)
        if encoding not in ("", "gzip", "x-gzip"):
            raise RemoteFailure(f"{self.url.at(key)} is sent as {encoding[:20]!r}, not gzip or plain. Download it.")
        self._check_size(key, reply.meta["size"])
        sent = self._spooled(key, iter(reply.stream(_PIECE)))
        if not encoding:
            return sent
        sent.file.seek(0)
        try:
            with gzip.GzipFile(fileobj=sent.file, mode="rb") as plain:
                return self._spooled(key, iter(lambda: plain.read(_PIECE), b""))
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise RemoteFailure(f"{self.url.at(key)} is sent as gzip, but is not ({error}). Download it.") from None

    def _spooled(self, key: str, pieces: Iterator[bytes]) -> _Download:
        download = _Download()
        for piece in pieces:
            download.size += download.file.write(piece)
            self._check_size(key, download.size)
            if self._closed.done():
                raise Cancelled
        return download

    def _check_size(self, key: str, size: int) -> None:
        if size > MAX_WHOLE_BYTES:
            raise RemoteFailure(
                f"{self.url.at(key)} cannot be read in parts, since the server ignores byte ranges or compresses it, "
                f"and is past the limit of {byte_size(MAX_WHOLE_BYTES)} for a whole file. Download it, and open that."
            )

    def _request(self, key: str, request: Callable[[], Result], verb: str = "read") -> Result:
        """On a thread of its own, since obstore heeds neither Ctrl+C nor a closed store."""
        outcome: Future[Result] = Future()

        def run() -> None:
            with self._slots:
                if not self._closed.done() and outcome.set_running_or_notify_cancel():
                    try:
                        outcome.set_result(translated(self.url.at(key), request, verb))
                    except BaseException as error:
                        outcome.set_exception(error)

        threading.Thread(target=run, name="chunkscope-request", daemon=True).start()
        while outcome not in wait([outcome, self._closed], _SECONDS_BETWEEN_LOOKS, FIRST_COMPLETED).done:
            if self._closed.done() or ((job := current_job.get()) and job.cancelled):
                outcome.cancel()
                raise Cancelled
        return outcome.result()


def _content_encoding(reply: Any) -> str:
    named = (name.strip() for name in reply.attributes.get("Content-Encoding", "").lower().split(","))
    # Uploaders leave these behind, and the bytes are plain.
    return ",".join(name for name in named if name not in ("", "identity", "aws-chunked", "utf-8", "binary"))
