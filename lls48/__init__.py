"""Datasets and evaluation for surgical workflow recognition."""

# Python 3.15 imports these on first use, so that `lls48 --help` does not load NumPy and Arrow.
__lazy_modules__ = [
    "lls48.data.dataset",
    "lls48.data.map_datasets",
    "lls48.datasets",
    "lls48.datasets.writer",
    "lls48.evaluation.comparison",
    "lls48.evaluation.predictions",
    "lls48.evaluation.results",
    "lls48.reporting.html_report",
    "lls48.reporting.plots",
]

from lls48.data.dataset import Dataset, Fold
from lls48.data.map_datasets import ClipDataset, FrameDataset
from lls48.datasets import open_dataset
from lls48.datasets.writer import write_dataset
from lls48.errors import InputError
from lls48.evaluation.comparison import compare
from lls48.evaluation.predictions import Predictions
from lls48.evaluation.results import evaluate
from lls48.reporting.html_report import write_report
from lls48.reporting.plots import plot_clip, plot_overview
from lls48.version import __version__

__all__ = [
    "ClipDataset",
    "Dataset",
    "Fold",
    "FrameDataset",
    "InputError",
    "Predictions",
    "__version__",
    "compare",
    "evaluate",
    "open_dataset",
    "plot_clip",
    "plot_overview",
    "write_dataset",
    "write_report",
]
