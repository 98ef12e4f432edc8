"""Records whose JSON keys are a stored format, independent of their Python field names."""

from typing import Any

from pydantic import ConfigDict, Field

from lls48.schema.base import Record


class StoredRecord(Record):
    """A record that is written with the keys that its fields declare through `stored_as`."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)


def stored_as(key: str) -> Any:
    """Return `Annotated` metadata that pins a field's JSON key. A key must never change."""
    return Field(validation_alias=key, serialization_alias=key)
