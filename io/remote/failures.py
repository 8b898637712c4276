"""obstore's errors in our words. Its own quote passwords, queries and whole replies, so they are never passed on."""

import os
import re
from collections.abc import Callable
from http import HTTPStatus
from typing import TypeVar

from ..errors import ChunkscopeError
from .errors import Forbidden, RemoteFailure
from .url import Access, Url, without_secrets

Result = TypeVar("Result")

_STATUS_OF = {"FileNotFoundError": 404, "NotFoundError": 404, "PermissionDeniedError": 403, "UnauthenticatedError": 401}
_BAD_CREDENTIALS = re.compile("AccessKey|Signature|Token|Authentication|TimeTooSkewed")
_TRANSPORT = (
    ("timed ?out", "the server did not answer in time"),
    ("dns error", "the host's name is unknown"),
    ("certificate", "the server's certificate is not trusted"),
    ("connection ?refused", "the connection was refused"),
    ("following redirect", "the server's redirection cannot be followed"),
    ("without location", "the bucket is in another region"),
    ("incomplete|unexpectedeof|connection ?reset|body error", "the reply was cut short"),
)
_SECRET_VARIABLE = re.compile("(AWS|GOOGLE|AZURE)_.*(KEY|KEY_ID|SECRET|TOKEN|STRING)")


def translated(url: Url, request: Callable[[], Result], verb: str = "read") -> Result:
    """Make a request of obstore. A key that is not there raises FileNotFoundError, and all else a RemoteFailure."""
    try:
        return request()
    except (ChunkscopeError, MemoryError):
        raise
    except Exception as error:
        failure = _failure(url, error, verb)
    raise failure  # outside the handler, so that no traceback carries the original


def _failure(url: Url, error: Exception, verb: str) -> Exception:
    found = re.search(r"status code: (\d{3})", str(error))
    status = int(found[1]) if found else _STATUS_OF.get(type(error).__name__)
    code = found[1] if (found := re.search(r"<Code>([A-Za-z]{1,60})</Code>", str(error))) else ""
    start = f"{url} cannot be {verb}"
    if code in ("NoSuchBucket", "ContainerNotFound"):
        return RemoteFailure(f"{start}: there is no bucket {url.host}. Check the URL and the endpoint.", status)
    if status == HTTPStatus.NOT_FOUND:
        return FileNotFoundError(f"{url} does not exist")
    if status is None:
        if type(error).__name__ == "NotSupportedError":
            return RemoteFailure(f"{start}: the server ignores byte ranges.", HTTPStatus.OK)
        if re.search("content-?length", str(error), re.I) and "missing" in str(error).lower():
            return RemoteFailure(f"{start}: the server does not say how long its reply is. Download it instead.")
        cause = next((words for sign, words in _TRANSPORT if re.search(sign, str(error), re.I)), None)
        advice = "Check the address and the connection, and try again"
        return RemoteFailure(f"{start}: {cause or reason(error, url.access)}. {advice}.", is_passing=True)
    phrase = code or next((known.phrase for known in HTTPStatus if known == status), "")
    answer = f"{start}: the server answered {status} {phrase}".rstrip()
    if status == HTTPStatus.UNAUTHORIZED or _BAD_CREDENTIALS.search(code):
        return RemoteFailure(f"{answer}. Check the credentials, or give them in File > Open URL.", status)
    if status == HTTPStatus.FORBIDDEN and verb == "read":
        return Forbidden(
            f"{answer}. Check the credentials. S3 also answers so for an absent key in a bucket that may not be "
            "listed; to read those as missing, give --forbidden-is-missing or choose that in File > Open URL.",
            status,
        )
    is_passing = status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.TOO_MANY_REQUESTS
    advice = "Try again later" if is_passing else "Check the URL and the credentials"
    return RemoteFailure(f"{answer}. {advice}.", status, is_passing)


def reason(error: Exception, access: Access) -> str:
    """The first line of a library's error, with every known secret taken out."""
    text = without_secrets(str(error).strip().partition("\n")[0]) or type(error).__name__
    in_environment = [value for name, value in os.environ.items() if value and _SECRET_VARIABLE.fullmatch(name)]
    for secret in sorted(access.secrets + in_environment, key=len, reverse=True):
        text = text.replace(secret, "…")
    return text[:300].rstrip(".")
