"""Connections to a project's SQLite database."""

import sqlite3
from functools import lru_cache
from pathlib import Path
from typing import Any

from lls48.schema import DatasetCard, Vocabulary

BUSY_TIMEOUT_SECONDS = 60

_parse_dataset_card = lru_cache(maxsize=4)(DatasetCard.model_validate_json)


class Database(sqlite3.Connection):
    """A connection with query shortcuts and access to the current vocabulary."""

    def fetch_value(self, query: str, *parameters: object) -> Any:
        """Return the first column of the first row, or `None` if there is no row."""
        row = self.execute(query, parameters).fetchone()
        return None if row is None else row[0]

    def fetch_column(self, query: str, *parameters: object) -> list[Any]:
        """Return the first column of every row."""
        return [row[0] for row in self.execute(query, parameters)]

    def fetch_dict(self, query: str, *parameters: object) -> dict[Any, Any]:
        """Return a mapping from the first column of each row to the second."""
        return dict(self.execute(query, parameters).fetchall())

    @property
    def dataset_card(self) -> DatasetCard:
        """The latest version of the dataset card."""
        query = "SELECT dataset_card FROM dataset_versions ORDER BY version DESC LIMIT 1"
        return _parse_dataset_card(self.fetch_value(query))

    @property
    def vocabulary(self) -> Vocabulary:
        """The latest version of the vocabulary."""
        return self.dataset_card.vocabulary

    @property
    def vocabulary_version(self) -> int:
        """The number of the latest version, counted from 1."""
        return int(self.fetch_value("SELECT max(version) FROM dataset_versions"))

    def add_vocabulary_version(self, card: DatasetCard, vocabulary: Vocabulary) -> None:
        """Store `card`, with its vocabulary replaced by `vocabulary`, as the latest version."""
        card_json = card.model_copy(update={"vocabulary": vocabulary}).model_dump_json()
        self.execute("INSERT INTO dataset_versions (dataset_card) VALUES (?)", (card_json,))


def open_database(path: Path, *, is_immutable: bool = False) -> Database:
    """Open an existing database in autocommit mode. A missing file is never created.

    Args:
        path: The database file.
        is_immutable: Open it read-only, without locks or any file beside it.
    """
    uri_parameter = "immutable=1&mode=ro" if is_immutable else "mode=rw"
    db = sqlite3.connect(
        f"{path.resolve().as_uri()}?{uri_parameter}",
        timeout=BUSY_TIMEOUT_SECONDS,
        isolation_level=None,
        factory=Database,
        uri=True,
    )
    db.row_factory = sqlite3.Row
    return db
