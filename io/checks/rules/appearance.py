"""Chunks that decode without error, but to nonsense. Only looks speak for these, so the user always decides."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ... import dtypes
from ...codecs.catalog import Codec
from ...codecs.registry import with_types
from ...codecs.stages import Shuffle, as_bytes
from ...engine.grid import box_shape
from ..anatomy import is_wrapper
from ..blocks import Block, Blocks, flat, unflat
from ..finding import Severity
from ..interpreting import Interpretation, interpreted
from ..layout import reversed_grid, reversing
from ..plausibility import implausibility, is_clearly_better, layout_evidence, look_of, looks_swapped, varying_bytes
from ..registry import Fault, Offer, Stage, rule
from ..subject import Subject

_SILENT = "every reader, with no error"


def _offer(subject: Subject, name: str, summary: str, **parts: object) -> Offer | None:
    changes = interpreted(subject.array, replace(Interpretation.declared(subject.array), **parts))
    return Offer(name, summary, changes) if changes else None


def _filters(subject: Subject) -> list[Codec]:
    return [codec for codec in subject.array.spec.codecs if not is_wrapper(codec)]


def _shown(blocks: Blocks) -> list[np.ndarray]:
    return [block.shown for block in blocks.values()]


def _reshuffled(subject: Subject, undo: int, redo: int) -> Blocks:
    spec, blocks = subject.array.spec, {}
    for chunk, block in list(subject.blocks.items())[:3]:
        data = Shuffle(redo).decode(Shuffle(undo).encode(flat(block.values, spec.order).astype(spec.dtype)), None)
        values = np.frombuffer(as_bytes(data), spec.dtype).astype(subject.array.dtype)
        blocks[chunk] = block._replace(values=unflat(values, block.values.shape, spec.order))
    return blocks


def _better_shuffle(subject: Subject) -> tuple[int, int, str] | None:
    """The declared element size, the one that makes sense of the bytes, and the evidence. 1 is no shuffle."""
    filters, itemsize = _filters(subject), subject.array.dtype.itemsize
    if not subject.blocks or "shuffle" not in subject.node.factory.codecs or subject.array.chunks is None:
        return None
    if [codec.name for codec in filters] not in ([], ["shuffle"]) or (itemsize == 1 and not filters):
        return None
    declared = (int(filters[0].settings.get("elementsize", 4)) or itemsize) if filters else 1
    now, best = look_of(_shown(subject.blocks)[:3]), None
    for width in dict.fromkeys((itemsize, 1, 2, 4, 8) if filters else (itemsize,)):
        if width != declared:
            shown = _shown(_reshuffled(subject, declared, width))
            if is_clearly_better(look := look_of(shown), now) and (best is None or implausibility(shown) < best[0]):
                best = implausibility(shown), width, look
    if best is None or (
        looks_swapped(subject.blocks) and implausibility([v.byteswap() for v in _shown(subject.blocks)[:3]]) <= best[0]
    ):
        return None
    return declared, best[1], f"as declared, neighbours differ by {now}; that way, by {best[2]}"


@rule("wrong-shuffle", Stage.APPEARANCE, Severity.WARNING, _SILENT, blocks=True)
def wrong_shuffle(subject: Subject) -> Iterator[Fault]:
    """The bytes were shuffled though no filter says so, or with another element size than declared, or not at all."""
    if better := _better_shuffle(subject):
        declared, width, evidence = better
        rest = [codec for codec in subject.array.spec.codecs if codec.name != "shuffle"]
        codecs = (*[Codec("shuffle", {"elementsize": width})] * (width > 1), *rest)
        said = f"a shuffle of {declared} bytes" if declared > 1 else "no shuffle"
        found = f"shuffled in groups of {width}" if width > 1 else "not shuffled"
        summary = f"Declare a shuffle of {width} bytes" if width > 1 else "Remove the shuffle filter"
        subject.is_misread = True
        yield Fault(
            f"The metadata declares {said}, but the bytes seem to be {found}: {evidence}.",
            [_offer(subject, "relabel", summary, codecs=codecs)],
        )


@rule("wrong-byte-order", Stage.APPEARANCE, Severity.WARNING, _SILENT, blocks=True)
def wrong_byte_order(subject: Subject) -> Iterator[Fault]:
    """The values look like noise, or have absurd exponents, and make sense with their bytes swapped. Where the format
    has only one byte order, the repair rewrites the chunks. 16-bit values that are all multiples of 256 are a note.
    """
    if subject.is_misread or not subject.blocks or any(codec.name != "shuffle" for codec in _filters(subject)):
        return
    dtype = subject.array.spec.dtype
    evidence, severity = looks_swapped(subject.blocks), None
    if not evidence and dtype.kind != "f" and varying_bytes(_shown(subject.blocks)) == [False, True]:
        if look_of(_shown(subject.blocks)).distinct < 8:
            return
        evidence, severity = "only their high byte ever changes", Severity.NOTE
    if evidence:
        other = dtypes.byte_order(dtype.newbyteorder())
        subject.is_misread = severity is None
        yield Fault(
            f"The values are declared {dtypes.byte_order(dtype)}-endian but "
            f"{'may' if severity else 'seem to'} be {other}-endian: {evidence}.",
            [_offer(subject, "swap", f"Read the chunks as {other}-endian", dtype=dtype.newbyteorder())],
            severity,
        )


@rule("wrong-type", Stage.APPEARANCE, Severity.WARNING, _SILENT, blocks=True)
def wrong_type(subject: Subject) -> Iterator[Fault]:
    """All floats are denormal, which is what integers of the same size look like when they are read as floats."""
    dtype, shown = subject.array.spec.dtype, _shown(subject.blocks)
    if subject.is_misread or not shown or dtype.kind != "f" or dtype.itemsize == 2 or _filters(subject):
        return
    with np.errstate(invalid="ignore"):
        is_denormal = not any((np.abs(values) >= np.finfo(dtype).smallest_normal).any() for values in shown)
    if is_denormal and look_of(shown).distinct >= 8:
        integer = np.dtype(dtype.str.replace("f", "i"))
        subject.is_misread = True
        yield Fault(
            f"No value reaches the smallest normal {dtype.name}. The bytes seem to be integers.",
            [_offer(subject, integer.name, f"Declare the type {integer.name}", dtype=integer)],
        )


@rule("undeclared-delta", Stage.APPEARANCE, Severity.WARNING, _SILENT, blocks=True)
def undeclared_delta(subject: Subject) -> Iterator[Fault]:
    """Each chunk begins with one large value and goes on with small ones, whose running sum is a smooth picture or
    continues into the next chunk: the mark of a delta filter that the metadata does not name.
    """
    spec = subject.array.spec
    if subject.is_misread or not subject.blocks or "delta" not in subject.node.factory.codecs or _filters(subject):
        return
    sums, steps, starts, gaps = {}, [], [], []
    for chunk, block in subject.blocks.items():
        elements = flat(block.values, spec.order)
        signed = elements.view(f"i{elements.itemsize}") if spec.dtype.kind == "u" else elements
        sizes = np.abs(signed[1:].astype("f8"))
        moves = sizes[sizes > 0]
        if len(moves) < max(3, block.shown.size // 4):
            if block.shown.size < 16:
                continue
            return
        steps.append(float(np.median(moves)))
        starts.append(abs(float(elements[0])) / steps[-1])
        with np.errstate(all="ignore"):
            summed = unflat(np.cumsum(elements, dtype=elements.dtype), block.values.shape, spec.order)
        sums[chunk] = block._replace(values=summed).shown.astype("f8")
    for chunk, summed in sums.items():
        slow = [axis for axis in spec.order if summed.shape[axis] > 1][:-1]
        if slow:
            gaps.append(float(np.median(np.abs(np.diff(summed, axis=slow[-1])))))
        elif (following := sums.get((*chunk[:-1], chunk[-1] + 1))) is not None:
            gaps.append(float(abs(following.flat[0] - summed.flat[-1])))
    is_joined = gaps and np.median(starts) > 3 and max(gaps) <= 4 * max(steps)
    if is_joined and look_of(sums.values()).roughness < 0.4:
        subject.is_misread = True
        yield Fault(
            "Each chunk begins with one large value and goes on with small ones, whose running sum is smooth. "
            "The values seem to have passed through a delta filter that the metadata does not name.",
            [
                _offer(
                    subject,
                    "declare",
                    "Declare the delta filter",
                    codecs=(with_types(Codec("delta"), spec.dtype), *spec.codecs),
                )
            ],
        )


@rule("wrong-order", Stage.APPEARANCE, Severity.WARNING, _SILENT, blocks=True)
def wrong_order(subject: Subject) -> Iterator[Fault]:
    """The elements of each chunk lie in C order where F is declared, or the reverse, or shape and chunks are listed
    backwards. The evidence is padding among the data, jumps at chunk borders, or stripes inside the chunks.
    """
    spec, blocks = subject.array.spec, subject.blocks
    if subject.is_misread or not blocks or not subject.keyed or spec.rank < 2:
        return
    found: list[tuple[str, str, Offer | None]] = []
    for name, order in (("C", spec.c_order), ("F", spec.f_order)):
        if order != spec.order and sum(size > 1 for size in subject.array.grid.extent((0,) * spec.rank)) > 1:
            other = {
                c: b._replace(values=unflat(flat(b.values, spec.order), b.values.shape, order))
                for c, b in blocks.items()
            }
            if evidence := layout_evidence(blocks, other, spec.fill):
                summary = f"Read the chunks in {name} order"
                found.append(
                    (
                        f"lie in {name} order, not {spec.order_name}",
                        evidence,
                        _offer(subject, name, summary, order=order),
                    )
                )
    grid = reversed_grid(subject) if subject.format != "n5" and not spec.shards else None
    if grid and all(chunk in grid for chunk in subject.scan.stored):
        other = {
            chunk: Block(
                unflat(flat(block.values, spec.order), grid.extent(chunk), spec.order), box_shape(grid.box(chunk))
            )
            for chunk, block in blocks.items()
        }
        if evidence := layout_evidence(blocks, other, spec.fill):
            found.append(("have the reverse of the declared shape", evidence, reversing(subject)))
    if found:
        yield Fault(f"The chunks seem to {found[0][0]}: {found[0][1]}.", [offer for *_, offer in found])
