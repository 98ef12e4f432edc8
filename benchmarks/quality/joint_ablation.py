"""What each part of `joint` adds, on the real sample's videos.

Usage: python -m benchmarks.quality.joint_ablation [KEY=VALUE]...

Each video is predicted by a model of the rest of its group. Group A trains in folds 0 to 3 and
group B in fold 4. A choice that looks at both groups has seen every fold's test videos.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import lls48
from benchmarks.support.external_data import open_cholec_sample
from lls48.schema import Split
from lls48_baselines import open_models, train
from lls48_baselines.data.frames import FrameSequence
from lls48_baselines.engine.runtime import Runtime
from lls48_baselines.methods.joint.postprocessor import PostprocessConfig
from lls48_baselines.postprocessing.probabilities import compute_probabilities

GROUPS = {"A": ("VID01", "VID04", "VID74"), "B": ("VID02", "VID05", "VID68", "VID75")}
METRICS = "ap_ivt", "segment_f1_ivt", "phase_accuracy"
VARIANTS = {
    "All of it": (PostprocessConfig(), False),
    "read.parts=0": (PostprocessConfig(parts=0), False),
    "read.reach=0": (PostprocessConfig(reach=0), False),
    "read.context=0": (PostprocessConfig(context=0), False),
    "read.timetable=0": (PostprocessConfig(timetable=0), False),
    "read.evidence=0.15": (PostprocessConfig(evidence=0.15), False),
    "causal=true": (PostprocessConfig(), True),
    "The frame model alone": (None, False),
}


def print_result(group: str, variant: str, result: lls48.schema.Result) -> None:
    names = [name for name in METRICS if name in result.metrics]
    print(
        group,
        variant,
        *(f"{name} {100 * result.metrics[name].mean:.1f}" for name in names),
        flush=True,
    )


def score_variants(group: str, dataset: lls48.Dataset, run_directory: Path) -> None:
    (model,) = open_models([run_directory])
    runtime = Runtime()
    fold_probabilities = {variant: [] for variant in VARIANTS}
    frame_ids = []
    for fold in dataset.folds():
        predictor = model.folds[fold.index].load_predictor()
        frames = FrameSequence(fold.test, model.size)
        frame_logits = runtime.infer(predictor.frame_model, frames)["logits"]
        frame_ids += frames.frame_ids
        postprocessor = predictor.postprocessor
        for variant, (config, is_causal) in VARIANTS.items():
            postprocessor.config = config
            postprocessor.causal = is_causal
            logits = postprocessor(frame_logits, frames) if config else frame_logits
            probabilities = compute_probabilities(logits, model.target, frames, 1)
            fold_probabilities[variant].append(probabilities)
    for variant, folds in fold_probabilities.items():
        levels = {level: np.concatenate([fold[level] for fold in folds]) for level in folds[0]}
        predictions = lls48.Predictions(frame_ids, **levels)
        print_result(group, variant, lls48.evaluate(predictions, dataset))


def main(directory: Path, settings: dict[str, str]) -> None:
    sample = open_cholec_sample()
    for group, videos in GROUPS.items():
        splits = {"each-video": Split(folds=[[video] for video in videos])}
        card = sample.card.model_copy(update={"splits": splits})
        dataset = replace(sample.select(videos), card=card)
        train("joint", dataset, directory / group, preset="cpu", settings=settings)
        score_variants(group, dataset, directory / group)
        for level in ("triplet", "phase"):
            options = {"preset": "cpu", "settings": settings, "level": level}
            print_result(
                group, f"--level {level}", train("joint", dataset, directory / group, **options)
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory_name:
        main(Path(directory_name), dict(setting.split("=", 1) for setting in sys.argv[1:]))
