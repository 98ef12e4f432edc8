"""Format a result as text, identically for the terminal and the HTML report."""

from collections.abc import Callable

from lls48.metrics.registry import get_main_metric, get_metric_title
from lls48.schema import Metric, Result
from lls48.utils.text import format_count

UNDEFINED_TEXT = "–"


def format_percent(value: float | None) -> str:
    """Format a fraction as a percentage with two decimals and no percent sign."""
    return UNDEFINED_TEXT if value is None else f"{100 * value:.2f}"


def format_mean_and_std(metric: Metric) -> str:
    """Format the mean, with the standard deviation if there are several folds or runs."""
    if len(metric.folds) > 1:
        return f"{format_percent(metric.mean)} ± {format_percent(metric.std)}"
    return format_percent(metric.mean)


def list_main_metrics(result: Result) -> list[str]:
    """List the name of each scored level's main metric."""
    return [get_main_metric(level, result.metrics) for level in result.protocol.levels]


def get_column_titles(result: Result) -> list[str]:
    """Return a title for each entry of `Metric.folds`: a fold, or a run on a fixed split."""
    protocol = result.protocol
    if protocol.std_over == "folds":
        return [f"Fold {fold_index}" for fold_index in protocol.folds]
    run_count = len(next(iter(result.metrics.values())).folds)
    if run_count == 1:
        return ["Test"]
    run_names = ["(unnamed)"] * (run_count - len(protocol.runs)) + list(protocol.runs)
    return [f"Run {name}" for name in run_names]


def get_extra_columns(result: Result) -> dict[str, Callable[[Metric], str]]:
    """Return the formatter of each optional column that `result` has values for, by title."""
    formatters = {"95% interval": _format_interval, "Deviation": _format_within_fold_std}
    return {
        title: format_cell
        for title, format_cell in formatters.items()
        if any(map(format_cell, result.metrics.values()))
    }


def format_scope(result: Result) -> str:
    """Summarize the dataset, the split and the amount of scored data in one line."""
    protocol = result.protocol
    counts = [format_count(protocol.videos, "video"), format_count(protocol.frames, "frame")]
    if len(protocol.runs) > 1:
        counts.append(format_count(len(protocol.runs), "run"))
    return f"{protocol.dataset}, {protocol.split}: {', '.join(counts)}"


def format_protocol(result: Result) -> str:
    """Explain in one paragraph how the scores were aggregated."""
    protocol = result.protocol
    sentences = [
        f"Scores are percentages; ± is the standard deviation over {protocol.std_over}, with "
        "divisor n."
    ]
    if protocol.triplets:
        sentences.append(
            "AP is computed per video and class, skipping classes that a video lacks. AP_IVT "
            f"covers the {protocol.triplets - protocol.null_triplets} of {protocol.triplets} "
            "triplets that are not null."
        )
    if result.levels:
        sentences.append(
            "Unless named otherwise, accuracy is the mean over videos, and precision, recall, "
            "Jaccard and F1 are strict and class-wise, skipping classes that a video lacks "
            "(strategy B). Standard deviations over videos or classes have divisor n − 1."
        )
    main_metric = list_main_metrics(result)[0]
    std_over_runs = result.metrics[main_metric].std_over_runs
    if std_over_runs is not None:
        sentences.append(
            f"Each fold is the mean of its runs; {get_metric_title(main_metric)} has a standard "
            f"deviation of {format_percent(std_over_runs)} over runs."
        )
    return " ".join(sentences)


def _format_interval(metric: Metric) -> str:
    return " to ".join(map(format_percent, metric.interval or ()))


def _format_within_fold_std(metric: Metric) -> str:
    """Format the standard deviation that phase recognition papers print after ±."""
    if metric.std_over_videos is not None:
        return f"{format_percent(metric.std_over_videos)} over videos"
    if metric.std_over_classes is not None:
        return f"{format_percent(metric.std_over_classes)} over classes"
    return ""
