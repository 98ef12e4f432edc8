"""An LLS48-sized dataset and a file of weights for the GPU benchmarks, with no download."""

import json
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import timm
import torch
from safetensors.torch import save_file

import lls48
from lls48.datasets import synthetic
from lls48.utils.parallel import map_in_order

CASE_COUNT = 48
CLIPS_PER_CASE = 40
DISTINCT_PICTURE_COUNT = 16


def write_small_dataset(root: Path, case_count: int = CASE_COUNT) -> lls48.Dataset:
    synthetic.generate_dataset(root, case_count=case_count, clips_per_case=CLIPS_PER_CASE)
    return lls48.open_dataset(root)


def write_full_size_dataset(root: Path) -> lls48.Dataset:
    """Write 9,600 1080p PNGs of about the release's file size, each with its own checksum."""
    dataset = write_small_dataset(root)

    def encode_picture(row: int) -> bytes:
        enlarged = cv2.resize(dataset.images[row], (1920, 1080), interpolation=cv2.INTER_CUBIC)
        noise = np.random.default_rng(row).normal(0, 1.2, enlarged.shape)
        grainy = (enlarged + noise).clip(0, 255).astype(np.uint8)
        return cv2.imencode(".png", grainy, [cv2.IMWRITE_PNG_COMPRESSION, 3])[1].tobytes()

    pictures = list(map_in_order(encode_picture, range(DISTINCT_PICTURE_COUNT)))

    def write_image(row: int) -> None:
        path = dataset.images.paths[row]
        text = b"tEXtTitle\0" + path.encode()
        chunk = struct.pack(">I", len(text) - 4) + text + struct.pack(">I", zlib.crc32(text))
        picture = memoryview(pictures[row % DISTINCT_PICTURE_COUNT])
        with (root / path).open("wb") as file:
            file.writelines([picture[:-12], chunk, picture[-12:]])

    list(map_in_order(write_image, range(len(dataset))))
    return dataset


def write_resized_jpegs(dataset: lls48.Dataset, directory: Path) -> None:
    directory.mkdir(exist_ok=True)
    for row in range(DISTINCT_PICTURE_COUNT):
        cv2.imwrite(directory / f"{row}.jpg", cv2.resize(dataset.images[row], (224, 224)))


def write_weights(backbone: str, path: Path) -> None:
    """Write random weights, which training loads as it would load pretrained ones."""
    with torch.device("cuda"):
        save_file(timm.create_model(backbone).state_dict(), path)


def read_stage_records(run_directory: Path) -> list[tuple[Path, dict]]:
    """Return the path and content of each `stage.json`, in order of completion."""
    paths = sorted(run_directory.glob("stages/*/stage.json"), key=lambda path: path.stat().st_mtime)
    return [(path, json.loads(path.read_text())) for path in paths]
