"""Time the steps of the engine's own teacher stage."""

from pathlib import Path

from lls48 import Dataset
from lls48_baselines.config import MethodSettings
from lls48_baselines.data.frames import FrameSequence, LabeledFrames
from lls48_baselines.data.labels import FrameLabels
from lls48_baselines.engine.prefetch import prefetch_batches
from lls48_baselines.engine.runtime import Runtime
from lls48_baselines.engine.stage_runner import StageRunner
from lls48_baselines.nn.backbones import BackboneSpec
from lls48_baselines.schedule import Schedule
from lls48_baselines.stages.frame import Classify


def repeat_first_batch(load_batch, keys, device):
    """Replaces `prefetch_batches`, so that no step waits for data or for a transfer."""
    keys = list(keys)
    (batch,) = prefetch_batches(load_batch, keys[:1], device)
    for _ in keys:
        yield batch


def time_teacher_step(
    dataset: Dataset, backbone: str, schedule: Schedule, directory: Path
) -> float:
    """Return the median seconds of a step, compiled wherever a whole fold would be."""
    stage = Classify(
        name="teacher",
        train=LabeledFrames(FrameSequence(dataset, 224), FrameLabels(dataset)),
        validation=None,
        backbone=BackboneSpec(name=backbone, size=224),
        schedule=schedule,
        prior_bias=False,
        mixup=0.4,
    )
    runtime = Runtime()
    runner = StageRunner(
        stage=stage,
        runtime=runtime,
        settings=MethodSettings(compile=runtime.can_compile),
        directory=directory,
        description="Timing",
        load_output=lambda stage: {},
    )
    runner.run()
    return runner.statistics["median_step_seconds"]
