"""The `verify` command."""

__lazy_modules__ = ["lls48.datasets.verification"]

import json
from collections import Counter

import typer

from lls48.cli import options
from lls48.datasets.verification import VerificationReport, verify_dataset
from lls48.utils.text import format_count

MAX_PRINTED_PROBLEMS_PER_KIND = 10


def verify(
    data_directory: options.Data = None,
    label_fps: options.LabelFps = None,
    as_json: options.Json = False,
) -> None:
    """Find missing, truncated and altered files, and duplicate cases."""
    report = verify_dataset(data_directory, label_fps=label_fps)
    if as_json:
        print(json.dumps(report.to_dict(), indent=1))
    else:
        _print_report(report)
    if not report.is_ok:
        raise typer.Exit(1)


def _print_report(report: VerificationReport) -> None:
    problem_counts: Counter[str] = Counter()
    for problem in report.problems:
        problem_counts[problem.kind] += 1
        if problem_counts[problem.kind] <= MAX_PRINTED_PROBLEMS_PER_KIND:
            detail = f" ({problem.detail})" if problem.detail else ""
            print(f"{problem.kind}: {problem.path}{detail}")
    counts_text = "".join(f", {count:,} {kind}" for kind, count in problem_counts.items())
    print(f"{format_count(report.intact_file_count, 'file')} intact{counts_text}.")

    if not report.has_checksums:
        print("This dataset has no checksums, so its labels were parsed and its images decoded.")
    if report.omitted_image_count:
        images_text = format_count(report.omitted_image_count, "image")
        print(f"This is a labels-only download. `lls48 download` adds the {images_text}.")
    if report.unofficial_reason:
        print(f"Scores on this copy are unofficial: {report.unofficial_reason}.")
    if problem_counts["duplicate"]:
        print("Remove one case of each duplicate pair, or give both the same `case`.")
    if problem_counts.total() > problem_counts["duplicate"]:
        print(
            "Restore these files from your source; for LLS48, repeat `lls48 download`. "
            "--json lists every problem."
        )
