from itertools import product

import numpy as np
import pytest
import torch

from lls48_baselines.methods.joint.postprocessor import PostprocessConfig
from lls48_baselines.postprocessing.hmm import HiddenMarkovModel
from tests.support.methods import FrameLayout


def decode_with_defaults(hmm, probabilities, frames, *, is_causal):
    config = PostprocessConfig()
    posteriors = hmm.decode(
        np.log(probabilities),
        frames,
        emission_weight=config.evidence,
        position_weight=config.timetable,
        is_causal=is_causal,
    )
    return posteriors.argmax(1).tolist()


def test_hmm_fit_counts_transitions_within_clips_and_across_gaps_but_not_between_videos():
    hmm = HiddenMarkovModel(3)
    frames = FrameLayout(8, video_starts=(0, 6), clip_starts=(3,))
    hmm.fit(torch.eye(3)[[0, 0, 0, 1, 1, 2, 0, 0]], frames)

    # Each class gets one extra self-transition, and across a gap one that follows the prior.
    within_clip = [[1, 0, 0], [0, 2 / 3, 1 / 3], [0, 0, 1]]
    class_prior = np.array([6, 3, 2]) / 11
    across_gap = (np.array([[1, 1, 0], [0, 1, 0], [0, 0, 1]]) + class_prior) / [[3], [2], [2]]
    np.testing.assert_allclose(hmm.transition_matrices, [within_clip, across_gap], atol=3e-3)
    boundaries = np.array([[1, 0, 0], [0.5, 0, 0.5]])
    np.testing.assert_allclose(hmm.boundary_probabilities, 0.9 * boundaries + 0.1 / 3, atol=3e-3)
    assert hmm.position_prior[[0, 21]].argmax(1).tolist() == [0, 1]


def test_hmm_fit_keeps_the_positions_of_unlabeled_frames():
    hmm = HiddenMarkovModel(2)
    # Labels, with | for the gap: 0 . . 1 | . 0 . . . .
    one_hot = torch.eye(3)[[0, 2, 2, 1, 2, 0, 2, 2, 2, 2], :2]
    hmm.fit(one_hot, FrameLayout(10, clip_starts=(4,)))
    expected = [[[3 / 4, 1 / 4], [0, 1]], [[1.6 / 2, 0.4 / 2], [1.6 / 3, 1.4 / 3]]]
    np.testing.assert_allclose(hmm.transition_matrices, expected, atol=3e-3)
    np.testing.assert_allclose(hmm.boundary_probabilities[1], 0.5)
    np.testing.assert_allclose(hmm.position_prior[-1], [3 / 5, 2 / 5], atol=0.01)


@pytest.mark.parametrize("is_causal", [False, True])
def test_hmm_decode_equals_the_sum_over_all_paths(is_causal):
    rng = np.random.default_rng(0)
    hmm = HiddenMarkovModel(3)

    def randomize_buffer(buffer):
        buffer[:] = torch.from_numpy(rng.dirichlet(np.ones(3), buffer.shape[:-1]))
        return buffer.double().numpy()

    class_prior = randomize_buffer(hmm.class_prior)
    within_clip, across_gap = randomize_buffer(hmm.transition_matrices)
    initial, final = randomize_buffer(hmm.boundary_probabilities)
    position_prior = randomize_buffer(hmm.position_prior)
    probabilities = rng.dirichlet(np.ones(3), 5)
    transitions = [within_clip, across_gap, within_clip, within_clip]
    likelihoods = probabilities / class_prior
    if not is_causal:
        likelihoods *= (position_prior[[0, 8, 16, 23, 31]] / class_prior) ** 0.5
    likelihoods **= 0.7

    expected = np.zeros((5, 3))
    for row in range(5):
        for path in product(range(3), repeat=row + 1 if is_causal else 5):
            weight = initial[path[0]] * (1 if is_causal else final[path[-1]])
            weight *= np.prod([likelihoods[t, state] for t, state in enumerate(path)])
            weight *= np.prod([transitions[t][path[t], path[t + 1]] for t in range(len(path) - 1)])
            expected[row, path[row]] += weight
    posteriors = hmm.decode(
        np.log(probabilities),
        FrameLayout(5, clip_starts=(2,)),
        emission_weight=0.7,
        position_weight=0.5,
        is_causal=is_causal,
    )
    np.testing.assert_allclose(posteriors, expected / expected.sum(1, keepdims=True))


@pytest.mark.parametrize("frame_count", [15, 150])
@pytest.mark.parametrize("true_class", [0, 2, 4])
def test_hmm_decode_does_not_treat_an_excerpt_as_a_whole_operation(frame_count, true_class):
    hmm = HiddenMarkovModel(5)
    labels = np.tile(np.arange(5).repeat(100), 3)
    hmm.fit(torch.eye(5)[labels], FrameLayout(1500, video_starts=(0, 500, 1000)))
    probabilities = np.full((frame_count, 5), 0.18)
    probabilities[:, true_class] = 0.28
    classes = decode_with_defaults(hmm, probabilities, FrameLayout(frame_count), is_causal=False)
    assert set(classes) == {true_class}


@pytest.mark.parametrize("is_causal", [False, True])
@pytest.mark.parametrize("train_clip_starts", [(), range(0, 200, 5)])
def test_hmm_decode_follows_confident_emissions_on_unseen_transitions(is_causal, train_clip_starts):
    hmm = HiddenMarkovModel(4)
    hmm.fit(torch.eye(4)[np.arange(4).repeat(50)], FrameLayout(200, clip_starts=train_clip_starts))
    labels = np.array([0, 0, 2, 1, 3, 1, 3]).repeat(5)
    probabilities = np.where(np.eye(4)[labels], 0.997, 0.001)
    frames = FrameLayout(len(labels), clip_starts=range(0, len(labels), 5))
    assert decode_with_defaults(hmm, probabilities, frames, is_causal=is_causal) == labels.tolist()
