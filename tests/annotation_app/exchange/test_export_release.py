import csv
import json
import sqlite3
from dataclasses import replace

import pytest

import lls48
from lls48_annotation_app.domain.errors import PermissionDeniedError
from lls48_annotation_app.domain.roles import CLI_USER
from lls48_annotation_app.exchange.create_project import create_project
from lls48_annotation_app.exchange.export_release import export_release
from lls48_annotation_app.storage import audit_log
from lls48_annotation_app.storage.project import Project
from tests.support.review_project import ProjectDriver
from tests.support.videos import needs_ffmpeg, write_video


def remove_splits(dataset):
    return replace(dataset, card=dataset.card.model_copy(update={"splits": {}}))


@pytest.mark.slow
def test_accepting_every_replica_clip_exports_identical_labels(replica, tmp_path, cli):
    original = lls48.open_dataset(replica / "LLS48")
    driver = ProjectDriver(create_project(tmp_path / "project", original), {"rae": "reviewer"})
    for clip_id in range(1, 97):
        driver.decide("rae", clip_id)
    cli("review", "export", driver.project.directory, "--out", tmp_path / "out", "--labels-only")
    exported = lls48.open_dataset(tmp_path / "out")
    assert exported.table.drop_columns("image").equals(original.table.drop_columns("image"))
    assert exported.card == original.card


@pytest.mark.slow
def test_release_can_be_verified_trained_on_and_evaluated(dataset, tmp_path, cli):
    driver = ProjectDriver(create_project(tmp_path / "project", remove_splits(dataset)))
    for clip_id in range(1, 31, 3):
        driver.decide("rae", clip_id)
    directory, _ = export_release(driver.project, CLI_USER)
    cli("verify", "--data", directory)
    cli("prepare", "--data", directory, "--size", 32)
    cli("train", "prior", "--data", directory, "--out", tmp_path / "run")
    outcome = cli("evaluate", tmp_path / "run/predictions.parquet", "--data", directory, "--json")
    assert outcome.json()["protocol"]["folds"] == [0, 1, 2, 3, 4]


def test_release_excludes_hidden_clips_user_names_and_comments(driver):
    for clip_id in (4, 5, 6):
        driver.decide("rae", clip_id, comment="Mrs Kim's case")
    driver.decide("ann", 5, "hide")
    directory, notes = export_release(driver.project, driver.users["admin"])
    assert notes.clip_count == 2
    assert notes.excluded_count == 28
    assert not list(directory.rglob("02_002"))
    assert len(list(directory.rglob("*.png"))) == 10
    text = "".join(path.read_text() for path in directory.glob("*.*"))
    assert "Kim" not in text
    assert "rae" not in text
    assert "rater-" in text


def test_release_checksums_cover_raters_file(driver, cli):
    driver.decide("rae", 1)
    directory, _ = export_release(driver.project, CLI_USER)
    (directory / "raters.csv").write_text("")
    cli("verify", "--data", directory, ok=False)


def test_export_requires_administrator(driver):
    driver.decide("rae", 1)
    with pytest.raises(PermissionDeniedError):
        export_release(driver.project, driver.users["rae"])


def test_second_release_lists_changes_and_keeps_folds(dataset, tmp_path):
    driver = ProjectDriver(create_project(tmp_path / "project", remove_splits(dataset)))
    for clip_id in (7, 8, 10):
        driver.decide("rae", clip_id, step=1)
    export_release(driver.project, CLI_USER)
    driver.decide("rae", 1)
    driver.decide("sam", 7, comment="later", step=2)
    driver.decide("sam", 8, "hide")
    directory, _ = export_release(driver.project, CLI_USER)

    assert list(csv.reader((directory / "changes.csv").read_text().splitlines())) == [
        ["clip", "kind", "level", "before", "after"],
        ["VID01/01_001", "added", "", "", ""],
        ["VID03/03_001", "changed", "step", "step 1", "step 2"],
        ["VID03/03_002", "withdrawn", "", "", ""],
    ]
    notes = json.loads((directory / "release.json").read_text())
    assert [notes[key] for key in ("number", "added", "changed", "withdrawn")] == [2, 1, 1, 1]
    _, split = lls48.open_dataset(directory).get_split()
    assert split.folds == (("VID03",), ("VID04",), ("VID01",))


@pytest.mark.slow
@needs_ffmpeg
def test_clip_with_black_frame_is_flagged_and_its_exclusion_audited(cli, dataset, tmp_path):
    tissue_filter = "format=rgb24,geq=r=100+X/2:g=40:b=40"
    black_frame_filter = "drawbox=c=black:t=fill:enable='eq(n,40)'"
    video_path = write_video(
        tmp_path / "in.mp4", 60, "5", "-vf", f"{tissue_filter},{black_frame_filter}"
    )
    cli("clips", video_path, "--out", tmp_path / "clips", "--every", 6, "--frames-only")
    options = ["--data", tmp_path / "clips", "--vocabulary", dataset.root, "--blind", 0]
    cli("review", "init", tmp_path / "project", *options)
    driver = ProjectDriver(Project(tmp_path / "project"))
    assert driver.list_queue("ann", "flagged") == [2]
    assert "blank" in driver.get_clip_view("ann", 2)["reasons"][0]

    driver.decide("ann", 2, "hide", comment="blacked out")
    driver.decide("ann", 1, step=0, task=0, triplet=[])
    driver.decide("rae", 1)
    directory, notes = export_release(driver.project, CLI_USER)
    assert set(lls48.open_dataset(directory).get_column("segment")) == {"VID01/01_001"}
    assert notes.excluded_count == 1
    (event,) = driver.list_events(clip_id=2)
    assert (event.user_name, event.action, event.comment) == ("ann", "hide", "blacked out")


def test_export_rejects_replaced_image_and_can_be_retried(cli, dataset_copy, tmp_path):
    driver = ProjectDriver(create_project(tmp_path / "project", lls48.open_dataset(dataset_copy)))
    driver.decide("rae", 1)
    image_path, other_image_path = sorted(dataset_copy.rglob("*.png"))[:2]
    original_content = image_path.read_bytes()
    image_path.write_bytes(other_image_path.read_bytes())
    assert str(image_path) in cli("review", "export", driver.project.directory, ok=False).error
    image_path.write_bytes(original_content)
    _, notes = export_release(driver.project, CLI_USER)
    assert notes.number == 1


def test_export_keeps_hidden_entries_of_output_directory(cli, driver, tmp_path):
    driver.decide("rae", 1)
    (tmp_path / "release/.git").mkdir(parents=True)
    cli("review", "export", driver.project.directory, "--out", tmp_path / "release")
    cli("verify", "--data", tmp_path / "release")
    assert (tmp_path / "release/.git").is_dir()


def test_export_can_be_retried_after_failed_commit(driver, monkeypatch):
    def violate_deferred_constraint(db, *arguments):
        db.execute("PRAGMA defer_foreign_keys = ON")
        db.execute("INSERT INTO drafts (user_id, clip_id, draft) VALUES (999, 1, '')")

    driver.decide("rae", 1)
    with monkeypatch.context() as patch, pytest.raises(sqlite3.IntegrityError):
        patch.setattr(audit_log, "append_event", violate_deferred_constraint)
        export_release(driver.project, CLI_USER)
    _, notes = export_release(driver.project, CLI_USER)
    assert notes.number == 1


def test_export_names_only_earlier_releases_with_hidden_clip(cli, driver):
    driver.decide("rae", 1)
    driver.decide("rae", 2)
    first_directory, _ = export_release(driver.project, CLI_USER)
    driver.decide("sam", 1, "hide", comment="a face")
    output = cli("review", "export", driver.project.directory).out
    assert output.count(str(first_directory)) == 1
    assert output.count(str(first_directory.with_name("2"))) == 1  # In the summary only.
