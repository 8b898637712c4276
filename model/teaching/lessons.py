"""Lessons are TOML files in resources/lessons. docs/teaching.md lists their keys."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from ...resources import FOLDER


@dataclass(frozen=True)
class Step:
    title: str
    text: str
    store: str | None = None
    node: str | None = None
    tab: str | None = None
    element: Sequence[int] | None = None
    view: Mapping[str, Any] = field(default_factory=dict)
    command: str | None = None
    panel: str | None = None
    playground: Mapping[str, str] | None = None
    """Settings that differ from the playground's first ones."""
    expect: Sequence[str] = ()
    """Text that the step puts on the screen. The tests hold each lesson to it."""


@dataclass(frozen=True)
class Lesson:
    title: str
    summary: str
    steps: Sequence[Step]
    stores: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    @classmethod
    def read(cls, file: Path) -> "Lesson":
        document = tomllib.loads(file.read_text("utf-8"))
        steps, place = [], {}
        for entry in document.pop("steps"):
            # A step stays where the one before it was, so that going back returns there too.
            if entry.get("store", place.get("store")) != place.get("store"):
                place.pop("node", None)
            place |= {key: entry[key] for key in ("store", "node", "tab") if key in entry}
            steps.append(Step(**(entry if "playground" in entry else place | entry)))
        return cls(steps=steps, **document)


@cache
def lessons() -> list[Lesson]:
    return [Lesson.read(file) for file in sorted((FOLDER / "lessons").glob("*.toml"))]
