"""The reader of Cholec80: phases in 80 laparoscopic cholecystectomies, resampled to 1 fps.

Format:
    `phase_annotations/video01-phase.txt` has the columns `Frame` and `Phase`, officially at 25 fps.
    The phase files may also be directly in the dataset directory, numbered in seconds, or without a
    header. `tool_annotations/video01-tool.txt` has the tool presence that `read_tools` returns.
    Images are numbered files in `frames/video01/`, `images/video01/` or `videos/video01/`. Without
    those, frames are extracted from `videos/video01.mp4` into the cache when they are first needed.
    The optional `numbering.json` specifies frame rates and a phase order that cannot be inferred.

Classes:
    7 phases (single-label): Preparation, CalotTriangleDissection, ClippingCutting,
    GallbladderDissection, GallbladderPackaging, CleaningCoagulation and GallbladderRetraction.
    7 tools: Grasper, Bipolar, Hook, Scissors, Clipper, Irrigator and SpecimenBag.

Citation:
    Twinanda et al., IEEE TMI 2017. CC BY-NC-SA 4.0. https://github.com/CAMMA-public/TF-Cholec80
"""

from lls48.datasets.catalog import CHOLEC80
from lls48.datasets.cholec80.dataset import LABEL_DIRECTORY, read_dataset
from lls48.datasets.cholec80.tools import read_tools
from lls48.datasets.cholec80.videos import check_video_durations
from lls48.datasets.parsing.phase_files import PHASE_FILE_PATTERN
from lls48.datasets.reader import DatasetReader

__all__ = ["READER", "read_dataset", "read_tools"]

READER = DatasetReader(
    name=CHOLEC80.name,
    markers=(f"{LABEL_DIRECTORY}/{PHASE_FILE_PATTERN}", PHASE_FILE_PATTERN),
    read=read_dataset,
    options=("label_fps",),
    check=check_video_durations,
)
