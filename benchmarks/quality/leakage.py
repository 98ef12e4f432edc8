"""Misses and false matches of case recognition: python -m benchmarks.quality.leakage DATASET [SIZE]

Each case is copied whole and as every consecutive 10-frame excerpt, under each transformation, and
looked for among the originals at a model's frame size.
"""

import sys
import time

import cv2
import numpy as np

import lls48
from lls48.frames.duplicates import match_cases
from lls48.frames.image_io import RgbImage, resize_image
from lls48.frames.perceptual_hash import HASH_BYTES, PerceptualHashes, hash_frames
from lls48.frames.resize import ResizeSpec

EXCERPT_LENGTH = 10


def compress(frame: RgbImage) -> RgbImage:
    return cv2.imdecode(cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 50])[1], -1)


def compress_at_size(frame: RgbImage, size: tuple[int, int]) -> RgbImage:
    return compress(cv2.resize(frame, size, interpolation=cv2.INTER_AREA))


TRANSFORMS = {
    "JPEG quality 50": compress,
    "halved": lambda frame: compress_at_size(frame, (frame.shape[1] // 2, frame.shape[0] // 2)),
    "squeezed to 4:3": lambda frame: compress_at_size(frame, (320, 240)),
    "black bars added": lambda frame: compress(np.pad(frame, [(0, 0), (45, 45), (0, 0)])),
}


def count_errors(queries: list[tuple[int, PerceptualHashes]], known: list[PerceptualHashes]) -> str:
    """`queries` has each query's true case and hashes."""
    pairs = match_cases([hashes for _, hashes in queries], known)
    hit_count = sum(queries[query][0] == case for query, case in pairs)
    return f"{len(queries) - hit_count} of {len(queries)} missed, {len(pairs) - hit_count} false"


def main(dataset: lls48.Dataset, geometry: ResizeSpec) -> None:
    cases = [
        [dataset.images[row] for row in range(c.start, c.stop)]
        for c in dataset.get_group_slices("case")
    ]
    resized_cases = [[resize_image(frame, geometry) for frame in case] for case in cases]
    start_time = time.process_time()
    known = list(map(hash_frames, resized_cases))
    print(f"Hashing: {1e3 * (time.process_time() - start_time) / len(dataset):.2f} ms a frame")
    for name, transform in TRANSFORMS.items():
        copies = [
            [hash_frames([resize_image(transform(f), geometry)]) for f in case] for case in cases
        ]
        whole = [(index, np.vstack(copy)) for index, copy in enumerate(copies)]
        excerpts = [
            (index, np.vstack(copy[start : start + EXCERPT_LENGTH]))
            for index, copy in enumerate(copies)
            for start in range(len(copy) - EXCERPT_LENGTH + 1)
        ]
        print(f"{name}, whole cases: {count_errors(whole, known)}")
        print(f"{name}, excerpts: {count_errors(excerpts, known)}")

    odd_frames = [(index, hashes[1::2]) for index, hashes in enumerate(known)]
    even_frames = [hashes[::2] for hashes in known]
    print(f"Odd frames among even frames: {count_errors(odd_frames, even_frames)}")

    for frame_count in (10_000, 100_000):
        hashes = np.random.default_rng(0).integers(256, size=(50, frame_count // 50, HASH_BYTES))
        random_cases = list(hashes.astype(np.uint8))
        start_time = time.process_time()
        match_cases(random_cases, random_cases)
        print(f"Matching {frame_count:,} random hashes: {time.process_time() - start_time:.2f} s")


if __name__ == "__main__":
    main(
        lls48.open_dataset(sys.argv[1]), ResizeSpec.from_size(sys.argv[2] if sys.argv[2:] else 224)
    )
