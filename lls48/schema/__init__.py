"""The records that packages exchange. `python -m lls48.schema DIR` writes their JSON Schemas."""

from lls48.schema.annotation import Clip, Frame, Procedure
from lls48.schema.dataset import Checksums, DatasetCard, FileChecksum, FoldCases, Split
from lls48.schema.predictions import PredictionFile, PredictionRow, Provenance
from lls48.schema.result import (
    ClassScore,
    LevelClass,
    LevelDetails,
    Metric,
    Protocol,
    Result,
    Timeline,
    VideoScore,
)
from lls48.schema.vocabulary import (
    COMPONENTS,
    Actions,
    Component,
    Level,
    LevelName,
    Triplet,
    Vocabulary,
    WorkflowLevel,
)

__all__ = [
    "COMPONENTS",
    "Actions",
    "Checksums",
    "ClassScore",
    "Clip",
    "Component",
    "DatasetCard",
    "FileChecksum",
    "FoldCases",
    "Frame",
    "Level",
    "LevelClass",
    "LevelDetails",
    "LevelName",
    "Metric",
    "PredictionFile",
    "PredictionRow",
    "Procedure",
    "Protocol",
    "Provenance",
    "Result",
    "Split",
    "Timeline",
    "Triplet",
    "VideoScore",
    "Vocabulary",
    "WorkflowLevel",
]
