"""Render a board as static files that load nothing from the network."""

import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from lls48.errors import ConfigurationError
from lls48.metrics.registry import get_metric_title
from lls48.reporting import formatting
from lls48.reporting.html_report import build_report_context
from lls48.reporting.published_results import PublishedTable, load_published_tables
from lls48.reporting.templates import render_template
from lls48.schema import Result
from lls48.tables.export import TABLE_FORMATTERS
from lls48.utils.files import write_text
from lls48.utils.output_directory import check_output_directory
from lls48_leaderboard.board import Board
from lls48_leaderboard.rankings import build_ranking_tables, get_entry_id
from lls48_leaderboard.schema import RankingRow, RankingTable

INDEX_PAGE = "index.html"
JSON_EXPORT = "leaderboard.json"
SITE_MARKER_FILE = ".built-by-lls48"
_TEMPLATE_PACKAGE = "lls48_leaderboard"
_PUBLISHED_DATASET_NAMES = {"CholecT50": "CholecT45"}
"""The dataset whose published results are shown beside a ranking, if it has another name."""
_ABLATION_TABLES = ("II", "III", "IV", "V")
"""Published tables that are shown only on their own page, and not beside a ranking."""
_GENERATED_PATH = re.compile(
    r"entries/[0-9a-f]{8}-[0-9a-f]{12}\.html"
    r"|tables/.*-[0-9a-f]{8}-(triplet|phase|step|task)(-\d+)*(-truncated-[0-9a-f]{8})?"
    r"\.(csv|md|tex)"
)
"""Entry pages and table exports, which a rebuild deletes once they are withdrawn."""


class Site:
    """A snapshot of a board's rankings, whose pages are rendered on demand.

    Args:
        board: The board to rank.
        accepts_uploads: Whether to include the submission form, which requires the server.
    """

    def __init__(self, board: Board, *, accepts_uploads: bool = False) -> None:
        self.board = board
        self.accepts_uploads = accepts_uploads
        self.tables = build_ranking_tables(board)
        self._rows_by_entry_id: dict[str, list[tuple[RankingTable, RankingRow]]] = defaultdict(list)
        for table in self.tables:
            for row in table.rows:
                self._rows_by_entry_id[row.id].append((table, row))
        self._exports_by_path = {
            f"tables/{table.id}.{extension}": (table, extension)
            for table in self.tables
            for extension in TABLE_FORMATTERS
        }
        self._public_results_by_entry_id: dict[str, Result] = {}
        if not board.config.is_sealed:
            for track in board.list_tracks(include_replaced=True):
                for entry in track.list_entries():
                    self._public_results_by_entry_id[get_entry_id(track, entry)] = entry.result

    def list_paths(self) -> list[str]:
        """Return the relative path of every file of the site."""
        paths = [INDEX_PAGE, "quoted.html", JSON_EXPORT, *self._exports_by_path]
        paths += [f"entries/{entry_id}.html" for entry_id in self._rows_by_entry_id]
        if self.accepts_uploads:
            paths.append("submit.html")
        return paths

    def render_page(self, path: str) -> str:
        """Return the content of `path`, which must be one of `list_paths()`."""
        if path == JSON_EXPORT:
            return self._render_json_export()
        if path in self._exports_by_path:
            table, extension = self._exports_by_path[path]
            return TABLE_FORMATTERS[extension](self._format_export_rows(table))
        if path.startswith("entries/"):
            return self._render_entry_page(Path(path).stem)
        return self._render_template(
            path,
            root_url="",
            published_tables=load_published_tables(),
            select_published_tables=self._select_published_tables,
        )

    def _render_entry_page(self, entry_id: str) -> str:
        result = self._public_results_by_entry_id.get(entry_id)
        report_context = build_report_context(result) if result else {"result": None}
        return self._render_template(
            "entry.html",
            root_url="../",
            ranked_rows=self._rows_by_entry_id[entry_id],
            **report_context,
        )

    def _render_template(self, template: str, **page_context: Any) -> str:
        context = {
            "site": self,
            "config": self.board.config,
            "format_score": self._format_score,
            "get_metric_title": get_metric_title,
        }
        return render_template(template, _TEMPLATE_PACKAGE, **(context | page_context))

    def _select_published_tables(
        self, table: RankingTable, published_tables: list[PublishedTable]
    ) -> list[PublishedTable]:
        """Return the published results to show beside `table`."""
        if table.folds or table.is_replaced or self.board.config.is_sealed:
            return []
        dataset_name = _PUBLISHED_DATASET_NAMES.get(table.dataset_name, table.dataset_name)
        return [
            published
            for published in published_tables
            if published.dataset == dataset_name
            and published.level == table.level
            and published.table not in _ABLATION_TABLES
        ]

    def _format_score(self, score: float | None) -> str:
        if self.board.config.is_sealed and score is not None:
            return f"{100 * score:.1f}"
        return formatting.format_percent(score)

    def _render_json_export(self) -> str:
        config = self.board.config
        document = {
            "format_version": 1,
            "title": config.title,
            "sealed": config.is_sealed,
            "self_reported": not config.is_sealed,
            "tables": [
                table.model_dump(mode="json", exclude_defaults=True) for table in self.tables
            ],
            "quoted_percent": list(map(_serialize_published_table, load_published_tables())),
        }
        return json.dumps(document, indent=1, ensure_ascii=False)

    def _format_export_rows(self, table: RankingTable) -> list[list[str]]:
        is_sealed = self.board.config.is_sealed
        header = ["Rank", "Method", "Team", get_metric_title(table.metric)]
        if not is_sealed:
            header += ["95% from", "95% to"]
            header += map(get_metric_title, table.rows[0].secondary_metrics)
        export_rows = [header]
        for row in table.rows:
            scores = [row.score]
            if not is_sealed:
                scores += row.confidence_interval or (None, None)
                scores += row.secondary_metrics.values()
            labels = [str(row.rank), row.metadata.name, row.metadata.team or ""]
            export_rows.append([*labels, *map(self._format_score, scores)])
        return export_rows


def build_site(board: Board, output_directory: Path) -> Path:
    """Write the site into a new directory, or over an earlier build.

    A rebuild deletes the pages of withdrawn entries, and keeps files that it did not generate.

    Returns:
        The path of the index page.

    Raises:
        ConfigurationError: If `board` is sealed and is inside `output_directory`.
        OutputExistsError: If `output_directory` has other files and no earlier build.
    """
    is_board_inside = board.directory.resolve().is_relative_to(output_directory.resolve())
    if board.config.is_sealed and is_board_inside:
        raise ConfigurationError(
            f"The output directory {output_directory} contains the sealed board "
            f"{board.directory}, so publishing it would publish the labels."
        )
    check_output_directory(output_directory, [SITE_MARKER_FILE])
    site = Site(board)
    write_text(output_directory / SITE_MARKER_FILE, "")
    paths = site.list_paths()
    for path in paths:
        write_text(output_directory / path, site.render_page(path))
    _remove_stale_pages(output_directory, set(paths))
    return output_directory / INDEX_PAGE


def _remove_stale_pages(site_directory: Path, current_paths: set[str]) -> None:
    for path in [*site_directory.glob("entries/*"), *site_directory.glob("tables/*")]:
        relative_path = path.relative_to(site_directory).as_posix()
        if relative_path not in current_paths and _GENERATED_PATH.fullmatch(relative_path):
            path.unlink()


def _serialize_published_table(table: PublishedTable) -> dict[str, object]:
    return {
        "paper": table.paper,
        "table": table.table,
        "dataset": table.dataset,
        "level": table.level,
        "metrics": table.metrics,
        "caveat": table.caveat,
        "rows": table.rows,
        "protocols": table.protocols,
    }
