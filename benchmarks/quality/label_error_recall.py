"""How many injected label errors of the real Cholec sample the doubt queue puts in its first 5%."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import lls48
from benchmarks.support.external_data import get_external_directory, open_cholec_sample
from lls48.data.columns import build_column_from_multi_hot
from lls48_annotation_app.domain.roles import CLI_USER
from lls48_annotation_app.exchange import create_project
from lls48_annotation_app.exchange.import_predictions import import_predictions
from lls48_annotation_app.review import queues
from lls48_annotation_app.review.queue_navigation import find_next_clips

SEEDS = range(10)


def detect_injected_errors(
    dataset: lls48.Dataset, seed: int, is_frequency_weighted: bool, directory: Path
) -> np.ndarray:
    """Replace one triplet in 1% of the frames. Return which of them are in the queue's first 5%."""
    rng = np.random.default_rng(seed)
    multi_hot = dataset.labels() == 1
    weights = multi_hot.sum(0) if is_frequency_weighted else np.ones(multi_hot.shape[1])
    corrupted_rows = rng.choice(len(multi_hot), round(len(multi_hot) / 100), replace=False)
    for row in corrupted_rows:
        candidate_weights = weights * ~multi_hot[row]
        if multi_hot[row].any():
            multi_hot[row, rng.choice(np.flatnonzero(multi_hot[row]))] = False
        multi_hot[
            row, rng.choice(len(candidate_weights), p=candidate_weights / candidate_weights.sum())
        ] = True
    table = dataset.table.drop_columns("triplet").append_column(
        "triplet", build_column_from_multi_hot(multi_hot)
    )
    project = create_project.create_project(directory, replace(dataset, table=table))
    import_predictions(project, get_external_directory() / "data/predictions/swin-t-sample.parquet")
    with project.begin_read() as db:
        clip_ids = np.array(db.fetch_column("SELECT clip_id FROM frames ORDER BY id"))
        queued_clip_ids = find_next_clips(
            db, CLI_USER, queues.QUEUES["doubt"], None, int(clip_ids.max()) // 20
        )
    return np.isin(clip_ids[corrupted_rows], queued_clip_ids)


if __name__ == "__main__":
    sample = open_cholec_sample()
    for is_frequency_weighted, description in [
        (False, "any triplet"),
        (True, "triplets by their frequency"),
    ]:
        with tempfile.TemporaryDirectory() as directory_name:
            is_detected = np.array(
                [
                    detect_injected_errors(
                        sample, seed, is_frequency_weighted, Path(directory_name, str(seed))
                    )
                    for seed in SEEDS
                ]
            )
        counts = is_detected.sum(1)
        print(
            f"Drawing {description}: {counts.mean():.1f} of {is_detected.shape[1]} "
            f"({is_detected.mean():.0%}; "
            f"{counts.min()} to {counts.max()} over {len(SEEDS)} seeds). Chance gives 5%."
        )
