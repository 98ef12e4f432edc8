"""Preserve what a run directory already holds when training rewrites its manifest."""

import logging
import shutil
from itertools import count
from pathlib import Path

from lls48.utils.paths import RUN_MANIFEST_FILE, RUN_PREDICTIONS_FILE
from lls48_baselines.runs.manifest import RESULT_FILE, RunManifest, read_manifest, write_manifest

logger = logging.getLogger(__name__)

ARCHIVES_DIRECTORY = "previous"


def preserve_frame_checksums(run_directory: Path, new_manifest: RunManifest) -> RunManifest:
    """Return `new_manifest` with the frame checksums that are stored for the same weights."""
    if not (run_directory / RUN_MANIFEST_FILE).exists():
        return new_manifest
    folds = dict(new_manifest.folds)
    for fold_index, stored_fold in read_manifest(run_directory).folds.items():
        fold = folds.get(fold_index)
        if fold and fold.weight_paths == stored_fold.weight_paths:
            fold_cases, *encoder_cases = fold.training_cases
            checksums = stored_fold.training_cases[0].frame_checksums
            fold_cases = fold_cases.model_copy(update={"frame_checksums": checksums})
            training_cases = (fold_cases, *encoder_cases)
            folds[fold_index] = fold.model_copy(update={"training_cases": training_cases})
    return new_manifest.model_copy(update={"folds": folds})


def archive_replaced_model(run_directory: Path, new_manifest: RunManifest) -> None:
    """Keep the directory's model as the run `previous/N`, unless `new_manifest` includes it."""
    if not (run_directory / RUN_MANIFEST_FILE).exists():
        return
    stored_manifest = read_manifest(run_directory)
    if _includes_model(new_manifest, stored_manifest):
        return
    archived_manifest = _prefix_paths(stored_manifest, "../../")
    for archive_number in count(1):
        archive_directory = run_directory / ARCHIVES_DIRECTORY / str(archive_number)
        if not (archive_directory / RUN_MANIFEST_FILE).exists():
            _write_archive(run_directory, archive_directory, archived_manifest)
            break
        # The same model may have been archived before.
        stored_content = (archive_directory / RUN_MANIFEST_FILE).read_text("utf-8")
        if stored_content == archived_manifest.model_dump_json(indent=1):
            break
    logger.warning(
        "%s held %s with other settings or data, for the folds %s. That model, its predictions "
        "and its result are now in %s.",
        run_directory,
        stored_manifest.method,
        sorted(stored_manifest.folds),
        archive_directory,
    )


def _write_archive(run_directory: Path, archive_directory: Path, manifest: RunManifest) -> None:
    archive_directory.mkdir(parents=True, exist_ok=True)
    for file_name in (RUN_PREDICTIONS_FILE, RESULT_FILE):
        (archive_directory / file_name).unlink(missing_ok=True)
        if (run_directory / file_name).exists():
            shutil.copyfile(run_directory / file_name, archive_directory / file_name)
    write_manifest(archive_directory, manifest)  # Written last, since it marks a complete archive.


def _includes_model(manifest: RunManifest, other: RunManifest) -> bool:
    """The path of a fold's logits has the hash of all that they depend on, except smoothing."""
    return manifest.settings.get("smooth") == other.settings.get("smooth") and all(
        fold_index in manifest.folds and manifest.folds[fold_index].logits_path == fold.logits_path
        for fold_index, fold in other.folds.items()
    )


def _prefix_paths(manifest: RunManifest, prefix: str) -> RunManifest:
    folds = {}
    for fold_index, fold in manifest.folds.items():
        paths = {
            "weight_paths": {name: prefix + path for name, path in fold.weight_paths.items()},
            "logits_path": prefix + fold.logits_path,
        }
        folds[fold_index] = fold.model_copy(update=paths)
    return manifest.model_copy(update={"folds": folds})
