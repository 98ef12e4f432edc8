"""The permissions of the cache directory."""

import stat

import pytest

import lls48
from lls48.utils.paths import get_cache_directory


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_new_cache_is_private(dataset, tmp_path):
    lls48.FrameDataset(dataset.select(dataset.cases[:1]), size=8)
    assert get_mode(tmp_path / "cache") == 0o700


@pytest.mark.parametrize(("mode", "expected"), [(0o755, 0o700), (0o775, 0o700), (0o2775, 0o2770)])
def test_existing_cache_becomes_private(tmp_path, mode, expected):
    (tmp_path / "cache/frames").mkdir(parents=True)
    (tmp_path / "cache").chmod(mode)
    assert get_mode(get_cache_directory()) == expected


def test_cache_among_other_files_restricts_only_its_subdirectories(tmp_path):
    (tmp_path / "cache/unrelated").mkdir(parents=True)
    (tmp_path / "cache").chmod(0o755)
    assert get_mode(get_cache_directory()) == 0o755
    assert {get_mode(get_cache_directory() / name) for name in ("frames", "extracted")} == {0o700}
