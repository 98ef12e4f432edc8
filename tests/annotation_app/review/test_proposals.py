import pytest

from lls48_annotation_app.domain.errors import DuplicateTripletError, PermissionDeniedError
from lls48_annotation_app.review.proposals import Proposal, resolve_proposal, submit_proposal

PROPOSAL = Proposal(instrument="Hook", verb="burn", target="liver", clip_id=1)


@pytest.fixture(autouse=True)
def pending_proposal(driver):
    submit_proposal(driver.project, driver.users["ann"], PROPOSAL)


def test_annotator_cannot_resolve_proposal(driver):
    with pytest.raises(PermissionDeniedError):
        resolve_proposal(driver.project, driver.users["ann"], 1, is_approved=True)


def test_approved_triplet_is_appended_to_vocabulary_once(driver, dataset):
    resolve_proposal(driver.project, driver.users["rae"], 1, is_approved=True)
    with driver.project.begin_read() as db:
        assert db.vocabulary.names("triplet") == (*dataset.actions.names(), "hook, burn, liver")
    assert driver.decide("rae", 1, triplet=[12]) == "finalise"
    with pytest.raises(DuplicateTripletError):
        submit_proposal(driver.project, driver.users["ann"], PROPOSAL)


def test_resolved_proposal_requeues_clip_and_keeps_draft_current(driver):
    driver.decide("rae", 1, "return", comment="again")
    driver.decide("ann", 1, "unsure", triplet=[7, 8, 9])
    assert driver.list_queue("ann", "returned") == []
    resolve_proposal(driver.project, driver.users["rae"], 1, is_approved=True)
    assert driver.list_queue("ann", "returned") == [1]
    assert not driver.get_clip_view("ann", 1)["draft"]["is_stale"]
