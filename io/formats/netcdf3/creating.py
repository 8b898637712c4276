from typing import TYPE_CHECKING

from .attributes import raw_attributes
from .factory import Netcdf3Factory
from .header import Header, Variable, header_bytes
from .writing import ClassicSink, lay_out

if TYPE_CHECKING:
    from ...conversion.writer import Writer


def write_classic(writer: "Writer") -> None:
    root, *arrays = writer.nodes
    factory, dimensions = root.record.factory, root.record.dimensions
    assert isinstance(factory, Netcdf3Factory)
    header = Header(
        factory.version,
        next((size for size, unlimited in dimensions.values() if unlimited), 0),
        [(name, 0 if unlimited else size) for name, (size, unlimited) in dimensions.items()],
        raw_attributes(root.record.attributes, {}),
    )
    ids = {name: position for position, name in enumerate(dimensions)}
    for record in (node.record for node in arrays):
        assert record.encoding
        spec, attributes = record.encoding.spec, raw_attributes(record.attributes, {})
        header.variables.append(
            Variable(record.path, [ids[name] for name in spec.dimension_labels], attributes, spec.dtype)
        )
    size = lay_out(header)
    with open(writer.path, "r+b" if writer.path.exists() else "wb") as file:
        file.write(header_bytes(header))
        file.truncate(size)
        for node, variable in zip(arrays, header.variables, strict=True):
            writer.fill(node, ClassicSink(file, header, variable))
