"""Run each stage at most once, and store its output under its cache key."""

import json
import time
from collections.abc import Iterable
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

from lls48.utils.files import check_free_space, write_text
from lls48.utils.locking import lock_directory
from lls48_baselines.config import MethodSettings
from lls48_baselines.engine.cache_key import compute_cache_key, find_dependencies, serialize_inputs
from lls48_baselines.engine.runtime import Runtime
from lls48_baselines.engine.stage_runner import StageRunner
from lls48_baselines.engine.tensor_files import load_tensors, remove_partial_writes, save_tensors
from lls48_baselines.engine.trainer import RESUME_FILE
from lls48_baselines.recipe import Stage
from lls48_baselines.types import NamedTensors

OUTPUT_FILE = "output.safetensors"
RECORD_FILE = "stage.json"
RECORDED_LIBRARIES = ("torch", "timm", "accelerate")

_ENVIRONMENT_KEY = "made_with"


class StageCache:
    """A directory with one subdirectory for each stage. Several processes may share it."""

    def __init__(self, directory: Path, settings: MethodSettings) -> None:
        self._directory = directory
        self._settings = settings

    def get_stage_directory(self, stage: Stage) -> Path:
        return self._directory / compute_cache_key(stage, self._settings)

    def is_done(self, stage: Stage) -> bool:
        return (self.get_stage_directory(stage) / OUTPUT_FILE).exists()

    def load_output(self, stage: Stage) -> NamedTensors:
        return load_tensors(self.get_stage_directory(stage) / OUTPUT_FILE)

    def read_environment(self, stages: Iterable[Stage]) -> dict[str, str]:
        """Return the hardware and the library versions that the finished `stages` ran on."""
        paths = [self.get_stage_directory(stage) / RECORD_FILE for stage in stages]
        environments = [json.loads(path.read_bytes())[_ENVIRONMENT_KEY] for path in paths]
        return {
            name: "; ".join(dict.fromkeys(environment[name] for environment in environments))
            for name in ("hardware", *RECORDED_LIBRARIES)
        }

    def list_pending_stages(self, stages: Iterable[Stage]) -> list[Stage]:
        """Return the stages that must run for `stages` to be done, in topological order."""
        stage_by_directory: dict[Path, Stage] = {}
        for stage in stages:
            if not self.is_done(stage):
                for pending in (*self.list_pending_stages(find_dependencies(stage)), stage):
                    stage_by_directory.setdefault(self.get_stage_directory(pending), pending)
        return list(stage_by_directory.values())

    def run_stage(self, stage: Stage, runtime: Runtime, description: str) -> None:
        """Run `stage` under its directory's lock, unless another process finishes it first."""
        directory = self.get_stage_directory(stage)
        with ExitStack() as stack:

            def acquire_stage() -> bool:
                activity = f"running the stage {directory.name}"
                stack.enter_context(lock_directory(directory, activity))
                remove_partial_writes(directory)
                return not self.is_done(stage)

            if runtime.run_on_main_process(acquire_stage):
                self._run_and_save(stage, runtime, description)
            else:
                runtime.log(f"{description}: done by another process")

    def _run_and_save(self, stage: Stage, runtime: Runtime, description: str) -> None:
        start_time = time.monotonic()
        directory = self.get_stage_directory(stage)
        runner = StageRunner(
            stage=stage,
            runtime=runtime,
            settings=self._settings,
            directory=directory,
            description=description,
            load_output=self.load_output,
        )
        output = runner.run()
        versions = {name: version(name) for name in RECORDED_LIBRARIES}
        record = {
            "inputs": serialize_inputs(stage, self._settings),
            _ENVIRONMENT_KEY: {"hardware": str(runtime), **versions},
            **runner.statistics,
            "seconds_in_all": round(time.monotonic() - start_time, 2),
        }

        def save_output() -> None:
            byte_count = sum(tensor.nbytes for tensor in output.values())
            advice = "Move the run to a larger disk, and train again to resume"
            check_free_space(directory, byte_count, advice)
            write_text(directory / RECORD_FILE, json.dumps(record, indent=1))
            save_tensors(directory / OUTPUT_FILE, output)
            (directory / RESUME_FILE).unlink(missing_ok=True)

        runtime.run_on_main_process(save_output)
        runtime.log(f"{description}: done in {time.monotonic() - start_time:.1f} s")
