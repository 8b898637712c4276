"""Real servers on loopback, for tests and benchmarks."""

import contextlib
import gzip
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
import uuid
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

LOOPBACK = "127.0.0.1"


class Request(NamedTuple):
    method: str
    path: str
    query: str
    headers: dict


@dataclass
class Fault:
    pattern: str
    kind: int | str
    times: float


class WebServer(ThreadingHTTPServer):
    """Serves a folder with byte ranges, and lists nothing. Set its attributes to make it behave as others do."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, folder, delay=0.0):
        super().__init__((LOOPBACK, 0), _Handler)
        self.folder, self.delay = Path(folder), delay
        self.url = f"http://{LOOPBACK}:{self.server_port}"
        self.honours_ranges = True
        self.gzips = False
        self.has_index_pages = False
        self.absent_status = 404
        self.extra_headers = {}
        self.admits = lambda request: True
        self.requests, self.bytes_sent = [], 0
        self.in_flight = self.most_in_flight = 0
        self.faults = []
        self.stalled, self.released = threading.Event(), threading.Event()
        self.lock = threading.Lock()

    def fail(self, pattern, kind, times=float("inf")):
        """For paths that match: a status, "cut" for half a reply, or "stall" for none until `released` is set."""
        self.faults.append(Fault(pattern, kind, times))

    def forget(self):
        self.requests, self.bytes_sent, self.most_in_flight = [], 0, 0

    def paths(self, pattern=""):
        return [request.path for request in self.requests if re.search(pattern, request.path)]

    def server_bind(self):
        """Without the base class's look-up of the host's name."""
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        server = self.server
        path, _, query = self.path.partition("?")
        request = Request(self.command, unquote(path), query, {k.lower(): v for k, v in self.headers.items()})
        with server.lock:
            server.requests.append(request)
            server.in_flight += 1
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
            fault = next((f for f in server.faults if f.times > 0 and re.search(f.pattern, request.path)), None)
            if fault:
                fault.times -= 1
        try:
            time.sleep(server.delay)
            kind = fault and fault.kind
            if kind == "stall":
                server.stalled.set()
                server.released.wait()
            if isinstance(kind, int) or not server.admits(request):
                self._send(kind if isinstance(kind, int) else 401, f"refused {self.path}".encode())
            else:
                self._send(*self._answer(request), is_cut=kind == "cut")
        finally:
            with server.lock:
                server.in_flight -= 1

    do_HEAD = do_GET

    def _answer(self, request):
        server = self.server
        file = Path(os.path.normpath(server.folder / request.path.lstrip("/")))
        if file.is_dir() and server.has_index_pages and file.is_relative_to(server.folder):
            links = (f'<a href="{entry.name}{"/" * entry.is_dir()}">link</a>' for entry in file.iterdir())
            page = f'<title>Index of</title><a href="../">up</a>{"".join(links)}'
            return 200, page.encode(), {"Content-Type": "text/html"}
        if not (file.is_file() and file.is_relative_to(server.folder)):
            return server.absent_status, b"", {}
        status = file.stat()
        headers = {"ETag": f'"{status.st_mtime_ns}-{status.st_size}"'}
        packed = gzip.compress(file.read_bytes(), mtime=0) if server.gzips else None
        if packed:
            headers["Content-Encoding"] = "gzip"
        size = len(packed) if packed else status.st_size
        start, stop, code = 0, size, 200
        if server.honours_ranges and (span := re.fullmatch(r"bytes=(\d*)-(\d*)", request.headers.get("range", ""))):
            start = int(span[1]) if span[1] else max(0, size - int(span[2]))
            stop, code = min(size, int(span[2]) + 1) if span[1] and span[2] else size, 206
            if start >= size:
                return 416, b"", {"Content-Range": f"bytes */{size}"}
            headers["Content-Range"] = f"bytes {start}-{stop - 1}/{size}"
        if packed:
            return code, packed[start:stop], headers
        with open(file, "rb") as stream:
            stream.seek(start)
            return code, stream.read(stop - start), headers

    def _send(self, status, body, headers=None, is_cut=False):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {}), **self.server.extra_headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if is_cut:
            body, self.close_connection = body[: len(body) // 2], True
        if self.command == "GET":
            with self.server.lock:
                self.server.bytes_sent += len(body)
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def find_weed():
    """SeaweedFS's program: named by CHUNKSCOPE_WEED, installed by scripts/test, or on the PATH."""
    installed = Path(sys.prefix, "seaweedfs", "bin", "weed")
    return os.environ.get("CHUNKSCOPE_WEED") or (str(installed) if installed.exists() else shutil.which("weed"))


class S3Server:
    """SeaweedFS. Anyone may read and list the bucket `public`, and read but not list `unlisted`."""

    KEY, SECRET = "chunkscope-key", "chunkscope/secret+0123"

    def __init__(self, program, folder):
        self._program, self._folder = program, Path(folder)

    def __enter__(self):
        owner = {"accessKey": self.KEY, "secretKey": self.SECRET}
        identities = [
            {"name": "owner", "credentials": [owner], "actions": ["Admin", "Read", "Write", "List"]},
            {"name": "anonymous", "actions": ["Read:public", "List:public", "Read:unlisted"]},
        ]
        (self._folder / "s3.json").write_text(json.dumps({"identities": identities}))
        names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
        ports = dict(zip(names, _free_ports(len(names)), strict=True))
        self.endpoint = f"http://{LOOPBACK}:{ports['s3.port']}"
        options = [f"-ip={LOOPBACK}", f"-ip.bind={LOOPBACK}", f"-s3.ip.bind={LOOPBACK}", "-master.telemetry=false"]
        options += ["-dir=.", "-volume.max=1000", "-master.volumeSizeLimitMB=64", "-volume.minFreeSpace=0"]
        options += ["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-filer.localSocket=f", "-s3.localSocket=s"]
        with open(self._folder / "log", "wb") as log:
            command = [self._program, "server", *options, *(f"-{name}={port}" for name, port in ports.items())]
            self._process = subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log)
        try:
            self._wait_until_ready()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def _wait_until_ready(self):
        import botocore.config
        import botocore.exceptions
        import botocore.session

        config = botocore.config.Config(retries={"max_attempts": 0}, defaults_mode="legacy", proxies={})
        session = botocore.session.Session()
        session.set_credentials(self.KEY, self.SECRET)
        self.client = session.create_client("s3", "us-east-1", endpoint_url=self.endpoint, config=config)
        deadline = time.monotonic() + 120
        while True:
            try:
                self.client.create_bucket(Bucket="private")
                break
            except (botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError):
                if self._process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError((self._folder / "log").read_text()[-2000:]) from None
                time.sleep(0.2)
        for bucket in ("public", "unlisted"):
            self.client.create_bucket(Bucket=bucket)

    @property
    def environment(self):
        return {"AWS_ENDPOINT_URL": self.endpoint, "AWS_ACCESS_KEY_ID": self.KEY, "AWS_SECRET_ACCESS_KEY": self.SECRET}

    def new_url(self, name, bucket="private"):
        """One that nothing is at."""
        return f"s3://{bucket}/{uuid.uuid4().hex[:12]}/{name}"

    def upload(self, path, bucket="private"):
        """A file or folder, at a new URL."""
        url = self.new_url(path.name, bucket)
        for file in [path] if path.is_file() else filter(Path.is_file, path.rglob("*")):
            key = url.split("/", 3)[3] + file.as_posix().removeprefix(path.as_posix())
            self.client.put_object(Bucket=bucket, Key=key, Body=file.read_bytes())
        return url

    def keys(self, url):
        """Those below a URL, relative to it."""
        bucket, prefix = url.split("/", 3)[2:]
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix + "/")
        return [item["Key"][len(prefix) + 1 :] for page in pages for item in page.get("Contents", ())]

    def download(self, url, folder):
        bucket, prefix = url.split("/", 3)[2:]
        for key in self.keys(url):
            (folder / key).parent.mkdir(parents=True, exist_ok=True)
            (folder / key).write_bytes(self.client.get_object(Bucket=bucket, Key=f"{prefix}/{key}")["Body"].read())
        return folder


def _free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1] for _ in range(count)]
