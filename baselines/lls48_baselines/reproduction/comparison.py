"""Pair each published score with the metric of ours that it is comparable with."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from lls48.schema import Result
from lls48_baselines.methods.catalog import describe_built_in_methods
from lls48_baselines.reproduction.tables import RowSpec, TableSpec

RELAXED_METRIC_SUFFIX = "_relaxed_legacy"


@dataclass(frozen=True, kw_only=True)
class TableComparison:
    """A published table with our results.

    Attributes:
        table: The rows and their published scores.
        results: Our results by row title. Empty after a dry run.
        figure_path: The figure of the rarest triplets, if the table has its rows.
    """

    table: TableSpec
    results: Mapping[str, Result] = field(default_factory=dict)
    figure_path: Path | None = None

    def select_metrics(self, row: RowSpec) -> dict[str, str]:
        """Return the metrics to report for `row`, each with its published score or with `""`.

        If the row has a result, a relaxed metric is followed by the strict one. If the table's
        papers differ in whether AP includes null triplets, both variants are reported, and the
        published score is under the one that its paper used.
        """
        has_result = row.title in self.results
        published = self.table.published_tables[0]
        includes_nulls = published.includes_null_triplets(row.title)
        if published.protocols and (has_result or includes_nulls):
            metrics = {"ap_ivt": "", "ap_ivt_with_null": ""} if has_result else {}
            published_metric = "ap_ivt_with_null" if includes_nulls else "ap_ivt"
            return metrics | {published_metric: row.published_scores["ap_ivt"]}
        metrics = {}
        for metric_name, published_score in row.published_scores.items():
            metrics[metric_name] = published_score
            if has_result:
                metrics.setdefault(metric_name.removesuffix(RELAXED_METRIC_SUFFIX), "")
        return metrics

    def to_json_object(self) -> dict[str, object]:
        """Return the output of `reproduce --json`, whose keys are a stable format."""
        datasets = dict.fromkeys(published.dataset for published in self.table.published_tables)
        return {
            "title": self.table.title,
            "quoted_on": list(datasets),
            "seeds": self.table.seed_count,
            "rows": [self._serialize_row(row) for row in self.table.rows],
        }

    def _serialize_row(self, row: RowSpec) -> dict[str, object]:
        record: dict[str, object] = {
            "title": row.title,
            "method": row.method,
            "level": row.level,
            "settings": row.overrides,
            "features": row.encoder_name,
            "quoted_percent": row.published_scores,
            "from_description": is_from_description(row),
        }
        if result := self.results.get(row.title):
            record |= result.model_dump(include={"metrics", "official", "protocol"})
        return record


def is_from_description(row: RowSpec) -> bool:
    """Return whether the row's method was implemented from a description alone."""
    return any(
        method.is_from_description
        for method in describe_built_in_methods()
        if method.name == row.method
    )
