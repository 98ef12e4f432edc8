"""Rank a board's entries. For a sealed board, these functions return nothing that is secret."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lls48.metrics.registry import get_main_metric
from lls48.metrics.significance import SIGNIFICANCE_LEVEL, compute_p_value, compute_standard_error
from lls48.metrics.types import FloatArray
from lls48.schema import LevelName
from lls48.utils.hashing import hash_text
from lls48.utils.text import format_count
from lls48_leaderboard.board import TRACK_SUFFIX_LENGTH, Board, Track, compute_salted_checksum
from lls48_leaderboard.schema import (
    BootstrapScores,
    Entry,
    RankingRow,
    RankingTable,
    RankSummary,
    SubmissionResponse,
)

MIN_DEGREES_OF_FREEDOM_FOR_RANK_INTERVALS = 6
"""Fewer cases have so few distinct half-samples that any order appears certain."""
SEALED_SCORE_DECIMALS = 3
"""A sealed board rounds scores to a tenth of a percentage point."""


class _TableKey(NamedTuple):
    """What the entries of a track must share to be comparable."""

    level: LevelName
    folds: tuple[int, ...]
    """Empty for the whole split."""
    omitted_frames: tuple[str, ...]


class _RankStatistics(NamedTuple):
    interval: tuple[int, int] | None
    top_probability: float | None


def get_entry_id(track: Track, entry: Entry) -> str:
    """Return the public ID of `entry`, which is also the name of its page."""
    return f"{track.name[-TRACK_SUFFIX_LENGTH:]}-{entry.sha256[:12]}"


def build_ranking_tables(board: Board) -> list[RankingTable]:
    """Return one table for each track, level, set of folds and set of frames, in display order."""
    is_sealed = board.config.is_sealed
    tables = []
    for track in board.list_tracks(include_replaced=True):
        entries_by_key = defaultdict(list)
        for entry in track.list_entries():
            protocol = entry.result.protocol
            for level in protocol.levels:
                folds = () if is_sealed else _get_partial_folds(track, entry, level)
                entries_by_key[_TableKey(level, folds, protocol.omitted_frames)].append(entry)
        for key, entries in entries_by_key.items():
            tables.append(_build_table(track, key, entries, is_sealed=is_sealed))
    return sorted(tables, key=_get_display_order)


def build_submission_response(
    tables: Sequence[RankingTable], track: Track, entry: Entry, *, is_new: bool
) -> SubmissionResponse:
    """Return the published score and rank of `entry` in each of `tables` that lists it."""
    entry_id = get_entry_id(track, entry)
    ranks = tuple(
        RankSummary(
            metric=table.metric, score=row.score, rank=row.rank, entry_count=len(table.rows)
        )
        for table in tables
        for row in table.rows
        if row.id == entry_id
    )
    return SubmissionResponse(id=entry_id, name=entry.metadata.name, is_new=is_new, ranks=ranks)


def _get_display_order(table: RankingTable) -> tuple[bool, str, bool, int, bool, str]:
    return (
        table.is_replaced,
        table.track_name,
        bool(table.folds),
        table.omitted_frame_count,
        table.level != "triplet",
        table.id,
    )


def _get_partial_folds(track: Track, entry: Entry, level: LevelName) -> tuple[int, ...]:
    """Return the labeled folds that `entry` covers at `level`, or `()` if it covers them all."""
    covered_folds = set(entry.result.protocol.folds)  # The union over the entry's levels.
    labeled_folds = set(track.record.folds_by_level[level])
    return () if labeled_folds <= covered_folds else tuple(sorted(labeled_folds & covered_folds))


def _build_table(
    track: Track, key: _TableKey, entries: list[Entry], *, is_sealed: bool
) -> RankingTable:
    record = track.record
    id_parts = [track.name, key.level, *map(str, key.folds)]
    unofficial_reasons = [record.unofficial_reason] if record.unofficial_reason else []
    if key.omitted_frames:
        id_parts.append(f"truncated-{hash_text(repr(key.omitted_frames))[:8]}")
        unofficial_reasons.append(
            f"these entries lack {format_count(len(key.omitted_frames), 'frame')} in the videos' "
            "last seconds, and are ranked apart from complete files"
        )
    metric = get_main_metric(key.level, entries[0].result.metrics)
    return RankingTable(
        id="-".join(id_parts),
        track_name=track.name,
        dataset_name=record.dataset_name,
        split=record.split,
        level=key.level,
        folds=key.folds or None,
        metric=metric,
        label_checksum=compute_salted_checksum(record) if is_sealed else record.label_checksum,
        unofficial_reason=None if is_sealed else "; ".join(unofficial_reasons) or None,
        is_replaced=bool(record.replaced_by),
        rows=_rank_entries(track, entries, key.level, metric, is_sealed=is_sealed),
        omitted_frame_count=len(key.omitted_frames),
    )


def _rank_entries(
    track: Track, entries: list[Entry], level: LevelName, metric: str, *, is_sealed: bool
) -> tuple[RankingRow, ...]:
    def get_published_score(entry: Entry) -> float | None:
        score = entry.result.metrics[metric].mean
        return round(score, SEALED_SCORE_DECIMALS) if is_sealed and score is not None else score

    # Sorting by unrounded scores would reveal further digits of a sealed board's equal scores.
    entries = sorted(entries, key=lambda entry: -(get_published_score(entry) or 0))
    scores = np.array([get_published_score(entry) or 0 for entry in entries])
    rows = [
        RankingRow(
            id=get_entry_id(track, entry),
            rank=rank,
            metadata=entry.metadata,
            submission_date=entry.submitted_at.date(),
            score=get_published_score(entry),
        )
        for entry, rank in zip(entries, _compute_ranks(scores).tolist(), strict=True)
    ]
    if is_sealed:
        return tuple(rows)

    # The entries of a table share their resamples, and so their degrees of freedom and scale.
    bootstrap = entries[0].bootstrap_by_level[level]
    resampled = np.array([entry.bootstrap_by_level[level].scores for entry in entries], float)
    rank_statistics = _compute_rank_statistics(resampled, bootstrap)
    ties = _find_ties(scores, resampled, bootstrap)
    secondary_names = _list_secondary_metrics(level)
    for index, entry in enumerate(entries):
        metrics = entry.result.metrics
        details = {
            "confidence_interval": metrics[metric].interval,
            "secondary_metrics": {name: metrics[name].mean for name in secondary_names},
            "is_tied_with_next": ties[index],
            "rank_interval": rank_statistics[index].interval,
            "top_rank_probability": rank_statistics[index].top_probability,
        }
        rows[index] = rows[index].model_copy(update=details)
    return tuple(rows)


def _list_secondary_metrics(level: LevelName) -> list[str]:
    return ["ap_i", "ap_v", "ap_t"] if level == "triplet" else [f"{level}_jaccard", f"{level}_f1"]


def _compute_ranks(scores: FloatArray) -> NDArray[np.intp]:
    """Rank the highest score as 1. Equal scores share the best of their ranks."""
    return 1 + np.sort(-scores).searchsorted(-scores)


def _compute_rank_statistics(
    resampled: FloatArray, bootstrap: BootstrapScores
) -> list[_RankStatistics]:
    """Summarize each entry's ranks, from scores of shape `[entry_count, resample_count]`."""
    if bootstrap.degrees_of_freedom < MIN_DEGREES_OF_FREEDOM_FOR_RANK_INTERVALS:
        return [_RankStatistics(interval=None, top_probability=None)] * len(resampled)
    ranks = np.array([_compute_ranks(scores) for scores in np.nan_to_num(resampled).T])
    intervals = np.quantile(ranks, [0.025, 0.975], axis=0, method="nearest").T.tolist()
    top_probabilities = (ranks == 1).mean(axis=0).tolist()
    return [
        _RankStatistics(tuple(interval), top_probability)
        for interval, top_probability in zip(intervals, top_probabilities, strict=True)
    ]


def _find_ties(
    scores: FloatArray, resampled: FloatArray, bootstrap: BootstrapScores
) -> list[bool | None]:
    """Return whether each entry is tied with the next, or `None` if that cannot be tested."""
    ties: list[bool | None] = [None] * len(scores)
    if not bootstrap.standard_error_scale:
        return ties
    for index, next_index in pairwise(range(len(scores))):
        standard_error = compute_standard_error(
            resampled[index] - resampled[next_index], bootstrap.standard_error_scale
        )
        difference = scores[index] - scores[next_index]
        p_value = compute_p_value(difference, standard_error, bootstrap.degrees_of_freedom)
        ties[index] = bool(p_value >= SIGNIFICANCE_LEVEL)
    return ties
