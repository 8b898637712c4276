"""How numbers, shapes and text from a store are shown, alike in the window and the terminal."""

import re
from collections.abc import Iterable


def printable(text: str, keep: str = "") -> str:
    """Spell out control and direction characters, so that a store cannot steer a terminal or a label."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in keep else c.encode("unicode_escape").decode() for c in text)


def csv_cell(text: str) -> str:
    """Text that a spreadsheet will not run as a formula, even one that splits its columns at semicolons."""
    return re.sub(r"(^|;)(?=[ \"]*[-+=@－＋＝＠])", r"\1'", printable(text))


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def byte_size(count: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB", "TiB", "PiB"):
        if count < 1024:
            return f"{count:.0f} {unit}" if unit == "B" or count >= 100 else f"{count:.1f} {unit}"
        count /= 1024
    return f"{count:.3g} EiB"


def shape_text(shape: Iterable[int | tuple[int, ...]]) -> str:
    """Sizes joined by ×; an axis of uneven chunks shows its smallest and largest."""
    return "×".join(str(n) if isinstance(n, int) else f"({min(n)}–{max(n)})" for n in shape) or "scalar"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")
