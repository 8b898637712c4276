"""Where credentials come from, and where they never go.

That the instance metadata address is left alone is shown from the clients' settings, without any request.
"""

import base64
import pickle
import traceback

import numpy as np
import pytest
import zarr

from chunkscope.io import ChunkscopeError, Refusal, open_store
from chunkscope.io.layout.libraries import seen_from_libraries
from chunkscope.io.remote import clients
from chunkscope.io.remote.errors import Forbidden, RemoteFailure
from chunkscope.io.remote.url import Access, Url
from support import VALUES, foreign_store, read


def values_at(url, **access):
    with open_store(url, Access(**access)) as store:
        return store[store.opened_at][...]


@pytest.fixture
def no_keys(s3, monkeypatch):
    for name in s3.environment:
        if "KEY" in name:
            monkeypatch.delenv(name)


@pytest.mark.parametrize("scheme", ["s3", "gs", "az"])
def test_with_no_credentials_nothing_is_signed(scheme):
    config = clients.object_store(Url.parse(f"{scheme}://bucket", Access(account="a", region="r"))).config
    assert config["skip_signature"] == "true"


@pytest.mark.parametrize("scheme", ["gs", "az"])
def test_only_a_request_lets_obstore_look_for_instance_credentials(scheme):
    store = clients.object_store(Url.parse(f"{scheme}://bucket", Access(account="a", instance_credentials=True)))
    assert (store.config["skip_signature"], store.credential_provider) == ("false", None)


@pytest.mark.parametrize("is_asked", [False, True])
def test_only_a_request_lets_botocore_look_for_instance_credentials(is_asked):
    session = clients.aws_session(Access(instance_credentials=is_asked))
    methods = {provider.METHOD for provider in session.get_component("credential_provider").providers}
    assert {"env", "shared-credentials-file"} <= methods
    assert ("iam-role" in methods, "container-role" in methods) == (is_asked, is_asked)


def test_a_profile_that_leads_to_the_metadata_address_is_refused(tmp_path, monkeypatch):
    profiles = (
        "[default]\nrole_arn=a\nsource_profile=vm\n[profile vm]\nrole_arn=b\ncredential_source=Ec2InstanceMetadata"
    )
    (tmp_path / "config").write_text(profiles)
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setattr("botocore.session.Session.get_credentials", lambda _: pytest.fail("it was not refused"))
    with pytest.raises(Refusal, match="--instance-credentials"):
        clients.object_store(Url.parse("s3://bucket"))


def test_writing_to_google_without_credentials_is_refused():
    with pytest.raises(Refusal, match="needs credentials"):
        clients.object_store(Url.parse("gs://bucket/a.zarr"), writing=True)


def test_with_no_credentials_public_buckets_open_and_private_ones_say_why_not(s3, no_keys, tmp_path):
    path = foreign_store(tmp_path, "zarr2")
    for bucket in ("public", "unlisted"):
        with open_store(s3.upload(path, bucket)) as store:
            assert store.backend.storage.can_list == (bucket == "public")
            assert [node.path for node in store.walk()] == ["", "tas", "time"]
            np.testing.assert_array_equal(store["tas"][...], VALUES)
    with pytest.raises(Forbidden, match="Check the credentials"):
        open_store(s3.upload(path))


def test_keys_come_from_a_profile_the_url_or_the_caller(s3, no_keys, tmp_path, monkeypatch):
    url = s3.upload(foreign_store(tmp_path, "zarr3")) + "/tas"
    keys = f"aws_access_key_id={s3.KEY}\naws_secret_access_key={s3.SECRET}"
    (tmp_path / "credentials").write_text(f"[work]\n{keys}")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    np.testing.assert_array_equal(values_at(url, profile="work"), VALUES)
    np.testing.assert_array_equal(values_at(url.replace("//", f"//{s3.KEY}:{s3.SECRET}@")), VALUES)
    with pytest.raises(Refusal, match="absent"):
        values_at(url, profile="absent")
    monkeypatch.setenv("AWS_PROFILE", "work")
    np.testing.assert_array_equal(values_at(url), VALUES)
    with pytest.raises(Forbidden):
        values_at(url, anonymous=True)


def test_what_is_given_outranks_the_environment(s3, web, tmp_path, monkeypatch):
    url = s3.upload(foreign_store(tmp_path, "netcdf4")) + "/tas"
    for name in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT"):
        monkeypatch.setenv(name, web.url)
    for name in ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
        monkeypatch.setenv(name, "stale")
    np.testing.assert_array_equal(values_at(url, endpoint=s3.endpoint, key=s3.KEY, secret=s3.SECRET), VALUES)
    assert not web.requests


def test_wrong_keys_are_never_read_as_missing_and_a_wrong_bucket_is_named(s3, tmp_path):
    url = s3.upload(foreign_store(tmp_path, "zarr2"))
    with pytest.raises(RemoteFailure, match=r"SignatureDoesNotMatch\. Check the credentials"):
        values_at(url, key=s3.KEY, secret="wrong", forbidden_is_missing=True)
    with pytest.raises(RemoteFailure, match="there is no bucket absent"):
        open_store("s3://absent/a.zarr")


def test_the_region_is_learnt_from_the_server(web):
    web.extra_headers, web.absent_status = {"x-amz-bucket-region": "eu-north-1"}, 301
    assert clients.object_store(Url.parse("s3://b", Access(web.url))).config["region"] == "eu-north-1"
    assert clients.object_store(Url.parse("s3://b", Access(web.url, "mine"))).config["region"] == "mine"


@pytest.mark.parametrize(
    ("scheme", "variables", "sign"),
    [
        ("gs", {}, None),
        ("gs", {"GOOGLE_BEARER_TOKEN": "t0ken"}, "Bearer t0ken"),
        ("az", {}, None),
        ("az", {"AZURE_STORAGE_SAS_TOKEN": "?sv=1&sig=t0ken"}, "sig=t0ken"),
        ("az", {"AZURE_STORAGE_CONNECTION_STRING": "AccountName=a;AccountKey=a2V5cw=="}, "SharedKey a:"),
    ],
)
def test_google_and_azure_read_from_a_stand_in(web, monkeypatch, scheme, variables, sign):
    """The server answers their plain GETs, and refuses to list."""
    zarr.create_array(web.folder / "bucket/a.zarr", data=VALUES, chunks=(1, 9, 25), shards=(2, 18, 25))
    web.extra_headers = {"Last-Modified": "Tue, 15 Nov 1994 12:45:26 GMT"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    np.testing.assert_array_equal(values_at(f"{scheme}://bucket/a.zarr", endpoint=web.url, account="a"), VALUES)
    for request in web.requests:
        assert (
            sign in request.query + request.headers.get("authorization", "")
            if sign
            else "authorization" not in request.headers
        )


@pytest.fixture
def guarded(web):
    """The URL of a store that wants a password and a token."""
    login = "Basic " + base64.b64encode(b"me:hunter/2@").decode()
    web.admits = lambda request: (request.headers.get("authorization"), request.query) == (login, "token=s3cr3t")
    return f"{web.url}/{foreign_store(web.folder, 'zarr2').name}?token=s3cr3t".replace("//", "//me:hunter%2F2%40@")


def has_secret(text):
    return "hunter" in text or "s3cr3t" in text


def test_secrets_reach_the_server_and_nothing_that_is_shown_or_sent_on(web, guarded):
    np.testing.assert_array_equal(read(guarded, "tas"), VALUES)
    with open_store(guarded) as store:
        location, snippets = store.location, seen_from_libraries(store["tas"], ("t", "y", "x"), (0, 0, 0))
        assert f"{web.url}/foreign.zarr2/tas" in snippets[0].code
        assert not has_secret(f"{store} {location} {location!r} {snippets} {location.access.options()}")
    assert not has_secret(pickle.dumps(location).decode("latin-1"))
    assert pickle.loads(pickle.dumps(Url.parse("s3://k:s@b/a", Access(region="r")))) == Url(
        "s3", "b", "a", Access(region="r")
    )


@pytest.mark.parametrize("fault", [400, 401, 403, 404, 500, "cut"])
def test_no_error_or_traceback_quotes_a_secret(web, guarded, monkeypatch, fault):
    monkeypatch.setattr(clients, "RETRIES", 0)
    web.fail("", fault)
    with pytest.raises(ChunkscopeError) as failure:
        open_store(guarded)
    assert not has_secret("".join(traceback.format_exception(failure.value)))


@pytest.mark.parametrize(
    "url", ["ftp://me:hunter@h/a", "https://me:hunter@/a", "s3://k:hun/hunter@/a", "gs://b/a?t=s3cr3t"]
)
def test_a_bad_url_is_not_quoted(run, url):
    assert not has_secret(run("info", url, status=2).output)
