"""Review projects, backups, releases and clips that the released version wrote."""

import csv
import json

import pytest

import lls48
from lls48_annotation_app.auth.sessions import create_session
from lls48_annotation_app.domain.drafts import Draft
from lls48_annotation_app.exchange.create_project import relocate_dataset
from lls48_annotation_app.exchange.export_release import ReleaseNotes
from lls48_annotation_app.reports.agreement import compute_agreements
from lls48_annotation_app.review.decisions import submit_decision, undo_last_decision
from lls48_annotation_app.review.proposals import list_pending_proposals
from lls48_annotation_app.storage.drafts import load_draft
from lls48_annotation_app.storage.project import Project
from tests.support.review_project import PASSWORD, ProjectDriver
from tests.support.videos import needs_ffmpeg, write_video


def open_project(directory, dataset):
    project = Project(directory)
    relocate_dataset(project, dataset)
    return ProjectDriver(project, roles={})


@pytest.mark.parametrize("source", ["project", "backup"])
def test_project_keeps_its_history_draft_and_release(
    released_files, dataset, source, tmp_path, cli
):
    directory = released_files / "project"
    if source == "backup":
        directory = tmp_path / "restored"
        cli("review", "restore", directory, released_files / "backup.sqlite")
    driver = open_project(directory, dataset)
    assert create_session(driver.project, "sam", PASSWORD)
    decisions = [event for event in driver.list_events() if event.labels_before]
    assert [(event.user_name, event.action, event.comment) for event in decisions] == [
        ("sam", "hide", "out of body"),
        ("sam", "amend", "later"),
        ("rae", "finalise", ""),
        ("rae", "finalise", "checked twice"),
    ]
    reviewer = driver.users["sam"]
    with driver.project.begin_read() as db:
        draft = load_draft(db, reviewer.id, clip_id=4)
        assert [pending.proposal.comment for pending in list_pending_proposals(db)] == ["seen"]
        assert db.fetch_value("SELECT count(DISTINCT clip_id) FROM suggestions") == 10
    assert draft.comment == "unfinished"

    submit_decision(driver.project, reviewer, "accept", draft)
    cli("review", "export", directory, "--out", tmp_path / "release")
    release = lls48.open_dataset(tmp_path / "release")
    assert release.get_column("step") == [1] * 5 + [3] * 5 + [1] * 5
    assert release.get_column("triplet")[10:] == [[0, 1]] * 5
    with (tmp_path / "release/changes.csv").open() as file:
        changes = [(row["clip"], row["kind"]) for row in csv.DictReader(file)]
    assert changes == [("VID01/01_002", "changed"), ("VID02/02_002", "added")]


def test_decision_of_released_version_can_be_undone(released_files, dataset):
    driver = open_project(released_files / "project", dataset)
    assert undo_last_decision(driver.project, driver.users["sam"]) == 3
    assert driver.load_clip(3).state.status == "review"


def test_release_verifies_and_keeps_its_labels(released_files, cli):
    directory = released_files / "project/releases/1"
    cli("verify", "--data", directory)
    assert lls48.open_dataset(directory).get_column("task")[:5] == [4] * 5


def test_release_notes_keep_their_json_keys(released_files):
    text = (released_files / "project/releases/1/release.json").read_text()
    assert ReleaseNotes.model_validate_json(text).model_dump_json(indent=1) + "\n" == text


def test_blind_annotations_keep_their_agreement_and_can_be_completed(released_files, dataset):
    driver = open_project(released_files / "blind-project", dataset)
    with driver.project.begin_read() as db:
        agreements = {agreement.level: agreement for agreement in compute_agreements(db)}
    assert agreements["step"].identical_fraction == 1
    assert agreements["task"].identical_fraction == 0.5
    agreed_clip, disputed_clip, blind_clip = map(driver.load_clip, (1, 2, 3))
    assert disputed_clip.state.status == "disagreement"
    assert blind_clip.state.status == "blind"
    draft = Draft(clip_id=3, revision=blind_clip.revision, labels=agreed_clip.state.labels)
    submit_decision(driver.project, driver.users["bo"], "accept", draft)
    assert driver.load_clip(3).state.status == agreed_clip.state.status


@pytest.mark.slow
@needs_ffmpeg
def test_clips_key_recognizes_its_recording_and_accepts_another(released_files, cli):
    clips_directory = released_files / "clips"
    frame_ids = lls48.open_dataset(clips_directory).frame_ids
    write_video(released_files / "recordings/added.mp4", 40, "5")
    cli("clips", released_files / "recordings", "--out", clips_directory, "--every", 6)
    dataset = lls48.open_dataset(clips_directory)
    assert dataset.cases == ["VID01", "VID02"]
    assert dataset.select(["VID01"]).frame_ids == frame_ids
    key = json.loads((released_files / "clips.key.json").read_text())
    assert key["procedures"]["VID01"]["files"][0].endswith("first.mp4")
