"""The plain values and pure functions of `io` that widgets need. None of these touches storage."""

from ..io.codecs.catalog import Codec, CodecInfo, Parameter, chain_text
from ..io.conventions.axes import Axis
from ..io.errors import Cancelled, ChunkscopeError, Refusal, explain, shown_path
from ..io.remote.url import Access, Location, Url, is_url, without_secrets
from ..io.summary import Link
from ..io.text import byte_size, counted, printable, shape_text, shortened

__all__ = [
    "Access",
    "Axis",
    "Cancelled",
    "ChunkscopeError",
    "Codec",
    "CodecInfo",
    "Link",
    "Location",
    "Parameter",
    "Refusal",
    "Url",
    "byte_size",
    "chain_text",
    "counted",
    "explain",
    "is_url",
    "printable",
    "shape_text",
    "shortened",
    "shown_path",
    "without_secrets",
]
