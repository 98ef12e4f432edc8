"""Parse JSON into pydantic models, and report validation errors as `InputError`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from lls48.errors import FileFormatError, InputError
from lls48.schema.migrations import INITIAL_VERSION, VERSION_KEY, Migrations, upgrade_document
from lls48.utils.text import decode_text, format_truncated_list


def format_validation_error(error: ValidationError) -> str:
    """Format the first few violations in `error` on one line, each as `field.path: message`."""
    violations = []
    for details in error.errors():
        field_path = ".".join(map(str, details["loc"]))
        message = details["msg"].replace("Value error, ", "")
        if details["type"].startswith(("greater_than", "less_than")):
            message += f", not {details['input']}"
        violations.append(f"{field_path}: {message}" if field_path else message)
    return format_truncated_list(violations)


@contextmanager
def translate_validation_errors(
    source: object, error_class: type[InputError] = InputError
) -> Iterator[None]:
    """Raise a `ValidationError` of the block as `error_class("{source} is not valid: ...")`."""
    try:
        yield
    except ValidationError as error:
        raise error_class(f"{source} is not valid: {format_validation_error(error)}.") from None


def parse_record[Model: BaseModel](
    content: str | bytes, model: type[Model], source: object, migrations: Migrations | None = None
) -> Model:
    """Validate JSON as `model`, upgrading it first if its `format_version` is older.

    Args:
        content: A JSON document.
        model: The record's class. The default of its `format_version` field, if it has one, is
            the current version.
        source: The name of the document in error messages.
        migrations: The conversion from each older version to the next.

    Raises:
        FileFormatError: If `content` is not valid, or its version is not supported.
    """
    if version_field := model.model_fields.get(VERSION_KEY):
        # A current document, which is the usual case, is parsed only once.
        with suppress(ValidationError):
            record = model.model_validate_json(content)
            if _get_stored_version(record) == version_field.default:
                return record
        content = _upgrade_json(content, version_field.default, source, migrations)
    with translate_validation_errors(source, FileFormatError):
        return model.model_validate_json(content)


def read_record[Model: BaseModel](
    path: Path, model: type[Model], migrations: Migrations | None = None
) -> Model:
    """Read the JSON file at `path`, in any Unicode encoding, with `parse_record`."""
    return parse_record(decode_text(path.read_bytes(), path), model, path, migrations)


def _get_stored_version(record: BaseModel) -> object:
    has_version = VERSION_KEY in record.model_fields_set
    return getattr(record, VERSION_KEY) if has_version else INITIAL_VERSION


def _upgrade_json(
    content: str | bytes, current_version: int, source: object, migrations: Migrations | None
) -> str | bytes:
    """Upgrade a JSON object. Anything else is returned unchanged, for validation to report."""
    try:
        document = json.loads(content)
    except (ValueError, RecursionError):
        return content
    if not isinstance(document, dict):
        return content
    upgraded_document = upgrade_document(document, current_version, source, migrations)
    return content if upgraded_document is document else json.dumps(upgraded_document)
