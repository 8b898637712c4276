import math
from collections.abc import Iterable

from ..codecs.stages import FixedBytes
from ..engine.grid import Box, ChunkGrid, Index, box_shape
from ..engine.pool import for_each
from ..engine.sink import encode_chunk
from ..formats.factory import ArrayAttributes
from .feed import Feed

# What HDF5 adds to each variable-length value.
_HEAP_OVERHEAD = 32
_SAMPLES = 6
_SAMPLE_BYTES = 2**24


def spread(chunks: Iterable[Index], count: int) -> list[Index]:
    """Up to `count` chunks, evenly spaced from first to last."""
    ordered = sorted(chunks)
    count = min(count, len(ordered))
    return [ordered[(2 * step + 1) * len(ordered) // (2 * count)] for step in range(count)]


def sample_boxes(feed: Feed, grid: ChunkGrid, count: int, byte_limit: int) -> list[Box]:
    """Boxes shaped like the target's chunks that hold data, cut short where one would decode too much."""
    boxes: list[Box] = []
    source_bytes = math.prod(feed.grid.extent((0,) * feed.rank)) * feed.element_bytes if feed.present else 1
    count = max(1, min(count, byte_limit // source_bytes))
    for chunk in spread(feed.present, count):
        origin = feed.grid.origin(chunk)
        box = list(grid.box(grid.chunk_of(origin + (0,) * (len(grid.shape) - feed.rank))))
        while True:
            touched = [
                feed.grid.position(a, box[a][-1]) - feed.grid.position(a, box[a][0]) + 1 for a in range(feed.rank)
            ]
            if math.prod(touched) <= max(1, byte_limit // count // source_bytes):
                break
            axis = touched.index(max(touched))
            half = len(box[axis]) // 2
            box[axis] = box[axis][:half] if origin[axis] < box[axis][half] else box[axis][half:]
        if tuple(box) not in boxes:
            boxes.append(tuple(box))
    return boxes


def estimated_bytes(feed: Feed, target: ArrayAttributes, keeps_gaps: bool = True) -> int:
    """The stored size after a transfer, from encoding a few chunks."""
    spec = target.spec
    if spec.chunks is None or not math.prod(spec.shape):
        return spec.nbytes
    samples: list[tuple[int, int]] = []

    def encode(box: Box) -> None:
        values = feed.convert(feed.read(box), box)
        if spec.dtype.hasobject and isinstance(target.pipeline.serializer, FixedBytes):
            samples.append((values.size, sum(_HEAP_OVERHEAD + len(str(item)) for item in values.flat)))
        else:
            samples.append((values.size, len(encode_chunk(target.pipeline, values, box_shape(box), spec.fill))))

    for_each(encode, sample_boxes(feed, ChunkGrid(spec.shape, spec.chunks), _SAMPLES, _SAMPLE_BYTES))
    elements, encoded = (sum(sample[part] for sample in samples) for part in (0, 1))
    share = feed.stored_share() if keeps_gaps or spec.codecs else 1
    return round(math.prod(spec.shape) * share * (encoded / elements if elements else spec.dtype.itemsize))
