"""A conversion's plan in words, for the dialog and the command line alike."""

from .. import dtypes
from ..codecs.catalog import chain_text
from ..errors import shown_path
from ..spec import ArraySpec
from ..text import byte_size, counted, shape_text
from .plan import Conversion
from .readers import verdicts


def plan_lines(conversion: Conversion) -> list[str]:
    """This samples the data, for the size."""
    arrays = [node.record for node in conversion.nodes if node.record.encoding]
    size = byte_size(conversion.estimated_bytes)
    lines = [
        f"{conversion.destination.name}: {conversion.factory.title}, {counted(len(arrays), 'array')}, about {size}"
    ]
    lines += [f"Note: {note}" for note in conversion.notes]
    lines.append("Readers:")
    for reader, reads, detail in verdicts([node.record for node in conversion.nodes]):
        lines.append(f"  {reader}: {'yes' if reads else 'no'}{', ' * bool(detail)}{detail}")
    for record in (node.record for node in conversion.nodes):
        if record.encoding or record.adjustments:
            lines.append(
                f"{shown_path(record.path)}  {_described(record.encoding.spec) if record.encoding else ''}".rstrip()
            )
            lines += [f"  adjusted {adjustment}" for adjustment in record.adjustments]
    return lines


def _described(spec: ArraySpec) -> str:
    parts = [
        f"{shape_text(spec.shape)} {dtypes.type_name(spec.dtype)}",
        f"chunks {shape_text(spec.chunks)}" if spec.chunks else "contiguous" if spec.rank else "",
        f"shards {shape_text(spec.shards)}" if spec.shards else "",
        f"{spec.order_name} order" if spec.rank > 1 else "",
        chain_text(spec.codecs) if spec.codecs else "",
    ]
    return ", ".join(filter(None, parts))
