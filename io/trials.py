"""Trying codecs on a sample of an array's own chunks."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .changes.request import EncodingRequest
from .codecs.catalog import Codec, chain_text, parse_codecs
from .codecs.filters import ValueFilter
from .engine.grid import ChunkGrid
from .errors import ChunkscopeError, Refusal
from .formats.factory import ArrayAttributes, Factory
from .formats.fitting import usual_chunks
from .nodes import Array
from .progress import Progress
from .spec import ArraySpec
from .transfer.estimate import sample_boxes
from .values.recipe import ValueRecipe

_COMPRESSORS = ("zstd:1", "zstd:3", "zstd:9", "zlib:1", "zlib:6", "gzip:1", "gzip:6", "lz4", "bz2", "lzma:2", "szip")
_BLOSCS = [f"blosc:{name},shuffle={shuffle}" for name in ("lz4", "zstd") for shuffle in (0, 1, 2)]
_KEPT_BITS = (16, 10, 7)
_CHUNKS, _SAMPLE_BYTES, _READ_BYTES = 6, 2**22, 2**26
# A codec quicker than this is run again, and its best time counts.
_SHORTEST_TIMING = 0.02


class Trial(NamedTuple):
    request: EncodingRequest
    codecs: str
    order: str
    ratio: float
    encode_speed: float
    """Bytes of values a second, on one core."""
    decode_speed: float
    largest_error: float
    is_present: bool


def run_trials(array: Array, factory: Factory, report: Callable[[Trial], object], progress: Progress) -> None:
    """Report each encoding that the format allows as soon as it has been tried, the present one first."""
    spec = array.encoding.to_spec() if factory is not array.factory else array.spec
    if reason := factory.why_no_codecs(spec) or (
        spec.dtype.hasobject and "only values of a fixed size can be compared"
    ):
        raise Refusal(f"There is nothing to compare: {reason}.")
    spec = replace(
        spec, chunks=spec.chunks or usual_chunks(spec.shape, spec.dtype.itemsize), shards=None, dtype=array.spec.dtype
    )
    samples = _samples(array, spec)
    requests = list(_candidates(array, spec, factory))
    progress.begin("Comparing codecs", len(requests))
    tried = set()
    for request in requests:
        try:
            made = factory.create(request.laid_out(spec, array.dimension_labels, factory)).attributes
            key = (chain_text(made.spec.codecs), made.spec.order_name, request.keepbits)
            if key not in tried and made.spec.dtype.kind == spec.dtype.kind:
                tried.add(key)
                report(_trial(array, request, made, samples))
        except ChunkscopeError:
            progress.check()  # the format or the type does not allow this one
        progress.advance()


def _samples(array: Array, spec: ArraySpec) -> list[np.ndarray]:
    feed, samples = array.feed(), []
    for box in sample_boxes(feed, ChunkGrid(spec.shape, spec.chunks or ()), _CHUNKS, _READ_BYTES):
        values = feed.convert(feed.read(box), box)
        while values.nbytes > _SAMPLE_BYTES:  # of a huge chunk, a part tells as much
            longest = int(np.argmax(values.shape))
            values = np.array_split(values, 2, longest)[0]
        samples.append(values.copy())
        if sum(sample.nbytes for sample in samples) >= _SAMPLE_BYTES:
            break
    if not samples:
        raise Refusal("There is nothing to compare: no chunk of this array is stored.")
    return samples


def _candidates(array: Array, spec: ArraySpec, factory: Factory) -> Iterator[EncodingRequest]:
    def chain(*words: str) -> tuple[Codec, ...]:
        return parse_codecs(words, factory.codecs)

    yield EncodingRequest()
    can_shuffle = "shuffle" in factory.codecs and spec.dtype.itemsize > 1
    for word in (*_BLOSCS, *_COMPRESSORS):
        if not (word.startswith("zlib") and "gzip" in factory.codecs):  # the same deflate as gzip
            yield EncodingRequest(chain(word))
            if can_shuffle and not word.startswith(("blosc", "szip")):
                yield EncodingRequest(chain("shuffle", word))
    usual = chain(*["shuffle"] * can_shuffle, "zstd:3")
    if spec.dtype.kind in "iu":
        yield EncodingRequest((Codec("delta"), *usual))
    fastest_first = [(*(axis for axis in spec.c_order if axis != last), last) for last in spec.c_order]
    for order in dict.fromkeys((spec.c_order, spec.f_order, *fastest_first)):
        if order != spec.order:
            yield EncodingRequest(usual, order=replace(spec, order=order).order_name)
    if spec.dtype.kind == "f" and not array.meaning.clock:
        for bits in (bits for bits in _KEPT_BITS if bits < np.finfo(spec.dtype).nmant):
            yield EncodingRequest(usual, keepbits=bits)


def _trial(array: Array, request: EncodingRequest, made: ArrayAttributes, samples: list[np.ndarray]) -> Trial:
    error = 0.0
    if request.keepbits is not None:
        rounding = ValueFilter(Codec("bitround", {"keepbits": request.keepbits}))
        recipe = ValueRecipe(array.meaning, array.meaning, rounding=(rounding,))
        error = max(float(recipe.outcome(sample).errors.max()) for sample in samples)
        samples = [recipe(sample) for sample in samples]
    pipeline, size = made.pipeline, sum(sample.nbytes for sample in samples)
    encoded, encoding = _timed(lambda: [pipeline.encode(sample) for sample in samples])
    pairs = list(zip(encoded, samples, strict=True))
    _, decoding = _timed(lambda: [np.ascontiguousarray(pipeline.decode(data, s.shape), s.dtype) for data, s in pairs])
    codecs = chain_text(made.spec.codecs)
    codecs = codecs if request.keepbits is None else f"{request.keepbits} bits + {codecs}"
    ratio = size / max(1, sum(map(len, encoded)))
    return Trial(request, codecs, made.spec.order_name, ratio, size / encoding, size / decoding, error, not request)


def _timed(work: Callable[[], list]) -> tuple[list, float]:
    best, spent = math.inf, 0.0
    while True:
        start = time.perf_counter()
        result = work()
        took = time.perf_counter() - start
        best, spent = min(best, took), spent + took
        if spent >= _SHORTEST_TIMING:
            return result, max(best, 1e-9)
