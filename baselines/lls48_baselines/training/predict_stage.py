"""The last stage of every fold, which predicts its test frames."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, override

from lls48_baselines.config import MethodSettings
from lls48_baselines.data.frames import FrameSequence
from lls48_baselines.data.output_spec import Target
from lls48_baselines.engine.source_hash import hash_plug_in_source
from lls48_baselines.methods.registry import METHODS
from lls48_baselines.recipe import CACHE_KEY, Engine, Method, Predictor, Stage
from lls48_baselines.types import NamedTensors


@dataclass(frozen=True, kw_only=True)
class PredictorFactory:
    """Builds a method's predictor from the outputs of its stages."""

    method: Method[Any]
    settings: MethodSettings
    target: Target

    @property
    def fingerprint(self) -> str:
        """The method's name and, for a plug-in, its settings and source code.

        A built-in method's stages hold all its settings, and their keys are a stored format. A
        plug-in may have settings or code that affect only its predictor.
        """
        name = self.method.name
        if name in METHODS:
            return name
        return f"{name} {self.settings.model_dump_json()} {hash_plug_in_source(self.method)}"

    def load_predictor(self, outputs: Mapping[str, NamedTensors]) -> Predictor:
        """Build the predictor from the state dict of each model stage, by its name."""
        return self.method.load_predictor(self.settings, self.target, outputs)


@dataclass(frozen=True, kw_only=True)
class PredictTestFrames(Stage):
    """Outputs the `logits` of a fold's test frames. No other stage receives those frames."""

    kind = "Predict"

    frames: FrameSequence
    model_stages: tuple[Stage, ...] = field(metadata={CACHE_KEY: "model"})
    predictor_factory: PredictorFactory = field(metadata={CACHE_KEY: "loader"})

    @override
    def run(self, engine: Engine) -> NamedTensors:
        outputs = {stage.name: engine.output(stage) for stage in self.model_stages}
        predictor = self.predictor_factory.load_predictor(outputs)
        return {"logits": predictor.predict_logits(self.frames, engine)}
