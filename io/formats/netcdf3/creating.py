from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...record import Record
from .attributes import raw_attributes
from .factory import Netcdf3Factory
from .header import Header, Variable, header_bytes
from .writing import ClassicSink, lay_out

if TYPE_CHECKING:
    from ...conversion.writer import Writer


def laid_out(records: Sequence[Record]) -> tuple[Header, int]:
    """A new file's header and size, or a Refusal if it is too large for its version."""
    root, *arrays = records
    factory, dimensions = root.factory, root.dimensions
    assert isinstance(factory, Netcdf3Factory)
    header = Header(
        factory.version,
        next((size for size, unlimited in dimensions.values() if unlimited), 0),
        [(name, 0 if unlimited else size) for name, (size, unlimited) in dimensions.items()],
        raw_attributes(root.attributes, {}),
    )
    ids = {name: position for position, name in enumerate(dimensions)}
    for record in arrays:
        assert record.encoding
        spec, attributes = record.encoding.spec, raw_attributes(record.attributes, {})
        header.variables.append(Variable(record.path, [ids[n] for n in spec.dimension_labels], attributes, spec.dtype))
    return header, lay_out(header)


def write_classic(writer: "Writer") -> None:
    header, size = laid_out([node.record for node in writer.nodes])
    with open(writer.path, "r+b" if writer.path.exists() else "wb") as file:
        file.write(header_bytes(header))
        file.truncate(size)
        for node, variable in zip(writer.nodes[1:], header.variables, strict=True):
            writer.fill(node, ClassicSink(file, header, variable))
