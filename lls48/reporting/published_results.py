"""The scores that the two papers report. None of them was measured with this package."""

from dataclasses import dataclass, field

from lls48.schema import LevelName
from lls48.utils.resources import load_json_resource


@dataclass(frozen=True, kw_only=True)
class PublishedTable:
    """One table of a paper, for one dataset and level.

    Attributes:
        paper: The short citation.
        table: The table's number or name in the paper.
        dataset: The name of the dataset.
        level: The label level.
        metrics: The name in `Result.metrics` of each column.
        caveat: How the paper's protocol differs from this package's.
        rows: The percentages as printed, by the method's title.
        protocols: How a method's original protocol differs, by the prefix of its rows' titles.
        rows_with_null_triplets: The titles of the rows whose AP_IVT includes the null triplets.
    """

    paper: str
    table: str
    dataset: str
    level: LevelName
    metrics: list[str]
    caveat: str
    rows: dict[str, list[str]]
    protocols: dict[str, str] = field(default_factory=dict)
    rows_with_null_triplets: list[str] = field(default_factory=list)

    def get_protocol(self, title: str) -> str:
        """Return the description of a row's protocol, which is empty if there is none."""
        matches = (text for prefix, text in self.protocols.items() if title.startswith(prefix))
        return next(matches, "")

    def includes_null_triplets(self, title: str) -> bool:
        """Return whether a row's AP_IVT corresponds to `ap_ivt_with_null`."""
        return title in self.rows_with_null_triplets


def load_published_tables() -> list[PublishedTable]:
    """Load the tables of both papers."""
    return [PublishedTable(**fields) for fields in load_json_resource("published_results.json")]
