"""One contract for bytes by key, whatever the server is like."""

import pytest

from chunkscope.io.remote.connection import Connection
from chunkscope.io.remote.errors import CannotList, RemoteFailure
from chunkscope.io.remote.storage import RemoteStorage
from chunkscope.io.remote.url import Url
from chunkscope.io.storage import DirectoryStorage

FILES = {"a/b/plain": bytes(range(256)) * 4, "a/empty": b"", "odd é +%20#?&name": b"odd"}


def storage_at(text):
    url = Url.parse(text)
    return RemoteStorage(Connection(url), url.path)


@pytest.fixture
def folder(web):
    for key, data in FILES.items():
        (web.folder / "top" / key).parent.mkdir(parents=True, exist_ok=True)
        (web.folder / "top" / key).write_bytes(data)
    return web.folder / "top"


@pytest.mark.parametrize("server", ["ranges", "no ranges", "gzip", "s3"])
def test_reads_are_those_of_a_folder(server, web, folder, request):
    web.honours_ranges, web.gzips = server != "no ranges", server == "gzip"
    url = request.getfixturevalue("s3").upload(folder) if server == "s3" else f"{web.url}/top"
    local = DirectoryStorage(folder)
    calls = [("size",), ("read",), *(("read_end", n, at) for n in (2, 5000) for at in (True, False))]
    calls += [("read", *span) for span in [(0, 0), (0, 7), (1, None), (1000, 99), (1024, 1), (5000, 4), (0, 2**29)]]
    for name, *arguments in calls:
        remote = storage_at(url)
        for key in [*FILES, "absent"]:
            assert getattr(remote, name)(key, *arguments) == getattr(local, name)(key, *arguments), (name, key)


def test_a_bucket_lists_as_a_folder_does(s3, folder):
    url = s3.upload(folder)
    s3.client.put_object(Bucket="private", Key=url.split("/", 3)[3] + "/a/", Body=b"")
    remote, local = storage_at(url), DirectoryStorage(folder)
    assert remote.can_list
    for key in ("", "a", "a/b"):
        assert sorted(remote.entries(key)) == sorted(local.entries(key))
        assert sorted(remote.files(key)) == sorted(local.files(key))
    assert remote.entries("absent") is None


def test_a_server_that_cannot_list_never_claims_to_be_empty(web, folder):
    remote = storage_at(f"{web.url}/top")
    assert not remote.can_list
    for listing in (remote.entries, remote.files):
        with pytest.raises(CannotList, match="does not list"):
            list(listing("a"))


@pytest.mark.parametrize("key", ["../secret", "a/../../secret", "..\\secret", "/secret", "a//b", ".\t./secret"])
def test_no_name_leads_outside_the_prefix(web, folder, key):
    with pytest.raises(RemoteFailure, match="outside"):
        storage_at(f"{web.url}/top").read(key)
    assert not web.requests


def test_percent_signs_in_a_name_are_not_decoded(web, folder):
    (web.folder / "secret").write_text("outside")
    assert storage_at(f"{web.url}/top").read("%2e%2e/secret") is None
    assert web.paths() == ["/top/%2e%2e/secret"]
