"""Reading stored JSON of an older, the current and a newer `format_version`."""

import json
from typing import Literal

import pytest

from lls48.errors import FileFormatError
from lls48.schema.base import Record
from lls48.utils.serialization import parse_record
from lls48.version import __version__


class Measurement(Record):
    format_version: Literal[3] = 3
    seconds: float


MIGRATIONS = {
    1: lambda document: {"minutes": 60 * document["hours"]},
    2: lambda document: {"seconds": 60 * document["minutes"]},
}


def parse_measurement(document, migrations=MIGRATIONS):
    return parse_record(json.dumps(document), Measurement, "stored.json", migrations)


@pytest.mark.parametrize(
    "document",
    [
        {"hours": 1},
        {"format_version": 1, "hours": 1},
        {"format_version": 2, "minutes": 60},
        {"format_version": 3, "seconds": 3600},
    ],
)
def test_every_supported_version_gives_the_same_record(document):
    assert parse_measurement(document) == Measurement(seconds=3600)


def test_unversioned_document_is_migrated_even_if_it_has_the_current_keys():
    migrations = {1: lambda document: {"seconds": document["seconds"] / 1000}, 2: dict}
    assert parse_measurement({"seconds": 5000}, migrations).seconds == 5


def test_newer_version_is_reported_instead_of_its_unknown_keys():
    with pytest.raises(FileFormatError, match=r"stored\.json.*format_version=4") as error_info:
        parse_measurement({"format_version": 4, "ticks": 1})
    assert __version__ in str(error_info.value)
    assert "ticks" not in str(error_info.value)


def test_older_version_without_a_migration_is_rejected():
    with pytest.raises(FileFormatError, match="format_version=2"):
        parse_measurement({"format_version": 2, "minutes": 1}, migrations=None)


@pytest.mark.parametrize(
    ("content", "offending_value"),
    [
        ('{"format_version": 0}', "format_version=0"),
        ('{"format_version": "3"}', "format_version='3'"),
        ('{"format_version": 2}', "minutes"),
        ('{"format_version": 3, "seconds": "many"}', "seconds"),
        ("[]", r"stored\.json"),
        ("{", r"stored\.json"),
    ],
)
def test_malformed_document_is_rejected(content, offending_value):
    with pytest.raises(FileFormatError, match=offending_value):
        parse_record(content, Measurement, "stored.json", MIGRATIONS)
