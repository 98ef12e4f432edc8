"""Compare prediction files by their paired differences on the same resamples."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lls48.data.dataset import Dataset
from lls48.errors import ConfigurationError
from lls48.evaluation.bootstrap import DEFAULT_RESAMPLE_COUNT, Bootstrap
from lls48.evaluation.conventions import Conventions, to_string_list
from lls48.evaluation.differences import compare_level
from lls48.evaluation.errors import ClassNumberingError, PredictionMismatchError
from lls48.evaluation.evaluator import Evaluator, select_scored_dataset
from lls48.evaluation.prediction_readers import read_predictions
from lls48.evaluation.predictions import LEVELS, Predictions
from lls48.evaluation.results import list_unofficial_notes
from lls48.metrics.types import BoolArray
from lls48.schema.comparison import Comparison
from lls48.utils.paths import RUN_PREDICTIONS_FILE


@dataclass(frozen=True, kw_only=True)
class _ComparedFile:
    position: int
    """One-based, as in the entries of `renumber`."""
    predictions: Predictions
    conventions: Conventions


def compare(
    files: Mapping[str, Predictions | str | Path] | Sequence[str | Path],
    dataset: Dataset,
    split: str | None = None,
    *,
    resamples: int = DEFAULT_RESAMPLE_COUNT,
    seed: int = 0,
    fps: float | None = None,
    first_frame: int | None = None,
    renumber: str | Sequence[str] = (),
) -> Comparison:
    """Compare each file with each earlier one, on the levels and frames that they share.

    Args:
        files: Paths of prediction files, or a mapping from names to paths or `Predictions`.
        dataset: The labels.
        split: The name of a split. `None` selects the files' split, or else the default.
        resamples: The number of bootstrap resamples, from 100 to 100,000.
        seed: The seed of the resamples.
        fps: As for `evaluate`.
        first_frame: As for `evaluate`.
        renumber: As for `evaluate`. An entry applies to every file, unless it starts with a
            file's one-based position, as in `2:phase=4:6,6:4`.

    Returns:
        The scores and paired differences, with 95% confidence intervals and p-values.

    Raises:
        InputError: If a file cannot be evaluated, or no two files share a level and a fold.
    """
    sources = files if isinstance(files, Mapping) else _name_files(files)
    all_conventions = [
        Conventions.parse(dataset, fps=fps, first_frame=first_frame, renumber=entries)
        for entries in _assign_renumberings(renumber, len(sources))
    ]
    compared_files = {
        name: _read_file(source, dataset, split, all_conventions[position - 1], position)
        for position, (name, source) in enumerate(sources.items(), start=1)
    }
    all_predictions = [file.predictions for file in compared_files.values()]
    # Without `unfiltered_dataset`, no evaluator can select other frames for its file alone.
    dataset = replace(select_scored_dataset(dataset, all_predictions), unfiltered_dataset=None)
    stated_splits = (predictions.split for predictions in all_predictions if predictions.split)
    split, _ = dataset.get_split(split or next(stated_splits, None))
    evaluators = _score_shared_frames(compared_files, dataset, split)

    notes = [note for evaluator in evaluators.values() for note in list_unofficial_notes(evaluator)]
    level_comparisons = {}
    for level in LEVELS:
        level_evaluators = {
            name: evaluator for name, evaluator in evaluators.items() if level in evaluator.levels
        }
        if len(level_evaluators) < 2:
            notes += [f"Only {name} predicts {level}s." for name in level_evaluators]
            continue
        fold_sets = [
            set(evaluator.list_fold_indices(level)) for evaluator in level_evaluators.values()
        ]
        shared_folds = sorted(set.intersection(*fold_sets))
        if not shared_folds:
            raise PredictionMismatchError(
                f"The {level} predictions of {', '.join(level_evaluators)} have no fold in "
                "common, so they cannot be paired."
            )
        if set(shared_folds) != set.union(*fold_sets):
            fold_list = ", ".join(map(str, shared_folds))
            notes.append(f"Compared on the folds that all have: {fold_list}.")
        bootstrap = Bootstrap(
            dataset, split, level, shared_folds, resample_count=resamples, seed=seed
        )
        level_comparisons[level] = compare_level(level_evaluators, bootstrap)
    if not level_comparisons:
        raise ConfigurationError(
            f"A comparison needs at least two files that predict the same level, but files="
            f"{list(sources)} has no such pair."
        )
    return Comparison(
        dataset=dataset.name,
        split=split,
        resamples=resamples,
        seed=seed,
        levels=level_comparisons,
        notes=tuple(dict.fromkeys(notes)),
    )


def _name_files(files: Sequence[str | Path]) -> dict[str, Path]:
    """Give the files distinct names: short ones if possible, then paths, then numbered paths."""
    paths = [Path(file) for file in files]
    names = [_get_short_name(path) for path in paths]
    if len(set(names)) < len(paths):
        names = [str(path) for path in paths]
    if len(set(names)) < len(paths):
        names = [f"{position}: {path}" for position, path in enumerate(paths, start=1)]
    return dict(zip(names, paths, strict=True))


def _get_short_name(path: Path) -> str:
    if path.stem == Path(RUN_PREDICTIONS_FILE).stem:
        return path.absolute().parent.name
    return path.stem if path.is_file() else path.name


def _assign_renumberings(renumber: str | Sequence[str], file_count: int) -> list[list[str]]:
    """Return the entries of `renumber` that apply to each file, without their positions."""
    entries_by_file: list[list[str]] = [[] for _ in range(file_count)]
    for entry in to_string_list(renumber):
        match = re.fullmatch(r"(?P<position>\d+):(?P<entry>.*)", entry)
        if not match:
            for entries in entries_by_file:
                entries.append(entry)
        elif 1 <= int(match["position"]) <= file_count:
            entries_by_file[int(match["position"]) - 1].append(match["entry"])
        else:
            raise ConfigurationError(
                f"renumber={entry!r} refers to no file: positions are from 1 to {file_count}."
            )
    return entries_by_file


@contextmanager
def _add_file_position_to_hint(position: int) -> Iterator[None]:
    try:
        yield
    except ClassNumberingError as error:
        raise error.with_file_position(position) from None


def _read_file(
    source: Predictions | str | Path,
    dataset: Dataset,
    split: str | None,
    conventions: Conventions,
    position: int,
) -> _ComparedFile:
    if not isinstance(source, Predictions):
        with _add_file_position_to_hint(position):
            source = read_predictions(Path(source), dataset, split=split, conventions=conventions)
    return _ComparedFile(position=position, predictions=source, conventions=conventions)


def _score_shared_frames(
    files: Mapping[str, _ComparedFile], dataset: Dataset, split: str
) -> dict[str, Evaluator]:
    """Score each file, excluding every last second that any of the files lacks."""

    def score_file(file: _ComparedFile, omitted_mask: BoolArray | None = None) -> Evaluator:
        with _add_file_position_to_hint(file.position):
            return Evaluator(
                file.predictions,
                dataset,
                split,
                renumberings=file.conventions.renumberings,
                omitted_mask=omitted_mask,
            )

    evaluators = {name: score_file(file) for name, file in files.items()}
    omitted_mask = np.any([evaluator.omitted_mask for evaluator in evaluators.values()], axis=0)
    for name, file in files.items():
        if (evaluators[name].omitted_mask != omitted_mask).any():
            evaluators[name] = score_file(file, omitted_mask)
    return evaluators
