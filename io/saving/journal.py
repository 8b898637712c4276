"""One save's folder in the history: its journal, and the data that it replaced."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .. import paths
from ..errors import Refusal, SaveFailed
from ..formats.factory import METADATA_FILES
from .files import chunk_listing_digest, is_chunk_name, remove, sync, tree_size, write_durably
from .steps import Patch, Step, step_from_json

JOURNAL = "journal.json"
SWAPPING, SAVED, REVERTING = "swapping", "saved", "reverting"


@dataclass
class Save:
    location: Path
    folder: Path
    state: str
    time: str
    summary: list[str]
    steps: list[Step]
    watched: dict[str, str]
    """For each array whose encoding changed, a digest of the chunks that the steps do not move."""

    @property
    def when(self) -> str:
        """The time to the minute, by the clock where the save was made."""
        return self.time[:16].replace("T", " ")

    @classmethod
    def load(cls, location: Path, folder: Path) -> "Save":
        try:
            journal = json.loads((folder / JOURNAL).read_bytes())
            steps = [step_from_json(entry) for entry in journal["steps"]]
            if not (all(map(_is_inside, journal["watched"])) and all(map(_is_a_save_step, steps))):
                raise ValueError("a path leads outside the store")
            return cls(
                location, folder, journal["state"], journal["time"], journal["summary"], steps, journal["watched"]
            )
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise SaveFailed(
                f"The journal {folder / JOURNAL} is damaged ({error}). If the store is sound, remove {folder}."
            ) from error

    @property
    def number(self) -> int:
        return int(self.folder.name)

    @property
    def is_interrupted(self) -> bool:
        return self.state != SAVED

    @property
    def size(self) -> int:
        return tree_size(self.folder)

    def mark(self, state: str) -> None:
        self.state = state
        journal = {"state": state, "time": self.time, "summary": self.summary, "watched": self.watched}
        write_durably(
            self.folder / JOURNAL, json.dumps(journal | {"steps": [s.to_json() for s in self.steps]}).encode()
        )

    def slot(self, position: int) -> Path:
        return self.folder / str(position)

    def unmoved_chunks_digest(self, array: str) -> str:
        moved = {paths.name(step.path) for step in self.steps if paths.parent(step.path) == array}
        return chunk_listing_digest(self.location / array, moved)

    def swap(self) -> None:
        self.mark(SWAPPING)
        self._run(list(self._placed()), forward=True)
        self.mark(SAVED)

    def undo(self) -> None:
        """Put back what the save replaced, however far it or an earlier undo got."""
        self.check_revertible()
        self.mark(REVERTING)
        self._run(self._in_effect()[::-1], forward=False)
        self.discard()

    def check_revertible(self) -> None:
        in_effect = self._in_effect()
        if self.state == SAVED and len(in_effect) < len(self.steps):
            raise Refusal(
                f"Some of the data that the save replaced is gone from {self.folder}, so it cannot be reverted."
            )
        last_at = {step.path: (step, target, slot) for step, target, slot in in_effect}
        changed = [str(target) for step, target, slot in last_at.values() if not step.is_intact(target, slot)]
        if in_effect and not changed:
            changed = [
                f"chunks of {self.location / a}" for a, d in self.watched.items() if self.unmoved_chunks_digest(a) != d
            ]
        if changed:
            raise Refusal(
                f"Another program has changed {changed[0]} since the save, and reverting would destroy its work. "
                f"The data from before the save is in {self.folder}; remove that folder to let it go."
            )

    def _in_effect(self) -> list[tuple[Step, Path, Path]]:
        return [(step, target, slot) for step, target, slot in self._placed() if step.is_in_effect(target, slot)]

    def discard(self) -> None:
        # The journal goes first: a folder without one is only litter.
        (self.folder / JOURNAL).unlink(missing_ok=True)
        sync(self.folder)
        remove(self.folder)

    def _placed(self) -> Iterator[tuple[Step, Path, Path]]:
        return ((step, self.location / step.path, self.slot(at)) for at, step in enumerate(self.steps))

    def _run(self, steps: list[tuple[Step, Path, Path]], forward: bool) -> None:
        """Steps of one kind in one folder may reach the disk in any order; the rest must keep theirs."""
        for position, (step, target, slot) in enumerate(steps):
            (step.do if forward else step.undo)(target, slot)
            following = steps[position + 1] if position + 1 < len(steps) else None
            if not (following and _are_alike(step, following[0])):
                sync(target.parent)
                sync(self.folder)


def _is_inside(path: str) -> bool:
    return not path or all(map(paths.is_file_name, path.split("/")))


def _is_a_save_step(step: Step) -> bool:
    """A history may come along with a download. Even through a link, it may move only metadata and chunks."""
    name = paths.name(step.path)
    is_part = not isinstance(step, Patch) and (name in METADATA_FILES or is_chunk_name(name))
    return not step.path or (is_part and _is_inside(step.path))


def _are_alike(one: Step, other: Step) -> bool:
    names = (paths.name(one.path), paths.name(other.path))
    return (
        one.kind == other.kind and paths.parent(one.path) == paths.parent(other.path) and all(map(is_chunk_name, names))
    )
