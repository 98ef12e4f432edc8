import pytest

from lls48 import InputError
from lls48_annotation_app.api import review_routes
from lls48_annotation_app.api.review_routes import DecisionRequest, MoveRequest, OpenRequest
from lls48_annotation_app.domain.errors import PermissionDeniedError
from lls48_annotation_app.review.decisions import save_draft


def test_editing_and_deciding_decode_no_image(driver, monkeypatch):
    monkeypatch.setattr("lls48.frames.source.decode_image", lambda _, path: pytest.fail(str(path)))
    user = driver.users["rae"]
    draft = driver.create_draft(1, task=17)
    save_draft(driver.project, user, draft)
    request = DecisionRequest(queue="all", cursor=(0, 1), choice="accept", draft=draft)
    view = review_routes.handle_decision(driver.project, user, request)
    assert view["completed_action"] == "finalise"
    assert view["clip"]["id"] == 2


def test_move_wraps_around_only_forward(driver):
    user = driver.users["rae"]
    view = review_routes.handle_move(driver.project, user, MoveRequest(queue="all", cursor=(0, 30)))
    assert view["clip"]["id"] == 1
    request = MoveRequest(queue="all", cursor=(0, 1), direction="previous")
    with pytest.raises(InputError, match="previous"):
        review_routes.handle_move(driver.project, user, request)


def test_empty_queue_offers_other_queues(driver):
    view = review_routes.handle_open(
        driver.project, driver.users["ann"], OpenRequest(queue="label")
    )
    assert view["clip"] is None
    assert {queue["name"]: queue["clip_count"] for queue in view["other_queues"]}["all"] == 30


def test_annotator_cannot_open_reviewer_queue(driver):
    with pytest.raises(PermissionDeniedError):
        review_routes.handle_open(driver.project, driver.users["ann"], OpenRequest(queue="review"))


def test_discard_deletes_draft(driver):
    user = driver.users["rae"]
    save_draft(driver.project, user, driver.create_draft(3, task=17))
    view = review_routes.handle_discard(driver.project, user, OpenRequest(clip_id=3))
    assert view["clip"]["draft"] is None
