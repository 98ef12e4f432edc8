"""Generate a dataset, train, evaluate, and create a review project and a leaderboard."""

import logging
from dataclasses import dataclass
from pathlib import Path

from lls48.data.dataset import Dataset
from lls48.datasets import open_dataset
from lls48.datasets.install_manifest import STATE_DIRECTORY
from lls48.datasets.synthetic import generate_dataset
from lls48.demo import color_histogram
from lls48.errors import OutputExistsError
from lls48.evaluation.results import evaluate
from lls48.frames.cache import prepare_frames
from lls48.frames.resize import ResizeSpec
from lls48.reporting.html_report import write_report
from lls48.schema import Result
from lls48.utils.files import write_text
from lls48.utils.output_directory import check_output_directory
from lls48_leaderboard.demo import build_demo_board

logger = logging.getLogger(__name__)

MARKER_FILE = ".lls48-demo"
DATA_DIRECTORY = "data"
HISTOGRAM_FRAME_SIZE = 48
SETTINGS_BY_METHOD: dict[str, dict[str, int]] = {
    "prior": {},
    "joint": {"train.epochs": 8, "size": 32},
}


@dataclass(frozen=True, kw_only=True)
class ReviewProject:
    """The demo's review project. All its accounts have the same password."""

    directory: Path
    password: str


@dataclass(frozen=True, kw_only=True)
class DemoOutputs:
    """The results of `run_demo`, and the files that it wrote."""

    data_directory: Path
    results: dict[str, Result]
    """Keyed by method name."""
    reported_method: str
    """The method whose result is in the report."""
    report_path: Path
    leaderboard_path: Path
    review_project: ReviewProject | None


def check_demo_directory(output_directory: Path) -> None:
    """Raise `OutputExistsError` unless `output_directory` is new, empty or an earlier demo's."""
    check_output_directory(output_directory, [MARKER_FILE])
    data_directory = output_directory / DATA_DIRECTORY
    if (data_directory / STATE_DIRECTORY).exists():
        raise OutputExistsError(
            f"{data_directory} contains a downloaded dataset. Choose a new directory for the demo."
        )


def run_demo(
    output_directory: Path, *, should_train: bool, should_create_review_project: bool
) -> DemoOutputs:
    """Run every stage of the toolkit on a synthetic dataset, without network access.

    Args:
        output_directory: A new or empty directory, or that of an earlier demo.
        should_train: Whether to train the methods of `SETTINGS_BY_METHOD`, which requires the
            `baselines` extra.
        should_create_review_project: Whether to create a review project, which requires the `app`
            extra.

    Raises:
        OutputExistsError: If `output_directory` contains other files.
    """
    check_demo_directory(output_directory)
    write_text(output_directory / MARKER_FILE, "")

    data_directory = output_directory / DATA_DIRECTORY
    logger.info("Generating a synthetic dataset in LLS48's layout: %s", data_directory)
    generate_dataset(data_directory)
    dataset = open_dataset(data_directory)

    histogram_path = output_directory / "predictions.parquet"
    logger.info("Predicting each fold from color histograms: %s", histogram_path)
    (frames,) = prepare_frames(dataset.images, [ResizeSpec.from_size(HISTOGRAM_FRAME_SIZE)])
    color_histogram.predict_from_color_histograms(dataset, frames).write(histogram_path)
    results = {color_histogram.METHOD_NAME: evaluate(histogram_path, dataset)}
    prediction_paths = {color_histogram.METHOD_NAME: histogram_path}

    if should_train:
        runs_directory = output_directory / "runs"
        logger.info("Training the class prior and a tiny `joint` model: %s", runs_directory)
        for method, result in _train_methods(dataset, runs_directory).items():
            results[method] = result
            prediction_paths[method] = runs_directory / method

    reported_method = list(results)[-1]
    report_path = output_directory / "report.html"
    title = f"Demo on synthetic data: {reported_method}"
    write_report(results[reported_method], report_path, title)

    review_project = None
    if should_create_review_project:
        review_directory = output_directory / "review"
        review_project = _create_review_project(review_directory, dataset, histogram_path)
    leaderboard_path = build_demo_board(output_directory, dataset, prediction_paths)
    logger.info("Wrote the demo to %s", output_directory)
    return DemoOutputs(
        data_directory=data_directory,
        results=results,
        reported_method=reported_method,
        report_path=report_path,
        leaderboard_path=leaderboard_path,
        review_project=review_project,
    )


def _train_methods(dataset: Dataset, runs_directory: Path) -> dict[str, Result]:
    from lls48_baselines.training.pipeline import train  # An optional extra.

    results = {}
    for method, settings in SETTINGS_BY_METHOD.items():
        result = train(method, dataset, runs_directory / method, preset="tiny", settings=settings)
        if result is not None:
            results[method] = result
    return results


def _create_review_project(
    directory: Path, dataset: Dataset, predictions_path: Path
) -> ReviewProject:
    from lls48_annotation_app.demo import create_demo_project  # An optional extra.

    password = create_demo_project(directory, dataset, predictions_path)
    return ReviewProject(directory=directory, password=password)
