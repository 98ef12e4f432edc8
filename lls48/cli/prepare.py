"""`lls48 prepare`."""

__lazy_modules__ = [
    "lls48.datasets",
    "lls48.frames.cache",
    "lls48.frames.resize",
    "lls48.utils.paths",
    "lls48.utils.text",
]

from lls48.cli import options
from lls48.datasets import open_dataset
from lls48.frames.cache import prepare_frames
from lls48.frames.resize import ResizeSpec
from lls48.utils.paths import get_cache_directory
from lls48.utils.text import format_count


def prepare(
    data_directory: options.Data = None,
    sizes: options.Sizes = None,
    resize_filter: options.Filter = "bilinear",
) -> None:
    """Decode and resize a dataset's images into the frame cache."""
    resize_specs = ResizeSpec.from_sizes(sizes, resize_filter)
    frames = prepare_frames(open_dataset(data_directory).images, resize_specs)[0]
    print(
        f"{format_count(len(frames), 'frame')} ready at {', '.join(map(str, resize_specs))}; "
        f"{frames.decoded_count:,} decoded now. Cache: {get_cache_directory() / 'frames'}"
    )
