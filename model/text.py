"""Qt guesses whether a tooltip is markup. These leave it nothing to guess."""

import html

from ..io.text import printable, shortened


def tooltip(text: str) -> str:
    return f"<p style='white-space:pre-wrap'>{html.escape(printable(shortened(text, 2000), keep=chr(10)))}</p>"


def one_line(text: str, length: int = 500) -> str:
    return printable(shortened(text, length))
