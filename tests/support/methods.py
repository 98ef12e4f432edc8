"""Stand-ins that let a test call a method's parts without training."""

from itertools import pairwise

from lls48_baselines.methods.registry import METHODS
from lls48_baselines.nn.backbones import BackboneSpec
from lls48_baselines.training.experiment import Experiment

TINY_BACKBONE = BackboneSpec(name="test_resnet", size=48)


class FrameLayout:
    """A `FrameSequence` without images, given the rows at which its videos and clips start."""

    def __init__(self, frame_count, *, video_starts=(0,), clip_starts=()):
        self.frame_count = frame_count
        self.video_slices = self._build_slices(video_starts)
        self.segment_slices = self._build_slices({*video_starts, *clip_starts})

    def __len__(self):
        return self.frame_count

    def _build_slices(self, starts):
        return [slice(*bounds) for bounds in pairwise([*sorted(starts), self.frame_count])]


def get_paper_settings(method_name, overrides=None, dataset_name=""):
    """Return a method's `paper` preset with `overrides` applied."""
    overrides = overrides or {}
    return METHODS[method_name].preset("paper", dataset_name, overrides).with_overrides(overrides)


def create_model_stages(method_name, dataset, overrides=None, level=None):
    """Return the stages whose outputs are the weights of fold 0, in the `tiny` preset."""
    experiment = Experiment.from_preset(method_name, dataset, "tiny", overrides, level=level)
    return experiment.get_fold_plan(0).predict_stage.model_stages
