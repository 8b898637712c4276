"""Where a remote store is, and how to get in. Neither prints nor pickles a secret."""

import re
from dataclasses import dataclass, field, fields, replace
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote, unquote

from .. import paths
from ..errors import NotAStore, Refusal

WEB_SCHEMES = ("https", "http")
SCHEMES = (*WEB_SCHEMES, "s3", "gs", "az")
_ALIASES = {"s3a": "s3", "gcs": "gs", "azure": "az"}
_SCHEME = re.compile(r"\s*([A-Za-z][A-Za-z0-9+.-]+)://")
# People paste secret keys as they are, with slashes; only a port may follow a host's colon.
_LOGIN = re.compile(r"(?:[^/?#]*|[^/:?#\[]+:(?!\d*(?:[/?#]|$))[^@]*)@")
_HOST = re.compile(r"(?:[\w.-]+|\[[0-9A-Fa-f:.]+\])(?::\d{1,5})?")


def _secret() -> Any:
    return field(default="", repr=False)


@dataclass(frozen=True)
class Access:
    """What is left empty comes from the environment and the profile. With no credentials, access is anonymous."""

    endpoint: str = ""
    region: str = ""
    profile: str = ""
    account: str = ""
    """The Azure storage account."""
    anonymous: bool = False
    instance_credentials: bool = False
    """Whether the cloud machine's metadata address may be asked for credentials."""
    forbidden_is_missing: bool = False
    timeout: float = 20
    """Seconds that a server may stay silent."""
    key: str = _secret()
    """An access key's id, or a user name."""
    secret: str = _secret()
    """A secret key, an account key or a password."""
    token: str = _secret()
    """A session token for S3, a shared access signature for Azure, and else a bearer token."""
    query: str = _secret()

    def __post_init__(self) -> None:
        if self.endpoint and not re.fullmatch(rf"https?://{_HOST.pattern}(/[^?#@\s]*)?", self.endpoint):
            raise Refusal("An endpoint is a plain address with no password or query, such as https://s3.example.org.")
        if not 0 < self.timeout <= 86400:
            raise Refusal("A timeout is a number of seconds above 0, up to a day.")

    @property
    def secrets(self) -> list[str]:
        return [value for f in fields(self) if not f.repr and (value := getattr(self, f.name))]

    @property
    def settings(self) -> dict[str, Any]:
        """All that was chosen and is no secret."""
        return {f.name: value for f in fields(self) if f.repr and (value := getattr(self, f.name)) != f.default}

    def options(self) -> list[str]:
        """The settings as words of a command."""
        words = []
        for name, value in self.settings.items():
            words += ["--" + name.replace("_", "-"), *([] if value is True else [str(value)])]
        return words

    def __reduce__(self) -> tuple[Any, ...]:
        """Secrets stay in this process. Another one uses the credentials of its own environment."""
        return Access, tuple(getattr(self, f.name) for f in fields(self) if f.repr)


@dataclass(frozen=True)
class Url:
    scheme: str
    host: str
    """Or the bucket."""
    path: str = ""
    """A key: not percent-encoded, with no slash at either end."""
    access: Access = field(default_factory=Access)

    @staticmethod
    def scheme_of(text: str) -> str:
        spelled = match[1].lower() if (match := _SCHEME.match(text)) else ""
        return _ALIASES.get(spelled, spelled)

    @classmethod
    def parse(cls, text: str, access: Access | None = None) -> "Url":
        """A password or query goes into `access`. No message quotes the text, which may hold either."""
        access = access or Access()
        scheme, rest = cls.scheme_of(text), text.strip().partition("://")[2]
        if scheme not in SCHEMES:
            subject = f"Stores at {scheme}://" if scheme else "That address"
            raise NotAStore(f"{subject} cannot be opened. A URL begins with {', '.join(s + '://' for s in SCHEMES)}.")
        if login := _LOGIN.match(rest):
            key, _, secret = login[0][:-1].partition(":")
            access, rest = replace(access, key=unquote(key), secret=unquote(secret)), rest[login.end() :]
        if scheme in WEB_SCHEMES:
            rest = rest.partition("#")[0]
        if scheme in (*WEB_SCHEMES, "az"):
            rest, _, query = rest.partition("?")
            access = replace(access, query=query or access.query)
        elif re.search(r"\?[\w-]+=", rest):
            raise NotAStore(f"{scheme}:// takes no query. Open a signed link by its https:// address.")
        host, _, path = rest.partition("/")
        if not _HOST.fullmatch(host):
            raise NotAStore(f"The URL names no valid {'host' if scheme in WEB_SCHEMES else 'bucket'}. Check it.")
        names: list[str] = []
        for name in (unquote(path) if scheme in WEB_SCHEMES else path).split("/"):
            names = names[:-1] if name == ".." else names if name in ("", ".") else [*names, name]
        return cls(scheme, host, "/".join(names), access)

    @property
    def is_web(self) -> bool:
        return self.scheme in WEB_SCHEMES

    @property
    def name(self) -> str:
        return paths.name(self.path) or self.host

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.path).suffix

    def with_secrets_of(self, other: "Url") -> "Url":
        """If this has none, and is what the other shows of itself. They never go to another address."""
        if self.access.secrets or self.place != other.place:
            return self
        secrets = {f.name: getattr(other.access, f.name) for f in fields(Access) if not f.repr}
        return replace(self, access=replace(self.access, **secrets))

    @property
    def place(self) -> tuple[str, ...]:
        return str(self), self.access.endpoint, self.access.account

    def at(self, path: str) -> "Url":
        """Another key of the same host or bucket."""
        return replace(self, path=path)

    def __truediv__(self, key: str) -> "Url":
        return self.at(paths.join(self.path, paths.normalise(key)))

    def __str__(self) -> str:
        path = quote(self.path, "/~!$&'()*+,;=:@", errors="surrogateescape") if self.is_web else self.path
        return f"{self.scheme}://{paths.join(self.host, path)}"


Location = Path | Url


def is_same_place(one: Location, other: Location) -> bool:
    """Whether two name the same bytes, however those are got at. A query may choose a file."""
    if isinstance(one, Url) and isinstance(other, Url):
        return (one.place, one.access.query) == (other.place, other.access.query)
    return one == other


def is_url(text: object) -> bool:
    """Whether text has a scheme other than file://. A Windows drive letter is none."""
    return isinstance(text, str) and Url.scheme_of(text) not in ("", "file")


def without_secrets(text: str) -> str:
    """Any text with the logins and queries of its URLs taken out."""

    def cleaned(url: re.Match[str]) -> str:
        login = _LOGIN.match(url[2])
        return url[1] + re.split("[?#]", url[2][login.end() if login else 0 :])[0]

    return re.sub(r"(://)(\S+)", cleaned, text)
