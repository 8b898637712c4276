"""What leaves the Data tab: statistics, copies and exports, and the fill value that it stages."""

import io
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...io import EncodingRequest, Refusal, plan_recoding
from ...io.conventions.axes import axes_of
from ...io.conventions.display import value_text
from ...io.engine.grid import Box, whole
from ...io.exporting import Excerpt, exported_file, write_npy, write_table
from ...io.progress import Progress
from ...io.text import shape_text
from ...io.values.statistics import statistics, statistics_rows
from ..background import off_thread
from ..slicing import Slicing
from ..workspace import Workspace


class Part(NamedTuple):
    """Elements of the array, or of the level of its pyramid that is on show."""

    slicing: Slicing
    box: Box
    kept: tuple[int, ...]

    @classmethod
    def whole(cls, slicing: Slicing) -> "Part":
        return cls(slicing, whole(slicing.array.shape), tuple(range(len(slicing.shape))))

    @classmethod
    def of(cls, slicing: Slicing, element: tuple[int, ...], rows: range, columns: range) -> "Part":
        """From the node's own indices."""
        spans, tier = {slicing.y: rows, slicing.x: columns}, slicing.tier
        box = [spans.get(axis, range(at, at + 1)) for axis, at in enumerate(element[: len(slicing.shape)])]
        if tier:
            box = [range(tier.index_over(a, s[0]), tier.index_over(a, s[-1]) + 1) for a, s in enumerate(box)]
        return cls(slicing, (*box, *whole(slicing.array.shape)[len(box) :]), tuple(slicing.shown))

    @property
    def title(self) -> str:
        """Such as: tas[4, 0:180, 0:360], 180×360"""
        spans = (f"{s.start}:{s.stop}" if a in self.kept else str(s.start) for a, s in enumerate(self.box))
        name = self.slicing.array.name or self.slicing.view.document.name
        level = "level " if self.slicing.tier else ""
        return f"{level}{name}[{', '.join(spans)}], {shape_text(len(self.box[axis]) for axis in self.kept)}"

    def excerpt(self) -> Excerpt:
        slicing = self.slicing
        axes = axes_of(slicing.array) if slicing.tier else slicing.view.axes
        return Excerpt(slicing.array, axes, self.box, self.kept, slicing.decoded)

    def summary(self, progress: Progress) -> list[tuple[str, str]]:
        slicing = self.slicing
        found = statistics(slicing.array, self.box, slicing.decoded, slicing.components[slicing.component].of, progress)
        return statistics_rows(found, slicing.array, slicing.decoded)


async def as_text(workspace: Workspace, part: Part) -> str:
    def write(progress: Progress) -> str:
        write_table(part.excerpt(), text := io.StringIO(), progress, for_clipboard=True)
        return text.getvalue().removesuffix("\n")

    return await workspace.jobs.run(f"Copy {part.title}", write)


async def export_values(workspace: Workspace, part: Part, path: str, as_csv: bool) -> str:
    stores = [document.location for document in workspace.documents]

    def write(progress: Progress) -> None:
        with exported_file(path, stores) as draft:
            if as_csv:
                # The mark tells spreadsheets that it is UTF-8.
                with open(draft, "w", encoding="utf-8-sig", newline="") as file:
                    write_table(part.excerpt(), file, progress)
            else:
                write_npy(part.excerpt(), draft, progress)

    await workspace.jobs.run(f"Export {Path(path).name}", write)
    return f"Wrote {part.title}, to {path}."


async def export_picture(workspace: Workspace, path: str, data: bytes) -> str:
    stores = [document.location for document in workspace.documents]

    def write() -> None:
        with exported_file(path, stores) as draft:
            draft.write_bytes(data)

    await off_thread(write)
    return f"Wrote {path}."


async def stage_fill(workspace: Workspace, slicing: Slicing, stored: str | None = None) -> str:
    """Relabel so that a stored value, by default the selected element's, means "no data"."""
    array, document, element = replace(slicing, tier=None).array, slicing.view.document, workspace.element
    stored = stored or await off_thread(lambda: value_text(array[element]))
    recoding = await off_thread(plan_recoding, array, EncodingRequest(fill=stored), True)
    if array.store is not document.preview:
        raise Refusal("The store was edited meanwhile. Try again.")
    document.stage(recoding.changes, f"make {stored} the fill value")
    return f"Staged {stored} as the fill value. Save to keep it."
