import numpy as np
import pytest

from lls48 import Predictions, open_dataset
from lls48.datasets import synthetic
from lls48_annotation_app.auth import accounts
from lls48_annotation_app.exchange.create_project import create_project
from lls48_annotation_app.exchange.import_predictions import import_predictions
from lls48_annotation_app.review import queues
from lls48_annotation_app.review.decisions import submit_decision
from lls48_annotation_app.review.queue_navigation import find_next_clips, resume_queue, save_cursor
from lls48_annotation_app.review.queues import QUEUES
from tests.support.review_project import ProjectDriver


def test_every_queue_count_equals_its_number_of_clips(driver):
    driver.decide("ann", 1, "unsure")
    with driver.project.begin_read() as db:
        for name, queue in QUEUES.items():
            clip_count = queues.count_queue_clips(db, driver.users["admin"], queue)
            assert clip_count == len(driver.list_queue("admin", name)), name
    assert driver.list_queue("admin", "unsure") == [1]


def test_backward_step_is_queued_with_warning_until_acknowledged(driver):
    assert driver.list_queue("rae", "backwards") == []
    for clip_id, step in [(1, 0), (2, 3), (3, 1)]:
        driver.decide("ann", clip_id, step=step)
    assert driver.list_queue("rae", "backwards") == [3]
    (warning,) = driver.get_clip_view("rae", 3)["reasons"]
    assert warning.index("step 3") < warning.index("step 1")
    driver.decide("ann", 2, step=1)
    assert driver.list_queue("rae", "backwards") == []
    driver.decide("ann", 2, step=3)
    driver.decide("rae", 3)
    assert driver.list_queue("sam", "backwards") == []


@pytest.mark.slow
def test_unusual_pair_and_rare_triplet_are_queued(tmp_path):
    synthetic.generate_dataset(tmp_path / "data", case_count=5, clips_per_case=11)
    driver = ProjectDriver(create_project(tmp_path / "project", open_dataset(tmp_path / "data")))
    for clip_id in range(1, 56):
        step = 3 if clip_id == 11 else 2
        triplet = 1 if clip_id == 20 else 0
        driver.decide("ann", clip_id, step=step, task=7, triplet=[triplet])
    assert driver.list_queue("rae", "pair") == [11]
    assert driver.list_queue("rae", "rare") == [20]
    (warning,) = driver.get_clip_view("rae", 11)["reasons"]
    assert all(value in warning for value in (" 1 ", "55", "task 7", "step 3"))


def test_label_errors_are_queued_by_score_until_acknowledged(driver, dataset, tmp_path):
    y_true = dataset.labels()
    probabilities = np.where(y_true, 0.9, 0.1)
    for clip_id, probability in [(7, 0.8), (4, 0.99)]:
        last_row = 5 * clip_id - 1
        probabilities[last_row, y_true[last_row].argmin()] = probability
    Predictions(dataset.frame_ids, probabilities).write(tmp_path / "model.csv")
    assert import_predictions(driver.project, tmp_path / "model.csv") == 30
    assert driver.list_queue("rae", "doubt") == [4, 7]
    warning = driver.get_clip_view("rae", 4, "doubt")["reasons"][-1]
    assert all(value in warning for value in ("99%", "frame 5", "not labelled"))

    driver.decide("rae", 4)  # In another queue, where the warning is not shown.
    draft = driver.create_draft(7)
    submit_decision(driver.project, driver.users["rae"], "accept", draft, include_label_error=True)
    assert driver.list_queue("rae", "doubt") == [4]


def test_class_that_model_always_misses_is_not_queued(driver, dataset, tmp_path):
    assert dataset.labels()[:, 0].any()
    probabilities = np.where(dataset.labels(), 0.9, 0.1)
    probabilities[:, 0] = 0.001
    Predictions(dataset.frame_ids, probabilities).write(tmp_path / "model.csv")
    import_predictions(driver.project, tmp_path / "model.csv")
    assert driver.list_queue("rae", "doubt") == []


def test_returned_clip_is_queued_for_its_rater_with_comment(driver):
    driver.decide("ann", 1)
    driver.decide("rae", 1, "return", comment="the hook is idle")
    assert driver.list_queue("ann", "returned") == [1]
    assert driver.list_queue("bo", "returned") == []
    (reason,) = driver.get_clip_view("ann", 1)["reasons"]
    assert "the hook is idle" in reason
    driver.decide("ann", 1, triplet=[11])
    assert driver.load_clip(1).state.status == "review"


def test_returned_clip_of_disabled_rater_is_queued_for_others(driver):
    driver.decide("bo", 1)
    driver.decide("sam", 1, "return", comment="again")
    admin = driver.users["admin"]
    accounts.update_user(driver.project, admin, "bo", role="annotator", is_active=False)
    assert driver.list_queue("ann", "returned") == [1]


def test_only_reviewer_is_not_offered_blind_clips(unlabeled_dataset, tmp_path):
    project = create_project(tmp_path / "project", unlabeled_dataset, blind_fraction=0.5)
    driver = ProjectDriver(project, {"ann": "annotator", "rae": "reviewer"})
    assert len(driver.list_queue("ann", "label")) == 30
    assert len(driver.list_queue("rae", "label")) == 15
    ProjectDriver(project, {"sam": "administrator"})
    assert len(driver.list_queue("rae", "label")) == 30


def test_navigation_skips_case_that_another_user_has_claimed(driver):
    queue = QUEUES["review"]
    with driver.project.begin_write() as db:
        save_cursor(db, driver.users["rae"], queue, clip_id=1)
        assert find_next_clips(db, driver.users["sam"], queue, cursor=None) == [4]


def test_resume_ignores_cursor_of_removed_queue(driver, monkeypatch):
    user = driver.users["rae"]
    with driver.project.begin_write() as db:
        save_cursor(db, user, QUEUES["all"], clip_id=9)
        assert resume_queue(db, user) == (QUEUES["all"], 9)
        monkeypatch.delitem(QUEUES, "all")
        assert resume_queue(db, user) == (QUEUES["review"], 1)
