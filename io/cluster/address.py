import re

from ..errors import Refusal

_DEFAULT_PORT = 8786
_ADDRESS = re.compile(r"(?:(tcp|tls|wss?)://)?([\w.-]+|\[[0-9a-f:.]+\])(?::(\d{1,5}))?/?", re.IGNORECASE)


def scheduler_address(text: str) -> str:
    """In full. No message quotes the text, which may hold a password."""
    match = _ADDRESS.fullmatch(text.strip())
    if match is None or not 0 < int(match[3] or _DEFAULT_PORT) < 2**16:
        raise Refusal(
            "That is no scheduler's address. Write it as tcp://host:8786, as `dask scheduler` prints it; "
            "the dashboard's http:// address will not do."
        )
    return f"{(match[1] or 'tcp').lower()}://{match[2]}:{match[3] or _DEFAULT_PORT}"
