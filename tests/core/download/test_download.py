"""The `download` command, against a server on loopback."""

import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import lls48
from lls48.datasets.lls48 import LABEL_TABLE_FILE
from lls48.download.assets import METADATA_ARCHIVE
from lls48.frames.cache import prepare_frames
from lls48.frames.resize import ResizeSpec
from tests.support.crash import run_cli_until_crash
from tests.support.download_server import (
    BYTES_BEFORE_DROP,
    serve_directory,
    write_checksums,
    write_release,
)
from tests.support.files import hash_directory

FRAME_COUNT = 25
IMAGE_ARCHIVE = "lls48-images-002-of-003.zip"
FIRST_IMAGE = "data/VID01/01_001/frame_00001.png"
COMPACT_OPTIONS = ["--compact", "--size", 48]


def hash_installed_files(root):
    """Return the checksums of the dataset's files, without the download state."""
    checksums = hash_directory(root)
    return {path: sha256 for path, sha256 in checksums.items() if not path.startswith(".lls48")}


def load_frames(root, size):
    (frames,) = prepare_frames(lls48.open_dataset(root).images, [ResizeSpec.from_size(size)])
    return frames


def assert_same_pixels(actual_frames, expected_frames):
    assert len(actual_frames) == FRAME_COUNT
    for row in range(FRAME_COUNT):
        np.testing.assert_array_equal(actual_frames[row], expected_frames[row])


def test_download_installs_the_dataset(cli, server, root, source_directory):
    server.failures[IMAGE_ARCHIVE] = ["drop"]
    outcome = cli("download", *server.options, "--from", f"{server.url}/moved/")
    assert "CC BY-NC 4.0" in outcome.out
    assert "4 files" in outcome.error
    assert hash_installed_files(root) == hash_directory(source_directory)
    assert not list(root.rglob("*.part"))


def test_repeating_a_failed_download_resumes_it(cli, server):
    server.failures[IMAGE_ARCHIVE] = ["drop", "404"]
    assert IMAGE_ARCHIVE in cli("download", *server.options, ok=False).error
    server.requests.clear()
    cli("download", *server.options)
    assert server.requests[IMAGE_ARCHIVE] == [BYTES_BEFORE_DROP]
    cli("verify")


def test_labels_only_downloads_the_metadata_archive(cli, server):
    cli("download", *server.options, "--labels-only")
    assert list(server.requests) == [METADATA_ARCHIVE]
    assert cli("verify", "--json").json()["left_out"] == FRAME_COUNT


def test_installed_archives_are_not_downloaded_again(cli, server):
    cli("download", *server.options, "--labels-only")
    cli("download", *server.options)
    cli("download", *server.options)
    assert list(server.requests.values()) == [[0]] * 4


def test_repair_restores_files_and_backs_up_edits(cli, server, root, source_directory):
    cli("download", *server.options)
    (root / FIRST_IMAGE).unlink()
    (root / LABEL_TABLE_FILE).write_text("my corrections")
    outcome = cli("download", *server.options)
    assert "2 files" in outcome.out
    assert hash_installed_files(root) == hash_directory(source_directory)
    (backup_path,) = (root / ".lls48/replaced").rglob("*.csv")
    assert backup_path.read_text() == "my corrections"
    assert str(backup_path) in outcome.error


def test_compact_download_has_the_pixels_of_resized_pngs(cli, server, root, source_directory):
    cli("download", *server.options, *COMPACT_OPTIONS)
    assert not list(root.rglob("*.png"))
    cli("verify")
    compact_frames = load_frames(root, 48)
    assert compact_frames.decoded_count == 0
    assert_same_pixels(compact_frames, load_frames(source_directory, 48))


def test_compact_download_provides_only_smaller_sizes(cli, server, root, source_directory):
    cli("download", *server.options, *COMPACT_OPTIONS)
    # Frames that were resized twice must not share cache entries with frames resized once.
    compact_keys = set(load_frames(root, 20).checksums)
    assert compact_keys.isdisjoint(load_frames(source_directory, 20).checksums)
    assert "--compact --size 64x64" in cli("prepare", "--size", 64, ok=False).error


def test_corrupt_compact_shard_is_reported_and_repaired(cli, server, root):
    cli("download", *server.options, *COMPACT_OPTIONS)
    shard = next(root.rglob("*.arrow"))
    content = bytearray(shard.read_bytes())
    content[len(content) // 2] ^= 1
    shard.write_bytes(content)
    assert shard.name in cli("verify", ok=False).out
    server.requests.clear()
    cli("download", *server.options, *COMPACT_OPTIONS)
    assert len(server.requests) == 1
    cli("verify")


def test_compact_download_stores_identical_frames_under_each_path(
    cli, source_directory, tmp_path, root
):
    source_copy = shutil.copytree(source_directory, tmp_path / "source")
    first_image = source_copy / FIRST_IMAGE
    shutil.copyfile(first_image, first_image.with_name("frame_00002.png"))
    write_release(source_copy, tmp_path / "release", images_per_archive=10)
    with serve_directory(tmp_path / "release") as server:
        cli("download", *server.options, *COMPACT_OPTIONS)
    compact_frames = load_frames(root, 48)
    assert len(set(compact_frames.checksums)) == FRAME_COUNT - 1
    assert_same_pixels(compact_frames, load_frames(source_copy, 48))


@pytest.mark.slow
def test_reproduce_checks_only_the_sizes_that_a_table_needs(cli, server, root):
    cli("download", *server.options, "--compact")
    assert "384x384" in cli("reproduce", "I", "--dry-run", "--preset", "cpu", ok=False).error
    assert "MT4MTL" in cli("reproduce", "I", "--dry-run", "--set", "size=224", ok=False).error
    cli("reproduce", "VI", "--dry-run", "--data", root)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "crash_write_numbers"),
    [
        pytest.param([], (1, 5, 15), id="full"),
        # At this size, an archive fills several of the crash script's small shards.
        pytest.param(["--compact", "--size", 128], (3, 7, 4), id="compact"),
    ],
)
def test_download_after_crashes_has_identical_files(server, root, options, crash_write_numbers):
    command = ["download", *server.options, *options]
    run_cli_until_crash(0, *command)
    expected_checksums = hash_directory(root)
    shutil.rmtree(root)
    for write_number in crash_write_numbers:
        run_cli_until_crash(write_number, *command)
    run_cli_until_crash(0, *command)
    assert hash_directory(root) == expected_checksums


def test_local_archive_must_match_the_pinned_checksum(cli, release_directory):
    error = cli("download", "--from", release_directory, "--labels-only", ok=False).error
    assert METADATA_ARCHIVE in error
    assert "--checksums" in error


def test_local_archives_install_incrementally_and_are_not_deleted(cli, release_directory, tmp_path):
    directory = shutil.copytree(release_directory, tmp_path / "release")
    command = ["download", "--from", directory, "--checksums", directory / "SHA256SUMS"]
    (directory / IMAGE_ARCHIVE).unlink()
    assert IMAGE_ARCHIVE in cli(*command, ok=False).error
    problems = cli("verify", "--json", ok=False).json()["problems"]
    assert [problem["fault"] for problem in problems] == ["not downloaded"] * 10

    shutil.copy(release_directory / IMAGE_ARCHIVE, directory)
    cli(*command)
    cli("verify")
    assert hash_directory(directory) == hash_directory(release_directory)


def test_insufficient_disk_space_fails_before_any_transfer(cli, server, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
    assert "--compact" in cli("download", *server.options, ok=False).error
    assert not server.requests


def test_another_dataset_is_not_overwritten(cli, server, root, source_directory):
    shutil.copytree(source_directory, root)
    assert "Synthetic" in cli("download", *server.options, ok=False).error
    assert hash_directory(root) == hash_directory(source_directory)


@pytest.mark.parametrize("is_local", [False, True])
def test_weights_are_installed_into_the_cache(cli, server, tmp_path, is_local):
    expected_names = ["lls48-mrtt-b224-fold0.pth", "lls48-spatial-b224-fold0.pth"]
    for name in [*expected_names, "lls48-spatial-b384-fold0.pth"]:
        (server.directory / name).write_text(name)
    write_checksums(server.directory)
    source = server.directory if is_local else server.url
    cli("download", "lls48-curconmix-plus-b224", *server.options, "--from", source)
    assert list(hash_directory(tmp_path / "cache/weights")) == expected_names
    assert all((server.directory / name).exists() for name in expected_names)


def test_readme_commands_download_and_evaluate(
    cli, server, source_directory, tmp_path, monkeypatch
):
    readme = (Path(__file__).parents[3] / "README.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    dataset = lls48.open_dataset(source_directory)
    lls48.Predictions(dataset.frame_ids, dataset.labels()).write(tmp_path / "predictions.parquet")
    commands = re.findall(r"^lls48 (download|evaluate)\b([^#\n]*)", readme, re.MULTILINE)
    for command, arguments in commands:
        source_options = server.options if command == "download" else []
        cli(command, *arguments.split(), *source_options)
    assert "100.00" in (tmp_path / "report.html").read_text("utf-8")
    assert lls48.open_dataset().images[0].shape == (224, 224, 3)
