"""A word as this system's shell must be given it, so that text from a store is never run."""

import re
import shlex

from . import paths


def quoted(word: str) -> str:
    """Control characters are spelled out, so that pasting never sends one to the terminal."""
    return _for_powershell(word) if paths.IS_WINDOWS else _for_posix(word)


def _for_posix(word: str) -> str:
    if word.isprintable():
        return shlex.quote(word)
    spelled = (c if c.isprintable() and c not in "\\'!" else "".join(f"\\x{b:02x}" for b in _bytes_of(c)) for c in word)
    return f"$'{''.join(spelled)}'"


def _bytes_of(character: str) -> bytes:
    is_undecoded_byte = "\udc80" <= character <= "\udcff"
    return character.encode("utf-8", "surrogateescape" if is_undecoded_byte else "surrogatepass")


def _for_powershell(word: str) -> str:
    """Each character that means something to it or to cmd.exe goes by number, so a paste into either is harmless."""
    if re.fullmatch(r"-*[A-Za-z][\w-]*", word, re.ASCII):
        return word

    def spelled(found: re.Match[str]) -> str:
        units = found[0].encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
        return "".join(f"$([char]0x{unit})" for unit in units)

    return '"' + re.sub(r"[^\w .,:=+*/\\@#(){}\[\]-]|\\$", spelled, word) + '"'
