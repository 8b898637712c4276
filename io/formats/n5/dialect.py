from collections.abc import Mapping

from ...attributes.value import Attribute
from ...record import Record
from ..dialect import Dialect, Document, KeyedAttributes, attribute_document, json_attributes
from .factory import FACTORY
from .metadata import DATASET_KEYS, VERSION_KEY, is_dataset, parse_dataset

FILE = "attributes.json"


class N5Dialect(Dialect):
    factory = FACTORY
    array_file = group_file = attribute_file = FILE

    def parse(self, documents: Mapping[str, Document]) -> tuple[dict[str, Attribute], KeyedAttributes | None]:
        document = documents.get(FILE, {})
        encoding = parse_dataset(document) if is_dataset(document) else None
        own = (VERSION_KEY, *(DATASET_KEYS if encoding else ()))
        return json_attributes({key: value for key, value in document.items() if key not in own}, FILE), encoding

    def compose(self, record: Record, stored: Mapping[str, Document]) -> dict[str, Document]:
        before = stored.get(FILE, {})
        own = {VERSION_KEY: before[VERSION_KEY]} if VERSION_KEY in before else {}
        if isinstance(record.encoding, KeyedAttributes):
            own |= record.encoding.document

        # N5's own keys share the file with the user's, and keep their places among them.
        values = attribute_document(record) | own
        now_called = {attribute.stored_as or name: name for name, attribute in record.attributes.items()}
        keys, position = list(record.attributes), 0
        for key in [*before, *(key for key in own if key not in before)]:
            if key in own:
                keys.insert(position, key)
                position += 1
            elif key in now_called:
                position = keys.index(now_called[key]) + 1
        return {FILE: {key: values[key] for key in keys}}
