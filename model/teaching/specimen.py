"""The playground's array: really written, read back by the real reader, and then held in memory."""

import math
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ...io import Refusal, open_store
from ...io.engine.grid import Index, largest
from ...io.layout.bytemap import Kind, map_file
from ...io.layout.fields import Field
from ...io.layout.locate import described, holds, locate
from ...io.layout.stored import Layout
from ...io.layout.trace import Stage, trace_chunk
from ...io.text import counted
from ..layout.sheet import Sheet
from .recipes import ArrayRecipe, StoreRecipe

MOST_ELEMENTS = 256
_MOST_IN_CHUNK = 4096
_NODE = "numbers"
_SUFFIXES = {"zarr2": ".zarr", "zarr3": ".zarr", "n5": ".n5", "netcdf4": ".nc", "netcdf3": ".nc"}


@dataclass(frozen=True)
class Settings:
    """As the user types them."""

    format: str = "zarr3"
    shape: str = "6,8"
    dtype: str = "int16"
    chunks: str = "3,4"
    shards: str = "none"
    order: str = "C"
    endian: str = "little"
    codecs: str = "none"

    @property
    def store_name(self) -> str:
        return "playground" + _SUFFIXES[self.format]

    def recipe(self) -> StoreRecipe:
        words = re.findall(r"[^\s,x×()]+", self.shape)
        shape = [int(word) if re.fullmatch("[0-9]{1,9}", word) else 0 for word in words]
        if not 1 <= len(shape) <= 3 or not 1 <= math.prod(shape) <= MOST_ELEMENTS:
            raise Refusal(f"Give a shape of one to three sizes, such as 6,8, with {MOST_ELEMENTS} elements at most.")
        encoding = {name: getattr(self, name).strip() or None for name in ("chunks", "shards", "order", "endian")}
        array = ArrayRecipe(shape, self.dtype, encoding=encoding | {"codecs": self.codecs.split()})
        spec = array.spec(self.format)
        if any(math.prod(largest(block or ())) > _MOST_IN_CHUNK for block in (spec.chunks, spec.shards)):
            raise Refusal(f"Here a chunk or shard holds {_MOST_IN_CHUNK:,} elements at most. Choose smaller ones.")
        return StoreRecipe(self.format, {_NODE: array})


class Focus(NamedTuple):
    """What is pointed at, in every view at once."""

    file: str
    chunks: tuple[Index, ...] = ()
    element: Index | None = None
    remark: str = ""


class Specimen:
    def __init__(self, settings: Settings) -> None:
        self.settings, recipe = settings, settings.recipe()
        with tempfile.TemporaryDirectory(prefix="chunkscope-") as scratch:
            path = Path(scratch, settings.store_name)
            self.adjustments = [str(adjustment) for adjustment in recipe.write(path)]
            files = sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
            self.files = {
                "" if file == path else file.relative_to(path).as_posix(): file.read_bytes() for file in files
            }
            with open_store(path) as store:
                array = store.array(_NODE)
                self.values, documents = array[...], array.metadata_text()
                self._layout = layout = Layout(array)
                self.traces = {chunk: trace_chunk(layout, chunk) for chunk in layout.grid}
                one_in_each = {layout.file_of(chunk): chunk for chunk in layout.grid}
                self._maps = {file: map_file(layout, chunk) for file, chunk in one_in_each.items()}
        self.metadata = "\n".join(f"// {title}\n{_folded(text)}" for title, text in documents.items())
        rank = layout.spec.rank
        self.has_chunks = layout.spec.chunks is not None
        self.sheet = Sheet(
            layout.grid,
            layout.shard_grid,
            layout.labels,
            rank - 2 if rank > 1 else None,
            rank - 1,
            has_overhang=self.has_chunks and not layout.encoding.pipeline.crops_edges,
        )

    def file_stage(self, file: str) -> Stage:
        """A whole file, with all that is known of its parts."""
        fields: dict[int, Field] = {}
        mapped = self._maps.get(file)
        for chunk in self._chunks_in(file):
            for stage in self.traces[chunk].stages:
                if stage.file_offset is not None:
                    moved = (found._replace(start=found.start + stage.file_offset) for found in stage.fields)
                    fields |= {found.start: found for found in moved}
        for region in mapped.regions if mapped else ():
            if region.kind != Kind.DATA:
                fields.setdefault(
                    region.start, Field(region.start, region.length, region.title, counted(region.length, "byte"))
                )
        return Stage(file, memoryview(self.files.get(file, b"")), fields=[fields[start] for start in sorted(fields)])

    def at_element(self, element: Index) -> Focus:
        chunk = self.sheet.grid.chunk_of(element)
        if not holds(self._layout, element):
            return Focus(self._layout.file_of(chunk), (chunk,), element, "Overhang: stored, but not part of the array")
        steps = described(self._layout, locate(self._layout, element, self.traces[chunk]))
        return Focus(self._layout.file_of(chunk), (chunk,), element, "  ›  ".join(map(" ".join, steps)))

    def at_file(self, file: str) -> Focus:
        chunks = self._chunks_in(file)
        holding = counted(len(chunks), self._layout.unit) if chunks else "metadata"
        return Focus(file, chunks, None, f"{file or self.settings.store_name} holds {holding}")

    def at_byte(self, file: str, offset: int, field: Field | None) -> Focus:
        mapped = self._maps.get(file)
        region = mapped and mapped.at(offset)
        chunk = region and region.chunk
        if field:
            chunk = chunk if field.element is None else self.sheet.grid.chunk_of(field.element)
            return Focus(
                file, (chunk,) if chunk and chunk in self.traces else (), None, f"{field.label}: {field.value}"
            )
        if region is None or chunk is None:
            return self.at_file(file)
        trace = self.traces[chunk]
        element = trace.stored and trace.element(trace.stored, offset - (trace.stored.file_offset or 0))
        if element is None:
            return Focus(file, (chunk,), None, f"{region.text}. Compressed bytes belong to no one element.")
        return self.at_decoded(chunk, element)

    def at_decoded(self, chunk: Index, element: Index | None) -> Focus:
        return Focus(self._layout.file_of(chunk), (chunk,)) if element is None else self.at_element(element)

    def in_file(self, focus: Focus) -> tuple[range, list[int]]:
        """The bytes of the focused chunk in its file, and those of the element."""
        trace = self.traces[focus.chunks[0]] if len(focus.chunks) == 1 else None
        if trace is None or trace.stored is None:
            return range(0), []
        start = trace.stored.file_offset or 0
        own = [] if focus.element is None else trace.positions(trace.stored, focus.element)
        return range(start, start + (trace.stored.size or 0)), [start + at for at in own]

    def _chunks_in(self, file: str) -> tuple[Index, ...]:
        return tuple(chunk for chunk in self.traces if self._layout.file_of(chunk) == file)


def _folded(text: str) -> str:
    """With each list of plain values on one line, so that the whole document fits the window."""
    return re.sub(r"\[\s+([^][{}]*?)\s+\]", lambda found: f"[{' '.join(found[1].split())}]", text)
