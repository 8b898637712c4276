"""Text as a string literal of each language, so that a name from a store can never be run as code."""

import itertools
from collections.abc import Callable

_FORTRAN_PIECE = 48


def _escaped(text: str, special: str, spell: Callable[[int], str]) -> str:
    return '"' + "".join("\\" + c if c in special else c if c.isprintable() else spell(ord(c)) for c in text) + '"'


def julia(text: str) -> str:
    return _escaped(text, '\\"$', lambda code: f"\\U{code:08x}")


def r(text: str) -> str:
    return _escaped(text, '\\"', lambda code: f"\\U{code:08x}")


def java(text: str) -> str:
    def spell(code: int) -> str:
        # Java reads \u escapes before it reads strings, so a line break must be octal.
        units = chr(code).encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
        return f"\\{code:03o}" if code < 256 else "".join("\\u" + unit for unit in units)

    return _escaped(text, '\\"', spell)


def matlab(text: str) -> str:
    parts = _pieces(text, len(text), lambda c: f"char({ord(c)})")
    return parts[0] if len(parts) == 1 else f"[{' '.join(parts)}]"


def fortran(text: str) -> str:
    """In pieces, since a line may have only 132 characters."""

    def spell(character: str) -> str:
        return " // ".join(f"char({byte})" for byte in character.encode("utf-8", "surrogateescape"))

    return " // &\n    ".join(_pieces(text, _FORTRAN_PIECE, spell))


def _pieces(text: str, longest: int, spell: Callable[[str], str]) -> list[str]:
    parts = []
    for is_printable, characters in itertools.groupby(text, str.isprintable):
        run = "".join(characters)
        if is_printable:
            parts += ["'" + run[at : at + longest].replace("'", "''") + "'" for at in range(0, len(run), longest)]
        else:
            parts += map(spell, run)
    return parts or ["''"]
