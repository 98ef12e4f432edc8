from itertools import permutations

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from lls48_annotation_app.reports.agreement import compute_agreements

CLIP_COUNT = 12
FRAMES_PER_CLIP = 5


def get_agreements_by_level(driver):
    with driver.project.begin_read() as db:
        return {agreement.level: agreement for agreement in compute_agreements(db)}


def compute_jaccard_distance(first, second):
    return 1 - len(first & second) / len(first | second) if first | second else 0


def test_kappa_and_alpha_match_their_definitions(blind_driver):
    rng = np.random.default_rng(1)
    steps = rng.integers(3, size=(2, CLIP_COUNT)).tolist()
    triplet_sets = [
        [set(rng.choice(3, rng.integers(3)).tolist()) for _ in range(CLIP_COUNT)] for _ in range(2)
    ]
    for rater_index, name in enumerate(["ann", "bo"]):
        for clip_index in range(CLIP_COUNT):
            step = steps[rater_index][clip_index]
            triplets = list(triplet_sets[rater_index][clip_index])
            blind_driver.decide(name, clip_index + 1, step=step, task=0, triplet=triplets)
    agreements = get_agreements_by_level(blind_driver)

    assert agreements["step"].value == pytest.approx(cohen_kappa_score(*steps))
    lower_bound, upper_bound = agreements["step"].confidence_interval
    assert lower_bound < agreements["step"].value < upper_bound

    observed = np.mean(list(map(compute_jaccard_distance, *triplet_sets)))
    pooled_sets = (triplet_sets[0] + triplet_sets[1]) * FRAMES_PER_CLIP
    expected = np.mean([compute_jaccard_distance(*pair) for pair in permutations(pooled_sets, 2)])
    assert agreements["triplet"].value == pytest.approx(1 - observed / expected)
    assert agreements["task"].value is None


def test_agreement_ignores_annotations_revised_after_unblinding(blind_driver):
    for name, step in [("ann", 0), ("bo", 1)]:
        blind_driver.decide(name, 1, step=step, task=0, triplet=[])
    agreements = get_agreements_by_level(blind_driver)
    assert agreements["step"].identical_fraction == 0
    blind_driver.decide("rae", 1, "return", comment="look again")
    blind_driver.decide("bo", 1, step=0, task=0, triplet=[])
    assert get_agreements_by_level(blind_driver) == agreements


def test_agreement_ignores_annotations_that_were_not_blind(driver):
    for name in ("ann", "bo"):
        driver.decide(name, 1)
    assert get_agreements_by_level(driver) == {}
