from collections.abc import Mapping

from ... import paths
from ...attributes.value import Attribute
from ...errors import BadMetadata
from ...record import Record
from ..dialect import Dialect, Document, KeyedAttributes, attribute_document, json_attributes
from .factory import FACTORY
from .metadata import parse_array

FILE = "zarr.json"
CONSOLIDATED = "consolidated_metadata"


class Zarr3Dialect(Dialect):
    factory = FACTORY
    array_file = group_file = attribute_file = consolidated_file = FILE

    def parse(self, documents: Mapping[str, Document]) -> tuple[dict[str, Attribute], KeyedAttributes | None]:
        if FILE not in documents:
            return {}, None
        document = documents[FILE]
        if document.get("zarr_format") != 3:
            raise BadMetadata(f"zarr_format must be 3 in zarr.json, not {document.get('zarr_format')!r}")
        if document.get("node_type") not in ("array", "group"):
            raise BadMetadata(f'node_type must be "array" or "group", not {document.get("node_type")!r}')
        attributes = json_attributes(document.get("attributes") or {}, "attributes")
        return attributes, parse_array(document) if document["node_type"] == "array" else None

    def compose(self, record: Record, stored: Mapping[str, Document]) -> dict[str, Document]:
        encoding = record.encoding
        if isinstance(encoding, KeyedAttributes):
            document = encoding.document
        else:
            document = stored.get(FILE, {"zarr_format": 3, "node_type": "group"})
        if record.attributes or document.get("attributes"):
            document = document | {"attributes": attribute_document(record)}
        return {FILE: document}

    def is_consolidated(self, document: Document) -> bool:
        return isinstance(document.get(CONSOLIDATED), dict) and super().is_consolidated(document[CONSOLIDATED])

    def reconsolidate(self, consolidated: Document, path: str, changed: Mapping[str, Document]) -> None:
        listing = consolidated[CONSOLIDATED]["metadata"]
        if isinstance(entry := listing.get(path), dict):
            kept = {CONSOLIDATED: entry[CONSOLIDATED]} if CONSOLIDATED in entry else {}
            listing[path] = {key: value for key, value in changed[FILE].items() if key != CONSOLIDATED} | kept
        # Writers list descendants either flat or nested in each group's entry.
        for above in paths.ancestors(path):
            if isinstance(entry := listing.get(above), dict) and self.is_consolidated(entry):
                self.reconsolidate(entry, paths.relative(path, above), changed)
