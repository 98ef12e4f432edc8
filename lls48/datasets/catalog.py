"""Metadata of the published datasets: licenses, citations, sizes, splits and triplet maps."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from lls48.schema import Actions, DatasetCard, Split, Triplet, Vocabulary
from lls48.utils.resources import load_json_resource

CROSS_VALIDATION_SPLIT = "cross-validation"
CHOLECT45_FOLDS_SPLIT = "cholect45-folds"


@dataclass(frozen=True, kw_only=True)
class DatasetSpec:
    """The metadata of one published dataset."""

    name: str
    license: str
    citation: str
    homepage: str
    video_count: int
    frame_count: int
    """The number of labeled frames in a complete copy."""
    splits: dict[str, Split]
    """The official splits by name."""

    def create_card(self, vocabulary: Vocabulary) -> DatasetCard:
        """Create the card of a copy whose files define `vocabulary`."""
        return DatasetCard(
            name=self.name,
            licence=self.license,
            citation=self.citation,
            vocabulary=vocabulary,
            splits=self.splits,
        )


def format_video_name(video_number: int) -> str:
    """Return a name such as `VID07`, as used by LLS48, CholecT45 and CholecT50."""
    return f"VID{video_number:02d}"


def format_cholec80_video_name(video_number: int) -> str:
    """Return a name such as `video07`. It is the same recording as CholecT45's `VID07`."""
    return f"video{video_number:02d}"


def parse_video_number(name: str) -> int | None:
    """Return 7 for `VID07` or `video07` in any letter case, and `None` for another form."""
    match = re.fullmatch(r"vid(?:eo)?(\d+)", name, re.IGNORECASE)
    return int(match[1]) if match else None


def _format_video_names(video_numbers: Iterable[int]) -> tuple[str, ...]:
    return tuple(map(format_video_name, video_numbers))


def _build_cross_validation_split(folds: Iterable[Iterable[int]]) -> Split:
    return Split(folds=tuple(map(_format_video_names, folds)))


def _build_fixed_split(
    video_numbers: Iterable[int], *, validation: Sequence[int], test: Sequence[int]
) -> Split:
    """Build a split that trains on all `video_numbers` outside `validation` and `test`."""
    train = sorted(set(video_numbers) - {*validation, *test})
    return Split(
        train=_format_video_names(train),
        validation=_format_video_names(validation),
        test=_format_video_names(test),
    )


_LLS48_FOLDS = [
    [10, 15, 22, 27, 30, 39, 42, 46, 47],
    [4, 6, 7, 8, 18, 29, 32, 36, 37, 43],
    [2, 5, 13, 16, 19, 24, 28, 31, 45],
    [1, 3, 20, 23, 26, 35, 38, 40, 44, 48],
    [9, 11, 12, 14, 17, 21, 25, 33, 34, 41],
]
LLS48 = DatasetSpec(
    name="LLS48",
    license="CC BY-NC 4.0; do not try to re-identify patients",
    citation="Jeon et al., CurConMix+: A Unified Spatio-Temporal Framework for Hierarchical "
    "Surgical Workflow Understanding",
    homepage="https://github.com/yongyong98/CurConMix-TMI",
    video_count=48,
    frame_count=9_560,
    splits={
        CROSS_VALIDATION_SPLIT: _build_cross_validation_split(_LLS48_FOLDS),
        "challenge": _build_fixed_split(
            range(1, 49), validation=[4, 6, 7, 11], test=[23, 27, 32, 34, 43, 47]
        ),
    },
)
LLS48_TABLE_SHA256 = "6835eb20fb1272088fdf263a9c417dbc7bd56e0a4e5c5580f513496ca947af50"
LLS48_STEP_COUNT = 5
LLS48_TASK_COUNT = 18

# Each fold is in CAMMA's order, because methods select their validation videos by position.
_CHOLECT50_FOLDS = [
    [79, 2, 51, 6, 25, 14, 66, 23, 50, 111],
    [80, 32, 5, 15, 40, 47, 26, 48, 70, 96],
    [31, 57, 36, 18, 52, 68, 10, 8, 73, 103],
    [42, 29, 60, 27, 65, 75, 22, 49, 12, 110],
    [78, 43, 62, 35, 74, 1, 56, 4, 13, 92],
]
_CHOLECT45_FOLDS = [fold[:-1] for fold in _CHOLECT50_FOLDS]
_CHOLECT45_SPLIT = _build_cross_validation_split(_CHOLECT45_FOLDS)

CHOLECT45 = DatasetSpec(
    name="CholecT45",
    license="CC BY-NC-SA 4.0",
    citation="Nwoye et al., Medical Image Analysis 2022",
    homepage="https://github.com/CAMMA-public/cholect50",
    video_count=45,
    frame_count=90_489,
    splits={CROSS_VALIDATION_SPLIT: _CHOLECT45_SPLIT},
)
CHOLECT50 = DatasetSpec(
    name="CholecT50",
    license=CHOLECT45.license,
    citation=CHOLECT45.citation,
    homepage=CHOLECT45.homepage,
    video_count=50,
    frame_count=100_863,
    splits={
        CROSS_VALIDATION_SPLIT: _build_cross_validation_split(_CHOLECT50_FOLDS),
        "cholect45": _CHOLECT45_SPLIT,
        "rendezvous": _build_fixed_split(
            chain(*_CHOLECT50_FOLDS),
            validation=[8, 12, 29, 50, 78],
            test=[6, 10, 14, 32, 42, 51, 73, 74, 80, 111],
        ),
        "challenge": _build_fixed_split(
            chain(*_CHOLECT50_FOLDS), validation=[5, 18, 36, 65, 74], test=[92, 96, 103, 110, 111]
        ),
    },
)

CHOLEC80_VIDEO_NUMBERS = range(1, 81)


def _build_cholec80_fixed_split(*, train_count: int, validation_count: int) -> Split:
    """Assign the videos in numerical order to training, validation and test."""
    names = tuple(map(format_cholec80_video_name, CHOLEC80_VIDEO_NUMBERS))
    test_start = train_count + validation_count
    return Split(
        train=names[:train_count], validation=names[train_count:test_start], test=names[test_start:]
    )


def _build_cholec80_folds_split() -> Split:
    """Validate on CholecT45's folds, and test on the videos that CholecT45 does not contain."""
    test_numbers = sorted(set(CHOLEC80_VIDEO_NUMBERS).difference(*_CHOLECT45_FOLDS))
    return Split(
        folds=tuple(tuple(map(format_cholec80_video_name, fold)) for fold in _CHOLECT45_FOLDS),
        test=tuple(map(format_cholec80_video_name, test_numbers)),
    )


CHOLEC80 = DatasetSpec(
    name="Cholec80",
    license="CC BY-NC-SA 4.0",
    citation="Twinanda et al., IEEE TMI 2017",
    homepage="https://github.com/CAMMA-public/TF-Cholec80",
    video_count=len(CHOLEC80_VIDEO_NUMBERS),
    frame_count=98_234,  # Videos 41 to 80 only: the count for videos 1 to 40 is not published.
    splits={
        "40/40": _build_cholec80_fixed_split(train_count=40, validation_count=0),
        "32/8/40": _build_cholec80_fixed_split(train_count=32, validation_count=8),
        "40/8/32": _build_cholec80_fixed_split(train_count=40, validation_count=8),
        CHOLECT45_FOLDS_SPLIT: _build_cholec80_folds_split(),
    },
)
# fmt: off
CHOLEC80_FRAME_COUNTS = {1: 1734, 2: 2840, 4: 1523, 5: 2345, 6: 2154, 8: 1520, 10: 1750} | dict(
    enumerate([
        3104, 3713, 2363, 3128, 3388, 1654, 2260, 1835, 1672, 1095,
        2945, 1967, 3284, 3101, 1038, 1835, 2633, 5994, 1047, 2533,
        4410, 2033, 3434, 2399, 1874, 1825, 2354, 1973, 4576, 1195,
        2516, 3107, 1357, 1635, 1924, 2650, 2503, 740, 3415, 1725,
    ], start=41)
)
"""Labeled frames at 1 fps, by video number. Those below 41 are from CholecT50's label files."""
# fmt: on
CHOLEC80_PHASES = (
    "Preparation",
    "CalotTriangleDissection",
    "ClippingCutting",
    "GallbladderDissection",
    "GallbladderPackaging",
    "CleaningCoagulation",
    "GallbladderRetraction",
)
CHOLEC80_TOOLS = ("Grasper", "Bipolar", "Hook", "Scissors", "Clipper", "Irrigator", "SpecimenBag")

SPECS_BY_FAMILY = {"lls48": [LLS48], "cholec": [CHOLECT45, CHOLECT50, CHOLEC80]}
"""The datasets of one family share recordings, under the same video numbers."""


def build_triplets(
    component_indices: Iterable[Sequence[int]], target_count: int
) -> tuple[Triplet, ...]:
    """Build triplets from (instrument, verb, target) indices.

    A triplet is null if it has the last target. That holds in every published vocabulary, whereas
    the verbs of null triplets vary.
    """
    null_target = target_count - 1
    return tuple(
        Triplet(instrument=instrument, verb=verb, target=target, null=target == null_target)
        for instrument, verb, target in component_indices
    )


def load_cholec_actions() -> Actions:
    """Load the official triplet vocabulary of CholecT45 and CholecT50."""
    triplet_map = load_json_resource("cholec_triplets.json")
    return Actions(
        instruments=triplet_map["instruments"],
        verbs=triplet_map["verbs"],
        targets=triplet_map["targets"],
        triplets=_build_mapped_triplets(triplet_map),
    )


def load_lls48_actions() -> Actions:
    """Load the official triplet map of LLS48.

    Components have placeholder names such as `verb 3`, because the real names are distributed
    with the dataset.
    """
    triplet_map = load_json_resource("lls48_triplets.json")

    def build_placeholder_names(component: str) -> tuple[str, ...]:
        return tuple(f"{component} {index}" for index in range(max(triplet_map[component]) + 1))

    return Actions(
        instruments=build_placeholder_names("instrument"),
        verbs=build_placeholder_names("verb"),
        targets=build_placeholder_names("target"),
        triplets=_build_mapped_triplets(triplet_map),
        pair_numbers={"iv": triplet_map["instrument_verb"], "it": triplet_map["instrument_target"]},
    )


def _build_mapped_triplets(triplet_map: dict[str, list[int]]) -> tuple[Triplet, ...]:
    component_indices = zip(
        triplet_map["instrument"], triplet_map["verb"], triplet_map["target"], strict=True
    )
    return build_triplets(component_indices, target_count=max(triplet_map["target"]) + 1)
