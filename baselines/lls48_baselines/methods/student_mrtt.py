"""A student frame model followed by MRTT, which `curconmix-plus` and `tod` share."""

from typing import Protocol

from torch import nn

from lls48_baselines.data.output_spec import Target
from lls48_baselines.nn.backbones import BackboneSpec
from lls48_baselines.nn.frame_model import FrameModel
from lls48_baselines.nn.mrtt import Mrtt, MrttConfig
from lls48_baselines.recipe import Stage, TrainingData
from lls48_baselines.schedule import Schedule
from lls48_baselines.stages import features_of
from lls48_baselines.stages.mrtt import TrainMrtt


class MrttSettings(Protocol):
    """The settings that both methods have."""

    @property
    def mrtt(self) -> MrttConfig: ...

    @property
    def temporal(self) -> Schedule: ...

    @property
    def prior_bias(self) -> bool: ...

    def encoder(self) -> BackboneSpec: ...


def create_mrtt_stage(settings: MrttSettings, data: TrainingData, student: Stage) -> TrainMrtt:
    """Create the stage that trains MRTT on the features of `student`."""
    train, validation = features_of("features", data, settings.encoder(), student)
    return TrainMrtt(
        name="mrtt",
        train=train,
        validation=validation,
        schedule=settings.temporal,
        network_config=settings.mrtt,
        prior_bias=settings.prior_bias,
    )


def build_student_and_mrtt(settings: MrttSettings, target: Target) -> dict[str, nn.Module]:
    """Build both networks without weights, under the names of their stages."""
    student = FrameModel(settings.encoder().without_weights(), target.outputs)
    return {
        "student": student,
        "mrtt": Mrtt(student.encoder.num_features, target.outputs, settings.mrtt),
    }
