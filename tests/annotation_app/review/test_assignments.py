import pytest

from lls48.errors import ConfigurationError
from lls48_annotation_app.auth import accounts
from lls48_annotation_app.domain.errors import PermissionDeniedError
from lls48_annotation_app.domain.roles import CLI_USER
from lls48_annotation_app.exchange.create_project import create_project
from lls48_annotation_app.reports.progress import count_clips_without_eligible_reviewer
from lls48_annotation_app.review.assignments import assign_cases, set_blind_fraction
from lls48_annotation_app.review.decisions import save_draft
from lls48_annotation_app.storage.clips import list_clips


def get_blind_clip_ids(project):
    with project.begin_read() as db:
        return {clip.id for clip in list_clips(db, "blind")}


def test_assigned_cases_are_balanced_and_excluded_from_other_queues(driver, dataset):
    assign_cases(driver.project, CLI_USER, "review", dataset.cases[:4], ["rae", "sam"])
    rae_clip_ids = set(driver.list_queue("rae", "review"))
    sam_clip_ids = set(driver.list_queue("sam", "review"))
    unassigned_clip_ids = set(range(13, 31))
    assert set(driver.list_queue("admin", "review")) == unassigned_clip_ids
    assert rae_clip_ids & sam_clip_ids == unassigned_clip_ids
    assert len(rae_clip_ids) == len(sam_clip_ids) == 24


def test_returned_clip_ignores_review_assignment(driver, dataset):
    assign_cases(driver.project, CLI_USER, "review", dataset.cases[:1], ["rae"])
    driver.decide("sam", 1, "return", comment="again")
    assert driver.list_queue("ann", "returned") == [1]


def test_clip_labeled_by_assigned_reviewer_is_queued_for_others(unlabeled_driver, dataset):
    project = unlabeled_driver.project
    assign_cases(project, CLI_USER, "review", dataset.cases, ["rae"])
    unlabeled_driver.decide("rae", 1, step=0, task=0, triplet=[])
    assert unlabeled_driver.list_queue("sam", "review") == [1]
    for name in ("sam", "admin"):
        accounts.update_user(project, CLI_USER, name, role="reviewer", is_active=False)
    with project.begin_read() as db:
        assert count_clips_without_eligible_reviewer(db) == 1


def test_set_blind_fraction_resamples_and_is_audited(unlabeled_driver):
    project = unlabeled_driver.project
    for blind_fraction, expected_count in [(0.5, 15), (0.1, 3), (0, 0)]:
        assert set_blind_fraction(project, CLI_USER, blind_fraction) == expected_count
        assert len(get_blind_clip_ids(project)) == expected_count
    assert unlabeled_driver.list_events()[0].action == "draw blind clips"


def test_set_blind_fraction_skips_clips_with_annotation_draft_or_history(unlabeled_driver):
    driver = unlabeled_driver
    driver.decide("ann", 1, step=0, task=0, triplet=[])
    save_draft(driver.project, driver.users["ann"], driver.create_draft(2, step=1))
    driver.decide("ann", 3, "unsure")
    assert set_blind_fraction(driver.project, CLI_USER, 1) == 27
    assert get_blind_clip_ids(driver.project) == set(range(4, 31))


def test_set_blind_fraction_keeps_clip_with_one_blind_annotation(blind_driver):
    blind_driver.decide("ann", 1, step=0, task=0, triplet=[])
    set_blind_fraction(blind_driver.project, CLI_USER, 0)
    assert get_blind_clip_ids(blind_driver.project) == {1}


def test_set_blind_fraction_skips_clips_with_imported_labels(dataset, tmp_path):
    project = create_project(tmp_path / "project", dataset, blind_fraction=1)
    set_blind_fraction(project, CLI_USER, 0)
    assert len(get_blind_clip_ids(project)) == 30


@pytest.mark.parametrize("blind_fraction", [-0.1, 10, float("nan")])
def test_set_blind_fraction_rejects_value_out_of_range(unlabeled_driver, blind_fraction):
    with pytest.raises(ConfigurationError, match=str(blind_fraction)):
        set_blind_fraction(unlabeled_driver.project, CLI_USER, blind_fraction)


def test_set_blind_fraction_requires_administrator(unlabeled_driver):
    with pytest.raises(PermissionDeniedError):
        set_blind_fraction(unlabeled_driver.project, unlabeled_driver.users["rae"], 1)
    assert not get_blind_clip_ids(unlabeled_driver.project)
