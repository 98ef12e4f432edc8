"""Report the progress of long jobs: a bar in a terminal, otherwise periodic lines."""

__lazy_modules__ = ["rich.console", "rich.progress"]

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import (
    BarColumn,
    DownloadColumn,
    MofNCompleteColumn,
    Progress,
    Task,
    TextColumn,
    TimeRemainingColumn,
)

LOG_INTERVAL_SECONDS = 30

ProgressCallback = Callable[[int], None]


@contextmanager
def track_progress(
    description: str,
    total: int,
    *,
    completed: int = 0,
    is_byte_count: bool = False,
    is_visible: bool = True,
) -> Iterator[ProgressCallback]:
    """Yield a thread-safe function that adds its argument to the amount of completed work.

    Progress goes to standard error, unless the level of the `lls48` logger is set above INFO.

    Args:
        description: The label of the bar, and the prefix of each line.
        total: The amount of work in the whole job.
        completed: The amount that was completed before this call.
        is_byte_count: Whether to format amounts as file sizes.
        is_visible: If false, nothing is reported.
    """
    if not is_visible or logging.getLogger("lls48").level > logging.INFO:
        yield lambda amount: None
        return

    console = Console(stderr=True)
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        DownloadColumn() if is_byte_count else MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=console,
        transient=True,
    )
    task_id = bar.add_task(description, total=total, completed=completed)
    if console.is_terminal:
        with bar:
            yield lambda amount: bar.advance(task_id, amount)
        return

    next_log_time = time.monotonic() + LOG_INTERVAL_SECONDS

    def advance_and_log(amount: int) -> None:
        nonlocal next_log_time
        bar.advance(task_id, amount)
        if time.monotonic() > next_log_time:
            next_log_time = time.monotonic() + LOG_INTERVAL_SECONDS
            print(_format_progress(bar.tasks[0]), file=sys.stderr, flush=True)

    yield advance_and_log


def _format_progress(task: Task) -> str:
    text = f"{task.description}: {task.percentage:.0f}%"
    if not task.time_remaining:
        return text
    return f"{text}, {timedelta(seconds=task.time_remaining)} left"
