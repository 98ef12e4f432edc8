"""What inference on a dataset and on a video share: the models form one ensemble."""

from collections.abc import Sequence

from torch import Tensor

from lls48.errors import ConfigurationError
from lls48.evaluation.ensemble import average_by_level
from lls48.evaluation.predictions import Predictions, check_class_name_order
from lls48.schema import LevelName, Provenance, Vocabulary
from lls48.utils.text import format_count
from lls48_baselines.data.frames import FrameSequence
from lls48_baselines.engine.runtime import Runtime
from lls48_baselines.postprocessing.probabilities import LevelProbabilities
from lls48_baselines.runs.trained_model import TrainedModel


class ModelEnsemble:
    """Models whose probabilities can be averaged. They may predict different levels.

    Attributes:
        vocabularies: For each level, the vocabulary of the first model that predicts it.

    Raises:
        InputError: If `models` is empty, or two have different classes or class orders at a level.
    """

    def __init__(self, models: Sequence[TrainedModel]) -> None:
        if not models:
            raise ConfigurationError("`models` is empty. Pass the result of `open_models`.")
        self._models = models
        first_models: dict[LevelName, TrainedModel] = {}
        for model in models:
            for level_target in model.target.each:
                level = level_target.level
                first_model = first_models.setdefault(level, model)
                vocabulary = first_model.target.vocabulary
                if not level_target.is_compatible_with(vocabulary):
                    raise ConfigurationError(
                        f"{first_model.name} and {model.name} predict different {level}s, so they "
                        "cannot be averaged."
                    )
                check_class_name_order(
                    level, level_target.class_names, model.name, vocabulary, first_model.name
                )
        self.vocabularies: dict[LevelName, Vocabulary] = {
            level: model.target.vocabulary for level, model in first_models.items()
        }

    def build_predictions(
        self,
        frame_ids: Sequence[str],
        model_probabilities: Sequence[LevelProbabilities],
        notes: Sequence[str],
    ) -> Predictions:
        """Average each model's probabilities for `frame_ids`, level by level."""
        return Predictions.from_levels(
            frame_ids,
            average_by_level(model_probabilities),
            provenance=Provenance.from_ensemble([model.provenance for model in self._models]),
            classes={
                level: vocabulary.names(level) for level, vocabulary in self.vocabularies.items()
            },
            notes=tuple(notes),
        )


def predict_fold_logits(
    model: TrainedModel, fold_index: int, frames: FrameSequence, runtime: Runtime
) -> Tensor:
    """Load one fold's weights, and return their `[frame_count, output_count]` logits."""
    frame_count = format_count(len(frames), "frame")
    runtime.log(f"{model.name}, fold {fold_index}: {frame_count} on {runtime}")
    return model.folds[fold_index].load_predictor().predict_logits(frames, runtime)
