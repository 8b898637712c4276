"""A stage of a chunk as a run of cells: its bytes, or its values."""

from bisect import bisect_right

import numpy as np

from ...io.conventions.display import value_text
from ...io.layout.fields import Field
from ...io.layout.trace import Stage
from ..text import one_line

_WIDEST_VALUE = 22


class Dump:
    def __init__(self, stage: Stage) -> None:
        self.stage, self.fields = stage, stage.fields
        values = stage.values
        self.is_bytes = values is None
        self.count = len(stage.data or b"") if values is None else values.size
        self.row_length = values.shape[-1] if values is not None and values.ndim > 1 else 0
        sample = np.linspace(0, self.count - 1, min(self.count, 64), dtype=int).tolist()
        self.characters = max((len(self.text(at)) for at in sample), default=1)

    def text(self, position: int) -> str:
        if self.stage.values is not None:
            return one_line(value_text(self.stage.values.flat[position]), _WIDEST_VALUE)
        return f"{(self.stage.data or b'')[position]:02x}"

    def address(self, position: int) -> str:
        if self.stage.values is None:
            return str(position)
        return ",".join(map(str, np.unravel_index(position, self.stage.values.shape or (1,))))

    def field_number(self, position: int) -> int | None:
        at = bisect_right(self.fields, position, key=lambda field: field.start) - 1
        return at if at >= 0 and position < self.fields[at].start + self.fields[at].length else None

    def field_at(self, position: int) -> Field | None:
        number = self.field_number(position)
        return None if number is None else self.fields[number]
