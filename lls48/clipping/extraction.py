"""Extract the frames and the playable copy of one clip, and screen them."""

import math
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2

from lls48.clipping.planning import ClipSpec
from lls48.clipping.state import (
    NEW_DIRECTORY_HINT,
    ClipManifest,
    read_clip_manifest,
    write_clip_manifest,
)
from lls48.datasets.plain import IMAGE_DIRECTORY, get_clip_path
from lls48.errors import OutputExistsError
from lls48.frames.image_io import RgbImage
from lls48.schema import FileChecksum
from lls48.utils.files import write_atomically, write_bytes
from lls48.utils.hashing import compute_file_checksum
from lls48.video.out_of_body import detect_out_of_body
from lls48.video.playable import PLAYABLE_FRAME_RATE, PlayableOutput
from lls48.video.recording import Recording
from lls48.video.sampling import FrameSample, sample_frames


class _EncodedFrame(NamedTuple):
    png: bytes
    flag_reason: str | None


def extract_clip(root: Path, spec: ClipSpec, *, should_write_playable: bool) -> ClipManifest | None:
    """Write the files of a clip that are missing from the dataset in `root`, then its manifest.

    Args:
        root: The dataset's directory.
        spec: The clip.
        should_write_playable: Whether to write an MP4. A clip that crosses spans never has one.

    Returns:
        The clip's manifest, or `None` if the procedure ends before the clip's last frame.

    Raises:
        FileFormatError: If the clip's frames cannot be decoded.
        OutputExistsError: If the stored clip shows another part of the procedure.
    """
    playable_path = None
    if should_write_playable and not spec.crosses_span_boundary:
        playable_path = get_clip_path(spec.name)
    stored = read_clip_manifest(root, spec.name)
    if stored:
        stored = _verify_stored_timeline(root, spec, stored)
        if stored.playable and (root / stored.playable.path).exists():
            playable_path = None
        elif stored.playable and not playable_path:
            stored = stored.model_copy(update={"playable": None})
            write_clip_manifest(root, stored)
        if not playable_path and all((root / frame.path).exists() for frame in stored.frames):
            return stored

    if playable_path:
        samples, playable_reasons = _sample_with_playable(spec, root / playable_path)
    else:
        samples = _sample_clip(spec)
        playable_reasons = []
    if len(samples) < spec.frame_count:
        if playable_path:
            (root / playable_path).unlink()
        return None

    stored_playable = stored.playable if stored else None
    manifest = ClipManifest(
        case=spec.case,
        name=spec.name,
        start_second=spec.start_second,
        source_times=tuple(sample.time for sample in samples),
        frames=_write_missing_frames(root, spec, samples, stored),
        playable=compute_file_checksum(root, playable_path) if playable_path else stored_playable,
        flag_reasons=stored.flag_reasons if stored else (),
        is_playable_screened=bool(playable_path or (stored and stored.is_playable_screened)),
        discontinuity_count=spec.procedure.discontinuity_count,
    )
    frame_reasons = [sample.value.flag_reason for sample in samples]
    manifest = manifest.with_flag_reasons([*frame_reasons, *playable_reasons])
    write_clip_manifest(root, manifest)
    return manifest


def screen_stored_playable(root: Path, manifest: ClipManifest) -> ClipManifest:
    """Screen every frame of a playable copy that lls48 0.1 wrote, and update its manifest."""
    playable = manifest.playable
    if manifest.is_playable_screened or not (playable and (root / playable.path).exists()):
        return manifest
    recording = Recording.open(root / playable.path)
    samples = sample_frames(
        recording.spans,
        start_time=0,
        interval=1 / PLAYABLE_FRAME_RATE,
        count=math.ceil(recording.duration * PLAYABLE_FRAME_RATE),
        transform=detect_out_of_body,
    )
    manifest = manifest.with_flag_reasons(sample.value for sample in samples)
    manifest = manifest.model_copy(update={"is_playable_screened": True})
    write_clip_manifest(root, manifest)
    return manifest


def _sample_clip(
    spec: ClipSpec, playable: PlayableOutput | None = None
) -> list[FrameSample[_EncodedFrame]]:
    return sample_frames(
        spec.procedure.spans,
        start_time=spec.start_second,
        interval=1,
        count=spec.frame_count,
        transform=_encode_and_screen,
        playable=playable,
    )


def _sample_with_playable(
    spec: ClipSpec, playable_path: Path
) -> tuple[list[FrameSample[_EncodedFrame]], list[str | None]]:
    """Return the clip's frames, and the screening result of each frame of the playable copy."""
    with (
        write_atomically(playable_path) as temporary_path,
        tempfile.TemporaryDirectory() as preview_directory,
    ):
        playable = PlayableOutput(temporary_path, Path(preview_directory, "previews.rgb"))
        # ffmpeg does not run if the clip starts after the last frame.
        playable.video_path.touch()
        playable.preview_path.touch()
        samples = _sample_clip(spec, playable)
        return samples, [detect_out_of_body(preview) for preview in playable.read_previews()]


def _encode_and_screen(image: RgbImage) -> _EncodedFrame:
    _, png = cv2.imencode(".png", cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
    return _EncodedFrame(png.tobytes(), detect_out_of_body(image))


def _compute_frame_checksums(
    spec: ClipSpec, samples: Sequence[FrameSample[_EncodedFrame]]
) -> list[FileChecksum]:
    directory = f"{IMAGE_DIRECTORY}/{spec.name}"
    return [
        FileChecksum.from_content(f"{directory}/frame_{index + 1:05d}.png", sample.value.png)
        for index, sample in enumerate(samples)
    ]


def _write_missing_frames(
    root: Path,
    spec: ClipSpec,
    samples: Sequence[FrameSample[_EncodedFrame]],
    stored: ClipManifest | None,
) -> tuple[FileChecksum, ...]:
    checksums = _compute_frame_checksums(spec, samples)
    for index, sample in enumerate(samples):
        path = root / checksums[index].path
        # A stored frame may have been edited, for example to blur a name.
        if stored and path.exists():
            checksums[index] = stored.frames[index]
        else:
            write_bytes(path, sample.value.png)
    return tuple(checksums)


def _verify_stored_timeline(root: Path, spec: ClipSpec, stored: ClipManifest) -> ClipManifest:
    """Reject a clip that was extracted from the wrong side of a timestamp discontinuity."""
    discontinuity_count = spec.procedure.discontinuity_count
    if stored.discontinuity_count == discontinuity_count:
        return stored
    if tuple(_compute_frame_checksums(spec, _sample_clip(spec))) != stored.frames:
        raise OutputExistsError(
            f"{spec.name} does not show second {spec.start_second:,} of {spec.procedure.path}: "
            "an earlier version extracted it without detecting that the file's timestamps "
            "restart. Labels may refer to its frames, so they are unchanged. Create a new dataset.",
            hint=NEW_DIRECTORY_HINT,
        )
    verified = stored.model_copy(update={"discontinuity_count": discontinuity_count})
    write_clip_manifest(root, verified)
    return verified
