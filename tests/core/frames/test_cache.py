"""The frame cache and the checksum cache."""

import os
import shutil

import cv2
import numpy as np
import pytest

from lls48.errors import FileFormatError, InputError
from lls48.frames.cache import prepare_frames
from lls48.frames.checksum_cache import ChecksumCache
from lls48.frames.image_io import DECODER_VERSION
from lls48.frames.resize import ResizeSpec
from lls48.frames.source import ImageSource
from lls48.frames.store import FrameStore
from lls48.utils.hashing import hash_file
from tests.support import crash
from tests.support.files import hash_directory

IMAGE_PATHS = [f"data/frame_{index}.png" for index in range(8)]


@pytest.fixture
def root(tmp_path):
    """A directory with a different image at each of `IMAGE_PATHS`."""
    root = tmp_path / "dataset"
    (root / "data").mkdir(parents=True)
    rng = np.random.default_rng(0)
    for path in IMAGE_PATHS:
        cv2.imwrite(root / path, rng.integers(256, size=(54, 96, 3), dtype=np.uint8))
    return root


def load_frames(root, size=32, filter_name="bilinear"):
    source = ImageSource(root, IMAGE_PATHS, frame_ids=IMAGE_PATHS)
    return prepare_frames(source, [ResizeSpec.from_size(size, filter_name)])[0]


def find_shard(directory):
    (shard,) = directory.rglob("*.arrow")
    return shard


def corrupt_pixels(shard):
    with shard.open("r+b") as file:
        file.seek(shard.stat().st_size // 2)
        file.write(bytes(3000))
    os.utime(shard, (0, 0))  # The file system's clock may not have advanced since the write.


def test_cached_pixels_equal_opencv_resize_for_each_filter(root):
    for filter_name, interpolation in {
        "bilinear": cv2.INTER_LINEAR,
        "area": cv2.INTER_AREA,
    }.items():
        frames = load_frames(root, "24x40", filter_name)
        for row, path in enumerate(IMAGE_PATHS):
            expected = cv2.resize(cv2.imread(root / path), (40, 24), interpolation=interpolation)
            np.testing.assert_array_equal(frames[row], expected[..., ::-1])


def test_image_is_decoded_once_even_if_the_dataset_moves(root):
    assert load_frames(root).decoded_count == len(IMAGE_PATHS)
    assert load_frames(root).decoded_count == 0
    assert load_frames(root.rename(root.with_name("moved"))).decoded_count == 0


def test_edit_that_preserves_size_and_mtime_is_detected(root):
    path = root / IMAGE_PATHS[0]

    def write_solid_image(intensity):
        image = np.full((9, 9, 3), intensity, np.uint8)
        cv2.imwrite(path, image, [cv2.IMWRITE_PNG_COMPRESSION, 0])
        os.utime(path, (0, 0))
        return path.stat().st_size

    file_size = write_solid_image(10)
    assert load_frames(root)[0].max() == 10
    assert write_solid_image(20) == file_size
    frames = load_frames(root)
    assert frames[0].min() == 20
    assert frames.decoded_count == 1


def test_deleted_image_is_reported_even_if_it_is_cached(root):
    load_frames(root)
    (root / IMAGE_PATHS[0]).unlink()
    with pytest.raises(InputError, match=IMAGE_PATHS[0]):
        load_frames(root)


def test_checksum_cache_without_change_times_is_valid_for_one_process(root, monkeypatch):
    monkeypatch.setattr("lls48.utils.hashing.HAS_CHANGE_TIME", False)
    path = IMAGE_PATHS[0]
    cache = ChecksumCache(root)
    cache.read_file(path)
    cache.save()
    assert ChecksumCache(root).get_checksum(path) == hash_file(root / path)
    monkeypatch.setattr("lls48.utils.hashing._PROCESS_START_NS", 1)
    assert ChecksumCache(root).get_checksum(path) is None


@pytest.mark.parametrize("is_moved", [False, True])
def test_corrupt_shard_is_rebuilt_before_use(root, tmp_path, caplog, is_moved):
    expected = np.array(list(load_frames(root)))
    shard = find_shard(tmp_path / "cache")
    corrupt_pixels(shard)
    frames = load_frames(root.rename(tmp_path / "moved") if is_moved else root)
    assert frames.decoded_count == len(IMAGE_PATHS)
    np.testing.assert_array_equal(list(frames), expected)
    assert shard.name in caplog.text


def test_truncated_shard_is_rebuilt(root, tmp_path):
    expected = np.array(list(load_frames(root)))
    os.truncate(find_shard(tmp_path / "cache"), 5000)
    np.testing.assert_array_equal(list(load_frames(root)), expected)


@pytest.mark.parametrize("size", [32, 16])
def test_corrupt_shard_of_a_compact_copy_is_rejected(root, tmp_path, size):
    load_frames(root)
    shutil.move(tmp_path / f"cache/frames/decoder-{DECODER_VERSION}", root / "compact")
    shutil.rmtree(root / "data")
    assert len(load_frames(root, size)) == len(IMAGE_PATHS)
    shard = find_shard(root / "compact")
    corrupt_pixels(shard)
    with pytest.raises(FileFormatError, match=shard.name) as error_info:
        load_frames(root, size)
    assert "--compact" in error_info.value.hint


def test_frames_of_an_earlier_decoder_version_are_not_served(root, tmp_path):
    resize_spec = ResizeSpec.from_size(8)
    path = IMAGE_PATHS[0]
    with FrameStore(tmp_path / "cache/frames", resize_spec).open_writer() as writer:
        writer.add(hash_file(root / path), path, np.zeros(resize_spec.shape, np.uint8))
    assert load_frames(root, 8)[0].any()


@pytest.mark.slow
def test_prepare_resumes_after_a_crash_and_writes_identical_files(
    cli, dataset, tmp_path, monkeypatch
):
    monkeypatch.setattr("lls48.frames.store.SHARD_BYTES", crash.SHARD_BYTES)
    command = ["prepare", "--data", dataset.root, "--size", 64, "--size", "32x48"]
    cli(*command)
    expected_hashes = hash_directory(tmp_path / "cache")
    shutil.rmtree(tmp_path / "cache")
    for write_number in (1, 4, 5):
        crash.run_cli_until_crash(write_number, *command)
    resize_specs = ResizeSpec.from_sizes([64, "32x48"])
    assert 0 < prepare_frames(dataset.images, resize_specs)[0].decoded_count < len(dataset)
    assert hash_directory(tmp_path / "cache") == expected_hashes
