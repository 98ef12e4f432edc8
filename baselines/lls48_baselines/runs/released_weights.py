"""Open a set of the CurConMix+ authors' checkpoint files as one model."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from lls48.datasets.catalog import (
    CHOLECT45,
    CROSS_VALIDATION_SPLIT,
    LLS48,
    load_cholec_actions,
    load_lls48_actions,
)
from lls48.errors import ConfigurationError, FileFormatError
from lls48.schema import Provenance, Vocabulary
from lls48.schema.sampling import Sampling
from lls48_baselines.data.output_spec import Target
from lls48_baselines.recipe import TwoStagePredictor
from lls48_baselines.runs.manifest import TrainingCases
from lls48_baselines.runs.released_checkpoints import (
    EncoderMetadata,
    MrttMetadata,
    convert_encoder,
    convert_mrtt,
    read_checkpoint,
)
from lls48_baselines.runs.trained_model import FoldModel, TrainedModel

SELECTION_RULE = "the authors' (their published runs chose the epoch on the test fold)"
MAX_REASON_LENGTH = 300
_DATASETS = {
    "lls48": (LLS48, load_lls48_actions, Sampling(clips=(5, 90))),
    "cholect45": (CHOLECT45, load_cholec_actions, Sampling()),
}
"""By the name in the metadata: the dataset, the loader of its triplets, and its frame sampling."""
_BACKBONE_TAG = re.compile(r"-([bl]\d{3})-")


def open_released_weights(name: str, paths: Sequence[Path]) -> TrainedModel:
    """Open one encoder for each fold, and either one MRTT for each of those folds or none.

    Args:
        name: Identifies the model in messages and in its predictions' provenance.
        paths: The checkpoint files, in any order.

    Raises:
        FileFormatError: If a file is not a released checkpoint.
        ConfigurationError: If the files do not form one model.
    """
    metadata_by_path = {path: read_checkpoint(path)[0] for path in paths}
    encoders = [item for item in metadata_by_path.values() if isinstance(item, EncoderMetadata)]
    mrtts = [item for item in metadata_by_path.values() if isinstance(item, MrttMetadata)]
    _check_fold_coverage(name, encoders, mrtts)
    _check_backbone_tags(name, paths)
    spec, load_actions, sampling = _DATASETS[_get_dataset_key(name, metadata_by_path)]
    target = Target(Vocabulary(actions=load_actions()))
    fold_cases = spec.splits[CROSS_VALIDATION_SPLIT].get_fold_cases()
    for path, metadata in metadata_by_path.items():
        if metadata.num_classes != target.outputs or metadata.fold not in range(len(fold_cases)):
            raise FileFormatError(
                f"{path} has num_classes={metadata.num_classes} and fold={metadata.fold}, but "
                f"{spec.name} has {target.outputs} outputs and {len(fold_cases)} folds."
            )

    folds = {}
    for fold_index in sorted(encoder.fold for encoder in encoders):
        fold_paths = [path for path in paths if metadata_by_path[path].fold == fold_index]
        training_cases = TrainingCases(
            dataset=spec.name, cases=fold_cases[fold_index].train, frame_hash_keys=()
        )
        folds[fold_index] = FoldModel(
            load_predictor=partial(_load_predictor, fold_paths),
            training_cases=[training_cases],
            weight_paths=fold_paths,
        )
    return TrainedModel(
        name=name,
        dataset_name=spec.name,
        target=target,
        size=encoders[0].input_resolution,
        sampling=sampling,
        precision="fp32",
        provenance=Provenance(method=name, selection_rule=SELECTION_RULE, causal=not mrtts),
        folds=folds,
    )


def _check_fold_coverage(
    name: str, encoders: Sequence[EncoderMetadata], mrtts: Sequence[MrttMetadata]
) -> None:
    architectures = {(encoder.model_name, encoder.input_resolution) for encoder in encoders}
    encoder_folds = sorted(encoder.fold for encoder in encoders)
    mrtt_folds = sorted(mrtt.fold for mrtt in mrtts)
    has_duplicate_fold = len(set(encoder_folds)) < len(encoder_folds)
    if len(architectures) != 1 or has_duplicate_fold or mrtt_folds not in ([], encoder_folds):
        raise ConfigurationError(
            f"{name} has encoders for the folds {encoder_folds} and MRTTs for {mrtt_folds}. It "
            "needs one encoder of the same architecture for each fold, and an MRTT for all of "
            "those folds or for none. The authors published no LLS48 Swin-L encoder."
        )


def _check_backbone_tags(name: str, paths: Sequence[Path]) -> None:
    """An MRTT's metadata is the same for Swin-B at 224 and at 384, so compare the file names."""
    tags = sorted({tag for path in paths for tag in _BACKBONE_TAG.findall(path.name.lower())})
    if len(tags) > 1:
        raise ConfigurationError(
            f"{name} mixes files of the backbones {' and '.join(tags)}. Choose one."
        )


def _get_dataset_key(
    name: str, metadata_by_path: Mapping[Path, EncoderMetadata | MrttMetadata]
) -> str:
    keys = sorted({metadata.dataset.casefold() for metadata in metadata_by_path.values()})
    if len(keys) > 1 or keys[0] not in _DATASETS:
        raise ConfigurationError(
            f"{name} was trained on {keys}, but must be for one of: {', '.join(_DATASETS)}."
        )
    return keys[0]


def _load_predictor(paths: Sequence[Path]) -> TwoStagePredictor:
    frame_model = None
    mrtt = None
    for path in paths:
        metadata, state_dict = read_checkpoint(path)
        try:
            if isinstance(metadata, MrttMetadata):
                mrtt = convert_mrtt(metadata, state_dict)
            else:
                frame_model = convert_encoder(metadata, state_dict)
        except RuntimeError as error:
            reason = str(error)[:MAX_REASON_LENGTH]
            raise FileFormatError(f"{path} does not match its metadata: {reason}") from None
    if frame_model is None or (mrtt and mrtt.head.in_features != frame_model.encoder.num_features):
        raise ConfigurationError(
            f"The MRTT among {', '.join(map(str, paths))} needs the encoder that it was trained on."
        )
    return TwoStagePredictor(frame_model, mrtt)
