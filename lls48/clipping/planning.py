"""Assign a case name to each procedure, and choose the times of its clips."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lls48.clipping.inputs import Procedure
from lls48.clipping.pseudonyms import DuplicateRecordingError, PseudonymMap
from lls48.errors import InputError
from lls48.video.recording import compute_start_times


@dataclass(frozen=True, kw_only=True)
class ClipSpec:
    """One clip to extract, with one frame per second."""

    case: str
    procedure: Procedure
    clip_index: int
    start_second: int
    frame_count: int

    @property
    def name(self) -> str:
        """Such as `VID01/01_001`, for the first clip of `VID01`."""
        return f"{self.case}/{self.case.removeprefix('VID')}_{self.clip_index + 1:03d}"

    @property
    def crosses_span_boundary(self) -> bool:
        """Whether a file boundary or a timestamp discontinuity is inside the clip."""
        return any(
            0 < span_start - self.start_second < self.frame_count
            for span_start in compute_start_times(self.procedure.spans)
        )


def assign_case_names(
    pseudonyms: PseudonymMap, procedures: Sequence[Procedure]
) -> tuple[PseudonymMap, dict[str, Procedure], list[InputError]]:
    """Look up each procedure in `pseudonyms`, adding those that are new.

    Returns:
        The updated map, the procedures by case name, and an error for each duplicate procedure.
    """
    procedures_by_case: dict[str, Procedure] = {}
    errors: list[InputError] = []
    for procedure in procedures:
        try:
            pseudonyms, case = pseudonyms.assign_case_name(procedure)
        except DuplicateRecordingError as error:
            errors.append(error)
            continue
        original = procedures_by_case.setdefault(case, procedure)
        if original != procedure:
            message = f"{procedure.path} is a copy of {original.path}, and was skipped."
            errors.append(DuplicateRecordingError(message))
    return pseudonyms, procedures_by_case, errors


def plan_clips(
    procedures_by_case: Mapping[str, Procedure], interval_seconds: int, clip_seconds: int
) -> list[ClipSpec]:
    """Return a clip of `clip_seconds` at every multiple of `interval_seconds` in each procedure."""
    specs = []
    for case, procedure in procedures_by_case.items():
        start_limit = math.ceil(procedure.duration - clip_seconds + 1)
        for clip_index, start_second in enumerate(range(0, start_limit, interval_seconds)):
            spec = ClipSpec(
                case=case,
                procedure=procedure,
                clip_index=clip_index,
                start_second=start_second,
                frame_count=clip_seconds,
            )
            specs.append(spec)
    return specs
