import json
import os
import stat

import pytest

import lls48
from lls48.clipping.pseudonyms import (
    PseudonymMap,
    load_pseudonym_map,
    resolve_key_path,
    write_pseudonym_map,
)
from lls48.errors import ConfigurationError
from tests.support.videos import needs_ffmpeg, write_video

STORED_KEY = {
    "format_version": 1,
    "dataset": "2da91a0a773d180a",
    "every": 6,
    "length": 5,
    "procedures": {"VID01": {"files": ["/first.mp4"], "fingerprints": [["a" * 64, "b" * 64]]}},
}


@pytest.fixture
def key_path(tmp_path):
    path = tmp_path / "stored.key.json"
    path.write_text(json.dumps(STORED_KEY))
    return path


@needs_ffmpeg
@pytest.mark.slow
def test_key_option_sets_the_key_file_and_is_required_to_extend_the_dataset(cli, tmp_path):
    video_paths = [write_video(tmp_path / f"{count}.mp4", count, "2") for count in (2, 3)]
    key_path = tmp_path / "private/key.json"
    options = ["--out", tmp_path / "out", "--length", 1, "--frames-only"]
    assert str(key_path) in cli("clips", video_paths[0], *options, "--key", key_path).out
    assert not (tmp_path / "out.key.json").exists()

    error = cli("clips", video_paths[1], *options, ok=False).error
    assert "out.key.json" in error
    assert "--key" in error

    cli("clips", video_paths[1], *options, "--key", key_path)
    assert lls48.open_dataset(tmp_path / "out").cases == ["VID01", "VID02"]
    sources = json.loads(key_path.read_text())["procedures"].values()
    assert [source["files"] for source in sources] == [[str(path)] for path in video_paths]


def test_key_file_inside_the_dataset_is_rejected(tmp_path):
    with pytest.raises(ConfigurationError, match=r"inside\.json"):
        resolve_key_path(tmp_path / "out", tmp_path / "other/../out/inside.json")


def test_key_file_of_another_dataset_is_rejected(key_path):
    with pytest.raises(ConfigurationError, match=STORED_KEY["dataset"]):
        load_pseudonym_map(key_path, "0" * 16, interval_seconds=6, clip_seconds=5)


def test_key_file_with_other_clip_timing_is_rejected(key_path):
    with pytest.raises(ConfigurationError) as raised:
        load_pseudonym_map(key_path, STORED_KEY["dataset"], interval_seconds=90, clip_seconds=5)
    assert "--every 6 --length 5" in raised.value.hint


def test_key_file_keeps_its_stored_keys(key_path):
    pseudonyms = load_pseudonym_map(key_path, None, interval_seconds=6, clip_seconds=5)
    write_pseudonym_map(key_path, pseudonyms)
    assert json.loads(key_path.read_text()) == STORED_KEY


@pytest.mark.skipif(os.name != "posix", reason="File modes are POSIX")
def test_key_file_is_readable_only_by_its_owner(tmp_path):
    write_pseudonym_map(tmp_path / "key.json", PseudonymMap.model_validate(STORED_KEY))
    assert stat.S_IMODE((tmp_path / "key.json").stat().st_mode) == 0o600
