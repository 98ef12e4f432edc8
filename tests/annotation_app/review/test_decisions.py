import json

import pytest

from lls48 import Predictions
from lls48_annotation_app.auth import accounts
from lls48_annotation_app.domain.errors import (
    CommentRequiredError,
    InvalidLabelsError,
    InvalidTransitionError,
    PermissionDeniedError,
    RevisionConflictError,
    UndoError,
)
from lls48_annotation_app.domain.roles import CLI_USER
from lls48_annotation_app.exchange.import_predictions import import_predictions
from lls48_annotation_app.review.decisions import submit_decision, undo_last_decision

TASK_4_LABELS = {"step": 1, "task": 4, "triplet": [0, 1]}
TASK_5_LABELS = {"step": 1, "task": 5, "triplet": [0]}


def get_task(labels):
    """Return the task of the first frame."""
    return labels["task"][0][0]


@pytest.fixture
def disagreement_driver(blind_driver):
    """A project in which ann and the reviewer rae have labeled clip 1 differently."""
    assert blind_driver.decide("ann", 1, **TASK_4_LABELS) == "submit"
    assert blind_driver.decide("rae", 1, **TASK_5_LABELS) == "submit"
    return blind_driver


def test_disagreement_keeps_only_agreed_labels(disagreement_driver):
    state = disagreement_driver.load_clip(1).state
    assert state.status == "disagreement"
    assert state.labels == {"step": ((1,),) * 5, "task": (None,) * 5, "triplet": (None,) * 5}


def test_rater_cannot_change_or_undo_annotation_in_disagreement(disagreement_driver):
    driver = disagreement_driver
    with pytest.raises(PermissionDeniedError):
        driver.decide("rae", 1, **TASK_4_LABELS)
    with pytest.raises(UndoError):
        undo_last_decision(driver.project, driver.users["rae"])


def test_adjudication_requires_complete_labels_and_keeps_annotations(disagreement_driver):
    driver = disagreement_driver
    with pytest.raises(InvalidLabelsError, match=r"task.*triplet"):
        driver.decide("sam", 1)
    assert driver.decide("sam", 1, **TASK_4_LABELS) == "adjudicate"
    state = driver.load_clip(1).state
    assert state.status == "final"
    assert get_task(state.labels) == 4
    assert [get_task(annotation.labels) for annotation in state.annotations] == [4, 5]


def test_blind_clip_hides_other_labels_comments_and_suggestions(blind_driver, dataset, tmp_path):
    Predictions(dataset.frame_ids, dataset.labels()).write(tmp_path / "model.parquet")
    import_predictions(blind_driver.project, tmp_path / "model.parquet")
    for name in ("ann", "bo"):
        blind_driver.decide(name, 2, **TASK_4_LABELS)
    blind_driver.decide("ann", 1, comment="surely the liver", **TASK_4_LABELS)

    view = blind_driver.get_clip_view("admin", 1)
    assert view["suggestion"] is None
    assert view["versions"] == []
    for labels in (view["labels"], view["neighbors"][1]["labels"]):
        assert {label for frame_labels in labels.values() for label in frame_labels} == {None}
    assert view["timeline"]["levels"]["step"] == [[None, 3]]
    assert "liver" not in json.dumps(view)
    assert blind_driver.get_clip_view("ann", 3)["timeline"]["levels"]["step"] == [[1, 2], [None, 1]]

    (blind_event,) = blind_driver.list_events(clip_id=1)
    assert blind_event.labels_after is None
    assert not blind_event.was_suggestion_shown
    blind_driver.decide("rae", 2)
    assert blind_driver.list_events(clip_id=2)[0].was_suggestion_shown


def test_annotator_cannot_return_clip_or_change_final_labels(driver):
    with pytest.raises(PermissionDeniedError):
        driver.decide("ann", 1, "return", comment="no")
    driver.decide("rae", 1)
    with pytest.raises(PermissionDeniedError):
        driver.decide("ann", 1, step=0)


def test_decision_uses_role_stored_at_write_time(driver):
    accounts.update_user(driver.project, CLI_USER, "rae", role="annotator", is_active=True)
    assert driver.decide("rae", 2) == "submit"
    accounts.update_user(driver.project, CLI_USER, "rae", role="reviewer", is_active=False)
    with pytest.raises(PermissionDeniedError, match="rae"):
        driver.decide("rae", 3)


def test_hidden_clip_accepts_only_restore(driver):
    driver.decide("ann", 1, "hide")
    with pytest.raises(InvalidTransitionError):
        driver.decide("rae", 1)
    driver.decide("admin", 1, "restore", comment="a mistake")
    assert driver.load_clip(1).state.status == "review"


def test_stale_decision_is_kept_as_draft_and_overwrites_nothing(driver):
    stale_draft = driver.create_draft(1, "my comment", **TASK_5_LABELS)
    driver.decide("rae", 1, **TASK_4_LABELS)
    with pytest.raises(RevisionConflictError):
        submit_decision(driver.project, driver.users["sam"], "accept", stale_draft)
    view = driver.get_clip_view("sam", 1)
    assert get_task(view["labels"]) == 4
    assert get_task(view["draft"]["labels"]) == 5
    assert view["draft"]["is_stale"]
    assert view["draft"]["comment"] == "my comment"


def test_amending_final_labels_requires_comment_and_is_audited(driver):
    driver.decide("rae", 1, **TASK_4_LABELS)
    with pytest.raises(CommentRequiredError):
        driver.decide("sam", 1, **TASK_5_LABELS)
    assert driver.decide("sam", 1, comment="the duct is in view", **TASK_5_LABELS) == "amend"
    event = driver.list_events(clip_id=1)[0]
    assert event.user_name == "sam"
    assert get_task(event.labels_before) == 4
    assert get_task(event.labels_after) == 5


@pytest.mark.parametrize("classes", [{"triplet": [12]}, {"step": [0, 1]}, {"step": -1}])
def test_labels_outside_vocabulary_are_rejected(driver, classes):
    with pytest.raises(InvalidLabelsError):
        driver.decide("rae", 1, **classes)
    assert driver.load_clip(1).revision == 0


def test_returned_clip_shows_reviewer_edits_to_rater(driver):
    driver.decide("ann", 1, **TASK_4_LABELS)
    driver.decide("rae", 1, "return", comment="rather this", **TASK_5_LABELS)
    version = driver.get_clip_view("ann", 1)["versions"][-1]
    assert "rae" in version["title"]
    assert get_task(version["labels"]) == 5


def test_undo_restores_state_and_keeps_edits_as_draft(driver):
    initial_state = driver.load_clip(2).state
    driver.decide("rae", 2, **TASK_4_LABELS)
    assert undo_last_decision(driver.project, driver.users["rae"]) == 2
    assert driver.load_clip(2).state == initial_state
    assert get_task(driver.get_clip_view("rae", 2)["draft"]["labels"]) == 4
    assert [event.action for event in driver.list_events(clip_id=2)] == ["undo", "finalise"]


def test_repeated_undo_stops_at_clip_that_another_user_changed(driver):
    for clip_id in (1, 2):
        driver.decide("rae", clip_id)
    driver.decide("sam", 1, "return", comment="look again")
    assert undo_last_decision(driver.project, driver.users["rae"]) == 2
    with pytest.raises(UndoError, match="VID01/01_001"):
        undo_last_decision(driver.project, driver.users["rae"])


def test_undo_does_not_restore_clip_that_another_user_hid_again(driver):
    driver.decide("ann", 1, "hide")
    driver.decide("admin", 1, "restore", comment="a mistake")
    driver.decide("rae", 1, "hide")
    with pytest.raises(UndoError, match="VID01/01_001"):
        undo_last_decision(driver.project, driver.users["ann"])
