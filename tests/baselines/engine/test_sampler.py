import pytest

from lls48.errors import ConfigurationError
from lls48_baselines.engine.sampler import MicroBatchSampler
from lls48_baselines.schedule import Schedule


def sample_micro_batches(rank=0, world_size=1):
    sampler = MicroBatchSampler(30, Schedule(epochs=2, batch=7), 0, rank, world_size)
    return list(sampler.iter_micro_batches(0))


def list_indices(micro_batches):
    return [index for micro_batch in micro_batches for index in micro_batch.sample_indices]


def test_sampler_splits_each_batch_among_processes_without_overlap():
    shards = [sample_micro_batches(rank, world_size=3) for rank in range(3)]
    for batch, *micro_batches in zip(sample_micro_batches(), *shards, strict=True):
        assert list_indices(micro_batches) == list_indices([batch])
        assert sum(micro_batch.loss_weight for micro_batch in micro_batches) == pytest.approx(3)


def test_sampler_shuffles_each_epoch_without_replacement():
    batches = sample_micro_batches()
    first_epoch = list_indices(batches[:4])
    second_epoch = list_indices(batches[4:])
    assert len(set(first_epoch)) == len(set(second_epoch)) == 28
    assert first_epoch != second_epoch


def test_sampler_rejects_micro_batches_of_one_sample():
    with pytest.raises(ConfigurationError, match="accumulate=4"):
        MicroBatchSampler(7, Schedule(epochs=1, batch=8, accumulate=4), 0)
