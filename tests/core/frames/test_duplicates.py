"""Duplicate detection by perceptual hashes, on random textures and on real frames."""

import cv2
import numpy as np
import pytest

import lls48
from lls48.datasets import synthetic
from lls48.datasets.lls48 import MANIFEST_FILE
from lls48.frames.duplicates import find_duplicate_cases, match_cases
from lls48.frames.interleaving import match_interleaved_cases
from lls48.frames.perceptual_hash import hash_frames


def generate_frames(seed, count=12):
    textures = np.random.default_rng(seed).integers(30, 255, (count, 24, 32, 1), np.uint8)
    return [cv2.resize(texture.repeat(3, 2), (320, 240)) for texture in textures]


def compress_jpeg(frame):
    return cv2.imdecode(cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 50])[1], -1)


TRANSFORMS = {
    "jpeg": compress_jpeg,
    "resized": lambda frame: compress_jpeg(cv2.resize(frame, None, fx=0.5, fy=0.5)),
    "squeezed": lambda frame: compress_jpeg(cv2.resize(frame, (400, 200))),
    "black bars": lambda frame: compress_jpeg(np.pad(frame, [(0, 0), (40, 40), (0, 0)])),
}


def find_duplicates(*cases):
    return find_duplicate_cases({str(index): hash_frames(case) for index, case in enumerate(cases)})


def test_hash_matches_the_value_that_runs_store():
    stored_hash = "e1691c62e02aa56171c0615c463ffe6c2f881eff8eec9150fc75a5a049f5ac3b"
    expected = np.frombuffer(bytes.fromhex(stored_hash), np.uint8)
    assert np.bitwise_count(hash_frames(generate_frames(0, 1))[0] ^ expected).sum() <= 4


@pytest.mark.parametrize("transform", TRANSFORMS.values(), ids=TRANSFORMS)
def test_transformed_copy_matches_whole_as_an_excerpt_and_inside_a_longer_case(transform):
    original = generate_frames(0)
    unrelated = generate_frames(1)
    copy = list(map(transform, original))
    for case in (copy, copy[4:5], generate_frames(2, 40) + copy[2:5]):
        assert find_duplicates(original, unrelated, case) == [("0", "2")]


def test_blank_frames_and_static_title_card_do_not_match():
    rng = np.random.default_rng(0)
    (card,) = generate_frames(9, 1)
    noisy_cards = list(card // 2 + rng.integers(4, size=(8, *card.shape), dtype=np.uint8))
    blanks = [np.zeros_like(card), np.full_like(card, 200), card[:1].repeat(len(card), 0)] * 20
    assert not find_duplicates(*(blanks + noisy_cards + generate_frames(seed) for seed in range(2)))
    assert not find_duplicates(blanks, blanks)


@pytest.mark.parametrize("case_count", [2, 5])
def test_animated_opening_and_ending_do_not_match(case_count):
    opening = generate_frames(8, 10)
    ending = generate_frames(9, 5)
    cases = [opening + generate_frames(seed, 6) + ending for seed in range(case_count)]
    assert not find_duplicates(*cases)


def test_cases_that_show_only_the_same_title_card_do_not_match():
    title = generate_frames(9, 1) * 5
    assert not find_duplicates(title, title, title + generate_frames(0))


def test_slides_from_one_pool_do_not_match():
    slides = generate_frames(9, 7)
    rng = np.random.default_rng(0)
    cases = [[slides[index] for index in rng.integers(7, size=15)] for _ in range(4)]
    assert not find_duplicates(*cases)


def test_copy_at_another_frame_rate_matches():
    frames = generate_frames(0, 24)
    assert find_duplicates(frames, frames[::4]) == [("0", "1")]


def test_every_pair_of_many_copies_matches():
    assert len(find_duplicates(*[generate_frames(0)] * 6)) == 15


def test_end_of_one_case_matches_start_of_another():
    frames = generate_frames(0, 30)
    assert find_duplicates(frames[:18], frames[13:]) == [("0", "1")]


def test_few_shared_frames_in_long_cases_do_not_match():
    shared_frames = generate_frames(9, 3)
    assert not find_duplicates(
        *(
            generate_frames(seed, 70) + shared_frames + generate_frames(seed + 2, 1)
            for seed in (0, 1)
        )
    )


@pytest.mark.slow
def test_verify_reports_a_reencoded_copy_of_a_case(dataset_copy, tmp_path, cli):
    cli("verify", "--data", dataset_copy)
    sources, targets = (
        sorted(dataset_copy.glob(f"data/{case}/*/*.png")) for case in ("VID02", "VID07")
    )
    for source, target in zip(sources, targets, strict=True):
        cv2.imwrite(target, compress_jpeg(cv2.imread(source)))
    (dataset_copy / MANIFEST_FILE).unlink()
    cli("convert", "--data", dataset_copy, "--out", tmp_path / "plain")
    (problem,) = cli("verify", "--data", tmp_path / "plain", "--json", ok=False).json()["problems"]
    assert problem["fault"] == "duplicate"
    assert problem["path"] == "VID07"
    assert "VID02" in problem["detail"]


def test_hash_index_agrees_with_exhaustive_search():
    rng = np.random.default_rng(0)
    bits = rng.random((3000, 256)) < 0.5
    distances = rng.choice([0, 7, 15, 25, 60], len(bits))
    flips = rng.random(bits.shape).argsort(1) < distances[:, None]
    references, queries = (np.packbits(values, axis=1) for values in (bits, bits ^ flips))
    expected = [(index, index // 1000) for index in range(0, 3000, 10) if distances[index] <= 15]
    pairs = match_cases(list(queries[::10, None]), np.split(references, 3))
    assert [(10 * query, case) for query, case in pairs] == expected


@pytest.mark.slow
def test_real_case_matches_only_its_excerpt(external_data):
    sample = lls48.open_dataset(external_data / "data/cholect50-sample")
    cases = [
        [sample.images[rows.start + offset] for offset in range(100)]
        for rows in sample.get_group_slices("case")
    ]
    excerpts = [hash_frames(map(compress_jpeg, case[50:60])) for case in cases]
    assert match_cases(excerpts, list(map(hash_frames, cases))) == [
        (index, index) for index in range(7)
    ]


def generate_moving_frames(seed, timestamps):
    """Return frames that blend from each texture to the next in one unit of `timestamps`."""
    textures = generate_frames(seed, int(max(timestamps)) + 2)
    return [
        cv2.addWeighted(textures[int(index)], 1 - fraction, textures[int(index) + 1], fraction, 0)
        for fraction, index in zip(*np.modf(timestamps), strict=True)
    ]


def test_interleaved_sampling_of_one_recording_matches():
    timestamps = np.arange(60) * 0.8
    original = generate_moving_frames(0, timestamps)
    interleaved = generate_moving_frames(0, timestamps[9:] + 0.4)
    assert find_duplicates(original, generate_moving_frames(1, timestamps), interleaved) == [
        ("0", "2")
    ]


@pytest.mark.slow
def test_short_cases_of_simple_images_do_not_align_by_chance(tmp_path):
    synthetic.generate_dataset(tmp_path, case_count=48, clips_per_case=10)
    dataset = lls48.open_dataset(tmp_path)
    cases = [
        hash_frames(dataset.images[row] for row in range(rows.start, rows.stop))
        for rows in dataset.get_group_slices("case")
    ]
    assert match_interleaved_cases(cases, cases) == []


def test_interleaved_sampling_of_an_animated_title_does_not_match():
    timestamps = np.arange(15) * 0.8
    first = generate_moving_frames(0, timestamps) + generate_frames(1, 40)
    second = generate_moving_frames(0, timestamps + 0.4) + generate_frames(2, 40)
    assert find_duplicates(first, second) == []


@pytest.mark.slow
def test_real_video_matches_at_every_sampling_offset(external_data):
    capture = cv2.VideoCapture(external_data / "data/video/dissection.mp4")
    hashes = hash_frames(cv2.resize(capture.read()[1], (224, 224)) for _ in range(800))
    copies = [hashes[offset::25] for offset in range(25)]
    assert match_cases(copies, [hashes[::25]]) == [(offset, 0) for offset in range(25)]
