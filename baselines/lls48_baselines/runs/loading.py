"""Open models by run directory, by the name of released weights, or by checkpoint file."""

__lazy_modules__ = ["lls48.download.weights", "lls48_baselines.runs.released_weights"]

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from lls48.download.assets import MODEL_ASSET_NAMES, get_asset_license, list_asset_files
from lls48.download.weights import download_weights
from lls48.errors import ConfigurationError
from lls48.utils.paths import RUN_MANIFEST_FILE, get_weights_directory
from lls48.utils.storage_errors import is_readable_file
from lls48_baselines.data.output_spec import Target
from lls48_baselines.engine.tensor_files import load_tensors
from lls48_baselines.methods.registry import METHODS, get_method
from lls48_baselines.recipe import Predictor
from lls48_baselines.runs.manifest import FoldManifest, read_manifest
from lls48_baselines.runs.migrations import complete_settings
from lls48_baselines.runs.released_weights import open_released_weights
from lls48_baselines.runs.trained_model import FoldModel, TrainedModel

logger = logging.getLogger(__name__)

CHECKPOINT_SUFFIX = ".pth"


def open_models(
    names: str | Path | Sequence[str | Path],
    source: str | None = None,
    checksums: Path | None = None,
) -> list[TrainedModel]:
    """Open trained models for `predict` and `predict_video`.

    Args:
        names: Run directories, directories of released checkpoints, or names of released weights
            such as `lls48-curconmix-plus-b224`, which are downloaded if necessary. All entries
            that are single checkpoint files form one model, which is returned last.
        source: The URL or directory of a mirror to download from.
        checksums: The mirror's `SHA256SUMS` file, in place of the pinned checksums.

    Raises:
        InputError: If a name is unknown, or its files are invalid or cannot be downloaded.
    """
    models = []
    checkpoint_paths = []
    for name in [names] if isinstance(names, str | Path) else names:
        path = Path(name).expanduser()
        asset_name = str(name).lower()
        if path.is_file():
            if path.suffix != CHECKPOINT_SUFFIX and (path.parent / RUN_MANIFEST_FILE).exists():
                raise ConfigurationError(
                    f"{name} is one file of a run. Give the run's directory, {path.parent}."
                )
            checkpoint_paths.append(path)
        elif path.is_dir():
            models.append(_open_directory(path))
        elif asset_name in MODEL_ASSET_NAMES:
            asset_paths = _download_asset(asset_name, source, checksums)
            models.append(open_released_weights(asset_name, asset_paths))
        else:
            raise ConfigurationError(
                f"{name} is neither a run directory nor one of: {', '.join(MODEL_ASSET_NAMES)}."
            )
    if checkpoint_paths:
        models.append(open_released_weights(checkpoint_paths[0].stem, checkpoint_paths))
    return models


def open_run(run_directory: Path) -> TrainedModel:
    """Open the model that `train` wrote to `run_directory`. No stage key is computed.

    Raises:
        InputError: If the manifest is missing or invalid, or its method is not installed.
    """
    manifest = read_manifest(run_directory)
    method = get_method(manifest.method)
    preset_settings = method.preset(manifest.preset, manifest.dataset, manifest.settings)
    stored_settings = complete_settings(
        method.name,
        manifest.settings,
        preset_settings.to_flat_dict(),
        is_plug_in=method.name not in METHODS,
        source=run_directory / RUN_MANIFEST_FILE,
    )
    settings = preset_settings.with_overrides(stored_settings)
    target = Target(manifest.vocabulary, manifest.level, manifest.auxiliary_levels)

    def load_predictor(fold: FoldManifest) -> Predictor:
        outputs = {
            stage_name: load_tensors(run_directory / path)
            for stage_name, path in fold.weight_paths.items()
        }
        return method.load_predictor(settings, target, outputs)

    folds = {
        fold_index: FoldModel(
            load_predictor=partial(load_predictor, fold),
            training_cases=fold.training_cases,
            weight_paths=[run_directory / path for path in fold.weight_paths.values()],
        )
        for fold_index, fold in manifest.folds.items()
    }
    return TrainedModel(
        name=manifest.provenance.method or manifest.method,
        dataset_name=manifest.dataset,
        target=target,
        size=method.get_frame_size(settings),
        extra_sizes=method.get_extra_frame_sizes(settings),
        window_length=method.get_window_length(settings),
        sampling=manifest.sampling,
        precision=settings.precision,
        smoothing_window=settings.smooth,
        provenance=manifest.provenance,
        folds=folds,
        frame_hashes=manifest.frame_hashes,
    )


def _open_directory(directory: Path) -> TrainedModel:
    if not is_readable_file(directory / RUN_MANIFEST_FILE):
        checkpoint_paths = sorted(directory.glob(f"*{CHECKPOINT_SUFFIX}"))
        if checkpoint_paths:
            return open_released_weights(directory.name, checkpoint_paths)
    return open_run(directory)


def _download_asset(asset_name: str, source: str | None, checksums: Path | None) -> list[Path]:
    """Return the asset's files. `download_weights` takes a lock, so all ranks may call this."""
    directory = get_weights_directory()
    files = list_asset_files(asset_name, source, checksums)
    # Files were verified on arrival, so they are verified again only against an explicit source.
    requested_files = [file for file in files if source or not (directory / file.name).exists()]
    if requested_files:
        logger.info("Licence of %s: %s.", asset_name, get_asset_license(asset_name))
        download_weights(requested_files)
    return [directory / file.name for file in files]
