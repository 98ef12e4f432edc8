import numpy as np
import pytest
import torch

from lls48.errors import TrainingError
from lls48_baselines.data.frames import FrameSequence
from lls48_baselines.engine.batch_inference import infer_shard
from lls48_baselines.engine.runtime import Runtime


class IdentityModel(torch.nn.Module):
    def __init__(self, max_batch_size=torch.inf):
        super().__init__()
        self.max_batch_size = max_batch_size

    def forward(self, images):
        if len(images) > self.max_batch_size:
            raise torch.OutOfMemoryError
        return {"images": images}


@pytest.fixture
def frames(dataset):
    return FrameSequence(dataset.where(np.arange(len(dataset)) < 35), 16)


def test_shards_cover_each_frame_once_and_in_order(frames):
    cpu = torch.device("cpu")
    first, second, third = (infer_shard(IdentityModel(), frames, cpu, rank, 3) for rank in range(3))
    assert torch.cat([first["images"], second["images"]]).equal(frames.load_images(range(35)))
    assert third == {}


def test_inference_splits_batches_that_exceed_the_memory(frames):
    outputs = Runtime("fp32").infer(IdentityModel(max_batch_size=5), frames)
    assert outputs["images"].equal(frames.load_images(range(35)))


def test_inference_raises_if_one_frame_exceeds_the_memory(frames):
    with pytest.raises(TrainingError):
        Runtime("fp32").infer(IdentityModel(max_batch_size=0), frames)
