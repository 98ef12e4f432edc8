"""Select the columns of a prediction table that hold each level."""

import re
from collections.abc import Sequence

from lls48.datasets.catalog import CHOLEC80_PHASES
from lls48.datasets.parsing.conventions import Renumbering
from lls48.evaluation.errors import ClassNumberingError, PredictionMismatchError
from lls48.evaluation.prediction_readers.request import ReadRequest
from lls48.evaluation.predictions import LEVELS, get_score_columns
from lls48.schema import LevelName
from lls48.utils.text import format_truncated_list

# Component columns match too, so that they are reported as unexpected triplet columns.
_NUMBERED_COLUMN_PATTERN = re.compile(
    r"(?:(?P<level>phase|step|task)|triplet|instrument|inst|verb|target|[ivt]|)_?\d+"
)
_TEMPLATE_HINT = "Check --data, or start from `lls48 template`."


def select_level_columns(
    request: ReadRequest, column_names: Sequence[str]
) -> dict[LevelName, list[str]]:
    """Select each level's score columns in class order, followed by its class column if present.

    Raises:
        PredictionMismatchError: If no level is predicted, or a level's score columns are not
            exactly its classes.
        ClassNumberingError: If the score columns count from 1, and no renumbering says so.
    """
    if "frame_id" not in column_names or "0" in column_names:
        return {"triplet": _select_model_output_columns(request, column_names)}
    dataset = request.dataset
    level_by_column = {
        name: match["level"] or "triplet"
        for name in column_names
        if (match := _NUMBERED_COLUMN_PATTERN.fullmatch(name))
    }
    columns_by_level: dict[LevelName, list[str]] = {}
    for level in LEVELS:
        score_columns = [name for name in level_by_column if level_by_column[name] == level]
        has_class_column = level != "triplet" and level in column_names
        if not (score_columns or has_class_column):
            continue
        if level not in dataset.vocabulary.levels:
            request.notes.append(f"Not scored: {dataset.name} has no {level}s.")
            continue
        columns = _order_score_columns(request, level, score_columns) if score_columns else []
        columns_by_level[level] = [*columns, level] if has_class_column else columns
    if not columns_by_level:
        expected_columns = [
            "triplet_0, triplet_1, ..." if level == "triplet" else level
            for level in dataset.vocabulary.levels
        ]
        raise PredictionMismatchError(
            f"{request.path} predicts no level of {dataset.name}: it has none of the columns "
            f"{' or '.join(expected_columns)}.",
            hint=_TEMPLATE_HINT,
        )
    return columns_by_level


def _order_score_columns(
    request: ReadRequest, level: LevelName, score_columns: list[str]
) -> list[str]:
    num_classes = len(request.dataset.vocabulary.names(level))
    actual_columns = set(score_columns)
    one_based_columns = get_score_columns(level, num_classes + 1)[1:]
    if actual_columns == set(one_based_columns):
        renumbering = request.conventions.renumberings.get(level)
        if renumbering and renumbering.offset == -1:
            # Applying the renumbering rotates them into order.
            return [one_based_columns[-1], *one_based_columns[:-1]]
        raise ClassNumberingError.from_renumbering(
            f"{request.path} has the score columns {one_based_columns[0]} to "
            f"{one_based_columns[-1]}, but {request.dataset.name} numbers its {level}s from 0.",
            level,
            Renumbering(offset=-1),
        )

    expected_columns = get_score_columns(level, num_classes)
    unexpected_columns = actual_columns.difference(expected_columns)
    problems = []
    if missing := [name for name in expected_columns if name not in actual_columns]:
        problems.append(f"lacks {format_truncated_list(missing)}")
    if unexpected := [name for name in score_columns if name in unexpected_columns]:
        problems.append(f"has {format_truncated_list(unexpected)}")
    if problems:
        message = (
            f"{request.path} needs exactly the score columns {expected_columns[0]} to "
            f"{expected_columns[-1]}, but {' and '.join(problems)}."
        )
        if level == "triplet":
            message += " Instrument, verb and target scores are derived from the triplet scores."
        raise PredictionMismatchError(message, hint=_TEMPLATE_HINT)
    return expected_columns


def _select_model_output_columns(request: ReadRequest, column_names: Sequence[str]) -> list[str]:
    """Select the triplets from the CurConMix and SelfD authors' columns `0`, `1` and so on.

    The component outputs and SelfD's seven phase outputs follow them, and are not used.
    """
    actions = request.dataset.actions
    triplet_count = len(actions.triplets)
    component_count = len(actions.instruments) + len(actions.verbs) + len(actions.targets)
    output_count = triplet_count + component_count
    output_columns = {name for name in column_names if name.isdecimal()}
    valid_counts = (triplet_count, output_count, output_count + len(CHOLEC80_PHASES))
    if not any(output_columns == set(map(str, range(count))) for count in valid_counts):
        raise PredictionMismatchError(
            f"{request.path} has {len(output_columns)} numbered score columns, but this dataset "
            f"needs 0 to {output_count - 1}, or 0 to {triplet_count - 1} for the triplets alone. "
            "A file with the columns triplet_0, triplet_1, ... needs a frame_id column.",
            hint="Check --data.",
        )
    return [str(index) for index in range(triplet_count)]
