"""Preset values and notes that several methods share."""

from lls48_baselines.config import Preset
from lls48_baselines.nn.mrtt import MrttConfig
from lls48_baselines.nn.tcn import PyramidTcnConfig, TcnConfig
from lls48_baselines.schedule import Schedule, SequenceSchedule

TINY_FRAME_SCHEDULE = Schedule(epochs=4, batch=32, rate=5e-3, max_steps=20)
TINY_SEQUENCE_SCHEDULE = SequenceSchedule(epochs=8, rate=1e-2, max_steps=12)

FINETUNE_SCHEDULES: dict[Preset, Schedule] = {
    "paper": Schedule(epochs=10),
    "cpu": Schedule(epochs=3, batch=32, rate=1e-3, warmup_epochs=0.3),
    "tiny": TINY_FRAME_SCHEDULE,
}

MRTT_CONFIGS: dict[Preset, MrttConfig] = {
    "paper": MrttConfig(),
    "cpu": MrttConfig(layers=1, feed_forward=256, input_scale=8),
    "tiny": MrttConfig(layers=1, feed_forward=32),
}
MRTT_SCHEDULES: dict[Preset, Schedule] = {
    "paper": Schedule(epochs=30, batch=1, rate=3e-4, final_share=1, weight_decay=0.01),
    "cpu": Schedule(epochs=40, batch=1, rate=1e-3, weight_decay=0.01, warmup_epochs=2),
    "tiny": Schedule(epochs=8, batch=1, rate=3e-3, max_steps=12),
}

PYRAMID_CONFIGS: dict[Preset, PyramidTcnConfig] = {
    "paper": PyramidTcnConfig(),
    "cpu": PyramidTcnConfig(layers=(3, 3), width=128),
    "tiny": PyramidTcnConfig(layers=(2, 2), width=32),
}
PYRAMID_SCHEDULES: dict[Preset, SequenceSchedule] = {
    "paper": SequenceSchedule.create_sgd(epochs=1000, rate=0.1, warmup=200, decay=0.99),
    "cpu": SequenceSchedule(epochs=80, rate=1e-3, weight_decay=0.01, warmup_epochs=2),
    "tiny": TINY_SEQUENCE_SCHEDULE,
}

# The workflow methods' `cpu` and `tiny` presets. Each method has its own `paper` values.
SMALL_TCN_CONFIGS: dict[Preset, TcnConfig] = {
    "cpu": TcnConfig(layers=8, width=32),
    "tiny": TcnConfig(layers=3, width=16),
}
SHORT_SEQUENCE_SCHEDULES: dict[Preset, SequenceSchedule] = {
    "cpu": SequenceSchedule(epochs=40, rate=3e-3, weight_decay=0.01, warmup_epochs=2),
    "tiny": TINY_SEQUENCE_SCHEDULE,
}

ARCHITECTURAL_STUDY_PAPER = "Czempiel et al., architectural study"
ARCHITECTURAL_STUDY_SCHEDULES = {
    "train": Schedule.create_adam(epochs=30, rate=1e-4, decay=0.1, drops=(10, 20)),
    "temporal": SequenceSchedule.create_adam(epochs=30, rate=1e-3, decay=0.1, drops=(10, 20)),
}
ARCHITECTURAL_STUDY_DEVIATION = (
    "The epochs, batch size, augmentation, hidden sizes and validation split are unpublished, "
    "so they are our choices."
)
SHARED_BACKBONE_DEVIATION = (
    "The backbone is trained with one linear head, unweighted cross-entropy and our augmentation."
)
MEDIAN_WEIGHTS_DEVIATION = (
    "On datasets other than Cholec, median-frequency class weights replace the fixed ones."
)
