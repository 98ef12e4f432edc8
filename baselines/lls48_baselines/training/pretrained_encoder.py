"""The setting `features`: reuse another model's frozen encoder, without leaking test cases."""

from dataclasses import dataclass
from typing import override

from torch import nn

from lls48.data.dataset import Dataset
from lls48.errors import ConfigurationError, DataLeakageError
from lls48.utils.text import format_truncated_list
from lls48_baselines.nn.backbones import BackboneSpec
from lls48_baselines.nn.frame_model import Encoder, FrameModel
from lls48_baselines.nn.state_dict import add_prefix
from lls48_baselines.recipe import Engine, HasFrameModel, Stage
from lls48_baselines.runs.trained_model import FoldModel, TrainedModel
from lls48_baselines.types import NamedTensors


@dataclass(frozen=True, kw_only=True)
class LoadEncoder(Stage):
    """Copies the encoder of `source` into this run, which then does not depend on its files.

    The output is the state dict of a `FrameModel` with one unused output.
    """

    kind = "Borrow"

    source: FoldModel

    @override
    def run(self, engine: Engine) -> NamedTensors:
        encoder = _load_encoder(self.source, self.name)
        head = nn.Linear(encoder.num_features, 1)
        return add_prefix("encoder.", encoder.state_dict()) | add_prefix("head.", head.state_dict())


def load_backbone_spec(source: TrainedModel) -> BackboneSpec:
    """Return the backbone of `source`, or raise `ConfigurationError` if it has no encoder."""
    any_fold = next(iter(source.folds.values()))
    return _load_encoder(any_fold, source.name).backbone


def select_encoder_fold(source: TrainedModel, fold_index: int, test_set: Dataset) -> LoadEncoder:
    """Select a fold of `source` that held out all of `test_set`, preferring `fold_index`.

    Raises:
        DataLeakageError: If every fold was trained or validated on a case of `test_set`.
    """
    held_out_cases = source.find_held_out_cases(test_set)
    best_index = max(
        held_out_cases, key=lambda index: (len(held_out_cases[index]), index == fold_index)
    )
    leaked_cases = [case for case in test_set.cases if case not in held_out_cases[best_index]]
    if leaked_cases:
        raise DataLeakageError(
            f"Every fold of the encoder {source.name} was trained or validated on test cases of "
            f"fold {fold_index}. Its fold {best_index} has the fewest, matched by case name or "
            f"image content: {format_truncated_list(leaked_cases)}. "
            "Train the encoder on the same split and folds.",
            hint="For Cholec80 with a CholecT45 encoder, pass --split cholect45-folds.",
        )
    return LoadEncoder(name="encoder", source=source.folds[best_index])


def _load_encoder(fold: FoldModel, model_name: str) -> Encoder:
    predictor = fold.load_predictor()
    if isinstance(predictor, HasFrameModel) and isinstance(predictor.frame_model, FrameModel):
        return predictor.frame_model.encoder
    raise ConfigurationError(
        f"The setting features names {model_name}, which has no encoder with pooled features. "
        "Use a run of a method such as `finetune` or `curconmix`."
    )
