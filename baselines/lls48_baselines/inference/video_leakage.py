"""Find the folds of a model that were not trained on a recording."""

from lls48.errors import DataLeakageError
from lls48.frames.perceptual_hash import PerceptualHashes
from lls48.frames.resize import FrameSize, ResizeSpec
from lls48.schema.sampling import Sampling
from lls48.video.recording import Recording
from lls48.video.window_hash import DECODED_FRAME_SIZE, hash_middle_window
from lls48_baselines.data.frame_source import FrameSource
from lls48_baselines.data.frames import FrameSequence
from lls48_baselines.runs.frame_hashes import find_keys_in_window, find_matching_keys, hash_rows
from lls48_baselines.runs.trained_model import TrainedModel

CONTINUOUS_PERIOD_STEPS = 3
"""Without clips, the hashed window is long enough to include this many sampled frames."""


class RecordingMatcher:
    """Compares a recording with models' training cases. Its hashes are shared between models.

    Args:
        recording: The video.
        source: Its frames, taken with `sampling`.
        sampling: The sampling of every model's training frames.
    """

    def __init__(self, recording: Recording, source: FrameSource, sampling: Sampling) -> None:
        self._recording = recording
        self._source = source
        self._period = CONTINUOUS_PERIOD_STEPS * sampling.step
        if sampling.clips:
            _, self._period = sampling.clips
        self._sample_hashes: dict[ResizeSpec, PerceptualHashes] = {}
        self._window_hashes: dict[ResizeSpec | None, PerceptualHashes] = {}

    def find_held_out_folds(self, model: TrainedModel) -> list[int]:
        """Return the indices of the folds whose training and validation cases exclude the video.

        Raises:
            DataLeakageError: If there is no such fold.
        """
        if not (model.frame_hashes and model.size):
            return list(model.folds)
        (matching_keys,) = find_matching_keys([self._hash_samples(model.size)], model.frame_hashes)
        # Trimming a video shifts its sampled frames away from those that the model saw.
        matching_keys |= find_keys_in_window(self._hash_window(model.size), model.frame_hashes)
        fold_indices = [
            fold_index
            for fold_index, fold in model.folds.items()
            if all(
                matching_keys.isdisjoint(cases.frame_hash_keys or ())
                for cases in fold.training_cases
            )
        ]
        if not fold_indices:
            raise DataLeakageError(
                f"By image content, {self._recording.path} is a training case of every fold of "
                f"{model.name}. Use a model that held it out, or predict another recording."
            )
        return fold_indices

    def _hash_samples(self, size: FrameSize) -> PerceptualHashes:
        frames = FrameSequence(self._source, size)
        if frames.resize_spec not in self._sample_hashes:
            self._sample_hashes[frames.resize_spec] = hash_rows(frames, slice(0, len(frames)))
        return self._sample_hashes[frames.resize_spec]

    def _hash_window(self, size: FrameSize) -> PerceptualHashes:
        # Decoding the window is the costly step, and only a very small size changes its hashes.
        spec = ResizeSpec.from_size(size)
        small_spec = spec if min(spec.height, spec.width) < DECODED_FRAME_SIZE else None
        if small_spec not in self._window_hashes:
            hashes = hash_middle_window(self._recording.spans, self._period, small_spec)
            self._window_hashes[small_spec] = hashes
        return self._window_hashes[small_spec]
