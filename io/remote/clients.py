"""The obstore store for a URL.

Left alone, obstore and botocore ask the instance metadata address when they find no credentials. So every bucket is
given credentials or told not to sign, unless the user asked for that address.
"""

import base64
import os
import re
import urllib.request
from datetime import UTC, datetime, timedelta
from http.client import HTTPException
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.error import HTTPError

from ..errors import Refusal
from .failures import reason
from .url import Access, Url

if TYPE_CHECKING:
    from obstore.store import ObjectStore

RETRIES = 3
_METADATA_PROVIDERS = ("iam-role", "container-role")
_METADATA_SOURCES = ("ec2instancemetadata", "ecscontainer")

Settings = dict[str, Any]


def object_store(url: Url, writing: bool = False) -> "ObjectStore":
    """Keys count from the URL. Its errors may quote secrets: make each request through `failures.translated`."""
    from obstore import store

    if writing and url.is_web:
        raise Refusal(f"{url} cannot be written. Write to a folder, or to an s3://, gs:// or az:// bucket.")
    silence = timedelta(seconds=url.access.timeout)
    # A large reply may take as long as it keeps coming.
    client: Any = {"connect_timeout": silence, "read_timeout": silence, "timeout": timedelta(days=1)}
    if writing:  # nothing is read while a part goes up
        client["read_timeout"] = 30 * silence
    retry: Any = {"max_retries": RETRIES, "retry_timeout": 1.5 * silence}
    try:
        if url.is_web:
            client |= {"allow_http": url.scheme == "http", "default_headers": _web_headers(url.access)}
            address = f"{url}?{url.access.query}" if url.access.query else str(url)
            return store.HTTPStore(address, client_options=client, retry_config=retry)
        kind, configure = {
            "s3": (store.S3Store, _s3_settings),
            "gs": (store.GCSStore, _google_settings),
            "az": (store.AzureStore, _azure_settings),
        }[url.scheme]
        settings = configure(url)
        if writing and settings["skip_signature"] and url.scheme == "gs":
            raise Refusal(f"Writing to {url} needs credentials. Set GOOGLE_APPLICATION_CREDENTIALS.")
        client["allow_http"] = (settings.get("endpoint") or settings.get("base_url", "")).startswith("http://")
        return kind(url.host, prefix=url.path or None, client_options=client, retry_config=retry, **settings)
    except Refusal:
        raise
    except Exception as error:  # each library has its own exceptions for bad settings
        cause = reason(error, url.access)
    raise Refusal(f"The settings or credentials for {url} cannot be used ({cause}). Mend them, or go anonymous.")


def _variable(*names: str) -> str:
    return next(filter(None, map(os.environ.get, names)), "")


def _signed_with(**credential: str | None) -> Settings:
    """Through a provider, since obstore would mix plain settings with those of the environment."""
    return {"skip_signature": False, "credential_provider": lambda: {**credential, "expires_at": None}}


def _web_headers(access: Access) -> dict[str, str]:
    if access.anonymous or not (access.key or access.secret or access.token):
        return {}
    login = base64.b64encode(f"{access.key}:{access.secret}".encode()).decode()
    return {"Authorization": f"Bearer {access.token}" if access.token else f"Basic {login}"}


def _s3_settings(url: Url) -> Settings:
    access, session = url.access, aws_session(url.access)
    profile = session.get_scoped_config()
    endpoint = access.endpoint or _variable("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
    endpoint = (endpoint or profile.get("endpoint_url", "")).rstrip("/")
    settings = _s3_credentials(access, session)
    usual_region = _variable("AWS_REGION") or session.get_config_variable("region")
    # At Amazon, the usual region is the user's own, and a public bucket is often elsewhere.
    region = access.region or (endpoint and usual_region) or _bucket_region(url, endpoint) or usual_region
    settings["region"] = region or "us-east-1"
    return settings | ({"endpoint": endpoint, "aws_endpoint_url_s3": endpoint} if endpoint else {})


def aws_session(access: Access) -> Any:
    import botocore.session

    session = botocore.session.Session(profile=access.profile or None)
    session.set_config_variable("defaults_mode", "legacy")  # "auto" asks the metadata address for the region
    if not access.instance_credentials:
        for name in _METADATA_PROVIDERS:
            session.get_component("credential_provider").remove(name)
    return session


def _s3_credentials(access: Access, session: Any) -> Settings:
    if access.anonymous:
        return {"skip_signature": True}
    if access.key or access.secret:
        if not (access.key and access.secret):
            raise Refusal("An S3 access key needs both its id and its secret. Give both, or neither.")
        return _signed_with(access_key_id=access.key, secret_access_key=access.secret, token=access.token or None)
    if not access.instance_credentials:
        _refuse_metadata_roles(session)
    credentials = session.get_credentials()
    if credentials is None:
        return {"skip_signature": True}

    def current() -> Settings:
        key, secret, token = credentials.get_frozen_credentials()[:3]
        again = datetime.now(UTC) + timedelta(minutes=10)
        return {"access_key_id": key, "secret_access_key": secret, "token": token, "expires_at": again}

    current()  # so that an expired login is told as such
    return {"skip_signature": False, "credential_provider": current}


def _refuse_metadata_roles(session: Any) -> None:
    profiles, name = dict(session.full_config["profiles"]), session.profile or "default"
    while profile := profiles.pop(name, None):
        if profile.get("credential_source", "").lower() in _METADATA_SOURCES:
            raise Refusal(
                f"The AWS profile {name!r} takes its credentials from this machine's metadata address. "
                "Allow that (--instance-credentials, or in File > Open URL), or choose another profile."
            )
        name = profile.get("source_profile")


def _bucket_region(url: Url, endpoint: str) -> str | None:
    """S3 names it even when it refuses or redirects."""
    request = urllib.request.Request(f"{endpoint or 'https://s3.amazonaws.com'}/{url.host}", method="HEAD")
    try:
        reply = urllib.request.urlopen(request, timeout=min(5, url.access.timeout))
    except HTTPError as refusal:
        reply = refusal
    except (OSError, HTTPException):
        return None  # the first real request will say what is wrong
    with reply:
        return reply.headers.get("x-amz-bucket-region")


def _google_settings(url: Url) -> Settings:
    access = url.access
    endpoint = access.endpoint or _variable("GOOGLE_BASE_URL")
    settings: Settings = {"base_url": endpoint.rstrip("/")} if endpoint else {}
    if not access.anonymous:
        if token := access.token or _variable("GOOGLE_BEARER_TOKEN"):
            return settings | _signed_with(token=token)
        folder = _variable("CLOUDSDK_CONFIG") or Path(_variable("APPDATA") or Path.home() / ".config", "gcloud")
        login = Path(folder, "application_default_credentials.json")
        if file := _variable("GOOGLE_APPLICATION_CREDENTIALS") or (login.is_file() and str(login)):
            return settings | {"skip_signature": False, "application_credentials": file}
        account = _variable("GOOGLE_SERVICE_ACCOUNT", "GOOGLE_SERVICE_ACCOUNT_PATH", "GOOGLE_SERVICE_ACCOUNT_KEY")
        if account or access.instance_credentials:
            return settings | {"skip_signature": False}
    # Some requests sign whatever the flag says, and would go to the metadata address for a token.
    return settings | _signed_with(token="") | {"skip_signature": True}


def _azure_settings(url: Url) -> Settings:
    access = url.access
    connection = dict(re.findall("([^;=]+)=([^;]*)", _variable("AZURE_STORAGE_CONNECTION_STRING")))
    account = access.account or _variable("AZURE_STORAGE_ACCOUNT_NAME", "AZURE_STORAGE_ACCOUNT")
    if account and account != connection.get("AccountName", account):
        connection = {}
    if not (account := account or connection.get("AccountName")):
        raise Refusal(f"{url} needs a storage account. Give --account, or set AZURE_STORAGE_ACCOUNT_NAME.")
    endpoint = (
        access.endpoint or _variable("AZURE_STORAGE_ENDPOINT", "AZURE_ENDPOINT") or connection.get("BlobEndpoint")
    )
    settings = {"account_name": account} | ({"endpoint": endpoint} if endpoint else {})
    return settings | ((not access.anonymous and _azure_credentials(access, connection)) or {"skip_signature": True})


def _azure_credentials(access: Access, connection: dict[str, str]) -> Settings | None:
    for kind, value in (
        ("sas_token", access.query or access.token),
        ("access_key", access.secret),
        ("access_key", _variable("AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_ACCESS_KEY", "AZURE_STORAGE_KEY")),
        ("sas_token", _variable("AZURE_STORAGE_SAS_TOKEN", "AZURE_STORAGE_SAS_KEY")),
        ("token", _variable("AZURE_STORAGE_TOKEN")),
        ("access_key", connection.get("AccountKey")),
        ("sas_token", connection.get("SharedAccessSignature")),
    ):
        if value:
            return _signed_with(**{kind: value.removeprefix("?")})
    if _variable("AZURE_CLIENT_ID") and _variable("AZURE_TENANT_ID"):
        if _variable("AZURE_FEDERATED_TOKEN_FILE"):
            return {"skip_signature": False, "credential_type": "workload_identity"}
        if _variable("AZURE_CLIENT_SECRET"):
            return {"skip_signature": False, "credential_type": "client_secret"}
    if _variable("AZURE_USE_AZURE_CLI").lower() in ("1", "true"):
        return {"skip_signature": False, "credential_type": "azure_cli"}
    return {"skip_signature": False} if access.instance_credentials else None
