"""Print the packages' log messages while a command runs."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import override

PACKAGE_NAMES = ("lls48", "lls48_baselines", "lls48_annotation_app", "lls48_leaderboard")


class _StderrHandler(logging.Handler):
    """Looks up `sys.stderr` for each record, since a progress bar replaces it while it is shown."""

    @override
    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


@contextmanager
def log_to_stderr() -> Iterator[None]:
    """Print messages of level INFO and above within this context."""
    handler = _StderrHandler()
    levels = {logger: logger.level for logger in map(logging.getLogger, PACKAGE_NAMES)}
    for logger in levels:
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        for logger, level in levels.items():
            logger.removeHandler(handler)
            logger.setLevel(level)
