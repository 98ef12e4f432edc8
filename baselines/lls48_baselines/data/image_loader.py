"""Load batches of augmented images, with the work divided between the host and the device."""

import numpy as np
import torch

from lls48_baselines.data.augmentation.batched import BatchAugmentation
from lls48_baselines.data.augmentation.parameters import Augmentation
from lls48_baselines.data.frames import FrameSequence
from lls48_baselines.types import IndexArray, NamedTensors

PARAMETERS_SUFFIX = ".augmentation"
BATCHED_DEVICE_TYPES = {"cuda"}


class ImageLoader:
    """Provides a `Lesson`'s `load_batch` and `transform` for images.

    On CUDA, `load` only samples augmentation parameters, and `transform` applies them to the batch.
    On any other device, `load` augments and `transform` does nothing.
    """

    def __init__(self, frames: FrameSequence, policy: Augmentation, device: torch.device) -> None:
        frames.prepare()
        self._frames = frames
        self._policy = policy
        self._batch_augmentation = None
        if device.type in BATCHED_DEVICE_TYPES:
            self._batch_augmentation = BatchAugmentation(policy, frames.resize_spec).to(device)

    def load(
        self, rows: IndexArray, rng: np.random.Generator, name: str = "images"
    ) -> NamedTensors:
        """Return the images of `rows` under `name`, with any parameters that `transform` needs."""
        if self._batch_augmentation is None:
            return {name: self._frames.load_images(rows, rng, self._policy)}
        parameters = self._frames.sample_augmentation(len(rows), rng, self._policy)
        return {
            name: self._frames.load_images(rows),
            name + PARAMETERS_SUFFIX: self._batch_augmentation.encode_parameters(parameters),
        }

    def transform(self, batch: NamedTensors) -> NamedTensors:
        """Apply and remove the parameters that `load` put in `batch`."""
        if self._batch_augmentation is None:
            return batch
        transformed = dict(batch)
        for name, images in batch.items():
            if name + PARAMETERS_SUFFIX in batch:
                parameters = transformed.pop(name + PARAMETERS_SUFFIX)
                transformed[name] = self._batch_augmentation(images, parameters)
        return transformed
